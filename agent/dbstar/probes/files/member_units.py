"""A family's column whose cells were in one currency or unit in one file, and in another in the next."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.arithmetic.mixed_units import stored_figures
from dbstar.probes.probe import Context
from dbstar.probes.reading.aggregates import aggregates
from dbstar.probes.reading.leaders import partition_by
from dbstar.probes.reading.rows import Rows
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.lineage import base_columns
from dbstar_profiling.catalog import text_literal
from dbstar_profiling.families.units import differing_units
from dbstar_profiling.words import some

_ACROSS_ROWS = (exp.Sum, exp.Avg, exp.Median, exp.Min, exp.Max, exp.Stddev, exp.StddevPop, exp.StddevSamp)


def mixed_members(context: Context) -> Iterator[Finding]:
    for aggregate in aggregates(context.blocks, *_ACROSS_ROWS):
        yield from _mixed(context, aggregate.block, aggregate.argument, aggregate.keys, aggregate.filters)
    for block in context.blocks:
        order = block.select.args.get("order")
        if order and block.select.args.get("limit") and not block.is_grouped:
            yield from _mixed(context, block, block.resolve(order.expressions[0].this), [], [])


def _mixed(
    context: Context, block: Block, value: exp.Expr, keys: list[exp.Expr], filters: list[exp.Expr]
) -> Iterator[Finding]:
    for origin in stored_figures(block, value):
        base, source = origin.base, origin.source
        if not (base and source and (family := base.table.family)):
            continue
        units = differing_units(family, base.column.name)
        # A value that depends on its member is being converted.
        if not units or any(c.column.name in family.members[0].constants for c in base_columns(block, value)):
            continue
        rows, groups = Rows(block), {f"group_{place}": key for place, key in enumerate(keys)}
        member = rows.carry(origin.path, source.column(family.column))
        read = rows.read({**groups, "member": member, "amount": value}, filters)
        dialect = context.query.dialect
        cases = (f"WHEN {text_literal(k, dialect)} THEN {text_literal(v, dialect)}" for k, v in units.items())
        unit, over = f"CASE member {' '.join(cases)} END", f"OVER ({partition_by(list(groups))})"
        found = context.fetch(
            f"SELECT DISTINCT member FROM (SELECT member, MIN({unit}) {over} <> MAX({unit}) {over} AS mixes "
            f"FROM ({read}) AS chosen WHERE amount <> 0) AS compared WHERE mixes ORDER BY member"
        )
        if written := {units[label]: label for (label,) in found.rows if label in units}:
            start = f"The members of {base.table.name} give {base.column.name} in different units"
            advice = f"Convert them first, or group or filter by {family.column}."
            listed = some([f"{sign} in {label}" for sign, label in written.items()])
            yield context.finding(
                "warning",
                block,
                f"{start}: {listed}. {advice}",
                schema_message=f"{start}. {advice}",
                quotes=[base],
            )
