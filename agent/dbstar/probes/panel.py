"""Runs every probe that applies to a query, and accounts for each."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from dbstar.core.background import in_background, in_parallel, results_of
from dbstar.core.checklist import Checklist
from dbstar.core.errors import Cancelled, DbstarError, LimitExceeded
from dbstar.core.findings import Finding
from dbstar.probes.arithmetic import (
    average_of_ratios,
    division_by_zero,
    lifetime_in_period,
    mixed_units,
    scaled_units,
    sum_of_balances,
    sum_of_distinct,
    sum_of_identifiers,
    sum_of_rates,
    tiny_denominator,
)
from dbstar.probes.dates import lag_gaps, last_day, mixed_zones, outside_data, stale_source, unfinished_period
from dbstar.probes.files import members
from dbstar.probes.filters import absent_value, contradiction, loose_or, missed_variant
from dbstar.probes.joins import fan_out, join_columns, join_condition, lost_rows, outer_join_undone
from dbstar.probes.nulls import dropped_nulls, not_in_nulls, null_comparison, nulls_first
from dbstar.probes.probe import CannotTell, Context, Probe
from dbstar.probes.question import (
    answer_shape,
    both_or_either,
    counted_quantity,
    different,
    direction,
    left_out,
    negation,
    skipped_metric,
    wrong_column,
    wrong_value,
)
from dbstar.probes.result import (
    duplicate_rows,
    empty_result,
    groups_of_one,
    runs,
    ties_at_cut,
    unordered_limit,
)
from dbstar.probes.rows import (
    carried_amount,
    deleted_rows,
    fanned_out_model,
    non_finite,
    past_versions,
    placeholders,
    repeated_rows,
    text_order,
)
from dbstar.sql.analysis.blocks import Statement
from dbstar.sql.query import Query
from dbstar.warehouse.base import Result, Warehouse
from dbstar_profiling.catalog import QueryError, Table
from dbstar_profiling.engines import ENGINES
from dbstar_profiling.metadata import Metadata

if TYPE_CHECKING:
    from dbstar_profiling.analyzer import Analyzer

# Causes come before their symptoms, since the Router acts on the first finding.
PROBES: list[Probe[Any]] = [
    runs.PROBE,
    join_columns.PROBE,
    join_condition.PROBE,
    past_versions.PROBE,
    repeated_rows.REDELIVERED,
    repeated_rows.BROKEN_KEY,
    deleted_rows.PROBE,
    carried_amount.PROBE,
    fanned_out_model.PROBE,
    fan_out.PROBE,
    outer_join_undone.PROBE,
    lost_rows.PROBE,
    members.PROBE,
    absent_value.PROBE,
    missed_variant.PROBE,
    contradiction.PROBE,
    loose_or.PROBE,
    negation.PROBE,
    both_or_either.PROBE,
    counted_quantity.PROBE,
    direction.PROBE,
    wrong_column.PROBE,
    wrong_value.PROBE,
    left_out.PROBE,
    text_order.PROBE,
    null_comparison.PROBE,
    not_in_nulls.PROBE,
    dropped_nulls.PROBE,
    nulls_first.PROBE,
    division_by_zero.PROBE,
    non_finite.PROBE,
    placeholders.PROBE,
    mixed_units.PROBE,
    scaled_units.PROBE,
    average_of_ratios.PROBE,
    sum_of_rates.PROBE,
    sum_of_balances.PROBE,
    sum_of_distinct.PROBE,
    sum_of_identifiers.PROBE,
    lifetime_in_period.PROBE,
    tiny_denominator.PROBE,
    outside_data.PROBE,
    last_day.PROBE,
    mixed_zones.PROBE,
    unfinished_period.PROBE,
    stale_source.PROBE,
    lag_gaps.PROBE,
    unordered_limit.PROBE,
    groups_of_one.PROBE,
    ties_at_cut.PROBE,
    duplicate_rows.PROBE,
    different.PROBE,
    skipped_metric.PROBE,
    answer_shape.PROBE,
    empty_result.PROBE,
]

_ABOUT_THE_RESULT = (runs.PROBE, duplicate_rows.PROBE, empty_result.PROBE)
# These compare the period asked for with the rest of the table, as a caller's own probes may.
_LOOK_BEYOND = (outside_data.PROBE, last_day.PROBE, unfinished_period.PROBE, stale_source.PROBE)
_SEVERITIES = ("error", "warning", "note")


@dataclass
class _Outcome:
    probe: Probe[Any]
    findings: list[Finding]
    reasons: list[str]
    """Why a part of it couldn't run."""
    is_judged: bool


def run_probes(
    query: Query,
    warehouse: Warehouse,
    analyzer: Analyzer,
    *,
    metadata: Metadata,
    today: dt.date,
    result: Result | None = None,
    grain: Sequence[str] = (),
    may_be_null: Collection[str] = (),
    question: str | None = None,
    extra: Sequence[Probe[Any]] = (),
    without: Collection[str] = (),
) -> Checklist:
    """Probe a guarded query. Without `result`, the query itself is run too, for its first rows.

    `grain` names the result columns that are meant to identify a row, and `may_be_null` those
    left undefined on purpose. With the `question` that the query answers, more can be checked.
    `extra` are the caller's own probes, and `without` names any whose concern it sees to itself.
    The gravest finding comes first.
    """
    report = Checklist()
    reasons: list[str] = []

    def new_context() -> Context:
        # What a semantic view is asked can't be read from the statement, and so not set beside the question.
        given = (metadata, today, result, grain, may_be_null, None if query.views else question)
        return Context(query, Statement(query), warehouse, analyzer, *given)

    with _noting_failure(reasons):
        context, probes = new_context(), [probe for probe in (*PROBES, *extra) if probe.name not in without]
        has_changed = _watch_for_change(context)
        outcomes = _run_with_stand_ins(probes, context)
        if has_changed():
            # The profile proves nothing of the rows that the query read.
            warehouse.refresh()
            context = new_context()
            again = zip(outcomes, _run_with_stand_ins(probes, context), strict=True)
            outcomes = [old if any(f.blocks for f in old.findings) else new for old, new in again]
        for outcome in outcomes:
            if outcome.is_judged:
                report.record(outcome.probe.name, outcome.findings, outcome.probe.looks_at)
            else:
                report.findings += outcome.findings
            if outcome.reasons:
                report.skip(outcome.probe.name, outcome.reasons[0])
        if any(finding.blocks for finding in report.findings):
            report.findings += [_period_note(table) for table in context.narrowing.conditions]
    for reason in dict.fromkeys(view.unchecked for view in query.views if view.unchecked):
        report.skip("semantic_view", reason)
    if reasons:
        report.skip("query_shape", reasons[0])
    report.findings.sort(key=lambda finding: _SEVERITIES.index(finding.severity))
    return report


def _watch_for_change(context: Context) -> Callable[[], bool]:
    """Gives a call that says whether a table is no longer as it was when the run began."""
    warehouse = context.warehouse
    tables = [table for table in context.query.tables if not table.is_view]
    if not tables:
        return lambda: False
    before = warehouse.versions(tables)
    if context.given_result is None or ENGINES[context.query.dialect].is_local:
        return lambda: warehouse.versions_now(tables) != before
    # The query has run already, so the round trip can overlap the probes.
    now = in_background(partial(warehouse.versions_now, tables))
    return lambda: results_of([now])[0] != before


def _run_with_stand_ins(probes: list[Probe[Any]], context: Context) -> list[_Outcome]:
    """The rows behind a semantic view are examined through SQL over its base tables."""
    if not context.query.stand_ins:
        return _run_all(probes, context)
    about_rows = [probe for probe in PROBES if probe not in _ABOUT_THE_RESULT]
    calls = [partial(_run_all, probes, context)]
    for query in context.query.stand_ins:
        parts = (context.warehouse, context.analyzer, context.metadata, context.today)
        calls.append(partial(_run_all, about_rows, Context(query, Statement(query), *parts, None, ())))
    outcomes, *others = in_parallel(calls)
    for other in (outcome for some in others for outcome in some):
        outcome = outcomes[probes.index(other.probe)]
        outcome.findings += other.findings
        outcome.reasons += other.reasons
        outcome.is_judged |= other.is_judged
    return outcomes


def _run_all(probes: list[Probe[Any]], context: Context) -> list[_Outcome]:
    # The first probes fetch the result and the profile, which the others lean on.
    first = [_run(probe, context) for probe in probes[:2]]
    if ENGINES[context.query.dialect].is_local:
        return first + [_run(probe, context) for probe in probes[2:]]
    # A remote warehouse's time goes mostly in round trips, which can overlap.
    return first + in_parallel([partial(_run, probe, context) for probe in probes[2:]])


def _period_note(table: Table) -> Finding:
    message = f"{table.name} is costly to read, so the checks looked only at the period that the query reads."
    return Finding("period_checked", "note", message, schema_message=message)


def _run(probe: Probe[Any], context: Context) -> _Outcome:
    context = context.kept_to_period(probe in PROBES and probe not in _LOOK_BEYOND)
    subjects: list[Any] = []
    findings: dict[str, Finding] = {}
    reasons: list[str] = []
    with _noting_failure(reasons):
        subjects.extend(probe.subjects(context))

    def examine(subject: Any) -> list[Finding]:
        found: list[Finding] = []
        with _noting_failure(reasons):
            found.extend(probe.examine(context, subject))
        return found

    calls = [partial(examine, subject) for subject in subjects]
    is_local = ENGINES[context.query.dialect].is_local
    for found in [call() for call in calls] if is_local or len(calls) < 2 else in_parallel(calls):
        for finding in found:
            finding.check = probe.name
            findings.setdefault(finding.message, finding)
    has_failed = any(finding.blocks for finding in findings.values())
    # A failure is listed beside what couldn't run: waiving it must not pass the part that was never checked.
    return _Outcome(probe, list(findings.values()), reasons, has_failed or bool(subjects and not reasons))


@contextmanager
def _noting_failure(reasons: list[str]) -> Iterator[None]:
    try:
        yield
    except (Cancelled, DbstarError):
        raise
    except (CannotTell, LimitExceeded) as error:
        reasons.append(str(error))
    except QueryError as error:
        reasons.append(f"Its query failed: {str(error).strip().partition(chr(10))[0]}")
    except Exception as error:
        # SQL has more shapes than any probe foresees, and one of them must not cost the answer.
        reasons.append(f"The query has a shape that it can't analyse ({type(error).__name__}: {error}).")
