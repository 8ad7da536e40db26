name: fraud_supervision
version: "1.0.0"
profile: fraud_supervision
require-dbt-version: ">=1.10.8"

flags:
  send_anonymous_usage_stats: false

vars:
  # These shape the synthetic source tables. So does `as_of`, their last day, which defaults to today (UTC).
  transactions: 1000000
  regenerate: false

# A real project's sources are loaded by something else. Here they are generated when missing.
on-run-start:
  - "{{ ensure_sources() }}"

models:
  fraud_supervision:
    +materialized: table
    staging:
      +materialized: view
      +schema: staging
    intermediate:
      +materialized: view
      +schema: staging
    utilities:
      +schema: staging
