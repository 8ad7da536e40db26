"""A request for defined metrics: a metric query, then a SELECT over it for names, order and limit."""

from __future__ import annotations

from collections.abc import Iterator

from dbstar.answer import Plan, PlannedStep
from dbstar.builtin.meaning import (
    Compare,
    Condition,
    During,
    Entity,
    Field,
    Governed,
    Grain,
    Is,
    Item,
    Label,
    Quantity,
    Ratio,
    Request,
    measures_in,
)
from dbstar.builtin.periods import bound_sql
from dbstar.builtin.refusal import Unclear
from dbstar.builtin.rows import identifier, literal
from dbstar.builtin.schema import Schema
from dbstar.builtin.sql import closing, columns_of, select_list
from dbstar.builtin.wording import Namer, Reader
from dbstar.dbt.metrics import MetricFilter, MetricQuery
from dbstar_profiling.metadata import Dimension

_TIME = "metric_time"


class MetricPlanner:
    def __init__(self, request: Request, schema: Schema) -> None:
        self._request, self._schema = request, schema
        self._dialect = schema.catalog.dialect
        asked = [m.name for q in request.quantities for m in measures_in(q) if isinstance(m, Governed)]
        self._asked = [schema.metrics[name] for name in dict.fromkeys(asked)]

    def plan(self) -> Plan:
        request, namer = self._request, Namer(self._schema)
        if request.overall:
            raise Unclear("A defined metric can't be averaged over groups without a model.")
        group_by = {
            column: self._group_by(column) for group in request.groups for column in self._columns(group)
        }
        labels = [c for item in request.shown if isinstance(item, Label) for c in self._columns(item)]
        figures = list(
            dict.fromkeys(
                f for item in request.shown if isinstance(item, Quantity) for f in self._with_inputs(item)
            )
        )
        metrics = [
            m.name for f in [*figures, *request.quantities] for m in measures_in(f) if isinstance(m, Governed)
        ]
        query = MetricQuery(
            metrics=list(dict.fromkeys(metrics)),
            group_by=list(dict.fromkeys(group_by.values())),
            filters=[each for condition in request.conditions for each in self._filters(condition)],
        )

        def value(item: Item) -> str:
            if isinstance(item, Ratio):
                return f"{value(item.numerator)} / NULLIF({value(item.denominator)}, 0)"
            name = item.name if isinstance(item, Governed) else group_by.get(item)  # type: ignore[call-overload]
            if name is None:
                raise Unclear("A defined metric can be sorted only by what it is grouped by.")
            sql = f"step_1.{identifier(name, self._dialect)}"
            return f"CAST({sql} AS DATE)" if isinstance(item, Grain) else sql

        shown: list[Item] = [*dict.fromkeys(labels), *figures]
        names = {item: identifier(namer.alias(item), self._dialect) for item in shown}
        periods = [(label, False) for label in labels if isinstance(label, Grain)]
        order = request.order or periods or [(figure, True) for figure in figures[:1] if labels]
        tests = [f"{value(test.operand)} {test.operator} {test.number:f}" for test in request.tests]
        tests += [f"{value(order[0][0])} IS NOT NULL"] if request.keeps_ties else []
        sql = (
            select_list([(value(item), namer.alias(item)) for item in shown], self._dialect) + "\nFROM step_1"
        )
        sql += f"\nWHERE {' AND '.join(tests)}" if tests else ""
        keys = [(value(key), names.get(key) or value(key), descending) for key, descending in order]
        sql += closing(request, keys, [names[label] for label in labels])

        reading = Reader(request, self._schema).sentence()
        definitions = [
            f"{m.label or m.name} is defined as {m.definition.rstrip('.')}."
            for m in self._asked
            if m.definition
        ]
        steps = [
            PlannedStep(
                f"Compute {', '.join(query.metrics)} as the project defines them.", query.to_json(), "metric"
            ),
            PlannedStep("Name the columns and put the rows in order.", sql),
        ]
        percentages = [
            namer.alias(f)
            for f in figures
            if isinstance(f, Governed) and self._schema.metrics[f.name].is_percentage
        ]
        return Plan(" ".join([reading, *definitions]), steps, percentages)

    def _with_inputs(self, quantity: Quantity) -> list[Quantity]:
        """A rate is shown with what it is made of, since a high one may rest on very little."""
        if not isinstance(quantity, Governed):
            return [quantity, *measures_in(quantity)]
        metric = self._schema.metrics[quantity.name]
        inputs = [name for name in (metric.numerator, metric.denominator) if name in self._schema.metrics]
        return [quantity, *(Governed(name) for name in inputs if name)]

    def _columns(self, label: Label) -> list[Field | Grain]:
        if isinstance(label, Entity) and not self._schema.label(label) and not self._schema.key(label):
            raise Unclear(f"The rows of {label.table} have neither a name nor a key to group by.")
        return columns_of(label, self._schema)

    def _dimension(self, field: Field) -> str:
        """The dimension that every metric asked for has for a column, by the fewest joins."""

        def is_for_field(dimension: Dimension) -> bool:
            column = dimension.column or dimension.name.split("__")[-1]
            return (dimension.table, column) == (field.table, field.column) and dimension.name != _TIME

        shared = set.intersection(*({d.name for d in m.dimensions if is_for_field(d)} for m in self._asked))
        shortest = [name for name in sorted(shared) if name.count("__") == min(n.count("__") for n in shared)]
        if len(shortest) == 1 and not field.via:
            return shortest[0]
        metric = self._asked[0]
        known = sorted({d.name.replace("__", " ").replace("_", " ") for d in metric.dimensions})
        raise Unclear(
            f"The metric {metric.label or metric.name} has no single dimension for {field.table}.{field.column}; "
            f"it can be cut by {', '.join(known[:12])}."
        )

    def _time(self, field: Field | None) -> str:
        return self._dimension(field) if field else _TIME

    def _group_by(self, column: Field | Grain) -> str:
        if isinstance(column, Grain):
            return f"{self._time(column.field)}__{column.unit}"
        return self._dimension(column) + "__day" * self._schema.is_time(column)

    def _filters(self, condition: Condition) -> Iterator[MetricFilter]:
        match condition:
            case During((period,), field):
                name = f"{self._time(field)}__day"
                if period.start:
                    yield MetricFilter(name, ">=", bound_sql(period.start))
                if period.end:
                    yield MetricFilter(name, "<", bound_sql(period.end))
            case Is(field, values, negated) if not (negated and self._schema.column(field).null_count):
                texts = ", ".join(literal(value, self._dialect) for value in values)
                yield MetricFilter(self._dimension(field), "not_in" if negated else "in", f"({texts})")
            case Compare(Field() as field, operator, number) if number is not None:
                yield MetricFilter(self._dimension(field), operator, f"{number:f}")
            case _:
                raise Unclear("That condition can't be applied to a defined metric without a model.")
