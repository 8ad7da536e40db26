"""Is the difference real."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dbstar.analyses import compare_plan
from dbstar.answer import Plan
from dbstar.grammar.analyses.over_time import AGAINST, CHANGES, FALLS, RISES, take_step, two_periods
from dbstar.grammar.analyses.subjects import Subjects, Unread, words_of
from dbstar.grammar.analyses.times import take_periods, within
from dbstar.spec import Entity, Field, Measure, Spec
from dbstar.spec.compiler.steps import columns_of
from dbstar.spec.options import cuts
from dbstar.spec.terms import measures_in
from dbstar_profiling.words import split_name, stem

_FRAME = (FALLS | RISES | CHANGES | AGAINST).union(
    """a/b bigger chance compare differences differs due frequently gap greater if larger lift likely longer
    luck meaningful noise often only or random real run shorter significance significant significantly smaller
    statistical statistically t-test test ttest varies vary""".split()
)
_IS_A_RATE = re.compile(r"\b(?:often|frequently|likely|better|worse)\b", re.IGNORECASE)
_ACROSS = re.compile(r"\b(?:across|among|between)(?: the)?(?: different)?\b", re.IGNORECASE)
_SIDES = re.compile(r"\b(?:than|versus|vs|compared|against|between)\b", re.IGNORECASE)


def compare(text: str, subjects: Subjects) -> Plan | None:
    schema, today = subjects.schema, subjects.today
    text, step = take_step(text)
    text, mentions = take_periods(text)
    readings = [
        (found, field, values)
        for field, values, rest in _named_sides(text, subjects)
        if (found := _figure(rest, subjects)) and field in cuts(found[0], schema)
    ]
    if len(readings) > 1:
        columns = " or ".join(f"{field.table}.{field.column}" for _, field, _ in readings)
        raise Unread(f"Those could be values of {columns}; name the column before them.")
    if readings:
        found, field, values = readings[0]
        return compare_plan(within(*found, mentions, subjects), schema, today, field, values)
    found = _figure(_ACROSS.sub("by", text), subjects) if len(mentions) < 2 else None
    groups = [columns_of(group, schema)[0] for group in found[0].groups] if found else []
    if found and len(groups) == 1 and isinstance(groups[0], Field):
        return compare_plan(within(*found, mentions, subjects), schema, today, groups[0])
    spec, wording = subjects.figure(text, _FRAME)
    has_moved = not (FALLS | RISES | {"change"}).isdisjoint(words_of(text.lower()))
    is_over_time = (
        len(mentions) == 2 or step or subjects.last_answered(spec) or (has_moved and not _SIDES.search(text))
    )
    if spec.groups or not is_over_time:
        raise Unread(
            "Say which groups or periods to compare, as in 'between North and South' or 'by region'."
        )
    spec, wording = subjects.over_time(text, _FRAME)
    before, after = two_periods(spec, wording, mentions, step, None, subjects)
    return compare_plan(spec, schema, today, periods=(after, before))


def _named_sides(text: str, subjects: Subjects) -> Iterator[tuple[Field, list[object], str]]:
    """Each category of which the text names several values, with those values and the rest of the text."""
    schema, words = subjects.schema, words_of(re.sub(r"'s\b", "", text))
    stems = [stem(word.strip("\"'").lower()) for word in words]
    for field in (field for table in schema.tables for field in schema.fields(table)):
        places: dict[int, tuple[object, int]] = {}
        values = [value for value, _ in schema.column(field).common_values if isinstance(value, str)]
        for value in sorted(values, key=len, reverse=True):
            own = [stem(word) for word in re.split(r"[\s_]+", value.lower().strip())]
            # Only a capital A is a name.
            starts = (at for at in range(len(words)) if stems[at : at + len(own)] == own and words[at] != "a")
            taken = {at for start, (_, size) in places.items() for at in range(start, start + size)}
            places |= {at: (value, len(own)) for at in starts if at not in taken}
        named = list(dict.fromkeys(value for _, (value, _) in sorted(places.items())))
        if len(named) > 1:
            taken = {at for start, (_, size) in places.items() for at in range(start, start + size)}
            # The column's own name may stand beside a value, as in "variant A" or "the North region".
            names = {
                "group",
                *map(stem, split_name(field.column)),
                *map(stem, schema.table_words(field.table)),
            }
            taken |= {at for at, word in enumerate(stems) if word in names and {at - 1, at + 1} & taken}
            yield field, named, " ".join(word for at, word in enumerate(words) if at not in taken)


def _figure(text: str, subjects: Subjects) -> tuple[Spec, str] | None:
    """Groups are compared by what each thing in them has on average, or by how often something is so."""
    for phrase in subjects.without(text, _FRAME):
        for words, things in ((phrase, None), *_without_things(phrase, subjects)):
            found = subjects.rate(f"{words} rate") if _IS_A_RATE.search(text) else None
            found = found or subjects.read(words, averages=True)
            if found and (things is None or _are_of(found[0], things, subjects)):
                return found
    return None


def _without_things(phrase: str, subjects: Subjects) -> Iterator[tuple[str, str]]:
    """In "patients wait longer", the patients are only whose wait it is."""
    schema, words = subjects.schema, phrase.split()
    for table in schema.tables:
        name = list(map(stem, schema.table_words(table)))
        if len(words) > len(name) and [stem(word.lower()) for word in words[: len(name)]] == name:
            yield " ".join(words[len(name) :]).removeprefix("to "), table


def _are_of(spec: Spec, table: str, subjects: Subjects) -> bool:
    parts = measures_in(spec.measures[0])
    return all(
        isinstance(p, Measure) and subjects.schema.determines(p.of.table, Entity(table)) for p in parts
    )
