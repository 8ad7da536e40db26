version: 2

models:
  - name: time_spine
    description: One row for each day of the data, for MetricFlow.
    time_spine:
      standard_granularity_column: date_day
    columns:
      - name: date_day
        description: The day.
        granularity: day
        data_tests:
          - unique
          - not_null
