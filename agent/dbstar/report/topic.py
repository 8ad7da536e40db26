"""With no model: reads a topic's words, once, into the spec of its measure."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from dbstar.core.calendar import UNITS
from dbstar.glossary.file import load_glossary
from dbstar.grammar import Refusal
from dbstar.grammar.chart import Parser
from dbstar.grammar.grammar import english
from dbstar.grammar.lexicon import Lexicon
from dbstar.grammar.planner import Planner
from dbstar.grammar.sources import lexicon_for, schema_for
from dbstar.grammar.tokens import tokenize
from dbstar.report.cuts import likely_cuts
from dbstar.report.labels import metric_label, money_in
from dbstar.report.subject import Subject
from dbstar.report.takings import takings
from dbstar.spec import (
    During,
    Entity,
    Field,
    Governed,
    Measure,
    Period,
    Spec,
    SpecError,
    compile_with,
    resolve,
)
from dbstar.spec.naming import thing_words
from dbstar.spec.reading import Reader
from dbstar.spec.terms import Label, Quantity
from dbstar.workspace.run import Run
from dbstar_profiling.naming.quantities import NOT_FLOWS
from dbstar_profiling.words import plural, split_name, stem

_LONGEST_TOPIC = 300
_MOST_CHOICES = 6
# Words that ask for what every report gives. They are dropped only from the ends of a topic.
_OPENING = frozenset(
    """a about an analyse analysis analyze are behind change changes did do does drives driving drove explain
    give going happened happening has have how in is me my of on our overview report review s show summarise
    summarize summary tell the to trend trends was were what what's where why with write""".split()
)
_CLOSING = frozenset(
    """analysis and are been behind change changed changes changing coming concentrated declining decreasing
    develop developed developing do does doing down driving drives drop dropped evolve evolved evolving fall
    fallen falling fell from go going gone grow growing grown growth happening how increase increased
    increasing is it most moving or over overview performance performing report review rise risen rising so
    summary that them they this time trend trending trends up what what's where why""".split()
)
_UNIT_WORDS = {"daily": "day", **{f"{unit}ly": unit for unit in UNITS[1:]}, "annual": "year"}
_TAKINGS = re.compile(
    r"(?:total )?(?P<before>.*?)\b(?:revenues?|sales|turnover|takings"
    r"|(?P<each>average (?:order|sale|invoice) value))\b(?P<after>.*)",
    re.IGNORECASE,
)


class _Reading(NamedTuple):
    label: str
    spec: Spec
    assumption: str = ""
    others: Sequence[str] = ()


def read_topic(run: Run, given: str, default_period: Period | None = None) -> Subject | Refusal:
    workspace = run.workspace
    given = " ".join(given.split())
    topic, terms = load_glossary(workspace).spell_out(given)
    defined = "".join(f'By the glossary, "{term.name}" means "{term.meaning}". ' for term in terms)
    if len(topic) > _LONGEST_TOPIC:
        return Refusal(
            "unanswerable", "With no model, a topic names its measures in a few words; shorten it."
        )
    reader = _TopicReader(run, topic)
    refusal = Refusal("unanswerable", "The topic names no measure; name one, such as a total or a metric.")
    for words, named, period in _readings(topic, reader.lexicon):
        if isinstance(found := reader.measure(words), Refusal):
            refusal = found
            continue
        if found.spec.period:
            refusal = Refusal("unanswerable", "A report covers one stretch of time; name a single period.")
            continue
        span = _period(period, reader.lexicon) if period else default_period
        subject = reader.subject(found, [name for name in named if name not in UNITS], span)
        subject.unit = next((name for name in named if name in UNITS), unit_of(topic))
        subject.alternatives = [f"{other} {period}".strip() for other in found.others]
        subject.explanation, subject.glossary = defined + subject.explanation, [term.digest for term in terms]
        if terms:
            # The team's own word is the better label.
            *_, (subject.label, _, _) = _readings(given, reader.lexicon)
        return subject
    metrics = [metric_label(metric) for metric in workspace.metadata.metrics[:_MOST_CHOICES]]
    return Refusal(refusal.status, defined + refusal.message, refusal.choices or metrics)


def period_of(run: Run, title: str) -> Period | None:
    """The one that ends a title, as in "Board pack for last quarter"."""
    if len(title) > _LONGEST_TOPIC:
        return None
    lexicon = Lexicon(schema_for(title, run.workspace))
    _, words = _without_period(title, lexicon)
    return _period(words, lexicon) if words else None


def unit_of(title: str) -> str:
    """The periods to compare, where it says, as "Quarterly review" does."""
    return next((_UNIT_WORDS[word] for word in _words(title) if word in _UNIT_WORDS), "")


def listed_measures(topic: str) -> list[str]:
    """The parts of "revenue, orders and new customers". After "by", a list is of breakdowns."""
    measures, *cuts = re.split(r"(\s+by\s.*)", topic, flags=re.IGNORECASE)
    parts = [part.strip() for part in re.split(r",|\band\b", _trimmed(measures, _OPENING, _CLOSING))]
    return [part + "".join(cuts) for part in parts if part]


class _TopicReader:
    def __init__(self, run: Run, topic: str) -> None:
        self._run, self._schema = run, schema_for(topic, run.workspace)
        self.lexicon = lexicon_for(topic, self._schema, run.workspace)
        first_month = run.workspace.settings.fiscal_year_starts
        self._planner = Planner(self._schema, self.lexicon, run.today, first_month)

    def _figure(self, words: str) -> Spec | None:
        spec = self._planner.spec(words)
        if spec and spec.listed and set(spec.labels) <= {Entity(spec.listed)} and not spec.limit:
            return Spec((Measure("count", Entity(spec.listed)),), filters=spec.filters, period=spec.period)
        is_plain = spec and not (spec.groups or spec.comparison or spec.returning) and len(spec.shown) == 1
        return spec if spec and is_plain and spec.measures else None

    def measure(self, words: str) -> _Reading | Refusal:
        labelled = [m.name for m in self._schema.metrics.values() if m.label.lower() == words.lower()]
        if len(labelled) == 1 and not self._figure(words):
            return _Reading(words, Spec((Governed(labelled[0]),)))
        if spec := self._figure(words) or self._figure(f"number of {words}"):
            return _Reading(words, spec)
        # `Total` may be part of a column's name, but it also says how to combine the values.
        if _words(words)[0] == "total" and (spec := self._figure(f"sum of {words}")):
            return _Reading(words, spec)
        if spec := self._figure(f"average {words}"):
            total = self._figure(f"total {words}")
            if total and self._is_spent(total.measures[0], words):
                return _Reading(f"total {words}", total, others=[f"average {words}"])
            return _Reading(f"average {words}", spec, others=[f"total {words}"] * bool(total))
        if near := [(each, spec) for each in self._near_metrics(words) if (spec := self._figure(each))]:
            assumption = f"Nothing in the data is called '{words}', so it is taken to mean {near[0][0]}."
            return _Reading(*near[0], assumption, [each for each, _ in near[1:]])
        if reading := self._takings(words):
            return reading
        refusal = self._planner.plan(words)
        if isinstance(refusal, Refusal):
            return refusal
        return Refusal("unanswerable", "Give a topic that names one figure, such as a total.")

    def _is_spent(self, measure: Quantity, words: str) -> bool:
        """Whether it is the money of each event, as freight is and a price or an income isn't."""
        schema = self._schema
        if not (isinstance(measure, Measure) and isinstance(field := measure.of, Field)):
            return False
        is_event = schema.is_dated(field.table) and not schema.lasts(field.table)
        is_whole = not schema.is_per_unit(field) and NOT_FLOWS.isdisjoint(split_name(field.column))
        return is_event and is_whole and money_in(measure, words, schema) is not None

    def _near_metrics(self, words: str) -> list[str]:
        """Those that the words name in part, with the other words as a condition. No word is ever dropped."""
        scored = []
        for metric in self._schema.metrics.values():
            own = set(map(stem, metric_label(metric).split()))
            rest = [word for word in words.split() if stem(word.lower()) not in own]
            if shared := len(words.split()) - len(rest):
                condition = " ".join(rest if rest[:1] in (["for"], ["in"], ["at"], []) else ["for", *rest])
                scored.append(
                    ((-shared, not metric.is_additive), f"{metric_label(metric)} {condition}".strip())
                )
        return [measure for _, measure in sorted(scored, key=lambda pair: pair[0])]

    def _takings(self, words: str) -> _Reading | None:
        if not (match := _TAKINGS.fullmatch(words)) or not (found := takings(self._schema)):
            return None
        spec = Spec((found.average if match["each"] else found.total,))
        if match["before"].strip() or match["after"].strip():
            things = " ".join(plural(thing_words(Entity(found.table), self._schema)))
            counted = self._figure(f"number of {match['before']}{things}{match['after']}")
            count = counted.measures[0] if counted else None
            if not counted or not isinstance(count, Measure) or count.of != Entity(found.table):
                return None
            spec = replace(spec, filters=(*counted.filters, *count.only), period=counted.period)
        thing = " ".join(thing_words(Entity(found.table), self._schema))
        meaning = f"the {'average' if match['each'] else 'sum'} of each {thing}'s {found.worth}"
        assumption = f"The figure is taken to mean {meaning}."
        return _Reading(words, spec, assumption)

    def subject(self, found: _Reading, cuts: Sequence[str], period: Period | None) -> Subject:
        workspace, today = self._run.workspace, self._run.today
        spec, schema = resolve(found.spec, workspace)
        subject = Subject(found.label, spec, named_cuts=bool(cuts), explanation=found.assumption)
        groups = [group for name in cuts for group in self._named_cut(name, subject)]
        groups = groups if cuts else likely_cuts(spec, schema, today)
        subject.spec = replace(spec, groups=tuple(groups), period=During((period,)) if period else None)
        subject.definitions = {name: schema.metrics[name].definition for name in spec.metrics}
        if isinstance(measure := spec.measures[0], Governed):
            described = schema.metrics[measure.name].description.strip().rstrip(".")
            subject.explanation = f"{found.assumption} {described}{'.' * bool(described)}".strip()
            rates = (rate.name for rate in schema.metrics.values() if rate.numerator == measure.name)
            subject.rate = next(
                (r for r in rates if self._compiles(replace(spec, measures=(Governed(r),)))), ""
            )
        return subject

    def _named_cut(self, name: str, subject: Subject) -> Sequence[Label]:
        """The planner binds a person's word for a breakdown, beside a measure of the same rows."""
        measured = Reader(subject.whole, self._schema).item(subject.spec.measures[0])
        tables = sorted(subject.whole.tables)
        counts = [f"number of {' '.join(plural(thing_words(Entity(t), self._schema)))}" for t in tables]
        for words in (subject.label, *counts, measured):
            spec = self._planner.spec(f"{words} by {name}")
            if spec and len(spec.groups) == 1 and self._compiles(replace(subject.whole, groups=spec.groups)):
                return spec.groups
        refusal = self._planner.plan(f"{(counts or [subject.label])[0]} by {name}")
        subject.unknown_cuts[name] = (
            refusal.message if isinstance(refusal, Refusal) else "It can't be cut so."
        )
        return ()

    def _compiles(self, spec: Spec) -> bool:
        try:
            compile_with(*resolve(spec, self._run.workspace), self._run.today)
        except SpecError:
            return False
        return True


def _words(text: str) -> list[str]:
    return [word.strip(",.?!:;").replace("’", "'").lower() for word in text.split()]


def _trimmed(text: str, opening: frozenset[str], closing: frozenset[str]) -> str:
    kept, words = text.split(), _words(text)
    start, end = 0, len(words)
    while start < end and (words[start] in opening or (opening and words[start] in _UNIT_WORDS)):
        start += 1
    while end > start and (words[end - 1] in closing or (closing and words[end - 1] in _UNIT_WORDS)):
        end -= 1
    return " ".join(kept[start:end]).strip(" ,.?!:;")


def _readings(topic: str, lexicon: Lexicon) -> Iterator[tuple[str, list[str], str]]:
    """The measure's words, the cuts named and the period. A word such as `change` may name a column."""
    text, period = _without_period(_trimmed(topic, _OPENING, _CLOSING), lexicon)
    words, *cuts = re.split(r"\s+(?:broken down by|by|across)\s+", text, flags=re.IGNORECASE)
    if not period:
        words, period = _without_period(words, lexicon)
    names = [name for cut in cuts for name in re.split(r",|\band\b", cut.lower())]
    named = list(filter(None, (_trimmed(name, frozenset(), _CLOSING) for name in names)))
    longest = words if cuts or period else _trimmed(topic, _OPENING, frozenset())
    for measure in dict.fromkeys([longest, _trimmed(words, frozenset(), _CLOSING)]):
        if measure:
            yield measure, named, period


def _period(text: str, lexicon: Lexicon) -> Period | None:
    tokens = tokenize(text)
    for match in Parser(english(), tokens, lexicon.terminals(tokens, english().words)).parse("periods"):
        if len(match.value) == 1 and isinstance(match.value[0], Period):
            return match.value[0]
    return None


def _without_period(text: str, lexicon: Lexicon) -> tuple[str, str]:
    for token in tokenize(text)[1:]:
        if _period(text[token.start :], lexicon):
            return text[: token.start].strip(" ,"), text[token.start :]
    return text, ""
