{# Each institution holds the accounts whose draw, out of 100, is in its share.
   `risk` is how many of its transactions in 10,000 become fraud cases; `surge` is added over the last 180 days. #}
{% macro institution_traits() %}
    {{ inline_rows(
        ['id', 'name', 'kind', 'region', 'share_from', 'share_to', 'risk', 'surge'],
        [
            (1, 'Acorn and Anvil Bank', 'bank', 'North', 0, 16, 12, 0),
            (2, 'Bramblewick Savings', 'bank', 'South', 16, 25, 20, 0),
            (3, 'Cloudcastle Digital', 'bank', 'West', 25, 35, 42, 10),
            (4, 'Dragonhoard Trust', 'bank', 'East', 35, 47, 9, 0),
            (5, 'Elfinmoor Cooperative', 'credit union', 'North', 47, 52, 24, 0),
            (6, 'Foxglove Hollow Bank', 'bank', 'South', 52, 60, 28, 0),
            (7, 'Gingerbread Mutual', 'credit union', 'West', 60, 65, 16, 0),
            (8, 'Hobgoblin Payments', 'payments firm', 'East', 65, 72, 58, 0),
            (9, 'Inkwell Isle Bank', 'bank', 'West', 72, 78, 22, 0),
            (10, 'Jabberwock Pay', 'payments firm', 'South', 78, 85, 34, 80),
            (11, 'Krakenport Cooperative', 'credit union', 'East', 85, 89, 30, 0),
            (12, 'Lilliput National Bank', 'bank', 'North', 89, 100, 15, 0),
        ],
    ) }}
{% endmacro %}

{% macro synthetic_institutions() %}
    select cast(id as bigint) as id, name, kind, region
    from ({{ institution_traits() }}) as traits
{% endmacro %}

{% macro synthetic_accounts(shape) %}
    select
        ids.n as id,
        cast(traits.id as bigint) as institution_id,
        {{ pick('ids.n', 'given name', {'Ada': 1, 'Bo': 1, 'Cleo': 1, 'Dev': 1, 'Esi': 1, 'Finn': 1, 'Gus': 1, 'Hana': 1}) }}
            || ' '
            || {{ pick('ids.n', 'family name', {'Example': 1, 'Sample': 1, 'Specimen': 1, 'Placeholder': 1, 'Madeup': 1}) }}
            as holder,
        'holder' || cast(ids.n as varchar) || '@example.com' as email,
        {{ pick('ids.n', 'account kind', {'checking': 6, 'savings': 3, 'business': 1}) }} as kind,
        {{ add_days(shape.first_day, '-1 - ' ~ draw('ids.n', 'opened', 3000)) }} as opened
    from ({{ numbers(shape.accounts) }}) as ids
    cross join ({{ institution_traits() }}) as traits
    {# The first twelve accounts go one to each institution, so none is empty however small the data. #}
    where case
        when ids.n <= 12 then traits.id = ids.n
        else {{ draw('ids.n', 'institution', 100) }} between traits.share_from and traits.share_to - 1
    end
{% endmacro %}
