WITH riders AS (SELECT * FROM {{ ref('base_riders') }})

, trips AS (SELECT * FROM {{ ref('trip_log') }})

, per_rider AS (
    SELECT
          rider_id
        , MIN(started_on) AS first_trip_on
        {%- for plan in var('plans') %}
        , SUM(CASE WHEN plan = '{{ plan }}' THEN minutes ELSE 0 END) AS {{ plan }}_minutes
        {%- endfor %}
        , SUM(amount) AS total_spend
    FROM trips
    WHERE {{ is_billable() }}
    GROUP BY rider_id
)

SELECT
      riders.rider_id
    , riders.contact
    , per_rider.first_trip_on
    {%- for plan in var('plans') %}
    , per_rider.{{ plan }}_minutes
    {%- endfor %}
    , per_rider.total_spend
FROM riders
LEFT JOIN per_rider ON per_rider.rider_id = riders.rider_id
