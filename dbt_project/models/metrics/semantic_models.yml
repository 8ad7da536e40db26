version: 2

semantic_models:
  - name: institutions
    model: ref('dim_institutions')
    entities:
      - {name: institution, type: primary, expr: institution_id}
    dimensions:
      - {name: name, type: categorical, expr: institution_name, label: Institution}
      - {name: type, type: categorical, expr: institution_type}
      - {name: region, type: categorical}

  - name: accounts
    model: ref('dim_accounts')
    entities:
      - {name: account, type: primary, expr: account_id}
    dimensions:
      - {name: account_type, type: categorical}

  - name: transactions
    model: ref('fct_transactions')
    defaults:
      agg_time_dimension: transaction_date
    entities:
      - {name: transaction, type: primary, expr: transaction_id}
      - {name: account, type: foreign, expr: account_id}
      - {name: institution, type: foreign, expr: institution_id}
    dimensions:
      - name: transaction_date
        type: time
        type_params: {time_granularity: day}
      - {name: channel, type: categorical}
      - {name: status, type: categorical, expr: transaction_status}
    measures:
      - {name: transaction_amount, agg: sum, expr: amount}

  - name: fraud_cases
    model: ref('fct_fraud_cases')
    defaults:
      agg_time_dimension: fraud_date
    entities:
      - {name: fraud_case, type: primary, expr: fraud_case_id}
      - {name: transaction, type: foreign, expr: transaction_id}
      - {name: institution, type: foreign, expr: institution_id}
    dimensions:
      - name: fraud_date
        type: time
        type_params: {time_granularity: day}
      - {name: fraud_type, type: categorical}
      - {name: status, type: categorical, expr: case_status}
    measures:
      - {name: net_loss, agg: sum, expr: net_loss_amount}
      - {name: disputed, agg: sum, expr: disputed_amount}
      - {name: cases, agg: count, expr: fraud_case_id}
