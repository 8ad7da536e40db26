{% macro pounds(column) -%}
    CAST({{ column }} / 100 AS DECIMAL(10, 2))
{%- endmacro %}

{% macro is_billable() -%}
    trips.state <> 'cancelled'
{%- endmacro %}
