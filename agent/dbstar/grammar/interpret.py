"""From the parts of a question to one draft, filling in only what English leaves no doubt about."""

from __future__ import annotations

from collections.abc import Sequence

from dbstar.grammar.frame import Frame
from dbstar.grammar.grouping import grouped_draft
from dbstar.grammar.meaning import About, By, Draft, Part
from dbstar.spec.errors import Misfit, Unclear
from dbstar.spec.naming import listing
from dbstar.spec.schema import Schema
from dbstar.spec.terms import Entity, Field, Grain, Item, Measure, Missing, Quantity


def interpret(parts: Sequence[Part], schema: Schema) -> Draft:
    """Raises Misfit or Unclear."""
    frame = Frame(parts, schema)
    keys = [*frame.shown, *(sort.key for sort in frame.sorts), frame.rank.key if frame.rank else None]
    tests_groups = any(frame.subject is None or not isinstance(t.operand, Measure) for t in frame.tests)
    is_grouped = tests_groups or any(isinstance(key, Quantity) for key in keys)
    draft = grouped_draft(frame) if is_grouped else _listed_draft(frame)
    draft.mentioned = frame.mentioned
    draft.conditions += frame.standing
    if frame.rank:
        _rank(draft, frame)
    else:
        _sort(draft, frame)
    return draft


def _listed_draft(frame: Frame) -> Draft:
    schema = frame.schema
    if "figure" in frame.parts and not any(
        isinstance(item, Field) and schema.is_number(item) for item in frame.shown
    ):
        raise Misfit("Say which amount is meant.")
    if any(isinstance(item, Grain) for item in (*frame.shown, *frame.groups)):
        raise Misfit("Say what to count or total for each period.")
    if not all(isinstance(group, Entity) or group in frame.shown for group in frame.groups):
        raise Misfit("Say what to count or total for each group.")
    counts_things = len(frame.shown) == 1 and isinstance(frame.shown[0], Entity) and "list" not in frame.parts
    if counts_things and any(
        isinstance(p, By) and p.item in frame.groups and p.word != "each" for p in frame.parts
    ):
        raise Misfit("Things by group are counted; say 'list' for the things themselves.")
    subject = frame.subject or next((group for group in frame.groups if isinstance(group, Entity)), None)
    named = {item.table for item in frame.shown if isinstance(item, Field) and frame.identifies(item)}
    groups = [group for group in frame.groups if not isinstance(group, Entity) or group.table not in named]
    columns = [item for item in dict.fromkeys([*groups, *frame.shown]) if isinstance(item, Field | Entity)]
    owner = frame.ranked if frame.rank and frame.ranked else subject
    root = schema.bridge([*([owner] if owner else []), *columns], frame.mentioned)
    frame.check_ownership(columns, subject)
    if not all(
        isinstance(group, Field | Entity) and schema.determines(root, group) for group in frame.within
    ):
        raise Misfit(f"A row of {root} isn't in just one such group.")
    tables = {column.table for column in columns}
    is_anchored = subject == Entity(root) or any(isinstance(part, About | By) for part in frame.parts)
    if len(tables) > 1 and not is_anchored and not all(getattr(c, "qualified", False) for c in columns):
        raise Unclear(f"Say whose those are, since they come from {listing(sorted(tables))}.")
    draft = Draft([*frame.within, *columns], root=root, within=frame.within)
    draft.conditions = frame.conditions(frame.parts, root, subject or Entity(root), [*columns, *frame.groups])
    # "Which countries ..." wants each once; "the countries of these things" wants one for each thing.
    asks_for_kinds = len(columns) == 1 and isinstance(columns[0], Field) and not frame.identifies(columns[0])
    asks_for_kinds = asks_for_kinds and not frame.names_its_columns and not frame.rank
    draft.distinct = "distinct" in frame.parts or (asks_for_kinds and not _is_amount(columns[0], schema))
    if subject and subject.via and subject in columns and root not in tables | frame.mentioned:
        # Things named by a reference to them are listed once each, not once for each reference.
        draft.distinct = True
        draft.conditions.append(Missing(schema.key(subject)[0], negated=True))
    if frame.rank and isinstance(key := frame.rank.key, Field):
        if draft.distinct or (owner and root != owner.table) or not schema.determines(root, key):
            raise Misfit("Ranking one kind of thing to list another is two questions; ask one at a time.")
        if key.described and key.table != root:
            raise Misfit(f"That describes {key.table}, not {root}.")
        if not schema.is_number(key) and not schema.is_time(key):
            raise Misfit(f"{key.column} holds nothing to rank by.")
    return draft


def _is_amount(column: Field | Entity, schema: Schema) -> bool:
    return (
        isinstance(column, Field) and schema.is_quantity(column) and schema.column(column).role == "measure"
    )


def _rank(draft: Draft, frame: Frame) -> None:
    assert frame.rank
    key, descending = frame.rank.key, frame.rank.descending
    if any(sort.key not in (None, key) or sort.descending not in (None, descending) for sort in frame.sorts):
        raise Misfit("Ranking one way and sorting another is two questions; ask one at a time.")
    wants_one = "one" in frame.parts or not getattr(frame.ranked or frame.shown[0], "plural", False)
    draft.order = [(key, descending)]
    draft.keeps_ties = wants_one and frame.limit is None
    draft.limit = 1 if draft.keeps_ties else frame.limit
    if not frame.names_its_columns and key not in draft.shown:
        draft.shown.append(key)


def _implied_key(draft: Draft, frame: Frame) -> Item:
    """What a bare `descending` sorts by: the only column, or the only figure of some named groups."""
    if len(frame.sorts) == 1 and len(draft.shown) == 1:
        return draft.shown[0]
    is_timed = any(isinstance(group, Grain) for group in draft.groups)
    if [sort.descending for sort in frame.sorts] == [True] and len(draft.quantities) == 1 and not is_timed:
        return draft.quantities[0]
    raise Misfit("Say what to sort by.")


def _sort(draft: Draft, frame: Frame) -> None:
    for sort in frame.sorts:
        key = sort.key or _implied_key(draft, frame)
        is_of_amounts = all(isinstance(item, Field) and frame.schema.is_flow(item) for item in draft.shown)
        if is_of_amounts and isinstance(key, Field) and not frame.schema.is_quantity(key):
            raise Misfit(f"Amounts by {key.column} are grouped by it, not sorted.")
        if isinstance(key, Field) and key not in draft.shown:
            if draft.distinct or (draft.root is None and not frame.fixes(draft.groups, key)):
                raise Misfit(f"There are several values of {key.column} for each row of the answer.")
            if draft.root is None:
                draft.groups.append(key)
        draft.order.append((key, bool(sort.descending)))
