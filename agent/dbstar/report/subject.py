"""With no model: the measure that a topic is about, and the ways to cut it."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from dbstar.core.calendar import UNITS
from dbstar.glossary.file import load_glossary
from dbstar.grammar import Refusal, TopicQuestions, topic_questions
from dbstar.grammar.chart import Parser
from dbstar.grammar.grammar import english
from dbstar.grammar.lexicon import Lexicon
from dbstar.grammar.planner import Planner
from dbstar.grammar.sources import lexicon_for, schema_for
from dbstar.grammar.tokens import tokenize
from dbstar.spec.periods import Bound, Period, resolved
from dbstar.spec.schema import Schema
from dbstar.spec.terms import Governed
from dbstar.workspace.run import Run
from dbstar_profiling.metadata import Metric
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
_PLACES = ("region", "country", "state")
_TAKINGS = re.compile(
    r"(?:total )?(?P<before>.*?)\b(?:revenues?|sales|turnover|takings)\b(?P<after>.*)", re.I
)
_SALES_TABLES = frozenset(map(stem, ("order", "sale", "invoice")))
_MONEY_WORDS = frozenset({"amount", "amt", "total", "revenue", "sale", "sales", "order", "invoice", "net"})


@dataclass
class Subject:
    """All that a saved report needs. It holds nothing that is true only of today's figures."""

    measure: str
    is_additive: bool = False
    has_time: bool = False
    dimensions: list[str] = field(default_factory=list)
    period: str = ""
    unit: str = ""
    """The periods to compare, where the topic says."""
    rates: list[str] = field(default_factory=list)
    """Defined rates of the measure, which show whether it only grew with the business."""
    explanation: str = ""
    """What was assumed in choosing the measure, and how the project describes it."""
    alternatives: list[str] = field(default_factory=list)
    glossary: list[str] = field(default_factory=list)
    """Digests of the glossary's terms that `measure` spells out."""
    reading: str = ""
    """How the planner read `measure`. A rerun that reads it otherwise has drifted."""


def read_subject(run: Run) -> Subject | Refusal:
    workspace = run.workspace
    topic, terms = load_glossary(workspace).spell_out(" ".join(run.request.question.split()))
    defined = "".join(f'By the glossary, "{term.name}" means "{term.meaning}". ' for term in terms)
    if len(topic) > _LONGEST_TOPIC:
        return Refusal("unanswerable", "With no model, a topic names one measure in a few words; shorten it.")
    schema = schema_for(topic, workspace)
    lexicon = lexicon_for(topic, schema, workspace)
    planner = Planner(schema, lexicon)
    unit = next((_UNIT_WORDS[word] for word in _words(topic) if word in _UNIT_WORDS), "")
    refusal = Refusal("unanswerable", "The topic names no measure; name one, such as a total or a metric.")
    for words, named, period in _readings(topic, lexicon):
        cuts = topic_questions(words, workspace, run.today)
        assumption, alternatives = "", list[str]()
        is_averaged = isinstance(cuts, TopicQuestions) and cuts.measure == f"average {words}"
        # `Total` was taken for part of a column's name, but it also says how to combine the values.
        if is_averaged and _words(words)[0] == "total":
            cuts = topic_questions(f"sum of {words}", workspace, run.today)
        if isinstance(cuts, Refusal):
            refusal = cuts
            if not (near := [each for each in _near_measures(words, schema) if planner.answers(each)]):
                continue
            cuts = topic_questions(near[0], workspace, run.today)
            assumption = f"Nothing in the data is called '{words}', so it is taken to mean {near[0]}."
            alternatives = [f"{each} {period}".strip() for each in near[1:]]
        if isinstance(cuts, TopicQuestions) and cuts.period:
            refusal = Refusal("unanswerable", "A report covers one stretch of time; name a single period.")
        elif isinstance(cuts, TopicQuestions):
            if cuts.measure == f"average {words}":
                assumption = f"The topic doesn't say how to combine '{words}', so its average is taken."
                alternatives = [f"total {words} {period}".strip()] * planner.answers(f"total {words}")
            metric = _metric(cuts.measure, planner, schema)
            places = [place for place in _PLACES if planner.answers(cuts.question(place))]
            return Subject(
                cuts.measure,
                cuts.is_additive,
                cuts.has_time,
                [name for name in named if name not in UNITS]
                or _distinct([*cuts.dimensions, *places], cuts, planner),
                period,
                next((name for name in named if name in UNITS), unit),
                _rates(cuts.measure, metric, planner, schema) if metric else [],
                f"{defined}{assumption} {metric.description if metric else ''}".strip(),
                alternatives,
                [term.digest for term in terms],
            )
    metrics = [_label(metric) for metric in workspace.metadata.metrics[:_MOST_CHOICES]]
    return Refusal(refusal.status, defined + refusal.message, refusal.choices or metrics)


def bounds(run: Run, period: str) -> tuple[dt.datetime | None, dt.datetime | None]:
    """Where a topic's period starts and ends, as of the run's date."""
    found = _period(period, Lexicon(schema_for(period, run.workspace))) if period else None

    def moment(bound: Bound | None) -> dt.datetime | None:
        return dt.datetime.combine(resolved(bound, run.today), dt.time()) if bound else None

    return (moment(found.start), moment(found.end)) if found else (None, None)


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


def _label(metric: Metric) -> str:
    return " ".join(split_name(metric.label or metric.name))


def _near_measures(words: str, schema: Schema) -> list[str]:
    """Metrics that the words name in part, with the other words as a condition. No word is ever dropped."""
    scored = []
    for metric in schema.metrics.values():
        own = set(map(stem, _label(metric).split()))
        rest = [word for word in words.split() if stem(word.lower()) not in own]
        if shared := len(words.split()) - len(rest):
            condition = " ".join(rest if rest[:1] in (["for"], ["in"], ["at"], []) else ["for", *rest])
            scored.append(((-shared, not metric.is_additive), f"{_label(metric)} {condition}".strip()))
    near = [measure for _, measure in sorted(scored, key=lambda pair: pair[0])]
    return near + _takings(words, schema)


def _takings(words: str, schema: Schema) -> list[str]:
    """Revenue is read as an amount only where the tables of sales have exactly one."""
    match = _TAKINGS.fullmatch(words)
    amounts = [
        column
        for table in schema.tables
        if not schema.is_backstage(table) and stem(schema.table_words(table)[-1]) in _SALES_TABLES
        for column in schema.fields(table)
        if schema.is_flow(column) and set(split_name(column.column)) <= _MONEY_WORDS
    ]
    if not match or len(amounts) != 1:
        return []
    amount = " ".join(split_name(amounts[0].column)).removeprefix("total ")
    things = " ".join(plural(schema.table_words(amounts[0].table)))
    total = "sum of total" if amount == "total" else f"total {amount}"
    return [f"{total} of {match['before']}{things}{match['after']}"]


def _distinct(dimensions: list[str], cuts: TopicQuestions, planner: Planner) -> list[str]:
    by_groups: dict[object, str] = {}
    for dimension in dimensions:
        if request := planner.spec(cuts.question(dimension)):
            by_groups.setdefault(tuple(request.groups), dimension)
    return list(by_groups.values())


def _metric(measure: str, planner: Planner, schema: Schema) -> Metric | None:
    request = planner.spec(measure)
    quantity = request.quantities[0] if request else None
    return schema.metrics[quantity.name] if isinstance(quantity, Governed) else None


def _rates(measure: str, metric: Metric, planner: Planner, schema: Schema) -> list[str]:
    rates = [
        measure.lower().replace(_label(metric), _label(rate), 1)
        for rate in schema.metrics.values()
        if rate.numerator == metric.name and _label(metric) in measure.lower()
    ]
    return [rate for rate in rates if planner.answers(rate)][:1]
