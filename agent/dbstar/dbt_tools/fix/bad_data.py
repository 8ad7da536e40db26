"""Reporting bad rows in a source or a seed."""

from __future__ import annotations

import sys

from sqlglot import exp

from dbstar.dbt_tools.fix.repair import Problem, problem_at
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.lineage import copies_behind, excluded_columns
from dbstar.sql.analysis.lineage import base_column
from dbstar.sql.render import render
from dbstar_profiling.catalog import QueryError, quote
from dbstar_profiling.words import counted

SHOWN_ROWS = 10


def bad_rows(
    build: Build, source: str, failed: str, condition: str, what: str, column: str | None
) -> Problem | None:
    """`condition` picks the rows of `source`. None if they are so many that the code is suspect."""
    table = build.table(source)
    if table is None:
        return None
    counts = build.ask(
        f"SELECT count(*), (SELECT count(*) FROM {table.sql} AS bad WHERE {condition}) FROM {table.sql}"
    )
    total, bad = map(int, counts[0]) if counts else (0, 0)
    is_own_test = source in build.parents(failed) and build.is_test(failed)
    if not bad or (bad > 2 and bad * 2 > total and not is_own_test) or (bad == total and not is_own_test):
        return None
    hidden = excluded_columns(build, source)
    shown = [quote(column.name) for column in table.columns if column.name.lower() not in hidden]
    sql = f"SELECT {', '.join(shown) or 'NULL AS withheld'} FROM {table.sql} AS bad WHERE {condition}"
    cause = f"{build.name(source)} has {counted(bad, 'row')} {what}."
    problem = problem_at(build, source, failed, "bad_source_data", cause, "data", column)
    problem.diagnoses[0].source = build.name(source)
    show_rows(build, problem, sql, bad)
    return problem


def show_rows(build: Build, problem: Problem, sql: str, count: int | None) -> None:
    diagnosis = problem.diagnoses[0]
    diagnosis.row_count, diagnosis.evidence_sql = count, sql
    try:
        result = build.warehouse.query(f"SELECT * FROM ({sql}\n) AS shown LIMIT {SHOWN_ROWS}", sys.maxsize)
    except QueryError:
        return
    diagnosis.columns, diagnosis.rows = result.columns, [list(row) for row in result.rows]


def unconvertible(build: Build, failed: str) -> Problem | None:
    """A source value that a cast can't read. In a view, that fails only whatever reads the view."""
    for key in (failed, *build.ancestors(failed)):
        reading = build.reading(key) if build.kind(key) == "model" else None
        blocks = reading.statement.blocks if reading and reading.statement else []
        for block, cast in [(each, cast) for each in blocks for cast in each.find(exp.Cast)]:
            chain = (
                [] if isinstance(cast, exp.TryCast) else copies_behind(build, base_column(block, cast.this))
            )
            if not chain or not build.is_data(chain[-1][0]):
                continue
            source, name = chain[-1]
            stored, to = stored_column(build, source, name), render(cast.to, build.dialect)
            condition = f"{stored} IS NOT NULL AND TRY_CAST({stored} AS {to}) IS NULL"
            what = f"whose {name} can't be cast to {to}, as {build.name(key)} does"
            if problem := bad_rows(build, source, failed, condition, what, name):
                return problem
    return None


def stored_column(build: Build, key: str, name: str) -> str:
    table = build.table(key)
    column = table.column(name) if table else None
    return quote(column.name if column else name)
