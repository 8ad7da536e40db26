"""What "sales" is where nothing has that name: an order's one amount, or its lines' price times quantity."""

from __future__ import annotations

from decimal import Decimal
from typing import NamedTuple

from dbstar.grammar.money import in_whole_units
from dbstar.spec import Entity, Field, Measure, Ratio, Schema, Spec
from dbstar.spec.terms import Formula, Quantity
from dbstar_profiling.naming.quantities import CURRENCIES, MINOR_UNITS
from dbstar_profiling.words import split_name, stem, word_set

_SALES_TABLES = frozenset(map(stem, ("order", "sale", "invoice")))
_AMOUNT_WORDS = word_set("amount amt total revenue sale sales order invoice net") | CURRENCIES | MINOR_UNITS


class Takings(NamedTuple):
    table: str
    """That of the orders themselves."""
    total: Quantity
    average: Quantity
    worth: str
    """What one order comes to, in words."""


def takings(schema: Schema) -> Takings | None:
    """None unless there is exactly one way to it."""
    tables = [table for table in schema.tables if not schema.is_backstage(table)]
    sales = [table for table in tables if stem(schema.table_words(table)[-1]) in _SALES_TABLES]
    amounts = [
        field
        for table in sales
        for field in schema.fields(table)
        if schema.is_flow(field) and set(split_name(field.column)) <= _AMOUNT_WORDS
    ]
    found = [
        Takings(field.table, Measure("sum", field), Measure("avg", field), " ".join(schema.own_words(field)))
        for field in amounts
    ]
    for table in [] if amounts else tables:
        references = [(f, link.ref_table) for f in schema.fields(table) if (link := schema.reference(f))]
        orders = [(field, other) for field, other in references if other in sales]
        if (orders or table in sales) and (total := _line_total(table, schema)):
            count = Measure("distinct", orders[0][0]) if orders else Measure("count", Entity(table))
            is_discounted = bool(total.formula and isinstance(total.formula.right, Formula))
            worth = "price × quantity" + ", less discount" * is_discounted + ", over its lines" * bool(orders)
            found.append(Takings(orders[0][1] if orders else table, total, Ratio(total, count), worth))
    if len(found) != 1:
        return None
    total_worth, average = in_whole_units(Spec((found[0].total, found[0].average)), set(), schema).measures
    return found[0]._replace(total=total_worth, average=average)


def _line_total(table: str, schema: Schema) -> Measure | None:
    def named(*words: str) -> list[Field]:
        numbers = filter(schema.is_number, schema.fields(table))
        return [field for field in numbers if not set(words).isdisjoint(split_name(field.column))]

    prices, counts, discounts = named("price"), named("quantity", "qty"), named("discount")
    if len(prices) != 1 or len(counts) != 1 or not schema.is_per_unit(prices[0]):
        return None
    worth = Formula("*", prices[0], counts[0])
    if discounts:
        column = schema.column(discounts[0])
        # Left out, a discount overstates sales, and only a fraction with no gaps says how to take it off.
        if discounts[1:] or column.null_count or not 0 <= float(column.min) <= float(column.max) <= 1:
            return None
        worth = Formula("*", worth, Formula("-", Decimal(1), discounts[0]))
    return Measure("sum", prices[0], formula=worth)
