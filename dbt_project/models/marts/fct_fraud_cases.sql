select
    cases.fraud_case_id,
    cases.transaction_id,
    transactions.institution_id,
    transactions.transaction_date as fraud_date,
    cases.reported_date,
    cases.fraud_type,
    cases.case_status,
    cases.disputed_amount,
    case
        when cases.case_status = 'confirmed' then cases.disputed_amount - coalesce(recoveries.recovered_amount, 0)
        else 0
    end as net_loss_amount
from {{ ref('stg_fraud_cases') }} as cases
left join {{ ref('fct_transactions') }} as transactions
    on transactions.transaction_id = cases.transaction_id
left join {{ ref('int_case_recoveries') }} as recoveries
    on recoveries.fraud_case_id = cases.fraud_case_id
