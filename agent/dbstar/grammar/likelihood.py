"""How far a reading strays from the plainest, in which a column belongs to the things named beside it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from dbstar.grammar.meaning import About, By, ByValue, Part, Show, Worth, item_of
from dbstar.spec.question import walk
from dbstar.spec.schema import Schema
from dbstar.spec.terms import (
    Compare,
    Condition,
    Either,
    Entity,
    Field,
    Grain,
    Is,
    Measure,
    Missing,
    Related,
    measures_in,
)
from dbstar_profiling.words import split_name

_OTHER_MENTIONED = 1
_UNMENTIONED = 2


def _entity_of(part: Part) -> Entity | None:
    item = part.entity if isinstance(part, Worth) else item_of(part)
    counted = [m.of for m in measures_in(item) if isinstance(m, Measure)]
    return next((thing for thing in (item, *counted) if isinstance(thing, Entity)), None)


def _tested(condition: Condition) -> Iterator[tuple[Field, bool]]:
    """The columns in a condition, each with whether only its value was named."""
    if isinstance(condition, Either):
        for option in condition.options:
            yield from _tested(option)
    elif isinstance(condition, Compare):
        if isinstance(condition.operand, Field):
            yield condition.operand, False
    elif not isinstance(condition, Related) and condition.field:
        yield condition.field, isinstance(condition, Is) and not condition.named


def _anchor(parts: Sequence[Part], schema: Schema) -> set[str]:
    """The tables that the question is chiefly about."""
    items = [item_of(part) for part in parts if not isinstance(part, By | Compare)]
    for item in items:
        if measures := measures_in(item):
            first = measures[0]
            return {first.of.table} if isinstance(first, Measure) else set(schema.metrics[first.name].tables)
    named = [item for kind in (Entity, Field) for item in items if isinstance(item, kind)]
    return {item.table for item in named[:1] if isinstance(item, Entity | Field)}


def _is_flow(field: Field, schema: Schema) -> bool:
    return field.hinted or schema.is_flow(field)


def attachment_cost(parts: Sequence[Part], schema: Schema) -> int:
    parts = [part.value if isinstance(part, ByValue) else part for part in parts]
    entities = [_entity_of(part) for part in parts]
    mentioned = {entity.table for entity in entities if entity}
    anchor = _anchor(parts, schema)
    subject = next(({entity.table} for entity in entities if entity), anchor)

    def cost(field: Field, owners: set[str], by_value: bool = False) -> int:
        # A value that is the name of something says what it is as well as a column's name would.
        if field.qualified or field.table in owners or (by_value and mentioned and schema.is_label(field)):
            return 0
        return _OTHER_MENTIONED if field.table in mentioned | anchor else _UNMENTIONED

    total, latest = 0, anchor
    for at, part in enumerate(parts):
        item, entity = item_of(part), entities[at]
        if entity and not isinstance(part, By):
            latest = {entity.table}
        # A column of that name is likelier than an amount that no word names.
        total += isinstance(part, Worth)
        total += isinstance(part, About) and part.entity.as_state
        later = [p for p in parts[at:] if (isinstance(p, About) and p.owns) or isinstance(p, By)]
        owner = [{e.table} for e in map(_entity_of, later) if e and not measures_in(item_of(later[0]))]
        amount = item.of if isinstance(item, Measure) else item
        is_amount = isinstance(amount, Field) and (amount is not item or _is_flow(amount, schema))
        if isinstance(amount, Field) and is_amount and not isinstance(part, Show):
            # What things are ranked or tested by is as likely to be added up from another table,
            # unless they have such an amount of their own.
            ends = [
                split_name(f.column)[-1:] for t in subject & schema.tables.keys() for f in schema.fields(t)
            ]
            has_own = split_name(amount.column)[-1:] in ends
            total += min(cost(amount, latest | subject), _UNMENTIONED if has_own else _OTHER_MENTIONED)
        elif isinstance(part, Condition):
            total += sum(cost(field, latest, by_value) for field, by_value in _tested(part))
            # "Has a column" more often leads up to its value than says only that it has one.
            total += isinstance(part, Missing) and part.or_nil
        elif isinstance(item, Entity) and isinstance(part, By):
            total += not any(schema.determines(table, item) for table in anchor & schema.tables.keys())
        elif isinstance(item, Grain) and item.field:
            total += cost(item.field, anchor)
        elif isinstance(item, Field) and isinstance(part, Show):
            is_summed = _is_flow(item, schema) and not any(isinstance(p, About) for p in later)
            # "Which cities have 5 things" is about the things' own cities.
            own = subject if mentioned and not schema.is_label(item) else subject | anchor
            total += 0 if is_summed else cost(item, owner[0] if owner else own)
        elif isinstance(item, Field):
            total += cost(item, anchor if isinstance(part, By) else latest | subject)
        for measure in (m for m in measures_in(item) if isinstance(m, Measure)):
            if isinstance(measure.of, Field) and later and isinstance(later[0], About):
                total += cost(measure.of, {later[0].entity.table})
            total += len(
                {node.table for node in walk(measure.formula) if isinstance(node, Field)} - {measure.of.table}
            )
            for condition in measure.only:
                total += sum(cost(field, {measure.of.table}, v) for field, v in _tested(condition))
    return total
