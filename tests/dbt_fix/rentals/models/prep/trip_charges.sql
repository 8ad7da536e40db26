SELECT trip_id, SUM(amount) AS amount
FROM {{ ref('base_charges') }}
GROUP BY trip_id
