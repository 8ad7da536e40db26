"""Which rows a loosely put question is about: the things that it mentions, its conditions and its dates."""

from __future__ import annotations

from dbstar.grammar.doubts import explicit_words
from dbstar.grammar.loose.figures import Figures
from dbstar.grammar.loose.pieces import TIMES, Piece
from dbstar.grammar.loose.slots import Slots, require
from dbstar.grammar.loose.words import BE, RELATIVES
from dbstar.spec.names import is_participle
from dbstar.spec.terms import Entity, Field
from dbstar_profiling.words import is_plural


def condition(slots: Slots, piece: Piece) -> tuple[str, str]:
    """A value or a test, after the word that links it: `excluding`, if a denial stands before it."""
    lead, own = slots.before(piece, "idle", "things"), slots.before(piece)
    slots.use(piece)
    if own.kind == "each" and own.value in ("by", "across"):
        slots.use(own)
    if lead.kind == "except" and lead.clause == piece.clause and not lead.used:
        # "Without late web orders" leaves out only those that are both.
        require(
            not any(
                each.clause == piece.clause and each.start > piece.start
                for each in slots.free("value", "test")
            )
        )
        slots.use(lead)
        return "excluding", piece.text
    is_many = is_plural(slots.words[piece.end - 1]) or slots.after(piece).kind in ("things", "figure")
    if own.value == "by" and not is_many and not is_participle(slots.words[own.start - 1]):
        # After "by" a value may ask for groups, which the grammar asks about.
        return "by", piece.text
    return "with" if piece.kind == "test" else "for", piece.text


class Rows:
    def __init__(self, slots: Slots, figures: Figures, is_series: bool) -> None:
        self._slots, self._schema, self._figures = slots, slots.schema, figures
        self._is_series, self._times = is_series, slots.free(*TIMES, "as_of")
        self._later: list[Piece] = []
        """What each row may have several of."""
        self.mentions: list[str] = []
        self.verb = ""
        """That which names the period's date."""
        self.date = ""
        """The date that the groups go by, if it is named."""
        self.using = ""
        named = slots.take("things", "deed", "event")
        is_new = self._read_arrival()
        for piece in named:
            self._mention(piece)
            # "New customers who joined" says the same twice.
            if piece.kind == "event" and not (is_new and piece.tables <= figures.tables):
                self._date(piece)
        for piece in slots.free("value") if figures.counted else ():
            if not slots.reaches(figures.tables, piece.tables) and len(piece.tables) == 1:
                # "Cancelled customers" says nothing of their orders.
                require(self._later or not self._schema.is_state(piece.value.field))
                self._later.append(piece)
        later = {table for piece in self._later for table in piece.tables}
        self.conditions = self._conditions(
            [p for p in slots.free("value", "test") if not p.tables or p.tables - later]
        )
        self.sequel = f"{self._sequel(later)} {self._conditions(slots.free('value'))}" if later else ""

    def _conditions(self, pieces: list[Piece]) -> str:
        said = (condition(self._slots, piece) for piece in pieces)
        # The comma says that what follows is no part of what is left out.
        return " ".join(f"{link} {words}" + " ," * (link == "excluding") for link, words in said).rstrip(" ,")

    def _is_own(self, piece: Piece) -> bool:
        facts = self._figures.tables
        return any(t == fact or self._schema.is_line_of(fact, t) for fact in facts for t in piece.tables)

    def _mention(self, piece: Piece) -> None:
        slots, facts = self._slots, self._figures.tables
        lead, is_reached = slots.before(piece), slots.reaches(facts, piece.tables)
        # "Orders and customers" names two figures, and "customers were shipped" says nothing of their orders.
        require(piece.kind != "things" or slots.word(lead) != "and")
        require(piece.kind != "event" or is_reached or slots.word(lead) not in BE)
        if piece.kind == "things" and not self._is_own(piece) and slots.word_after(piece) in RELATIVES:
            # "The total of customers with a late order" may be that of all their orders.
            later = (each for each in slots.all("things", "deed", "value") if each.start > piece.start)
            require(not any(each.clause == piece.clause and self._is_own(each) for each in later))
        if not is_reached or (piece.kind == "deed" and not self._is_own(piece)):
            self._later.append(piece)
        elif piece.kind == "things" and not (self._figures.counted and piece.tables <= facts):
            words = f"{'of' if piece.tables & facts else 'for'} {piece.text}"
            is_needed = lead.kind != "value" or self._is_own(piece)
            self.mentions += [words] if is_needed and words not in self.mentions else []

    def _read_arrival(self) -> bool:
        """`New customers` and `signups` go by the date on which each began."""
        slots = self._slots
        fields = {piece.value for piece in slots.take("arrivals")}
        for noun in (slots.after(piece, "value") for piece in slots.take("new")):
            if noun.kind != "arrivals":
                require(noun is self._figures.counted and noun.kind == "things")
                fields.add(self._schema.start_of(noun.value.table))
        for field in fields:
            require(
                len(fields) == 1 and field.table in self._figures.tables and (self._times or self._is_series)
            )
            self.date = explicit_words(field, self._schema) or ""
            self.using = f"using {self.date}" * bool(self._times)
        return bool(fields)

    def _date(self, event: Piece) -> None:
        """A verb that names a date says which the period goes by, if it is that of the rows or beside it."""
        if event in self._figures.pieces and not is_participle(event.text):
            return
        fields: list[Field] = [
            each for each in event.options if each.table in self._figures.tables
        ] or event.options
        is_near = (
            self._is_own(event) or event in self._later or self._slots.after(event, "idle") in self._times
        )
        if is_near and self._is_series:
            require(len(fields) == 1 and not self.date)
            self.date = explicit_words(fields[0], self._schema) or ""
        if is_near and self._times:
            require(not self.verb and not self.using)
            self.verb = event.text
        else:
            # With no period, it says only that the rows have such a date.
            require(not any(self._schema.column(each).null_count for each in fields))

    def _sequel(self, later: set[str]) -> str:
        """`Guests who checked in` are those with stays. Only a count of lasting things is read so."""
        slots, schema, counted = self._slots, self._schema, self._figures.counted
        require(counted and counted.kind == "things" and not slots.all("extreme"))
        require(not slots.has("only", "just", "all", "both"))
        assert counted
        table = schema.bridge([counted.value, *map(Entity, sorted(later))])
        require((table in later or schema.is_event(table)) and schema.determines(table, counted.value))
        require(not (self._times and schema.is_event(counted.value.table)))
        first = min(piece.start for piece in self._later)
        denials = [each for each in slots.free("never", "except") if each.start < first][:1]
        slots.use(*denials)
        return f"with {'no' * len(denials)} {explicit_words(Entity(table, plural=True), schema)}"
