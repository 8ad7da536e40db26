"""How often all the tables that a question needs are in `find`'s top 10.

    python benchmarks/find_recall.py SPIDER2_SNOW [--sql-qa SQL_QA] [--misses]

Each Spider 2.0-Snow schema becomes a DuckDB file of empty tables, with and without its comments.
With --sql-qa, all of those databases also become the schemas of one warehouse.
"""

from __future__ import annotations

import argparse
import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import datasets
import duckdb
import sqlglot
from sqlglot import exp

from dbstar.core.settings import load_settings
from dbstar.workspace import Workspace
from dbstar_profiling.catalog import quote, text_literal

TOP = 10
MIN_FAMILIES = 21
TARGET = 0.75

Schema = dict[tuple[str, str], dict[str, str]]
"""By schema and table, each column's comment."""


@dataclass
class Case:
    label: str
    schema: Schema
    questions: list[tuple[str, set[tuple[str, ...]]]]
    """Each question with the schemas and tables that it needs, in lower case."""


def spider_cases(folder: Path) -> Iterator[Case]:
    schemas: dict[str, Schema] = defaultdict(lambda: defaultdict(dict))
    columns = 'SELECT database, schema, "table", "column", description FROM read_parquet(?) ORDER BY ordinal'
    for database, schema, table, column, comment in duckdb.execute(
        columns, [str(folder / "columns.parquet")]
    ).fetchall():
        schemas[database][schema, table][column] = comment or ""
    asked = [json.loads(line) for line in (folder / "questions.jsonl").read_text("utf-8").splitlines()]
    for database, tables in sorted(schemas.items()):
        # Counted without the product's own grouping, so that the product can't choose its test.
        if len({(schema, re.sub(r"\d+", "#", table)) for schema, table in tables}) >= MIN_FAMILIES:
            questions = [
                (row["question"], {tuple(name.lower().split(".")[-2:]) for name in row["gold_tables"]})
                for row in asked
                if row["db_id"] == database and row["gold_tables_in_schema"]
            ]
            yield Case(database, tables, questions)


def sql_qa_case(folder: Path) -> Case:
    schema: Schema = {
        (database.name, file.stem): dict.fromkeys(duckdb.read_parquet(str(file)).columns, "")
        for database in datasets.databases(folder)
        for file in database.files
    }
    known = {(database.lower(), table.lower()) for database, table in schema}
    questions = []
    for database, row in datasets.questions(folder):
        tables = sqlglot.parse_one(row["duckdb_sql"], read="duckdb").find_all(exp.Table)
        questions.append((row["question"], known & {(database.name.lower(), t.name.lower()) for t in tables}))
    return Case("sql_qa", schema, questions)


def create_database(path: Path, schema: Schema, *, comments: bool) -> None:
    statements = [f"CREATE SCHEMA {quote(name)}" for name in {name for name, _ in schema}]
    for parts, columns in schema.items():
        table = ".".join(map(quote, parts))
        unique = {name.lower(): name for name in columns}.values()
        statements.append(f"CREATE TABLE {table} ({', '.join(f'{quote(name)} TEXT' for name in unique)})")
        statements += [
            f"COMMENT ON COLUMN {table}.{quote(name)} IS {text_literal(columns[name], 'duckdb')}"
            for name in unique
            if comments and columns[name]
        ]
    # In memory first, since a file would be synced after each of the many statements.
    with duckdb.connect() as connection:
        for statement in statements:
            connection.execute(statement)
        connection.execute(f"ATTACH {text_literal(str(path), 'duckdb')} AS saved")
        connection.execute("COPY FROM DATABASE memory TO saved (SCHEMA)")


def outcomes(case: Case, *, comments: bool, show_misses: bool) -> list[bool]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "warehouse.duckdb")
        create_database(path, case.schema, comments=comments)
        workspace = Workspace(load_settings(data=[path], home=Path(folder, "home")))
        held = []
        with workspace.active():
            for question, needed in case.questions:
                members = [name for match in workspace.finder.find(question, TOP) for name in match.members]
                found = {
                    tuple(part.lower() for part in workspace.catalog[name].parts[1:]) for name in members
                }
                held.append(needed <= found)
                if show_misses and not held[-1]:
                    print(f"  {case.label}: {question[:100]!r} lacks {sorted(needed - found)[:4]}")
        workspace.close()
    return held


def report(label: str, held: list[bool], target: float | None) -> bool:
    share = sum(held) / len(held)
    verdict = f"; target {target:.0%}: {'held' if share >= target else 'missed'}" if target else ""
    print(f"{label}: {sum(held)} of {len(held)} ({share:.1%}){verdict}")
    return share >= (target or 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("spider2_snow", type=Path)
    parser.add_argument("--sql-qa", type=Path)
    parser.add_argument("--misses", action="store_true", help="list the questions that lack a table")
    arguments = parser.parse_args()
    cases = [case for case in spider_cases(arguments.spider2_snow) if case.questions]
    verdicts = []
    for label, comments in (("with comments", True), ("names only", False)):
        held = [
            hit for case in cases for hit in outcomes(case, comments=comments, show_misses=arguments.misses)
        ]
        verdicts.append(report(f"Spider 2.0-Snow, {len(cases)} databases, {label}", held, TARGET))
    if arguments.sql_qa:
        case = sql_qa_case(arguments.sql_qa)
        held = outcomes(case, comments=False, show_misses=arguments.misses)
        report(f"sql_qa as one warehouse of {len(case.schema)} tables", held, None)
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    raise SystemExit(main())
