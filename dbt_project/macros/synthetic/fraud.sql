{# Mobile fraud grows through the whole period while card fraud shrinks.
   The newest three transactions are always confirmed fraud, so the current quarter always has losses. #}
{% macro synthetic_fraud_cases(shape) %}
    with exposed as (
        select
            transactions.id as n,
            transactions.booked,
            transactions.amount,
            transactions.channel,
            transactions.id > {{ shape.transactions - 3 }} as is_certain,
            {{ dbt.datediff('transactions.booked', shape.last_day, 'day') }} as age,
            {{ quotient('transactions.id * 100', shape.transactions) }} as progress,
            traits.risk,
            traits.surge
        from raw.transactions as transactions
        inner join raw.accounts as accounts on accounts.id = transactions.account_id
        inner join ({{ institution_traits() }}) as traits on traits.id = accounts.institution_id
        where upper(trim(transactions.status_code)) in ('SETTLED', 'S')
    ),

    struck as (
        select n, booked, amount, channel, is_certain, age, least(age, {{ draw('n', 'delay', 10) }}) as delay
        from exposed
        {# Small data gets proportionally more cases, or it would have next to none. #}
        where is_certain or {{ draw('n', 'fraud', [[shape.transactions * 5, 1000000] | min, 50000] | max) }}
            < (risk + case when age < 180 then surge else 0 end) * case channel
                when 'mobile' then 50 + 2 * progress
                when 'card' then 110 - {{ quotient('progress', 2) }}
                when 'online' then 130
                else 60
            end
    )

    select
        cast(row_number() over (order by n) as bigint) as id,
        n as transaction_id,
        {{ add_days('booked', 'delay') }} as reported,
        case
            when channel in ('card', 'atm')
                then {{ pick('n', 'typology', {'stolen card': 6, 'counterfeit card': 3, 'identity theft': 1}) }}
            when channel = 'online'
                then {{ pick('n', 'typology', {'stolen card': 4, 'account takeover': 4, 'identity theft': 2}) }}
            else {{ pick('n', 'typology', {'impersonation scam': 7, 'account takeover': 3}) }}
        end as typology,
        case
            when is_certain then 'CONFIRMED'
            when age < 30 and {{ draw('n', 'open', 3) }} = 0 then {{ pick('n', 'status spelling', {'OPEN': 3, 'in_review': 1}) }}
            else {{ pick('n', 'outcome', {'CONFIRMED': 55, 'confirmed': 20, 'CONF': 10, 'DISMISSED': 10, 'false_positive': 5}) }}
        end as status_code,
        amount
    from struck
{% endmacro %}

{# Up to three instalments a case, each at most 30% of it, so no case recovers more than it lost. #}
{% macro synthetic_recoveries(shape) %}
    with instalments as (
        select
            cases.id * 3 + turns.n as n,
            turns.n as turn,
            cases.id as case_id,
            cases.reported,
            cast(cases.amount * 100 as bigint) as cents
        from raw.fraud_cases as cases
        cross join ({{ numbers(3) }}) as turns
        where upper(cases.status_code) in ('CONFIRMED', 'CONF') and turns.n <= {{ draw('cases.id', 'instalments', 4) }}
    ),

    paid as (
        select
            n,
            case_id,
            {{ add_days('reported', 'turn * 12 - ' ~ draw('n', 'wait', 10)) }} as received,
            {{ from_cents(quotient('cents * (10 + ' ~ draw('n', 'portion', 21) ~ ')', 100)) }} as amount,
            {{ pick('n', 'method', {'chargeback': 5, 'funds frozen': 3, 'insurance': 2}) }} as method
        from instalments
    )

    select cast(row_number() over (order by n) as bigint) as id, case_id, received, amount, method
    from paid
    where received <= {{ shape.last_day }}
{% endmacro %}
