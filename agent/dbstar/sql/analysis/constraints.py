"""Comparisons of a value with constants, in one form however they were written."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from sqlglot import exp

from dbstar.sql.analysis.expressions import is_constant, unwrap

Operator = Literal["in", "not in", "<", "<=", ">", ">=", "null", "not null"]

_OPERATORS: dict[type[exp.Expr], tuple[Operator, Operator]] = {
    exp.EQ: ("in", "in"),
    exp.NEQ: ("not in", "not in"),
    exp.LT: ("<", ">"),
    exp.LTE: ("<=", ">="),
    exp.GT: (">", "<"),
    exp.GTE: (">=", "<="),
}
"""As written, and with the sides swapped."""


class Constraint(NamedTuple):
    value: exp.Expr
    operator: Operator
    operands: list[exp.Expr]
    condition: exp.Expr


def constraints(conditions: Iterable[exp.Expr]) -> Iterator[Constraint]:
    """BETWEEN gives two."""
    for condition in conditions:
        test = unwrap(condition.this) if isinstance(condition, exp.Not) else condition
        negated = bool(test.args.get("negate")) != (test is not condition)
        found: list[tuple[exp.Expr, Operator, list[exp.Expr]]] = []
        if isinstance(test, exp.Is) and isinstance(test.expression, exp.Null):
            found = [(test.this, "not null" if negated else "null", [])]
        elif isinstance(test, exp.In) and test.expressions:
            found = [(test.this, "not in" if negated else "in", test.expressions)]
        elif isinstance(test, exp.Between) and not negated and not test.args.get("symmetric"):
            found = [(test.this, ">=", [test.args["low"]]), (test.this, "<=", [test.args["high"]])]
        elif type(test) in _OPERATORS and not negated:
            written, swapped = _OPERATORS[type(test)]
            found = [(test.this, written, [test.expression]), (test.expression, swapped, [test.this])]
        for value, operator, operands in found:
            if not is_constant(value) and all(map(is_constant, operands)):
                yield Constraint(
                    unwrap(value), operator, [unwrap(operand) for operand in operands], condition
                )
