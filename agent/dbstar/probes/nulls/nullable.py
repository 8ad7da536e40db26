"""Whether a value can be NULL, as far as current profiles and the query's shape tell."""

from __future__ import annotations

from sqlglot import exp

from dbstar.probes.probe import Context
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.expressions import unwrap, window_of
from dbstar.sql.analysis.lineage import trace

_STRICT = (exp.Add, exp.Sub, exp.Mul, exp.Neg, exp.Lower, exp.Upper, exp.Abs)


def can_be_null(context: Context, block: Block, node: exp.Expr) -> bool:
    origin = trace(block, node)
    blocks = [block, *(hop.block for hop in origin.path)]
    value = unwrap(origin.expression)
    if not origin.path and isinstance(value, exp.Literal | exp.Count):
        return False
    if any(other.has_subtotals or any(source.side for source in other.sources) for other in blocks):
        return True
    if isinstance(value, exp.Literal | exp.Count):
        return False
    if isinstance(value, _STRICT):
        return any(can_be_null(context, origin.block, part) for part in value.iter_expressions())
    if (
        isinstance(value, exp.Sum | exp.Min | exp.Max | exp.Avg)
        and origin.block.group_keys
        and not window_of(value)
    ):
        return can_be_null(context, origin.block, value.this)
    return not context.never_null(origin.base)
