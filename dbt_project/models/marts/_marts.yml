version: 2

models:
  - name: dim_institutions
    description: One row for each supervised institution. All are fictional.
    config:
      meta:
        synonyms: [institution, firm]
    columns:
      - name: institution_id
        description: Identifies the institution.
        data_tests:
          - unique
          - not_null
      - name: institution_name
        description: The institution's registered name.
        data_tests:
          - unique
          - not_null
      - name: institution_type
        description: The kind of licence it holds.
        data_tests:
          - not_null
          - accepted_values:
              arguments:
                values: [bank, credit union, payments firm]
      - name: region
        description: The supervisory region of its head office.
        data_tests:
          - not_null
          - accepted_values:
              arguments:
                values: [North, South, East, West]

  - name: dim_accounts
    description: One row for each customer account.
    config:
      meta:
        synonyms: [account]
    columns:
      - name: account_id
        description: Identifies the account.
        data_tests:
          - unique
          - not_null
      - name: institution_id
        description: The institution that holds the account.
        data_tests:
          - not_null
          - relationships:
              arguments:
                to: ref('dim_institutions')
                field: institution_id
      - name: holder_name
        description: The account holder's name.
        config:
          meta:
            personal: true
      - name: holder_email
        description: The account holder's email address.
        config:
          meta:
            personal: true
      - name: account_type
        description: The product.
        data_tests:
          - not_null
          - accepted_values:
              arguments:
                values: [checking, savings, business]
      - name: opened_date
        description: The day the account was opened.
        data_tests:
          - not_null

  - name: fct_transactions
    description: One row for each attempted payment. Only settled ones moved money.
    config:
      meta:
        synonyms: [transaction, payment]
    columns:
      - name: transaction_id
        description: Identifies the transaction.
        data_tests:
          - unique
          - not_null
      - name: account_id
        description: The paying account.
        data_tests:
          - not_null
          - relationships:
              arguments:
                to: ref('dim_accounts')
                field: account_id
      - name: institution_id
        description: The institution that holds the paying account.
        data_tests:
          - not_null
          - relationships:
              arguments:
                to: ref('dim_institutions')
                field: institution_id
      - name: transaction_date
        description: The day it was booked.
        data_tests:
          - not_null
      - name: channel
        description: How the payment was made.
        config:
          meta:
            synonyms: [payment channel, payment method]
        data_tests:
          - not_null
          - accepted_values:
              arguments:
                values: [card, online, mobile, atm, wire]
      - name: transaction_status
        description: Reversed, declined and pending transactions are no part of transaction volume.
        data_tests:
          - not_null
          - accepted_values:
              arguments:
                values: [settled, reversed, declined, pending]
      - name: amount
        description: In US dollars. Positive whatever the status.
        data_tests:
          - not_null

  - name: fct_fraud_cases
    description: One row for each transaction reported as fraud. Only confirmed cases are losses.
    config:
      meta:
        synonyms: [fraud case, case]
    columns:
      - name: fraud_case_id
        description: Identifies the case.
        data_tests:
          - unique
          - not_null
      - name: transaction_id
        description: The disputed transaction.
        data_tests:
          - unique
          - not_null
          - relationships:
              arguments:
                to: ref('fct_transactions')
                field: transaction_id
      - name: institution_id
        description: The institution that bears the loss.
        data_tests:
          - not_null
          - relationships:
              arguments:
                to: ref('dim_institutions')
                field: institution_id
      - name: fraud_date
        description: The day of the disputed transaction. Losses are dated by it.
        data_tests:
          - not_null
      - name: reported_date
        description: The day the case was reported.
        data_tests:
          - not_null
      - name: fraud_type
        description: How the fraud was done.
        config:
          meta:
            synonyms: [typology, type of fraud]
        data_tests:
          - not_null
          - accepted_values:
              arguments:
                values: [stolen card, counterfeit card, identity theft, account takeover, impersonation scam]
      - name: case_status
        description: The outcome of the investigation.
        data_tests:
          - not_null
          - accepted_values:
              arguments:
                values: [confirmed, dismissed, open]
      - name: disputed_amount
        description: The amount reported, in US dollars, whatever the outcome.
        data_tests:
          - not_null
      - name: net_loss_amount
        description: The disputed amount less recoveries, in US dollars. Zero unless the case is confirmed.
        data_tests:
          - not_null

  - name: fct_recoveries
    description: One row for each sum recovered. A case can have several.
    config:
      meta:
        synonyms: [recovery]
    columns:
      - name: recovery_id
        description: Identifies the recovery.
        data_tests:
          - unique
          - not_null
      - name: fraud_case_id
        description: The case that the money belongs to.
        data_tests:
          - not_null
          - relationships:
              arguments:
                to: ref('fct_fraud_cases')
                field: fraud_case_id
      - name: institution_id
        description: The institution that got the money back.
        data_tests:
          - not_null
          - relationships:
              arguments:
                to: ref('dim_institutions')
                field: institution_id
      - name: recovery_date
        description: The day the money came back.
        data_tests:
          - not_null
      - name: recovery_method
        description: How the money came back.
        data_tests:
          - not_null
          - accepted_values:
              arguments:
                values: [chargeback, funds frozen, insurance]
      - name: recovery_amount
        description: In US dollars.
        data_tests:
          - not_null

  - name: rpt_quarterly_returns
    description: The regulatory return, one row for each institution and quarter. The latest quarter is unfinished.
    data_tests:
      - unique_combination:
          arguments:
            columns: [institution_id, quarter_start]
    columns:
      - name: institution_id
        description: The reporting institution.
        data_tests:
          - not_null
          - relationships:
              arguments:
                to: ref('dim_institutions')
                field: institution_id
      - name: quarter_start
        description: The first day of the quarter.
        data_tests:
          - not_null
      - name: declared_turnover
        description: Settled payments, in US dollars.
        data_tests:
          - not_null
      - name: declared_write_off
        description: Confirmed fraud less recoveries, in US dollars.
        data_tests:
          - not_null
