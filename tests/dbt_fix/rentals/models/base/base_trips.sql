WITH source AS (SELECT * FROM {{ ref('raw_trips') }})

, renamed AS (
    SELECT
          id AS trip_id
        , user_id AS rider_id
        , plan
        , state
        , started_on
        , minutes
        , dock_1 AS start_dock
    FROM source
)

SELECT * FROM renamed
