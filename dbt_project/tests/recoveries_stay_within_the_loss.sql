select fraud_case_id, net_loss_amount
from {{ ref('fct_fraud_cases') }}
where net_loss_amount < 0
