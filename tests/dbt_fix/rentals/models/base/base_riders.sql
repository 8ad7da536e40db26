WITH source AS (SELECT * FROM {{ ref('raw_riders') }})

SELECT
      id AS rider_id
    , full_name
    , email AS contact
    , city
    , state
    , joined_on
FROM source
