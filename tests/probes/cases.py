"""For each probe, queries that it must catch; and correct queries that no probe may object to.

The figures in the expected words were worked out from the rows in `traps.py`.
"""

from typing import NamedTuple


class Case(NamedTuple):
    check: str
    severity: str
    words: str
    sql: str


NOW = "CAST('2025-06-12' AS DATE)"
ORDER_ITEMS = "orders o JOIN items i ON i.order_id = o.order_id"
CUSTOMER_ORDERS = "customers c JOIN orders o ON o.customer_id = c.customer_id"
LEFT_ORDERS = "customers c LEFT JOIN orders o ON o.customer_id = c.customer_id"
MONTHLY_SALES = "SELECT DATE_TRUNC('month', sale_date) AS month, SUM(revenue) AS revenue FROM sales"
JANUARY = "WITH a AS (SELECT DATE '2025-01-01' AS s), p AS (SELECT s, s + 30 AS e FROM a)"
CLICK_RATES = (
    "WITH r AS (SELECT campaign_id, SUM(views) AS n, SUM(clicks) / NULLIF(SUM(views), 0) AS rate "
    "FROM campaigns GROUP BY 1)"
)
CHANNEL_RATES = "SELECT channel, SUM(clicks) / NULLIF(SUM(views), 0) AS rate FROM campaigns GROUP BY 1"

# fmt: off
CAUGHT = [
    Case("fan_out", "error", "The join to items repeats 2 of 6 rows of orders, so SUM(total) is 38% too high",
         f"SELECT SUM(o.total) FROM {ORDER_ITEMS}"),
    Case("fan_out", "error", "38% too high", "SELECT SUM(total) FROM orders JOIN items USING (order_id)"),
    Case("fan_out", "error", "38% too high",
         "SELECT SUM(total) FROM orders o, items i WHERE o.order_id = i.order_id"),
    Case("fan_out", "error", "38% too high", f"SELECT SUM(o.total) FROM ({ORDER_ITEMS})"),
    Case("fan_out", "error", "38% too high",
         f"WITH a(worth) AS (SELECT o.total FROM {ORDER_ITEMS}), b AS (SELECT worth * 2 AS w FROM a) "
         "SELECT SUM(w) FROM b"),
    Case("fan_out", "error", "38% too high",
         "SELECT SUM(x) FROM (SELECT minutes AS x "
         f"FROM tickets UNION ALL SELECT o.total FROM {ORDER_ITEMS})"),
    Case("fan_out", "error", "38% too high", f"SELECT i.item_id, SUM(o.total) OVER () FROM {ORDER_ITEMS}"),
    Case("fan_out", "error", "rows of items",
         f"SELECT SUM(i.quantity) FROM {ORDER_ITEMS} JOIN payments p ON p.order_id = o.order_id"),
    Case("fan_out", "error", "2 of 6",
         f"SELECT name, (SELECT SUM(o.total) FROM {ORDER_ITEMS} WHERE o.customer_id = c.customer_id) "
         "FROM customers c"),
    Case("fan_out", "warning", "2 of 6",
         "WITH orders AS (SELECT order_id, total FROM orders) "
         f"SELECT SUM(o.total - i.quantity) FROM {ORDER_ITEMS}"),
    Case("fan_out", "error", "rows of spend",
         "WITH spend AS (SELECT customer_id, SUM(total) AS t FROM orders GROUP BY 1) "
         "SELECT SUM(t) FROM spend LEFT JOIN tickets USING (customer_id)"),
    Case("fan_out", "error", "38% too high",
         f"SELECT SUM(total) FROM (SELECT DISTINCT o.order_id, o.total, i.product_id FROM {ORDER_ITEMS})"),
    Case("fan_out", "error", "38% too high",
         "SELECT SUM(total) FROM "
         f"(SELECT o.order_id, o.total, i.product_id, COUNT(*) FROM {ORDER_ITEMS} GROUP BY ALL)"),
    Case("fan_out", "error", "3 of 6 rows of balances",
         "SELECT SUM(b.balance) FROM balances b JOIN tickets t ON t.customer_id = b.account_id"),
    Case("fan_out", "warning", "extra weight", f"SELECT AVG(o.total) FROM {ORDER_ITEMS}"),
    Case("fan_out", "warning", "counts 8 where there are 6", f"SELECT COUNT(o.order_id) FROM {ORDER_ITEMS}"),
    Case("fan_out", "warning", "not the number of orders", ("SELECT COUNT(*) AS "
                                                           f"order_count FROM {ORDER_ITEMS}")),
    Case("fan_out", "warning", "combinations",
         "SELECT COUNT(*) FROM items i JOIN payments p ON p.order_id = i.order_id"),
    Case("fan_out", "warning", "counts rows of items, not of orders",
         f"SELECT SUM(CASE WHEN o.status = 'shipped' THEN 1 ELSE 0 END) FROM {ORDER_ITEMS}"),
    Case("fan_out", "warning", "counts rows of orders, not of customers",
         f"SELECT c.region, COUNT(*) FROM {CUSTOMER_ORDERS} GROUP BY 1"),
    Case("fan_out", "note", "more than one group",
         f"SELECT i.product_id, SUM(o.total) FROM {ORDER_ITEMS} GROUP BY 1"),
    Case("fan_out", "error", "38% too high", f"SELECT SUM(o.total + o.total / 5) FROM {ORDER_ITEMS}"),
    Case("fan_out", "warning", "the sum of total is 38% too high",
         f"WITH a AS (SELECT o.total + i.quantity AS x FROM {ORDER_ITEMS} "
         "UNION ALL SELECT minutes FROM tickets), b AS (SELECT x AS y FROM a) SELECT SUM(y) FROM b"),
    Case("fan_out", "warning", "1 of 3 rows of orders, so the sum of total is 18% too high",
         "SELECT SUM(CASE WHEN status = 'shipped' THEN x END) "
         f"FROM (SELECT o.status, o.total + i.quantity AS x FROM {ORDER_ITEMS})"),
    Case("fan_out", "warning", "2 of 6 rows of orders",
         f"SELECT SUM((o.total + i.quantity) * o.customer_id) FROM {ORDER_ITEMS}"),
    Case("fan_out", "warning", "extra weight",
         f"SELECT PERCENTILE_CONT(0.9) WITHIN GROUP (ORDER BY o.total) FROM {ORDER_ITEMS}"),
    Case("fan_out", "warning", "counts rows of items, not of orders",
         f"SELECT c.name, COUNT(*) FROM {CUSTOMER_ORDERS} JOIN items i USING (order_id) GROUP BY 1"),
    Case("fan_out", "warning", "counts rows of items, not of orders",
         f"WITH j AS (SELECT o.status FROM {ORDER_ITEMS}) SELECT status, COUNT(*) FROM j GROUP BY 1"),
    Case("fan_out", "warning", "counts rows of items, not of orders",
         f"SELECT COUNT(CASE WHEN o.status = 'shipped' THEN 1 END), SUM(i.quantity) FROM {ORDER_ITEMS}"),
    Case("join_condition", "error", "5 rows by 6. Join on orders.customer_id = customers.customer_id",
         "SELECT c.name, o.total FROM customers c, orders o"),
    Case("join_condition", "error", "No condition",
         "SELECT c.name, o.total FROM customers c JOIN orders o ON o.customer_id = o.customer_id"),
    Case("join_condition", "warning", "1 row by 6",
         "SELECT o.total FROM customers c CROSS JOIN orders o WHERE c.name = 'Ada'"),
    Case("join_condition", "warning", "keeps every row or none",
         "SELECT name FROM customers WHERE EXISTS (SELECT 1 FROM orders WHERE customer_id = customer_id)"),
    Case("join_condition", "note", "No condition", "SELECT title, origin FROM products CROSS JOIN flights"),
    Case("join_columns", "warning", "these tables join on orders.customer_id = customers.customer_id",
         "SELECT c.name, o.total FROM customers c JOIN orders o ON o.order_id = c.customer_id"),
    Case("join_columns", "warning", "aren't known to be related",
         "SELECT name FROM customers WHERE customer_id IN (SELECT order_id FROM orders)"),
    Case("lost_rows", "warning", "drops 2 of 7 rows of tickets",
         "SELECT c.region, SUM(t.minutes) FROM tickets t JOIN customers c USING (customer_id) GROUP BY 1"),
    Case("lost_rows", "warning", "drops 1 of 5 rows of customers",
         f"SELECT c.name FROM {CUSTOMER_ORDERS} GROUP BY c.name ORDER BY COUNT(*), c.name LIMIT 1"),
    Case("outer_join_undone", "warning", "dropping 3 of 6 rows",
         f"SELECT c.name, o.total FROM {LEFT_ORDERS} WHERE o.status = 'shipped'"),
    Case("outer_join_undone", "warning", "2 of 7 rows with no match in customers",
         "SELECT SUM(minutes) FROM tickets LEFT JOIN customers USING (customer_id) WHERE region <> 'North'"),
    Case("outer_join_undone", "note", "2 of 7 rows with no match in customers",
         "SELECT SUM(minutes) FROM tickets LEFT JOIN customers USING (customer_id) WHERE region = 'North'"),
    Case("outer_join_undone", "warning", "1 of 7 rows with no match in orders",
         "WITH step_1 AS (SELECT c.name, o.total "
         f"FROM {LEFT_ORDERS}) SELECT * FROM step_1 WHERE total < 200"),
    Case("outer_join_undone", "warning", "later join",
         f"SELECT c.name, i.quantity FROM {LEFT_ORDERS} JOIN items i ON i.order_id = o.order_id"),
    Case("absent_value", "error", "holds 'shipped'", "SELECT COUNT(*) FROM orders WHERE status = 'Shipped'"),
    Case("absent_value", "error", "holds 'cancelled'", "SELECT total FROM orders WHERE status <> 'canceled'"),
    Case("absent_value", "error", "holds 'shipped'",
         "WITH s AS (SELECT status AS st FROM orders) SELECT SUM(CASE WHEN st = 'shiped' THEN 1 END) FROM s"),
    Case("absent_value", "error", "customers.region has it in 2 rows",
         "SELECT name FROM customers WHERE segment = 'North'"),
    Case("absent_value", "error", "holds 'North'", ("SELECT name FROM customers "
                                                   "WHERE LOWER(region) = 'North'")),
    Case("absent_value", "error", "holds 'big'",
         "SELECT * FROM (SELECT CASE WHEN total > 99 THEN 'big' ELSE 'small' END AS size FROM orders) "
         "WHERE size = 'Big'"),
    Case("absent_value", "warning", "nearest values", ("SELECT COUNT(*) FROM orders "
                                                      "WHERE status = 'refunded'")),
    Case("absent_value", "warning", "destination has it", ("SELECT COUNT(*) FROM flights "
                                                          "WHERE origin = 'CDG'")),
    Case("absent_value", "warning", "from 1 to 6", "SELECT total FROM orders WHERE order_id = 77"),
    Case("absent_value", "warning", "matches", "SELECT title FROM products WHERE title LIKE '%sofa%'"),
    Case("absent_value", "note", "No value", "SELECT total FROM orders WHERE status <> 'deleted'"),
    Case("absent_value", "error", "holds 'open'",
         "WITH p AS (SELECT 'Open' AS wanted) SELECT COUNT(*) FROM orders JOIN p ON status = wanted"),
    Case("missed_variant", "warning", "2 of 4 rows", "SELECT COUNT(*) FROM payments WHERE state = 'paid'"),
    Case("missed_variant", "warning", "misses 'paid '",
         "SELECT COUNT(*) FROM payments WHERE LOWER(state) = 'paid'"),
    Case("missed_variant", "warning", "several ways", "SELECT state, COUNT(*) FROM payments GROUP BY 1"),
    Case("missed_variant", "warning", "misses 'United Kingdom': 1 of 2 rows",
         "SELECT COUNT(*) FROM depots WHERE country = 'UK'"),
    Case("contradiction", "error", "use IN", ("SELECT * FROM orders "
                                             "WHERE status = 'open' AND status = 'shipped'")),
    Case("contradiction", "error", "use IN",
         "SELECT SUM(total) FROM orders WHERE MONTH(ordered_at) = 1 AND MONTH(ordered_at) = 2"),
    Case("contradiction", "error", "can't both hold",
         "SELECT status, COUNT(*) AS n FROM orders GROUP BY 1 HAVING n > 2 AND n < 2"),
    Case("contradiction", "error", "wrong way round", "SELECT * FROM orders WHERE total BETWEEN 200 AND 100"),
    Case("contradiction", "error", "can't both hold",
         "WITH big AS (SELECT total FROM orders WHERE total > 200) SELECT * FROM big WHERE total < 100"),
    Case("contradiction", "error", "every value",
         "SELECT * FROM orders WHERE status <> 'open' OR status <> 'shipped'"),
    Case("loose_or", "warning", "1 of 5",
         "SELECT total FROM orders WHERE total > 60 AND status = 'shipped' OR status = 'open'"),
    Case("null_comparison", "error", "Use IS NULL", "SELECT name FROM customers WHERE segment = NULL"),
    Case("null_comparison", "error", "never true", ("SELECT name FROM customers "
                                                   "WHERE region NOT IN ('West', NULL)")),
    Case("not_in_nulls", "error", "1 NULL",
         "SELECT name FROM customers WHERE customer_id NOT IN (SELECT customer_id FROM tickets)"),
    Case("dropped_nulls", "warning", "1 of 3 rows", "SELECT name FROM customers WHERE segment <> 'trade'"),
    Case("dropped_nulls", "warning", "1 of 3 rows",
         "SELECT SUM(CASE WHEN segment <> 'trade' THEN 1 ELSE 0 END) FROM customers"),
    Case("dropped_nulls", "warning", "1 of 2 rows",
         "SELECT COUNT_IF(segment <> 'trade' AND region = 'South') FROM customers"),
    Case("nulls_first", "warning", "1 of 5 rows",
         "SELECT name FROM customers ORDER BY credit_limit DESC NULLS FIRST LIMIT 1"),
    Case("nulls_first", "warning", "sort ahead",
         "SELECT name FROM customers "
         "QUALIFY RANK() OVER (PARTITION BY region ORDER BY credit_limit DESC NULLS FIRST) = 1"),
    Case("nulls_first", "warning", "1 of 5 rows",
         "SELECT DISTINCT FIRST_VALUE(name) OVER (ORDER BY credit_limit DESC NULLS FIRST) FROM customers"),
    Case("division_by_zero", "warning", "1 of 5 rows", "SELECT campaign_id, clicks / views FROM campaigns"),
    Case("division_by_zero", "warning", "1 of 3 rows",
         "SELECT channel, SUM(clicks) / SUM(views) FROM campaigns GROUP BY 1"),
    Case("mixed_units", "warning", "'USD' (3) and 'EUR' (2)", "SELECT SUM(amount) FROM payments"),
    Case("mixed_units", "warning", "payments.currency",
         "SELECT SUM(paid) FROM (SELECT order_id, SUM(amount) AS paid FROM payments GROUP BY 1)"),
    Case("mixed_units", "warning", "payments.currency",
         "SELECT SUM(o.total) FROM orders o JOIN payments p USING (order_id) WHERE p.payment_id > 1"),
    Case("mixed_units", "warning", "weight_unit", "SELECT AVG(weight) FROM readings"),
    Case("mixed_units", "warning", "'USD' (3) and 'EUR' (2)",
         "SELECT SUM(x) FROM (SELECT total AS x FROM orders UNION ALL SELECT amount FROM payments)"),
    Case("average_of_ratios", "warning", "gives 0.181 where the ratio of the sums is 0.0769",
         "SELECT AVG(clicks / NULLIF(views, 0)) FROM campaigns"),
    Case("average_of_ratios", "warning", "without weighting", f"SELECT AVG(rate) FROM ({CHANNEL_RATES})"),
    Case("average_of_ratios", "warning", "without weighting",
         "SELECT AVG(a) FROM (SELECT customer_id, AVG(total) AS a FROM orders GROUP BY 1)"),
    Case("average_of_ratios", "note", "plain mean", "SELECT AVG(margin_pct) FROM products"),
    Case("sum_of_rates", "warning", "adds 3 rates together, to 0.65", "SELECT SUM(margin_pct) FROM products"),
    Case("sum_of_rates", "warning", "adds 2 rates", f"SELECT SUM(rate) FROM ({CHANNEL_RATES})"),
    Case("sum_of_balances", "warning", "up to 3", "SELECT account_id, SUM(balance) FROM balances GROUP BY 1"),
    Case("sum_of_balances", "warning", "up to 6",
         "SELECT SUM(so_far) FROM (SELECT SUM(total) OVER (ORDER BY ordered_at) AS so_far FROM orders)"),
    Case("sum_of_balances", "warning", "up to 3",
         "SELECT SUM(held) FROM (SELECT as_of_date, SUM(balance) AS held FROM balances GROUP BY 1)"),
    Case("sum_of_distinct", "warning", "1 of 4 different", ("SELECT AVG(DISTINCT "
                                                           "credit_limit) FROM customers")),
    Case("sum_of_distinct", "warning", "1 of 3 different rows",
         "SELECT SUM(DISTINCT c.credit_limit) FROM customers c LEFT "
         "JOIN orders USING (customer_id) WHERE c.customer_id > 1"),
    Case("tiny_denominator", "warning", "only 2, where the median is 900",
         "SELECT campaign_id, clicks / NULLIF(views, 0) AS rate FROM campaigns ORDER BY rate DESC LIMIT 1"),
    Case("tiny_denominator", "warning", "only 2",
         "WITH r AS (SELECT campaign_id, ROUND(100.0 * SUM(clicks) / NULLIF(SUM(views), 0), 1) AS rate "
         "FROM campaigns GROUP BY 1) SELECT * FROM r ORDER BY rate DESC LIMIT 2"),
    Case("tiny_denominator", "warning", "only 2, where the median is 900",
         f"{CLICK_RATES} SELECT campaign_id FROM r WHERE rate = (SELECT MAX(rate) FROM r)"),
    Case("tiny_denominator", "warning", "only 2", f"{CLICK_RATES} SELECT MAX_BY(campaign_id, rate) FROM r"),
    Case("last_day", "warning", "misses 1 row later that day",
         "SELECT SUM(total) FROM orders WHERE ordered_at BETWEEN '2025-01-01' AND '2025-01-31'"),
    Case("last_day", "warning", "misses 1 row", ("SELECT COUNT(*) FROM orders "
                                                "WHERE ordered_at = DATE '2025-01-31'")),
    Case("last_day", "warning", "misses 1 row later that day",
         f"{JANUARY} SELECT SUM(total) FROM orders, p WHERE ordered_at BETWEEN s AND e"),
    Case("last_day", "warning", "misses 1 row later that day",
         f"{JANUARY} SELECT SUM(total) FROM orders WHERE ordered_at <= (SELECT e FROM p)"),
    Case("last_day", "warning", "start of sale_date and misses 1 row later that day, beside the 1 it keeps",
         "SELECT o.total FROM orders o JOIN sales s ON o.ordered_at <= s.sale_date WHERE s.sale_id = 30"),
    Case("outside_data", "warning", "2024-01-01 to 2024-12-31: sales.sale_date runs from 2025-01-01",
         "SELECT COUNT(*) FROM sales WHERE YEAR(sale_date) = 2024"),
    Case("outside_data", "warning", "from 2025-06-05",
         f"SELECT COUNT(*) FROM visits WHERE visit_date >= {NOW} - INTERVAL '7 days'"),
    Case("outside_data", "note", "misses 66%",
         "SELECT COUNT(*) FROM visits WHERE visit_date >= '2025-01-01' AND visit_date < '2025-04-01'"),
    Case("unfinished_period", "warning", "only 12 of its 30 days",
         f"SELECT SUM(CASE WHEN sale_date >= DATE_TRUNC('month', {NOW}) THEN revenue END) AS this_month, "
         f"SUM(CASE WHEN DATE_TRUNC('month', sale_date) = DATE_TRUNC('month', {NOW}) - INTERVAL '1 month' "
         "THEN revenue END) AS last_month FROM sales"),
    Case("unfinished_period", "warning", "compared with whole months",
         f"SELECT month, revenue - LAG(revenue) OVER (ORDER BY month) FROM ({MONTHLY_SALES} GROUP BY 1)"),
    Case("unfinished_period", "note", "only 12 of its 30 days", f"{MONTHLY_SALES} GROUP BY 1"),
    Case("unfinished_period", "note", "only 20 of its 31 days",
         "SELECT YEAR(visit_date), MONTH(visit_date), COUNT(*) FROM visits GROUP BY 1, 2"),
    Case("unfinished_period", "note", "73 of its 91 days",
         "SELECT SUM(revenue) FROM sales WHERE DATE_TRUNC('quarter', "
         f"sale_date) = DATE_TRUNC('quarter', {NOW})"),
    Case("unfinished_period", "warning", "compared with whole months",
         "SELECT month, fees - LAG(fees) OVER (ORDER BY month) FROM monthly_fees"),
    Case("unfinished_period", "note", "only 12 of its 30 days",
         "SELECT CAST(DATE_TRUNC('month', sale_date) AS DATE), SUM(revenue) FROM sales GROUP BY 1"),
    Case("unfinished_period", "note", "only 12 of its 30 days",
         "SELECT SUBSTR(CAST(sale_date AS VARCHAR), 1, 7), SUM(revenue) FROM sales GROUP BY 1"),
    Case("unfinished_period", "note", "only 12 of its 30 days",
         "SELECT LAST_DAY(sale_date), SUM(revenue) FROM sales GROUP BY 1"),
    Case("unfinished_period", "warning", "compared with the whole of 2025-05-01",
         "SELECT COUNT_IF((sale_date >= '2025-06-01') IS TRUE), "
         "COUNT_IF((sale_date BETWEEN '2025-05-01' AND '2025-05-31') IS TRUE) FROM sales"),
    Case("unfinished_period", "note", "12 of its 30 days",
         "SELECT COUNT(*) FROM (SELECT "
         "COUNT(CASE WHEN sale_date BETWEEN '2025-06-01' AND '2025-06-30' THEN 1 END) n, "
         "COUNT(CASE WHEN sale_date BETWEEN '2025-05-01' AND '2025-05-31' THEN 1 END) m "
         "FROM sales GROUP BY revenue) WHERE m > 0 AND n > 0"),
    Case("outside_data", "warning", "2019-01-01 to 2019-12-31",
         "SELECT COUNT(*) FROM sales WHERE DATE_PART('year', sale_date) = 2019"),
    Case("lost_rows", "note", ("drops 2 of 6 rows of orders, "
                              "which have no match, and with them 19% of SUM(total)"),
         "SELECT SUM(total), SUM(n) FROM orders "
         "JOIN (SELECT order_id, COUNT(*) AS n FROM payments GROUP BY 1) p USING (order_id)"),
    Case("lost_rows", "warning", "drops 2 of 5 rows of customers, which have no match. The join does nothing",
         "SELECT COUNT(*) FROM customers JOIN cards USING (customer_id)"),
    Case("lost_rows", "note", "19% of SUM(total)",
         "SELECT SUM(total + n) FROM orders "
         "JOIN (SELECT order_id, COUNT(*) AS n FROM payments GROUP BY 1) p USING (order_id)"),
    Case("stale_source", "warning", "2025-05-20, 23 days ago",
         f"SELECT COUNT(*) FROM visits WHERE visit_date >= {NOW} - INTERVAL '30 days'"),
    Case("lag_gaps", "warning", "1 of 3 steps, such as 2025-02-01 to 2025-04-01",
         "SELECT m, t - LAG(t) OVER (ORDER BY m) FROM "
         "(SELECT DATE_TRUNC('month', ordered_at) AS m, SUM(total) AS t FROM orders GROUP BY 1)"),
    Case("lag_gaps", "warning", "1 of 3 steps",
         "SELECT YEAR(ordered_at) AS y, MONTH(ordered_at) AS m, LAG(SUM(total)) OVER (ORDER BY y, m) "
         "FROM orders GROUP BY 1, 2"),
    Case("unordered_limit", "warning", "arbitrary 2 of 6 rows", "SELECT total FROM orders LIMIT 2"),
    Case("unordered_limit", "warning", "arbitrary 2 of 8",
         "SELECT name FROM customers UNION ALL SELECT title FROM products LIMIT 2"),
    Case("ties_at_cut", "warning", "arbitrary",
         "SELECT total FROM orders WHERE customer_id = "
         "(SELECT customer_id FROM customers ORDER BY credit_limit DESC LIMIT 1)"),
    Case("ties_at_cut", "note", "400, at place 1",
         "SELECT name FROM customers ORDER BY credit_limit DESC LIMIT 1"),
    Case("ties_at_cut", "note", "name breaks the tie",
         "SELECT name FROM customers ORDER BY credit_limit DESC, name LIMIT 1"),
    Case("ties_at_cut", "note", "In 1 group",
         "SELECT order_id FROM orders QUALIFY ROW_NUMBER() OVER (PARTITION "
         "BY status ORDER BY customer_id) = 1"),
    Case("duplicate_rows", "warning", "6 become 8", f"SELECT o.order_id, o.total FROM {ORDER_ITEMS}"),
    Case("duplicate_rows", "warning", "6 become 8",
         f"WITH j AS (SELECT o.order_id, o.total FROM {ORDER_ITEMS}) SELECT * FROM j"),
    Case("empty_result", "warning", "total > 1000 keeps none of the 3 rows",
         "SELECT order_id FROM orders WHERE status = 'shipped' AND total > 1000"),
    Case("empty_result", "warning", "is NULL", "SELECT SUM(total) FROM orders WHERE total > 1000"),
    Case("empty_result", "note", "from no rows", "SELECT COUNT(*) FROM orders WHERE total > 1000"),
]

QUIET = [
    "SELECT SUM(o.total), SUM(i.n) FROM orders o "
    "JOIN (SELECT order_id, SUM(quantity) AS n FROM items GROUP BY 1) i USING (order_id)",
    f"SELECT COUNT(DISTINCT o.order_id), MIN(o.total), MAX(o.total) FROM {ORDER_ITEMS}",
    "SELECT SUM(i.quantity * p.price) FROM items i JOIN products p USING (product_id)",
    f"SELECT c.region, COUNT(*), SUM(o.total) FROM {CUSTOMER_ORDERS} GROUP BY ALL",
    f"SELECT c.region, COUNT(*) AS orders FROM {CUSTOMER_ORDERS} GROUP BY 1",
    "SELECT c.region, COUNT(*) FROM orders o JOIN customers c USING (customer_id) GROUP BY 1",
    f"SELECT c.region, COUNT(o.order_id) FROM {CUSTOMER_ORDERS} GROUP BY 1",
    f"SELECT c.name, COUNT(*) FROM {CUSTOMER_ORDERS} GROUP BY 1",
    f"SELECT c.name, COUNT(c.customer_id) FROM {CUSTOMER_ORDERS} GROUP BY 1",
    f"SELECT c.region, SUM(o.total) FROM {CUSTOMER_ORDERS} GROUP BY ROLLUP (c.region)",
    f"SELECT SUM(CASE WHEN c.region = 'North' THEN o.total ELSE 0 END) FROM {CUSTOMER_ORDERS}",
    f"SELECT c.name FROM {LEFT_ORDERS} WHERE o.order_id IS NULL",
    f"SELECT c.name, COUNT(o.order_id) FROM {LEFT_ORDERS} AND o.status = 'open' GROUP BY 1",
    f"SELECT c.name, o.total FROM {LEFT_ORDERS} WHERE COALESCE(o.total, 0) < 200",
    f"SELECT c.name, o.total FROM {LEFT_ORDERS} WHERE o.total < 200 OR o.total IS NULL",
    "SELECT name FROM customers c WHERE NOT EXISTS (SELECT 1 "
    "FROM tickets t WHERE t.customer_id = c.customer_id)",
    "SELECT name FROM customers WHERE customer_id NOT IN "
    "(SELECT customer_id FROM tickets WHERE customer_id IS NOT NULL)",
    "SELECT status, SUM(total) / MAX(t.whole) FROM orders CROSS "
    "JOIN (SELECT SUM(total) AS whole FROM orders) t "
    "GROUP BY 1",
    "SELECT SUM(total / t.whole) FROM orders, "
    "(SELECT SUM(total) AS whole FROM orders) t WHERE status = 'open'",
    "SELECT campaign_id, clicks / NULLIF(views, 0), CASE WHEN views = 0 THEN 0 ELSE clicks / views END "
    "FROM campaigns",
    "SELECT campaign_id, clicks / views FROM campaigns WHERE views > 0",
    "SELECT COALESCE(a.k, b.k) AS k, MAX(a.n) / NULLIF(MAX(b.n), 0) AS ratio FROM "
    "(SELECT k, SUM(v) AS n FROM (SELECT c.region AS k, o.total AS v FROM orders o "
    "LEFT OUTER JOIN customers c ON o.customer_id = c.customer_id) s GROUP BY k) a FULL OUTER JOIN "
    "(SELECT k, SUM(v) AS n FROM (SELECT region AS k, 1 AS v FROM customers) s GROUP BY k) b ON a.k = b.k "
    "GROUP BY COALESCE(a.k, b.k)",
    "SELECT order_id FROM orders o WHERE total > (SELECT AVG(total) "
    "FROM orders p WHERE p.customer_id = o.customer_id)",
    "SELECT a.name, b.name FROM customers a LEFT JOIN customers b ON a.referred_by = b.customer_id",
    "SELECT SUM(o.total) FROM orders o JOIN (SELECT * FROM items "
    "QUALIFY ROW_NUMBER() OVER (PARTITION BY order_id ORDER BY item_id) = 1) i USING (order_id)",
    "SELECT COUNT(*) FROM payments WHERE LOWER(TRIM(state)) = 'paid'",
    "SELECT COUNT(*) FROM orders WHERE status IN ('cancelled', 'canceled')",
    "SELECT name FROM customers WHERE segment <> 'trade' OR segment IS NULL",
    "SELECT name FROM customers WHERE segment <> 'trade' AND segment IS NOT NULL",
    "SELECT total FROM orders WHERE total > 60 AND (status = 'open' OR status = 'shipped')",
    "SELECT currency, SUM(amount) FROM payments GROUP BY 1",
    "SELECT SUM(CASE WHEN currency = 'EUR' THEN amount * 1.1 ELSE amount END) FROM payments",
    "SELECT as_of_date, SUM(balance) FROM balances GROUP BY 1",
    "SELECT SUM(balance) FROM balances WHERE as_of_date = (SELECT MAX(as_of_date) FROM balances)",
    "SELECT SUM(balance) FROM accounts",
    f"SELECT SUM(total) FROM (SELECT DISTINCT o.order_id, o.total FROM {ORDER_ITEMS})",
    "SELECT SUM(total), SUM(n) FROM (SELECT o.order_id, total, "
    f"COUNT(*) AS n FROM {ORDER_ITEMS} GROUP BY 1, 2)",
    f"SELECT SUM(DISTINCT o.total) FROM {ORDER_ITEMS}",
    "SELECT SUM(total) FROM (SELECT o.total, c.region FROM orders o LEFT "
    "JOIN customers c USING (customer_id)) WHERE region = 'North'",
    "SELECT SUM(o.total) FROM orders o LEFT JOIN customers c USING (customer_id) WHERE c.region = 'North'",
    "SELECT SUM(total) FROM orders WHERE CAST(ordered_at AS DATE) BETWEEN '2025-01-10' AND '2025-01-31'",
    f"SELECT month, revenue - LAG(revenue) OVER (ORDER BY month) FROM ({MONTHLY_SALES} "
    f"WHERE sale_date < DATE_TRUNC('month', {NOW}) GROUP BY 1)",
    "SELECT order_id, total - LAG(total) OVER (ORDER BY ordered_at) FROM orders",
    "SELECT total FROM orders ORDER BY total DESC LIMIT 3",
    "SELECT * FROM (SELECT total FROM orders ORDER BY total DESC) LIMIT 3",
    "SELECT SUM(total) FROM orders LIMIT 1",
    "SELECT customer_id FROM customers EXCEPT SELECT customer_id FROM orders",
    "WITH RECURSIVE n AS (SELECT 1 AS k UNION ALL SELECT k + 1 FROM n WHERE k < 6) "
    "SELECT SUM(total) FROM n JOIN orders ON order_id = k",
    f"SELECT c.name, COUNT(*) AS items FROM {CUSTOMER_ORDERS} JOIN items i USING (order_id) GROUP BY 1",
    "SELECT COUNT(*) AS cards FROM customers JOIN cards USING (customer_id)",
    f"SELECT SUM(x) FROM (SELECT YEAR(o.ordered_at) - i.quantity AS x FROM {ORDER_ITEMS})",
    f"SELECT SUM(x) FROM (SELECT o.total + SUM(i.quantity) AS x "
    f"FROM {ORDER_ITEMS} GROUP BY o.order_id, total)",
    "SELECT COUNT(*) FROM depots WHERE country IN ('UK', 'United Kingdom', 'US')",
    "SELECT COUNT_IF(segment <> 'trade' AND segment IS NOT NULL) FROM customers",
    "SELECT SUM(held) FROM (SELECT as_of_date, SUM(balance) AS held FROM balances GROUP BY 1) "
    "WHERE as_of_date = '2025-03-01'",
    f"{CLICK_RATES} SELECT MAX_BY(campaign_id, rate) FROM r WHERE n > 100",
    "WITH p AS (SELECT 'all' AS s, NULL AS c) SELECT COUNT(*) FROM orders, p "
    "WHERE (s = 'all' OR status = s) AND (c IS NULL OR customer_id = c)",
    "SELECT COUNT(*) FROM customers WHERE SUBSTR(region, 1, 4) = 'Nort'",
    f"SELECT SUM(CASE WHEN month >= DATE_TRUNC('year', {NOW}) THEN revenue END) "
    f"FROM ({MONTHLY_SALES} WHERE sale_date < '2025-06-01' GROUP BY 1)",
    "SELECT COUNT_IF(YEAR(sale_date) = 2025) FROM sales WHERE sale_date < '2025-06-01'",
]

DUCKDB_CAUGHT = [
    Case("fan_out", "warning", "extra weight.",
         f"SELECT AVG(o.ordered_at - TIMESTAMP '2025-01-01') FROM {ORDER_ITEMS}"),
    Case("fan_out", "error", "4 of 12 rows of u",
         "SELECT SUM(x) FROM orders o CROSS JOIN UNNEST([total, 1]) AS u(x) JOIN items i USING (order_id)"),
    Case("fan_out", "error", "38% too high",
         f"SELECT SUM(o.total) FROM customers c LEFT JOIN ({ORDER_ITEMS}) ON o.customer_id = c.customer_id"),
    Case("fan_out", "error", "100% too high", "SELECT SUM(total) FROM orders, UNNEST([total, 1]) AS u(x)"),
    Case("fan_out", "error", "38% too high", "SELECT SUM(total) FROM orders NATURAL JOIN items"),
    Case("fan_out", "error", "38% too high",
         "SELECT SUM(total) FROM orders o, LATERAL (SELECT quantity "
         "FROM items i WHERE i.order_id = o.order_id) l"),
    Case("fan_out", "error", "1 of 3", ("SELECT SUM(total) FILTER (WHERE status = "
                                       f"'shipped') FROM {ORDER_ITEMS}")),
    Case("unordered_limit", "warning", "arbitrary 1 of 3",
         "SELECT name, (SELECT total FROM orders o "
         "WHERE o.customer_id = c.customer_id LIMIT 1) FROM customers c"),
    Case("fan_out", "error", "100% too high",
         "SELECT SUM(total) FROM orders JOIN (SELECT UNNEST(['open', 'open']) AS s) ON status = s"),
    Case("fan_out", "warning", "extra weight", f"SELECT QUANTILE_CONT(o.total, 0.9) FROM {ORDER_ITEMS}"),
]

DUCKDB_QUIET = [
    "SELECT SUM(total) FROM orders o SEMI JOIN items i ON i.order_id = o.order_id",
    "SELECT SUM(x), COUNT(*) FROM orders, UNNEST([total, 1]) AS u(x)",
    "SELECT SUM(x) FROM orders o, UNNEST([total, 1]) AS u(x) JOIN items i ON i.order_id = o.order_id "
    "WHERE i.product_id = 1",
    "SELECT SUM(total), SUM(n) FROM orders o, "
    "LATERAL (SELECT SUM(quantity) AS n FROM items i WHERE i.order_id = o.order_id) l",
    "SELECT * FROM (SELECT customer_id, status, total FROM orders) "
    "PIVOT (SUM(total) FOR status IN ('open', 'shipped'))",
    "SELECT r.k, SUM(o.total) FROM (VALUES ('open'), ('shipped')) r(k) "
    "JOIN orders o ON o.status = r.k GROUP BY 1",
    "SELECT d, COUNT(s.sale_id) FROM generate_series(DATE '2025-01-01', "
    "DATE '2025-01-05', INTERVAL 1 DAY) g(d) "
    "LEFT JOIN sales s ON s.sale_date = d GROUP BY 1 ORDER BY ALL",
    "SELECT SUM(o.total) FROM orders o ASOF LEFT JOIN sales s ON o.ordered_at >= s.sale_date",
    "SELECT c.name, SUM(i.quantity) FROM customers c LEFT "
    f"JOIN ({ORDER_ITEMS}) ON o.customer_id = c.customer_id "
    "GROUP BY 1",
]
# fmt: on
