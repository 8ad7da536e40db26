"""What a spec could be changed to: the choices behind a page's controls, and a client's menu."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from dbstar.core.calendar import UNITS
from dbstar.spec.errors import SpecError
from dbstar.spec.json_writer import written
from dbstar.spec.periods import TOMORROW, Moment, Period, end_words, period_words
from dbstar.spec.question import Comparison, Spec, Window
from dbstar.spec.reading import Reader, capitalized
from dbstar.spec.schema import Schema
from dbstar.spec.terms import Entity, Field, Governed, Grain, Label, Measure, Quantity, measures_in

Json = dict[str, Any]
_MOST_OPTIONS = 80
_MOST_VALUES = 50
_WINDOWS = {"Running total": Window(), **{f"Rolling average of {n}": Window("avg", n) for n in (3, 7, 12)}}


def options(spec: Spec, schema: Schema, year_starts: int = 1) -> Json:
    """Each option has a `label`, and a `value` to put in the spec's JSON. `chosen` is the spec's own."""
    reader = Reader(spec, schema)

    def offered(items: Iterable[Any], words: Any) -> list[Json]:
        unique = list(dict.fromkeys(items))[:_MOST_OPTIONS]
        return [{"label": capitalized(words(item)), "value": written(item)} for item in unique]

    def period(span: Period) -> str:
        return period_words(span).removeprefix("in ")

    fields, is_dated = list(cuts(spec, schema)), _is_dated(spec, schema)
    grains = [Grain(unit, None, year_starts if unit in UNITS[3:] else 1) for unit in UNITS] * is_dated
    things = [Entity(f.table) if schema.is_label(f) and not spec.metrics else f for f in fields]
    comparisons = [Comparison(), Comparison("year")] * is_dated
    return {
        "measures": offered([*spec.measures, *_measures(schema)], reader.item),
        "groups": offered([*spec.groups, *grains, *things], reader.group),
        "filters": [
            {"label": capitalized(reader.item(field)), "column": written(field), "values": values}
            for field in fields[:_MOST_OPTIONS]
            if (values := _values(field, schema))
        ],
        "amounts": [
            {"label": capitalized(reader.item(field)), "column": written(field)}
            for field in _amounts(spec, schema)
        ],
        "periods": offered(_periods(year_starts) if is_dated else (), period),
        "comparisons": offered(comparisons, reader.comparison),
        "windows": [{"label": label, "value": written(each)} for label, each in _WINDOWS.items() if is_dated],
        "chosen": {
            "measures": offered(spec.measures, reader.item),
            "groups": offered(spec.groups, reader.group),
            "filters": offered(spec.filters, reader.condition),
            "period": offered(filter(None, [spec.span]), period),
            "as_of": offered(filter(None, [spec.as_of]), lambda bound: f"as of {end_words(bound)}"),
            "comparison": offered(filter(None, [spec.comparison]), reader.comparison),
        },
    }


def _measures(schema: Schema) -> Iterator[Quantity]:
    yield from (Governed(name) for name, m in schema.metrics.items() if schema.tables.keys() >= {*m.tables})
    tables = [table for table in schema.tables if not schema.is_backstage(table)]
    amounts = [
        f
        for table in tables
        for f in schema.fields(table)
        if schema.column(f).role == "measure" or schema.is_flow(f)
    ]
    amounts = list(filter(schema.is_quantity, amounts))
    yield from (
        Measure("sum", f)
        for f in amounts
        if not schema.is_proportion(f)
        and not schema.is_per_unit(f)
        and (schema.adds_up(f) or schema.level_kind(f))
    )
    yield from (Measure("count", Entity(table)) for table in tables)
    yield from (Measure("avg", field) for field in amounts)


def _amounts(spec: Spec, schema: Schema) -> list[Field]:
    """The figures on which the measured rows can be filtered."""
    parts = [part for quantity in spec.quantities for part in measures_in(quantity)]
    tables = {part.of.table for part in parts if isinstance(part, Measure)} or {spec.listed or ""}
    fields = (
        [f for table in tables & schema.tables.keys() for f in schema.fields(table)]
        if len(tables) == 1
        else []
    )
    return [f for f in fields if schema.column(f).role == "measure" and schema.is_quantity(f)][:_MOST_OPTIONS]


def cuts(spec: Spec, schema: Schema) -> Iterator[Field]:
    """The names and categories of which each measured row has one, its own first."""
    parts = [part for quantity in spec.quantities for part in measures_in(quantity)]
    facts = [part.of.table for part in parts if isinstance(part, Measure)] or [spec.listed or ""]
    if spec.metrics:
        each = [{Field(d.table, d.column or "") for d in schema.metrics[m].dimensions} for m in spec.metrics]
        fields = sorted(set.intersection(*each), key=lambda field: (field.table, field.column))
    else:
        tables = sorted(schema.tables, key=lambda table: table not in facts)
        fields = [
            f
            for table in tables
            if all(_reaches(t, Entity(table), schema) for t in facts)
            for f in schema.fields(table)
        ]
    for field in (field for field in fields if field.table in schema.tables):
        column = schema.column(field)
        is_category = column.role == "category" and column.kind in ("text", "boolean")
        if (is_category or schema.is_label(field)) and not schema.is_bookkeeping(field):
            yield field


def _reaches(table: str, target: Label, schema: Schema) -> bool:
    try:
        return (
            table in schema.tables
            and not isinstance(target, Grain)
            and schema.path(table, target) is not None
        )
    except SpecError:
        return False


def _values(field: Field, schema: Schema) -> list[object]:
    if schema.is_personal(field.table, field.column):
        return []
    return sorted((value for value, _ in schema.column(field).common_values[:_MOST_VALUES]), key=str)


def _is_dated(spec: Spec, schema: Schema) -> bool:
    parts = [part for quantity in spec.quantities for part in measures_in(quantity)]
    return all(isinstance(part, Governed) or schema.is_dated(part.of.table) for part in parts)


def _periods(year_starts: int) -> Iterator[Period]:
    yield Period.relative("day", -1)
    for unit in UNITS[1:]:
        whole = Period.relative(unit, -1, 1, year_starts)
        assert isinstance(whole.end, Moment)
        yield from (whole, replace(whole, start=whole.end, end=TOMORROW))
    yield from (Period.relative("month", -count, count) for count in (3, 6, 12))
