"""The periods that a query selects or groups by, and the dates that its tables cover."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from sqlglot import exp

from dbstar.core.background import in_background
from dbstar.core.calendar import DAY, MONTHS, UNITS, as_moment, ceiling, following
from dbstar.probes.probe import Context
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.constraints import Constraint, constraints
from dbstar.sql.analysis.expressions import conjuncts, number
from dbstar.sql.analysis.lineage import BaseColumn, Origin, trace
from dbstar_profiling.catalog import QueryError, quote

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_CONVERSIONS = (exp.Cast, exp.TsOrDsToDate, exp.TsOrDsToTimestamp, exp.Date)
_PARTS: dict[type[exp.Expr], str] = {exp.Year: "year", exp.Quarter: "quarter", exp.Month: "month"}
_PREFIXES = {"4": "year", "7": "month", "10": "day"}
_ROWS_OF_A_DAILY_TABLE = 1000
_FORMATS = {"%Y": "year", "%Y-%M": "month", "%Y%M": "month", "%Y-%M-%D": "day"}


@dataclass(frozen=True)
class Dated:
    """A value that is a table's date or timestamp, or the period that it falls in."""

    origin: Origin
    base: BaseColumn
    unit: str | None
    """None for a moment as it is stored."""
    is_cyclic: bool = False
    """Whether it is a month's or a quarter's number, which recurs each year."""


@dataclass(frozen=True)
class Period:
    block: Block
    base: BaseColumn
    start: dt.datetime | None
    end: dt.datetime | None
    """The first moment after it."""
    is_filter: bool
    """False where it only picks the rows of one aggregate or branch."""

    def __str__(self) -> str:
        last = (self.end - dt.timedelta(microseconds=1)).date() if self.end else None
        if self.start and last:
            return f"{self.start.date()} to {last}" if self.start.date() != last else str(last)
        return f"from {self.start.date()}" if self.start else f"up to {last}"


class Span(NamedTuple):
    first: dt.datetime
    last: dt.datetime


def dated(block: Block, node: exp.Expr) -> Dated | None:
    origin, unit, is_cyclic = trace(block, node), None, False
    while step := _date_step(origin.expression):
        inner, step_unit, is_part = step
        # A cast to DATE leaves a longer period as it is.
        if unit is None or (unit == "day" and step_unit):
            unit, is_cyclic = step_unit, is_part and step_unit != "year"
        origin = origin.follow(inner)
    base = origin.base
    if not base or base.column.kind not in ("date", "timestamp", "text"):
        return None
    return Dated(origin, base, unit or ("day" if base.column.kind == "date" else None), is_cyclic)


def _date_step(node: exp.Expr) -> tuple[exp.Expr, str | None, bool] | None:
    """A date function's argument, the unit that it cuts to, and whether it gives only that unit's number."""
    if isinstance(node, exp.DateTrunc | exp.TimestampTrunc):
        unit = node.text("unit").lower()
        return (node.this, unit, False) if unit in UNITS else None
    if isinstance(node, exp.Extract):
        return (node.expression, node.name.lower(), True) if node.name.lower() in MONTHS else None
    if isinstance(node, exp.Anonymous) and node.name.lower() in ("date_part", "datepart"):
        unit = node.expressions[0].name.lower()
        return (node.expressions[-1], unit, True) if unit in MONTHS else None
    if type(node) in _PARTS:
        return node.this, _PARTS[type(node)], True
    if isinstance(node, exp.TimeToStr | exp.ToChar):
        written = node.text("format").upper().replace("YYYY", "%Y").replace("MM", "%M").replace("DD", "%D")
        return (node.this, _FORMATS[written], False) if written in _FORMATS else None
    if isinstance(node, exp.Left) or (isinstance(node, exp.Substring) and node.text("start") == "1"):
        unit = _PREFIXES.get(node.text("length") or node.text("expression"), "")
        text = (
            node.this.this
            if isinstance(node.this, exp.Cast) and node.this.is_type("text", "varchar")
            else node.this
        )
        return (text, unit, False) if unit else None
    if isinstance(node, exp.Cast) and not node.to.is_type(*exp.DataType.TEMPORAL_TYPES):
        return (node.this, None, False) if _date_step(node.this) else None
    if isinstance(node, _CONVERSIONS) and not node.args.get("format"):
        to_date = (
            node.to.is_type("date")
            if isinstance(node, exp.Cast)
            else not isinstance(node, exp.TsOrDsToTimestamp)
        )
        return node.this, "day" if to_date else None, False
    return None


def moment_of(context: Context, node: exp.Expr) -> dt.datetime | None:
    """The value of a constant. Anything beyond a literal is left to the engine's own arithmetic."""
    if literal := _literal(node):
        return as_moment(literal.name)
    sql, known = context.sql(node), context.once("moments", lambda: _computed_moments(context))
    return as_moment(known[sql] if sql in known else context.row(f"SELECT {sql} AS moment")[0])


def _literal(node: exp.Expr) -> exp.Literal | None:
    inner = node.this if isinstance(node, exp.Cast) and node.to.is_type("date") else node
    return inner if isinstance(inner, exp.Literal) else None


def _computed_moments(context: Context) -> dict[str, Any]:
    """All the statement's computed bounds, in one round trip."""
    sites = (site for block in context.blocks for site, _ in date_constraints(block))
    nodes = (node for site in sites for _, constraint in site for node in constraint.operands)
    bounds = list(dict.fromkeys(context.sql(node) for node in nodes if not _literal(node)))
    listed = ", ".join(f"{sql} AS moment_{number}" for number, sql in enumerate(bounds))
    try:
        return dict(zip(bounds, context.row(f"SELECT {listed}"), strict=True)) if bounds else {}
    except QueryError:
        return {}


def date_constraints(block: Block) -> Iterator[tuple[list[tuple[Dated, Constraint]], bool]]:
    """The constraints on dates in each set of conditions that hold together, and whether it filters rows."""
    branches = [node.this for node in block.find(exp.If, exp.CountIf)]
    branches += [node.expression.this for node in block.find(exp.Filter)]
    branches += [side for node in block.find(exp.Or) for side in (node.left, node.right)]
    sites = [(block.all_conditions, True), *((conjuncts(branch), False) for branch in branches)]
    for conditions, is_filter in sites:
        if usable := _on_dates(block, conditions):
            yield usable, is_filter


def _on_dates(block: Block, conditions: list[exp.Expr]) -> list[tuple[Dated, Constraint]]:
    found = [(dated(block, constraint.value), constraint) for constraint in constraints(conditions)]
    return [(value, c) for value, c in found if value and c.operands and _compares_dates(value, c)]


def _compares_dates(value: Dated, constraint: Constraint) -> bool:
    if value.base.column.kind != "text" or value.unit or isinstance(constraint.value, exp.Cast):
        return constraint.operator != "not in"
    return constraint.operator != "not in" and all(_ISO_DATE.match(node.name) for node in constraint.operands)


def periods(context: Context) -> list[Period]:
    def read() -> Iterator[Period]:
        if not context.warehouse.engine.is_local:
            # Every period is set beside its column's span, which needn't wait for the bounds.
            sites = (site for block in context.blocks for site, _ in date_constraints(block))
            for base in {value.base for site in sites for value, _ in site}:
                in_background(partial(span_of, context, base))
        for block in context.blocks:
            for site, is_filter in date_constraints(block):
                for column in dict.fromkeys(value.origin.expression for value, _ in site):
                    own = [pair for pair in site if pair[0].origin.expression == column]
                    cap = _filtered_end(context, block, own[0][0])
                    for start, end in _bounds(context, own):
                        if cap and start and start < cap:
                            end = min(end or cap, cap)
                        yield Period(block, own[0][0].base, start, end, is_filter)

    def dates_events(period: Period) -> bool:
        """Nothing need have ended or been deleted lately, so such dates don't show what a table covers."""
        table = context.described(period.base.table)
        ends = table.history and table.history.valid_to, table.deletion and table.deletion.column
        return period.base.column.name not in ends

    return context.once("periods", lambda: list(filter(dates_events, dict.fromkeys(read()))))


Bounds = tuple[dt.datetime | None, dt.datetime | None]


def _filtered_end(context: Context, block: Block, value: Dated) -> dt.datetime | None:
    """Where the filters on the way from the table to this block cut the same column off."""
    ends = []
    for passed in (block, *(hop.block for hop in value.origin.path)):
        own = [
            (other, constraint)
            for other, constraint in _on_dates(passed, passed.conditions)
            if other.origin.source is value.origin.source and other.base == value.base
        ]
        options = [end for _, end in _bounds(context, own)]
        if options and all(options):
            ends.append(max(filter(None, options)))
    return min(ends, default=None)


def _bounds(context: Context, own: list[tuple[Dated, Constraint]]) -> list[Bounds]:
    found: list[Bounds] = [(None, None)]
    for value, constraint in own:
        moments = [] if value.is_cyclic else [moment_of(context, node) for node in constraint.operands]
        options = [_interval(moment, constraint.operator, value.unit) for moment in moments if moment]
        found = [_overlap(bounds, option) for bounds in found for option in options] or found
    for value, constraint in own:
        count = number(constraint.operands[0]) if value.is_cyclic and len(constraint.operands) == 1 else None
        if count and value.unit and constraint.operator == "in" and 0 < count * MONTHS[value.unit] <= 12:
            month = (int(count) - 1) * MONTHS[value.unit] + 1
            years = [start for start, end in found if start and end == following(start, "year")]
            found = [
                _interval(start.replace(month=month, day=1), "in", value.unit) for start in years
            ] or found
    return [(start, end) for start, end in found if (start or end) and not (start and end and start >= end)]


def _interval(moment: dt.datetime, operator: str, unit: str | None) -> Bounds:
    at = ceiling(moment, unit) if unit else moment
    after = following(moment, unit) if unit else moment + dt.timedelta(microseconds=1)
    choices: dict[str, Bounds] = {">=": (at, None), ">": (after, None), "<": (None, at), "<=": (None, after)}
    return choices.get(operator, (moment, after))


def _overlap(first: Bounds, second: Bounds) -> Bounds:
    starts, ends = (list(filter(None, pair)) for pair in zip(first, second, strict=True))
    return max(starts, default=None), min(ends, default=None)


def _as_timestamp(base: BaseColumn) -> str:
    name = quote(base.column.name)
    return f"TRY_CAST({name} AS TIMESTAMP)" if base.column.kind == "text" else name


def span_sql(base: BaseColumn) -> str:
    value = _as_timestamp(base)
    return f"SELECT MIN({value}) AS earliest, MAX({value}) AS latest FROM {base.table.sql}"


def span_of(context: Context, base: BaseColumn) -> Span | None:
    profile = context.proven_column(base, "min", "max") if base.column.kind != "text" else None
    ends = (
        (profile.min, profile.max) if profile else context.once(("ends", base), partial(_ends, context, base))
    )
    first, last = map(as_moment, ends)
    return Span(first, last) if first and last else None


def _ends(context: Context, base: BaseColumn) -> tuple[Any, ...]:
    """Of the whole table where the engine has them at hand; else, if it is costly, of the period read."""
    sql, is_narrowed = span_sql(base), base.table in context.narrowing.conditions
    if is_narrowed and (size := context.warehouse.cost(sql)) is not None:
        is_narrowed = size > context.analyzer.options.sample_bytes
    return context.kept_to_period(is_narrowed).row(sql)


def is_unusual_silence(context: Context, base: BaseColumn, silence: dt.timedelta) -> bool:
    """Whether so long a stretch without rows is well beyond the column's usual spacing."""
    span = span_of(context, base)
    if not span or silence <= 4 * DAY:
        return False
    profile = context.proven_column(base, "distinct_count") if base.column.kind == "date" else None
    rows_a_day = (base.table.row_count or 0) / ((span.last - span.first).days + 1)
    if not profile and rows_a_day >= _ROWS_OF_A_DAILY_TABLE and context.analyzer.is_costly(base.table):
        # Counting its days would read all of it.
        return True
    sql = f"SELECT COUNT(DISTINCT CAST({_as_timestamp(base)} AS DATE)) FROM {base.table.sql}"
    days = int((profile.distinct_count if profile else context.row(sql)[0]) or 0)
    return days > 1 and silence > 3 * (span.last - span.first) / (days - 1)


def today_of(context: Context) -> dt.datetime:
    return dt.datetime.combine(context.today, dt.time())
