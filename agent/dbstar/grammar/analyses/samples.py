"""Is the difference real, and what goes with it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from dbstar.analyses import association_plan, compare_plan
from dbstar.analyses.rows import dates_of, grain_of
from dbstar.answer import Plan
from dbstar.grammar.analyses.over_time import AGAINST, CHANGES, FALLS, RISES, take_step, two_periods
from dbstar.grammar.analyses.subjects import FRAME, Subjects, Unread, trimmed, words_of
from dbstar.grammar.analyses.times import Mention, read_periods, take_periods, take_unit
from dbstar.methods.regression import MOST_PREDICTORS
from dbstar.spec import Field, Measure, Spec
from dbstar.spec.compiler.steps import columns_of
from dbstar.spec.options import cuts
from dbstar_profiling.words import split_name, stem

_COMPARE = (FALLS | RISES | CHANGES | AGAINST).union(
    """a/b bigger chance compare differences differs due gap greater if larger lift longer luck meaningful
    noise only or random real run shorter significance significant significantly smaller statistical
    statistically t-test test ttest varies vary""".split()
)
_SIDES = re.compile(r"\b(?:than|versus|vs\.?|compared (?:with|to)|against|different from)\s", re.IGNORECASE)
_ASSOCIATION = frozenset(
    "closely calculate compute fit how linear most run significant significantly "
    "statistically strong strongly"
    " well".split()
)
_HELD = re.compile(
    r",? \b(?:controlling for|adjusting for|allowing for"
    r"|holding) (?P<held>.+?)(?: (?:constant|fixed|equal))?\W*$",
    re.I,
)
_IS_RELATED = r"(?:correlat\w+|related?|relates|associated|go|goes) (?:with|to)"
_ACTS_ON = r"(?:affects?|influences?|impacts?|predicts?|drives?|explains?)"
_FRAMES = (
    r"regress(?:ion)?(?: of)? (?P<y>.+?) (?:on|against) (?P<x>.+)",
    r"(?:effect|impact|influence) of (?P<x>.+?) on (?P<y>.+)",
    r"(?:correlation|relationship|association) (?:between|of) (?P<x>.+?) (?:and|with) (?P<y>.+)",
    rf"^(?:what|which \w+)(?: is| are)?(?: most| best)?(?: strongly)? (?:{_IS_RELATED}|{_ACTS_ON}) (?P<y>.+)",
    rf"(?P<y>.+?) (?:{_IS_RELATED}|depends? on) (?P<x>.+)",
    rf"(?P<x>.+?) {_ACTS_ON} (?P<y>.+)",
    r"(?P<x>.+?) and (?P<y>.+?) (?:correlated|related|associated)\b",
    r"correlate (?P<y>.+?) (?:with|and) (?P<x>.+)",
)


def compare(text: str, subjects: Subjects) -> Plan | None:
    schema, today = subjects.schema, subjects.today
    text, step = take_step(text)
    text, mentions = take_periods(text)
    text = re.sub(r"\b(?:across|among|between the different)\b", "between", text, flags=re.IGNORECASE)
    for subject, sides in _splits(text):
        for phrase in subjects.without(subject, _COMPARE):
            found = subjects.read(phrase, averages=True)
            if found and (named := _groups(found, sides, subjects)):
                spec = _within(*found, mentions, subjects)
                return compare_plan(spec, schema, today, *named)
    is_over_time = (
        len(mentions) == 2 or step or not (FALLS | RISES | {"change"}).isdisjoint(words_of(text.lower()))
    )
    by_group = bool(re.search(r"\bby (?!chance|luck)", text, re.IGNORECASE))
    spec, wording = subjects.figure(text, _COMPARE, averages=by_group)
    if len(spec.groups) == 1 and isinstance(group := columns_of(spec.groups[0], schema)[0], Field):
        return compare_plan(_within(spec, wording, mentions, subjects), schema, today, group)
    if (
        spec.groups
        or spec.filters[1:]
        or not is_over_time
        or (spec.filters and _SIDES.search(text) and not mentions)
    ):
        raise Unread(
            "Say which groups or periods to compare, as in 'between North and South' or 'by region'."
        )
    return compare_plan(
        spec, schema, today, periods=two_periods(spec, wording, mentions, step, None, subjects)[::-1]
    )


def _splits(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each way to cut the text into the figure's words and those of the sides."""
    if between := re.fullmatch(r"(.*?)\bbetween\b(.+)", text, re.IGNORECASE):
        words = words_of(between[2].replace(",", " and "))
        # The figure may come after the sides, as in "the difference between A and B in spend".
        for at in range(len(words), 0, -1):
            yield f"{between[1]} {' '.join(words[at:])}", re.split(r"\band\b|\bvs\b", " ".join(words[:at]))
    elif len(parts := _SIDES.split(text)) == 2:
        words = words_of(parts[0])
        for at in range(1, len(words)):
            head, tail = " ".join(words[:at]), " ".join(words[at:])
            yield from ((head, [tail, parts[1]]), (tail, [head, parts[1]]))


def _groups(
    found: tuple[Spec, str], sides: list[str], subjects: Subjects
) -> tuple[Field, list[object]] | None:
    """The one category that the sides are values of, or that a single side names."""
    spec, wording = found
    schema, sides = subjects.schema, [side for side in sides if side.strip()]
    if spec.groups or not sides:
        return None
    if len(sides) == 1:
        grouped = subjects.planner.spec(f"{wording} by {list(subjects.without(sides[0], _COMPARE))[-1]}")
        column = columns_of(grouped.groups[0], schema)[0] if grouped and len(grouped.groups) == 1 else None
        return (column, []) if isinstance(column, Field) else None
    matches = []
    for field in cuts(spec, schema):
        values = [_value(side, field, spec, subjects) for side in sides]
        if None not in values and len(set(values)) == len(values):
            matches.append((field, values))
    return matches[0] if len(matches) == 1 else None


def _value(side: str, field: Field, spec: Spec, subjects: Subjects) -> object:
    """The value whose words the side holds, if its other words only name the column or the things."""
    said = split_name(re.sub(r"'s?\b", "", side).lower())
    names = {stem(word) for name in (field.column, field.table, *spec.tables) for word in split_name(name)}
    found = []
    for value, _ in subjects.schema.column(field).common_values:
        own = split_name(str(value).lower())
        for at in range(len(said)):
            if own and list(map(stem, said[at : at + len(own)])) == list(map(stem, own)):
                others = [
                    w for w in said[:at] + said[at + len(own) :] if w not in FRAME | _COMPARE | {"group"}
                ]
                found += [value] * (not trimmed([word for word in others if stem(word) not in names]))
    return found[0] if len(set(found)) == 1 else None


def _within(spec: Spec, wording: str, mentions: list[Mention], subjects: Subjects) -> Spec:
    if not mentions:
        return spec
    if len(mentions) > 1:
        raise Unread("Compare groups within one period, or two periods, but not both at once.")
    latest = min(dates_of(spec, subjects.schema).last or subjects.today, subjects.today)
    (period,) = read_periods(mentions, wording, subjects, latest)
    return spec.during(replace(period, end=None) if mentions[0].is_start else period)


def association(text: str, subjects: Subjects) -> Plan | None:
    schema, today = subjects.schema, subjects.today
    text, mentions = take_periods(text)
    text, unit = take_unit(text, subjects)
    text = take_unit(text, subjects)[0] if unit else text
    held = _HELD.search(text)
    text = " ".join(_HELD.sub("", text).split())
    match = next(filter(None, (re.search(frame, text, re.IGNORECASE) for frame in _FRAMES)), None)
    if match is None:
        return None
    spec, wording = subjects.figure(match["y"], _ASSOCIATION, averages=not unit)
    spec = _within(spec, wording, mentions, subjects)
    listed = ", ".join(filter(None, [match.groupdict().get("x"), held and held["held"]]))
    phrases = [phrase for phrase in re.split(r",|\band\b", listed) if phrase.strip()]
    if len(phrases) == 1 and not unit and (group := _category(phrases[0], spec, subjects)):
        return compare_plan(spec, schema, today, group)
    others = [subjects.figure(phrase, _ASSOCIATION, averages=not unit)[0] for phrase in phrases]
    specs = [spec, *others]
    spec = replace(
        spec,
        measures=(
            *(each.measures[0] for each in specs),
            *([] if others else _numbers_beside(spec, subjects)),
        ),
        filters=tuple(dict.fromkeys(condition for each in specs for condition in each.filters)),
        groups=(
            *dict.fromkeys(group for each in specs for group in each.groups),
            *([grain_of(spec, unit)] if unit else []),
        ),
        order=(),
        columns=None,
    )
    is_regression = bool(
        held or re.search(rf"\b(?:regress|effect|impact|depend|{_ACTS_ON})", match[0], re.IGNORECASE)
    )
    return association_plan(spec, schema, today, is_regression=is_regression and bool(others))


def _category(phrase: str, spec: Spec, subjects: Subjects) -> Field | None:
    """How a figure goes with a category is how it differs between its groups."""
    field = subjects.column(list(subjects.without(phrase, _ASSOCIATION))[-1])
    return field if field in set(cuts(spec, subjects.schema)) else None


def _numbers_beside(spec: Spec, subjects: Subjects) -> list[Measure]:
    schema, measure = subjects.schema, spec.measures[0]
    if not isinstance(measure, Measure):
        raise Unread("Name the figures that may go with it.")
    fields = [
        field
        for field in schema.fields(measure.of.table)
        if field != measure.of
        and schema.is_quantity(field)
        and (schema.column(field).distinct_count or 0) > 1
    ]
    if not fields:
        raise Unread(
            f"{measure.of.table} has no other numbers; name one, or ask whether it differs by a category."
        )
    return [Measure("avg", field) for field in fields[:MOST_PREDICTORS]]
