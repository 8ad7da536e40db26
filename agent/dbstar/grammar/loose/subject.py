"""What a loosely put question measures, what it groups by, and which rows it is about."""

from __future__ import annotations

from dataclasses import replace

from dbstar.grammar.loose.pieces import TIMES, Piece
from dbstar.grammar.loose.slots import NOTHING, Slots, Unread
from dbstar.grammar.doubts import amount_words, explicit_words
from dbstar.grammar.money import amounts_of
from dbstar.spec.names import is_participle
from dbstar.spec.terms import Entity, Field, Governed, Is
from dbstar_profiling.words import is_plural, stem

SPLITS = (
    "split",
    "splits",
    "break",
    "breaks",
    "broken",
    "breakdown",
    "spread",
    "distributed",
    "divided",
    "divide",
)
_BEFORE_NOUN = ("value", "distinct", "span", "new")
_ANALYSES = (*TIMES, "sum", "function", "extreme", "share", "percent", "window", "step", "trend", "as_of")
_PAYING = ("spend", "spends", "spent", "pay", "pays", "paid", "earn", "earns", "earned")


def join_names(slots: Slots) -> None:
    """`Customer country`, `the North region` and `North or South` are each one name."""
    pieces = slots.pieces

    def join(first: Piece, last: Piece, like: Piece) -> None:
        inside = pieces[pieces.index(first) : pieces.index(last) + 1]
        text = " ".join(each.text for each in inside).replace(" '", "'").replace(" ,", ",")
        pieces[pieces.index(first) : pieces.index(last) + 1] = [
            replace(like, start=first.start, end=last.end, text=text)
        ]

    def fields(piece: Piece) -> set[Field]:
        return {
            each.field if isinstance(each, Is) else each
            for each in piece.options
            if isinstance(each, Is | Field)
        }

    at = 0
    while at < len(pieces) - 1:
        one, two = pieces[at], pieces[at + 1]
        linked = slots.after(two) if slots.word(two) in ("or", "and", ",", "is", "of", "as") else NOTHING
        is_own = not one.tables.isdisjoint(two.tables) and not slots.is_plural(one)
        if one.kind == "things" and two.kind in ("figure", "label") and is_own:
            join(
                one,
                two,
                replace(
                    two, options=[each for each in two.options if getattr(each, "table", "") in one.tables]
                ),
            )
        elif {one.kind, two.kind} == {"value", "label"} and fields(one) & fields(two):
            join(one, two, one if one.kind == "value" else two)
        elif (
            linked.kind == "value"
            and fields(one) & fields(linked)
            and (one.kind == "value") == (slots.word(two) in ("or", "and", ","))
        ):
            join(one, linked, linked)
        else:
            at += 1


def mark_groups(slots: Slots) -> None:
    """Gives each thing that is grouped by its `mark`, and uses up the words that made it so."""
    for piece in slots.free("label", "things", "unit"):
        lead, follower = slots.before(piece, *_BEFORE_NOUN), slots.after(piece)
        if slots.word(lead) == "all" and slots.before(lead).value == "across":
            slots.use(slots.before(lead))
        if piece.kind == "label" and (lead.kind == "whatever" or slots.word(lead) in ("all", "any")):
            slots.use(piece, lead)
        elif follower.value == "by" and slots.after(follower).value == piece.value:
            piece.mark = "each"
            slots.use(follower, slots.after(follower))
        elif piece.used:
            continue
        elif lead.kind == "each" and not lead.used:
            piece.mark = _mark(slots, lead, piece)
            slots.use(lead)
        elif (
            slots.word(lead) in ("and", ",")
            and (earlier := slots.before(lead, "pause")).mark
            and follower.kind != "each"
        ):
            is_listed = slots.word(lead) == "and" or slots.word(follower) in ("and", ",")
            piece.mark = earlier.mark * is_listed
        elif follower.value == "mix" or (
            piece.kind == "label" and slots.word(follower) in ("split", "breakdown")
        ):
            piece.mark = "by"
    for piece in slots.free("grain"):
        piece.mark = "by"


def _mark(slots: Slots, lead: Piece, piece: Piece) -> str:
    follower = slots.after(piece, "idle")
    if lead.value in ("across", "between", "among"):
        is_cut = slots.has(*SPLITS) or (lead.value == "across" and piece.kind != "things")
        if not is_cut and lead.value == "between":
            raise Unread
        return "by" * is_cut
    if lead.value == "by" and piece.kind == "things" and slots.is_plural(piece):
        # "By customers in Spain" says whose, and "by customer in Spain" asks for each.
        is_described = slots.before(piece).kind == "value" or follower.kind in ("value", "event")
        return "" if is_described else "by"
    if lead.value == "every":
        # "Orders in every year" may say that there are some in all of them.
        is_late = slots.word(slots.before(lead)) in ("in", "have", "has", "had", "with", "from", "at", "on")
        if is_late and slots.free("count") and slots.free("count")[0].start < lead.start:
            raise Unread
        return "each"
    return str(lead.value)


class Measured:
    """The figures asked for, in words that the grammar reads."""

    def __init__(self, slots: Slots, function: str) -> None:
        self._slots, self._function = slots, function
        self.pieces: list[Piece] = []
        self.tables: set[str] = set()
        self.counted: Piece | None = None
        self._texts: list[str] = []
        for piece in slots.free("figure"):
            # In "what did the repairs cost", the word is a verb, whatever else has a cost.
            owner = slots.before(piece)
            if (
                slots.word(piece) == "cost"
                and owner.kind == "things"
                and piece.tables.isdisjoint(owner.tables)
            ):
                piece.kind = "much"
        counts, totals = slots.take("count"), slots.take("sum")
        money = slots.take("much") or slots.free("currency")
        for marker in counts:
            self._count(marker)
        for piece in slots.free("figure", "formula"):
            self._figure(piece, counts, bool(totals or money))
        if not self._texts:
            self._implied(bool(counts), bool(money))
        if (
            self.counted
            and money
            and not self._texts[1:]
            and any(slots.word(each) != "how" for each in money)
        ):
            raise Unread
        for one, other in zip(self.pieces, self.pieces[1:], strict=False):
            first, last = sorted((one, other), key=lambda piece: piece.start)
            if not {"and", ",", "plus"}.intersection(slots.between(first, last)) or function:
                raise Unread
            if any(first.end <= each.start < last.start for each in slots.free("value", "test")):
                raise Unread

    @property
    def text(self) -> str:
        return " and ".join(self._texts)

    def _add(self, piece: Piece, text: str) -> None:
        self._slots.use(piece)
        if any(piece.value == each.value or set(piece.options) & set(each.options) for each in self.pieces):
            return
        self.pieces.append(piece)
        self._texts.append(text)
        metrics = [
            self._slots.schema.metrics[each.name] for each in piece.options if isinstance(each, Governed)
        ]
        self.tables |= piece.tables | {table for metric in metrics for table in metric.tables[:1]}
        lead = self._slots.before(piece, "span", "sum", "count", "function", "value", "distinct", "much")
        if lead.kind == "each" and lead.value == "by":
            self._slots.use(lead)

    def _count(self, marker: Piece) -> None:
        slots = self._slots
        noun = slots.after(marker, *_BEFORE_NOUN, "more", "sum", "event", "grain", "now")
        noun = slots.after(noun, *_BEFORE_NOUN) if slots.word(noun) == "of" else noun
        if noun.kind not in ("things", "label", "figure") and slots.word(marker) != "how":
            noun = slots.before(marker)
        if (
            any(noun.value == each.value for each in self.pieces)
            and slots.word(slots.before(marker)) == "and"
        ):
            raise Unread
        if noun.kind in ("things", "label") and not noun.used and noun.mark in ("", "by"):
            self._things(noun, "number of")

    def _things(self, noun: Piece, opening: str) -> None:
        is_distinct = bool(self._slots.take("distinct"))
        if self._function not in ("", "average", "median"):
            raise Unread
        noun.mark, self.counted = "", self.counted or noun
        opening = "number of different" if is_distinct else opening
        self._add(noun, f"{self._function} {opening} {noun.text}".strip())

    def _figure(self, piece: Piece, counts: list[Piece], is_total: bool) -> None:
        slots = self._slots
        if isinstance(piece.value, Governed) or piece.kind == "formula":
            self._add(piece, f"{self._function} {piece.text}".strip())
            return
        is_tally = any(slots.after(marker, *_BEFORE_NOUN, "more") is piece for marker in counts)
        if is_tally and not self._function:
            self._add(piece, f"number of {piece.text}")
            return
        is_named_so = slots.word(piece) == "total"
        self._add(piece, f"{self._function or 'total' * (is_total and not is_named_so)} {piece.text}".strip())

    def _implied(self, is_count: bool, is_money: bool) -> None:
        """With no column named, the figure is how many things there are, or what they come to."""
        slots = self._slots
        things = [each for each in slots.free("things") if not each.mark]
        things = (
            things
            or [each for each in slots.free("things") if each.mark == "by" and slots.is_plural(each)][-1:]
        )
        nouns = [each for each in things if slots.is_plural(each)]
        averaged = [each for each in things if slots.before(each, "value").kind == "function"]
        asks_what = (
            slots.has("what") and slots.has("did", "have", "has") and not slots.free("share", "percent")
        )
        asks_what = (asks_what and not nouns and not slots.free("moves", "change", "growth")) or slots.has(
            *_PAYING
        )
        asks_what = asks_what and not any(slots.before(each).kind == "extreme" for each in nouns)
        if not is_count and (is_money or asks_what or (averaged and averaged[0] not in nouns)):
            if self._worth([*slots.free("deed", "event"), *things]):
                return
            if not slots.free("moves", "change", "growth", "more", "higher"):
                raise Unread
        if arrivals := slots.free("arrivals") if not (is_count and nouns) else []:
            self._rows_of(arrivals[0])
            arrivals[0].used = False
            return
        # "The most booked rooms" are those with the most bookings.
        if deeds := [
            each
            for each in slots.free("deed", "event")
            if slots.word(slots.before(each)) in ("most", "least")
        ]:
            self._rows_of(deeds[0])
            return
        events = [each for each in nouns if slots.schema.is_event(each.value.table)]
        if is_count and nouns[1:] and nouns[0].sentence != nouns[1].sentence:
            raise Unread
        chosen = nouns[:1] if is_count else nouns if len(nouns) == 1 else events
        # With nothing to say that a figure is wanted, the things themselves may be.
        is_analysed = any(each.mark or each.kind in _ANALYSES for each in slots.pieces)
        if not (is_count or is_analysed) or (
            slots.has("name", "names", "list")
            and not any(each.kind in ("extreme", "pace") for each in slots.pieces)
        ):
            raise Unread
        if not chosen or len({each.value for each in chosen}) > 1:
            raise Unread
        self._things(chosen[0], "number of" if is_count or self._function else "total")

    def _rows_of(self, piece: Piece) -> None:
        if len(piece.tables) != 1 or self._function:
            raise Unread
        self._add(
            piece, f"number of {explicit_words(Entity(min(piece.tables), plural=True), self._slots.schema)}"
        )

    def _worth(self, pieces: list[Piece]) -> bool:
        schema = self._slots.schema
        priced = [
            (each, amounts)
            for each in pieces
            for t in sorted(each.tables)
            if (amounts := amounts_of(t, schema))
        ]
        priced = [pair for pair in priced if schema.is_event(pair[1][0].table)] or priced
        # "How much more" asks for a difference, and not for money.
        is_degree = bool(self._slots.free("moves", "change", "growth", "more", "higher"))
        is_degree = (
            is_degree and not any(map(self._says_money, self._slots.pieces)) and not self._slots.free("deed")
        )
        if is_degree or len({field for _, amounts in priced for field in amounts}) != 1:
            return False
        piece, (amount,) = priced[0]
        words = f"{self._function or 'total'} {amount_words(amount, schema)}"
        self._add(piece, words)
        piece.used, self.tables = piece.kind != "event", {amount.table}
        self._slots.use(*(each for each in pieces if each.kind != "event" and each.tables == self.tables))
        return True

    def _says_money(self, piece: Piece) -> bool:
        return piece.kind == "much" and self._slots.word(piece) != "how"


def conditions(slots: Slots, pieces: list[Piece]) -> str:
    """Values and tests, each with the denial that stands before it."""
    said = []
    for piece in pieces:
        lead = slots.before(piece, "idle", "things")
        is_denied = lead.kind == "except" and lead.clause == piece.clause and not lead.used
        own = slots.before(piece)
        is_agent = own.kind == "each" and own.value == "by"
        follows_verb = is_agent and own.start > 0 and is_participle(slots.words[own.start - 1])
        is_many = is_plural(slots.words[piece.end - 1]) or slots.after(piece).kind in ("things", "figure")
        link = "excluding" if is_denied else "with" if piece.kind == "test" else "for"
        # After "by" a value may ask for groups, which the grammar asks about.
        link = "by" if is_agent and not (follows_verb or is_many) else link
        slots.use(piece, *[lead] * is_denied, *[own] * (is_agent or own.value == "across"))
        said.append(f"{link} {piece.text}")
    return " ".join(said)


def is_person(table: str, slots: Slots) -> bool:
    noun = stem(slots.schema.noun(table)[-1])
    spoken = slots.schema.noun(table)[-1].removesuffix("s")
    is_agent = spoken.endswith(("er", "or", "ee", "ent", "ant", "ist", "ian")) or noun in (
        "guest",
        "staff",
        "rep",
    )
    return is_agent and bool(slots.schema.label(Entity(table)))
