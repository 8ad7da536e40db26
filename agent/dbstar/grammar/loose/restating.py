"""The pieces of a question, said again in the grammar's own order."""

from __future__ import annotations

from datetime import date

from dbstar.grammar.doubts import explicit_words
from dbstar.grammar.loose import when
from dbstar.grammar.loose.pieces import TIMES, Piece
from dbstar.grammar.loose.slots import NOTHING, Slots, Unread
from dbstar.grammar.loose.subject import Measured, conditions, is_person, join_names, mark_groups
from dbstar.grammar.loose.words import BE
from dbstar.spec.names import is_participle
from dbstar.spec.terms import Entity, Field

_SHARES = ("share", "percent")


class Restating:
    def __init__(self, slots: Slots, today: date, is_fiscal: bool) -> None:
        self._slots, self._schema, self._today, self._is_fiscal = slots, slots.schema, today, is_fiscal
        self._keys: list[Piece] = []
        """What follows each superlative."""
        self._date_words = ""
        self._top: tuple[Piece, int | None, bool] | None = None

    def wording(self) -> str:
        """Raises Unread unless every piece has a place in it."""
        slots = self._slots
        join_names(slots)
        mark_groups(slots)
        window, change = when.window(slots), when.Change(slots)
        function = self._read_extreme(change)
        function = function or (piece.value if (piece := slots.one("function")) else "")
        self._measured = measured = Measured(slots, function)
        self._name_the_people()
        groups = self._groups()
        head = measured.text
        if self._top:
            head = self._ranking(change)
        elif change.is_asked:
            head = f"{change.opening} {head} {'lower' * change.is_lower}"
        elif window:
            head = f"{window} {head}"
        elif function in ("average", "median"):
            head = self._average(groups, function)
        if window and (self._top or change.is_asked):
            raise Unread
        claim = "" if self._top or window or change.is_asked else self._share(groups)
        head = f"share of {head}" if claim else head
        rows = self._rows(change.is_asked, groups)
        cues = [piece.text for piece in slots.take("now", "trend", "closing", "currency")]
        cues += [f", {piece.value}" for piece in [slots.one("sort")] if piece and not self._top]
        self._check_all_used()
        return " ".join(f"{head} {self._by(groups)} {rows} {claim.strip()} {' '.join(cues)}".split())

    def _check_all_used(self) -> None:
        slots = self._slots
        for piece in slots.pieces:
            is_idle = piece.kind in ("idle", "pause", "word")
            # "By how much" and "up by" ask for nothing more.
            is_idle = is_idle or (
                piece.value == "by"
                and slots.after(piece).kind in ("count", "much", "percent", "pause", "extreme", "")
            )
            is_idle = is_idle or (piece.value == "by" and slots.word(slots.after(piece)) == "what")
            if not (piece.used or is_idle):
                raise Unread

    def _read_extreme(self, change: when.Change) -> str:
        """`Highest` ranks the things that it is said of. Said of none, it is the figure's own maximum."""
        slots = self._slots
        extremes, pace = slots.take("extreme"), slots.take("pace") if change.is_asked else []
        if pace:
            change.terms = change.terms or "percentage"
        ways = {piece.value[0] for piece in extremes} | {piece.value for piece in pace}
        if not ways:
            return ""
        if len(ways) > 1 or (change.is_asked and not change.moves):
            raise Unread
        first, descending = min((*extremes, *pace), key=lambda piece: piece.start), ways.pop()
        ranked = self._ranked(first)
        if ranked is NOTHING and not slots.has("who"):
            if (
                change.is_asked
                or extremes[1:]
                or first.value[1] != "size"
                or slots.after(first, "value", "span").kind != "figure"
            ):
                raise Unread
            return "maximum" if descending else "minimum"
        numbers = slots.take("number")
        beside = [
            slots.after(piece, "extreme", "value", "deed", "event") is ranked
            or slots.before(piece) in extremes
            for piece in numbers
        ]
        if numbers[1:] or not all(beside):
            raise Unread
        # Two superlatives may rank by two things, unless one only says "the top".
        if sum(slots.after(piece, "span", "sum", "count").kind == "figure" for piece in extremes) > 1:
            raise Unread
        if any(piece.value[1] == "merit" for piece in extremes) and slots.free("function"):
            raise Unread
        slots.use(ranked)
        self._keys = [
            slots.after(piece, "span", "sum", "count", "value", "function", "distinct") for piece in extremes
        ]
        self._top = ranked, numbers[0].value if numbers else None, descending
        return ""

    def _ranked(self, extreme: Piece) -> Piece:
        slots = self._slots
        nouns = [piece for piece in slots.free("things", "label", "unit") if not piece.mark]
        leads = [slots.before(piece, "number", "value", "extreme") for piece in nouns]
        leads = [slots.before(lead, "number") if slots.word(lead) == "of" else lead for lead in leads]
        asked = [
            piece for piece, lead in zip(nouns, leads, strict=True) if slots.word(lead) in ("which", "what")
        ]
        counted = [piece for piece in nouns if slots.before(piece, "extreme", "value").kind == "number"]
        is_of_many = slots.word(extreme) in ("most", "fewest", "least") and extreme.end == extreme.start + 1
        beside = [
            piece for piece in nouns if slots.after(extreme, "number", "value") is piece and not is_of_many
        ]
        deed = slots.after(extreme)
        beside += [piece for piece in nouns if deed.kind in ("deed", "event") and slots.after(deed) is piece]
        earlier = [
            piece
            for piece in nouns
            if piece.start < extreme.start
            and slots.word(slots.after(piece)) in ("with", "that", "who", "whose", "which", "where")
        ]
        return next(iter(asked or counted or beside or earlier[:1]), NOTHING)

    def _name_the_people(self) -> None:
        """`Who` is the one kind of person that the rows refer to, or the kind that the groups describe."""
        if not self._top or self._top[0] is not NOTHING:
            return
        slots, schema = self._slots, self._schema
        people = {
            table
            for table in schema.tables
            if is_person(table, slots)
            and any(schema.determines(t, Entity(table)) for t in self._measured.tables)
        }
        described = {table for piece in slots.pieces if piece.mark for table in piece.tables}
        if len(people := people & described or people) != 1:
            raise Unread
        entity = Entity(people.pop())
        self._top = Piece("things", 0, 0, entity, explicit_words(entity, schema) or ""), *self._top[1:]

    def _groups(self) -> list[Piece]:
        slots, groups = self._slots, list[Piece]()
        for piece in slots.free("label", "things", "unit", "grain"):
            twin = next((each for each in groups if each.value == piece.value), None)
            # "Of the region's revenue" says what a share is of.
            is_whole = (
                slots.word(slots.after(piece)) == "'s" and slots.before(piece, "idle", "each").kind in _SHARES
            )
            is_total = slots.after(piece).kind == "sum" and slots.before(piece, "idle").kind in _SHARES
            piece.mark = "within" if is_whole or is_total else piece.mark
            if twin:
                twin.mark = (
                    "within"
                    if piece.mark == "within"
                    else twin.mark
                    if piece.mark in ("", "by")
                    else piece.mark
                )
            elif piece.mark:
                groups.append(piece)
            slots.use(*[piece] * bool(twin or piece.mark))
        for piece in slots.free("label", "things", "unit"):
            repeats = any(each.value == piece.value for each in (*groups, *(self._top or ())[:1]))
            slots.use(*[piece] * repeats)
        return groups

    def _by(self, groups: list[Piece]) -> str:
        def name(piece: Piece) -> str:
            dated = f" of {self._date_words}" * bool(self._date_words)
            return f"{piece.value}{dated}" if piece.kind in ("unit", "grain") else piece.text

        if self._top:
            if any(piece.mark == "by" and piece.start > self._top[0].start for piece in groups):
                raise Unread
            return " ".join(f"in each {name(piece)}" for piece in groups)
        links = {"within": "within each", "per": "per"}
        return " ".join(f"{links.get(piece.mark, 'by')} {name(piece)}" for piece in groups)

    def _ranking(self, change: when.Change) -> str:
        assert self._top
        ranked, count, descending = self._top
        figure = self._measured.text
        measured = self._measured.pieces
        keys = [key for key in self._keys if key.kind in ("things", "figure") and key is not ranked]
        if measured[1:] or any(key.value != measured[0].value and key.value != ranked.value for key in keys):
            raise Unread
        for piece in self._slots.free("label"):
            # Things are always shown by their names.
            self._slots.use(
                *[piece] * any(self._schema.is_label(f) and f.table in ranked.tables for f in piece.options)
            )
        which = (
            "which of"
            if self._slots.word(self._slots.before(ranked) if ranked.end else NOTHING) == "of"
            else "which"
        )
        if change.is_asked:
            movement = "growth" if change.is_growth else "decrease" if change.falls else "increase"
            end = "biggest" if descending else "smallest"
            step = f"{change.step.value} over {change.step.value}" if change.step else ""
            return f"which {count or ''} {ranked.text} had the {end} {change.terms} {movement} in {figure} {step}"
        if count:
            return f"{'top' if descending else 'bottom'} {count} {ranked.text} by {figure}"
        return f"{which} {ranked.text} has the {'highest' if descending else 'lowest'} {figure}"

    def _average(self, groups: list[Piece], function: str) -> str:
        """`Average monthly sales`, and `orders per customer on average`, average the groups' own figures."""
        slots, measured = self._slots, self._measured
        adverbs = [
            piece for piece in groups if piece.kind == "grain" and slots.before(piece).kind == "function"
        ]
        rates = [piece for piece in slots.free("unit") if slots.words[piece.start - 1] in ("a", "an")]
        rates += [piece for piece in groups if measured.counted and piece.mark == "per"]
        rates = rates or [
            piece
            for piece in groups
            if measured.counted and piece.mark == "each" and len(groups) == 1 and piece.kind != "label"
        ]
        if not (over := adverbs or rates):
            if measured.counted or any(
                piece.kind in ("unit", "grain") and piece.mark == "each" and slots.has("on")
                for piece in groups
            ):
                raise Unread
            return measured.text
        slots.use(over[0])
        groups[:] = [piece for piece in groups if piece is not over[0]]
        figure = measured.text.removeprefix(function)
        return f"{function} {'' if measured.counted else 'total'} {figure} per {over[0].value if over[0].kind != 'things' and over[0].kind != 'label' else over[0].text}"

    def _share(self, groups: list[Piece]) -> str:
        """What is claimed of the part, or a space where the groups are the parts. Empty if none is asked."""
        slots, figure = self._slots, self._measured.pieces[0]
        if not (said := slots.take(*_SHARES)):
            return ""
        first = said[0]
        values = slots.free("value", "test")
        claims = [
            each for each in values if each.start > figure.start and slots.has_verb_between(figure, each)
        ]
        claims = claims or [
            each for each in values if each.clause == first.clause and each.start < first.start
        ]
        claims = claims or (values if not groups else [])
        parts = [
            each for each in groups if each.start > figure.start and slots.has_verb_between(figure, each)
        ]
        if claims:
            if claims[1:] or any(each.start < claims[0].start for each in parts):
                raise Unread
            for group in groups:
                group.mark = "by"
            return f"are {conditions(slots, claims).replace('excluding', 'not', 1).removeprefix('for ')}"
        is_between = any(first.start < each.start < figure.start for each in values)
        if not groups or (is_between and not (parts or groups[1:])):
            raise Unread
        if groups[1:] and not any(group.mark == "within" for group in groups):
            fronted = [each for each in groups if each.clause < first.clause]
            early = [each for each in groups if each not in parts] if parts else []
            named = [each for each in groups if each.mark in ("each", "per")]
            wholes = next((found for found in (fronted, early, named) if 0 < len(found) < len(groups)), [])
            if not wholes:
                raise Unread
            for group in wholes:
                group.mark = "within"
        if all(group.mark == "within" for group in groups):
            raise Unread
        for group in groups:
            group.mark = "within" if group.mark == "within" else "by"
        return " "

    def _rows(self, is_compared: bool, groups: list[Piece]) -> str:
        """The things mentioned, the conditions and the period, with each date beside what it belongs to."""
        slots, schema, facts = self._slots, self._schema, self._measured.tables
        times = slots.free(*TIMES, "as_of")
        mentions, later, dates = list[str](), set[str](), list[str]()
        for piece in slots.take("things", "deed", "event"):
            is_own = not piece.tables.isdisjoint(facts) or any(
                schema.is_line_of(f, t) for f in facts for t in piece.tables
            )
            is_reached = any(
                schema.determines(fact, Entity(table)) for fact in facts for table in piece.tables
            )
            lead = slots.before(piece)
            # "Customers were shipped" says nothing of their orders, and "orders and customers" names two figures.
            if (slots.word(lead) in BE and piece.kind != "things" and not is_reached) or (
                slots.word(lead) == "and" and piece.kind == "things"
            ):
                raise Unread
            if piece.kind == "event":
                dates += self._date(piece, times, groups, is_own or not is_reached)
            if piece.kind == "things" and is_reached and piece not in self._measured.pieces:
                is_counted = self._measured.counted and piece.tables <= facts
                mentions += (
                    []
                    if is_counted or slots.before(piece).kind == "value" and not is_own
                    else [f"{'of' if piece.tables & facts else 'for'} {piece.text}"]
                )
            elif not is_reached or (piece.kind == "deed" and not is_own):
                later |= piece.tables
        for piece in slots.free("value") if self._measured.counted else ():
            is_reached = any(
                schema.determines(fact, Entity(table)) for fact in facts for table in piece.tables
            )
            if not is_reached and not later and any(schema.is_state(each.field) for each in piece.options):
                raise Unread
            later |= piece.tables if not is_reached and len(piece.tables) == 1 else set()
        denied = slots.take("never")
        filters = slots.free("value", "test")
        own = conditions(
            slots, [piece for piece in filters if piece.kind == "test" or not piece.tables <= later]
        )
        sequel = self._sequel(later, bool(denied or slots.take("except") if later else denied), bool(times))
        period = when.period(slots, self._today, is_compared, self._is_fiscal)
        using = self._arrival(bool(times), groups)
        if dates[1:] or (dates and using):
            raise Unread
        return " ".join(
            [
                *dict.fromkeys(mentions),
                own,
                sequel,
                conditions(slots, slots.free("value")),
                *dates,
                period,
                using,
            ]
        )

    def _arrival(self, is_timed: bool, groups: list[Piece]) -> str:
        """`New customers` and `signups` go by the date on which each began."""
        slots, counted = self._slots, self._measured.counted
        fields = {piece.value for piece in slots.take("arrivals")}
        for piece in slots.take("new"):
            noun = slots.after(piece, "value")
            if noun is counted and noun.kind == "things":
                fields.add(self._schema.start_of(noun.value.table))
            elif noun.kind != "arrivals":
                raise Unread
        if not fields:
            return ""
        field = fields.pop()
        is_series = any(group.kind in ("unit", "grain") for group in groups)
        if fields or field.table not in self._measured.tables or not (is_timed or is_series):
            raise Unread
        self._date_words = explicit_words(field, self._schema) or ""
        return f"using {self._date_words}" * is_timed

    def _date(self, event: Piece, times: list[Piece], groups: list[Piece], is_near: bool) -> list[str]:
        """A verb that names a date says which the period goes by."""
        fields = [each for each in event.options if isinstance(each, Field)]
        if event in self._measured.pieces and not is_participle(event.text):
            return []
        is_timed = any(group.kind in ("unit", "grain") for group in groups)
        if self._slots.after(event, "idle") in times or ((times or is_timed) and is_near):
            if (
                is_timed
                and len(own := [each for each in fields if each.table in self._measured.tables] or fields)
                == 1
            ):
                self._date_words = explicit_words(own[0], self._schema) or ""
                if not times and not self._schema.column(own[0]).null_count:
                    return []
            if times:
                return [event.text]
        is_usual = any(
            self._schema.event_dates(each.table) == [each]
            for each in fields
            if each.table in self._measured.tables
        )
        if (is_timed and not is_usual) or any(self._schema.column(each).null_count for each in fields):
            raise Unread
        return []

    def _sequel(self, later: set[str], is_denied: bool, is_timed: bool) -> str:
        """`Guests who checked in` are those with stays. Only a count of lasting things is read so."""
        slots, schema, counted = self._slots, self._schema, self._measured.counted
        if not later:
            if is_denied:
                raise Unread
            return ""
        if not counted or counted.kind != "things" or self._top or slots.has("only", "just", "all", "both"):
            raise Unread
        table = schema.bridge([counted.value, *map(Entity, sorted(later))])
        if table not in later and not schema.is_event(table):
            raise Unread
        if not schema.determines(table, counted.value) or (is_timed and schema.is_event(counted.value.table)):
            raise Unread
        return f"with {'no' * is_denied} {explicit_words(Entity(table, plural=True), schema)}"
