"""What goes with it."""

from __future__ import annotations

import re
from dataclasses import replace

from dbstar.analyses import association_plan, compare_plan
from dbstar.analyses.rows import grain_of
from dbstar.answer import Plan
from dbstar.grammar.analyses.subjects import Subjects, Unread
from dbstar.grammar.analyses.times import take_periods, take_unit, within
from dbstar.methods.regression import MOST_PREDICTORS
from dbstar.spec import Field, Measure, Spec
from dbstar.spec.options import cuts

_ASSOCIATION = frozenset(
    """calculate closely compute fit how linear most run significant significantly statistically strong
    strongly well""".split()
)
_HELD = re.compile(
    r",? \b(?:(?:controlling|adjusting|allowing) for|holding) "
    r"(?P<held>.+?)(?: (?:constant|fixed|equal))?\W*$",
    re.IGNORECASE,
)
_MOVES_WITH = r"(?:rise|grow|increase|fall|decrease)s? with|depends? on"
_GOES_WITH = (
    r"(?:correlat\w+|related?|relates|associated|linked|go|goes|moves?|var(?:y|ies)) (?:with|to)|tracks?"
)
_ACTS_ON = r"affects?|influences?|impacts?|predicts?|drives?|explains?"
_MORE = r"more|less|fewer|higher|lower|larger|smaller|bigger|greater"
_FRAMES = (
    r"regress(?:ion)?(?: of)? (?P<y>.+?) (?:on|against) (?P<x>.+)",
    r"(?:effect|impact|influence) of (?P<x>.+?) on (?P<y>.+)",
    r"(?:correlation|relationship|association|link) (?:between|of) (?P<x>.+?) (?:and|with) (?P<y>.+)",
    rf"^(?:what|which \w+)(?: is| are)?(?: most| best)?(?: strongly)? (?:{_GOES_WITH}|{_ACTS_ON}) (?P<y>.+)",
    rf"^do(?:es)? (?:{_MORE})? ?(?P<x>.+?) (?:tend to )?(?:have|mean|lead to|go with) (?:{_MORE}) (?P<y>.+)",
    rf"(?P<y>.+?) (?:tend to )?(?:{_GOES_WITH}|{_MOVES_WITH}) (?P<x>.+)",
    rf"(?P<x>.+?) (?:{_ACTS_ON}) (?P<y>.+)",
    r"(?P<x>.+?) and (?P<y>.+?) (?:correlated|related|associated|linked)\b",
    r"correlate (?P<y>.+?) (?:with|and) (?P<x>.+)",
)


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
    spec = within(spec, wording, mentions, subjects)
    listed = ", ".join(filter(None, [match.groupdict().get("x"), held and held["held"]]))
    phrases = [phrase for phrase in re.split(r",|\band\b", listed) if phrase.strip()]
    if len(phrases) == 1 and not unit and (group := _category(phrases[0], spec, subjects)):
        return compare_plan(spec, schema, today, group)
    others = [
        _ranked_by(phrase, subjects) or subjects.figure(phrase, _ASSOCIATION, averages=not unit)[0]
        for phrase in phrases
    ]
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


def _ranked_by(phrase: str, subjects: Subjects) -> Spec | None:
    """`Longer visits` are about whatever `the longest visits` are ranked by."""
    match = re.fullmatch(r"\s*(\w+)er (\w+)\s*", phrase)
    ranking = match and subjects.planner.spec(f"the 3 {match[1]}est {match[2]}")
    key = ranking.order[0][0] if ranking and ranking.order else None
    return (
        Spec((Measure("avg", key),)) if isinstance(key, Field) and subjects.schema.is_quantity(key) else None
    )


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
