version: 2
models:
- name: base_riders
  columns:
  - name: rider_id
    data_tests: [unique]
- name: base_trips
  columns:
  - name: rider_id
    data_tests:
    - relationships: {arguments: {to: "ref('base_riders')", field: rider_id}}
- name: trip_log
  columns:
  - name: trip_id
    data_tests: [unique]
  - name: city
    data_tests: [not_null]
  - name: state
    data_tests:
    - accepted_values: {arguments: {values: [finished, cancelled, open]}}
- name: rider_summary
  columns:
  - name: rider_id
    data_tests: [unique, not_null]
