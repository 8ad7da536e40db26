"""Defined metrics: a metric query, then a SELECT over it for names, order and limit."""

from __future__ import annotations

from collections.abc import Iterator

from dbstar.core.calendar import UNITS
from dbstar.dbt.metric_query import MetricFilter, MetricQuery
from dbstar.spec.compiler.rows import literal
from dbstar.spec.compiler.steps import Column, Steps
from dbstar.spec.compiler.times import year_label
from dbstar.spec.compiler.totals import quantity_sql, share_sql
from dbstar.spec.errors import Unclear
from dbstar.spec.naming import field_words
from dbstar.spec.periods import TOMORROW, Period, Shift, bound_sql, start_sql, starts_unit
from dbstar.spec.question import Spec
from dbstar.spec.terms import (
    Compare,
    Condition,
    During,
    Entity,
    Field,
    Governed,
    Grain,
    Is,
    Item,
    Quantity,
    Share,
    measures_in,
)
from dbstar_profiling.metadata import Dimension

_TIME = "metric_time"


class Metrics:
    def __init__(self, spec: Spec, steps: Steps) -> None:
        self._spec, self._steps, self._schema = spec, steps, steps.schema
        self._dialect = steps.schema.catalog.dialect
        self._asked = [steps.schema.metrics[name] for name in spec.metrics]

    def add(self, is_last: bool) -> str:
        spec, steps = self._spec, self._steps
        for metric in self._asked:
            if description := metric.description.split("\n\n")[0].strip():
                steps.say(f"{metric.label or metric.name}: {' '.join(description.split()).rstrip('.')}.")
        for label in (group for group in spec.groups if isinstance(group, Entity)):
            if not self._schema.label(label) and not self._schema.key(label):
                raise Unclear(f"The rows of {label.table} have neither a name nor a key to group by.")
        shown = list(dict.fromkeys(f for item in spec.measures for f in self._with_inputs(item, is_last)))
        source, values, where = self._query(list(dict.fromkeys([*shown, *spec.quantities])))
        steps.percentages += [
            steps.namer.alias(item) for item in shown if is_last and steps.is_percentage(item)
        ]
        if not is_last or any(isinstance(item, Share) for item in values):
            # Later analyses expect these names, and a share must be taken before any group is left out.
            named = steps.select([(sql, steps.namer.alias(item)) for item, sql in values.items()])
            source = steps.add(
                "Name the columns.", f"{named}\nFROM {source}" + "".join(f"\nWHERE {test}" for test in where)
            )
            values, where = {item: f"{source}.{steps.name(item)}" for item in values}, []
        if not is_last and not spec.having:
            return source
        figures = [(values[item], steps.namer.alias(item)) for item in shown]
        return steps.finish(
            spec, "Name the columns and order the rows.", source, figures, where=where, unnamed=values
        )

    def _query(self, quantities: list[Quantity]) -> tuple[str, dict[Item, str], list[str]]:
        """The metric query's step, the SQL for each item over it, and the tests of its rows."""
        spec, steps = self._spec, self._steps
        names = list(
            dict.fromkeys(m.name for q in quantities for m in measures_in(q) if isinstance(m, Governed))
        )
        group_by = {column: self._group_by(column) for column in steps.columns(spec.groups)}
        conditions, grain = list(spec.conditions), spec.grain
        is_closing = self._is_closing()
        extra = [f"{_TIME}__day"] if is_closing else self._own_period()
        if is_closing or spec.as_of:
            conditions.append(During((Period(None, spec.as_of or TOMORROW),)))
        if is_closing and grain:
            group_by[grain] = extra[0]
        filters = [each for condition in conditions for each in self._filters(condition)]
        query = MetricQuery(names, list(dict.fromkeys([*group_by.values(), *extra])), filters)
        defined = "; ".join(
            f"{name} as {self._schema.metrics[name].definition or 'defined'}" for name in names
        )
        source = steps.add(f"Compute {defined}.", query.to_json(), "metric")
        labels = {
            column: self._label(column, f"{source}.{steps.spelt(name)}", is_closing)
            for column, name in group_by.items()
        }
        where = [self._last_days(source, extra[0])] if is_closing else []

        def figure(metric: Governed) -> str:
            return f"{source}.{steps.spelt(metric.name)}"

        def value(item: Quantity) -> str:
            if not isinstance(item, Share):
                return quantity_sql(item, figure)
            whole = item.whole
            if (
                item.part
                or not labels
                or not (isinstance(whole, Governed) and self._schema.metrics[whole.name].is_additive)
            ):
                raise Unclear(
                    "Only a metric that adds up has shares, and only by group; ask for its share by one."
                )
            return share_sql(figure(whole), [labels[column] for column in steps.columns(spec.within)])

        values: dict[Item, str] = {item: value(item) for item in quantities}
        return source, dict([*labels.items(), *values.items()]), where

    def _label(self, column: Column, sql: str, is_daily: bool) -> str:
        if not isinstance(column, Grain):
            return sql
        if column.unit == "year":
            return year_label(sql, column)
        return f"CAST({start_sql(sql, column.unit, column.year_starts) if is_daily else sql} AS DATE)"

    def _is_closing(self) -> bool:
        """A cumulative metric has a value for each day, and a period's is that of its last."""
        kinds = {metric.is_cumulative for metric in self._asked}
        if len(kinds) > 1:
            raise Unclear(
                "A cumulative metric is read at the end of a period; ask for it apart from the others."
            )
        is_closing, grain = kinds.pop(), self._spec.grain
        if self._spec.as_of and not is_closing and not all(metric.is_balance for metric in self._asked):
            raise Unclear("That metric is for a period and not a date; say which period.")
        if grain and grain.year_starts != 1 and not is_closing:
            raise Unclear(
                "A defined metric is grouped by the calendar; ask for one fiscal period, or by month."
            )
        if is_closing and not (grain and grain.unit == "day"):
            which = f"each {grain.unit}" if grain else "the period"
            self._steps.say(f"It is cumulative, so it is taken on the last day of {which}, up to today.")
        return is_closing

    def _last_days(self, source: str, name: str) -> str:
        day, grain = self._steps.spelt(name), self._spec.grain
        group_by = f" GROUP BY {start_sql(f'days.{day}', grain.unit, grain.year_starts)}" if grain else ""
        return f"{source}.{day} IN (SELECT MAX(days.{day}) FROM {source} AS days{group_by})"

    def _own_period(self) -> list[str]:
        """A metric that looks back is defined only by period, so one period is a group of one."""
        span, today = self._spec.span, self._steps.today
        if self._spec.grain or not any(metric.looks_back for metric in self._asked):
            return []
        for unit in UNITS:
            if span and span.start and span.length(today) == Shift.of(1, unit):
                is_week = unit == "week" and span.dates(today)[0].weekday() == 0
                if unit == "day" or is_week or (unit != "week" and starts_unit(span.start, unit)):
                    return [f"{_TIME}__{unit}"]
        message = (
            "That metric looks back at an earlier period, so ask for one day, month or year, or for each."
        )
        raise Unclear(message, Governed(self._asked[0].name), ("{} by month",))

    def _with_inputs(self, quantity: Quantity, is_last: bool) -> list[Quantity]:
        """A rate is shown with what it is made of, since a high one may rest on very little."""
        if not isinstance(quantity, Governed):
            return [quantity, *measures_in(quantity)]
        metric = self._schema.metrics[quantity.name]
        inputs = [self._schema.metrics.get(name or "") for name in (metric.numerator, metric.denominator)]
        alike = [each for each in inputs if each and each.is_cumulative == metric.is_cumulative and is_last]
        return [quantity, *(Governed(each.name) for each in alike)]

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
        metric, words = self._asked[0], " ".join(field_words(field, self._schema))
        known = sorted({d.name.replace("__", " ").replace("_", " ") for d in metric.dimensions})
        raise Unclear(
            f"The metric {metric.name} has no single dimension for {words}; "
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
                raise Unclear("That condition can't be applied to a defined metric.")
