"""Fixes "now" for a run, and finds the filters whose dates depend on it."""

from __future__ import annotations

import datetime as dt
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

_PINNED = "dbstar_pinned"
_DATE_NAMES = {"current_date", "today", "curdate"}
_TIMESTAMP_NAMES = {
    "current_timestamp", "current_localtimestamp", "get_current_timestamp", "getdate", "localtimestamp",
    "now", "sysdate", "systimestamp", "transaction_timestamp",
}  # fmt: skip
_COMPARISONS: dict[type[exp.Expression], tuple[str, str]] = {
    exp.GTE: (">=", "<="),
    exp.GT: (">", "<"),
    exp.LTE: ("<=", ">="),
    exp.LT: ("<", ">"),
    exp.EQ: ("=", "="),
}


def pin_dates(tree: exp.Query, now: dt.datetime) -> exp.Query:
    """Replace each reading of the clock, so that every step and probe of a run sees the same instant."""
    tree = tree.copy()
    today = now.date().isoformat()
    for node in list(tree.find_all(exp.Func)):
        name = _function_name(node)
        if name in _DATE_NAMES:
            node.replace(_pinned(today, "DATE"))
        elif name in _TIMESTAMP_NAMES:
            node.replace(_pinned(f"{now:%Y-%m-%d %H:%M:%S}", "TIMESTAMPNTZ"))
        elif _is_age_today(node):
            node.set("expressions", [_pinned(today, "DATE"), *node.expressions])
    return tree


def _pinned(moment: str, kind: str) -> exp.Expression:
    pinned = exp.cast(exp.Literal.string(moment), kind)
    pinned.meta[_PINNED] = True
    return pinned


def reads_time_of_day(tree: exp.Expr) -> bool:
    return any(_function_name(node) in _TIMESTAMP_NAMES for node in tree.find_all(exp.Func))


def reads_clock(tree: exp.Expr) -> bool:
    clocks = _DATE_NAMES | _TIMESTAMP_NAMES
    return any(_function_name(node) in clocks or _is_age_today(node) for node in tree.find_all(exp.Func))


def _is_age_today(node: exp.Func) -> bool:
    """With one argument, DuckDB's AGE counts up to today."""
    return _function_name(node) == "age" and len(node.expressions) == 1


def _function_name(node: exp.Func) -> str:
    return (node.name if isinstance(node, exp.Anonymous) else node.sql_name()).lower()


def depends_on_today(node: exp.Expression) -> bool:
    return any(cast.meta.get(_PINNED) for cast in node.find_all(exp.Cast))


@dataclass
class Bound:
    subject: str
    operator: str
    value: exp.Expression
    group: int
    """Bounds that are ANDed together share a group."""


def relative_bounds(tree: exp.Query) -> list[Bound]:
    """Comparisons of a column with a constant that is computed from the pinned date."""
    bounds = []
    for node in tree.find_all(exp.Between, *_COMPARISONS, bfs=False):
        if isinstance(node, exp.Between):
            sides = [(node.this, ">=", node.args["low"]), (node.this, "<=", node.args["high"])]
        else:
            forward, backward = _COMPARISONS[type(node)]
            sides = [(node.this, forward, node.expression), (node.expression, backward, node.this)]
        top: Any = node
        while isinstance(top.parent, exp.And | exp.Paren):
            top = top.parent
        for subject, operator, value in sides:
            column = subject.find(exp.Column)
            if column and depends_on_today(value) and not value.find(exp.Column, exp.Query):
                name = column.name if subject.find(exp.Func) is None else _describe(subject, column.name)
                bounds.append(Bound(name, operator, value, id(top)))
    return bounds


def _describe(subject: exp.Expression, column: str) -> str:
    unit = subject.args.get("unit")
    if isinstance(subject, exp.Cast) or (unit is not None and unit.name.lower() == "day"):
        return column
    if unit is not None:
        return f"the {unit.name.lower()} of {column}"
    return subject.transform(
        lambda node: exp.column(node.name) if isinstance(node, exp.Column) else node
    ).sql()


def describe_periods(bounds: list[Bound], values: list[Any]) -> list[str]:
    """Say each group of bounds in words, given the values that they came to."""
    groups: dict[tuple[int, str], list[str]] = {}
    for bound, value in zip(bounds, values, strict=True):
        if isinstance(value, dt.datetime) and value.time() == dt.time():
            value = value.date()
        if bound.operator == "<" and type(value) is dt.date and not bound.subject.startswith("the "):
            phrase = f"through {value - dt.timedelta(days=1)}"
        else:
            word = {">=": "from", ">": "after", "<=": "up to", "<": "before", "=": "is"}[bound.operator]
            phrase = f"{word} {value}"
        groups.setdefault((bound.group, bound.subject), []).append(phrase)
    lines = (f"{_plain_subject(subject)} {' '.join(phrases)}" for (_, subject), phrases in groups.items())
    return [f"Period: {line}." for line in dict.fromkeys(lines)]


def _plain_subject(subject: str) -> str:
    if not subject.lower().startswith("metric_time"):
        return subject
    grain = subject.lower().partition("__")[2]
    return "the metric's date" if grain in ("", "day") else f"the start of the metric's {grain}"
