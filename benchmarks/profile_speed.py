"""A cold and a warm profile of TPC-H against DuckDB's SUMMARIZE of the same tables.

Usage: python -m benchmarks.profile_speed FOLDER [--parquet] [--repeats N]

The data is generated in FOLDER if it isn't there. Each measurement is a whole process, start-up included.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.datasets import tpch_duckdb, tpch_parquet

SUMMARIZE = """
import duckdb, pathlib, sys
source = pathlib.Path(sys.argv[1])
connection = duckdb.connect() if source.is_dir() else duckdb.connect(source, read_only=True)
for file in source.glob("*.parquet") if source.is_dir() else []:
    connection.read_parquet(str(file)).create_view(file.stem)
for (table,) in connection.execute("SHOW TABLES").fetchall():
    connection.execute(f"SUMMARIZE {table}").fetchall()
"""


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    output: str


def run(command: list[str], home: str) -> Run:
    started = time.perf_counter()
    environment = os.environ | {"DBSTAR_HOME": home}
    process = subprocess.Popen(
        command, cwd=home, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )
    assert process.stdout is not None
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {command}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak, output)


def measure(small: Path, large: Path) -> dict[str, Run]:
    profile = [str(Path(sys.executable).with_name("dbstar")), "profile", "--json", "--data"]
    with tempfile.TemporaryDirectory() as home:
        return {
            "SUMMARIZE, scale 1": run([sys.executable, "-c", SUMMARIZE, str(large)], home),
            "cold, scale 1": run([*profile, str(large)], home),
            "warm, scale 1": run([*profile, str(large)], home),
            "cold, scale 0.1": run([*profile, str(small)], home),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parquet", action="store_true", help="profile Parquet files, not a DuckDB file")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    generate = tpch_parquet if arguments.parquet else tpch_duckdb
    small, large = (generate(arguments.folder.absolute(), scale) for scale in (0.1, 1))
    rounds = [measure(small, large) for _ in range(arguments.repeats)]
    seconds = {name: statistics.median(runs[name].seconds for runs in rounds) for name in rounds[0]}
    for name, figure in seconds.items():
        cpu = statistics.median(runs[name].cpu_seconds for runs in rounds)
        print(f"{name}: {figure:.2f} s ({cpu:.2f} s of CPU)")
    cold, warm = (json.loads(rounds[0][name].output) for name in ("cold, scale 1", "warm, scale 1"))
    keyed = sum(bool(table["keys"]) for table in cold["tables"])
    print(f"{keyed} of {len(cold['tables'])} tables have a key; {len(cold['joins'])} joins")
    for name, figure, target in (
        ("cold / SUMMARIZE", seconds["cold, scale 1"] / seconds["SUMMARIZE, scale 1"], 0.3),
        ("cold peak memory, GB", max(runs["cold, scale 1"].peak_bytes for runs in rounds) / 1e9, 1.5),
        ("scale 1 / scale 0.1", seconds["cold, scale 1"] / seconds["cold, scale 0.1"], 10),
        ("warm / SUMMARIZE", seconds["warm, scale 1"] / seconds["SUMMARIZE, scale 1"], 0.1),
        ("warm queries", warm["usage"]["warehouse_queries"], 0),
    ):
        print(f"{name}: {figure:.3g}, target at most {target}: {'held' if figure <= target else 'missed'}")


if __name__ == "__main__":
    main()
