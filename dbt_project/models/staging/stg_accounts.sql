select
    id as account_id,
    institution_id,
    holder as holder_name,
    email as holder_email,
    kind as account_type,
    opened as opened_date
from {{ source('raw', 'accounts') }}
