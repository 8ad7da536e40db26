"""The parts of a metric query, checked and turned into SQL the same way for every kind of metric."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from dbstar.core.calendar import UNITS
from dbstar.core.errors import StepError
from dbstar.dbt.metric_query import OPERATORS, MetricFilter
from dbstar.sql.parsing import parse_select
from dbstar.sql.render import identifier
from dbstar_profiling.catalog import Dialect, Table
from dbstar_profiling.naming.similarity import closest

_GRAINS = ("second", "minute", "hour", *UNITS)
_COMPARISONS = {"=": exp.EQ, "<>": exp.NEQ, "<": exp.LT, "<=": exp.LTE, ">": exp.GT, ">=": exp.GTE}
_NAMES_SHOWN = 30


def unknown_name(kind: str, name: str, known: Iterable[str]) -> StepError:
    nearest = closest(name, known, most=_NAMES_SHOWN, least=0)
    return StepError(
        f"There is no {kind} named {name!r}. "
        + (f"Use one of: {', '.join(nearest)}." if nearest else "There are none.")
    )


def split_grain(name: str, is_time: Mapping[str, bool]) -> tuple[str, str | None]:
    """`is_time` holds every dimension that the metrics share."""
    if name.lower() in is_time:
        return name.lower(), None
    dimension, _, grain = name.lower().rpartition("__")
    if not is_time.get(dimension):
        raise unknown_name("dimension of these metrics", name, is_time)
    if grain not in _GRAINS:
        raise unknown_name("time grain", grain, _GRAINS)
    return dimension, grain


def condition(subject: exp.Expr, part: MetricFilter, dialect: Dialect) -> exp.Expr:
    """The value joins the tree already parsed, so it is never template text and can't leave its place."""
    if part.operator not in OPERATORS:
        raise unknown_name("filter operator", part.operator, OPERATORS)
    value = _parse_value(part, dialect)
    subject = enclosed(subject)
    if part.operator in ("in", "not_in"):
        values = value.expressions if isinstance(value, exp.Tuple) else [value.unnest()]
        if not values or any(isinstance(item, exp.Null) for item in values):
            raise StepError(f"The list for {part.dimension} must hold one value or more, and no NULL.")
        test = exp.In(this=subject, expressions=values)
        return exp.Not(this=test) if part.operator == "not_in" else test
    if isinstance(value, exp.Tuple):
        raise StepError(
            f"The filter on {part.dimension} has a list of values; use the operator in or not_in."
        )
    if isinstance(value, exp.Null) and part.operator in ("=", "<>"):
        is_null = exp.Is(this=subject, expression=value)
        return is_null if part.operator == "=" else exp.Not(this=is_null)
    return _COMPARISONS[part.operator](this=subject, expression=enclosed(value))


def enclosed(node: exp.Expr) -> exp.Expr:
    """Safe to use as an operand."""
    is_operation = isinstance(node, exp.Binary | exp.Unary | exp.Predicate) and not isinstance(
        node, exp.Paren
    )
    return exp.Paren(this=node) if is_operation else node


def table_node(table: Table, dialect: Dialect) -> exp.Table:
    parts = [identifier(part, dialect) for part in reversed(table.reference)]
    return exp.Table(**dict(zip(("this", "db", "catalog"), parts, strict=False)))


def _parse_value(part: MetricFilter, dialect: Dialect) -> exp.Expr:
    advice = f"The value for {part.dimension} must be one SQL constant, such as 'text', 42 or CURRENT_DATE"
    try:
        values = sqlglot.parse(part.value, read=dialect)
    except (SqlglotError, RecursionError, ValueError):
        values = []
    value = values[0] if len(values) == 1 else None
    if not isinstance(value, exp.Condition | exp.Tuple | exp.Interval) or value.find(exp.Struct):
        raise StepError(f"{advice}, not {part.value[:100]}")
    if value.find(exp.Column, exp.Query, exp.Star, exp.Table, exp.Placeholder, exp.Parameter, exp.AggFunc):
        raise StepError(f"{advice}, with no column or query in it; put text in single quotes.")
    # Parsed again with its calls as written, since sqlglot may respell a call that it knows.
    verbatim: exp.Expr = parse_select(f"SELECT {part.value}", dialect, verbatim=True).selects[0]
    return verbatim
