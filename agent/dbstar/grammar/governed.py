"""A request for defined metrics: a metric query, then a SELECT over it for names, order and limit."""

from __future__ import annotations

from collections.abc import Iterator

from dbstar.answer import Plan, PlannedStep
from dbstar.dbt.metric_query import MetricFilter, MetricQuery
from dbstar.grammar.meaning import (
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
    is_percentage,
    measures_in,
)
from dbstar.grammar.periods import bound_sql
from dbstar.grammar.refusal import Unclear
from dbstar.grammar.rows import literal
from dbstar.grammar.schema import Schema
from dbstar.grammar.sql import Column, closing, columns_of, select_list
from dbstar.grammar.wording import Namer, Reader
from dbstar.sql.render import spelt
from dbstar_profiling.metadata import Dimension

_TIME = "metric_time"


def _metric_names(quantities: list[Quantity]) -> list[str]:
    names = [m.name for quantity in quantities for m in measures_in(quantity) if isinstance(m, Governed)]
    return list(dict.fromkeys(names))


class MetricPlanner:
    def __init__(self, request: Request, schema: Schema) -> None:
        self._request, self._schema = request, schema
        self._dialect = schema.catalog.dialect
        self._asked = [schema.metrics[name] for name in _metric_names(request.quantities)]

    def plan(self) -> Plan:
        request, namer = self._request, Namer(self._schema)
        if request.overall:
            raise Unclear("A defined metric can't be averaged over groups without a model.")
        asked = [item for item in request.shown if isinstance(item, Quantity)]
        figures = list(dict.fromkeys(figure for item in asked for figure in self._with_inputs(item)))
        group_by = {
            column: self._group_by(column) for group in request.groups for column in self._columns(group)
        }
        query = MetricQuery(
            metrics=_metric_names([*figures, *request.quantities]),
            group_by=list(dict.fromkeys(group_by.values())),
            filters=[each for condition in request.conditions for each in self._filters(condition)],
        )
        steps = [
            PlannedStep(f"Compute {', '.join(query.metrics)} as defined.", query.to_json(), "metric"),
            PlannedStep("Name the columns and order the rows.", self._select(figures, group_by, namer)),
        ]
        reading = Reader(request, self._schema).sentence()
        for metric in self._asked:
            if metric.definition:
                reading += f" {metric.label or metric.name} is defined as {metric.definition.rstrip('.')}."
        metrics = self._schema.metrics
        percentages = [
            f
            for f in figures
            if is_percentage(f) or (isinstance(f, Governed) and metrics[f.name].is_percentage)
        ]
        return Plan(reading, steps, list(map(namer.alias, percentages)))

    def _select(self, figures: list[Quantity], group_by: dict[Column, str], namer: Namer) -> str:
        request = self._request

        def value(item: Item) -> str:
            if isinstance(item, Ratio):
                return f"{value(item.numerator)} / NULLIF({value(item.denominator)}, 0)"
            if isinstance(item, Governed):
                return f"step_1.{spelt(item.name, self._dialect)}"
            if not isinstance(item, Column) or item not in group_by:
                raise Unclear("A defined metric can be sorted only by what it is grouped by.")
            sql = f"step_1.{spelt(group_by[item], self._dialect)}"
            if isinstance(item, Grain):
                return f"YEAR({sql})" if item.unit == "year" else f"CAST({sql} AS DATE)"
            return sql

        labels = [c for item in request.shown if isinstance(item, Label) for c in self._columns(item)]
        shown: list[Item] = [*dict.fromkeys(labels), *figures]
        names = {item: spelt(namer.alias(item), self._dialect) for item in shown}
        order: list[tuple[Item, bool]] = [(label, False) for label in labels if isinstance(label, Grain)]
        order = request.order or order or [(figure, True) for figure in figures[:1] if labels]
        tests = [f"{value(test.operand)} {test.operator} {test.number:f}" for test in request.tests]
        if request.limit:
            # Neither a group with no figure nor the rows that belong to no group can win a place.
            tests += [f"{value(item)} IS NOT NULL" for item in (order[0][0], *labels[:1])]
        sql = select_list([(value(item), namer.alias(item)) for item in shown], self._dialect)
        sql += "\nFROM step_1" + (f"\nWHERE {' AND '.join(tests)}" if tests else "")
        keys = [(value(key), names.get(key) or value(key), descending) for key, descending in order]
        return sql + closing(request, keys, [names[label] for label in labels])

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
        if [field] == self._schema.key(Entity(field.table)) and (entity := self._entity(field.table)):
            return entity
        metric = self._asked[0]
        known = sorted({d.name.replace("__", " ").replace("_", " ") for d in metric.dimensions})
        raise Unclear(
            f"The metric {metric.name} has no single dimension for {field.table}.{field.column}; "
            f"it can be cut by {', '.join(known[:12])}."
        )

    def _entity(self, table: str) -> str | None:
        """dbt names a table's dimensions after its entity, and the entity alone stands for the key."""
        names = [
            {d.name.rpartition("__")[0] for d in m.dimensions if d.table == table and d.name.count("__") == 1}
            for m in self._asked
        ]
        shared = set.intersection(*names)
        return shared.pop() if len(shared) == 1 and all(m.source == "dbt" for m in self._asked) else None

    def _time(self, field: Field | None) -> str:
        return self._dimension(field) if field else _TIME

    def _group_by(self, column: Field | Grain) -> str:
        if isinstance(column, Grain):
            return f"{self._time(column.field)}__{column.unit}"
        return self._dimension(column) + "__day" * self._schema.is_time(column)

    def _can_be_null(self, field: Field) -> bool:
        """A metric's filter can't say "or missing", so a denial would drop such rows unseen."""
        schema = self._schema
        tables = [t for metric in self._asked for t in metric.tables if t in schema.tables]
        return any(not schema.determines(t, field) or schema.can_be_null(t, field) for t in tables)

    def _filters(self, condition: Condition) -> Iterator[MetricFilter]:
        match condition:
            case During((period,), field):
                name = f"{self._time(field)}__day"
                if period.start:
                    yield MetricFilter(name, ">=", bound_sql(period.start))
                if period.end:
                    yield MetricFilter(name, "<", bound_sql(period.end))
            case Is(field, values, negated) if not negated or not self._can_be_null(field):
                texts = ", ".join(literal(value, self._dialect) for value in values)
                yield MetricFilter(self._dimension(field), "not_in" if negated else "in", f"({texts})")
            case Compare(Field() as field, operator, number) if number is not None:
                yield MetricFilter(self._dimension(field), operator, f"{number:f}")
            case _:
                raise Unclear("That condition can't be applied to a defined metric without a model.")
