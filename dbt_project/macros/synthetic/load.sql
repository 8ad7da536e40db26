{# Existing source tables are left alone, so that a build never undoes a change made to them. #}
{% macro ensure_sources() %}
    {% if execute and flags.WHICH in ('build', 'run') %}
        {% if var('regenerate') or adapter.get_relation(target.database, 'raw', 'recoveries') is none %}
            {% do generate_sources() %}
        {% endif %}
    {% endif %}
{% endmacro %}

{% macro generate_sources() %}
    {% set last_day = modules.datetime.date.fromisoformat(var('as_of', run_started_at.date()) | string) %}
    {% set first_day = modules.datetime.date(last_day.year - 2, 1, 1) %}
    {% set transactions = [var('transactions') | int, 1000] | max %}
    {% set shape = {
        'first_day': "cast('" ~ first_day ~ "' as date)",
        'last_day': "cast('" ~ last_day ~ "' as date)",
        'days': (last_day - first_day).days + 1,
        'transactions': transactions,
        'accounts': transactions // 25,
    } %}
    {% do run_query('create schema if not exists raw') %}
    {# Recoveries go first and come back last: that table's presence marks a finished load. #}
    {% do run_query('drop table if exists raw.recoveries') %}
    {% for name, query in [
        ('institutions', synthetic_institutions()),
        ('accounts', synthetic_accounts(shape)),
        ('transactions', synthetic_transactions(shape)),
        ('fraud_cases', synthetic_fraud_cases(shape)),
        ('recoveries', synthetic_recoveries(shape)),
    ] %}
        {% do run_query('create or replace table raw.' ~ name ~ ' as ' ~ query ~ ' order by 1') %}
    {% endfor %}
{% endmacro %}
