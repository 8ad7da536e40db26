select
    account_id,
    institution_id,
    holder_name,
    holder_email,
    account_type,
    opened_date
from {{ ref('stg_accounts') }}
