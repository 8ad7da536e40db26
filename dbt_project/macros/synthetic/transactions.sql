{# The newest 48 transactions settle on the last day, four at each institution,
   so that even a quarter one day old has volume everywhere. #}
{% macro synthetic_transactions(shape) %}
    with drawn as (
        select
            n,
            {{ shape.transactions }} - n as newer,
            {{ pick('n', 'channel', {'card': 42, 'online': 26, 'mobile': 20, 'atm': 8, 'wire': 4}) }} as channel,
            (1 + {{ draw('n', 'size', 100) }}) * (1 + {{ draw('n', 'spread', 100) }}) as heft,
            {{ quotient(
                'greatest(' ~ (shape.transactions - 47) ~ ' - n, 0) * ' ~ shape.days, shape.transactions - 47
            ) }} as age
        from ({{ numbers(shape.transactions) }}) as ids
    )

    select
        n as id,
        1 + case when newer < 48 then mod(n, 12) else {{ draw('n', 'account', shape.accounts) }} end as account_id,
        {{ add_days(shape.last_day, '-age') }} as booked,
        {{ from_cents(
            "500 + " ~ draw('n', 'cents', 100)
            ~ " + heft * case channel when 'card' then 2 when 'wire' then 9 when 'mobile' then 4 else 3 end"
        ) }} as amount,
        channel,
        case
            when newer < 48 then 'SETTLED'
            when age < 3 and {{ draw('n', 'pending', 4) }} = 0 then 'PENDING'
            else {{ pick('n', 'status', {
                'SETTLED': 620, 'settled': 200, 'S': 90, 'Settled ': 30,
                'REVERSED': 18, 'rev': 12, 'DECLINED': 22, 'D': 8,
            }) }}
        end as status_code
    from drawn
{% endmacro %}
