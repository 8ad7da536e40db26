"""LAG or LEAD over a series with missing periods, where the row before isn't the period before."""

from __future__ import annotations

import datetime as dt
from collections import Counter
from collections.abc import Iterator
from typing import Any

from sqlglot import exp

from dbstar.core.calendar import DAY, MONTHS, as_moment, floor, ordinal
from dbstar.core.findings import Finding
from dbstar.probes.dates.periods import dated
from dbstar.probes.probe import CannotTell, Context, Probe
from dbstar.probes.reading.leaders import partition_by
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label, shown
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.expressions import window_of
from dbstar.sql.analysis.lineage import base_columns, trace
from dbstar.sql.analysis.ranking import sort_keys
from dbstar_profiling.words import word_forms

Subject = tuple[Block, exp.Window, list[exp.Expr]]

_PERIOD_WORDS = {"year", "yr", "quarter", "qtr", "month", "week", "day", "period", "date", "ym"}
_REGULAR = 0.6
"""Plain dates form a series, rather than a list of events, if this share of them are one step apart."""


def subjects(context: Context) -> Iterator[Subject]:
    for block in context.blocks:
        calls = block.find(exp.Lag, exp.Lead)
        for window in filter(None, map(window_of, calls)):
            window = _spelt_out(block, window)
            keys = [key.expression for key in sort_keys(block, window.args.get("order"))]
            # A query that fetches the neighbouring period itself is measuring or minding the gaps.
            minds_gaps = any(block.resolve(call.this) in keys for call in calls)
            if (
                window.args.get("order")
                and len(keys) <= 2
                and not minds_gaps
                and all(_is_period(block, key) for key in keys)
            ):
                yield block, window, keys


def _spelt_out(block: Block, window: exp.Window) -> exp.Window:
    named = {other.name: other for other in block.select.args.get("windows") or []}
    return window if window.args.get("order") else named.get(window.alias, window)


def _is_period(block: Block, key: exp.Expr) -> bool:
    value = dated(block, key)
    if value and value.unit:
        return True
    return bool((word_forms(key.name) | word_forms(trace(block, key).expression.name)) & _PERIOD_WORDS)


def examine(context: Context, subject: Subject) -> Iterator[Finding]:
    block, window, keys = subject
    parts = {f"part_{n}": block.resolve(part) for n, part in enumerate(window.args.get("partition_by") or [])}
    columns = {f"period_{n}": key for n, key in enumerate(keys, 1)}
    rows = Rows(block)
    rows.select.set("qualify", None)
    names = ", ".join(columns)
    over = f"OVER ({partition_by(list(parts))}ORDER BY {names})"
    earlier = ", ".join(f"LAG({name}) {over} AS before_{name}" for name in columns)
    pairs = ", ".join([*(f"before_{name}" for name in columns), *columns])
    steps = (
        f"SELECT {pairs}, COUNT(*) AS row_count FROM (SELECT {names}, {earlier} "
        f"FROM ({rows.returned({**parts, **columns})}) "
        f"AS series) AS steps WHERE before_period_1 IS NOT NULL AND period_1 IS NOT NULL GROUP BY {pairs}"
    )
    result = context.fetch(f"{steps} ORDER BY {pairs}")
    found = result.rows
    stated = dated(block, keys[-1])
    name = " ".join([keys[-1].name, trace(block, keys[-1]).expression.name])
    is_cut = stated is not None and trace(block, keys[-1]).base is None
    unit = stated.unit if stated and is_cut else None
    lengths = _lengths([(row[: len(keys)], row[len(keys) : -1]) for row in found], unit, name)
    sizes = Counter[int]()
    for length, row in zip(lengths or [], found, strict=False):
        sizes[length] += int(row[-1])
    gaps, total = sum(count for length, count in sizes.items() if length > 1), sizes.total()
    if lengths and not gaps and result.truncated and unit:
        raise CannotTell("The series has too many periods to look at each.")
    if not gaps or not lengths or (unit in (None, "day") and _are_events(found, sizes, unit)):
        return
    example = next(row for length, row in zip(lengths, found, strict=True) if length > 1)
    jump = " to ".join(
        "-".join(str(part) if isinstance(part, int) else shown(part) for part in side)
        for side in (example[: len(keys)], example[len(keys) : -1])
    )
    start = f"LAG or LEAD takes the neighbouring row, but {label(keys[-1])} skips periods"
    advice = "Join on the period before, or fill the gaps from a calendar."
    yield context.finding(
        "warning",
        block,
        f"{start} in {gaps:,} of {total:,} steps, such as {jump}. {advice}",
        schema_message=f"{start}. {advice}",
        evidence=f"{steps} ORDER BY {pairs}",
        effect=gaps / total,
        quotes=[base for key in keys for base in base_columns(block, key)],
    )


Step = tuple[tuple[Any, ...], tuple[Any, ...]]


def _lengths(steps: list[Step], unit: str | None, name: str) -> list[int] | None:
    """How many periods each step spans; None if the values aren't periods."""
    values = {value for step in steps for value in step}
    if any(None in value for value in values) or not values:
        return None
    if all(len(value) == 2 for value in values):
        if not all(str(part).isdigit() for value in values for part in value):
            return None
        per_year = (
            4
            if unit == "quarter" or word_forms(name) & {"quarter", "qtr"}
            else 52
            if "week" in word_forms(name)
            else 12
        )
        places = {value: int(value[0]) * per_year + int(value[1]) for value in values}
    elif all(str(value[0]).isdigit() and int(value[0]) < 10_000 for value in values):
        places = {value: int(value[0]) for value in values}
    else:
        moments = {value: moment for value in values if (moment := as_moment(value[0]))}
        if len(moments) < len(values):
            return None
        unit = unit or _unit_of(list(moments.values()))
        places = {value: ordinal(moment, unit) for value, moment in moments.items()}
    return [places[after] - places[before] for before, after in steps]


def _unit_of(moments: list[dt.datetime]) -> str:
    """The longest period that every date begins, or that every date ends."""
    for unit in reversed(MONTHS):
        if any(
            all(floor(moment + shift, unit) == moment + shift for moment in moments)
            for shift in (0 * DAY, DAY)
        ):
            return unit
    return "week" if len({moment.weekday() for moment in moments}) == 1 else "day"


def _are_events(found: list[tuple[Any, ...]], sizes: Counter[int], unit: str | None) -> bool:
    """Whether daily values are those of events or of working days, which nobody expects on every day."""
    moments = [as_moment(row[n]) for row in found for n in (0, 1)] if len(found[0]) == 3 else []
    days = [moment for moment in moments if moment]
    if not days or _unit_of(days) != "day":
        return False
    if len(set(days)) >= 10 and all(day.weekday() < 5 for day in days):
        return True
    return unit is None and (
        sizes[1] < _REGULAR * sizes.total() or any(day.time() != dt.time() for day in days)
    )


PROBE = Probe("lag_gaps", "LAG and LEAD step over no missing period.", subjects, examine)
