"""What has changed under a saved question since it was verified, and that no probe could know."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from dbstar.answer import PlannedStep
from dbstar.core.errors import StepError
from dbstar.core.findings import Finding, Severity
from dbstar.dbt.metric_query import MetricQuery
from dbstar.loop.state import Attempt
from dbstar.saved.recipe import KnownTable, Recipe
from dbstar.sql.lineage import columns_used
from dbstar.sql.query import Query
from dbstar.workspace import Workspace
from dbstar_profiling.catalog import Catalog, Column, Table, kind_of

SCHEMA_DRIFT, METRIC_DRIFT, DATA_DRIFT = "schema_drift", "metric_drift", "data_drift"
STALE_SOURCE = "stale_source"
DRIFT_CHECKS = frozenset({SCHEMA_DRIFT, METRIC_DRIFT, "glossary"})
FRESHNESS_CHECKS = frozenset({STALE_SOURCE, "outside_data"})
OF_THE_DATA = FRESHNESS_CHECKS | {DATA_DRIFT}


def known_tables(query: Query) -> dict[str, KnownTable]:
    used = columns_used(query)
    return {
        table.name: KnownTable(
            {column.name: column.type for column in table.columns if (table.name, column.name) in used},
            [column.name for column in table.columns if (table.name, column.name) not in used],
        )
        for table in query.tables
    }


def metric_definitions(steps: Sequence[PlannedStep], workspace: Workspace) -> dict[str, str]:
    names: set[str] = set()
    for step in steps:
        if step.language == "metric":
            with suppress(StepError):
                names |= {name.lower() for name in MetricQuery.from_json(step.code).metrics}
    metrics = workspace.metadata.metrics if names else []
    return {metric.name: metric.definition for metric in metrics if metric.name.lower() in names}


def check_drift(recipe: Recipe, attempt: Attempt, workspace: Workspace) -> None:
    """For steps that still run."""
    verified = recipe.verified
    if verified.tables:
        changes = [*_changed_types(recipe, attempt.query, workspace.catalog)]
        if not recipe.is_edited("steps"):
            changes += _lost_columns(recipe, attempt.query, workspace.catalog)
        attempt.record(SCHEMA_DRIFT, changes, "The columns read are as they were when verified.")
    if verified.metrics:
        changes = [*_changed_metrics(recipe, workspace)]
        attempt.record(METRIC_DRIFT, changes, "The metrics are defined as they were when verified.")
    if verified.run:
        _escalate_late_data(recipe, attempt)


def explain_failure(recipe: Recipe, workspace: Workspace) -> list[Finding]:
    """For steps that no longer run."""
    findings = []
    catalog = workspace.catalog
    for name, known in recipe.verified.tables.items():
        if (table := find_table(name, catalog)) is None:
            findings.append(_finding("error", f"The table {name} is gone, or can no longer be read."))
            continue
        new = ", ".join(column.name for column in new_columns(known, table)[:5])
        for column in gone_columns(known, table):
            message = f"The column {name}.{column} is gone" + (f"; new in that table: {new}." if new else ".")
            findings.append(_finding("error", message))
    return [*findings, *_changed_types(recipe, None, catalog), *_changed_metrics(recipe, workspace)]


def find_table(name: str, catalog: Catalog) -> Table | None:
    """A table's name grows or shrinks as others of the same name come and go."""
    return catalog.get(name) or catalog.get(name.rpartition(".")[2])


def gone_columns(known: KnownTable, table: Table) -> list[str]:
    return [name for name in known.reads if table.column(name) is None]


def new_columns(known: KnownTable, table: Table) -> list[Column]:
    old = {name.lower() for name in (*known.reads, *known.others)}
    return [column for column in table.columns if column.name.lower() not in old]


def _tables_read(recipe: Recipe, query: Query | None, catalog: Catalog) -> Iterator[tuple[KnownTable, Table]]:
    for name, known in recipe.verified.tables.items():
        read = [t for t in query.tables if t.name.lower().endswith(f".{name.lower()}")] if query else []
        table = read[0] if len(read) == 1 else find_table(name, catalog)
        if table and (query is None or table.name in {other.name for other in query.tables}):
            yield known, table


def _changed_types(recipe: Recipe, query: Query | None, catalog: Catalog) -> Iterator[Finding]:
    used = columns_used(query) if query else None
    for known, table in _tables_read(recipe, query, catalog):
        for name, was in known.reads.items():
            column = table.column(name)
            if column and column.type != was and (used is None or (table.name, column.name) in used):
                message = f"The type of {table.name}.{name} has changed from {was} to {column.type}."
                yield _finding("note" if _means_the_same(was, column.type) else "warning", message)


def _lost_columns(recipe: Recipe, query: Query, catalog: Catalog) -> Iterator[Finding]:
    """A star, or a name that now finds another table's column, hides the loss from the guard."""
    for known, table in _tables_read(recipe, query, catalog):
        for name in gone_columns(known, table):
            yield _finding("warning", f"The column {table.name}.{name} is gone.")


def _means_the_same(was: str, now: str) -> bool:
    kind = kind_of(was)
    if kind != kind_of(now):
        return False
    if kind == "decimal":
        scales = [re.search(r", ?(\d+)\)", name) for name in (was, now)]
        return bool(scales[0] and scales[1] and int(scales[1][1]) >= int(scales[0][1]))
    return kind in ("integer", "text", "float")


def _changed_metrics(recipe: Recipe, workspace: Workspace) -> Iterator[Finding]:
    current = metric_definitions(recipe.plan.steps, workspace)
    for name, was in recipe.verified.metrics.items():
        if name in current and current[name] != was:
            message = (
                f"The definition of the metric {name} has changed. It was: {was}. It is: {current[name]}."
            )
            yield Finding(METRIC_DRIFT, "warning", message)
        elif name not in current and not recipe.is_edited("steps"):
            yield Finding(METRIC_DRIFT, "error", f"The metric {name} is gone.")


def _escalate_late_data(recipe: Recipe, attempt: Attempt) -> None:
    """To someone at the keyboard, late data is a caveat. Nobody is there to read one on a schedule."""
    for finding in attempt.findings:
        if finding.severity == "note" and finding.check in FRESHNESS_CHECKS - set(recipe.verified.caveats):
            finding.severity = "warning"
            finding.message += " This was not so when the question was verified."
            for check in attempt.checks:
                if check.name == finding.check and check.outcome == "passed":
                    check.outcome = "failed"


def _finding(severity: Severity, message: str) -> Finding:
    return Finding(SCHEMA_DRIFT, severity, message)
