"""A warm no-model `ask` on the example, against a bare script that runs the same SQL.

python benchmarks/ask_speed.py DEMO_DIR    (a folder made by `dbstar demo`)
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from dbstar.demo import QUESTION

TARGET = 3.0
HEAVY = {
    "duckdb",
    "sqlglot",
    "pandas",
    "pyarrow",
    "pydantic",
    "openai",
    "snowflake",
    "dbt",
    "fastapi",
    "altair",
}
BARE = (
    "import sys, duckdb, sqlglot; duckdb.connect(sys.argv[1], read_only=True).execute(sys.argv[2]).fetchall()"
)


def timed(command, environment):
    started = time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return time.perf_counter() - started, done


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("demo", type=Path)
    parser.add_argument("--repeats", type=int, default=9)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        unset = ("DBSTAR_MODEL", "PYTHONDONTWRITEBYTECODE")
        environment = {key: value for key, value in os.environ.items() if key not in unset} | {
            "DBSTAR_HOME": home
        }
        ask = [sys.executable, "-m", "dbstar", "ask", QUESTION, "--project-dir", str(arguments.demo)]
        sql = json.loads(timed([*ask, "--json"], environment)[1].stdout)["sql"]
        bare = [sys.executable, "-c", BARE, str(next(arguments.demo.glob("*.duckdb"))), sql]
        # Taken in turns, so that both see the same load.
        pairs = [(timed(ask, environment)[0], timed(bare, environment)[0]) for _ in range(arguments.repeats)]
        traced = timed([sys.executable, "-X", "importtime", "-m", "dbstar", "--help"], environment)[1].stderr
    ours, theirs = (statistics.median(times) for times in zip(*pairs, strict=True))
    ratio = ours / theirs
    print(f"ask {ours:.2f} s, bare {theirs:.2f} s: {ratio:.2f}x, target {TARGET}x:", verdict(ratio <= TARGET))
    heavy = HEAVY & {line.rpartition("|")[2].strip() for line in traced.splitlines()}
    print(f"heavy imports for --help: {', '.join(sorted(heavy)) or 'none'}:", verdict(not heavy))


def verdict(held):
    return "held" if held else "missed"


if __name__ == "__main__":
    main()
