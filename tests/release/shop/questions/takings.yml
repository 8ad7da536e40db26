version: 1
question: takings by region last month
source:
  data: [shop.duckdb]
schedule: 0 7 * * 1-5
timezone: Europe/London
alerts:
  - when: total_amount > 100
    webhook: $SHOP_WEBHOOK
reading: By the glossary, "takings" means "total amount of paid orders". The total orders.amount for each customers.region, where orders.status is 'paid' and orders.ordered_at is in last calendar month.
steps:
  - description: The total orders.amount for each customers.region, where orders.status is 'paid' and orders.ordered_at is in last calendar month.
    sql: |-
      SELECT
        customers.region,
        SUM(orders.amount) AS total_amount
      FROM orders
      LEFT JOIN customers ON customers.customer_id = orders.customer_id
      WHERE orders.status = 'paid'
        AND orders.ordered_at >= DATE_TRUNC('month', CURRENT_DATE) - INTERVAL '1 MONTH' AND orders.ordered_at < DATE_TRUNC('month', CURRENT_DATE)
      GROUP BY customers.region
      ORDER BY total_amount DESC NULLS LAST, region
answer:
  template: 'Highest total amount: {0.region} ({0.total_amount}), followed by {1.region} ({1.total_amount}) and {2.region} ({2.total_amount}). The table has the rest.'
verified:
  run: 03a687dc769f
  at: '2026-12-26T11:17:16+00:00'
  as_of: '2025-05-15'
  basis: data checks only; confirm the reading
  digests:
    question: e41e40b5b5a2
    steps: 0ff6bd7b2f9f
    template: d81463eaeb8d
  tables:
    orders:
      reads:
        customer_id: INTEGER
        ordered_at: TIMESTAMP
        status: VARCHAR
        amount: DECIMAL(12,2)
      others: [order_id, cost, coupon]
    customers:
      reads:
        customer_id: INTEGER
        region: VARCHAR
      others: [name, email]
  glossary: [525699feb2b3]
  health:
    orders:
      key: [order_id]
      filled: [customer_id, ordered_at, status, amount]
    customers:
      key: [customer_id]
      filled: [customer_id, region]
