"""A figure kept in cents or thousands, and then named, added or tested as if in whole units."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.probe import Context, Probe
from dbstar.probes.wording import label
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.constraints import constraints
from dbstar.sql.analysis.expressions import is_constant, outcomes, unwrap
from dbstar.sql.analysis.lineage import BaseColumn, trace
from dbstar_profiling.naming.quantities import CURRENCIES, MINOR_UNITS, SCALES, is_rate
from dbstar_profiling.words import split_name

Scaled = tuple[BaseColumn, str]
"""A column, and the unit that a value still has from it."""

_WHOLE_UNITS = CURRENCIES | {"dollar", "euro", "euros", "pounds"}
_KEEPS_UNIT = (
    *(exp.Sum, exp.Avg, exp.Min, exp.Max, exp.Median, exp.Window, exp.Filter),
    *(exp.Round, exp.Cast, exp.Coalesce, exp.Nullif, exp.Abs, exp.Neg),
)
_MONEY = r"[$€£]\s?{0}\b|\b{0} (dollars|euros|pounds|usd|eur|gbp)\b"


def subjects(context: Context) -> list[Block]:
    read = {column.name.lower() for block in context.blocks for column in block.find(exp.Column)}
    columns = (column for table in context.query.tables for column in context.described(table).columns)
    return context.blocks if any(column.unit and column.name.lower() in read for column in columns) else []


def examine(context: Context, block: Block) -> Iterator[Finding]:
    def warning(scaled: Scaled, fault: str) -> Finding:
        advice = " Divide it by 100." if scaled[1] in MINOR_UNITS else " Convert it first."
        return context.finding("warning", block, f"{scaled[0]} is in {scaled[1]}, but {fault}.{advice}")

    for item in block.select.selects:
        words = set(split_name(item.alias))
        if (scaled := _scale(context, block, item)) and scaled[1] in MINOR_UNITS and words.isdisjoint(SCALES):
            is_renamed = item.alias.lower() != scaled[0].column.name.lower()
            is_asked = block is context.statement.top and _asks_in_whole_units(context)
            if (is_renamed and words & _WHOLE_UNITS) or is_asked:
                yield warning(scaled, f"{item.alias} gives it as whole units, 100 times too high")
            elif block is context.statement.top:
                yield context.finding("note", block, f"{item.alias} is in {scaled[1]}, as {scaled[0]} is.")
    for node in block.find(exp.Add, exp.Sub, exp.LT, exp.LTE, exp.GT, exp.GTE):
        for one, other in ((node.left, node.right), (node.right, node.left)):
            scaled = _scale(context, block, one)
            if scaled and scaled[1] in MINOR_UNITS and _is_in_whole_units(context, block, other):
                yield warning(scaled, f"{label(node)} sets it against {label(other)}, which isn't")
    for test in constraints(block.find(exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between)):
        bound, question = test.operands[0], (context.question or "").replace(",", "").lower()
        is_money = bound.is_number and re.search(_MONEY.format(re.escape(bound.name)), question)
        if is_money and (scaled := _scale(context, block, test.value)):
            yield warning(scaled, f"{label(test.condition)} tests it against a sum in whole units")


def _asks_in_whole_units(context: Context) -> bool:
    return bool(
        re.search(r"\bin (us )?(dollars|euros|pounds|usd|eur|gbp)\b", (context.question or "").lower())
    )


def _scale(context: Context, block: Block, node: exp.Expr) -> Scaled | None:
    """None once a constant factor, or anything else, may have converted it."""
    origin = trace(block, node)
    block, node = origin.block, unwrap(origin.expression)
    if origin.base:
        column = context.described_column(origin.base)
        return (origin.base, column.unit) if column and column.unit else None
    if isinstance(node, exp.Mul | exp.Div):
        left, right = (_scale(context, block, side) for side in (node.left, node.right))
        is_converted = is_constant(node.left) or is_constant(node.right) or (left and right)
        is_counted = isinstance(node, exp.Mul) or node.right.find(exp.Count)
        return (
            None if is_converted or not is_counted else left or (right if isinstance(node, exp.Mul) else None)
        )
    parts = outcomes(node) if isinstance(node, exp.Case | exp.If) else []
    parts += [node.left, node.right] if isinstance(node, exp.Add | exp.Sub) else []
    parts += [node.this] if isinstance(node, _KEEPS_UNIT) else []
    return next(filter(None, (_scale(context, block, part) for part in parts)), None)


def _is_in_whole_units(context: Context, block: Block, node: exp.Expr) -> bool:
    node = unwrap(node)
    base = trace(block, node.this if isinstance(node, _KEEPS_UNIT) else node).base
    column = context.described_column(base) if base else None
    if column is None or column.unit or is_rate(column.name):
        return False
    # Cents are whole numbers, so an amount with a fraction isn't in them.
    has_fraction = column.kind == "decimal" and any(value != int(value) for value, _ in column.common_values)
    return has_fraction or not _WHOLE_UNITS.isdisjoint(split_name(column.name))


PROBE = Probe("scaled_units", "No figure in cents or thousands is taken for whole units.", subjects, examine)
