"""Rewriting a value or a condition of a model in terms of the one source that it is computed from."""

from __future__ import annotations

from sqlglot import exp

from dbstar.dbt_tools.fix.build import Build
from dbstar.dbt_tools.fix.reading import Reading, value_of
from dbstar.sql.grouping import is_aggregate
from dbstar.sql.scope import Field, Output

# A total is NULL or negative only if one of its terms is, so the terms are where to look.
_SEEN_THROUGH = ("sum", "min", "max", "avg")


class _Opaque(Exception):
    pass


def at_source(build: Build, reading: Reading, value: exp.Expr | Field) -> tuple[str, exp.Expr] | None:
    """The source or seed, and the value for one of its rows. None if it takes more than one row of one."""
    sources: set[str] = set()

    def column(reading: Reading, field: Field | None) -> exp.Expr:
        last = list(reading.steps(field))[-1] if field else None
        if isinstance(last, Output):
            return formula(reading, value_of(last))
        owner = build.owner(last.relation.table) if last and last.relation and last.relation.table else None
        if last and owner and build.is_data(owner):
            sources.add(owner)
            return exp.column(last.name, quoted=True)
        upstream = build.reading(owner) if owner else None
        if last is None or upstream is None or upstream is reading:
            raise _Opaque
        return column(upstream, upstream.output(last.name))

    def formula(reading: Reading, node: exp.Expr) -> exp.Expr:
        if node.find(exp.Select, exp.Window, exp.Filter, exp.Distinct):
            raise _Opaque
        copy = exp.paren(node)
        for old, new in zip(
            node.find_all(exp.Column, bfs=False), list(copy.find_all(exp.Column, bfs=False)), strict=True
        ):
            alias = reading.aliased(old)
            new.replace(formula(reading, value_of(alias)) if alias else column(reading, reading.bound(old)))
        for call in [inner for inner in copy.walk() if is_aggregate(inner, build.dialect)]:
            if call.name.lower() not in _SEEN_THROUGH or len(call.expressions) != 1:
                raise _Opaque
            call.replace(exp.paren(call.expressions[0]))
        return copy

    try:
        found = column(reading, value) if isinstance(value, Field) else formula(reading, value)
    except (_Opaque, RecursionError):
        return None
    return (sources.pop(), found) if len(sources) == 1 else None
