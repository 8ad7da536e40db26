"""A loosely put question as a plain one, and the check of the spec that came of it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date

from dbstar.grammar.fiscal import stated_year
from dbstar.grammar.loose.leftovers import Leftovers, sift
from dbstar.grammar.loose.pieces import cut
from dbstar.grammar.loose.restating import wording
from dbstar.grammar.loose.slots import Slots, Unread
from dbstar.grammar.meaning import Show
from dbstar.grammar.sentence import Sentence
from dbstar.grammar.verbs import check_verbs
from dbstar.spec import Field, Schema, Spec, SpecError
from dbstar.spec.question import walk
from dbstar_profiling.months import MONTH_NAMES
from dbstar_profiling.words import split_name, stem, word_set

_NEVER_IDLE = word_set("no not non or per first last new same other before after")


@dataclass
class Restated:
    wording: str
    unknown: list[str]
    """Harmless only as part of the name of something that the answer reads, as in `fuel_purchases`."""
    left: Leftovers
    asks_which: bool = False
    """Whether the answer must name some things, and not only give a figure."""

    def holds_for(self, spec: Spec, schema: Schema) -> bool:
        """Whether the words that were left out say nothing that this spec doesn't."""
        try:
            check_verbs([*map(Show, spec.shown), *spec.conditions, *self.left.verbs], schema)
        except SpecError:
            return False
        names = [*spec.tables, *(node.column for node in walk(spec) if isinstance(node, Field))]
        read = {stem(word) for name in names for word in split_name(name)}
        return all(stem(word) in read and word.lower() not in _NEVER_IDLE for word in self.unknown)


def restated(sentence: Sentence, schema: Schema, today: date) -> Restated | None:
    slots, stated = Slots(cut(sentence, schema), sentence, schema), stated_year(sentence.text)
    left = sift(slots.pieces, sentence)
    try:
        plain = wording(slots, today, bool(stated))
    except (Unread, SpecError):
        return None
    year = f". Our fiscal year starts in {MONTH_NAMES[stated.first_month - 1]}." if stated else ""
    return Restated(plain + year, [piece.text for piece in slots.all("word")], left, _asks_which(slots))


def _asks_which(slots: Slots) -> bool:
    """After a name, `which` and `who` only lead up to a description."""
    return any(
        slots.word(piece) in ("which", "who", "whom", "whose")
        and slots.before(piece, "idle").kind in ("", "pause", "span", "range", "word")
        and slots.word_before(piece) not in ("those", "everyone", "anyone", "everybody", "ones")
        and not (slots.word_before(piece) == "," and slots.word_after(piece) in ("is", "was"))
        for piece in slots.all("idle")
    )
