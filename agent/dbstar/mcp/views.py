"""Results as a calling agent gets them. The caller is a model, so `share_with_model` and the masks apply."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from dbstar.answer import Answer
from dbstar.asking.checking import CheckResult
from dbstar.asking.profile_report import ProfileReport
from dbstar.core.findings import Check, Finding
from dbstar.core.jsonable import dumps, to_jsonable
from dbstar.dbt_tools.audit.report import Audit
from dbstar.dbt_tools.fix.result import FixResult
from dbstar.dbt_tools.proposals.report import GeneratedTests
from dbstar.sql.query import Query
from dbstar.workspace import Workspace
from dbstar.workspace.privacy import MASK, Privacy

Json = dict[str, Any]

MOST_CHARACTERS = 40_000
_LONGEST_CELL = 500
_COUNTS = ("row_count", "null_count", "distinct_count")


class Views:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.privacy = Privacy(workspace)

    def answer(self, answer: Answer, max_rows: int) -> Json:
        view = answer.to_dict()
        view["steps"] = [{"number": step.number, "description": step.description} for step in answer.steps]
        query = self._query(answer.sql)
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
        if not (query and self.privacy.may_read(query)):
            view["changes"] = []
        if (
            answer.status == "unanswerable"
            and answer.answered_by == "built-in"
            and self.privacy.level != "rows"
        ):
            # The rest lists the nearest known things, which may be values.
            view["text"] = answer.text.split(". ")[0]
        table["rows"] = table["rows"][:max_rows]
        table["truncated"] = table["truncated"] or len(table["rows"]) < answer.row_count
        return view | table | self._verdicts(answer.checks, answer.findings, query)

    def check(self, result: CheckResult, with_rows: bool, static: bool) -> Json:
        query = None if static else self._query(result.sql)
        view: Json = {"allowed": result.allowed, "clean": result.clean, "sql": result.sql}
        view |= self._verdicts(result.checks, result.findings, query)
        if not result.allowed:
            # A refusal quotes only the SQL and names.
            view["findings"] = to_jsonable(result.findings)
        return view | (self._table(query, result.columns, result.rows, result.row_count) if with_rows else {})

    def profile(self, report: ProfileReport) -> Json:
        view = report.to_dict()
        view["tables"] = [self._profiled(table) for table in view["tables"]]
        view["joins"] = [
            _only(join, "table columns ref_table ref_columns source cardinality") for join in view["joins"]
        ]
        return view

    def _profiled(self, table: Json) -> Json:
        counts = " ".join(_COUNTS) if self.privacy.level != "schema" else ""
        columns = []
        for column in table["columns"]:
            columns.append(_only(column, f"name type role description {counts}"))
            if self.privacy.may_quote([(table["name"], column["name"])]):
                values = (
                    [value for value, _ in column["common_values"][:12]]
                    if column["role"] == "category"
                    else []
                )
                columns[-1] |= {key: self.privacy.cell(column[key]) for key in ("min", "max")}
                columns[-1] |= {"values": list(map(self.privacy.cell, values))} if values else {}
        return _only(table, f"name description keys {counts}") | {"columns": columns}

    def audit(self, audit: Audit) -> Json:
        view = _only(audit.to_dict(), "status clean") | {"summary": audit.summary}
        models = [
            {"name": model.name, "status": model.status, "grain": model.grain} for model in audit.models
        ]
        return view | {"models": models} | self._model_findings(audit)

    def proposals(self, generated: GeneratedTests) -> Json:
        view = _only(generated.to_dict(), "status tests") | {"patch": generated.patch}
        for test, shown in zip(generated.tests, view["tests"], strict=True):
            if self.privacy.level == "schema":
                shown["reason"] = "It holds on every row."
            if test.quotes and not self.privacy.may_quote(test.quotes):
                shown["arguments"], view["patch"] = {}, None
                view["withheld"] = "The patch lists values that may not be shared; run the command instead."
        return view | self._model_findings(generated)

    def _model_findings(self, outcome: Audit | GeneratedTests) -> Json:
        return {
            "findings": [self.finding(finding) for finding in outcome.findings],
            "not_checked": [{"model": check.model, "check": check.name} for check in outcome.not_checked],
        }

    def fix(self, result: FixResult) -> Json:
        view = _only(result.to_dict(), "status patch unverified_patch")
        shares_rows = self.privacy.level == "rows"
        view["diagnoses"] = []
        for diagnosis in result.diagnoses:
            shown = _only(to_jsonable(diagnosis), "node kind blame file failures mended_by source")
            # The lineage of a failing row isn't known here, so its values stay with the person.
            if shares_rows:
                shown |= {
                    "cause": self.privacy.without_quoted(diagnosis.cause),
                    "row_count": diagnosis.row_count,
                }
            view["diagnoses"].append(shown)
        keys = "model identical columns_added columns_removed columns_retyped"
        keys += " rows_before rows_after rows_added rows_removed rows_changed" * (
            self.privacy.level != "schema"
        )
        view["diffs"] = [_only(to_jsonable(diff), keys) for diff in result.diffs]
        return view | {"checks": [{"name": check.name, "outcome": check.outcome} for check in result.checks]}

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

    def finding(self, finding: Finding, query: Query | None = None) -> Json:
        view = dict(to_jsonable(finding))
        if finding.check in ("execution", "runs") and query:
            return view | {"message": self.privacy.error(finding.message, query)}
        if self.privacy.may_detail(finding):
            return view | {"message": self.privacy.text(finding.message)}
        return view | {"message": self.privacy.finding(finding), "evidence_sql": None, "effect": None}


def _only(values: Json, keys: str) -> Json:
    return {key: values[key] for key in keys.split() if values.get(key) not in (None, "")}


def bounded(view: Json) -> Json:
    """Halve the largest parts until the result fits, and list what was cut under `cut`."""
    cut: list[str] = []
    while len(dumps(view)) > MOST_CHARACTERS:
        owner: Any = view
        key = _largest(view)
        while isinstance(part := owner[key], dict) or (isinstance(part, list) and len(part) == 1):
            owner, key = part, _largest(part)
        # Half a patch or half a statement might still apply or run, and be wrong.
        owner[key] = (
            None if key in ("patch", "sql") or not isinstance(part, str | list) else part[: len(part) // 2]
        )
        cut += [str(key)] if str(key) not in cut else []
    if cut:
        view |= {"cut": cut, "truncated": True}
    return view


def _largest(container: Any) -> Any:
    keys = container if isinstance(container, dict) else range(len(container))
    return max(keys, key=lambda key: len(dumps(container[key])))
