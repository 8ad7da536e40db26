select
    id as recovery_id,
    case_id as fraud_case_id,
    received as recovery_date,
    amount as recovery_amount,
    method as recovery_method
from {{ source('raw', 'recoveries') }}
