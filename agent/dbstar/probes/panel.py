"""Runs every probe that applies to a query, and accounts for each."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dbstar.core.errors import Cancelled, DbstarError, LimitExceeded
from dbstar.core.findings import Check, Finding
from dbstar.probes.arithmetic import (
    average_of_ratios,
    division_by_zero,
    mixed_units,
    sum_of_balances,
    sum_of_distinct,
    sum_of_rates,
    tiny_denominator,
)
from dbstar.probes.dates import lag_gaps, last_day, outside_data, stale_source, unfinished_period
from dbstar.probes.filters import absent_value, contradiction, loose_or, missed_variant
from dbstar.probes.joins import fan_out, join_columns, join_condition, lost_rows, outer_join_undone
from dbstar.probes.nulls import dropped_nulls, not_in_nulls, null_comparison, nulls_first
from dbstar.probes.probe import CannotTell, Context, Probe
from dbstar.probes.result import duplicate_rows, empty_result, runs, ties_at_cut, unordered_limit
from dbstar.sql.analysis.blocks import Statement
from dbstar.sql.query import Query
from dbstar.warehouse.base import Result, Warehouse
from dbstar_profiling.catalog import QueryError
from dbstar_profiling.metadata import Metadata

if TYPE_CHECKING:
    from dbstar_profiling.analyzer import Analyzer

# Causes come before their symptoms, since the Router acts on the first finding.
PROBES: list[Probe[Any]] = [
    runs.PROBE,
    join_columns.PROBE,
    join_condition.PROBE,
    fan_out.PROBE,
    outer_join_undone.PROBE,
    lost_rows.PROBE,
    absent_value.PROBE,
    missed_variant.PROBE,
    contradiction.PROBE,
    loose_or.PROBE,
    null_comparison.PROBE,
    not_in_nulls.PROBE,
    dropped_nulls.PROBE,
    nulls_first.PROBE,
    division_by_zero.PROBE,
    mixed_units.PROBE,
    average_of_ratios.PROBE,
    sum_of_rates.PROBE,
    sum_of_balances.PROBE,
    sum_of_distinct.PROBE,
    tiny_denominator.PROBE,
    outside_data.PROBE,
    last_day.PROBE,
    unfinished_period.PROBE,
    stale_source.PROBE,
    lag_gaps.PROBE,
    unordered_limit.PROBE,
    ties_at_cut.PROBE,
    duplicate_rows.PROBE,
    empty_result.PROBE,
]

_THREADS = 4
_SEVERITIES = ("error", "warning", "note")


@dataclass
class ProbeReport:
    findings: list[Finding] = field(default_factory=list)
    """The gravest first."""
    checks: list[Check] = field(default_factory=list)


def run_probes(
    query: Query,
    warehouse: Warehouse,
    analyzer: Analyzer,
    *,
    metadata: Metadata,
    today: dt.date,
    result: Result | None = None,
    grain: Sequence[str] = (),
) -> ProbeReport:
    """Probe a guarded query. Without `result`, the query itself is run too, for its first rows.

    `grain` names the result columns that are meant to identify a row.
    """
    report = ProbeReport()
    reasons: list[str] = []
    with _noting_failure(reasons):
        context = Context(query, Statement(query), warehouse, analyzer, metadata, today, result, grain)
        for part in _run_all(context):
            report.findings += part.findings
            report.checks += part.checks
    if reasons:
        report.checks.append(Check("query_shape", "not_run", reasons[0]))
    report.findings.sort(key=lambda finding: _SEVERITIES.index(finding.severity))
    return report


def _run_all(context: Context) -> list[ProbeReport]:
    # The first probes fetch the result and the profile, which the others lean on.
    first = [_run(probe, context) for probe in PROBES[:2]]
    if context.query.dialect == "duckdb":
        return first + [_run(probe, context) for probe in PROBES[2:]]
    # A remote warehouse's time goes mostly in round trips, which can overlap.
    pool = ThreadPoolExecutor(_THREADS)
    try:
        running = [pool.submit(copy_context().run, _run, probe, context) for probe in PROBES[2:]]
        return first + [future.result() for future in running]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _run(probe: Probe[Any], context: Context) -> ProbeReport:
    subjects: list[Any] = []
    findings: dict[str, Finding] = {}
    reasons: list[str] = []
    with _noting_failure(reasons):
        subjects.extend(probe.subjects(context))
    for subject in subjects:
        with _noting_failure(reasons):
            for finding in probe.examine(context, subject):
                finding.check = probe.name
                findings.setdefault(finding.message, finding)
    has_failed = any(finding.blocks for finding in findings.values())
    checks = [Check(probe.name, "failed", probe.looks_at)] if has_failed else []
    # Listed even beside a failure: waiving that must not pass the part that was never checked.
    if reasons:
        checks.append(Check(probe.name, "not_run", reasons[0]))
    elif subjects and not has_failed:
        checks.append(Check(probe.name, "passed", probe.looks_at))
    return ProbeReport(list(findings.values()), checks)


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
