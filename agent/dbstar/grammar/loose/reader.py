"""A loosely put question as a plain one, and the checks of the plan that came of it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date

from dbstar.grammar.fiscal import stated_year
from dbstar.grammar.loose.leftovers import Leftovers, sift
from dbstar.grammar.loose.pieces import cut
from dbstar.grammar.loose.restating import Restating
from dbstar.grammar.loose.slots import Slots, Unread
from dbstar.grammar.meaning import Show
from dbstar.grammar.sentence import Sentence
from dbstar.grammar.verbs import check_verbs
from dbstar.spec import Field, Schema, Spec, SpecError
from dbstar.spec.question import walk
from dbstar_profiling.months import MONTH_NAMES
from dbstar_profiling.words import split_name, stem


@dataclass
class Restated:
    wording: str
    left: Leftovers

    def holds_for(self, spec: Spec, schema: Schema) -> bool:
        """Whether the words that were left out say nothing that this spec doesn't."""
        try:
            check_verbs([*map(Show, spec.shown), *spec.filters, *self.left.verbs], schema)
        except SpecError:
            return False
        return is_told(self.left, spec, schema) and not (spec.listed and not spec.limit)


def is_told(left: Leftovers, spec: Spec, schema: Schema) -> bool:
    """`Fuel` adds nothing to the litres of `fuel_purchases`."""
    names = [*spec.tables, *(node.column for node in walk(spec) if isinstance(node, Field))]
    read = {stem(word) for name in names for word in split_name(name)}
    return all(stem(piece.text) in read and piece.text.lower() not in _NEVER_IDLE for piece in left.unknown)


_NEVER_IDLE = ("no", "not", "non", "or", "per", "first", "last", "new", "same", "other", "before", "after")


def restated(sentence: Sentence, schema: Schema, today: date) -> Restated | None:
    pieces, stated = cut(sentence, schema), stated_year(sentence.text)
    left = sift(pieces, sentence)
    try:
        wording = Restating(Slots(pieces, sentence, schema), today, bool(stated)).wording()
    except (Unread, SpecError):
        return None
    left.unknown = [piece for piece in left.unknown if piece in pieces and piece.kind == "word"]
    year = f". Our fiscal year starts in {MONTH_NAMES[stated.first_month - 1]}." if stated else ""
    return Restated(wording + year, left)
