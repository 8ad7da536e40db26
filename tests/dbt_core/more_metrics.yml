version: 2

semantic_models:
  - name: recoveries
    model: ref('fct_recoveries')
    defaults: {agg_time_dimension: received}
    entities:
      - {name: recovery, type: primary, expr: recovery_id}
      - {name: fraud_case, type: foreign, expr: fraud_case_id}
      - {name: institution, type: foreign, expr: institution_id}
    dimensions:
      - {name: received, type: time, expr: recovery_date, type_params: {time_granularity: day}}
      - {name: is_large, type: categorical, expr: recovery_amount > 20 or recovery_method = 'insurance'}
      - {name: everything, type: categorical, expr: "2"}
    measures:
      - {name: recovered, agg: sum, expr: recovery_amount - 1}
      - {name: payments, agg: sum, expr: "1"}
      - {name: cases_paid, agg: count_distinct, expr: fraud_case_id}
      - {name: middle, agg: median, expr: recovery_amount}
      - name: last_paid
        agg: sum
        expr: recovery_amount
        non_additive_dimension: {name: received, window_choice: max}

metrics:
  - {name: recovered, label: Recovered, type: simple, type_params: {measure: recovered}}
  - {name: cases_paid, label: Cases paid, type: simple, type_params: {measure: cases_paid}}
  - {name: middle, label: Middle, type: simple, type_params: {measure: middle}}
  - {name: last_paid, label: Last paid, type: simple, type_params: {measure: last_paid}}
  - name: payments
    label: Payments
    type: simple
    type_params:
      measure: {name: payments, fill_nulls_with: 0, join_to_timespine: true}
  - name: recovered_to_date
    label: Recovered to date
    type: cumulative
    type_params:
      measure: recovered
      cumulative_type_params: {grain_to_date: year, period_agg: last}
  - name: recovered_growth
    label: Recovered growth
    type: derived
    type_params:
      expr: recovered - earlier
      metrics:
        - name: recovered
        - {name: recovered, alias: earlier, offset_window: 1 month}
  - name: large_share
    label: Large share
    type: ratio
    type_params:
      numerator: {name: recovered, alias: large, filter: "{{ Dimension('recovery__is_large') }}"}
      denominator: recovered
  - name: at_busy_institutions
    label: At busy institutions
    type: simple
    type_params: {measure: recovered}
    filter: "{{ Metric('payments', group_by=['institution']) }} > 40"
  - name: paid_in_time
    label: Paid in time
    type: conversion
    type_params:
      conversion_type_params: {base_measure: cases, conversion_measure: payments, entity: fraud_case, window: 10 days}
