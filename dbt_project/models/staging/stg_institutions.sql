select
    id as institution_id,
    name as institution_name,
    kind as institution_type,
    region
from {{ source('raw', 'institutions') }}
