select
    id as transaction_id,
    account_id,
    booked as transaction_date,
    amount,
    channel,
    -- An unknown code becomes NULL, which a test catches.
    case
        when upper(trim(status_code)) in ('SETTLED', 'S') then 'settled'
        when upper(trim(status_code)) in ('REVERSED', 'REV') then 'reversed'
        when upper(trim(status_code)) in ('DECLINED', 'D') then 'declined'
        when upper(trim(status_code)) = 'PENDING' then 'pending'
    end as transaction_status
from {{ source('raw', 'transactions') }}
