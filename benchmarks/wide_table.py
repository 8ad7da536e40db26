"""A first question about a table of 1,000 columns, against the same about one of 100.

Usage: python -m benchmarks.wide_table FOLDER [--rows N] [--repeats N]

The tables are generated in FOLDER if they aren't there. Each measurement is a whole process.
"""

from __future__ import annotations

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

import duckdb

from benchmarks.profile_speed import Run, run

QUESTION = "What is the total amount by region?"
TARGET = 6
_KINDS = (
    "score_{0}: (hash(i, {0}) % 100000) / 100",
    "count_{0}: (hash(i, {0}) % 5000)::INT",
    "kind_{0}: 'k' || hash(i, {0}) % 7",
    "label_{0}: 'label ' || hash(i, {0}) % 3000",
    "day_{0}: DATE '2020-01-01' + (hash(i, {0}) % 1500)::INT",
)


def generate(folder: Path, columns: int, rows: int) -> Path:
    path = folder / f"{columns}x{rows}" / "sales.parquet"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        others = ", ".join(_KINDS[number % len(_KINDS)].format(number) for number in range(columns - 3))
        listed = f"sale_id: i, region: 'R' || i % 4, amount: i % 97 + 0.5, {others}"
        duckdb.sql(f"SELECT {listed} FROM range({rows}) AS numbers (i)").write_parquet(str(path))
    return path


def first_ask(path: Path) -> Run:
    with tempfile.TemporaryDirectory() as home:
        return run([sys.executable, "-m", "dbstar", "ask", QUESTION, "--json", "--data", str(path)], home)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    paths = [generate(arguments.folder.absolute(), columns, arguments.rows) for columns in (100, 1000)]
    rounds = [[first_ask(path) for path in paths] for _ in range(arguments.repeats)]
    seconds = []
    for columns, runs in zip((100, 1000), zip(*rounds, strict=True), strict=True):
        seconds.append(statistics.median(each.seconds for each in runs))
        cpu, status = (
            statistics.median(each.cpu_seconds for each in runs),
            json.loads(runs[0].output)["status"],
        )
        print(f"{columns:,} columns: {seconds[-1]:.2f} s ({cpu:.2f} s of CPU), {status}")
    ratio = seconds[1] / seconds[0]
    print(f"1,000 / 100: {ratio:.2f}, target at most {TARGET}: {'held' if ratio <= TARGET else 'missed'}")
    return int(ratio > TARGET)


if __name__ == "__main__":
    sys.exit(main())
