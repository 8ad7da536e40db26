"""The Verifier's probes, on a model's compiled SQL."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence

from dbstar.core.checklist import Checklist
from dbstar.core.errors import StepError
from dbstar.core.findings import Finding
from dbstar.dbt_tools.survey.claims import folded
from dbstar.probes import run_probes
from dbstar.sql.dates import pin_dates, reads_clock
from dbstar.sql.guard import parse_select
from dbstar.sql.query import Query
from dbstar.sql.render import render
from dbstar.workspace import Workspace

# These are about what a reader would conclude from an answer today, and a model answers no question.
_ABOUT_ANSWERS = ("unfinished_period", "stale_source", "tiny_denominator", "outside_data", "fanned_out_model")


def guarded(workspace: Workspace, sql: str) -> Query:
    verdict = workspace.guard.check(sql)
    if verdict.query is None:
        raise StepError("The guard can't take its SQL: " + " ".join(f.message for f in verdict.findings))
    return verdict.query


def with_clock_stopped(workspace: Workspace, sql: str) -> Query:
    query = guarded(workspace, sql)
    if not reads_clock(query.tree):
        return query
    tree = pin_dates(parse_select(query.sql, query.dialect, verbatim=True), dt.datetime.now(workspace.zone))
    return guarded(workspace, render(tree, query.dialect))


def probe_model(workspace: Workspace, query: Query, key: Sequence[str]) -> Checklist:
    """`key` is expected not to repeat."""
    report = run_probes(
        query,
        workspace.warehouse,
        workspace.analyzer,
        metadata=workspace.metadata,
        today=workspace.today(),
        grain=key if folded(key) <= folded(query.tree.named_selects) else [],
    )
    return Checklist(
        checks=[check for check in report.checks if check.name not in _ABOUT_ANSWERS],
        findings=[finding for finding in report.findings if _is_about_model(finding)],
    )


def _is_about_model(finding: Finding) -> bool:
    is_unit_reminder = (finding.check, finding.severity) == ("scaled_units", "note")
    return finding.check not in _ABOUT_ANSWERS and not is_unit_reminder
