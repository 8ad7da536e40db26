"""Sums of money: what a table's rows come to, and amounts that are kept in cents."""

from __future__ import annotations

from dataclasses import replace
from decimal import Decimal
from typing import Any

from dbstar.grammar.meaning import Worth
from dbstar.spec.errors import Misfit, Unclear
from dbstar.spec.question import Spec, transformed, walk
from dbstar.spec.schema import Schema
from dbstar.spec.terms import Field, Formula, Measure
from dbstar_profiling.naming.quantities import MINOR_UNITS
from dbstar_profiling.words import split_name, word_set

_COUNTS = word_set("quantity qty units volume")
_CURRENCIES = {
    "dollars": word_set("usd dollars cents"),
    "euros": word_set("eur cents"),
    "pounds": word_set("gbp pence"),
}


def amounts_of(table: str, schema: Schema) -> list[Field]:
    fields = [f for f in schema.fields(table) if schema.is_flow(f) or schema.is_money(f)]
    return [field for field in fields if _COUNTS.isdisjoint(split_name(field.column))]


def measure_of(worth: Worth, schema: Schema) -> Measure:
    """The table's one amount or, with none, its one price times its one quantity."""
    table, fields = worth.entity.table, schema.fields(worth.entity.table)
    amounts = amounts_of(table, schema)
    if len(amounts) == 1:
        return Measure(worth.function, amounts[0], worth.only)
    if amounts:
        names = tuple(" ".join([*split_name(field.column), "of {}"]) for field in amounts)
        raise Unclear(f"The rows of {table} have several amounts.", worth.entity, names)
    prices = [field for field in fields if schema.is_quantity(field) and schema.is_per_unit(field)]
    counts = [field for field in fields if schema.adds_up(field) and field not in prices]
    if len(prices) != 1 or len(counts) != 1:
        raise Misfit(f"No one column says what a row of {table} comes to.")
    return Measure(worth.function, counts[0], worth.only, Formula("*", counts[0], prices[0]))


def in_whole_units(spec: Spec, words: set[str], schema: Schema) -> Spec:
    """Nobody who asks for an amount expects cents, unless they say so."""

    def converted(node: Any) -> Any:
        if not isinstance(node, Measure) or node.formula or node.function in ("count", "distinct"):
            return node
        if isinstance(node.of, Field) and schema.unit_of(node.of) in MINOR_UNITS:
            return replace(node, formula=Formula("/", node.of, Decimal(100)))
        return node

    return transformed(spec, converted) if words.isdisjoint(MINOR_UNITS) else spec


def check_currency(spec: Spec, currency: str, schema: Schema) -> None:
    """A currency that is asked for must be the one that the amounts are known to be in."""
    columns = [
        node.of for node in walk(spec.measures) if isinstance(node, Measure) and isinstance(node.of, Field)
    ]
    units = [{schema.unit_of(field) or "", *split_name(field.column)} for field in columns]
    if not units or any(_CURRENCIES[currency].isdisjoint(unit) for unit in units):
        raise Unclear(f"Nothing says that the amounts are in {currency}.", "currency", ("",))
