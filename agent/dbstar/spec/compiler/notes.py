"""What a reader should know of a spec, though it doesn't change the SQL."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from dbstar.spec.errors import Unclear
from dbstar.spec.naming import listing
from dbstar.spec.question import Spec, walk
from dbstar.spec.schema import Schema
from dbstar.spec.terms import (
    Condition,
    During,
    Entity,
    Field,
    Grain,
    Is,
    Measure,
    Missing,
    measures_in,
    subject_of,
)
from dbstar_profiling.words import split_name


def shared_name_notes(spec: Spec, schema: Schema) -> Iterator[str]:
    """A name may be that of several tables, and a figure for one name that of several things."""
    items = [
        *spec.shown,
        *(m.of for q in spec.quantities for m in measures_in(q) if isinstance(m, Measure)),
    ]
    for table in sorted(spec.through | {item.table for item in items if isinstance(item, Entity | Field)}):
        others = [t for t in schema.namesakes(schema.table_words(table), table) if not schema.is_backstage(t)]
        if others and not schema.is_backstage(table):
            own, *rest = (".".join(schema.catalog[name].parts[-2:]) for name in (table, *others))
            yield f"This reads {own}, not {listing(rest, 'or')}, which goes by the same name."
    for condition in spec.conditions if spec.quantities else ():
        if isinstance(condition, Is) and not condition.negated:
            field = condition.field
            counts = dict(schema.column(field).common_values)
            is_name = schema.is_label(field) and not schema.is_unique(field)
            if is_name and any(counts.get(value) != 1 for value in condition.values):
                yield f"Rows of {field.table} can share a name; all with that one are included."


def refuse_other_routes(spec: Spec, schema: Schema) -> None:
    """In `sales to customers whose store is X`, the store may be the customer's and not the sale's."""
    tested = [subject_of(c) for c in spec.conditions if not isinstance(c, Missing)]
    targets = [each for each in tested if isinstance(each, Field | Entity)]
    measured = {m.of.table for q in spec.quantities for m in measures_in(q) if isinstance(m, Measure)}
    idle = (
        spec.through - measured - {e.table for e in (*targets, *spec.groups) if isinstance(e, Field | Entity)}
    )
    for table, target in product(sorted(measured), targets):
        if others := sorted(idle & schema.passed_over(table, target)):
            raise Unclear(f"That could be the {target.table} of {table}, or of {listing(others, 'or')}.")


def outcome_notes(spec: Spec, schema: Schema) -> Iterator[str]:
    """Rows can have a closing date without being closed. Raises Unclear where some are known to."""
    conditions = [node for node in walk(spec) if isinstance(node, Condition)]
    tested = {subject_of(condition) for condition in conditions}
    times = [each.field for each in (*conditions, *spec.groups) if isinstance(each, During | Grain)]
    for date in (field for field in times if field and field.described):
        columns, nulls = schema.state_columns(date), schema.column(date).null_count
        for state in columns if tested.isdisjoint(columns) else ():
            values = schema.states_for(date, state)
            others = sum(count for value, count in schema.column(state).common_values if value not in values)
            if values and others and nulls == 0:
                name = " ".join(["{}", *split_name(date.column)])
                quoted = " or ".join(f'"{value}"' for value in values)
                which = " ".join(split_name(state.column)) + (
                    "" if schema.flag_sides(state) else f" {quoted}"
                )
                message = f"Every row of {date.table} has a {date.column}, whatever its {state.column}."
                raise Unclear(message, date, (name.format(f"with {which} and"), name.format("with")))
            if nulls == 0 or (values and others > (nulls or 0)):
                yield f"Rows count by their {date.table}.{date.column}, whatever their {state.column}."
