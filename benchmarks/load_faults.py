"""Whether saved questions notice a bad load, and keep quiet on a good one.

    python benchmarks/load_faults.py [--seed 1 2 3] [--days 60] [--only faults|healthy]
    python benchmarks/load_faults.py --table FILE --date COLUMN --question TEXT [--question TEXT]

Invented shops have weekends, growth and noise. Each is loaded a day at a time, and its saved questions are
run after each load. An alarm is a run that isn't verified. None is accepted, so each counts for as long as
it lasts. With --table, a real CSV or Parquet file is loaded in the same way, and every alarm is printed.
"""

import argparse
import contextlib
import datetime as dt
import itertools
import math
import os
import random
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import duckdb
import pandas

from dbstar import Agent

SAVED_ON = dt.date(2025, 3, 12)
PAST_DAYS = 200
QUESTIONS = (
    "total amount of paid orders by region in the last 7 days",
    "total amount of paid orders by region",
    "total discount in the last 30 days",
)
LAST, EARLIER = "CAST(ordered_at AS DATE) = $day", "CAST(ordered_at AS DATE) BETWEEN $day - 3 AND $day - 1"
# Each with the questions whose answers it makes wrong.
FAULTS = {
    "the table loaded twice": ("INSERT INTO orders FROM orders", (0, 1, 2)),
    "a day loaded twice": (f"INSERT INTO orders FROM orders WHERE {LAST}", (0, 1, 2)),
    "half of a day": (f"DELETE FROM orders WHERE {LAST} AND rowid % 2 = 0", (0, 1, 2)),
    "2% of a day": (f"DELETE FROM orders WHERE {LAST} AND rowid % 50 > 0", (0, 1, 2)),
    "90% of rows lost": ("DELETE FROM orders WHERE rowid % 10 > 0", (0, 1, 2)),
    "three days lost": (f"DELETE FROM orders WHERE {EARLIER}", (0, 1, 2)),
    "the last three days lost": ("DELETE FROM orders WHERE ordered_at >= $day - 2", (0, 1, 2)),
    "lookup rows lost": ("DELETE FROM stores WHERE store_id % 10 = 0", (0, 1)),
    "a day in cents": (f"UPDATE orders SET amount = amount * 100 WHERE {LAST}", (0, 1)),
    "a day all zero": (f"UPDATE orders SET amount = 0 WHERE {LAST}", (0, 1)),
    "paid becomes settled": (
        f"UPDATE orders SET status = 'settled' WHERE status = 'paid' AND {LAST}",
        (0, 1),
    ),
    "a nullable column gone NULL": (f"UPDATE orders SET discount = NULL WHERE {LAST}", (2,)),
    "old amounts rewritten": ("UPDATE orders SET amount = amount * 1.05 WHERE ordered_at < $day - 60", (1,)),
}


class Shop(NamedTuple):
    rows: int
    """On a weekday, when the questions are saved."""
    weekend: float
    growth: float
    """A year's."""
    noise: float
    """Of a day's rows, beside that of counting."""
    has_key: bool


SHOPS = (
    Shop(150, 0.5, 0.5, 0.03, has_key=False),
    Shop(400, 1.4, 1.5, 0.08, has_key=True),
    Shop(1000, 0.15, 0.2, 0.10, has_key=False),
    Shop(40, 0.6, 0.3, 0.10, has_key=True),
)


def day_of_orders(shop, day, chance):
    usual = shop.rows * (1 + shop.growth) ** ((day - SAVED_ON).days / 365)
    usual *= (shop.weekend if day.weekday() > 4 else 1) * chance.lognormvariate(0, shop.noise)
    start = dt.datetime.combine(day, dt.time())
    for number in range(max(round(chance.gauss(usual, math.sqrt(usual))), 0)):
        yield (
            {"order_id": day.toordinal() * 10_000 + number} if shop.has_key else {},
            {
                "ordered_at": start + dt.timedelta(seconds=chance.randrange(86_400)),
                "store_id": chance.randrange(40),
                "status": chance.choices(("paid", "refunded", "cancelled"), (85, 10, 5))[0],
                "amount": round(chance.lognormvariate(3.5, 0.9), 2),
                "discount": round(chance.uniform(1, 10), 2) if chance.random() < 0.6 else None,
            },
        )


def load(shop, days, chance):
    orders = pandas.DataFrame(key | row for day in days for key, row in day_of_orders(shop, day, chance))
    with duckdb.connect("shop.duckdb") as database:
        database.register("loaded", orders)
        database.execute(
            "CREATE TABLE IF NOT EXISTS stores AS SELECT i AS store_id,"
            " ['North', 'South', 'East', 'West'][i % 4 + 1] AS region FROM range(40) t(i);"
            "CREATE TABLE IF NOT EXISTS orders AS FROM loaded LIMIT 0; INSERT INTO orders FROM loaded"
        )


def save(agent, questions, today):
    for number, question in enumerate(questions):
        answer = agent.ask(question, as_of=today)
        assert answer.status == "verified", (question, answer.text, answer.findings)
        agent.save(answer.run_id, f"q{number}")


def doubt(answer):
    return next((finding.message for finding in answer.findings if finding.blocks), answer.basis)


def try_faults(day, verbose):
    """Each on a copy of the data and of the state, the morning after `day`."""
    missed, tried = [], 0
    for name, (sql, touched) in FAULTS.items():
        with tempfile.TemporaryDirectory() as copy:
            shutil.copytree(".", copy, dirs_exist_ok=True)
            with contextlib.chdir(copy), Agent("shop.duckdb") as agent:
                with duckdb.connect("shop.duckdb") as database:
                    database.execute(sql.replace("$day", f"DATE '{day}'"))
                for number in touched:
                    answer = agent.run(f"q{number}", as_of=day + dt.timedelta(1))
                    tried += 1
                    if answer.status == "verified":
                        missed.append(f"{name}, in {QUESTIONS[number]!r}")
                    elif verbose and number == touched[0]:
                        print(f"  {name}: {doubt(answer)}")
    return missed, tried


def run_shop(shop, seed, options):
    chance = random.Random(f"{seed} {shop}")
    load(shop, [SAVED_ON - dt.timedelta(back) for back in range(PAST_DAYS, 0, -1)], chance)
    alarms, missed, tried = [], [], 0
    fault_day = chance.randrange(4, 11)
    days = fault_day + 1 if options.only == "faults" else options.days
    with Agent("shop.duckdb") as agent:
        save(agent, QUESTIONS, SAVED_ON)
        for offset in range(days):
            day = SAVED_ON + dt.timedelta(offset)
            load(shop, [day], chance)
            if offset == fault_day and options.only != "healthy":
                missed, tried = try_faults(day, options.verbose)
            for number in range(len(QUESTIONS)):
                answer = agent.run(f"q{number}", as_of=day + dt.timedelta(1))
                alarms += [f"{day}: {doubt(answer)}"] * (answer.status != "verified")
    print(f"{shop}: {tried - len(missed)} of {tried} caught; {len(alarms)} alarms in {days * 3} healthy runs")
    print("".join(f"  missed: {m}\n" for m in missed) + "".join(f"  alarm on {a}\n" for a in alarms), end="")
    sys.stdout.flush()
    return tried, len(missed), days * len(QUESTIONS), len(alarms)


def run_real_table(options):
    """An alarm is accepted on the day, as its reader would after looking into it."""
    name, dated = options.table.stem, f'CAST("{options.date}" AS DATE)'
    with duckdb.connect() as database:
        database.execute("CREATE TABLE whole AS FROM query_table(?)", [str(options.table)])
        first, last = database.execute(f"SELECT MIN({dated}), MAX({dated}) FROM whole").fetchone()
        start, alarms = first + dt.timedelta(90), 0

        def load_days(since, until):
            database.execute(
                "ATTACH 'real.duckdb' AS real;"
                f' CREATE TABLE IF NOT EXISTS real."{name}" AS FROM whole LIMIT 0;'
                f" INSERT INTO real.\"{name}\" FROM whole WHERE {dated} BETWEEN '{since}' AND '{until}';"
                " DETACH real"
            )

        load_days(first, start - dt.timedelta(1))
        with Agent("real.duckdb") as agent:
            save(agent, options.question, start)
            days = [start + dt.timedelta(offset) for offset in range((last - start).days + 1)]
            for day in days:
                load_days(day, day)
                for number in range(len(options.question)):
                    answer = agent.run(f"q{number}", as_of=day + dt.timedelta(1))
                    if answer.status != "verified":
                        alarms += 1
                        print(f"{day} q{number}: {doubt(answer)}", flush=True)
                        agent.accept(f"q{number}", "A real change.")
    runs = len(days) * len(options.question)
    print(f"alarms: {alarms} of {runs} daily runs ({alarms / runs:.1%})")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seed", type=int, nargs="+", default=[1])
    parser.add_argument("--days", type=int, default=60)
    parser.add_argument("--shops", type=int, default=len(SHOPS))
    parser.add_argument("--only", choices=("faults", "healthy"))
    parser.add_argument("--verbose", action="store_true")
    parser.add_argument("--table", type=lambda path: Path(path).resolve())
    parser.add_argument("--date")
    parser.add_argument("--question", action="append")
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith(("DBSTAR_", "OPENAI_"))]:
        del os.environ[name]
    counts = []
    for seed, shop in itertools.product(options.seed, SHOPS[: options.shops]):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            if options.table:
                return run_real_table(options)
            counts.append(run_shop(shop, seed, options))
    tried, missed, runs, alarms = map(sum, zip(*counts, strict=True))
    print(f"faults caught: {tried - missed} of {tried} (target: all)")
    print(f"alarms on healthy runs: {alarms} of {runs}, {alarms / runs:.2%} (target: at most 1%)")
    sys.exit(1 if missed or alarms > runs / 100 else 0)


if __name__ == "__main__":
    main()
