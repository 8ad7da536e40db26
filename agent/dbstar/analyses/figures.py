"""A quantity as the sums that it is made of, which a method can add up over any days and segments."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any

from dbstar.analyses.rows import Rows
from dbstar.spec import Governed, Measure, Misfit, Ratio, Schema, Share, Spec
from dbstar.spec.reading import Reader
from dbstar.spec.terms import Combined, Quantity, is_percentage


@dataclass
class Figure:
    value: Quantity
    per: Quantity | None = None
    count: Quantity | None = None
    average: bool = False
    adds_over_time: bool = True

    @property
    def measures(self) -> tuple[Quantity, ...]:
        return tuple(dict.fromkeys(filter(None, (self.value, self.per, self.count))))

    def arguments(self, rows: Rows) -> dict[str, Any]:
        parts = {"value": self.value, "per": self.per, "count": self.count}
        return {name: rows.name(part) for name, part in parts.items() if part} | {"average": self.average}


def only_measure(spec: Spec) -> Quantity:
    if len(spec.measures) != 1 or spec.listed:
        raise Misfit("Name one figure, such as a total, a count, an average or a rate.")
    if spec.limit or spec.having or spec.window or spec.returning or spec.overall or spec.comparison:
        raise Misfit("That analysis takes a plain figure, with no ranking, window or comparison of its own.")
    return spec.measures[0]


def figure_of(quantity: Quantity, schema: Schema) -> Figure:
    match quantity:
        case Measure("avg"):
            return Figure(quantity, count=replace(quantity, function="count", formula=None), average=True)
        case Measure("sum") if adds_up(quantity, schema):
            return Figure(quantity, count=replace(quantity, function="count", formula=None))
        case Ratio(top, bottom) if adds_up(top, schema) and (
            adds_up(bottom, schema) or _is_daily_count(bottom, schema)
        ):
            return Figure(top, bottom)
        case Share(Measure() as whole, part) if part and adds_up(whole, schema):
            return Figure(replace(whole, only=(*whole.only, *part)), whole)
        case Governed(name):
            metric = schema.metrics[name]
            inputs = [
                Governed(n) for n in (metric.numerator, metric.denominator) if n and n in schema.metrics
            ]
            if len(inputs) == 2 and all(adds_up(each, schema) for each in inputs):
                return Figure(inputs[0], inputs[1])
    return Figure(quantity, adds_over_time=adds_up(quantity, schema))


def adds_up(quantity: Quantity, schema: Schema) -> bool:
    match quantity:
        case Measure("sum" | "count", of):
            return not schema.is_level(quantity) and not schema.is_history(of.table)
        case Governed(name):
            metric = schema.metrics[name]
            return metric.is_additive and not (metric.is_balance or metric.is_cumulative)
        case Combined(_, left, right):
            return adds_up(left, schema) and adds_up(right, schema)
    return False


def _is_daily_count(quantity: Quantity, schema: Schema) -> bool:
    """Each day's visitors aren't the month's, but they are what that day's sign-ups came from."""
    return (
        isinstance(quantity, Measure)
        and quantity.function == "sum"
        and schema.level_kind(quantity.of) == "distinct"
    )


def naming(spec: Spec, schema: Schema) -> dict[str, Any]:
    """The arguments that say how a method words and shows the figure."""
    quantity = spec.measures[0]
    is_metric_percentage = isinstance(quantity, Governed) and schema.metrics[quantity.name].is_percentage
    label = Reader(spec, schema).item(quantity).removeprefix("the metric ")
    # A sentence may hold no number but a cell's, and this one is only a flag's yes.
    label = re.sub(r" is 1$", " is true", label) if isinstance(quantity, Share) else label
    label = label[:1].lower() + label[1:] if label[1:2].islower() else label
    return {"label": label[:120], "percent": is_percentage(quantity) or is_metric_percentage}
