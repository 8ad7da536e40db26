"""The breakdowns that a reader would want of a measure, where the topic names none."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from dbstar.analyses.categories import categories, value_count
from dbstar.analyses.rows import can_compile
from dbstar.spec import Entity, Field, Measure, Ratio, Schema, Spec
from dbstar.spec.terms import Label
from dbstar_profiling.words import split_name, word_set

_MOST_CUTS = 8
_MOST_VALUES = 40
_MOST_FROM_A_TABLE = 2
_MOST_NULLS = 0.25
_PLACES = word_set("region country state")


def likely_cuts(spec: Spec, schema: Schema, today: date) -> list[Label]:
    """Names and categories with few values, spread over the tables, since one table's are often alike."""
    taken: Counter[str] = Counter()
    chosen: list[Label] = []
    own = spec.tables | {table for name in spec.metrics for table in schema.metrics[name].tables}
    fields = [field for field in categories(spec, schema, today) if _is_readable(field, schema)]
    fields = [field for field in fields if value_count(field, schema) <= _MOST_VALUES]
    if isinstance(measure := spec.measures[0], Ratio) and isinstance(per := measure.denominator, Measure):
        # A figure for each order means little by product, of which an order has several.
        link = schema.reference(per.of) if isinstance(per.of, Field) else None
        fields = [field for field in fields if not link or schema.determines(link.ref_table, field)]
    for field in sorted(fields, key=lambda field: _preference(field, schema)):
        cut = _whole_name(field, spec, schema, today)
        if cut not in chosen and (field.table in own or taken[field.table] < _MOST_FROM_A_TABLE):
            taken[field.table] += 1
            chosen.append(cut)
    return chosen[:_MOST_CUTS]


def searched_columns(spec: Spec, schema: Schema, today: date, named: Sequence[Label] | None) -> list[Field]:
    """Those in which to look for what moved: the ones named, or all that a reader could make sense of."""
    if named is None:
        fields = [field for field in categories(spec, schema, today) if _is_readable(field, schema)]
    else:
        columns = (schema.label(cut) if isinstance(cut, Entity) else [cut] for cut in named)
        fields = [field for each in columns for field in each if isinstance(field, Field)]
    # Of a name in two columns, the last tells people apart best.
    return [f for f in fields if not schema.is_label(f) or f == schema.label(Entity(f.table, f.via))[-1]]


def _is_readable(field: Field, schema: Schema) -> bool:
    column, rows = schema.column(field), schema.tables[field.table].row_count or 0
    # An address or a phone number is as various as the rows of its table, and only a name is meant to be.
    is_shared = schema.is_label(field) or value_count(field, schema) < rows * 0.8
    is_filled = (column.null_count or 0) <= rows * _MOST_NULLS
    return column.kind in ("text", "boolean") and is_shared and is_filled


def _preference(field: Field, schema: Schema) -> tuple[bool, ...]:
    column = schema.column(field)
    is_named = schema.is_label(field) or not _PLACES.isdisjoint(split_name(field.column))
    return column.kind != "text", bool(column.null_count), not is_named, value_count(field, schema) < 4


def _whole_name(field: Field, spec: Spec, schema: Schema, today: date) -> Label:
    """A first name alone would merge two people."""
    entity = Entity(field.table, field.via)
    is_part = schema.is_label(field) and len(schema.label(entity)) > 1
    return entity if is_part and can_compile(replace(spec, groups=(entity,)), schema, today) else field
