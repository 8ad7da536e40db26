"""Answers, checked queries and profiles, as a model may see them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from dbstar.answer import Answer
from dbstar.asking.checking import CheckResult
from dbstar.asking.profile_report import ProfileReport
from dbstar.core.findings import Check, Finding
from dbstar.core.jsonable import to_jsonable
from dbstar.loop.conclusion import CHOICE, RESOLVED
from dbstar.sharing.views import Json, Views, only
from dbstar.sql.query import Query
from dbstar.workspace.privacy import MASK

_LONGEST_CELL = 500
_COUNTS = ("row_count", "null_count", "distinct_count")


class DataViews(Views):
    def answer(self, answer: Answer, max_rows: int) -> Json:
        view = answer.to_dict()
        view["steps"] = [{"number": step.number, "description": step.description} for step in answer.steps]
        query = self._query(answer.sql)
        if query and answer.method:
            query.feeds_method = True
        cited_rows = max((cited.row + 1 for cited in answer.citations), default=0)
        table = self._table(query, answer.columns, answer.rows[: max(max_rows, cited_rows)], answer.row_count)
        for cited, shown in reversed(list(zip(answer.citations, view["citations"], strict=True))):
            cell = table["rows"][cited.row][answer.columns.index(cited.column)] if table["rows"] else MASK
            if isinstance(cell, str) and MASK in cell:
                view["text"] = (
                    view["text"][: cited.start] + cell + view["text"][cited.start + len(cited.text) :]
                )
                shown["text"] = shown["value"] = cell
            del shown["start"]
        may_read = bool(query and self.privacy.may_read(query))
        if not may_read:
            view["changes"] = []
        if answer.method:
            view["method"] = answer.method.name
        if answer.method and answer.rows and not may_read:
            # Its words say what it found, and its basis may hold a figure.
            view["text"], view["citations"] = "The method ran; what it found may not be shared.", []
            view["basis"] = answer.basis.replace(answer.method.basis, "the method's own checks")
        if answer.answered_by == "built-in" and not answer.sql and self.privacy.level != "rows":
            # The nearest known things may be values, and so may the choices that are made of them.
            view["text"], _, nearest = answer.text.partition(" The nearest known")
            if "(a value of" in nearest:
                view["choices"], view["understood"] = [], None
        if hidden := [f for f in answer.findings if f.check == CHOICE and not self.privacy.may_detail(f)]:
            # The text gives each reading's figure, and the choices for a code are its values.
            view["text"] = self.privacy.finding(hidden[0])
            view["choices"] = answer.choices if hidden[0].evidence_sql else []
        names = {*(finding.check for finding in answer.findings), *(check.name for check in answer.checks)}
        if query and names & {RESOLVED, CHOICE} and not self.privacy.may_read(query):
            # Its literals may have been spelt from the data.
            view["sql"] = self.privacy.earlier_sql(query.sql, "")
        table["rows"] = table["rows"][:max_rows]
        table["truncated"] = table["truncated"] or len(table["rows"]) < answer.row_count
        return view | table | self._verdicts(answer.checks, answer.findings, query)

    def check(self, result: CheckResult, max_rows: int) -> Json:
        was_static = result.row_count is None and len(result.checks) == 1
        query = None if was_static else self._query(result.sql)
        view: Json = {"allowed": result.allowed, "clean": result.clean, "sql": result.sql}
        view |= self._verdicts(result.checks, result.findings, query)
        if not result.allowed:
            # A refusal quotes only the SQL and names.
            view["findings"] = to_jsonable(result.findings)
        return view | (
            self._table(query, result.columns, result.rows[:max_rows], result.row_count) if max_rows else {}
        )

    def profile(self, report: ProfileReport) -> Json:
        view = report.to_dict()
        view["tables"] = [self._profiled(table) for table in view["tables"]]
        view["joins"] = [
            only(join, "table columns ref_table ref_columns source cardinality") for join in view["joins"]
        ]
        return view

    def _profiled(self, table: Json) -> Json:
        counts = " ".join(_COUNTS) if self.privacy.level != "schema" else ""
        columns = []
        for column in table["columns"]:
            columns.append(only(column, f"name type role description {counts}"))
            if self.privacy.may_quote([(table["name"], column["name"])]):
                values = (
                    [value for value, _ in column["common_values"][:12]]
                    if column["role"] == "category"
                    else []
                )
                columns[-1] |= {key: self.privacy.cell(column[key]) for key in ("min", "max")}
                columns[-1] |= {"values": list(map(self.privacy.cell, values))} if values else {}
        return only(table, f"name description keys {counts}") | {"columns": columns}

    def _query(self, sql: str | None) -> Query | None:
        query = self._workspace.guard.check(sql).query if sql else None
        if query:
            # What looks personal is known only from a profile.
            self._workspace.analyzer.profile([table.name for table in query.tables])
        return query

    def _table(
        self, query: Query | None, columns: list[str], rows: Sequence[list[Any]], count: int | None
    ) -> Json:
        level = self.privacy.level
        shown = (
            self.privacy.rows(query, rows, len(columns), _LONGEST_CELL) if query and level == "rows" else []
        )
        table = {
            "columns": self.privacy.column_names(query, columns) if query else [],
            "rows": shown,
            "row_count": count if level != "schema" else None,
            "truncated": len(shown) < (count or 0),
        }
        withheld = f'share_with_model is "{level}", so rows are withheld; the person can set it to "rows".'
        return table | ({"withheld": withheld} if query and level != "rows" else {})

    def _verdicts(self, checks: list[Check], findings: list[Finding], query: Query | None) -> Json:
        return {
            "checks": [{"name": check.name, "outcome": check.outcome} for check in checks],
            "findings": [self.finding(finding, query) for finding in findings],
        }
