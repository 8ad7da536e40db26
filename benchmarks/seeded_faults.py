"""How many seeded faults the probes catch, and how often they object to untouched reference queries.

    python benchmarks/seeded_faults.py PATH/TO/sql_qa [--seed N] [--show]

A fault counts if its query runs and its result differs. It is caught if the probes give an error or a
warning from a check that didn't object to the untouched query.
"""

from __future__ import annotations

import argparse
import datetime as dt
import itertools
import random
import statistics
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from datasets import Database, questions
from faults import FAULTS, Seeding

from dbstar.core.checklist import Checklist
from dbstar.core.errors import LimitExceeded
from dbstar.core.meter import Meter
from dbstar.core.settings import Limits, load_settings
from dbstar.probes import run_probes
from dbstar.sql.query import Query
from dbstar.sql.render import render
from dbstar.warehouse.base import Result
from dbstar.workspace import Workspace
from dbstar_profiling.catalog import QueryError

TODAY = dt.date(2024, 6, 14)
TRIES = 4
"""How many places are tried for one fault in one query."""
MEAN_TARGET, KIND_TARGET, ALARM_TARGET = 0.9, 0.8, 0.05


@dataclass
class Tally:
    untouched: int = 0
    alarmed: int = 0
    errors: int = 0
    not_run: int = 0
    alarms: Counter[str] = field(default_factory=Counter)
    caught: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))


def run(workspace: Workspace, sql: str) -> tuple[Query, Result] | None:
    query = workspace.guard.check(sql).query
    try:
        with workspace.active(Meter(Limits(query_seconds=10))):
            return (query, workspace.warehouse.query(query.sql, 10_000)) if query else None
    except (QueryError, LimitExceeded):
        return None


def probe(workspace: Workspace, query: Query, result: Result) -> Checklist:
    with workspace.active():
        return run_probes(
            query,
            workspace.warehouse,
            workspace.analyzer,
            metadata=workspace.metadata,
            today=TODAY,
            result=result,
        )


def objections(report: Checklist) -> set[str]:
    return {finding.check for finding in report.findings if finding.blocks}


def show(title: str, sql: str, report: Checklist) -> None:
    print(f"\n{title}: {' '.join(sql.split())}")
    for finding in report.findings:
        print(f"    {finding.severity} {finding.check}: {finding.message}")
    for check in report.checks:
        if check.outcome == "not_run":
            print(f"    not_run {check.name}: {check.detail}")


def foreign_keys(database: Database) -> list[tuple[str, str, str, str]]:
    return [
        (key["table"], key["columns"][0], key["ref_table"], key["ref_columns"][0])
        for key in database.declared_keys()["foreign_keys"]
        if len(key["columns"]) == 1
    ]


def measure(
    workspace: Workspace, database: Database, sql: str, tally: Tally, options: argparse.Namespace
) -> None:
    if not (ran := run(workspace, sql)) or not ran[1].rows:
        return
    query, result = ran
    report = probe(workspace, query, result)
    is_incomplete = any(check.outcome == "not_run" for check in report.checks)
    tally.untouched += 1
    tally.alarmed += bool(objections(report))
    tally.errors += any(finding.severity == "error" for finding in report.findings)
    tally.not_run += is_incomplete
    tally.alarms.update(objections(report))
    if options.show and (objections(report) or is_incomplete):
        show(f"ALARM {database.name}", sql, report)
    chance = random.Random(f"{options.seed} {sql}")
    seeding = Seeding(
        query.tree, workspace.catalog, foreign_keys(database), workspace.warehouse.fetch, chance
    )
    for fault in FAULTS:
        trees = [tree for tree in fault(seeding) if tree != query.tree]
        for tree in chance.sample(trees, min(TRIES, len(trees))):
            seeded = run(workspace, render(tree, "duckdb"))
            if seeded and comparable(seeded[1]) != comparable(result):
                found = probe(workspace, *seeded)
                is_caught = bool(objections(found) - objections(report))
                tally.caught[fault.__name__].append(is_caught)
                if options.show and (
                    not is_caught or any(check.outcome == "not_run" for check in found.checks)
                ):
                    show(
                        f"{'NOT RUN' if is_caught else 'MISSED'} {fault.__name__} {database.name}",
                        seeded[0].sql.replace('"', ""),
                        found,
                    )
                break


def comparable(result: Result) -> Counter[str]:
    return Counter(repr([round(v, 6) if isinstance(v, float) else v for v in row]) for row in result.rows)


def verdict(held: bool) -> str:
    return "held" if held else "MISSED"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sql_qa", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", action="store_true", help="print each alarm and each miss")
    options = parser.parse_args()
    tally = Tally()
    asked = sorted(
        {
            (database.directory, item["duckdb_sql"]): database for database, item in questions(options.sql_qa)
        }.items()
    )
    for database, group in itertools.groupby(asked, key=lambda pair: pair[1]):
        with tempfile.TemporaryDirectory() as home:
            workspace = Workspace(load_settings(data=database.files, home=Path(home)))
            with workspace.active(Meter(Limits(queries=10**6))):
                for (_, sql), _ in group:
                    measure(workspace, database, sql, tally, options)
            workspace.close()
    print("\nSeeded faults caught by an error or a warning")
    rates = {kind: statistics.mean(caught) for kind, caught in tally.caught.items()}
    for kind, rate in sorted(rates.items()):
        counts = f"{sum(tally.caught[kind])} of {len(tally.caught[kind])}"
        print(
            f"  {kind:26} {counts:>11} {rate:7.1%}  target {KIND_TARGET:.0%}: {verdict(rate >= KIND_TARGET)}"
        )
    mean, alarmed = statistics.mean(rates.values()), tally.alarmed / tally.untouched
    print(f"  mean over kinds {mean:.1%}, target {MEAN_TARGET:.0%}: {verdict(mean >= MEAN_TARGET)}")
    print(
        f"Untouched queries with an error or a warning: {tally.alarmed} of {tally.untouched}, {alarmed:.1%}, "
        f"target at most {ALARM_TARGET:.0%}: {verdict(alarmed <= ALARM_TARGET)}"
    )
    print(
        f"  with an error: {tally.errors}; with a check not run: {tally.not_run}; "
        f"by check: {dict(tally.alarms.most_common())}"
    )


if __name__ == "__main__":
    main()
