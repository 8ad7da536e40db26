SELECT
      riders.city
    , DATE_TRUNC('month', trips.started_on) AS trip_month
    , COUNT(*) AS trip_count
    , COUNT(CASE WHEN riders.state = 'active' THEN 1 END) AS active_trip_count
FROM {{ ref('base_trips') }} AS trips
JOIN {{ ref('base_riders') }} AS riders ON riders.rider_id = trips.rider_id
GROUP BY 1, 2
