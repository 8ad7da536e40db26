version: 2

sources:
  - name: raw
    description: Synthetic filings, as the institutions would send them. See macros/synthetic.
    schema: raw
    tables:
      - name: institutions
        description: The register of institutions.
        columns:
          - name: id
            description: Identifies the institution.
            data_tests:
              - unique
              - not_null
          - name: name
            description: Its registered name.
          - name: kind
            description: The kind of licence.
          - name: region
            description: The supervisory region.

      - name: accounts
        description: Accounts as filed.
        columns:
          - name: id
            description: Identifies the account.
            data_tests:
              - unique
              - not_null
          - name: institution_id
            description: The institution that holds it.
          - name: holder
            description: The holder's name.
            config:
              meta:
                personal: true
          - name: email
            description: The holder's email address.
            config:
              meta:
                personal: true
          - name: kind
            description: The product.
          - name: opened
            description: The day it was opened.

      - name: transactions
        description: Transactions as filed, reversed and declined ones included.
        config:
          loaded_at_field: cast(booked as timestamp)
          freshness:
            warn_after: {count: 3, period: day}
        columns:
          - name: id
            description: Identifies the transaction.
            data_tests:
              - unique
              - not_null
          - name: account_id
            description: The paying account.
          - name: booked
            description: The day it was booked.
          - name: amount
            description: In US dollars.
          - name: channel
            description: How the payment was made.
          - name: status_code
            description: Each status has several spellings.

      - name: fraud_cases
        description: Fraud cases as filed, dismissed ones included.
        columns:
          - name: id
            description: Identifies the case.
            data_tests:
              - unique
              - not_null
          - name: transaction_id
            description: The disputed transaction.
          - name: reported
            description: The day it was reported.
          - name: typology
            description: How the fraud was done.
          - name: status_code
            description: Each status has several spellings.
          - name: amount
            description: In US dollars.

      - name: recoveries
        description: Recoveries as filed, several to a case.
        columns:
          - name: id
            description: Identifies the recovery.
            data_tests:
              - unique
              - not_null
          - name: case_id
            description: The fraud case.
          - name: received
            description: The day the money came back.
          - name: amount
            description: In US dollars.
          - name: method
            description: How the money came back.
