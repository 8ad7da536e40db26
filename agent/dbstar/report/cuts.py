"""The breakdowns that a reader would want of a measure, where the topic names none."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from dbstar.analyses.categories import categories, value_count
from dbstar.analyses.rows import can_compile
from dbstar.spec import Entity, Field, Measure, Ratio, Schema, Spec, SpecError
from dbstar.spec.options import cuts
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
    fields = [*categories(spec, schema, today), *_split_names(spec, schema, today)]
    fields = [f for f in fields if _is_readable(f, schema) and value_count(f, schema) <= _MOST_VALUES]
    if isinstance(measure := spec.measures[0], Ratio) and isinstance(per := measure.denominator, Measure):
        # A figure for each order means little by product, of which an order has several.
        link = schema.reference(per.of) if isinstance(per.of, Field) else None
        fields = [field for field in fields if not link or schema.determines(link.ref_table, field)]
    for field in sorted(fields, key=lambda field: _preference(field, own, schema)):
        # A first name alone would merge two people.
        cut = Entity(field.table, field.via) if _is_part_of_a_name(field, schema) else field
        if cut not in chosen and (field.table in own or taken[field.table] < _MOST_FROM_A_TABLE):
            taken[field.table] += 1
            chosen.append(cut)
    return chosen[:_MOST_CUTS]


def searched_columns(spec: Spec, schema: Schema, today: date, named: Sequence[Label] | None) -> list[Field]:
    """Those in which to look for what moved: the ones named, or all that a reader could make sense of."""
    if named is None:
        fields = [*categories(spec, schema, today), *_split_names(spec, schema, today)]
        fields = [field for field in fields if _is_readable(field, schema)]
    else:
        fields = [cut for cut in named if isinstance(cut, Field)]
        fields += [field for cut in named if isinstance(cut, Entity) for field in schema.label(cut)]
    # Of a name in two columns, the last tells people apart best.
    return [f for f in fields if not schema.is_label(f) or f == schema.label(Entity(f.table, f.via))[-1]]


def _is_readable(field: Field, schema: Schema) -> bool:
    column, rows = schema.column(field), schema.tables[field.table].row_count or 0
    # An address or a phone number is as various as the rows of its table, and only a name is meant to be.
    is_shared = schema.is_label(field) or value_count(field, schema) < rows * 0.8
    is_filled = (column.null_count or 0) <= rows * _MOST_NULLS
    return column.kind in ("text", "boolean") and is_shared and is_filled


def _preference(field: Field, measured: set[str], schema: Schema) -> tuple[int, ...]:
    column, is_name = schema.column(field), schema.is_label(field)
    is_named = is_name or not _PLACES.isdisjoint(split_name(field.column))
    # An order's own country says more of it than that of its product's supplier.
    distance = 0 if is_name else min(_joins_to(field, table, schema) for table in measured)
    count = value_count(field, schema)
    return column.kind != "text", bool(column.null_count), not is_named, count < 4, distance, count


def _joins_to(field: Field, table: str, schema: Schema) -> int:
    try:
        return len(schema.path(table, field)) if table != field.table else 0
    except SpecError:
        return len(schema.tables)


def _is_part_of_a_name(field: Field, schema: Schema) -> bool:
    return schema.is_label(field) and len(schema.label(Entity(field.table, field.via))) > 1


def _split_names(spec: Spec, schema: Schema, today: date) -> list[Field]:
    """People, whom no one column names, by the last of theirs."""
    return [
        field
        for field in cuts(spec, schema)
        if _is_part_of_a_name(field, schema)
        and field.table not in spec.tables
        and field == schema.label(entity := Entity(field.table, field.via))[-1]
        and not any(schema.is_personal(field.table, part.column) for part in schema.label(entity))
        and can_compile(replace(spec, groups=(entity,)), schema, today)
    ]
