"""Is the difference real."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain, product

from dbstar.analyses import compare_plan
from dbstar.analyses.categories import categories_of
from dbstar.answer import Plan
from dbstar.grammar.analyses.cues import sure_kinds
from dbstar.grammar.analyses.implied import flag_words, shown_fields
from dbstar.grammar.analyses.over_time import AGAINST, CHANGES, FALLS, RISES, take_step, two_periods
from dbstar.grammar.analyses.subjects import Subjects, Unread, miscounts, trimmed, words_of
from dbstar.grammar.analyses.times import take_periods, within
from dbstar.spec import Entity, Field, Measure, Spec
from dbstar.spec.compiler.steps import columns_of
from dbstar.spec.terms import measures_in
from dbstar_profiling.words import split_name, stem

_FRAME = (FALLS | RISES | CHANGES | AGAINST).union(
    """a/b beat beats bigger chance check coincidence compare confident differences differently differs due
    enough evidence fluke frequently gap genuine genuinely greater if larger lift likely luck meaningful
    meaningfully noise often only or outperform outperformed outperforming outperforms p-value perform
    performed performing performs random randomness real reliably run running runs say shorter significance
    significant significantly smaller statistical statistically sure t-test test true truly ttest variation
    varies vary z-test""".split()
)
_IS_A_RATE = re.compile(r"\b(?:often|frequently|likely|better|worse|more|less|differently)\b", re.IGNORECASE)
_AT_A_RATE = re.compile(r"\bat (?:an? )?((?:\w+ly )?\w+) rates?\b", re.IGNORECASE)
_ACROSS = re.compile(r"\b(?:across|among|between)(?: the| our)?(?: different)?\b", re.IGNORECASE)
_SIDES = re.compile(r"\b(?:than|versus|vs|compared|against|between)\b", re.IGNORECASE)
_REST = re.compile(
    r"\b(?:(?:all |any )?(?:the |our )?others?|the rest(?: of(?: the| our)?)?|every(?:one|thing|where) else"
    r"|elsewhere"
    r"|(?:those|ones) (?:(?:who|that) (?:do|did|are|were|have)(?:n't| not)|without)(?: one| it)?)\b",
    re.IGNORECASE,
)
_OF_EACH = re.compile(r"\b(?:average|mean|per|spend|spent)\b", re.IGNORECASE)
_HAVING = ("with", "on", "have", "who", "that")
_NOT = ("non", "not", "without", "no")

Sides = tuple[Field, list[object], str]
"""A column, the values of it to compare, and the rest of the text."""


def compare(text: str, subjects: Subjects) -> Plan | None:
    schema, today = subjects.schema, subjects.today
    text, step = take_step(_AT_A_RATE.sub(r"\1 often", text))
    text, mentions = take_periods(text)
    is_cut = any(mention.is_cut for mention in mentions)
    for sides in (_named_sides, _flag_sides):
        readings = [
            (found, field, values)
            for field, values, rest in sides(text, subjects)
            if (found := _figure(rest, subjects, field))
        ]
        # In "are these cancelled more than the rest", the state is what is measured.
        readings = [each for each in readings if each[2][1:] or not schema.is_state(each[1])] or readings
        if len(readings) > 1:
            columns = " or ".join(f"{field.table}.{field.column}" for _, field, _ in readings)
            raise Unread(f"Those could be values of {columns}; name the column before them.")
        if readings and not step:
            found, field, values = readings[0]
            _check_is_no_total(found[0], subjects)
            return compare_plan(within(*found, mentions, subjects), schema, today, field, values)
    found = _figure(_ACROSS.sub("by", text), subjects) if len(mentions) < 2 and not step else None
    groups = [columns_of(group, schema)[0] for group in found[0].groups] if found else []
    if found and len(groups) == 1 and isinstance(groups[0], Field):
        _check_is_no_total(found[0], subjects)
        return compare_plan(within(*found, mentions, subjects), schema, today, groups[0])
    spec, wording = subjects.figure(text, _FRAME)
    has_moved = not (FALLS | RISES | {"change"}).isdisjoint(words_of(text.lower()))
    has_periods = len(mentions) == 2 or step or is_cut or subjects.last_answered(spec)
    is_over_time = has_periods or (has_moved and not _SIDES.search(text))
    if spec.groups or not is_over_time or "compare" not in sure_kinds(subjects.question):
        raise Unread(
            "Say which groups or periods to compare, as in 'between North and South' or 'by region'."
        )
    spec, wording = subjects.over_time(text, _FRAME)
    before, after = two_periods(spec, wording, mentions, step, None, subjects)
    return compare_plan(spec, schema, today, periods=(after, before))


def _check_is_no_total(spec: Spec, subjects: Subjects) -> None:
    """With no word of chance, `more revenue than` asks which total is larger, and not for a test."""
    measure, question = spec.measures[0], subjects.question
    is_total = isinstance(measure, Measure) and (
        measure.function != "avg" or (isinstance(measure.of, Field) and subjects.schema.is_flow(measure.of))
    )
    if is_total and "compare" not in sure_kinds(question) and not _OF_EACH.search(question):
        raise Unread("Say whether to compare totals or averages.")


def _named_sides(text: str, subjects: Subjects) -> Iterator[Sides]:
    """Each category of which the text names several values, or one and the rest."""
    schema, has_rest = subjects.schema, bool(_REST.search(text))
    words = words_of(re.sub(r"'s\b", "", text))
    for field in (field for table in schema.tables for field in schema.fields(table)):
        # A number is a value only of the column that is named before it.
        own = re.escape("".join(split_name(field.column)[-1:]))
        kinds = (str, int) if re.search(rf"\b{own}s? \d", text, re.IGNORECASE) else (str,)
        values = [str(value) for value, _ in schema.column(field).common_values if type(value) in kinds]
        values += subjects.rare_values(field) if re.search(r"\d|\s[A-Z]", text) else []
        places = _places({value: re.split(r"[\s_-]+", value.lower().strip()) for value in values}, words)
        named: list[object] = list(dict.fromkeys(value for _, (value, _) in sorted(places.items())))
        if len(named) > 1 or (named and has_rest):
            rest = _less(words, places, field, subjects)
            yield field, named, rest if named[1:] else _REST.sub(" ", rest)


def _flag_sides(text: str, subjects: Subjects) -> Iterator[Sides]:
    """Each flag that the text sets against its opposite, as in `members and non-members`."""
    schema, words = subjects.schema, words_of(re.sub(r"\bnon-", "non ", text, flags=re.IGNORECASE))
    for field in shown_fields(schema):
        sides, name = schema.flag_sides(field), flag_words(field)
        if not name or list(map(len, sides)) != [1, 1]:
            continue
        forms = {
            f"no {at}": [no, *article, *name] for at, (no, article) in enumerate(product(_NOT, ([], ["a"])))
        }
        places = _places({"yes": name, "no": [f"un{name[0]}", *name[1:]], **forms}, words)
        said = list(dict.fromkeys(form == "yes" for _, (form, _) in sorted(places.items())))
        is_had = any(words[at - 1].lower() in _HAVING for at in places)
        if len(said) == 2 or (said and _REST.search(text) and (is_had or "without" not in words)):
            values = [sides[0][0], sides[1][0]][:: 1 if said[0] else -1]
            yield field, values, _REST.sub(" ", _less(words, places, field, subjects))


def _places(names: dict[str, list[str]], words: list[str]) -> dict[int, tuple[str, int]]:
    """Where each name starts among the words, and how many it takes. A longer one comes first."""
    stems = [[stem(part) for part in re.split(r"[_-]", word.strip("\"'").lower())] for word in words]
    places: dict[int, tuple[str, int]] = {}
    taken: set[int] = set()
    for name, own in sorted(names.items(), key=lambda item: -len(item[1])):
        wanted = list(map(stem, own))
        for at, size in product(range(len(words)), range(1, len(own) + 1)):
            span = range(at, at + size)
            # Only a capital A is a name.
            if list(chain(*stems[at : at + size])) == wanted and words[at] != "a" and taken.isdisjoint(span):
                places[at] = name, size
                taken.update(span)
    return places


def _less(words: list[str], places: dict[int, tuple[str, int]], field: Field, subjects: Subjects) -> str:
    """The column's own name may stand beside a value, as in "variant A" or "the other regions"."""
    taken = {at for start, (_, size) in places.items() for at in range(start, start + size)}
    links = _HAVING if subjects.schema.flag_sides(field) else ()
    beside = taken | {at for at, word in enumerate(words) if word.lower() in ("other", "others")}
    names = {"group", "arm", *links, *split_name(field.column), *subjects.schema.table_words(field.table)}
    stems = {stem(name.lower()) for name in names}
    for _ in range(2):
        taken |= {
            at
            for at, w in enumerate(words)
            if stem(w.lower()) in stems and {at - 1, at + 1} & (beside | taken)
        }
    return " ".join(word for at, word in enumerate(words) if at not in taken)


def _figure(text: str, subjects: Subjects, group: Field | None = None) -> tuple[Spec, str] | None:
    """Groups are compared by what each thing in them has on average, or by how often something is so."""

    def fits(spec: Spec) -> bool:
        if group and subjects.schema.is_quantity(group):
            return _are_of(spec, group.table, subjects)
        return group is None or group in categories_of(spec, subjects.schema)

    for phrase in subjects.without(text, _FRAME):
        for words, things in ((phrase, None), *_without_things(phrase, subjects)):
            found = subjects.rate(f"{words} rate") if _IS_A_RATE.search(text) else None
            found = found or subjects.read(words, averages=True) or subjects.rate(f"{words} rate")
            is_whose = found and (things is None or _are_of(found[0], things, subjects))
            if found and is_whose and fits(found[0]) and not miscounts(found, text):
                return found
    implied = [found for found in subjects.implied(text, _FRAME) if fits(found[0])]
    return implied[0] if len(implied) == 1 else None


def _without_things(phrase: str, subjects: Subjects) -> Iterator[tuple[str, str]]:
    """In "patients wait longer", the patients are only whose wait it is."""
    schema, words = subjects.schema, phrase.split()
    for table in schema.tables:
        name = list(map(stem, schema.table_words(table)))
        kept = [word for word in words if stem(word.lower()) not in name]
        if kept and len(kept) < len(words):
            yield trimmed(kept), table


def _are_of(spec: Spec, table: str, subjects: Subjects) -> bool:
    parts = measures_in(spec.measures[0])
    return all(
        isinstance(p, Measure) and subjects.schema.determines(p.of.table, Entity(table)) for p in parts
    )
