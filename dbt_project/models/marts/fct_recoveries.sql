select
    recoveries.recovery_id,
    recoveries.fraud_case_id,
    cases.institution_id,
    recoveries.recovery_date,
    recoveries.recovery_method,
    recoveries.recovery_amount
from {{ ref('stg_recoveries') }} as recoveries
left join {{ ref('fct_fraud_cases') }} as cases
    on cases.fraud_case_id = recoveries.fraud_case_id
