"""What a failed test objects to, as columns and rows that a person can read."""

from __future__ import annotations

import re

from sqlglot import exp

from dbstar.dbt_tools.fix.bad_data import SHOWN_ROWS, show_rows
from dbstar.dbt_tools.fix.repair import Problem, problem_at
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.lineage import excluded_columns
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import listed
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.expressions import is_constant

_DIFF_MARKS = {"+++": "only in the result", "---": "only expected"}


def show_test_rows(build: Build, problem: Problem, test: str, tested: str) -> None:
    if any(excluded_columns(build, parent) for parent in build.parents(test)):
        return
    count, top = build.results[test].failures, _top(build, test)
    if top and top.keeps_rows and all(map(is_constant, top.select.selects)) and len(top.sources) == 1:
        # Such a test selects a constant, so show the key and the columns that its condition reads.
        source, table = top.sources[0], top.sources[0].table
        keys = [table.column(name) for name in build.key_columns(tested)] if table else []
        names = [column.name for column in keys if column] + tested_columns(build, test)
        rows = Rows(top).read({name.lower(): source.column(name) for name in names})
        show_rows(build, problem, top.statement.ctes.prefix(rows, build.dialect), count)
    elif query := build.checked(test):
        show_rows(build, problem, query.sql, count)


def tested_columns(build: Build, test: str) -> list[str]:
    """Those that its own conditions read."""
    top = _top(build, test)
    conditions = [*top.clause("where"), *top.clause("having")] if top else []
    return list(dict.fromkeys(c.name for part in conditions for c in part.find_all(exp.Column, bfs=False)))


def failed_unit_test(build: Build, test: str, model: str) -> Problem:
    """dbt gives the rows as a table, in which a changed cell reads `expected→actual`."""
    lines = [line for line in build.results[test].message.splitlines() if "," in line]
    cells = [[cell.strip() for cell in line.split(",")] for line in lines]
    header = next((row[1:] for row in cells if row[0] == "@@"), [])
    marked = [
        row for row in cells if (row[0] in _DIFF_MARKS or "→" in row[0]) and len(row) == len(header) + 1
    ]
    start = f"The unit test {build.name(test)} fails"
    if not marked:
        return problem_at(build, model, test, "failed_test", f"{start}: {build.error(test)}")
    differing = [name for place, name in enumerate(header, 1) if _differs(marked, place)]
    what = f"values of {listed(differing)}" if differing else "rows"
    cause = f"{start}: its result has other {what} than expected."
    problem = problem_at(build, model, test, "failed_test", cause, column=next(iter(differing), None))
    problem.hint, diagnosis = cause, problem.diagnoses[0]
    diagnosis.columns, diagnosis.row_count = ["row", *header], len(marked)
    diagnosis.rows = [
        [_DIFF_MARKS.get(mark, "differs"), *(re.sub(r"(.*)→(.*)", r"\2 (expected \1)", cell) for cell in row)]
        for mark, *row in marked[:SHOWN_ROWS]
    ]
    return problem


def _differs(rows: list[list[str]], place: int) -> bool:
    added, removed = (sorted(row[place] for row in rows if row[0] == mark) for mark in _DIFF_MARKS)
    return any("→" in row[place] for row in rows) or (len(added) == len(removed) and added != removed)


def _top(build: Build, test: str) -> Block | None:
    reading = build.reading(test)
    return reading.statement.top if reading and reading.statement else None
