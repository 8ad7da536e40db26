"""The columns worth searching or holding equal, among those that the joins reach."""

from __future__ import annotations

from dataclasses import replace
from datetime import date

from dbstar.analyses.rows import can_compile
from dbstar.spec import Entity, Field, Is, Measure, Schema, Spec
from dbstar.spec.options import cuts
from dbstar.spec.terms import measures_in, subject_of

_MOST_VALUES = 5000


def value_count(field: Field, schema: Schema) -> int:
    column = schema.column(field)
    return (column.distinct_count or 0) + bool(column.null_count)


def categories_of(spec: Spec, schema: Schema) -> set[Field]:
    """All that the figure can be split by, with flags and codes that are kept as numbers."""
    tables = [part.of.table for part in measures_in(spec.measures[0]) if isinstance(part, Measure)]
    coded = (
        field
        for table in schema.tables
        for field in schema.fields(table)
        if schema.flag_sides(field) or _is_code(field, schema)
    )
    reached = (f for f in coded if tables and all(schema.determines(table, f) for table in tables))
    return {*cuts(spec, schema), *reached}


def categories(spec: Spec, schema: Schema, today: date) -> list[Field]:
    """The fewest values first. One that defines the figure, or that a filter has fixed, tells nothing."""
    parts = [part for part in measures_in(spec.measures[0]) if isinstance(part, Measure)]
    tables = {part.of.table for part in parts}
    conditions = [*(c for part in parts for c in part.only), *getattr(spec.measures[0], "part", ())]
    settled = {*(part.of for part in parts), *map(subject_of, conditions)}
    settled |= {c.field for c in spec.filters if isinstance(c, Is) and len(c.values) == 1 and not c.negated}
    codes = [field for table in sorted(tables) for field in schema.fields(table) if _is_code(field, schema)]
    found = [
        field
        for field in dict.fromkeys([*cuts(spec, schema), *codes])
        if field not in settled
        and 1 < value_count(field, schema) <= _MOST_VALUES
        and not schema.is_personal(field.table, field.column)
        and _names_segments(field, tables, schema)
        and (field.table in tables or not schema.is_history(field.table))
        and can_compile(replace(spec, groups=(field,), columns=None, order=()), schema, today)
    ]
    return sorted(found, key=lambda field: value_count(field, schema))


def _names_segments(field: Field, measured: set[str], schema: Schema) -> bool:
    """A thing is named once: not by half its name, nor again by its address or its picture."""
    label = schema.label(Entity(field.table))
    if field.table in measured:
        return not schema.is_unique(field)
    return [field] == label or not (field in label or (label and schema.is_unique(field)))


def _is_code(field: Field, schema: Schema) -> bool:
    """A number that stands for a category, or for a thing that has no name to show instead."""
    column, link = schema.column(field), schema.reference(field)
    if (
        schema.is_bookkeeping(field)
        or schema.is_time(field)
        or (link and len(schema.label(Entity(link.ref_table))) == 1)
    ):
        return False
    # The lines of one order all fall on one day, so an order is no segment.
    if link and schema.is_line_of(field.table, link.ref_table):
        return False
    return column.role == "key" or (column.role == "category" and not schema.is_quantity(field))
