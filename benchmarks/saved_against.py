"""What 200 saved questions cost now, against another checkout of dbstar.

    git worktree add ../before 96a3656
    python benchmarks/saved_against.py ../before

Each version saves the questions itself. A day is then loaded, and `run --due` is timed, in turns.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb

QUESTIONS = (
    "total amount",
    "total amount by region",
    "total amount of paid orders last month",
    "number of orders by status in the last 30 days",
    "average amount by region last month",
    "total discount in the last 7 days",
    "total amount of paid orders by region last week",
    "number of orders by region",
)
SAVE = """
import sys
from dbstar import Agent
with Agent("shop.duckdb") as agent:
    runs = [agent.ask(question).run_id for question in sys.argv[2:]]
    for number in range(int(sys.argv[1])):
        agent.save(runs[number % len(runs)], f"q{number}", schedule="* * * * *")
"""
# 140 orders a day for two years, up to yesterday.
ORDERS = """SELECT i AS order_id, hash(i) % 2000 AS customer_id,
    current_date - 730 + (i // 140)::INT AS order_date,
    ['paid', 'paid', 'paid', 'cancelled'][1 + (hash(i, 1) % 4)::INT] AS status,
    (5 + hash(i, 2) % 50000 / 100)::DECIMAL(12, 2) AS amount,
    CASE WHEN hash(i, 3) % 2 = 0 THEN (1 + hash(i, 4) % 900 / 100)::DECIMAL(6, 2) END AS discount
    FROM range(140 * 730) t(i)"""


def python(checkout, folder, *arguments):
    """Its output, and its wall and processor seconds."""
    environment = {name: v for name, v in os.environ.items() if not name.startswith(("DBSTAR_", "OPENAI_"))}
    environment["PYTHONPATH"] = os.pathsep.join(str(checkout / part) for part in ("agent", "profiling"))
    start, used = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-2000:] + done.stdout[-2000:]
    return done.stdout, time.perf_counter() - start, sum(os.times()[2:4]) - used


def prepare(checkout, folder, count):
    folder.mkdir()
    with duckdb.connect(str(folder / "shop.duckdb")) as database:
        database.execute(
            "CREATE TABLE customers AS SELECT i::UBIGINT AS customer_id,"
            " 'Region ' || chr(65 + (i % 8)::INT) AS region FROM range(2000) t(i);"
            f"CREATE TABLE orders AS FROM ({ORDERS}) WHERE order_date < current_date - 1"
        )
    python(checkout, folder, "-c", SAVE, str(count), *QUESTIONS)
    with duckdb.connect(str(folder / "shop.duckdb")) as database:
        database.execute(f"INSERT INTO orders FROM ({ORDERS}) WHERE order_date = current_date - 1")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("other", type=lambda path: Path(path).resolve())
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    checkouts = {"before": options.other, "now": Path(__file__).resolve().parents[1]}
    taken = {name: [] for name in checkouts}
    with tempfile.TemporaryDirectory() as scratch:
        for name, checkout in checkouts.items():
            prepare(checkout, Path(scratch, name), options.count)
        for number in range(options.rounds):
            for name, checkout in checkouts.items():
                folder = shutil.copytree(Path(scratch, name), Path(scratch, f"{name}-{number}"))
                command = ("-m", "dbstar", "run", "--due", "--json", "--data", "shop.duckdb")
                output, *seconds = python(checkout, folder, *command)
                answers = json.loads(output)
                assert [answer["status"] for answer in answers] == ["verified"] * options.count
                taken[name].append((*seconds, sum(each["usage"]["warehouse_queries"] for each in answers)))
    before, now = ([*map(statistics.median, zip(*runs, strict=True))] for runs in taken.values())
    for label, old, new in zip(("wall seconds", "processor seconds", "queries"), before, now, strict=True):
        print(f"{label}: {old:.1f} before, {new:.1f} now, {new / old:.2f}x")
    sys.exit(0 if now[0] <= 1.5 * before[0] else 1)


if __name__ == "__main__":
    main()
