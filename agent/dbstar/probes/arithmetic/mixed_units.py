"""Amounts in different currencies or units, added as if they were alike."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.findings import Finding
from dbstar.probes.probe import EVIDENCE_ROWS, Context, Probe
from dbstar.probes.reading.aggregates import Aggregate, aggregates, group_by
from dbstar.probes.reading.blocks import Block
from dbstar.probes.reading.expressions import value_columns
from dbstar.probes.reading.leaders import partition_by
from dbstar.probes.reading.lineage import BaseColumn, Origin, base_columns, trace
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label, listed, shown, words
from dbstar_profiling.words import split_name

Subject = tuple[Aggregate, Origin, BaseColumn]
"""An aggregate, a column that it takes in, and the column that gives that one's currency or unit."""

_CURRENCY = {"currency", "ccy", "curr", "currencycode"}
_UNIT = {"unit", "units", "uom"}
_FILLERS = {"code", "cd", "id", "iso", "name", "of", "measure", "measurement", "type", "key"}
_MONEY = {
    "amount",
    "amt",
    "total",
    "price",
    "cost",
    "revenue",
    "sale",
    "value",
    "fee",
    "balance",
    "salary",
    "spend",
    "loss",
    "tax",
    "profit",
    "income",
    "payment",
    "paid",
    "budget",
    "net",
    "gross",
    "subtotal",
    "refund",
    "charge",
    "volume",
    "expense",
    "premium",
}
_MEASURED = {
    "quantity",
    "qty",
    "value",
    "weight",
    "volume",
    "length",
    "size",
    "reading",
    "distance",
    "duration",
    "dose",
    "result",
    "amount",
    "temperature",
    "mass",
    "consumption",
    "usage",
    "measurement",
}
_CONVERTED = {
    "usd",
    "eur",
    "gbp",
    "jpy",
    "chf",
    "cad",
    "aud",
    "base",
    "reporting",
    "converted",
    "normalized",
    "normalised",
    "home",
    "kg",
    "km",
    "kwh",
    "lb",
}
_FACTORS = {"rate", "fx", "factor", "conversion", "exchange", "multiplier", "per", "to"}


def subjects(context: Context) -> Iterator[Subject]:
    for aggregate in aggregates(context.blocks, exp.Sum, exp.Avg, exp.Median):
        inputs = base_columns(aggregate.block, aggregate.argument)
        if any(_converts(base) for base in inputs):
            continue
        for origin in _stored(aggregate.block, aggregate.argument):
            if origin.base and (unit := _unit_column(context, origin.base, inputs)) and unit not in inputs:
                yield aggregate, origin, unit
                break


def _stored(block: Block, value: exp.Expr) -> Iterator[Origin]:
    """The table columns that a value is made of, through sums that an earlier step took."""
    for column in value_columns(value):
        origin = trace(block, column)
        if origin.base:
            yield origin
        elif origin.path and not origin.source and not origin.expression.find(exp.Count, exp.Div):
            for inner in _stored(origin.block, origin.expression):
                yield Origin(origin.path + inner.path, inner.block, inner.expression)


def _converts(base: BaseColumn) -> bool:
    said = words(base.column.name)
    return bool(said & _FACTORS) and not said & {"tax", "vat", "discount", "interest", "commission"}


def _unit_column(context: Context, base: BaseColumn, inputs: list[BaseColumn]) -> BaseColumn | None:
    said = words(base.column.name)
    if said & _CONVERTED or base.column.kind not in ("integer", "decimal", "float"):
        return None
    for other in context.readable(base.table):
        name = set(split_name(other.column.name))
        subject = name - _CURRENCY - _UNIT - _FILLERS
        if other == base or other.column.kind not in ("text", "integer"):
            continue
        if (
            name & _CURRENCY
            and said & _MONEY
            and not name & _CONVERTED
            and (not name & {"original", "local"} or subject <= said)
        ):
            return other
        is_priced = any(words(column.column.name) & {"price", "cost"} for column in inputs)
        is_unit = name & _UNIT and other.column.kind == "text" and not is_priced
        if is_unit and (subject <= said if subject else said & _MEASURED):
            return other
    return None


def examine(context: Context, subject: Subject) -> Iterator[Finding]:
    aggregate, origin, unit = subject
    if origin.source is None:
        return
    rows = Rows(aggregate.block)
    carried = rows.carry(origin.path, origin.source.column(unit.column.name))
    amounts, keys = aggregate.grouped(rows, amount=aggregate.argument, unit=carried)
    code = "UPPER(TRIM(CAST(unit AS VARCHAR)))"
    per_unit = (
        f"SELECT {''.join(f'{key}, ' for key in keys)}{code} AS unit_code, COUNT(*) AS row_count "
        f"FROM ({amounts}) AS amounts WHERE amount <> 0 AND unit IS NOT NULL{group_by(*keys, code)}"
    )
    evidence = (
        f"SELECT unit_code, SUM(row_count) AS row_count FROM (SELECT *, COUNT(*) OVER ({partition_by(keys)}) AS units "
        f"FROM ({per_unit}) AS per_unit) AS mixed WHERE units > 1 GROUP BY unit_code ORDER BY 2 DESC, 1 LIMIT {EVIDENCE_ROWS}"
    )
    if found := context.fetch(evidence).rows:
        start = f"{label(aggregate.call)} mixes rows with different values of {unit}"
        advice = f"Convert them first, or group or filter by {unit.column.name}."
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
