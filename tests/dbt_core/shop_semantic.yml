name: shop
tables:
  - name: buyers
    description: People who have ordered.
    synonyms: [clients, no]
    base_table: {database: PROD, schema: SALES, table: CUSTOMERS}
    primary_key: {columns: [buyer_key]}
    dimensions:
      - {name: buyer_key, expr: id}
      - {name: country, expr: ctry, synonyms: [nation], description: Where they live.}
      - {name: is_local, expr: "IFF(ctry = 'NZ', 'yes', 'no')"}
    metrics:
      - {name: buyer_count, expr: COUNT(*)}
      - {name: total, expr: SUM(credit)}
  - name: order
    base_table: {database: PROD, schema: SALES, table: ORDERS}
    time_dimensions:
      - {name: ordered_at, expr: placed}
    facts:
      - {name: price, expr: price}
      - {name: net, expr: price - discount}
    measures:
      - {name: discount, expr: discount, default_aggregation: sum}
    filters:
      - {name: large, expr: price > 50}
    metrics:
      - {name: revenue, expr: SUM(net * 2) / 2, synonyms: [sales]}
      - {name: order_count, expr: COUNT(id), access_modifier: private_access}
      - {name: basket, expr: revenue / order_count}
      - {name: total, expr: SUM(price)}
      - {name: running, expr: SUM(revenue) OVER (ORDER BY ordered_at)}
      - {name: balance, expr: SUM(price), non_additive_dimensions: [{table: order, dimension: ordered_at}]}
      - {name: circular, expr: circular + 1}
  - name: absent
    base_table: {database: PROD, schema: SALES, table: ELSEWHERE}
    metrics:
      - {name: absent_count, expr: COUNT(*)}
relationships:
  - name: order_to_buyer
    left_table: order
    right_table: buyers
    relationship_columns:
      - {left_column: customer_id, right_column: buyer_key}
metrics:
  - {name: orders_per_buyer, expr: '"order".order_count / buyers.buyer_count'}
verified_queries:
  - name: local
    question: How many buyers are local?
    sql: SELECT COUNT(*) FROM __buyers WHERE is_local = 'yes'
  - name: physical
    question: How many orders are there?
    sql: SELECT COUNT(*) FROM prod.sales.orders
  - name: gone
    question: What is elsewhere?
    sql: SELECT * FROM __absent
