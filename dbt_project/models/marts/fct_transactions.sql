select
    transactions.transaction_id,
    transactions.account_id,
    accounts.institution_id,
    transactions.transaction_date,
    transactions.channel,
    transactions.transaction_status,
    transactions.amount
from {{ ref('stg_transactions') }} as transactions
left join {{ ref('stg_accounts') }} as accounts
    on accounts.account_id = transactions.account_id
