"""Constants that a query keeps in a one-row CTE, written out in the comparisons that use them."""

from __future__ import annotations

from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from dbstar.sql.analysis.expressions import is_constant, own_nodes

_LONGEST = 100
"""In nodes. Each CTE of a chain can double a value's length."""


def inline_parameters(root: exp.Expr) -> None:
    """Turn `day <= params.last_day` into `day <= DATE '2025-03-31'`, which probes can read."""
    if all(select.args.get("from_") for select in root.find_all(exp.Select)):
        return
    known: dict[int, dict[str, exp.Expr]] = {}
    for scope in traverse_scope(root):
        select = scope.expression
        if not isinstance(select, exp.Select):
            continue
        values = _values_in(scope, known)
        _write_out(select, values)
        reads_constants = all(
            isinstance(source, Scope) and id(source.expression) in known
            for _, source in scope.selected_sources.values()
        )
        is_plain = {key for key, part in select.args.items() if part} <= {"expressions", "from_", "joins"}
        if reads_constants and is_plain and not scope.outer_columns and not select.find(exp.Explode):
            items = {item.alias_or_name: _filled(item.unalias(), values) for item in select.selects}
            if not any(join.args.get("on") for join in select.args.get("joins") or []):
                known[id(select)] = {name: value for name, value in items.items() if _is_usable(value)}


def _values_in(scope: Scope, known: dict[int, dict[str, exp.Expr]]) -> dict[int, exp.Expr]:
    """The constant that each of a SELECT's columns and subqueries stands for, if it stands for one."""
    joins = scope.expression.args.get("joins") or []
    if any(join.side in ("RIGHT", "FULL") for join in joins):
        return {}
    optional = {join.alias_or_name for join in joins if join.side}
    found = {}
    for node in own_nodes(scope.expression):
        if isinstance(node, exp.Column) and node.table not in optional:
            source = scope.sources.get(node.table)
            if isinstance(source, Scope) and (value := known.get(id(source.expression), {}).get(node.name)):
                found[id(node)] = value
        elif isinstance(node, exp.Subquery) and not isinstance(node.parent, exp.From | exp.Join | exp.In):
            items = list(known.get(id(node.this), {}).values())
            if len(items) == len(node.selects) == 1:
                found[id(node)] = items[0]
    return found


def _filled(node: exp.Expr, values: dict[int, exp.Expr]) -> exp.Expr:
    holder = exp.Paren(this=node.copy())
    for own, twin in list(zip(node.walk(), holder.this.walk(), strict=True)):
        if value := values.get(id(own)):
            twin.replace(value.copy())
    filled: exp.Expr = holder.this
    return holder if isinstance(filled, exp.Binary | exp.Predicate | exp.Unary) else filled


def _is_usable(value: exp.Expr) -> bool:
    return is_constant(value) and not value.find(exp.Null) and sum(1 for _ in value.walk()) <= _LONGEST


def _write_out(select: exp.Select, values: dict[int, exp.Expr]) -> None:
    uses = [
        (node, test)
        for node in own_nodes(select)
        if id(node) in values
        and isinstance(test := node.find_ancestor(exp.Predicate, exp.Select), exp.Predicate)
    ]
    # One that is tested on its own is a switch, as in `p.region = 'all' OR region = p.region`.
    switches = {node for node, test in uses if is_constant(_filled(test, values))}
    for node, _ in uses:
        if node not in switches:
            node.replace(values[id(node)].copy())
