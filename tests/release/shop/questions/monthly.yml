version: 1
kind: report
question: amount last month
source:
  data: [shop.duckdb]
schedule: '@monthly'
timezone: UTC
report:
  subject:
    measure: amount
    is_additive: true
    has_time: true
    dimensions: [status, customer, region]
    period: last month
    reading: The total orders.amount.
  health:
    orders:
      key: [order_id]
      filled: [ordered_at, amount]
