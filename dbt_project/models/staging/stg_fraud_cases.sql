select
    id as fraud_case_id,
    transaction_id,
    reported as reported_date,
    typology as fraud_type,
    -- An unknown code becomes NULL, which a test catches.
    case
        when upper(trim(status_code)) in ('CONFIRMED', 'CONF') then 'confirmed'
        when upper(trim(status_code)) in ('DISMISSED', 'FALSE_POSITIVE') then 'dismissed'
        when upper(trim(status_code)) in ('OPEN', 'IN_REVIEW') then 'open'
    end as case_status,
    amount as disputed_amount
from {{ source('raw', 'fraud_cases') }}
