name: rentals
profile: rentals
flags:
  send_anonymous_usage_stats: false
vars:
  plans: [day_pass, member]
seeds:
  rentals:
    +schema: landing
models:
  rentals:
    base:
      +materialized: view
      +schema: base
    prep:
      +materialized: ephemeral
    reporting:
      +materialized: table
      +schema: reporting
