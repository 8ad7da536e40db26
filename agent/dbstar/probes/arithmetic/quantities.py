"""What kind of quantity a value is, from how it is computed or from its name."""

from __future__ import annotations

from sqlglot import exp

from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.expressions import as_ratio, core, is_constant, outcomes
from dbstar.sql.analysis.lineage import Origin, trace
from dbstar_profiling.naming.quantities import is_per_unit, is_rate
from dbstar_profiling.words import split_name, word_forms


def quantity(block: Block, node: exp.Expr) -> Origin:
    """Where a value is computed or stored, past a CASE that only chooses which rows count."""
    origin = trace(block, node, quantity=True)
    varying = [outcome for outcome in outcomes(origin.expression) if not is_constant(outcome)]
    if len(varying) == 1 and varying[0] is not origin.expression:
        further = quantity(origin.block, varying[0])
        return Origin(origin.path + further.path, further.block, further.expression)
    return origin


def ratio_parts(origin: Origin) -> tuple[exp.Expr, exp.Expr] | None:
    """The numerator and denominator of a division, or of an average."""
    value = origin.expression
    if (
        isinstance(value, exp.Avg)
        and not isinstance(value.parent, exp.Window | exp.Filter)
        and not isinstance(value.this, exp.Distinct)
    ):
        return exp.Sum(this=value.this.copy()), exp.Count(this=value.this.copy())
    if isinstance(value, exp.SafeDivide):
        return value.this, value.expression
    ratio = as_ratio(value)
    return (ratio.left, core(ratio.right)) if ratio else None


def is_conversion(origin: Origin, denominator: exp.Expr) -> bool:
    """Whether a division only changes units, as one by an exchange rate does."""
    name = origin.follow(denominator, quantity=True).expression
    return isinstance(name, exp.Column) and bool(
        word_forms(name.name) & {"rate", "fx", "factor", "per", "index"}
    )


def is_stored_rate(origin: Origin) -> bool:
    return bool(origin.base and is_rate(origin.base.column.name))


def is_stored_per_unit(origin: Origin) -> bool:
    if not (base := origin.base):
        return False
    return is_per_unit(split_name(base.column.name), (split_name(other.name) for other in base.table.columns))
