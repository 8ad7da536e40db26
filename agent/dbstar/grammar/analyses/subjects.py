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
from dbstar.grammar.planner import Planner
from dbstar.grammar.refusal import Refusal
from dbstar.grammar.sources import lexicon_for, schema_for
from dbstar.spec import During, Entity, Field, Is, Measure, Period, Share, Spec, resolve
from dbstar_profiling.months import MONTH_NUMBERS
from dbstar_profiling.words import split_name, stem

if TYPE_CHECKING:
    from dbstar.workspace import Workspace

FRAME = frozenset(
    """about actually any anything are be been being can could did do does find had has have i is it it's its
    just know like look looked looking looks me much my our please really s see seem seems show so tell that
    there these this those us was we were what what's when whether which you""".split()
)
_LINKS = frozenset("a an and as at between by during for from in of on over than the to with".split())
_SIZES = frozenset("big biggest high low main normal recent slow weak".split())
_WORD = re.compile(r"""(?<!\w)(?:"[^"]+"|'[^']+')(?!\w)|[^\s,;:?!—–]+""")
USING = re.compile(r" (?:using|going by) [^?.!,]+", re.IGNORECASE)
_MOST_IN_DOUBT = 3
_SHARED_LETTERS = 5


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


def _narrows(words: list[str], at: int, framing: list[int]) -> bool:
    """In `big orders` or `with lower prices`, the word picks out rows, and so must be understood."""
    word, previous = words[at].lower(), words[at - 1].lower() if at else ""
    precedes_a_name = at + 1 < len(words) and at + 1 not in framing and words[at + 1].lower() not in _LINKS
    is_comparative = word.endswith("er") or word in ("more", "less")
    return precedes_a_name and (word in _SIZES or (is_comparative and previous in ("with", "of")))


class Subjects:
    def __init__(self, question: str, workspace: Workspace, today: date, last: Spec | None) -> None:
        """`last` is the question before, which `it` and `that` stand for."""
        self.question, self.today, self._last = question, today, last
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
        framing = [at for at, word in enumerate(words) if word.lower() in frame or word.lower() in FRAME]
        framing = [at for at in framing if not _narrows(words, at, framing)]
        doubtful = [at for at in framing if words[at].lower() in self._data_words - FRAME][:_MOST_IN_DOUBT]
        for size in range(len(doubtful), -1, -1):
            for kept in itertools.combinations(doubtful, size):
                yield trimmed([word for at, word in enumerate(words) if at not in framing or at in kept])

    def figure(self, text: str, frame: Collection[str], *, averages: bool = False) -> tuple[Spec, str]:
        """The spec, and words that the planner reads as it. Raises Unread."""
        phrase = ""
        for phrase in self.without(text, frame):
            if found := self.read(phrase, averages=averages):
                return found
        if self._it and not phrase:
            return self._it
        raise Unread(self._refusal(phrase))

    def over_time(self, text: str, frame: Collection[str]) -> tuple[Spec, str]:
        """As `figure`, with the date that it goes by. Raises Unread if the planner doubts which."""
        try:
            spec, wording = self.figure(text, frame)
        except Unread:
            # A figure that is counted afresh each day has a meaning only day by day.
            daily = (self.read(f"{phrase} by day") for phrase in self.without(text, frame) if phrase)
            if (found := next(filter(None, daily), None)) is None:
                raise
            return found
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
        return self.rate(phrase)

    def rate(self, phrase: str) -> tuple[Spec, str] | None:
        """A `cancellation rate` is the share that are `cancelled`, if one flag or state is so named."""
        match = re.fullmatch(r"(?:\w+ )??(\w+) rates?\b(.*)|rate of (\w+)(.*)", phrase, re.IGNORECASE)
        if not match:
            return None
        word, rest = (match[1] or match[3]).lower(), match[2] or match[4] or ""
        schema, found = self.schema, []

        def is_named(name: object) -> bool:
            own = [each for each in split_name(str(name)) if each not in ("is", "has", "was", "did", "flag")]
            return len(own) == 1 and own[0][:_SHARED_LETTERS].lower() == word[:_SHARED_LETTERS]

        for field in (
            f for table in schema.tables if not schema.is_backstage(table) for f in schema.fields(table)
        ):
            values = [value for value, _ in schema.column(field).common_values]
            if set(values) == {0, 1} and is_named(field.column):
                found.append(Is(field, (max(values),)))
            elif schema.column(field).role == "category":
                found += [
                    Is(field, (value,)) for value in values if isinstance(value, str) and is_named(value)
                ]
        if len(found) != 1:
            return None
        table = found[0].field.table
        owner = phrase[: match.start(1)].strip().lower() if match[1] else ""
        wording = f"number of {' '.join(schema.table_words(table))}{rest}"
        spec = self.planner.spec(wording)
        if not spec or (owner and not wording.startswith(f"number of {owner}")):
            return None
        share = Share(Measure("count", Entity(table)), (found[0],))
        return replace(spec, measures=(share,), order=()), wording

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
