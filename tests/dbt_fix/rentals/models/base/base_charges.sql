SELECT
      id AS charge_id
    , trip_id
    , {{ pounds('pence') }} AS amount
FROM {{ ref('raw_charges') }}
