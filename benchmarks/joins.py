"""Inferred joins against the declared foreign keys of the `sql_qa` databases.

Usage: python -m benchmarks.joins PATH/sql_qa [--half even|odd] [--mistakes]
"""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.datasets import Database, databases
from dbstar.warehouse.duckdb import DuckDBWarehouse
from dbstar_profiling.analyzer import Analyzer

TARGET = 0.88

Link = tuple[str, str, frozenset[tuple[str, str]]]


def link(table: str, columns: Sequence[str], ref_table: str, ref_columns: Sequence[str]) -> Link:
    pairs = frozenset((own.lower(), other.lower()) for own, other in zip(columns, ref_columns, strict=True))
    return table.lower(), ref_table.lower(), pairs


def declared(database: Database) -> set[Link]:
    """The keys that have rows and no orphans. Finding any other counts against precision."""
    return {
        link(key["table"], key["columns"], key["ref_table"], key["ref_columns"])
        for key in database.declared_keys()["foreign_keys"]
        if key["non_null_rows"] and key["orphan_rows"] == 0
    }


def inferred(database: Database) -> set[Link]:
    with tempfile.TemporaryDirectory() as cache:
        warehouse = DuckDBWarehouse(database.files, Path(cache))
        joins = Analyzer(warehouse, Path(cache)).profile().joins
        warehouse.close()
    return {link(join.table, join.columns, join.ref_table, join.ref_columns) for join in joins}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sql_qa", type=Path)
    parser.add_argument("--half", choices=["even", "odd"], help="every other database, to tune on one half")
    parser.add_argument("--mistakes", action="store_true", help="list each wrong and missed join")
    arguments = parser.parse_args()
    # Defog's databases declare almost no keys.
    chosen = [database for database in databases(arguments.sql_qa) if database.collection != "defog"]
    if arguments.half:
        chosen = chosen[arguments.half == "odd" :: 2]
    right = wrong = missed = 0
    for database in chosen:
        truth, found = declared(database), inferred(database)
        right, wrong, missed = (
            right + len(truth & found),
            wrong + len(found - truth),
            missed + len(truth - found),
        )
        for label, links in (
            (("wrong", found - truth), ("missed", truth - found)) if arguments.mistakes else ()
        ):
            for line in sorted(f"{table} -> {parent} on {sorted(pairs)}" for table, parent, pairs in links):
                print(f"{database.name}: {label}: {line}")
    score = 2 * right / (2 * right + wrong + missed)
    print(f"{len(chosen)} databases: {right} right, {wrong} wrong, {missed} missed")
    print(f"precision {right / (right + wrong):.3f}, recall {right / (right + missed):.3f}")
    print(f"F1 {score:.3f}, target {TARGET}: {'held' if score >= TARGET else 'missed'}")


if __name__ == "__main__":
    main()
