"""What kind of quantity a value is, from how it is computed or from its name."""

from __future__ import annotations

from sqlglot import exp

from dbstar.probes.wording import vocabulary, words
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.expressions import as_ratio, core, is_constant, outcomes
from dbstar.sql.analysis.lineage import Origin, trace

RATES = {"rate", "ratio", "pct", "percent", "percentage", "avg", "average", "mean"}
_AMOUNTS = vocabulary("amount amt count total sum hourly daily nightly rental room pay day")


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
    return isinstance(name, exp.Column) and bool(words(name.name) & {"rate", "fx", "factor", "per", "index"})


def is_stored_rate(origin: Origin) -> bool:
    said = words(origin.base.column.name) if origin.base else set()
    return bool(said & RATES) and not (said & _AMOUNTS and not said & {"avg", "average", "pct", "percent"})
