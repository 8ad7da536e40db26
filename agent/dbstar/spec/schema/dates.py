"""Which column says when a row happened."""

from __future__ import annotations

import re
from functools import cached_property
from typing import NamedTuple

from dbstar.core.calendar import UNITS, Unit
from dbstar.spec.errors import Misfit, Unclear
from dbstar.spec.names import is_participle, same_name, verb_stem
from dbstar.spec.schema.tables import FLAG_WORDS, SUMS_OF_MONEY, Tables, role_words
from dbstar.spec.terms import Entity, Field, Is, Link
from dbstar_profiling.months import MONTH_NUMBERS
from dbstar_profiling.naming.quantities import CURRENCIES, FLOWS, NOT_FLOWS
from dbstar_profiling.words import singulars, split_name, stem, word_set

TIME_SUFFIXES = word_set("at on date time timestamp ts datetime dt utc")
# Dates that say something about a row without being when it happened.
_SIDE_DATES = word_set(
    "birth dob born updated modified update end expiry due deleted loaded synced left closed"
)
# Dates from which a row goes on being so.
_BEGINNINGS = word_set("hired joined signup registered enrolled founded established became")
_STATES = word_set("status stage phase")
_OPEN = word_set("active open live current")
_BOOKKEEPING = word_set("updated modified loaded synced")
_PARTS_OF_YEAR: tuple[tuple[Unit, frozenset[str]], ...] = (
    ("month", word_set("month mo mon")),
    ("quarter", word_set("quarter")),
)
_PART_ENDINGS = word_set("name number num no")
_BULK_UNITS = word_set("kwh km kg lb")
_STARS = 5
_FEW_SEQUELS = 3
# What is usually averaged: how long something took, and how good or how far along it was.
_INTENSIVE = word_set(
    "wait waiting delay delayed late lateness response resolution resolve latency lead lag duration elapsed "
    "turnaround transit handle handling length time age tenure score rating stars grade level rank index "
    "price speed temperature temp size to since until limit capacity target threshold days weeks months years"
)
_CHARGES = word_set(
    "premium fare tip tax commission payout tuition principal income rent royalty gmv discount subsidy fine "
    "penalty loss gift pledge grant wage pay toll surcharge proceed receipt billing booking saving"
)
_CALENDARS = word_set("date dates calendar day days")
_LINES = word_set("line lines ln item items detail details dtl")


def event_words(name: list[str]) -> list[str]:
    """A date's name, less the words that say only that it is one."""
    return [word for word in name if word not in TIME_SUFFIXES | {"year", "of"}]


def _is_side_date(words: list[str]) -> bool:
    """A `month_end` dates its row, though an `end_date` doesn't."""
    return not _SIDE_DATES.isdisjoint(words) and not (words[0] in UNITS and words[1:2] == ["end"])


class PartOfYear(NamedTuple):
    field: Field
    unit: Unit
    months: dict[object, int]
    """The first month of each of its values."""


def _first_month(value: object, unit: str) -> int | None:
    text = str(value).strip().lower()
    if unit == "quarter":
        found = re.fullmatch(r"(?:q|qtr|quarter)? ?([1-4])", text)
        return int(found[1]) * 3 - 2 if found else None
    return int(text) if re.fullmatch(r"0?[1-9]|1[0-2]", text) else MONTH_NUMBERS.get(text)


class Dates(Tables):
    def part_of_year(self, year: Field) -> PartOfYear | None:
        """The column that says which month or quarter of the year a row is for."""
        stem_words = [word for word in self.words(year) if word != "year"]
        for unit, names in _PARTS_OF_YEAR if self.is_year(year) else ():
            for field in self.fields(year.table):
                words, column = self.words(field), self.column(field)
                if (
                    names.isdisjoint(words)
                    or [w for w in words if w not in names | _PART_ENDINGS] != stem_words
                ):
                    continue
                months = {value: _first_month(value, unit) or 0 for value, _ in column.common_values}
                if column.has_all_values and months and all(months.values()):
                    return PartOfYear(Field(field.table, field.column, year.via), unit, months)
        return None

    def finest_unit(self, field: Field) -> Unit:
        if self.is_year(field):
            return part.unit if (part := self.part_of_year(field)) else "year"
        return "month" if self.is_month(field) else "day"

    def dates(self, table: str) -> list[Field]:
        if table not in self._dates:
            fields = [field for field in self.fields(table) if not self.is_bookkeeping(field)]
            self._dates[table] = list(filter(self.is_time, fields)) or list(filter(self.is_year, fields))
        return list(self._dates[table])

    @cached_property
    def _dates(self) -> dict[str, list[Field]]:
        return {}

    def event_dates(self, table: str) -> list[Field]:
        """The columns that could say when a row happened; one if that is plain."""
        if stated := self.about(table).time_column:
            return [Field(table, stated)]
        dates = [field for field in self.dates(table) if not _is_side_date(self.words(field))]
        created = [field for field in dates if self._is_when(field, "created")]
        return [field for field in dates if self.dates_own_table(field)] or created or dates

    def _is_when(self, field: Field, *verbs: str) -> bool:
        words = event_words(self.own_words(field))
        return not {"".join(map(verb_stem, words)), self.verb_of(field) or None}.isdisjoint(
            map(verb_stem, verbs)
        )

    def verb_of(self, field: Field) -> str:
        """The stem of what happened to a row on a date: `clos` for the `date_thing_closed` of `things`."""
        noun = self.table_words(field.table)[-1:]
        words = event_words(self.own_words(field))
        return "".join(verb_stem(word) for word in words if not same_name([word], noun))

    def is_state(self, field: object) -> bool:
        """Whether a column says how far its row has come, which may since have changed."""
        if not isinstance(field, Field) or self.is_bookkeeping(field):
            return False
        words = self.words(field)
        is_flag = bool(self.flag_sides(field)) and any(is_participle(w) or w in _OPEN for w in words)
        values = (
            [str(value).lower() for value, _ in self.column(field).common_values[:8]]
            if "state" in words
            else []
        )
        return is_flag or not _STATES.isdisjoint(words) or any(is_participle(v) or v in _OPEN for v in values)

    def state_columns(self, field: Field) -> list[Field]:
        """The columns that say whether what a date stands for has happened, if a row can be without it."""
        if self.dates_own_table(field) or self._is_when(field, "created", "opened", "born", *_BEGINNINGS):
            return []
        return [
            other
            for other in self.fields(field.table)
            if len(self.column(other).common_values) > 1
            and (self.states_for(field, other) or not _STATES.isdisjoint(self.words(other)))
        ]

    def states_for(self, date: Field, field: Field) -> tuple[object, ...]:
        """The values of a column that have a date's verb in them, as `Closed Won` has for `close_date`."""
        verb, column = self.verb_of(date), self.column(field)
        if sides := self.flag_sides(field):
            name = [word for word in self.own_words(field) if word not in FLAG_WORDS]
            return sides[0] if list(map(verb_stem, name)) == [verb] else ()
        values = [value for value, _ in column.common_values] if column.role == "category" else []
        firsts = ((value, "".join(split_name(str(value))[:1])) for value in values)
        return tuple(value for value, word in firsts if is_participle(word) and verb_stem(word) == verb)

    def dates_own_table(self, field: Field) -> bool:
        noun = self.table_words(field.table)[-1]
        # A payment that failed is still a payment, with no date on which it was paid.
        is_outcome = self.column(field).null_count and stem(noun) not in map(stem, self.words(field))
        return self._is_when(field, "") or (self._is_when(field, noun) and not is_outcome)

    def is_beginning(self, field: Field) -> bool:
        """Whether a row goes on being so after this date, so that it also belongs to later periods."""
        if self.about(field.table).time_column or self.dates_own_table(field):
            return False
        is_open = self._is_when(field, "started") and any(
            self.column(f).null_count for f in self.dates(field.table)
        )
        return is_open or self._is_when(field, *_BEGINNINGS)

    def dates_outcome(self, field: Field, state: Is) -> bool:
        """Whether the date of a row will also do for a state, as no other date could be that state's."""
        others = [str(v).lower() for v, _ in self.column(state.field).common_values if v not in state.values]
        # "Late orders in May" are May's orders that are late, where "cancelled in May" dates the cancelling.
        is_only = (state.leads or self._is_when(field, "created")) and all(
            other == field or self._is_when(other, "created", *_BOOKKEEPING, *others)
            for other in self.dates(field.table)
        )
        is_only = is_only and not self.is_beginning(field)
        return is_only or self.dates_own_table(field) or bool(self.about(field.table).time_column)

    def start_of(self, table: str) -> Field:
        """The date on which a row was new."""
        verbs = ("created", "started", "opened", *_BEGINNINGS)
        found = [f for f in self.dates(table) if self._is_when(f, *verbs) or self.dates_own_table(f)]
        if len(found) != 1:
            raise Misfit(f"No one column says when a row of {table} was new.")
        return found[0]

    def is_event(self, table: str) -> bool:
        """Whether rows happen on a date of their own."""
        return len(self.event_dates(table)) == 1 and not self.lasts(table)

    def counts_events(self, field: Field) -> bool:
        """Whether a column such as `clicks` says how many things happened on its row's date."""
        column, words = self.column(field), self.own_words(field)
        is_tally = self.adds_up(field) or bool(self.tallied(field)) or not _BULK_UNITS.isdisjoint(words[-1:])
        is_scale = column.max == _STARS and column.distinct_count in (_STARS, _STARS + 1)
        is_scale = is_scale and not self.tallied(field) and not self.is_flow(field) and bool(words[1:])
        # Bare `miles` are added up, but `wait_minutes` are as likely to be averaged.
        is_extensive = _INTENSIVE.isdisjoint(words) or words == ["days"] or self._was_spent(words)
        return is_tally and is_extensive and not is_scale and self.is_event(field.table)

    @staticmethod
    def _was_spent(words: list[str]) -> bool:
        """`days_taken` adds up, though `days_delayed` may not."""
        return any(map(is_participle, words)) and _INTENSIVE.isdisjoint(set(words) - {"days", "weeks"})

    def is_money(self, field: Field) -> bool:
        """Whether a column such as `shipping_cost` is what each event came to, and so is meant added up."""
        words = [word for word in self.words(field) if word not in CURRENCIES]
        nouns = [word for word in words if not is_participle(word)]
        is_named_so = any(
            not (SUMS_OF_MONEY | _CHARGES | {"value"}).isdisjoint(singulars(w)) for w in nouns[-1:]
        )
        # So are `amount_paid` and `billed_usd`.
        is_priced = len(words) < len(self.words(field)) and _INTENSIVE.isdisjoint(words)
        is_named_so = is_named_so or is_priced or (nouns != words and not FLOWS.isdisjoint(nouns[-1:]))
        is_whole = NOT_FLOWS.isdisjoint(words) and words != ["value"]
        return (
            is_named_so
            and is_whole
            and not self.is_per_unit(field)
            and self.is_quantity(field)
            and self.is_dated(field.table)
            and not self.lasts(field.table)
        )

    def lasts(self, table: str) -> bool:
        """Whether rows are things with a history in other tables, so that their date is only their start."""
        dates = self.event_dates(table)
        if not dates or self.about(table).time_column or self.dates_own_table(dates[0]):
            return False
        if self.is_beginning(dates[0]):
            return True
        later = [k.table for k in self.links if k.ref_table == table != k.table and self._happens(k)]
        return bool(later) and not self._is_a_happening(dates[0], later)

    def _is_a_happening(self, date: Field, later: list[str]) -> bool:
        """A nameless row with a few sequels, or with a sum of its own, happened once: a trip, not a car."""
        table = date.table
        if self.label(Entity(table)):
            return False
        if self._is_when(date, "created"):
            return True
        rows = self.tables[table].row_count or 0
        has_few = all((self.tables[name].row_count or 0) <= _FEW_SEQUELS * rows for name in later)
        has_sum = any(self.is_flow(f) and not self.column(f).non_additive for f in self.fields(table))
        refers = any(link.table == table != link.ref_table for link in self.links)
        return refers and (has_few or (has_sum and not self._is_when(date, "opened", "started")))

    def _happens(self, link: Link) -> bool:
        """Whether the referring rows have a date that isn't merely that of what they refer to."""
        return any(field.table != link.ref_table for field in self._times(link.table))

    def is_dated(self, table: str) -> bool:
        return bool(self._times(table) or self.dates(table))

    def _times(self, table: str) -> list[Field]:
        """With no date of its own, a row takes that of the document it is a line of, or of a calendar."""
        return self.event_dates(table) or [
            field
            for link in self.links
            if link.table == table and self._lends_its_date(link)
            for field in self.event_dates(link.ref_table)
        ]

    def is_line_of(self, table: str, document: str) -> bool:
        return any(
            (k.table, k.ref_table) == (table, document) and self._lends_its_date(k) for k in self.links
        )

    def _lends_its_date(self, link: Link) -> bool:
        words, own = self.table_words(link.ref_table), self.table_words(link.table)
        if words[0] in _CALENDARS or same_name(own[:1], words):
            return True
        return (
            own[-1] in _LINES and not self.label(Entity(link.table)) and self._documents(link.table) == [link]
        )

    def _documents(self, table: str) -> list[Link]:
        """The references that every row has to something dated and nameless: an order, but no product."""
        return [
            link
            for link in self.links
            if link.table == table != link.ref_table
            and link not in self.versions
            and self.event_dates(link.ref_table)
            and not self.label(Entity(link.ref_table))
            and self._is_named_for(link)
            and not any(self.column(Field(table, column)).null_count for column in link.columns)
        ]

    def _is_named_for(self, link: Link) -> bool:
        """Whether the lines' name leaves room for the document: `refund_lines` are not those of an order."""
        owner = [word for word in self.table_words(link.table) if word not in _LINES]
        names = (self.table_words(link.ref_table), self.noun(link.ref_table), role_words(link))
        return not owner or any(same_name(owner, name[-len(owner) :]) for name in names)

    def time_of(self, table: str) -> Field:
        found = self._times(table)
        if len(found) == 1:
            return found[0]
        name = " ".join(self.table_words(table))
        dates = [" ".join(split_name(field.column)) for field in found or self.dates(table)]
        if not dates:
            raise Misfit(f"No column of {table} holds a date, so a period can't be applied to it.")
        raise Unclear(f"It isn't clear which date of the {name} is meant.", "time", tuple(dates))
