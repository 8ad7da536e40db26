"""The steps that a method reads, and what the profile says of their dates."""

from __future__ import annotations

from dataclasses import replace
from datetime import date
from typing import NamedTuple

from dbstar.answer import Plan, PlannedStep
from dbstar.core.calendar import Unit, as_moment
from dbstar.methods.base import Method
from dbstar.methods.registry import method_step
from dbstar.spec import Field, Governed, Grain, Schema, Spec, SpecError
from dbstar.spec.checks import checked_spec
from dbstar.spec.compiler.figures import add_figures
from dbstar.spec.compiler.listing import add_listing
from dbstar.spec.compiler.steps import Steps
from dbstar.spec.reading import Reader
from dbstar.spec.terms import Item, measures_in
from dbstar.sql.render import spelt


class Rows:
    """A spec's steps, unsorted, since only the warehouse reads them. Raises SpecError."""

    def __init__(self, spec: Spec, schema: Schema, today: date) -> None:
        checked = checked_spec(spec, schema)
        self._as_checked: dict[Item, Item] = dict(zip(spec.shown, checked.shown, strict=True))
        self._steps = Steps(checked, schema, today)
        if spec.listed:
            self._last = add_listing(checked, self._steps)
        else:
            self._last = add_figures(checked, self._steps, "Group the rows.", is_last=False)

    def name(self, item: Item) -> str:
        return self._steps.namer.alias(self._as_checked.get(item, item))

    def dated(self, grain: Grain) -> str:
        """The column of each period's first day. A year comes as its number, so a step is added for it."""
        if grain.unit != "year":
            return self.name(grain)
        start = f"CAST(CAST({self._last}.{self._steps.name(grain)} AS VARCHAR) || '-01-01' AS DATE)"
        sql = f"SELECT *, {start} AS first_of_year FROM {self._last}"
        self._last = self._steps.add("Date each year.", sql)
        return "first_of_year"

    def numeric(self, item: Item) -> str:
        """The item's column, or for a flag a new one of ones and noughts."""
        schema = self._steps.schema
        if not isinstance(item, Field) or schema.is_number(item) or not schema.flag_sides(item):
            return self.name(item)
        name = f"{self.name(item)}_flag"
        yes, no = (
            ", ".join(f"'{str(value).lower()}'" for value in side) or "NULL"
            for side in schema.flag_sides(item)
        )
        text = f"LOWER(CAST({self._last}.{self._steps.name(item)} AS VARCHAR))"
        flag = f"CASE WHEN {text} IN ({yes}) THEN 1 WHEN {text} IN ({no}) THEN 0 END"
        sql = f"SELECT *, {flag} AS {spelt(name, schema.catalog.dialect)} FROM {self._last}"
        self._last = self._steps.add("Count yes as one, and no as nought.", sql)
        return name

    def plan(self, method: Method, reading: str) -> Plan:
        steps: list[PlannedStep] = [*self._steps.planned, method_step(method)]
        return Plan(" ".join([reading, *self._steps.sayings]), steps, notes=self._steps.notes)


def can_compile(spec: Spec, schema: Schema, today: date) -> bool:
    try:
        Rows(spec, schema, today)
    except SpecError:
        return False
    return True


def words_for(spec: Spec, schema: Schema) -> str:
    """What is measured, over which rows, to stand inside a sentence."""
    text = Reader(replace(spec, groups=(), columns=None, order=(), period=None), schema).question()
    return text[:1].lower() + text[1:]


def going_by(spec: Spec, schema: Schema) -> str:
    field = time_field(spec, schema)
    return f" (going by {field.table}.{field.column})" if field else ""


def time_field(spec: Spec, schema: Schema) -> Field | None:
    """None for a metric whose date is no plain column. Raises SpecError where rows have no single date."""
    if named := (spec.period and spec.period.field) or (spec.grain and spec.grain.field):
        return named
    first = measures_in(spec.measures[0])[0]
    if not isinstance(first, Governed):
        if isinstance(first.of, Field) and schema.is_level(first):
            return schema.read_on(first.of)
        return schema.time_of(first.of.table)
    own = (d for d in schema.metrics[first.name].dimensions if d.name == "metric_time")
    return next((Field(d.table, d.column) for d in own if d.column and d.table in schema.tables), None)


class Dates(NamedTuple):
    first: date | None
    last: date | None
    finest: Unit
    """The shortest period that the column can tell."""
    spacing: Unit
    """The shortest period that usually has rows."""


def dates_of(spec: Spec, schema: Schema) -> Dates:
    if (field := time_field(spec, schema)) is None:
        return Dates(None, None, "day", "day")
    column, finest = schema.column(field), schema.finest_unit(field)
    first, last = (moment and moment.date() for moment in map(as_moment, (column.min, column.max)))
    if finest != "day" or not (first and last):
        return Dates(first, last, finest, finest)
    gap = (last - first).days / max((column.distinct_count or 0) - 1, 1) if column.distinct_count else 1
    longest: list[tuple[int, Unit]] = [(300, "year"), (75, "quarter"), (20, "month"), (4, "week")]
    return Dates(first, last, finest, next((unit for days, unit in longest if gap > days), "day"))


def grain_of(spec: Spec, unit: Unit) -> Grain:
    """By the date that the question names, if it names one."""
    return Grain(unit, (spec.period and spec.period.field) or (spec.grain and spec.grain.field) or None)
