select
    institution_id,
    institution_name,
    institution_type,
    region
from {{ ref('stg_institutions') }}
