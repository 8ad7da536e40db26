"""Names that take several pieces to say, or that only the rest of the question can supply."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

from dbstar.grammar.doubts import explicit_words
from dbstar.grammar.loose.pieces import TIMES, Piece
from dbstar.grammar.loose.slots import Slots, require
from dbstar.grammar.money import amounts_of
from dbstar.spec.schema import Schema
from dbstar.spec.terms import Entity, Field, Is

_AGENT_ENDINGS = ("er", "or", "ee", "ent", "ant", "ist", "ian", "guest", "staff", "rep")


def join_names(slots: Slots) -> None:
    """`Customer country`, `the North region` and `North or South` are each one name."""
    pieces, at = slots.pieces, 0
    while at < len(pieces) - 1:
        if not (found := _joined(slots, pieces[at], pieces[at + 1])):
            at += 1
            continue
        last, like = found
        inside = pieces[at : pieces.index(last) + 1]
        text = " ".join(each.text for each in inside).replace(" '", "'").replace(" ,", ",")
        pieces[at : at + len(inside)] = [replace(like, start=inside[0].start, end=last.end, text=text)]


def _joined(slots: Slots, one: Piece, two: Piece) -> tuple[Piece, Piece] | None:
    """The last piece of a longer name that starts with these two, and the piece whose meaning it has."""
    if one.kind == "things" and two.kind in ("figure", "label") and one.tables & two.tables:
        own = [each for each in two.options if getattr(each, "table", "") in one.tables]
        return None if one.is_plural else (two, replace(two, options=own))
    if {one.kind, two.kind} == {"value", "label"} and _fields(one) & _fields(two):
        return two, one if one.kind == "value" else two
    links = ("or", "and", ",") if one.kind == "value" else ("is", "of", "as")
    last = slots.after(two)
    is_linked = slots.word(two) in links and last.kind == "value" and _fields(one) & _fields(last)
    return (last, last) if is_linked else None


def _fields(piece: Piece) -> set[Field]:
    named = (each.field if isinstance(each, Is) else each for each in piece.options)
    return {each for each in named if isinstance(each, Field)}


def set_side_by_side(slots: Slots) -> None:
    """`North vs South` asks for a row for each, and `North and South combined` for one."""
    is_apart = bool(slots.take("apart"))
    for one, other in pairwise(slots.free("value")):
        link = slots.after(one, "things")
        if link.value == "versus" and slots.after(link) is other and one.value.field == other.value.field:
            one.text, is_apart = f"{one.text} and {other.text}", True
            slots.use(link, other)
    for piece in slots.free("value"):
        if " and " not in piece.text or " and " in str(piece.value.values[0]).lower():
            continue
        is_grouped = is_apart or (slots.has("compare") and not slots.free(*TIMES)[1:])
        if is_grouped or slots.has("combined", "together"):
            piece.text = piece.text.replace(" and ", " or ")
        if is_grouped:
            slots.pieces.append(replace(piece_for(piece.value.field, slots.schema), mark="by"))
            slots.use(*(each for each in slots.free("change") if slots.word(each) == "compare"))


def name_prices(slots: Slots) -> None:
    """`Loans over $500` tests the one amount that a loan has."""
    for piece in slots.free("price"):
        owner = slots.before(piece)
        owner = slots.before(owner) if slots.word(owner) in ("of", "for") else owner
        require(owner.kind == "things" and slots.schema.is_event(owner.value.table))
        amounts = amounts_of(owner.value.table, slots.schema)
        require(len(amounts) == 1)
        piece.kind, piece.text = "test", f"{explicit_words(amounts[0], slots.schema)} {piece.text}"


def piece_for(named: Entity | Field, schema: Schema) -> Piece:
    kind = "things" if isinstance(named, Entity) else "label"
    return Piece(kind, 0, 0, named, explicit_words(named, schema) or "", [named])


def persons(schema: Schema) -> list[str]:
    """The tables of named rows whose noun is that of someone who does something."""
    nouns = {table: schema.noun(table)[-1].removesuffix("s") for table in schema.tables}
    return [
        table
        for table, noun in nouns.items()
        if noun.endswith(_AGENT_ENDINGS) and schema.label(Entity(table))
    ]


def name_people(slots: Slots) -> None:
    """`People` are the one kind of person that the rest of the question is about."""
    for piece in slots.free("people"):
        named = {table for each in slots.free("event", "deed", "things", "value") for table in each.tables}
        reached = [table for table in persons(slots.schema) if slots.reaches(named, [table])]
        found = [table for table in reached if table in named] or reached
        require(len(found) == 1)
        like = piece_for(Entity(found[0], plural=True), slots.schema)
        piece.kind, piece.value, piece.options, piece.text = like.kind, like.value, like.options, like.text
