"""What a loosely put question ranks, and how many it keeps."""

from __future__ import annotations

from dataclasses import dataclass

from dbstar.grammar.loose.figures import Figures
from dbstar.grammar.loose.names import persons, piece_for
from dbstar.grammar.loose.pieces import Piece
from dbstar.grammar.loose.slots import NOTHING, Slots, require
from dbstar.grammar.loose.when import Change
from dbstar.grammar.loose.words import RELATIVES
from dbstar.spec.terms import Entity

_BEFORE_KEY = ("span", "sum", "count", "value", "function", "distinct")


@dataclass
class Ranking:
    ranked: Piece
    """NOTHING while all that is known is that the question asks who."""
    count: int | None
    descending: bool
    keys: list[Piece]
    """What follows each superlative."""

    def name_people(self, slots: Slots, figures: Figures) -> None:
        """`Who` is the one kind of person that the rows refer to, or the kind that the groups describe."""
        if self.ranked is NOTHING:
            people = {table for table in persons(slots.schema) if slots.reaches(figures.tables, [table])}
            people = people & {table for each in slots.pieces if each.mark for table in each.tables} or people
            require(len(people) == 1)
            self.ranked = piece_for(Entity(people.pop()), slots.schema)

    def words(self, slots: Slots, figures: Figures, change: Change | None) -> str:
        ranked, (figure, *others) = self.ranked, figures.pieces
        keys = {key.value for key in self.keys if key.kind in ("things", "figure")}
        require(not others and keys <= {figure.value, ranked.value})
        for piece in slots.free("label"):
            # Things are always shown by their names.
            piece.used = any(slots.schema.is_label(f) and f.table in ranked.tables for f in piece.options)
        if change:
            end = "biggest" if self.descending else "smallest"
            return f"which {self.count or ''} {ranked.text} had the {end} {change.movement} in {figures.text}"
        if self.count:
            return f"{'top' if self.descending else 'bottom'} {self.count} {ranked.text} by {figures.text}"
        which = "which of" if slots.word_before(ranked) == "of" else "which"
        return f"{which} {ranked.text} has the {'highest' if self.descending else 'lowest'} {figures.text}"


def read_superlative(slots: Slots, change: Change | None) -> Ranking | str:
    """`Highest` ranks the things that it is said of. Said of none, it is a function: the maximum."""
    said = slots.take("extreme", *["pace"] * bool(change))
    if not said:
        return ""
    first, (descending, kind) = said[0], said[0].value
    require(all(piece.value[0] == descending for piece in said) and (not change or change.moves))
    ranked = _ranked(slots, first)
    asks_who = any(slots.word(p) == "who" and slots.before(p).kind != "things" for p in slots.all("idle"))
    if ranked is NOTHING and not asks_who:
        require(not change and not said[1:] and kind == "size")
        require(slots.after(first, "value", "span", "idle").kind == "figure")
        # "Where was the highest" and "what group has the highest" ask for more than the figure.
        opening = slots.words[: first.start]
        is_had = not {"has", "had", "have"}.isdisjoint(opening) and "we" not in opening
        require(not is_had and {"where", "when"}.isdisjoint(opening))
        return "maximum" if descending else "minimum"
    number = slots.one("number")
    is_beside = (
        slots.after(number, "extreme", "value", "deed", "event") is ranked or slots.before(number) in said
    )
    require(number is NOTHING or is_beside)
    # The best by an average may be the lowest, as it is of a wait.
    require(not (slots.free("function") and any(piece.value[1] == "merit" for piece in said)))
    # "Revenue from the top 5" may be one total.
    is_late = any(piece.start < first.start for piece in slots.free("figure", "count"))
    require(not (is_late and slots.word_before(first, "number") in ("from", "of", "across", "among")))
    ranked.mark = ""
    slots.use(ranked)
    return Ranking(ranked, number.value, descending, [slots.after(piece, *_BEFORE_KEY) for piece in said])


def _ranked(slots: Slots, extreme: Piece) -> Piece:
    """By the likeliest sign: `which X`, `3 X`, `the top X`, `the X with`, or `where ... by X`."""
    nouns = [piece for piece in slots.free("things", "label", "unit") if not piece.mark]

    def is_asked(piece: Piece) -> bool:
        lead = slots.before(piece, "number", "value", "extreme")
        return slots.word(slots.before(lead, "number") if slots.word(lead) == "of" else lead) in (
            "which",
            "what",
        )

    # In "the most orders", the orders are what is counted.
    is_of_many = extreme.text.lower() in ("most", "fewest", "least")
    is_deed = slots.after(extreme).kind in ("deed", "event")
    follower = (
        slots.after(extreme, "number", "value", "deed", "event") if is_deed or not is_of_many else NOTHING
    )
    groups = [piece for piece in slots.free("things", "label") if piece.mark == "by"]
    found = [
        *filter(is_asked, nouns),
        *(piece for piece in nouns if slots.before(piece, "extreme", "value").kind == "number"),
        *(piece for piece in nouns if piece is follower),
        *(piece for piece in nouns if piece.start < extreme.start and slots.word_after(piece) in RELATIVES),
        *(groups if slots.words[0] == "where" and len(groups) == 1 else []),
    ]
    return next(iter(found), NOTHING)
