with settled as (
    select
        institution_id,
        cast(date_trunc('quarter', transaction_date) as date) as quarter_start,
        sum(amount) as declared_turnover
    from {{ ref('fct_transactions') }}
    where transaction_status = 'settled'
    group by 1, 2
),

lost as (
    select
        institution_id,
        cast(date_trunc('quarter', fraud_date) as date) as quarter_start,
        sum(net_loss_amount) as declared_write_off
    from {{ ref('fct_fraud_cases') }}
    group by 1, 2
)

select
    settled.institution_id,
    settled.quarter_start,
    settled.declared_turnover,
    coalesce(lost.declared_write_off, 0) as declared_write_off
from settled
left join lost
    on lost.institution_id = settled.institution_id and lost.quarter_start = settled.quarter_start
