"""The figure that such a question is about: its words less those of the frame, as the planner reads them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

from dbstar.analyses.rows import words_for
from dbstar.answer import Plan
from dbstar.core.calendar import UNITS
from dbstar.grammar.analyses.implied import (
    counts_named,
    is_about_size,
    quantities_implied,
    states_named,
    with_its_scale,
)
from dbstar.grammar.planner import Planner
from dbstar.grammar.refusal import Refusal
from dbstar.grammar.sources import lexicon_for, schema_for
from dbstar.spec import During, Entity, Field, Is, Measure, Period, Ratio, Share, Spec, resolve
from dbstar.spec.names import past_form
from dbstar_profiling.months import MONTH_NUMBERS
from dbstar_profiling.words import singular, split_name, stem

if TYPE_CHECKING:
    from dbstar.workspace import Workspace
    from dbstar_profiling.find.values import ValueMatch

FRAME = frozenset(
    """about actually any anything are be been being can could did do does find had has have i is it it's its
    just know like look looked looking looks me much my our please really s see seem seems show so tell that
    there these this those us was we were what what's when whether which you""".split()
)
# Unlike those, these are read as names where the data has them.
_FILLER = frozenset(
    """again already also analyse analysis analyze apparently currently ever exactly figures get getting got
    i'm indeed investigate now numbers overall quite rather roughly said seeing should somewhat still such
    think too understand very we're we've would""".split()
)
_LINKS = frozenset("a an and as at between by during for from in of on over than the to with".split())
_SIZES = frozenset(
    """bad big biggest disappointing future genuine good great high huge low main normal poor random real
    recent slow soft steep strong terrible true typical usual weak wrong""".split()
)
_WORD = re.compile(r"""(?<!\w)(?:"[^"]+"|'[^']+')(?!\w)|[^\s,;:?!—–]+""")
USING = re.compile(r" (?:using|going by) [^?.!,]+", re.IGNORECASE)
_RATES = (
    r"(?P<name>.+?) rates?\b(?P<rest>.*)",
    r"(?:share|proportion|percentage|rate) of (?P<name>\w+) (?P<things>\w+s)\b(?P<rest>.*)",
    r"(?:rate|likelihood|chance) of (?P<name>\w+)(?P<rest>.*)",
)
_MOST_IN_DOUBT = 3


class Unread(Exception):
    """The frame fits, but what fills it can't be read."""

    def __init__(self, refusal: Refusal | str) -> None:
        self.refusal = Refusal("unanswerable", refusal) if isinstance(refusal, str) else refusal


def words_of(text: str) -> list[str]:
    return [word for found in _WORD.findall(text) if (word := found.rstrip(".")) not in ("", "-")]


def trimmed(words: Sequence[str]) -> str:
    """Without the links that lead nowhere, now that the words beside them have gone."""

    def is_link(word: str) -> bool:
        # A capital A is a name, as in "variant A".
        return word.lower() in _LINKS and word != "A"

    kept: list[str] = []
    for word in words:
        if kept and is_link(kept[-1]) and is_link(word) and word.lower() not in ("the", "a", "an"):
            kept.pop()
        if kept or not is_link(word):
            kept.append(word)
    while kept and is_link(kept[-1]):
        kept.pop()
    return " ".join(kept)


def miscounts(reading: tuple[Spec, str], text: str) -> bool:
    """`Are orders larger` is about each order, unless the text itself says to count them."""
    is_count = getattr(reading[0].measures[0], "function", "") == "count"
    return (
        is_count and is_about_size(text) and not re.search(r"\b(?:number|count|many)\b", text, re.IGNORECASE)
    )


def _narrows(words: list[str], at: int, framing: list[int]) -> bool:
    """In `big orders` or `with lower prices`, the word picks out rows, and so must be understood."""
    word, previous = words[at].lower(), words[at - 1].lower() if at else ""
    precedes_a_name = at + 1 < len(words) and at + 1 not in framing and words[at + 1].lower() not in _LINKS
    is_comparative = word.endswith("er") or word in ("more", "less")
    return precedes_a_name and (
        (word in _SIZES and not previous.endswith("ly")) or (is_comparative and previous in ("with", "of"))
    )


class Subjects:
    def __init__(self, question: str, workspace: Workspace, today: date, last: Spec | None) -> None:
        """`last` is the question before, which `it` and `that` stand for."""
        self.question, self.today, self._last, self._workspace = question, today, last, workspace
        self.using = named[0] if (named := USING.search(question)) else ""
        """The words that say which date to go by."""
        self._it: tuple[Spec, str] | None = None
        if last and len(last.measures) == 1:
            plain = Spec(last.measures, filters=last.filters, through=last.through)
            self._it = plain, words_for(plain, resolve(plain, workspace)[1])
        text = f"{question} {self._it[1] if self._it else ''}"
        self.schema = schema_for(text, workspace)
        lexicon = lexicon_for(text, self.schema, workspace)
        self.planner = Planner(self.schema, lexicon, today, workspace.settings.fiscal_year_starts)

    def is_about_the_last(self, text: str, frame: Collection[str]) -> bool:
        return self._it is not None and "" in self.without(text, frame)

    def last_answered(self, spec: Spec) -> Spec | None:
        """The question before, if `spec` is its figure."""
        return self._last if self._it and spec is self._it[0] else None

    @cached_property
    def _data_words(self) -> set[str]:
        schema = self.schema
        fields = [field for table in schema.tables for field in schema.fields(table)]
        values = (value for field in fields for value, _ in schema.column(field).common_values)
        names = [*schema.tables, *schema.metrics, *(field.column for field in fields)]
        return {
            word for text in (*names, *values) if isinstance(text, str) for word in split_name(text.lower())
        }

    def rare_values(self, field: Field) -> list[str]:
        """Those in the question that the profile's common ones may leave out."""
        if self.schema.column(field).has_all_values or not self.schema.is_label(field):
            return []
        return [str(match.value) for match in self._found if Field(match.table, match.column) == field]

    @cached_property
    def _found(self) -> list[ValueMatch]:
        return self._workspace.finder.values(self.question, list(self.schema.tables))

    def names_data(self, text: str) -> bool:
        said = {stem(word) for word in split_name(text.lower()) if word not in FRAME | _LINKS | {"or"}}
        return not said.isdisjoint(map(stem, self._data_words))

    def is_in_a_name(self, text: str) -> bool:
        """Whether the text's first two words follow each other in the name of a column or a metric."""
        schema, pair = self.schema, " ".join(words_of(text.lower())[:2])
        names = [
            *schema.metrics,
            *(field.column for table in schema.tables for field in schema.fields(table)),
        ]
        return " " in pair and any(pair in " ".join(split_name(name)) for name in names)

    def without_unknown(self, text: str, verb: re.Pattern[str]) -> str:
        """Less the verb of `shot up` or `ticked down`, unless the word means something here."""
        known = set(map(stem, self._data_words)) | {*UNITS, *MONTH_NUMBERS, "yesterday", "today", "not"}

        def is_idle(word: str) -> bool:
            return (
                word.isalpha()
                and word.islower()
                and known.isdisjoint({word, stem(word)})
                and not self.read(word)
            )

        return verb.sub(lambda match: "" if is_idle(match[0]) else match[0], text)

    def without(self, text: str, frame: Collection[str]) -> Iterator[str]:
        """The text less the frame's words. One that is also a name or a value is first tried left in."""
        words = words_of(text)
        framing = [at for at, word in enumerate(words) if word.lower() in {*frame, *FRAME, *_FILLER}]
        framing = [at for at in framing if not _narrows(words, at, framing)]
        doubtful = [at for at in framing if words[at].lower() in self._data_words - FRAME][:_MOST_IN_DOUBT]
        for size in range(len(doubtful), -1, -1):
            for kept in itertools.combinations(doubtful, size):
                yield trimmed([word for at, word in enumerate(words) if at not in framing or at in kept])

    def figure(self, text: str, frame: Collection[str], *, averages: bool = False) -> tuple[Spec, str]:
        """The spec, and words that the planner reads as it. Raises Unread."""
        phrase = ""
        for phrase in self.without(text, frame):
            found = self.read(phrase, averages=averages)
            if found and not miscounts(found, text):
                return found
        if len(implied := self.implied(text, frame)) == 1:
            return implied[0]
        if self._it and not phrase:
            return self._it
        raise Unread(self._refusal(phrase))

    def implied(self, text: str, frame: Collection[str]) -> list[tuple[Spec, str]]:
        """The averages that `slower` or `spend more` could be about."""
        found = []
        for field, rest in quantities_implied(text, self.schema):
            name = f"average {' '.join(split_name(field.column))}"
            table, phrase = " ".join(self.schema.table_words(field.table)), [*self.without(rest, frame)][-1]
            wordings = [f"{name} of {phrase}", f"{name} {phrase}"] if phrase else [name, f"{name} of {table}"]
            readings = ((spec, wording) for wording in wordings if (spec := self.planner.spec(wording)))
            found += [each for each in readings if getattr(each[0].measures[0], "of", None) == field][:1]
        return found

    def over_time(self, text: str, frame: Collection[str]) -> tuple[Spec, str]:
        """As `figure`, with the date that it goes by. Raises Unread if the planner doubts which."""
        try:
            spec, wording = self.figure(text, frame)
        except Unread:
            # `Signups` have a meaning only in a period, and a figure counted afresh each day only day by day.
            phrases = list(filter(None, self.without(text, frame)))
            # "We shipped fewer parcels" is about the parcels shipped.
            splits = [phrase.partition(" ") for phrase in phrases]
            deeds = [(verb, things) for verb, _, things in splits if things and past_form(verb) == verb]
            phrases += [f"{things} {we}{verb}" for verb, things in deeds for we in ("", "we ")]
            readings = (self.read(f"{phrase} by {unit}") for unit in ("month", "day") for phrase in phrases)
            if (found := next(filter(None, readings), None)) is None:
                raise
            spec, grain = found[0], found[0].grain
            if grain and grain.unit == "month":
                groups = tuple(group for group in spec.groups if group != grain)
                spec = replace(
                    spec, groups=groups, period=During((Period(None, None),), grain.field), order=()
                )
            return spec, found[1]
        if spec.period:
            raise Unread("Name the period more plainly, as in 'May 2025' or 'last quarter'.")
        if self.last_answered(spec):
            return spec, wording
        by = f"{wording} {'and' if spec.groups else 'by'}"
        trials = (
            [f"{wording} in 2020{self.using}"]
            if self.using
            else [f"{by} {u}" for u in ("month", "day", "year")]
        )
        if (dated := next(filter(None, map(self.planner.spec, trials)), None)) is None:
            doubt = self.undated(f"{wording} in 2020")
            raise doubt if self.using or doubt.refusal.choices else self.undated(trials[0])
        named = dated.period and dated.period.field
        return (replace(spec, period=During((Period(None, None),), named)) if named else spec), wording

    def undated(self, question: str) -> Unread:
        """The planner's own doubt about a date, with its choices put in the words that were asked."""
        outcome = self.planner.plan(question + self.using)
        if isinstance(outcome, Plan):
            return Unread("That figure can't be followed through time.")
        ways = [found[0] for choice in outcome.choices if (found := USING.search(choice))]
        choices = [self.question.rstrip("?. ") + way for way in ways]
        return Unread(Refusal("needs_input" if choices else "unanswerable", outcome.message, choices))

    def read(self, phrase: str, *, averages: bool = False) -> tuple[Spec, str] | None:
        """A bare column is totalled or, with `averages`, averaged; bare things are counted."""
        openings = ("average ", "", "number of ") if averages else ("", "total ", "number of ", "average ")
        for wording in (opening + phrase for opening in openings if phrase):
            spec = self.planner.spec(wording)
            if spec and len(spec.measures) == 1 and not spec.listed:
                return spec, wording
        if averages and (name := with_its_scale(phrase, self.schema)) and name != phrase:
            return self.read(name, averages=True)
        return self.rate(phrase) or self._happenings(phrase)

    def rate(self, phrase: str) -> tuple[Spec, str] | None:
        """A `cancellation rate` is the share that are `cancelled`, if one flag or state is so named."""
        if not (match := next(filter(None, (re.fullmatch(form, phrase, re.I) for form in _RATES)), None)):
            return None
        name, rest = f"{match.groupdict().get('things') or ''} {match['name']}".strip(), match["rest"]
        if len(counts := counts_named(name.lower(), self.schema)) == 1:
            part, whole = (split_name(field.column) for field in counts[0])
            wording = " ".join([*part, "per", *singular(whole)]) + rest
            if (spec := self.planner.spec(wording)) and isinstance(ratio := spec.measures[0], Ratio):
                return replace(spec, measures=(replace(ratio, as_percentage=True),), order=()), wording
        if not (found := self._state(name, rest)):
            return None
        state, spec, wording = found
        share = Share(Measure("count", Entity(state.field.table)), (state,))
        return replace(spec, measures=(share,), order=()), wording

    def _happenings(self, phrase: str) -> tuple[Spec, str] | None:
        """`Returns` are the rows that are `returned`."""
        match = re.fullmatch(r"(?:number of )?(\w+s)\b(.*)", phrase, re.IGNORECASE)
        if not match or not (found := self._state(match[1], match[2])):
            return None
        state, spec, wording = found
        count = Measure("count", Entity(state.field.table), (state,))
        return replace(spec, measures=(count,), order=()), wording

    def _state(self, name: str, rest: str) -> tuple[Is, Spec, str] | None:
        """The one state that the name ends in, and the count of the rows that its other words pick out."""
        words = name.split()
        for at in range(len(words)):
            owner = " ".join(word for word in words[:at] if word.lower() not in ("average", "the"))
            readings = []
            for state in states_named(split_name(" ".join(words[at:]).lower()), self.schema):
                things = " ".join(self.schema.table_words(state.field.table))
                for wording in (f"number of {each}{rest}" for each in (f"{owner} {things}", owner) if each):
                    spec = self.planner.spec(wording)
                    if spec and spec.measures == (Measure("count", Entity(state.field.table)),):
                        readings.append((state, spec, " ".join(wording.split())))
                        break
            if len(readings) == 1:
                return readings[0]
        return None

    def column(self, phrase: str) -> Field | None:
        """The category or number that the words name."""
        for wording in (f"average {phrase}", f"list {phrase}"):
            spec = self.planner.spec(wording)
            if spec and len(spec.shown) == 1 and not spec.conditions:
                named = spec.shown[0].of if isinstance(spec.shown[0], Measure) else spec.shown[0]
                if isinstance(named, Field):
                    return named
        return None

    def _refusal(self, phrase: str) -> Refusal:
        if not phrase:
            return Refusal("unanswerable", "Name the figure that the question is about.")
        outcome = self.planner.plan(f"total {phrase}")
        outcome = outcome if isinstance(outcome, Refusal) and outcome.choices else self.planner.plan(phrase)
        if isinstance(outcome, Plan):
            return Refusal("unanswerable", f"'{phrase}' isn't one figure; name a total, a count or a rate.")
        if not (place := re.search(re.escape(phrase), self.question, re.IGNORECASE)):
            return Refusal("unanswerable", outcome.message)
        before, after = self.question[: place.start()], self.question[place.end() :]
        return replace(outcome, choices=[before + choice.rstrip("?.") + after for choice in outcome.choices])
