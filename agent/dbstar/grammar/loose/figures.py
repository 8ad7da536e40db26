"""What a loosely put question measures."""

from __future__ import annotations

from itertools import pairwise

from dbstar.grammar.doubts import amount_words, explicit_words
from dbstar.grammar.loose.pieces import BEFORE_NOUN, MOVEMENTS, TIMES, Piece
from dbstar.grammar.loose.slots import Slots, require
from dbstar.grammar.money import amounts_of
from dbstar.spec.schema.tables import SUMS_OF_MONEY
from dbstar.spec.terms import Entity, Field, Governed
from dbstar_profiling.words import singulars, split_name, word_set

_ANALYSES = (*TIMES, "sum", "function", "extreme", "share", "percent", "window", "step", "trend", "as_of")
_EARNING = word_set("make made makes earn earned earns bring brought brings")
_PAYING = word_set("spend spends spent pay pays paid earn earns earned")
_TAKINGS = word_set("revenue sales profit")
# The size of one of these is a sum of money. That of a class or an order may not be.
_SIZED_IN_MONEY = SUMS_OF_MONEY | word_set("invoice deal claim loan")


class Figures:
    """The figures asked for, in words that the grammar reads."""

    def __init__(self, slots: Slots, function: str) -> None:
        self._slots, self._function = slots, function
        self.pieces: list[Piece] = []
        self.tables: set[str] = set()
        self.counted: Piece | None = None
        self._texts: list[str] = []
        self._read_by_place()
        counts, totals, money = slots.take("count"), slots.take("sum"), slots.take("much")
        self._money = {slots.word(piece) for piece in money}
        for marker in counts:
            self._count(marker)
        for piece in slots.free("figure", "formula"):
            self._figure(piece, counts, bool(totals or money))
        if self._texts:
            require(self._money.isdisjoint(("cost", "costs", "size")))
        else:
            self._implied(bool(counts))
        require(not (self.counted and self._money - {"how"} and len(self._texts) == 1))
        self._check_listed()

    @property
    def text(self) -> str:
        return " and ".join(self._texts)

    def _read_by_place(self) -> None:
        slots = self._slots
        for piece in slots.free("figure", "idle"):
            owner = slots.before(piece)
            # In "what did the repairs cost", the word is a verb, whatever else has a cost.
            if owner.kind == "things" and slots.word(piece) == "cost" and not piece.tables & owner.tables:
                piece.kind = "much"
            if owner.kind == "things" and piece.text == "numbers":
                piece.kind = "count"

    def _check_listed(self) -> None:
        """Several figures must stand together, so that all that is said holds of each."""
        for one, other in pairwise(sorted(self.pieces, key=lambda piece: piece.start)):
            inside = self._slots.between(one, other)
            require(not self._function and any(self._slots.word(each) in ("and", ",") for each in inside))
            require(not any(each.mark or each.kind in ("value", "test", *TIMES) for each in inside))

    def _add(self, piece: Piece, *words: str) -> None:
        slots = self._slots
        slots.use(piece)
        if any(set(piece.options) & set(each.options) for each in self.pieces):
            return
        self.pieces.append(piece)
        self._texts.append(" ".join(filter(None, words)))
        metrics = [slots.schema.metrics[each.name] for each in piece.options if isinstance(each, Governed)]
        self.tables |= piece.tables | {table for metric in metrics for table in metric.tables[:1]}
        lead = slots.before(piece, *BEFORE_NOUN, "sum", "count", "function", "much")
        if (lead.kind, lead.value) == ("each", "by"):
            slots.use(lead)

    def _count(self, marker: Piece) -> None:
        slots = self._slots
        noun = slots.after(marker, *BEFORE_NOUN, "more", "sum", "event", "grain", "now")
        noun = slots.after(noun, *BEFORE_NOUN) if slots.word(noun) == "of" else noun
        if noun.kind not in ("things", "label", "figure") and slots.word(marker) != "how":
            noun = slots.before(marker)
        # "... and how many" of the same things is a second question.
        require(slots.word_before(marker) != "and" or all(noun.value != each.value for each in self.pieces))
        if noun.kind in ("things", "label") and not noun.used and noun.mark in ("", "by"):
            self._things(noun, "number of")

    def _things(self, noun: Piece, opening: str) -> None:
        require(self._function in ("", "average", "median"))
        noun.mark, self.counted = "", self.counted or noun
        self._add(
            noun,
            self._function,
            "number of different" if self._slots.take("distinct") else opening,
            noun.text,
        )

    def _figure(self, piece: Piece, counts: list[Piece], is_total: bool) -> None:
        slots = self._slots
        is_tally = any(slots.after(marker, *BEFORE_NOUN, "more") is piece for marker in counts)
        is_bare = (
            piece.kind == "figure" and not isinstance(piece.value, Governed) and slots.word(piece) != "total"
        )
        opening = "number of" if is_tally else "total" * is_total
        self._add(piece, self._function or opening * is_bare, piece.text)

    def _implied(self, is_count: bool) -> None:
        """With no column named, the figure is how many things there are, or what they come to."""
        slots = self._slots
        things = [each for each in slots.free("things") if not each.mark]
        things = (
            things or [each for each in slots.free("things") if each.mark == "by" and each.is_plural][-1:]
        )
        nouns = [each for each in things if each.is_plural]
        if not is_count and self._asks_for_money(things):
            self._worth([*slots.free("deed", "event"), *things])
            return
        # "Signups" are counted, and "the most booked rooms" are those with the most bookings.
        doings = [] if is_count and nouns else slots.free("arrivals")
        doings += [
            each for each in slots.free("deed", "event") if slots.word_before(each) in ("most", "least")
        ]
        if doings:
            require(len(doings[0].tables) == 1 and not self._function)
            rows = Entity(min(doings[0].tables), plural=True)
            self._add(doings[0], "number of", explicit_words(rows, slots.schema) or "")
            doings[0].used = doings[0].kind != "arrivals"
            return
        events = [each for each in nouns if slots.schema.is_event(each.value.table)]
        chosen = nouns[:1] if is_count or not nouns[1:] else events
        require(len({each.value for each in chosen}) == 1)
        require(not is_count or all(each.sentence == nouns[0].sentence for each in nouns))
        # With nothing to say that a figure is wanted, the things themselves may be.
        require(is_count or slots.all(*_ANALYSES) or any(each.mark for each in slots.pieces))
        require(not slots.has("name", "names", "list") or slots.all("extreme", "pace"))
        self._things(chosen[0], "number of" if is_count or self._function else "total")

    def _asks_for_money(self, things: list[Piece]) -> bool:
        slots = self._slots
        nouns = [each for each in things if each.is_plural]
        if slots.all(*MOVEMENTS) and not self._money - {"how"} and not slots.free("deed"):
            # "How much more" asks for a difference, in whatever is compared.
            return False
        if self._money or slots.free("currency"):
            return True
        if any(slots.before(each).kind == "extreme" for each in nouns):
            return False
        asks_what = (
            slots.has("what") and slots.has("did", "have", "has") and not slots.all("share", "percent")
        )
        is_averaged = any(
            slots.before(each, "value").kind == "function" for each in things if not each.is_plural
        )
        return (asks_what and not nouns) or is_averaged or slots.has(*_PAYING)

    def _worth(self, pieces: list[Piece]) -> None:
        slots, schema = self._slots, self._slots.schema
        priced = {
            field: each for each in pieces[::-1] for t in each.tables for field in amounts_of(t, schema)
        }
        priced = {field: each for field, each in priced.items() if schema.is_event(field.table)} or priced
        priced = priced or self._revenues()
        require(len(priced) == 1)
        amount, piece = priced.popitem()
        require(self._money.isdisjoint(("cost", "costs")) or _TAKINGS.isdisjoint(split_name(amount.column)))
        require("size" not in self._money or _SIZED_IN_MONEY & singulars(schema.noun(amount.table)[-1]))
        self._add(piece, self._function or "total", amount_words(amount, schema))
        piece.used, self.tables = piece.kind != "event", {amount.table}
        slots.use(*(each for each in pieces if each.kind != "event" and each.tables == self.tables))

    def _revenues(self) -> dict[Field, Piece]:
        """The money that is made or brought in is the revenue, where a column is called so."""
        slots, schema = self._slots, self._slots.schema
        fields = (field for table in schema.tables for field in amounts_of(table, schema))
        said = slots.all("much")[:1] if slots.has(*_EARNING) else []
        return {field: piece for field in fields for piece in said if "revenue" in split_name(field.column)}
