{# Arithmetic that gives the same rows on DuckDB and Snowflake: no floats, and no engine's own hash. #}

{# The whole numbers from 1 to `last`, as column n. #}
{% macro numbers(last) %}
    {%- set places = range((last - 1) | string | length) %}
    select n
    from (
        select cast(1 {% for place in places %} + d{{ place }}.digit * {{ 10 ** place }}{% endfor %} as bigint) as n
        from
        {%- for place in places %}
            {{ 'cross join' if not loop.first }}
            (select 0 as digit {% for digit in range(1, 10) %} union all select {{ digit }}{% endfor %}) as d{{ place }}
        {%- endfor %}
    ) as candidates
    where n <= {{ last }}
{% endmacro %}

{# A repeatable draw from 0 to `bound` - 1 for a BIGINT key; each purpose gets its own stream.
   Both factors stay below 2^31, so their product fits in 64 bits. #}
{% macro draw(key, purpose, bound) -%}
    {%- set prime = 2147483647 -%}
    {%- set digest = local_md5(purpose) -%}
    mod(mod(
        mod({{ key }} * {{ digest[0:7] | int(base=16) }} + {{ digest[7:14] | int(base=16) }}, {{ prime }})
        * mod({{ key }} * {{ digest[14:21] | int(base=16) }} + {{ digest[21:28] | int(base=16) }}, {{ prime }}),
        {{ prime }}), {{ bound }})
{%- endmacro %}

{# One of the texts in `weights`, each drawn in proportion to its weight. #}
{% macro pick(key, purpose, weights) -%}
    {%- set total = namespace(so_far=0) -%}
    case
    {%- for text, weight in weights.items() %}
        {%- set total.so_far = total.so_far + weight %}
        when {{ draw(key, purpose, weights.values() | sum) }} < {{ total.so_far }} then '{{ text }}'
    {%- endfor %}
    end
{%- endmacro %}

{# Division rounded down. The remainder goes first, because the engines round a quotient differently. #}
{% macro quotient(dividend, divisor) -%}
    cast((({{ dividend }}) - mod({{ dividend }}, {{ divisor }})) / ({{ divisor }}) as bigint)
{%- endmacro %}

{% macro add_days(day, days) -%}
    cast({{ dbt.dateadd('day', '(' ~ days ~ ')', day) }} as date)
{%- endmacro %}

{% macro from_cents(cents) -%}
    cast(({{ cents }}) * 0.01 as decimal(12, 2))
{%- endmacro %}

{% macro inline_rows(columns, rows) -%}
    {%- for row in rows %}
    {{ 'union all' if not loop.first }} select
        {%- for value in row %} {{ "'" ~ value ~ "'" if value is string else value }} as {{ columns[loop.index0] }}
        {{- ',' if not loop.last }}{% endfor %}
    {%- endfor %}
{%- endmacro %}
