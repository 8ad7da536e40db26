version: 2

models:
  - name: stg_institutions
    description: Institutions, with columns renamed.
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

  - name: stg_accounts
    description: Accounts, with columns renamed.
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
                to: ref('stg_institutions')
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

  - name: stg_transactions
    description: Transactions, with one spelling for each status.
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
                to: ref('stg_accounts')
                field: account_id
      - name: transaction_date
        description: The day it was booked.
        data_tests:
          - not_null
      - name: amount
        description: In US dollars.
        data_tests:
          - not_null
      - name: channel
        description: How the payment was made.
        data_tests:
          - not_null
          - accepted_values:
              arguments:
                values: [card, online, mobile, atm, wire]
      - name: transaction_status
        description: Whether the money moved.
        data_tests:
          - not_null
          - accepted_values:
              arguments:
                values: [settled, reversed, declined, pending]

  - name: stg_fraud_cases
    description: Fraud cases, with one spelling for each status.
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
                to: ref('stg_transactions')
                field: transaction_id
      - name: reported_date
        description: The day the case was reported.
        data_tests:
          - not_null
      - name: fraud_type
        description: How the fraud was done.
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
        description: In US dollars.
        data_tests:
          - not_null

  - name: stg_recoveries
    description: Recoveries, with columns renamed.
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
                to: ref('stg_fraud_cases')
                field: fraud_case_id
      - name: recovery_date
        description: The day the money came back.
        data_tests:
          - not_null
      - name: recovery_amount
        description: In US dollars.
        data_tests:
          - not_null
      - name: recovery_method
        description: How the money came back.
        data_tests:
          - not_null
          - accepted_values:
              arguments:
                values: [chargeback, funds frozen, insurance]
