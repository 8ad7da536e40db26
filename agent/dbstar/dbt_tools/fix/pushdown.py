"""Rewriting a value or a condition of a model in terms of the one source that it is computed from."""

from __future__ import annotations

from sqlglot import exp

from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.lineage import value_in
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.lineage import trace
from dbstar.sql.grouping import is_aggregate

# A total is NULL or negative only if one of its terms is, so the terms are where to look.
_SEEN_THROUGH = (exp.Sum, exp.Min, exp.Max, exp.Avg)


class _Opaque(Exception):
    pass


def at_source(build: Build, block: Block, value: exp.Expr) -> tuple[str, exp.Expr] | None:
    """The source or seed, and the value for one of its rows. None if it takes more than one row of one."""
    sources: set[str] = set()

    def column(block: Block, node: exp.Expr) -> exp.Expr:
        origin = trace(block, node)
        if not isinstance(origin.expression, exp.Column):
            return formula(origin.block, origin.expression)
        base = origin.base
        owner = build.owner(base.table) if base else None
        if base and owner and build.is_data(owner):
            sources.add(owner)
            return exp.column(base.column.name, quoted=True)
        upstream = value_in(build, owner, base.column.name) if base and owner else None
        if upstream is None or upstream.block.statement is block.statement:
            raise _Opaque
        return column(upstream.block, upstream.expression)

    def formula(block: Block, node: exp.Expr) -> exp.Expr:
        if node.find(exp.Select, exp.Window, exp.Filter, exp.Distinct):
            raise _Opaque
        copy = exp.paren(node.unalias())
        for read in list(copy.find_all(exp.Column)):
            read.replace(column(block, read))
        for call in [inner for inner in copy.walk() if is_aggregate(inner, build.dialect)]:
            if not isinstance(call, _SEEN_THROUGH) or call.expressions:
                raise _Opaque
            call.replace(exp.paren(call.this))
        return copy

    try:
        found = formula(block, value)
    except (_Opaque, RecursionError):
        return None
    return (sources.pop(), found) if len(sources) == 1 else None
