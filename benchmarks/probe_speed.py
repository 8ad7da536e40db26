"""The probes' time on TPC-H's 22 queries, with a warm profile, against the queries' own time.

    python benchmarks/probe_speed.py FOLDER [--scale 1] [--show]

The data is generated in FOLDER on first use. Each time is the least of several runs.
"""

from __future__ import annotations

import argparse
import datetime as dt
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from datasets import tpch_duckdb

from dbstar.core.meter import Meter
from dbstar.core.settings import Limits, load_settings
from dbstar.probes import run_probes
from dbstar.workspace import Workspace

TARGET = 2.0
RUNS = 3


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--show", action="store_true", help="print notes too")
    options = parser.parse_args()
    texts = Path(__file__).with_name("tpch_queries.sql").read_text(encoding="utf-8").split(";\n\n")
    totals, errors = [0.0, 0.0, 0.0], 0
    with tempfile.TemporaryDirectory() as home:
        workspace = Workspace(
            load_settings(data=[tpch_duckdb(options.folder, options.scale)], home=Path(home))
        )
        with workspace.active(Meter(Limits(queries=10**6))) as meter:
            warehouse, analyzer = workspace.warehouse, workspace.analyzer
            analyzer.profile()
            for number, text in enumerate(texts, 1):
                verdict = workspace.guard.check(text)
                if not (query := verdict.query):
                    raise SystemExit(f"Query {number} was refused: {verdict.findings[0].message}")
                run = partial(warehouse.query, query.sql, 100_000)
                alone = partial(
                    run_probes, query, warehouse, analyzer, metadata=workspace.metadata, today=dt.date.today()
                )
                given = partial(alone, result=run())
                before = meter.queries
                report = given()
                count = meter.queries - before
                runs = [[timed(work) for work in (run, given, alone)] for _ in range(RUNS)]
                times = [min(column) for column in zip(*runs, strict=True)]
                totals = [total + seconds for total, seconds in zip(totals, times, strict=True)]
                errors += sum(finding.severity == "error" for finding in report.findings)
                print(f"Q{number:<2} query {times[0]:.3f} s, probes {times[1]:.3f} s in {count} queries")
                for finding in report.findings:
                    if finding.blocks or options.show:
                        print(f"      {finding.severity} {finding.check}: {finding.message}")
                for check in report.checks:
                    if check.outcome == "not_run":
                        print(f"      not run {check.name}: {check.detail}")
        workspace.close()
    print(f"Queries {totals[0]:.2f} s; errors raised {errors}, target 0: {'MISSED' if errors else 'held'}")
    for name, seconds in (
        ("given the result", totals[1]),
        ("running the query too, as `check` does", totals[2]),
    ):
        ratio = seconds / totals[0]
        print(
            f"Probes {name}: {seconds:.2f} s, {ratio:.2f}x, target {TARGET:g}x: "
            f"{'held' if ratio <= TARGET else 'MISSED'}"
        )


if __name__ == "__main__":
    main()
