with bounds as (
    select min(transaction_date) as first_day, max(transaction_date) as last_day
    from {{ ref('fct_transactions') }}
),

days as (
    select {{ add_days('bounds.first_day', 'offsets.n - 1') }} as date_day, bounds.last_day
    from bounds
    cross join ({{ numbers(10000) }}) as offsets
)

select date_day
from days
where date_day <= last_day
