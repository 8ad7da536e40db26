"""The parts that a summed value adds together, wherever the addition is written."""

from __future__ import annotations

from dataclasses import dataclass

from sqlglot import exp

from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.expressions import core, is_constant, outcomes
from dbstar.sql.analysis.lineage import Origin, branches_of


@dataclass(frozen=True)
class Term:
    origin: Origin
    is_conditional: bool = False
    """Whether a CASE on the way leaves it out of some rows."""


def terms(block: Block, node: exp.Expr) -> list[Term]:
    """`a` and `b` for `a - b`; a value that is no addition is its own only term."""
    whole = Term(Origin((), block, node))
    return _parts(whole) or [whole]


def _parts(term: Term) -> list[Term]:
    block, value = term.origin.block, core(term.origin.expression)

    def at(node: exp.Expr, is_conditional: bool = term.is_conditional) -> Term:
        return Term(Origin(term.origin.path, block, node), is_conditional)

    if isinstance(value, exp.Add | exp.Sub):
        return [part for side in (value.left, value.right) for part in _parts(at(side)) or [at(side)]]
    if isinstance(value, exp.Case | exp.If):
        varying = [outcome for outcome in outcomes(value) if not is_constant(outcome)]
        return _parts(at(varying[0], True)) if len(varying) == 1 else []
    if isinstance(value, exp.Mul):
        for side, factor in ((value.left, value.right), (value.right, value.left)):
            parts = [part.origin for part in _parts(at(side)) if not part.is_conditional]
            # `1 - discount` is one factor, not two amounts.
            if parts and all(part.block is block and not is_constant(part.expression) for part in parts):
                return [at(part.expression * factor) for part in parts]
        return []
    behind = [Term(inner, term.is_conditional) for inner in branches_of(at(value).origin)]
    if not all(_is_row_value(inner.origin) for inner in behind):
        return []
    split = [_parts(inner) for inner in behind]
    if not any(split):
        return []
    return [part for inner, parts in zip(behind, split, strict=True) for part in parts or [inner]]


def _is_row_value(origin: Origin) -> bool:
    return origin.block.keeps_rows and not origin.expression.find(exp.Window, exp.Query, exp.Explode)
