select
    fraud_case_id,
    sum(recovery_amount) as recovered_amount
from {{ ref('stg_recoveries') }}
group by fraud_case_id
