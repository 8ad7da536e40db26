"""Questions that the planner is known to answer on this source: to try first, and for a report."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import zip_longest
from typing import TYPE_CHECKING

from dbstar.grammar.chart import Parser
from dbstar.grammar.doubts import explicit_words
from dbstar.grammar.grammar import english
from dbstar.grammar.lexicon import Lexicon
from dbstar.grammar.planner import Planner
from dbstar.grammar.refusal import Refusal
from dbstar.grammar.sources import lexicon_for, schema_for
from dbstar.grammar.tokens import tokenize
from dbstar.spec import Spec, SpecError
from dbstar.spec.naming import thing_words
from dbstar.spec.schema import Schema
from dbstar.spec.terms import Entity, Field, Governed, Measure, Quantity, measures_in
from dbstar_profiling.catalog import Table
from dbstar_profiling.naming.quantities import CURRENCIES
from dbstar_profiling.words import plural, split_name, stem

if TYPE_CHECKING:
    from dbstar.workspace import Workspace

_MAX_GROUPS = 50
_MAX_DIMENSIONS = 8
_SUGGESTED_TABLES = 3
_PLAIN_SUGGESTIONS = 5
_DAYS_TO_FORECAST = 800


@dataclass
class TopicQuestions:
    """The measure that a topic names, and the ways in which it can be cut."""

    measure: str
    """The measure with the topic's conditions, in words. As a question, it gives one figure."""
    is_additive: bool
    """Whether the groups of a dimension add up to the whole."""
    has_time: bool
    dimensions: list[str]
    period: str = ""
    """The period that ends the topic, if any, in the topic's own words."""

    def question(self, by: str = "", period: str = "") -> str:
        """`by` is one of `dimensions` or a unit such as `month`; `period` is such as `in Q3 2024`.

        The result has the group's labels, then the measure, then a rate's numerator and denominator.
        """
        return " ".join(filter(None, [self.measure, by and f"by {by}", period]))


def topic_questions(topic: str, workspace: Workspace, today: date) -> TopicQuestions | Refusal:
    schema = schema_for(topic, workspace)
    lexicon = lexicon_for(topic, schema, workspace)
    planner = Planner(schema, lexicon)
    words, period = _without_period(topic.strip(" ?.!"), lexicon)
    for measure in (words, f"number of {words}", f"average {words}"):
        spec = planner.spec(measure)
        if spec and not spec.groups and len(spec.shown) == 1 and spec.quantities:
            return _cuts(measure, spec.quantities[0], planner, schema, period)
    wanted = set(map(stem, split_name(words)))
    labels = [" ".join(split_name(metric.label or metric.name)) for metric in schema.metrics.values()]
    if near := [label for label in labels if wanted and wanted <= set(map(stem, label.split()))]:
        choices = [f"{label} {period}".strip() for label in near]
        return Refusal("needs_input", f"'{words}' is only part of the name of a metric.", choices)
    refusal = planner.plan(words)
    if isinstance(refusal, Refusal):
        return refusal
    return Refusal("unanswerable", "Give a topic that names one figure, such as a total.")


def _without_period(topic: str, lexicon: Lexicon) -> tuple[str, str]:
    for token in tokenize(topic)[1:]:
        rest = tokenize(topic[token.start :])
        if Parser(english(), rest, lexicon.terminals(rest, english().words)).parse("periods"):
            return topic[: token.start].strip(), topic[token.start :]
    return topic, ""


def _cuts(
    measure: str, quantity: Quantity, planner: Planner, schema: Schema, period: str = ""
) -> TopicQuestions:
    if isinstance(quantity, Governed):
        is_additive = schema.metrics[quantity.name].is_additive
    else:
        is_additive = isinstance(quantity, Measure) and quantity.function in ("count", "sum")
    cuts = TopicQuestions(measure, is_additive, planner.answers(f"{measure} by month"), [], period)
    for field in sorted(
        _categories(quantity, schema),
        key=lambda f: (schema.column(f).kind != "text", _hops(f, quantity, schema), f.column),
    ):
        thing = [" ".join(thing_words(field, schema))] if schema.is_label(field) else []
        for phrase in (*thing, " ".join(split_name(field.column)), explicit_words(field, schema) or ""):
            spec = planner.spec(cuts.question(phrase))
            if spec and spec.groups[:1] in ((field,), (Entity(field.table),)):
                cuts.dimensions += [phrase] if phrase not in cuts.dimensions else []
                break
        if len(cuts.dimensions) == _MAX_DIMENSIONS:
            break
    return cuts


def _hops(field: Field, quantity: Quantity, schema: Schema) -> int:
    """How many tables lie between the measured rows and the field."""
    first = measures_in(quantity)[0]
    if isinstance(first, Governed):
        return 0
    between = [table for table in schema.tables if schema.determines(first.of.table, Entity(table))]
    return sum(schema.determines(table, field) for table in between)


def _categories(quantity: Quantity, schema: Schema) -> Iterator[Field]:
    """Columns with few enough values to group by, of which each measured row has one."""
    first = measures_in(quantity)[0]
    if isinstance(first, Governed):
        dimensions = [d for d in schema.metrics[first.name].dimensions if not d.is_time and d.column]
        fields = [Field(d.table, d.column or "") for d in dimensions if d.table in schema.tables]
    else:
        tables = [table for table in schema.tables if schema.determines(first.of.table, Entity(table))]
        fields = [field for table in tables for field in schema.fields(table)]
    for field in dict.fromkeys(fields):
        column = schema.column(field)
        rows = schema.tables[field.table].row_count or 0
        is_own = isinstance(first, Measure) and first.of.table == field.table
        if isinstance(first, Measure) and first.of == field:
            continue
        if schema.is_label(field) and len(schema.label(Entity(field.table))) > 1 and rows > _MAX_GROUPS:
            continue
        is_foreign_name = schema.is_label(field) and not is_own
        is_category = column.role == "category" and (column.distinct_count or 0) < rows * 0.8
        is_few = 1 < (column.distinct_count or 0) <= _MAX_GROUPS and (column.null_count or 0) <= rows / 4
        if (
            (is_category or is_foreign_name)
            and is_few
            and column.kind in ("text", "boolean")
            and not schema.is_personal(field.table, field.column)
        ):
            yield field


def _likeliest(workspace: Workspace, count: int) -> tuple[list[str], list[Table]]:
    """The metrics and tables to start from."""
    metadata = workspace.metadata
    tables = [
        table
        for table in workspace.catalog
        if getattr(metadata.tables.get(table.name), "layer", None) in (None, "mart")
    ]
    largest = sorted(tables, key=lambda table: -(table.row_count or 0))[:_SUGGESTED_TABLES]
    metrics = [" ".join(split_name(metric.label or metric.name)) for metric in metadata.metrics[:count]]
    return metrics, largest


def broad_schema(workspace: Workspace, count: int = 5) -> Schema:
    """What there is to ask about, before anything has been asked."""
    metrics, largest = _likeliest(workspace, count)
    return schema_for(" ".join([*metrics, *(table.parts[-1] for table in largest)]), workspace)


def suggest_questions(workspace: Workspace, count: int = 5) -> list[str]:
    (metrics, largest), schema = _likeliest(workspace, count), broad_schema(workspace, count)
    planner = Planner(schema, Lexicon(schema))
    fields = [
        field for table in schema.tables if not schema.is_backstage(table) for field in schema.fields(table)
    ]
    totals = [
        " ".join(split_name(field.column)).removeprefix("total ")
        for field in fields
        if _has_a_total(field, schema)
    ]
    things = [" ".join(plural(schema.table_words(t.name))) for t in largest if t.name in schema.tables]
    sums = [f"total {words}" if words != "total" else "sum of total" for words in totals]
    mixed = [each for pair in zip_longest(sums, [f"number of {words}" for words in things]) for each in pair]
    by_measure, deeper = [], list[str]()
    for at, measure in enumerate([*metrics, *filter(None, mixed)][: count + 2]):
        if (spec := planner.spec(measure)) and spec.quantities:
            deeper = deeper or _with_methods(measure, spec, schema)
            questions = list(_questions(_cuts(measure, spec.quantities[0], planner, schema), at))
            by_measure.append([question for question in questions if planner.answers(question)])
    suggestions = [question for row in zip_longest(*by_measure) for question in row if question]
    deeper = deeper if count > _PLAIN_SUGGESTIONS else []
    return list(dict.fromkeys(suggestions))[: count - len(deeper)] + deeper


def _with_methods(measure: str, spec: Spec, schema: Schema) -> list[str]:
    """A "why" and a forecast, for a figure with years of daily rows."""
    # Imported here, since the methods would add a tenth to the time of a plain question.
    from dbstar.analyses.figures import adds_up
    from dbstar.analyses.rows import dates_of

    try:
        dates = dates_of(spec, schema)
    except SpecError:
        return []
    is_long = dates.first and dates.last and (dates.last - dates.first).days > _DAYS_TO_FORECAST
    if not (is_long and dates.spacing == "day" and adds_up(spec.measures[0], schema)):
        return []
    return [f"Why did the {measure} change?", f"Forecast the {measure} for the next 6 months."]


def _has_a_total(field: Field, schema: Schema) -> bool:
    """Amounts in several currencies don't, nor do readings taken again and again."""
    columns = map(schema.column, schema.fields(field.table))
    varying = [
        word for column in columns if (column.distinct_count or 0) > 1 for word in split_name(column.name)
    ]
    is_converted = not CURRENCIES.isdisjoint(split_name(field.column))
    return schema.is_flow(field) and "snapshot" not in varying and (is_converted or "currency" not in varying)


def _questions(cuts: TopicQuestions, turn: int) -> Iterator[str]:
    """Starts from a different kind of question on each turn, so that a short list is varied."""
    dimensions = cuts.dimensions[turn % max(len(cuts.dimensions), 1) :] + cuts.dimensions
    kinds = [f"Show the {cuts.measure} by {dimension}." for dimension in dimensions[:1]]
    kinds += [f"Show the {cuts.measure} by month."] * cuts.has_time
    kinds += [f"Which {dimension} has the highest {cuts.measure}?" for dimension in dimensions[1:2]]
    start = turn % max(len(kinds), 1)
    yield from [*kinds[start:], *kinds[:start], f"Show the {cuts.measure}."]
