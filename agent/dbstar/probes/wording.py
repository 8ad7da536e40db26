"""How findings name expressions, values and amounts."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from sqlglot import exp

from dbstar_profiling.figures import exact, readable

_LONGEST = 80


def label(node: exp.Expr) -> str:
    """An expression as a reader would write it: no quotes, no table names."""
    holder = exp.Paren(this=node.copy())
    for column in holder.find_all(exp.Column):
        column.set("table", None)
    for identifier in holder.find_all(exp.Identifier):
        identifier.set("quoted", False)
    for alias in list(holder.find_all(exp.Alias)):
        if alias.alias == alias.this.name:
            alias.replace(alias.this)
    for table in holder.find_all(exp.Table):
        table.set("alias", None)
    return _shortened(holder.this.sql(dialect="duckdb", comments=False))


def shown(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return repr(_shortened(value))
    if isinstance(value, dt.datetime) and value.time() == dt.time():
        return value.date().isoformat()
    if isinstance(value, float | Decimal):
        return readable(exact(value), digits=3, least_places=0)
    return f"{value:,}" if isinstance(value, int) and abs(value) >= 10_000 else str(value)


def listed(items: Iterable[str], last: str = "and") -> str:
    *first, final = items
    return f"{', '.join(first)} {last} {final}" if first else final


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"
