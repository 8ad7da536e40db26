"""A small shop with the traps of real data. Its rows are Python, so tests can work out answers."""

import datetime as dt
from collections import namedtuple
from decimal import Decimal

import duckdb

TODAY = dt.date(2025, 5, 15)
REGIONS = ["North", "South", "East", "West"]

Customer = namedtuple("Customer", "customer_id name region email")
Order = namedtuple("Order", "order_id customer_id ordered_at status amount cost coupon")
Refund = namedtuple("Refund", "refund_id order_id refunded")

CUSTOMERS = [
    Customer(100 + n, f"Shop {chr(65 + n)}", REGIONS[n * n % 7 % 4 if n > 3 else n], f"buyer{n}@example.com")
    for n in range(20)
]
ORDERS = [
    Order(
        1000 + n,
        100 + n * n % 37 % 18,
        dt.datetime(2025, 1, 1, 9) + dt.timedelta(hours=n * 13),
        "cancelled" if n % 10 == 3 else "paid",
        Decimal(1000 + n * 7919 % 9000) / 100 * (20 if n % 9 == 0 else 1),
        Decimal(500 + n * 31 % 400) / 100,
        {0: "SPRING", 1: "VIP"}.get(n % 5),
    )
    for n in range(245)
]
REFUNDS = [
    Refund(5000 + n, None if n == 59 else 1000 + n // 3 * 11, Decimal(100 + n) / 100) for n in range(60)
]

_TABLES = {
    "customers": ("customer_id INT, name TEXT, region TEXT, email TEXT", CUSTOMERS),
    "orders": (
        "order_id INT, customer_id INT, ordered_at TIMESTAMP, status TEXT, amount DECIMAL(12, 2),"
        " cost DECIMAL(12, 2), coupon TEXT",
        ORDERS,
    ),
    "refunds": ("refund_id INT, order_id INT, refunded DECIMAL(12, 2)", REFUNDS),
}


def build_shop(path):
    def written(value):
        return "NULL" if value is None else f"'{value}'"

    with duckdb.connect(str(path)) as database:
        for name, (columns, rows) in _TABLES.items():
            values = ", ".join(f"({', '.join(map(written, row))})" for row in rows)
            database.execute(f"CREATE TABLE {name} ({columns}); INSERT INTO {name} VALUES {values}")
    return path
