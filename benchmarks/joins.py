"""Inferred joins against the declared foreign keys of the `sql_qa` databases, or those of generated ones.

Usage: python -m benchmarks.joins PATH/sql_qa [--half even|odd] [--mistakes]
       python -m benchmarks.joins --generated [NAME ...] [--mistakes]
"""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.datasets import Database, databases
from benchmarks.generated_databases import OUTLINES, generate
from dbstar.warehouse.duckdb import DuckDBWarehouse
from dbstar_profiling.analyzer import Analyzer

RECALL_TARGET = 0.95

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


def inferred(files: Sequence[Path]) -> set[Link]:
    with tempfile.TemporaryDirectory() as cache:
        warehouse = DuckDBWarehouse(files, Path(cache))
        joins = Analyzer(warehouse, Path(cache)).profile().joins
        warehouse.close()
    return {link(join.table, join.columns, join.ref_table, join.ref_columns) for join in joins}


def generated(name: str) -> tuple[str, set[Link], set[Link]]:
    with tempfile.TemporaryDirectory() as folder:
        truth = {link(*reference) for reference in generate(OUTLINES / f"{name}.txt", Path(folder))}
        return name, truth, inferred([Path(folder)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sql_qa", type=Path, nargs="?")
    parser.add_argument("--generated", nargs="*", metavar="NAME", help="outlines in join_schemas/, or all")
    parser.add_argument("--half", choices=["even", "odd"], help="every other database, to tune on one half")
    parser.add_argument("--mistakes", action="store_true", help="list each wrong and missed join")
    arguments = parser.parse_args()
    if arguments.sql_qa:
        # Defog's databases declare almost no keys.
        chosen = [database for database in databases(arguments.sql_qa) if database.collection != "defog"]
        if arguments.half:
            chosen = chosen[arguments.half == "odd" :: 2]
        results = [(database.name, declared(database), inferred(database.files)) for database in chosen]
    elif arguments.generated is not None:
        names = arguments.generated or sorted(outline.stem for outline in OUTLINES.glob("*.txt"))
        results = [generated(name) for name in names]
    else:
        parser.error("give the sql_qa folder, or --generated")
    right = wrong = missed = 0
    for name, truth, found in results:
        right, wrong, missed = (
            right + len(truth & found),
            wrong + len(found - truth),
            missed + len(truth - found),
        )
        for label, links in (
            (("wrong", found - truth), ("missed", truth - found)) if arguments.mistakes else ()
        ):
            for line in sorted(f"{table} -> {parent} on {sorted(pairs)}" for table, parent, pairs in links):
                print(f"{name}: {label}: {line}")
    score = 2 * right / (2 * right + wrong + missed)
    print(f"{len(results)} databases: {right} right, {wrong} wrong, {missed} missed")
    recall = right / (right + missed)
    print(f"precision {right / (right + wrong):.3f}, F1 {score:.3f}")
    print(f"recall {recall:.3f}, target {RECALL_TARGET}: {'held' if recall >= RECALL_TARGET else 'missed'}")


if __name__ == "__main__":
    main()
