"""What goes with it."""

from __future__ import annotations

import re
from dataclasses import replace

from dbstar.analyses import association_plan, compare_plan
from dbstar.analyses.categories import categories_of
from dbstar.analyses.rows import grain_of
from dbstar.answer import Plan
from dbstar.grammar.analyses.implied import states_named
from dbstar.grammar.analyses.subjects import Subjects, Unread, trimmed, words_of
from dbstar.grammar.analyses.times import take_periods, take_unit, within
from dbstar.methods.regression import MOST_PREDICTORS
from dbstar.spec import Entity, Field, Measure, Spec
from dbstar_profiling.words import split_name

_ASSOCIATION = frozenset(
    """calculate closely compute fit how linear linearly most negatively positively run significant
    significantly statistically strong strongly tend tends typically usually well""".split()
)
_HELD = re.compile(
    r",? \b(?:(?:after |when |while |once we )?(?:controll?|adjust|allow|account)(?:ing)? for|holding"
    r"|keeping) "
    r"(?P<held>.+?)(?: (?:constant|fixed|equal|the same))?(?:\W*$|, (?=do|is|how|what))",
    re.IGNORECASE,
)
_MOVES = r"(?:rise|grow|increase|fall|decrease|drop|decline|change|improve|go(?:e)?)s?(?: up| down)?"
_GOES_WITH = (
    r"(?:correlat\w+|related?|relates|associated|linked|tied|connected|go|goes|moves?|var(?:y|ies)) "
    r"(?:with|to)"
    r"|tracks?"
)
_ACTS_ON = r"affects?|influences?|impacts?|predicts?|drives?|explains?|matters? (?:for|to)"
_PUSHES = r"increases?|reduces?|raises?|boosts?|hurts?|improves?|decreases?|lifts?"
_MORE = r"more|less|fewer|higher|lower|larger|smaller|bigger|greater|longer|shorter|better|worse"
_EACH = r"(?:each|every|an|one) (?:extra|additional|more)(?: \w+ (?:of|in|on|spent on))?"
_LEADS_TO = (
    r"(?:tend to )?(?:have|get|give|see|make|means?|leads? to|results? in|go with|comes? with"
    r"|brings?(?: in)?)"
)
_FRAMES = (
    r"regress(?:ion)?(?: of)? (?P<y>.+?) (?:on|against) (?P<x>.+)",
    rf"^(?:what|which)(?: one)?(?: is)? (?:{_GOES_WITH}|{_ACTS_ON}) (?P<y>.+?)(?: more)?[,:] (?P<x>.+ or .+)",
    r"(?:effect|impact|influence) of (?P<x>.+?) on (?P<y>.+)",
    r"(?:effect|impact|influence) do(?:es)? (?P<x>.+?) have on (?P<y>.+)",
    r"^do(?:es)? (?P<x>.+?) have (?:an?|any) (?:\w+ )?(?:effect|impact|influence) on (?P<y>.+)",
    r"(?:correlation|relation(?:ship)?|association|link|connection) (?:between|of) (?P<x>.+?) (?:and|with) "
    r"(?P<y>.+)",
    rf"(?:{_EACH}) (?P<x>.+?) (?:adds?(?: to)?|{_PUSHES}|changes?|{_LEADS_TO}) (?P<y>.+?)(?: by)?\W*$",
    rf"\bhow (?:much|many) (?:do(?:es)? |(?:{_MORE}|extra) )?(?P<y>.+?) "
    rf"(?:{_MOVES} |do we (?:get|see|have) )?"
    rf"(?:(?:for|with|from) {_EACH}|per (?:extra|additional)(?: \w+ of)?) (?P<x>.+)",
    r"^(?:what|which)(?: factors| variables| things| columns| \w+(?<!do)(?<!does)(?<=s))??(?: is| are)?"
    rf"(?: most| best)?(?: strongly)? (?:{_GOES_WITH}|{_ACTS_ON}) (?P<y>.+)",
    rf"^do (?P<things>.+?) (?:with|that have|who have) (?:an? )?(?:{_MORE}) (?P<x>.+?) "
    rf"(?:{_LEADS_TO} (?:an? )?(?:{_MORE}) |(?:tend to )?(?=\w+ (?:{_MORE})\b))(?P<y>.+)",
    rf"^do(?:es)? (?:an? )?(?:{_MORE})? ?(?P<x>.+?) {_LEADS_TO} (?:an? )?(?:{_MORE}) (?P<y>.+)",
    rf"^(?:do|are) (?P<x>\w+er \w+) (?:tend to )?(?P<y>\w+ (?:{_MORE})\b.*|(?:more|less) likely .+)",
    rf"(?P<y>.+?) (?:tend to )?{_MOVES} (?:as|when) (?P<x>.+?) (?:{_MOVES}|(?:is|are|gets?) (?:{_MORE}))\W*$",
    rf"(?P<y>.+?) (?:tend to )?(?:{_GOES_WITH}|{_MOVES} with|depends? on) (?P<x>.+)",
    rf"(?P<x>.+?) (?:{_ACTS_ON}) (?P<y>.+)",
    rf"^do(?:es)? (?P<x>.+?) (?:{_PUSHES}) (?P<y>.+)",
    r"(?P<x>.+?) and (?P<y>.+?) (?:correlated|related|associated|linked|connected|(?:go|move) together)\b"
    r"(?P<z>.*)",
    r"correlate (?P<y>.+?) (?:with|and) (?P<x>.+)",
)
_IS_REGRESSION = re.compile(
    rf"\b(?:regress|effect|impact|depend|{_ACTS_ON}|{_PUSHES}|{_EACH}|how much)", re.IGNORECASE
)
# "Higher prices" are prices, where the question is what goes with them.
_DEGREE = re.compile(rf"^\W*(?:(?:is|are|does|do|an?) )*(?:{_MORE}) (?!likely)", re.IGNORECASE)


def association(text: str, subjects: Subjects) -> Plan | None:
    schema, today = subjects.schema, subjects.today
    text, mentions = take_periods(re.sub(r" hand in hand\b| along(?= with)", "", text, flags=re.IGNORECASE))
    text, unit = take_unit(text, subjects)
    text = take_unit(text, subjects)[0] if unit else text
    held = _HELD.search(f" {text}")
    text = " ".join(_HELD.sub("", f" {text}").replace(" across ", " by ").split())
    match = next(filter(None, (re.search(frame, text, re.IGNORECASE) for frame in _FRAMES)), None)
    if match is None:
        return None
    parts = match.groupdict()
    explained, phrases = f"{parts['y']} {parts.get('z') or ''}", _listed(parts.get("x"))
    if len(phrases) == 1 and not (unit or held):
        for one, other in ((explained, phrases[0]), (phrases[0], explained)):
            if (found := _figure_by(one, other, subjects)) is not None:
                return compare_plan(within(found[0], found[1], mentions, subjects), schema, today, found[2])
    spec, wording = _variable(explained, subjects, unit)
    spec = within(spec, wording, mentions, subjects)
    controls = {phrase: _category(phrase, spec, subjects) for phrase in _listed(held and held["held"])}
    phrases += [phrase for phrase, category in controls.items() if not category]
    others = [_variable(phrase, subjects, unit)[0] for phrase in phrases]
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
    spec = _for_each(parts["things"], spec, subjects) if parts.get("things") else spec
    is_regression = bool(held or (others and _IS_REGRESSION.search(match[0])))
    return association_plan(
        spec, schema, today, is_regression=is_regression, held=list(filter(None, controls.values()))
    )


def _listed(text: str | None) -> list[str]:
    return [phrase for phrase in re.split(r",|\b(?:and|or)\b", text or "") if words_of(phrase)]


def _variable(phrase: str, subjects: Subjects, unit: str | None) -> tuple[Spec, str]:
    if ranked := _ranked_by(phrase, subjects):
        return ranked
    plain = re.sub(rf" (?:{_MORE})\W*$", "", _DEGREE.sub("", phrase))
    try:
        return subjects.figure(plain, _ASSOCIATION, averages=not unit)
    except Unread:
        if unit or not (flag := _flag(list(subjects.without(plain, _ASSOCIATION))[-1], subjects)):
            raise
        return Spec((Measure("avg", flag),)), f"number of {' '.join(subjects.schema.table_words(flag.table))}"


def _flag(name: str, subjects: Subjects) -> Field | None:
    fields = [state.field for state in states_named(split_name(name.lower()), subjects.schema)]
    flags = [field for field in fields if subjects.schema.flag_sides(field)]
    return flags[0] if len(flags) == 1 else None


def _figure_by(figure: str, category: str, subjects: Subjects) -> tuple[Spec, str, Field] | None:
    """How a figure goes with a category is how it differs between its groups."""
    name = trimmed(list(subjects.without(figure, _ASSOCIATION | {"more", "less", "likely"}))[-1].split())
    try:
        spec, wording = subjects.rate(f"{name} rate") or _variable(figure, subjects, None)
    except Unread:
        return None
    group = _category(category, spec, subjects)
    return (spec, wording, group) if group and not spec.groups else None


def _for_each(things: str, spec: Spec, subjects: Subjects) -> Spec:
    """In `do stores with more staff have more sales`, a store is one observation, with all of its sales."""
    counted, schema = subjects.figure(things, ())[0], subjects.schema
    thing = getattr(counted.measures[0], "of", None)
    if not isinstance(thing, Entity) or not all(isinstance(each, Measure) for each in spec.measures):
        raise Unread(f"'{things}' aren't the rows of a table.")
    spec = replace(spec, filters=tuple(dict.fromkeys([*spec.filters, *counted.filters])))
    measures = [each for each in spec.measures if isinstance(each, Measure)]
    if all(isinstance(each.of, Field) and schema.determines(thing.table, each.of) for each in measures):
        return spec
    totals = [
        replace(each, function="sum")
        if isinstance(each.of, Field) and each.of.table != thing.table and schema.is_flow(each.of)
        else each
        for each in measures
    ]
    is_average = re.search(r"\b(?:average|mean|per)\b", subjects.question, re.IGNORECASE)
    return replace(spec, measures=tuple(measures if is_average else totals), groups=(Entity(thing.table),))


def _ranked_by(phrase: str, subjects: Subjects) -> tuple[Spec, str] | None:
    """`Longer visits` are about whatever `the longest visits` are ranked by."""
    match = re.fullmatch(r"\W*(?:(?:are|do) )?(\w+)er (\w+)\W*", phrase, re.IGNORECASE)
    ranking = match and subjects.planner.spec(f"the 3 {match[1]}est {match[2]}")
    key = ranking.order[0][0] if ranking and ranking.order else None
    if not (isinstance(key, Field) and subjects.schema.is_quantity(key)):
        return None
    return Spec((Measure("avg", key),)), f"average {' '.join(split_name(key.column))}"


def _category(phrase: str, spec: Spec, subjects: Subjects) -> Field | None:
    name = list(subjects.without(phrase, _ASSOCIATION | {"more", "less", "likely"}))[-1]
    field = subjects.column(name) or _flag(name, subjects)
    return field if field in categories_of(spec, subjects.schema) else None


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
