"""What a client would call a measure or a breakdown, and the currency that its figures are in."""

from __future__ import annotations

import re
from dataclasses import dataclass

from dbstar.answer import Answer
from dbstar.core.errors import DbstarError
from dbstar.report.takings import takings
from dbstar.saved.headline import measure_columns
from dbstar.spec import Entity, Field, Governed, Grain, Measure, Ratio, Schema
from dbstar.spec.naming import field_words, thing_words
from dbstar.spec.question import walk
from dbstar.spec.schema.tables import SUMS_OF_MONEY
from dbstar.spec.terms import Combined, Label, Quantity
from dbstar_profiling.metadata import Metric
from dbstar_profiling.words import split_name, word_forms, word_set

_SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹", "CAD": "CA$", "AUD": "A$"}
_NAMES = {"dollar": "USD", "euro": "EUR", "sterling": "GBP", "yen": "JPY", "rupee": "INR"}
_MONEY = SUMS_OF_MONEY | word_set(
    "amount price profit income spend loss tax freight turnover takings subtotal"
)
_COUNTS = word_set("count quantity qty units number")


@dataclass(frozen=True)
class ReportOptions:
    """The `[report]` section of dbstar.toml."""

    currency: str = ""


def currency_prefix(currency: str) -> str:
    """A code such as `EUR`, or a symbol, as it stands before a figure."""
    if not re.fullmatch(r"[A-Za-z]{3}|[A-Z]{0,2}[$€£¥₹₩₪₺₽₦₱฿]|", currency):
        raise DbstarError(f"{currency!r} isn't a currency; give a code such as EUR, or a symbol such as £.")
    return _SYMBOLS.get(currency.upper(), f"{currency.upper()}\u00a0") if currency.isalpha() else currency


def metric_label(metric: Metric) -> str:
    return " ".join(split_name(metric.label or metric.name))


def cut_label(cut: Label, schema: Schema) -> str:
    if isinstance(cut, Grain):
        return cut.unit
    if isinstance(cut, Entity) or schema.is_label(cut):
        return " ".join(thing_words(cut, schema))
    words = field_words(cut, schema)
    if schema.column(cut).kind != "boolean":
        return " ".join(words)
    own = split_name(cut.column)
    return " ".join(own[1:] if own[0] in ("is", "has") and own[1:] else own) + " (yes or no)"


def money_in(measure: Quantity, label: str, schema: Schema) -> str | None:
    """The currency that the data itself states; empty if it states none, and None if this isn't money."""
    match measure:
        case Ratio(top, bottom):
            return money_in(top, label, schema) if money_in(bottom, "", schema) is None else None
        case Combined(_, left, _):
            return money_in(left, label, schema)
        case Governed(name) if not (metric := schema.metrics[name]).is_percentage:
            if re.match(r"\s*count", metric.definition, re.IGNORECASE):
                return None
            used = word_forms(metric.definition) | set(re.findall(r"\w+", metric.definition))
            fields = [
                f for t in metric.tables if t in schema.tables for f in schema.fields(t) if f.column in used
            ]
            names = f"{metric.name} {metric.label}"
            return _currency(names, metric.description, [f for f in fields if schema.is_quantity(f)], schema)
        case Measure(function) if function not in ("count", "distinct"):
            fields = [node for node in walk(measure.formula or measure.of) if isinstance(node, Field)]
            names = "" if measure.formula else fields[0].column
            # An invoice's `total` is money, though its name doesn't say so.
            if (sales := takings(schema)) and fields[0] in walk(sales.total) and not measure.formula:
                names += " amount"
            return _currency(f"{label} {names}", "", fields, schema)
    return None


def currency_of_columns(answer: Answer) -> str | None:
    """As `money_in`, for a result that has no spec: only if every figure's name says that it is money."""
    names = [answer.columns[place] for place in measure_columns(answer)]
    words = [word_forms(name) for name in names if name not in answer.percentages]
    if not words or not all(_MONEY & own and not (_COUNTS | {"ratio", "rate"}) & own for own in words):
        return None
    codes = {code for code in _SYMBOLS for own in words if code.lower() in own}
    return codes.pop() if len(codes) == 1 else ""


def _currency(names: str, description: str, fields: list[Field], schema: Schema) -> str | None:
    if not _COUNTS.isdisjoint(split_name(names)):
        return None
    said = " ".join([names, description, *(f"{f.column} {schema.column(f).description}" for f in fields)])
    words = word_forms(said)
    codes = {code for code in _SYMBOLS if code.lower() in words}
    codes = codes or {code for name, code in _NAMES.items() if name in words}
    is_priced = any(_MONEY & word_forms(field.column) or schema.is_money(field) for field in fields)
    if not (codes or is_priced or _MONEY & word_forms(names)):
        return None
    for table in {field.table for field in fields} if not codes else ():
        for column in map(schema.column, schema.fields(table)):
            if "currency" in split_name(column.name) and column.has_all_values:
                codes |= {str(value).upper() for value, _ in column.common_values}
    return codes.pop() if len(codes) == 1 and re.fullmatch("[A-Z]{3}", min(codes)) else ""
