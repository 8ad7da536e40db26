"""A small database with a trap for every probe. Its SQL is valid on DuckDB and on Snowflake."""

import datetime as dt

TODAY = dt.date(2025, 6, 12)


def _table(name, columns, rows):
    def literal(value):
        return "NULL" if value is None else f"'{value}'" if isinstance(value, str | dt.date) else str(value)

    values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
    return [f"CREATE TABLE {name} ({columns})", f"INSERT INTO {name} VALUES {values}"]


def _days(first, last):
    return [first + dt.timedelta(days=n) for n in range((last - first).days + 1)]


STATEMENTS = [
    *_table(
        "customers",
        "customer_id INT, name VARCHAR, region VARCHAR, segment VARCHAR, credit_limit INT, referred_by INT",
        [
            (1, "Ada", "North", "retail", 100, None),
            (2, "Bo", "North", "trade", 200, 1),
            (3, "Cy", "South", None, None, 1),
            (4, "Di", "South", "retail", 400, 2),
            (5, "Ed", "West", "trade", 400, None),
        ],
    ),
    *_table(
        "orders",
        "order_id INT, customer_id INT, status VARCHAR, total INT, ordered_at TIMESTAMP",
        [
            (1, 1, "shipped", 100, "2025-01-10 09:00:00"),
            (2, 1, "shipped", 200, "2025-01-31 15:00:00"),
            (3, 2, "open", 300, "2025-02-03 10:00:00"),
            (4, 3, "cancelled", 150, "2025-04-20 11:00:00"),
            (5, 4, "shipped", 250, "2025-05-05 12:00:00"),
            (6, 1, "open", 50, "2025-05-30 12:00:00"),
        ],
    ),
    *_table(
        "products",
        "product_id INT, title VARCHAR, price INT, margin_pct DOUBLE",
        [(1, "Lamp", 10, 0.2), (2, "Desk", 50, 0.35), (3, "Rug", 25, 0.1)],
    ),
    *_table(
        "items",
        "item_id INT, order_id INT, product_id INT, quantity INT",
        [
            (1, 1, 1, 2),
            (2, 1, 2, 1),
            (3, 2, 1, 5),
            (4, 3, 3, 1),
            (5, 3, 2, 2),
            (6, 4, 1, 1),
            (7, 5, 3, 4),
            (8, 6, 1, 3),
        ],
    ),
    *_table(
        "payments",
        "payment_id INT, order_id INT, amount INT, currency VARCHAR, state VARCHAR",
        [
            (1, 1, 60, "USD", "paid"),
            (2, 1, 40, "USD", "Paid"),
            (3, 2, 200, "EUR", "paid "),
            (4, 3, 300, "USD", "failed"),
            (5, 5, 250, "EUR", "paid"),
        ],
    ),
    *_table(
        "tickets",
        "ticket_id INT, customer_id INT, minutes INT",
        [(1, 1, 10), (2, 1, 20), (3, 2, 30), (4, None, 15), (5, 99, 25), (6, 3, 0), (7, 4, 5)],
    ),
    *_table(
        "campaigns",
        "campaign_id INT, channel VARCHAR, clicks INT, views INT",
        [
            (1, "mail", 1, 2),
            (2, "mail", 100, 1000),
            (3, "web", 40, 800),
            (4, "web", 90, 1200),
            (5, "print", 0, 0),
        ],
    ),
    *_table(
        "balances",
        "account_id INT, as_of_date DATE, balance INT",
        [(account, f"2025-0{month}-01", 100 * account + month) for account in (1, 2) for month in (1, 2, 3)],
    ),
    *_table(
        "accounts",
        "account_id INT, opened_date DATE, balance INT",
        [(1, "2024-01-01", 103), (2, "2024-03-05", 203)],
    ),
    *_table(
        "sales",
        "sale_id INT, sale_date DATE, revenue INT",
        [(n, day, 10 + n % 7) for n, day in enumerate(_days(dt.date(2025, 1, 1), TODAY))],
    ),
    *_table(
        "visits",
        "visit_id INT, visit_date DATE",
        list(enumerate(_days(dt.date(2025, 3, 1), dt.date(2025, 5, 20)))),
    ),
    *_table("monthly_fees", "month DATE, fees INT", [(f"2025-0{month}-01", 50) for month in range(1, 7)]),
    *_table(
        "readings",
        "reading_id INT, weight DOUBLE, weight_unit VARCHAR",
        [(1, 2.0, "kg"), (2, 5.0, "lb"), (3, 1.0, "kg")],
    ),
    *_table("cards", "card_id INT, customer_id INT", [(1, 1), (2, 2), (3, 4)]),
    *_table("depots", "depot_id INT, country VARCHAR", [(1, "UK"), (2, "United Kingdom"), (3, "US")]),
    *_table(
        "flights",
        "flight_id INT, origin VARCHAR, destination VARCHAR",
        [(1, "LHR", "JFK"), (2, "JFK", "LHR"), (3, "LHR", "CDG")],
    ),
]
