"""Checking that a grouped SELECT shows only what it groups by or aggregates."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.sql.functions import called, functions
from dbstar.sql.refusal import Refused, shorten
from dbstar.sql.render import render

_WRAPPERS = (exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)


def is_aggregate(node: exp.Expr, dialect: str) -> bool:
    """A call that folds a group's rows, with its FILTER or WITHIN GROUP; not one that has an OVER."""
    call = node
    while isinstance(call, _WRAPPERS):
        call = call.this
    name = called(call)
    if not (name in functions(dialect).aggregates if name else isinstance(call, exp.AggFunc)):
        return False
    while isinstance(node.parent, _WRAPPERS) and node.arg_key == "this":
        node = node.parent
    return not (isinstance(node.parent, exp.Window) and node.arg_key == "this")


def grouping_faults(select: exp.Select, sources: set[str], dialect: str) -> Iterator[Refused]:
    """For a qualified SELECT, whose FROM clause has the aliases `sources`. Silent where it can't be sure."""
    group = select.args.get("group")
    for clause, words in ((select.args.get("where"), "WHERE"), (group, "GROUP BY")):
        for node in _own_nodes([clause]):
            if is_aggregate(node, dialect) and all(c.table in sources for c in node.find_all(exp.Column)):
                advice = "use HAVING or a subquery" if words == "WHERE" else "group by plain values"
                yield Refused(
                    "group_by", f"{words} can't hold the aggregate {_show(node, dialect)}; {advice}.", node
                )
    shown = [*select.expressions, *(select.args.get(key) for key in ("having", "qualify", "order"))]
    if group is None and not any(is_aggregate(node, dialect) for node in _own_nodes(shown)):
        return
    if group and (
        group.args.get("all") or group.find(exp.Star, exp.Columns) or any(k.is_int for k in group.expressions)
    ):
        return
    keys = {_shape(key) for key in _keys(group)} if group else set()
    known = functions(dialect).callable

    def is_settled(node: exp.Expr) -> bool:
        # A UDF may be an aggregate.
        is_udf = isinstance(node, exp.Anonymous) and called(node) not in known
        return is_udf or isinstance(node, exp.Query) or is_aggregate(node, dialect) or _shape(node) in keys

    for part in filter(None, shown):
        for node in part.walk(prune=is_settled):
            if isinstance(node, exp.Column) and node.table in sources and not is_settled(node):
                message = f"The column {node.name} is neither aggregated nor in the GROUP BY; add it there"
                yield Refused("group_by", f"{message}, or aggregate it.", node)


def _own_nodes(parts: list[exp.Expr | None]) -> Iterator[exp.Expr]:
    for part in filter(None, parts):
        yield from part.walk(prune=lambda node: isinstance(node, exp.Query))


def _keys(node: exp.Expr) -> Iterator[exp.Expr]:
    yield node
    if isinstance(node, exp.Group | exp.Cube | exp.Rollup | exp.GroupingSets | exp.Tuple | exp.Paren):
        for child in node.iter_expressions():
            yield from _keys(child)


def _shape(node: exp.Expr) -> tuple[str, ...]:
    """Equal for expressions that differ only in brackets and case."""
    parts = (part for part in node.dfs() if not isinstance(part, exp.Paren))
    return tuple(part.key + (part.this.lower() if isinstance(part.this, str) else "") for part in parts)


def _show(node: exp.Expr, dialect: str) -> str:
    return shorten(render(node, dialect).replace('"', ""))
