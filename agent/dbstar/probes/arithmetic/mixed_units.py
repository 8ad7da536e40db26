"""Amounts in different currencies or units, added as if they were alike."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.probe import EVIDENCE_ROWS, Context, Probe
from dbstar.probes.reading.aggregates import Aggregate, aggregates, group_by
from dbstar.probes.reading.leaders import partition_by
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label, listed, shown
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.expressions import value_columns
from dbstar.sql.analysis.lineage import BaseColumn, Origin, base_columns, branches_of, trace
from dbstar_profiling.naming.quantities import CURRENCIES
from dbstar_profiling.words import split_name, word_forms, word_set

Subject = tuple[Aggregate, Origin]
"""An aggregate, and the column that gives the currency or unit of what it takes in."""

_PLACES = word_set("country region market currency fx rate exchange")
_CURRENCY = {"currency", "ccy", "curr", "currencycode"}
_MARKS = word_set("ind indicator flag flg yn is row rec version")
_UNIT = {"unit", "units", "uom"}
_FILLERS = {"code", "cd", "id", "iso", "name", "of", "measure", "measurement", "type", "key"}
_MONEY = word_set(
    "amount amt total price cost revenue sale value fee balance salary spend loss tax profit income "
    "payment paid budget net gross subtotal refund charge volume expense premium"
)
_MEASURED = word_set(
    "quantity qty value weight volume length size reading distance duration dose result amount "
    "temperature mass consumption usage measurement"
)
_CONVERTED = CURRENCIES | word_set("base reporting converted normalized normalised home kg km kwh lb")
_FACTORS = {"rate", "fx", "factor", "conversion", "exchange", "multiplier", "per", "to"}


def subjects(context: Context) -> Iterator[Subject]:
    for aggregate in aggregates(context.blocks, exp.Sum, exp.Avg, exp.Median):
        inputs = base_columns(aggregate.block, aggregate.argument)
        if any(_converts(base) for base in inputs):
            continue
        for origin in stored_figures(aggregate.block, aggregate.argument):
            if (unit := _unit_of(context, origin, inputs)) and unit.base not in inputs:
                yield aggregate, unit
                break


def _unit_of(context: Context, amount: Origin, inputs: list[BaseColumn]) -> Origin | None:
    """A column of the amount's own table or, for a currency, of a table joined to it."""
    for source in sorted(amount.block.sources, key=lambda source: source is not amount.source):
        # A country's currency says nothing of the one in which amounts are kept.
        is_eligible = source is amount.source or not word_forms(source.name) & _PLACES
        for column in context.readable(source.table) if source.table and is_eligible else []:
            if amount.base and _gives_unit(column, amount.base, inputs):
                return Origin(amount.path, amount.block, source.column(column.column.name))
    return None


def stored_figures(block: Block, value: exp.Expr) -> Iterator[Origin]:
    """The table columns that a value is made of, through sums that an earlier step took."""
    for column in value_columns(value):
        origin = trace(block, column)
        if origin.base and origin.base.column.kind in ("integer", "decimal", "float"):
            yield origin
            continue
        behind = [origin] if origin.path and not origin.source else branches_of(origin)
        for each in behind:
            if not each.expression.find(exp.Count, exp.Div):
                for inner in stored_figures(each.block, each.expression):
                    yield Origin(each.path + inner.path, inner.block, inner.expression)


def _converts(base: BaseColumn) -> bool:
    said = word_forms(base.column.name)
    return bool(said & _FACTORS) and not said & {"tax", "vat", "discount", "interest", "commission"}


def _gives_unit(column: BaseColumn, amount: BaseColumn, inputs: list[BaseColumn]) -> bool:
    said, name = word_forms(amount.column.name), set(split_name(column.column.name))
    if said & _CONVERTED or name & _CONVERTED or column == amount:
        return False
    subject = name - _CURRENCY - _UNIT - _FILLERS
    # `curr_ind` says which row is current.
    if name & _CURRENCY and name.isdisjoint(_MARKS) and column.column.kind in ("text", "integer"):
        # `original_currency` belongs to `original_amount`, not to the `amount` beside it.
        return bool(said & _MONEY) and (not name & {"original", "local"} or subject <= said)
    is_priced = any(word_forms(other.column.name) & {"price", "cost"} for other in inputs)
    is_unit = name & _UNIT and column.column.kind == "text" and column.table is amount.table and not is_priced
    return bool(is_unit and (subject <= said if subject else said & _MEASURED))


def examine(context: Context, subject: Subject) -> Iterator[Finding]:
    aggregate, origin = subject
    rows, unit = Rows(aggregate.block), origin.base
    carried = rows.carry(origin.path, origin.expression)
    amounts, keys = aggregate.grouped(rows, amount=aggregate.argument, unit=carried)
    code = "UPPER(TRIM(CAST(unit AS VARCHAR)))"
    per_unit = (
        f"SELECT {''.join(f'{key}, ' for key in keys)}{code} AS unit_code, COUNT(*) AS row_count "
        f"FROM ({amounts}) AS amounts WHERE amount <> 0 AND unit IS NOT NULL{group_by(*keys, code)}"
    )
    evidence = (
        "SELECT unit_code, SUM(row_count) AS row_count FROM (SELECT *, "
        f"COUNT(*) OVER ({partition_by(keys)}) AS units "
        f"FROM ({per_unit}) AS per_unit) AS mixed WHERE units > 1 "
        f"GROUP BY unit_code ORDER BY 2 DESC, 1 LIMIT {EVIDENCE_ROWS}"
    )
    if found := context.fetch(evidence).rows:
        start = f"{label(aggregate.call)} mixes rows with different values of {unit}"
        advice = f"Convert them first, or group or filter by {label(origin.expression)}."
        counts = listed(f"{shown(code)} ({int(count):,})" for code, count in found[:5])
        yield context.finding(
            "warning",
            aggregate.block,
            f"{start}: {counts}. {advice}",
            schema_message=f"{start}. {advice}",
            evidence=evidence,
            effect=1 - int(found[0][1]) / sum(int(row[1]) for row in found),
            quotes=[unit],
        )


PROBE = Probe("mixed_units", "No total mixes currencies or units.", subjects, examine)
