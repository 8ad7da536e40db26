"""A seeded store with the traps of real data: gaps, NULLs, orphans, deleted rows, copies and history."""

import datetime as dt
import random

import pandas as pd

TODAY = dt.date(2025, 3, 19)
_FIRST = dt.date(2023, 1, 10)
_SCHEMAS = {
    "shoppers": "shopper_id INTEGER PRIMARY KEY, region VARCHAR",
    "sales": "sale_id INTEGER PRIMARY KEY, shopper_id INTEGER, channel VARCHAR, amount DOUBLE, "
    "sale_date DATE, is_deleted BOOLEAN",
    "sale_lines": "line_id INTEGER PRIMARY KEY, sale_id INTEGER, quantity INTEGER, unit_price DOUBLE",
    "stock_snapshots": "snapshot_date DATE, depot VARCHAR, stock_balance INTEGER",
    "plans": "plan_id INTEGER, tier VARCHAR, seats INTEGER, dbt_valid_from DATE, dbt_valid_to DATE",
}


def _tables():
    pick = random.Random(7)

    def day(offset):
        return _FIRST + dt.timedelta(offset)

    shoppers = [(n, pick.choice(["North", "South", "West", None])) for n in range(1, 41)]
    # Nothing at all is sold in August 2024.
    days = [day(n) for n in range((TODAY - _FIRST).days + 1) if f"{day(n):%Y-%m}" != "2024-08"]
    sales = [
        (
            1000 + n,
            pick.choice([None, *range(1, 41)]),
            pick.choice(["web", "web", "desk", "phone"]),
            None if n % 37 == 0 else pick.randrange(100, 9000) / 4,
            date,
            n % 11 == 0,
        )
        for n, date in enumerate(sorted([_FIRST, _FIRST, TODAY, *pick.choices(days, k=600)]))
    ]
    lines = [
        (5000 + n, pick.choice(sales)[0], pick.randint(1, 5), pick.randint(4, 80) / 4) for n in range(900)
    ]
    stock = [
        (day(n), depot, 500 * size + n + pick.randrange(9))
        for n in range(0, len(days), 7)
        for size, depot in enumerate(["Leeds", "York"], 1)
    ]
    plans = []
    for n in range(1, 31):
        starts = sorted(map(day, pick.sample(range(700), pick.randint(1, 3))))
        ends = [*starts[1:], None]
        plans += [
            (n, pick.choice(["basic", "pro"]), pick.randint(1, 50), *span)
            for span in zip(starts, ends, strict=True)
        ]
    return dict(zip(_SCHEMAS, (shoppers, sales, lines, stock, plans), strict=True))


TABLES = _tables()


def _literal(cell):
    return "NULL" if cell is None else f"'{cell}'" if isinstance(cell, str | dt.date) else str(cell)


SET_UP = [
    statement
    for name, rows in TABLES.items()
    for statement in (
        f"CREATE TABLE {name} ({_SCHEMAS[name]})",
        f"INSERT INTO {name} VALUES " + ", ".join(f"({', '.join(map(_literal, row))})" for row in rows),
    )
]


def frame(name):
    return pd.DataFrame(TABLES[name], columns=[column.split()[0] for column in _SCHEMAS[name].split(", ")])
