"""Figures that a question names only by a verb or an adjective: `convert`, `slower`, `spend more`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dbstar.grammar.money import amounts_of
from dbstar.spec import Field, Is, Schema
from dbstar.spec.names import is_participle, past_form, same_name, verb_stem
from dbstar.spec.schema.tables import FLAG_WORDS
from dbstar_profiling.naming.quantities import MEASURING_UNITS, PERCENTS
from dbstar_profiling.words import is_plural, split_name, word_set

_TIMES = word_set("ms sec secs seconds min mins minutes hours hrs days duration time")
_SCALES = PERCENTS | MEASURING_UNITS | word_set("score rating index level weeks months years yrs c f sqm m")
_TAKES_TIME = re.compile(
    r"\b(?:(?:tak(?:e|es|ing)|took) (?:\w+ )?(?:longer|more time|less time)|slower|faster|quicker)"
    r"(?: (?:to|at) (?:be |get )?(?P<verb>[a-z]+))?\b",
    re.IGNORECASE,
)
_SPENDS = re.compile(r"\b(?:spend(?:s|ing)?|spent)\b(?= (?:\w+ly )?(?:more|less)\b|\W*$)", re.IGNORECASE)
_COSTS = re.compile(r"\b(?:(?:more|less) (?:expensive|costly)|cheaper|pricier|dearer)\b", re.IGNORECASE)
_PRICES = word_set("cost price")
_SIZE = re.compile(
    r"\b(?:slower|faster|quicker|longer|shorter|larger|smaller|bigger|cheaper|pricier|dearer)\b",
    re.IGNORECASE,
)
_JOINING = word_set("a an the on at in of to")
_NOUN_ENDING = re.compile(r"(?:ion|ure|ment|al|ance)s?$")


def is_about_size(text: str) -> bool:
    """Whether the text speaks of how long or how large each thing is, which no count of them can say."""
    return bool(_SIZE.search(text))


def shown_fields(schema: Schema) -> Iterator[Field]:
    return (f for table in schema.tables if not schema.is_backstage(table) for f in schema.fields(table))


def flag_words(field: Field) -> list[str]:
    return [word for word in split_name(field.column.lower()) if word not in FLAG_WORDS | {"was", "did"}]


def states_named(words: list[str], schema: Schema) -> list[Is]:
    """The flags and states that the words are a form of, as `cancellation` is of `cancelled`."""
    found = []
    for field in shown_fields(schema):
        column, sides = schema.column(field), schema.flag_sides(field)
        values = [value for value, _ in column.common_values]
        if yes := (sides[0] if sides else (1,) if set(values) == {0, 1} else ()):
            names = flag_words(field), [w for w in schema.own_words(field) if w not in FLAG_WORDS]
            found += [Is(field, yes)] * any(_is_form_of(words, name) for name in names)
        elif column.role == "category":
            named = [v for v in values if isinstance(v, str) and _is_form_of(words, split_name(v.lower()))]
            found += [Is(field, (value,)) for value in named]
    return found


def _is_form_of(words: list[str], name: list[str]) -> bool:
    """In any order, as `resolving on the first call` is of `resolved_first_call`."""
    words, name = ([word for word in each if word not in _JOINING] for each in (words, name))
    if not name or len(words) != len(name):
        return bool(name) and same_name(words, name)
    return all(any(_is_inflected(word, own) for word in words) for own in name)


def _is_inflected(word: str, own: str) -> bool:
    if verb_stem(word) == verb_stem(own) or past_form(word) == own:
        return True
    root = _NOUN_ENDING.sub("", word)
    return (
        root != word
        and is_participle(own)
        and len(root) > 3
        and own.startswith(root[: max(4, len(root) - 2)])
    )


def counts_named(word: str, schema: Schema) -> list[tuple[Field, Field]]:
    """For a `click rate`: the column that counts clicks, with each larger count beside it."""
    counts = [
        field
        for field in shown_fields(schema)
        if schema.is_quantity(field) and isinstance(schema.column(field).max, int)
        if is_plural(field.column.lower()) and _SCALES.isdisjoint(split_name(field.column.lower()))
    ]
    return [
        (part, whole)
        for part in counts
        if same_name([word], split_name(part.column.lower()))
        for whole in counts
        if whole.table == part.table and schema.column(whole).max > schema.column(part).max
    ]


def quantities_implied(text: str, schema: Schema) -> Iterator[tuple[Field, str]]:
    """Each column that the text may mean without naming it, and the rest of the text."""
    if match := _TAKES_TIME.search(text):
        fields = [
            f
            for f in shown_fields(schema)
            if schema.is_quantity(f) and _TIMES & {*split_name(f.column.lower())}
        ]
        verbs = {verb_stem(word.lower()) for word in text.split()}
        named = [f for f in fields if verbs & {verb_stem(w) for w in flag_words(f) if w not in _TIMES}]
        for field in named if named or match["verb"] else fields:
            own, rest = set(map(verb_stem, flag_words(field))), _TAKES_TIME.sub(" ", text).split()
            yield field, " ".join(word for word in rest if verb_stem(word.lower()) not in own)
    elif _COSTS.search(text):
        fields = [f for f in shown_fields(schema) if schema.is_quantity(f) and _PRICES & {*flag_words(f)}]
        yield from ((field, _COSTS.sub(" ", text)) for field in fields)
    elif _SPENDS.search(text):
        tables = (table for table in schema.tables if not schema.is_backstage(table))
        yield from (
            (field, _SPENDS.sub(" ", text)) for table in tables for field in amounts_of(table, schema)
        )


def with_its_scale(phrase: str, schema: Schema) -> str | None:
    """`tenure months` for `tenure`, where only one column is named so."""
    words = phrase.lower().split()
    names = {
        " ".join(own)
        for field in shown_fields(schema)
        for own in [split_name(field.column.lower())]
        if schema.is_quantity(field) and own[1:] and own[-1] in _SCALES and same_name(own[:-1], words)
    }
    return names.pop() if len(names) == 1 else None
