"""A small client-like warehouse, with queries that misread its rows or their question, and sound ones."""

# ruff: noqa: E501

from typing import NamedTuple

VERSIONS = """(SELECT k, v, DATE '2024-01-01' + (k + v * 100)::INT AS since,
    CASE WHEN v < k % 3 THEN DATE '2024-01-01' + (k + v * 100 + 100)::INT END AS till
    FROM range(1, 13) a(k), range(3) b(v) WHERE v <= k % 3)"""
TABLES = {
    "plans": f"""k AS account_id, ['free', 'team', 'pro'][v + 1] AS tier, 10 * (v + 1) AS mrr,
        since::TIMESTAMP AS dbt_valid_from, till::TIMESTAMP AS dbt_valid_to FROM {VERSIONS}""",
    "accounts": """k AS account_id, 'Firm ' || k AS name, ['North', 'South'][k % 2 + 1] AS region,
        k % 4 = 0 AS is_deleted, k % 3 = 0 AS is_partner, 50 * k AS lifetime_spend,
        DATE '2024-01-01' + (k * 20)::INT AS first_ordered_at FROM range(1, 13) a(k)""",
    "deals": """k + 100 AS deal_id, k % 12 + 1 AS account_id, ['won', 'lost', 'open'][k % 3 + 1] AS stage,
        k * 10 AS amount, k * 150 AS fee_cents, (k * k)::TEXT AS score, k * 2.0 AS tax_usd,
        strftime(DATE '2024-01-20' + (k * 9)::INT, '%d/%m/%Y') AS closed_on,
        if(k = 7, 'nan'::DOUBLE, k / 4) AS weight FROM range(1, 31) a(k)""",
    "raw_payments": """k AS payment_id, ['card', 'wire'][k % 2 + 1] AS method, k * 5 AS amount,
        DATE '2024-03-01' + c::INT AS _loaded_at FROM range(1, 21) a(k), range(2) b(c) WHERE c = 0 OR k > 18""",
    "daily_usage": """DATE '2024-01-01' + d::INT AS date_day, 100 AS active_users, 3 + d % 2 AS new_users
        FROM range(31) a(d)""",
    "orders": """k AS order_id, ['card', 'voucher'][c + 1] AS method, k * 7 AS order_total, k + c AS paid
        FROM range(1, 11) a(k), range(2) b(c) WHERE c = 0 OR k > 7""",
    "licences": """k AS account_id, ['Atlas', 'Beacon', 'Comet'][p + 1] AS product, 2 + k + p AS seats
        FROM range(1, 13) a(k), range(3) b(p) WHERE (k + p) % 3 > 0""",
    "refunds": "k AS refund_id, k AS amount FROM range(1, 5) a(k), range(2) b(c) WHERE c = 0 OR k = 4",
    "trips": """k AS trip_id, ['Oslo', 'Rome'][k % 2 + 1] AS origin_city, ['Bern', 'Rome', 'Oslo'][k % 3 + 1] AS destination_city,
        'Trip ' || k AS name, 'Coach ' || k AS vehicle_name, k % 4 = 0 AS is_chartered, (k % 5 = 0)::INT AS night_flag,
        nullif(k % 5, 0) AS brand_id FROM range(1, 21) a(k)""",
    "ledger": """k AS entry_id, k % 3 AS account_id, DATE '2024-01-01' + k::INT AS posted_on, k * 3 + 1 AS balance,
        FROM range(1, 21) a(k)""",
    "sold_items": """k % 5 AS product_id, k % 5 + 2 AS product_price, k // 2 AS order_id, k // 2 + 9 AS order_total
        FROM range(20) a(k)""",
    "brands": "k AS brand_id, 'Brand ' || k AS brand FROM range(1, 5) a(k)",
}
ON_1_MAY = "dbt_valid_from <= '2024-05-01' AND (dbt_valid_to > '2024-05-01' OR dbt_valid_to IS NULL)"
LICENSED = "accounts a JOIN licences l USING (account_id) WHERE NOT is_deleted AND"


class Case(NamedTuple):
    check: str
    words: str
    sql: str
    question: str | None = None


# The figures were worked out from the rows above: 24 versions of 12 accounts, of which 3 are deleted.
# fmt: off
CAUGHT = [
    Case("past_versions", "mrr is 67% too high", "SELECT SUM(mrr) AS mrr FROM plans"),
    Case("past_versions", "n, in all, is 100% too high", "SELECT tier, COUNT(*) AS n FROM plans GROUP BY 1"),
    Case("past_versions", "dbt_valid_to", "WITH p AS (SELECT * FROM plans) SELECT AVG(mrr) FROM p"),
    Case("past_versions", "20 rows for 12", "SELECT SUM(mrr) FROM plans WHERE dbt_valid_from <= '2024-05-01'"),
    Case("past_versions", "IS NULL",
         "SELECT SUM(mrr) FROM plans WHERE dbt_valid_from <= '2024-05-01' AND dbt_valid_to > '2024-05-01'"),
    Case("deleted_rows", "33% too high", "SELECT COUNT(*) FROM accounts"),
    Case("deleted_rows", "12 rows for 9", "SELECT name FROM accounts"),
    Case("deleted_rows", "33% too high", "SELECT COUNT(*) FROM accounts", "How many accounts aren't deleted?"),
    Case("redelivered_rows", "19% too high", "SELECT SUM(amount) FROM raw_payments"),
    Case("redelivered_rows", "10% too high", "SELECT COUNT(*) FROM raw_payments WHERE _loaded_at > '2024-01-01'"),
    Case("redelivered_rows", "19% too high", "SELECT MAX(_loaded_at), SUM(amount) FROM raw_payments"),
    Case("redelivered_rows", "19% too high", "SELECT SUM(amount) FROM "
         "(SELECT *, ROW_NUMBER() OVER (PARTITION BY payment_id ORDER BY _loaded_at) AS copy FROM raw_payments)"),
    Case("deleted_rows", "33% too high", "SELECT COUNT(*) FROM accounts WHERE is_deleted IS NOT NULL"),
    Case("text_order", "goes by spelling", "SELECT ARG_MAX(deal_id, score) FROM deals WHERE amount < 290"),
    Case("sum_of_balances", "misses 2 of the 3",
         "SELECT SUM(balance) FROM ledger WHERE posted_on = (SELECT MAX(posted_on) FROM ledger)"),
    Case("carried_amount", "100% too high", "SELECT SUM(order_total) FROM sold_items"),
    Case("broken_key", "40% too high", "SELECT SUM(amount) FROM refunds"),
    Case("carried_amount", "49% too high", "SELECT SUM(order_total) FROM orders"),
    Case("sum_of_balances", "counted for each", "SELECT SUM(active_users) FROM daily_usage"),
    Case("text_order", "'784' comes at place 3", "SELECT MAX(score) FROM deals WHERE amount < 290"),
    Case("text_order", "goes by spelling", "SELECT deal_id FROM deals ORDER BY score LIMIT 3"),
    Case("text_order", "holds dates as text", "SELECT MAX(closed_on) FROM deals"),
    Case("text_order", "is wrong of", "SELECT COUNT(*) FROM deals WHERE score > '50'"),
    Case("text_order", "goes by spelling",
         "SELECT deal_id FROM deals WHERE score = (SELECT MAX(score) FROM deals WHERE amount < 290)"),
    Case("non_finite", "1 of 30 rows", "SELECT SUM(weight) FROM deals"),
    Case("non_finite", "1 of 30 rows", "SELECT deal_id FROM deals ORDER BY weight DESC LIMIT 1"),
    Case("scaled_units", "100 times too high", "SELECT SUM(fee_cents) AS revenue_usd FROM deals"),
    Case("scaled_units", "sets it against", "SELECT SUM(fee_cents + tax_usd) / 100 FROM deals"),
    Case("scaled_units", "whole units", "SELECT COUNT(*) FROM deals WHERE fee_cents > 20", "Deals with fees over $20"),
    Case("sum_of_identifiers", "an identifier", "SELECT AVG(deal_id) FROM deals"),
    Case("lifetime_in_period", "covers all time",
         "SELECT SUM(lifetime_spend) FROM accounts WHERE NOT is_deleted AND first_ordered_at >= '2024-06-01'",
         "What was spend since June?"),
    Case("join_columns", "aren't known to be related",
         "SELECT brand, name FROM accounts JOIN brands ON brand_id = account_id WHERE NOT is_deleted"),
    Case("join_columns", "aren't known to be related",
         "SELECT brand FROM brands WHERE brand_id = (SELECT account_id FROM accounts WHERE name = 'Firm 2')"),
    Case("groups_of_one", "never repeats", "SELECT brand FROM brands GROUP BY 1 ORDER BY COUNT(*) DESC LIMIT 1"),
    Case("empty_result", "no rows", "SELECT COUNT(*) FROM deals WHERE amount > (SELECT MAX(amount) FROM deals)"),
    Case("negation", "6 of the 9 rows of accounts", f"SELECT DISTINCT name FROM {LICENSED} product <> 'Atlas'",
         "Which accounts don't use Atlas?"),
    Case("negation", "8 of the 12", "SELECT DISTINCT account_id FROM licences WHERE product NOT IN ('Atlas')",
         "Ids of accounts without Atlas"),
    Case("both_or_either", "6 of the 9", f"SELECT DISTINCT name FROM {LICENSED} product IN ('Atlas', 'Comet')",
         "Which accounts use both Atlas and Comet?"),
    Case("both_or_either", "Use UNION",
         "SELECT account_id FROM licences WHERE product = 'Atlas' INTERSECT "
         "SELECT account_id FROM licences WHERE product = 'Comet'", "Which accounts use Atlas or Comet?"),
    Case("different", "30 rows of the result hold only 3", "SELECT stage FROM deals", "List the different stages"),
    Case("different", "30 rows that hold 3", "SELECT COUNT(*) FROM deals", "How many distinct stages are there?"),
    Case("answer_shape", "one number", "SELECT COUNT(*) FROM deals GROUP BY account_id", "How many deals are there?"),
    Case("answer_shape", "Nothing in the query picks", "SELECT deal_id FROM deals ORDER BY amount DESC",
         "Which deal has the highest amount?"),
    Case("answer_shape", "one total", "SELECT COUNT(*) FROM deals", "How many deals are in each stage?"),
    Case("direction", "Use <.", "SELECT COUNT(*) FROM deals WHERE amount > 100", "How many deals are under 100?"),
    Case("direction", "Use >=.", "SELECT COUNT(*) FROM deals WHERE amount > 100", "How many are at least 100?"),
    Case("direction", "lowest amount first", "SELECT deal_id FROM deals ORDER BY amount LIMIT 1",
         "Which deal has the largest amount?"),
    Case("left_out", "averages nothing", "SELECT SUM(amount) FROM deals", "What is the average amount?"),
    Case("left_out", "never reads accounts.is_partner", "SELECT name FROM accounts WHERE NOT is_deleted",
         "Name our partner accounts"),
    Case("left_out", "never reads licences.product", "SELECT SUM(seats) FROM licences", "Total seats of Beacon"),
    Case("left_out", "no such bound", "SELECT COUNT(*) FROM deals", "How many deals are worth more than 150?"),
    Case("wrong_column", "suggests trips.destination_city", "SELECT COUNT(*) FROM trips WHERE origin_city = 'Rome'",
         "How many trips arrive in Rome?"),
    Case("wrong_column", "suggests trips.vehicle_name", "SELECT name FROM trips", "List the names of the vehicles"),
    Case("wrong_column", "suggests accounts.region", "SELECT stage FROM deals WHERE deal_id = 101",
         "What region is deal 101 in?"),
    Case("wrong_value", "names 'won'", "SELECT COUNT(*) FROM deals WHERE stage = 'open'", "How many deals were won?"),
    Case("wrong_value", "doesn't mention", "SELECT COUNT(*) FROM trips WHERE night_flag = 1", "How many trips are there?"),
    Case("different", "30 rows that hold 12", "SELECT COUNT(*) FROM deals", "How many accounts have a deal?"),
    Case("lost_rows", "drops 4 of 20",
         "SELECT COUNT(CASE WHEN brand = 'Brand 1' THEN 1 END) / COUNT(*) FROM trips JOIN brands USING (brand_id)"),
    Case("absent_value", "'Northern'", "SELECT name FROM accounts WHERE NOT is_deleted AND region <> 'Northern'",
         "Accounts that aren't Northern"),
]

QUIET = [
    ("SELECT tier, SUM(mrr) FROM plans WHERE dbt_valid_to IS NULL GROUP BY 1", None),
    (f"SELECT SUM(mrr) FROM plans WHERE {ON_1_MAY}", None),
    ("SELECT SUM(mrr) FROM plans WHERE dbt_valid_from <= '2024-05-01' "
     "AND COALESCE(dbt_valid_to, '9999-01-01') > '2024-05-01'", None),
    ("SELECT SUM(mrr) FROM (SELECT * FROM plans WHERE dbt_valid_from <= '2024-05-01' "
     "QUALIFY ROW_NUMBER() OVER (PARTITION BY account_id ORDER BY dbt_valid_from DESC) = 1)", None),
    ("SELECT SUM(m) FROM (SELECT ARG_MAX(mrr, dbt_valid_from) AS m FROM plans GROUP BY account_id)", None),
    ("SELECT COUNT(DISTINCT account_id) FROM plans", None),
    ("SELECT account_id, COUNT(*) FROM plans GROUP BY 1", None),
    ("SELECT COUNT(*) FROM plans WHERE dbt_valid_from BETWEEN '2024-02-01' AND '2024-12-31'", None),
    ("SELECT COUNT(*) FROM plans WHERE dbt_valid_to IS NOT NULL", None),
    ("SELECT COUNT(*) FROM plans WHERE dbt_valid_to >= '2024-05-01' AND dbt_valid_to < '2024-12-01'", None),
    ("SELECT COUNT(*) FROM plans WHERE dbt_valid_to >= '2024-05-01'", "How many versions ended since May?"),
    ("SELECT COUNT(DISTINCT account_id) FROM plans WHERE tier = 'free'", "How many accounts were ever free?"),
    ("SELECT COUNT(*) AS versions FROM plans", None),
    ("SELECT COUNT(*) FROM accounts WHERE is_deleted = FALSE", None),
    ("SELECT is_deleted, COUNT(*) FROM accounts GROUP BY 1", None),
    ("SELECT (SELECT COUNT(*) FROM accounts WHERE is_deleted) / COUNT(*) FROM accounts", None),
    ("SELECT COUNT(*) FROM accounts WHERE account_id NOT IN (SELECT account_id FROM accounts WHERE is_deleted)", None),
    ("SELECT COUNT(*) FROM accounts", "How many accounts are there, including deleted ones?"),
    ("SELECT region, SUM(amount) FROM deals JOIN accounts USING (account_id) GROUP BY 1", None),
    ("SELECT SUM(amount) FROM (SELECT DISTINCT payment_id, amount FROM raw_payments)", None),
    ("SELECT SUM(a) FROM (SELECT MAX(amount) AS a FROM raw_payments GROUP BY payment_id)", None),
    ("SELECT COUNT(*) - COUNT(DISTINCT payment_id) FROM raw_payments", None),
    ("SELECT payment_id FROM raw_payments GROUP BY 1 HAVING COUNT(*) > 1", None),
    ("SELECT _loaded_at, COUNT(*) FROM raw_payments GROUP BY 1", None),
    ("SELECT SUM(amount) FROM raw_payments WHERE payment_id < 10", None),
    ("SELECT SUM(amount) FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY payment_id ORDER BY _loaded_at) AS copy "
     "FROM raw_payments) WHERE copy > 1", None),
    ("SELECT tier, COUNT(a.account_id) FROM accounts a ASOF JOIN plans p ON p.account_id = a.account_id "
     "AND a.first_ordered_at >= p.dbt_valid_from WHERE NOT is_deleted GROUP BY 1", None),
    ("SELECT SUM(balance) FROM (SELECT * FROM ledger "
     "QUALIFY ROW_NUMBER() OVER (PARTITION BY account_id ORDER BY posted_on DESC) = 1)", None),
    ("SELECT SUM(product_price) FROM sold_items", None),
    ("SELECT SUM(paid) FROM orders", None),
    ("SELECT method, SUM(order_total) FROM orders GROUP BY 1", None),
    ("SELECT AVG(active_users), SUM(new_users) FROM daily_usage", None),
    ("SELECT MAX(score::INT) FROM deals", None),
    ("SELECT deal_id FROM deals WHERE amount < 30 AND score <> (SELECT MAX(score) FROM deals WHERE amount < 290)", None),
    ("SELECT MAX(score) FROM deals WHERE amount >= 100", None),
    ("SELECT SUM(weight) FROM deals WHERE NOT ISNAN(weight)", None),
    ("SELECT MIN(weight) FROM deals", None),
    ("SELECT SUM(fee_cents) / 100 AS revenue_usd, SUM(fee_cents) AS revenue_cents FROM deals", None),
    ("SELECT SUM(lifetime_spend) FROM accounts WHERE NOT is_deleted AND first_ordered_at >= '2024-06-01'",
     "Lifetime spend of accounts that first ordered since June"),
    ("SELECT COUNT(*) FROM deals WHERE stage <> 'lost'", "How many deals were not lost?"),
    ("SELECT DISTINCT account_id FROM deals WHERE stage <> 'lost'", "Accounts with deals that were not lost"),
    ("SELECT account_id FROM licences EXCEPT SELECT account_id FROM licences WHERE product = 'Atlas'",
     "Which accounts don't use Atlas?"),
    (f"SELECT name, SUM(seats) FROM {LICENSED} product <> 'Atlas' GROUP BY 1", "Seats by account, not counting Atlas"),
    ("SELECT region, COUNT(*) FROM accounts JOIN licences USING (account_id) GROUP BY 1",
     "How many licences are there in each region?"),
    ("SELECT stage, COUNT(*) FROM deals GROUP BY 1", "How many deals are won, lost and open?"),
    ("SELECT COUNT(*) FROM deals WHERE amount >= 101", "How many deals are over 100?"),
    ("SELECT COUNT(*) FROM deals WHERE amount >= 105", "How many deals are over 105?"),
    ("SELECT COUNT(*) FROM deals WHERE amount <= 100", "How many deals are not above 100?"),
    ("SELECT COUNT(*) FROM trips WHERE origin_city = 'Rome'", "How many trips leave Rome?"),
    ("SELECT COUNT(*) FROM trips WHERE night_flag = 1", "How many trips ran after dark?"),
    ("SELECT name FROM trips LIMIT 3", "Name at least three trips"),
    ("SELECT deal_id FROM deals WHERE amount > 5000", "Which deals are over 5,000?"),
    ("SELECT stage FROM deals GROUP BY 1 HAVING COUNT(*) > 50", "Which stages have more than 50 deals?"),
]
# fmt: on
