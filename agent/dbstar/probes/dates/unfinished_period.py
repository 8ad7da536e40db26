"""A period that isn't over, or whose data stops early, set beside whole ones."""

from __future__ import annotations

import dataclasses
import datetime as dt
from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.calendar import DAY, UNITS, floor, following
from dbstar.core.findings import Finding
from dbstar.probes.dates.periods import (
    Dated,
    Period,
    dated,
    is_unusual_silence,
    periods,
    span_of,
    span_sql,
    today_of,
)
from dbstar.probes.probe import Context, Probe
from dbstar.probes.reading.rows import Rows
from dbstar.probes.uses import only_tests_presence
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.expressions import window_of
from dbstar.sql.analysis.lineage import BaseColumn, trace
from dbstar.sql.analysis.ranking import rankings, sort_keys
from dbstar_profiling.words import split_name

Grouping = tuple[Block, Dated]

_MEND = "Leave it out, or compare the same number of days."


def subjects(context: Context) -> Iterator[Period | Grouping]:
    yield from (period for period in periods(context) if period.start)
    for block in context.blocks:
        keys = [value for key in block.group_keys if (value := _period_key(block, key))]
        for value in keys:
            others = [other for other in keys if other.base == value.base]
            is_finest = value is min(others, key=lambda other: UNITS.index(other.unit))
            if is_finest and not all(other.is_cyclic for other in others):
                yield block, value
        for window in filter(None, map(window_of, block.find(exp.Lag, exp.Lead))):
            for key in sort_keys(block, window.args.get("order"))[:1]:
                stored = _period_key(block, key.expression) if trace(block, key.expression).base else None
                if stored and stored.origin.keeps_rows and not block.is_grouped:
                    yield block, stored


def _period_key(block: Block, key: exp.Expr) -> Dated | None:
    if isinstance(key, exp.LastDay) and not key.args.get("unit"):
        value = dated(block, key.this)
        return dataclasses.replace(value, unit="month") if value else None
    value = dated(block, key)
    if value and value.unit == "day":
        # A date column such as `order_month` holds periods already.
        value = dataclasses.replace(value, unit="".join(split_name(value.base.column.name)[-1:]))
    return value if value and value.unit in UNITS[1:] else None


def examine(context: Context, subject: Period | Grouping) -> Iterator[Finding]:
    return (
        _examine_period(context, subject)
        if isinstance(subject, Period)
        else _examine_grouping(context, *subject)
    )


def _reached(context: Context, base: BaseColumn, start: dt.datetime, end: dt.datetime) -> dt.datetime | None:
    """Where a period's data stops, if that is before its end."""
    span, today = span_of(context, base), today_of(context)
    if not span or not start <= span.last < end:
        return None
    if start <= today < end - DAY and span.last < today + DAY:
        return today + DAY
    last = following(span.last, "day")
    return last if is_unusual_silence(context, base, end - last) else None


def _examine_period(context: Context, period: Period) -> Iterator[Finding]:
    start, today = period.start, today_of(context)
    if start is None:
        return
    others = [other for other in periods(context) if other.base == period.base and other is not period]
    earlier = [
        other
        for other in others
        if other.start and other.end and other.end <= start + DAY and other.start < start
    ]
    end = period.end
    if end is None or today <= end <= today + DAY:
        # "Since the first of the month" is the current month, and is as long as what it is set beside.
        units = [unit for unit in UNITS[1:] if floor(today, unit) == start]
        matching = [
            u
            for u in units
            if any(other.start and other.end == following(other.start, u) for other in earlier)
        ]
        if not units:
            return
        end = following(start, (matching or units)[0])
    if not (reached := _reached(context, period.base, start, end)):
        return
    elapsed, length = (reached - start).days, max((end - start).days, 1)
    whole = [
        other
        for other in earlier
        if other.start and other.end and elapsed + 1 < (other.end - other.start).days <= 1.2 * length + 1
    ]
    named = Period(period.block, period.base, start, end, period.is_filter)
    if whole and not _matches_days(context) and not only_tests_presence(context, period.block):
        state, plain = f"has only {elapsed:,} of its {length:,} days", "is unfinished"
        rest = f", but is compared with the whole of {whole[0]}. {_MEND}"
        yield _finding(
            context, named, f"{state}{rest}", f"{plain}{rest}", 1 - elapsed / length, is_compared=True
        )
    elif reached > today:
        state = f"is unfinished: {elapsed:,} of its {length:,} days have begun."
        yield _finding(context, named, state, state, 1 - elapsed / length, is_compared=False)


def _examine_grouping(context: Context, block: Block, value: Dated) -> Iterator[Finding]:
    span, unit = span_of(context, value.base), value.unit or "day"
    if not span:
        return
    start, end = floor(span.last, unit), following(span.last, unit)
    filters = [period for period in periods(context) if period.base == value.base and period.is_filter]
    if (
        filters
        and any(period.end for period in filters)
        and all((p.end or start) <= start + DAY for p in filters)
    ):
        return
    if not (reached := _reached(context, value.base, start, end)) or _matches_days(context):
        return
    rows = Rows(block)
    moments = rows.read({"moment": rows.carry(value.origin.path, value.origin.expression)})
    sides = (
        f"SELECT moment FROM ({moments}) AS moments WHERE moment {test} '{start.date()}'"
        for test in (">=", "<")
    )
    if all(context.count(side, 1) for side in sides):
        elapsed, length = (reached - start).days, (end - start).days
        is_compared = not block.is_grouped or _compares_groups(context, block)
        rest = (
            f", but is compared with whole {unit}s. {_MEND}"
            if is_compared
            else f", unlike the {unit}s before it."
        )
        named = Period(block, value.base, start, end, True)
        state = f"has only {elapsed:,} of its {length:,} days{rest}"
        finding = _finding(context, named, state, "", 1 - elapsed / length, is_compared=is_compared)
        finding.schema_message = f"The last {unit} of {value.base} is unfinished{rest}"
        yield finding


def _matches_days(context: Context) -> bool:
    """Whether the query cuts its periods at the same day, as a month-to-date comparison does."""
    return any(
        isinstance(node, exp.Day | exp.DayOfMonth | exp.DayOfYear)
        or (isinstance(node, exp.Extract) and node.name.lower() in ("day", "doy", "dayofyear"))
        for block in context.blocks
        for test in block.find(exp.LT, exp.LTE)
        for node in test.left.walk()
    )


def _compares_groups(context: Context, grouped: Block) -> bool:
    """Whether the query itself sets the periods' totals against each other, rather than listing them."""

    def is_total(block: Block, node: exp.Expr) -> bool:
        origin = trace(block, node, quantity=True)
        return origin.block is grouped and isinstance(origin.expression, exp.Sum | exp.Count | exp.CountIf)

    for block in context.blocks:
        if any(is_total(block, call.this) for call in block.find(exp.Lag, exp.Lead, exp.Min)):
            return True
        if block is not grouped and any(is_total(block, call.this) for call in block.find(exp.Avg)):
            return True
        if sum(grouped in source.branches for source in block.sources) > 1:
            return True
    lowest = [r for r in rankings(context.statement) if r.cut and not r.keys[0].descending]
    return any(is_total(ranking.block, ranking.keys[0].expression) for ranking in lowest)


def _finding(
    context: Context, period: Period, state: str, plain: str, effect: float, *, is_compared: bool
) -> Finding:
    return context.finding(
        "warning" if is_compared else "note",
        period.block,
        f"The period {period} {state}",
        schema_message=f"The period {period} {plain}",
        evidence=span_sql(period.base),
        effect=effect,
        quotes=[period.base] if state != plain else [],
    )


PROBE = Probe("unfinished_period", "No unfinished period is compared with a whole one.", subjects, examine)
