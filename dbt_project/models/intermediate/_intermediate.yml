version: 2

models:
  - name: int_case_recoveries
    description: Recoveries summed to one row for each case, so that joining them repeats no case.
    columns:
      - name: fraud_case_id
        description: The case.
        data_tests:
          - unique
          - not_null
          - relationships:
              arguments:
                to: ref('stg_fraud_cases')
                field: fraud_case_id
      - name: recovered_amount
        description: All that has come back so far, in US dollars.
        data_tests:
          - not_null
