{{ config(materialized='incremental', unique_key='trip_id') }}

SELECT
      trips.trip_id
    , trips.rider_id
    , riders.city
    , trips.plan
    , trips.state
    , trips.started_on
    , trips.minutes
    , COALESCE(charges.amount, 0) AS amount
FROM {{ ref('base_trips') }} AS trips
LEFT JOIN {{ ref('base_riders') }} AS riders ON riders.rider_id = trips.rider_id
LEFT JOIN {{ ref('trip_charges') }} AS charges ON charges.trip_id = trips.trip_id
{% if is_incremental() %}
WHERE trips.started_on >= (SELECT MAX(started_on) FROM {{ this }})
{% endif %}
