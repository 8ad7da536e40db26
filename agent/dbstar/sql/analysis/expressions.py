"""Small questions about one expression."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sqlglot import exp

_ROUNDINGS = (exp.Paren, exp.Alias, exp.Cast, exp.Round)


def unwrap(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren | exp.Alias):
        node = node.this
    return node


def own_nodes(node: exp.Expr) -> Iterator[exp.Expr]:
    """The node and all below it, without entering a subquery."""
    return node.walk(bfs=False, prune=lambda child: child is not node and isinstance(child, exp.Query))


def own_columns(node: exp.Expr) -> list[exp.Column]:
    if isinstance(node, exp.Query):
        return []
    return [child for child in own_nodes(node) if isinstance(child, exp.Column)]


def conjuncts(node: exp.Expr | None) -> list[exp.Expr]:
    return _operands(node, exp.And)


def disjuncts(node: exp.Expr | None) -> list[exp.Expr]:
    return _operands(node, exp.Or)


def _operands(node: exp.Expr | None, connector: type[exp.Connector]) -> list[exp.Expr]:
    found, pending = [], [node] if node else []
    while pending:
        current = unwrap(pending.pop())
        if isinstance(current, connector):
            pending += [current.right, current.left]
        elif _is_truth_test(current):
            pending.append(current.this)
        else:
            found.append(current)
    return found


def _is_truth_test(node: exp.Expr) -> bool:
    """Whether it is `x IS TRUE`, which keeps the rows that `x` does. Translating COUNT_IF writes one."""
    return isinstance(node, exp.Is) and node.expression == exp.true() and not node.args.get("negate")


def is_constant(node: exp.Expr) -> bool:
    return node.find(exp.Column, exp.Query, exp.AggFunc, exp.Window, exp.Star, exp.Rand) is None


def is_negated(node: exp.Expr) -> bool:
    """Whether a predicate has a NOT on it, in either of the ways the parser records one."""
    negated, parent = bool(node.args.get("negate")), node.parent
    while isinstance(parent, exp.Paren | exp.Not | exp.Escape):
        negated ^= isinstance(parent, exp.Not)
        parent = parent.parent
    return negated


def window_of(call: exp.Expr) -> exp.Window | None:
    while isinstance(call.parent, exp.Filter | exp.IgnoreNulls | exp.RespectNulls | exp.WithinGroup):
        call = call.parent
    return call.parent if isinstance(call.parent, exp.Window) and call.arg_key == "this" else None


def has_aggregate(node: exp.Expr) -> bool:
    if isinstance(node, exp.Query):
        return False
    return any(isinstance(child, exp.AggFunc) and not window_of(child) for child in own_nodes(node))


def number(node: exp.Expr) -> float | None:
    node = unwrap(node)
    return float(node.to_py()) if node.is_number else None


def core(node: exp.Expr) -> exp.Expr:
    """The quantity itself, without casts, rounding, constant factors and stand-ins for NULL or zero."""
    while True:
        if isinstance(node, (*_ROUNDINGS, exp.Nullif)) or (
            isinstance(node, exp.Coalesce) and all(map(is_constant, node.expressions))
        ):
            node = node.this
        elif isinstance(node, exp.Mul | exp.Div) and is_constant(node.right):
            node = node.left
        elif isinstance(node, exp.Mul) and is_constant(node.left):
            node = node.right
        else:
            return node


def outcomes(node: exp.Expr) -> list[exp.Expr]:
    """What a CASE or IF can come to; anything else comes to itself."""
    node = unwrap(node)
    if isinstance(node, exp.Case):
        branches = [*(branch.args["true"] for branch in node.args["ifs"]), node.args.get("default")]
    elif isinstance(node, exp.If):
        branches = [node.args["true"], node.args.get("false")]
    else:
        return [node]
    return [outcome for branch in branches if branch for outcome in outcomes(branch)]


def value_columns(node: exp.Expr) -> list[exp.Column]:
    """The columns that an expression's value is made of, leaving out those that only choose a branch."""
    node = unwrap(node)
    if isinstance(node, exp.Column):
        return [node]
    if isinstance(node, exp.Query | exp.Predicate | exp.Connector):
        return []
    parts = outcomes(node) if isinstance(node, exp.Case | exp.If) else node.iter_expressions()
    return [column for part in parts for column in value_columns(part)]


def as_ratio(node: exp.Expr) -> exp.Div | None:
    """The division that an expression amounts to, where the divisor varies."""
    varying = [outcome for outcome in outcomes(core(node)) if not is_constant(outcome)]
    inner = core(varying[0]) if len(varying) == 1 else None
    return inner if isinstance(inner, exp.Div) else None


def call(name: str, *arguments: exp.Expr) -> exp.Expr:
    """A function that both engines spell alike."""
    return exp.Anonymous(this=name, expressions=[argument.copy() for argument in arguments])


def joined_text(parts: Sequence[exp.Expr]) -> exp.Expr:
    """The values as one text, with colons between; NULL if any is."""
    text: exp.Expr = exp.cast(parts[0], "varchar")
    for part in parts[1:]:
        separated = exp.DPipe(this=text, expression=exp.Literal.string(":"))
        text = exp.DPipe(this=separated, expression=exp.cast(part, "varchar"))
    return text
