"""Rewrites bracketed groups of joins, so that a FROM clause is a plain list of sources."""

from __future__ import annotations

from sqlglot import exp


def _holds_joins(node: exp.Expr) -> bool:
    if isinstance(node, exp.Subquery) and not node.alias and not isinstance(node.this, exp.Select):
        return _holds_joins(node.this) or bool(node.args.get("joins"))
    return not isinstance(node, exp.Select) and bool(node.args.get("joins"))


def _opened(node: exp.Expr) -> tuple[exp.Expr, list[exp.Join]]:
    """A bracketed group of joins as its first source and the joins that follow."""
    joins = list(node.args.get("joins") or [])
    node.set("joins", None)
    if isinstance(node, exp.Subquery) and _holds_joins(node):
        first, inner = _opened(node.this)
        return first, inner + joins
    return node, joins


def remove_join_brackets(select: exp.Select) -> None:
    start = select.args.get("from_")
    pending, joins = list(select.args.get("joins") or []), []
    if start and _holds_joins(start.this):
        first, inner = _opened(start.this)
        start.set("this", first)
        pending = inner + pending
    while pending:
        join = pending.pop(0)
        if _holds_joins(join.this) and not any(inner.side for inner in join.find_all(exp.Join)):
            first, inner = _opened(join.this)
            if on := join.args.get("on"):
                inner[-1].on(on, copy=False)
            pending = [exp.Join(this=first, kind="CROSS"), *inner, *pending]
        else:
            joins.append(join)
    select.set("joins", joins or None)
    for number, join in enumerate(joins):
        if _holds_joins(join.this):
            _make_subquery(select, join, f"_joined_{number}")


def _make_subquery(select: exp.Select, join: exp.Join, name: str) -> None:
    """An outer join to a group can't be opened up, so the group becomes a subquery."""
    first, joins = _opened(join.this)
    inner = exp.Select(joins=joins).from_(first, copy=False)
    remove_join_brackets(inner)
    members = {node.this.alias_or_name for node in (inner.args["from_"], *inner.args["joins"])}
    join.set("this", exp.null())
    outputs: dict[str, exp.Expr] = {}
    for column in list(select.find_all(exp.Column)):
        if column.table in members:
            output = f"{column.table}_{column.name}"
            outputs.setdefault(output, exp.alias_(column, output, quoted=True))
            column.replace(exp.column(output, name, quoted=True))
    inner.set("expressions", list(outputs.values()) or [exp.Literal.number(1)])
    join.set("this", inner.subquery(exp.to_identifier(name, quoted=True), copy=False))
