"""Every name by which a question may call a table, a column, a value or a metric."""

from __future__ import annotations

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from dbstar.grammar.tokens import tokenize
from dbstar.spec.names import is_participle, name_keys, past_form, same_name, undoubled, verb_stem
from dbstar.spec.naming import field_words
from dbstar.spec.schema import Schema
from dbstar.spec.schema.dates import event_words
from dbstar.spec.schema.tables import CLASSIFIERS, FLAG_WORDS, SERIAL_WORDS, role_words
from dbstar.spec.terms import Entity, Field, Governed, Is
from dbstar_profiling.metadata import Metric
from dbstar_profiling.naming import KEY_WORDS
from dbstar_profiling.naming.quantities import CURRENCIES, FLOWS, MEASURING_UNITS, MINOR_UNITS, SCALES
from dbstar_profiling.naming.synonyms import ABBREVIATIONS
from dbstar_profiling.words import is_plural, singular, singulars, split_name, word_set

LOOSE = 2
"""The cost of a name that is only part of the thing's own."""
BACKSTAGE = 5
_GOVERNED = -3
_MAX_CODES = 1500
# Without one of these words, a column's name would name something else.
ESSENTIAL = word_set(
    "is has no non not per number num count min max minimum maximum avg average old previous prior last "
    "first target expected estimated planned budget forecast tax discount refund refunded other of in on"
)
# These may start a name as well as end it: `amount_due` beside `net_amount`.
_HEAD_NOUNS = word_set("amount price cost quantity qty")
# A table's last word isn't short for it if another table has that name, or is a log of such things.
_LOGS: tuple[list[str], ...] = ([], ["log"], ["history"])
_SELLING = word_set("sale order invoice")
_UNITS_IN_FULL = {
    "km": ("kilometres", "kilometers"),
    "kg": ("kilos", "kilograms"),
    "kwh": ("kilowatt hours",),
    "mins": ("minutes",),
    "hrs": ("hours",),
    "sec": ("seconds",),
}
_PADDING = ("code", "description")
_SEXES = {"f": ("female", "woman"), "m": ("male", "man")}


class Vocabulary:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._names: dict[str, dict[tuple[str, Any], int]] = defaultdict(dict)
        self._values: dict[str, dict[Field, list[object]]] = defaultdict(dict)
        self._events: dict[str, list[Field]] = defaultdict(list)
        self._deeds: dict[str, list[Entity]] = defaultdict(list)
        self.known: dict[str, str] = {}
        """Each name in words, with what it names."""
        self.descriptions: dict[str, str] = {}
        self.prominence: dict[str, int] = {}
        self._column_keys: set[str] = set()
        parts = (schema.part_of_year(date) for table in schema.tables for date in schema.dates(table))
        self._year_parts = {part.field for part in parts if part}
        self._table_keys = {
            key
            for table in schema.tables
            for name in (schema.table_words(table), schema.noun(table))
            for key in name_keys(name)
        }
        for table in schema.tables:
            self._add_table(table)
            for field in schema.fields(table):
                self._add_field(field)
                for value, _ in schema.column(field).common_values:
                    self.add_value(field, value)
        for metric in schema.metrics.values():
            self._add_metric(metric)

    def _add(self, kind: str, value: Any, words: Sequence[str], cost: int = 0) -> None:
        for key in name_keys(words) if words else ():
            self._names[key][kind, value] = min(cost, self._names[key].get((kind, value), cost))

    def _add_table(self, table: str) -> None:
        schema, entity = self._schema, Entity(table)
        words, cost = schema.table_words(table), BACKSTAGE * schema.is_backstage(table)
        is_short = 1 < len(words) < 4 and not any(
            schema.names_other_table([words[-1], *end], table) for end in _LOGS
        )
        is_short = is_short and (len(words) == 2 or is_plural(words[-1]))
        figures = [f for f in schema.fields(table) if schema.level_kind(f)]
        if named := [
            f for f in figures if same_name(words[-len(split_name(f.column)) :], split_name(f.column))
        ]:
            # A table of `daily active users` is named for its figure, and a row of it is not a user.
            self._add("field", named[0], words, cost)
            self._add("table", Entity(table, as_rows=True), [*words, "rows"], cost)
            return
        spelt = [ABBREVIATIONS.get(word, word) for word in schema.noun(table)]
        self._add("table", entity, spelt, cost + LOOSE)
        for synonym in schema.about(table).synonyms:
            self._add("table", entity, split_name(synonym), cost)
        self._add("table", entity, words, cost)
        self._add("table", entity, split_name(table))
        self._add("table", entity, split_name(" ".join(schema.catalog[table].parts[-2:])))
        for name in {"".join(map(verb_stem, words)), verb_stem(words[-1]) if is_short else ""} - {""}:
            self._deeds[name].append(entity)
        if schema.noun(table) != words:
            self._add("table", entity, schema.noun(table), cost + LOOSE)
        elif is_short:
            for at in range(1, len(words)):
                self._add("table", entity, words[at:], cost + LOOSE + 1)
        if not cost:
            self._note(words, "a table", schema.about(table).description, 1)

    def _note(self, words: Sequence[str], what: str, description: str, prominence: int) -> None:
        name = " ".join(words)
        if prominence >= self.prominence.get(name, 0):
            self.known[name], self.descriptions[name], self.prominence[name] = what, description, prominence

    def _add_field(self, field: Field) -> None:
        schema, column = self._schema, self._schema.column(field)
        words, own = split_name(field.column), schema.own_words(field)
        cost = BACKSTAGE * schema.is_backstage(field.table)
        about = schema.about(field.table).columns.get(field.column)
        description = (about.description if about else "") or column.description
        self._column_keys |= name_keys([word for word in words if word not in KEY_WORDS])
        link = schema.reference(field)
        if link and link.table != link.ref_table:
            role, target = role_words(link), schema.table_words(link.ref_table)
            if not same_name(role, target):
                # The end of a table's name is short for it, and stands for all its rows.
                is_short = same_name(role, target[-len(role) :]) and not schema.has_twin(link)
                self._add("table", Entity(link.ref_table, None if is_short else link), role, cost + 1)
            if role_words(link) == words:
                # A reference that is named like its target stands for the target, not for a bare key.
                return
        for name in (words, own, *map(split_name, about.synonyms if about else ())):
            if len(name) == 2 and schema.is_quantity(field) and any(map(is_participle, name)):
                self._add("field", field, name[::-1], cost)
            # A column that shares a table's name gives way to the table.
            self._add("field", field, name, cost + (not self._table_keys.isdisjoint(name_keys(name))))
        stands_for_things = len(own) > 1 and own[-1] in SERIAL_WORDS | {"name"} and not link
        if stands_for_things and self._table_keys.isdisjoint(name_keys(own[:-1])):
            # Things with no table of their own are known by their key or name.
            self._add("field", field, own[:-1], cost + LOOSE)
        if schema.is_quantity(field) and own and is_plural(own[-1]):
            self._add("field", field, ["number", *own], cost + 1)
        if tallied := schema.tallied(field):
            self._add("field", field, ["number", *tallied], cost + 1)
            self._add("tally", field, tallied, cost + LOOSE)
        for name in (*_loose_names(own, description), *_rewordings(words, schema.table_words(field.table))):
            is_table = not self._table_keys.isdisjoint(name_keys(name))
            if not (is_table and schema.is_time(field)):
                self._add("field", field, name, cost + LOOSE + is_table)
        spelt = [ABBREVIATIONS.get(word, word) for word in own]
        core = [word for word in spelt if word not in CURRENCIES | SCALES]
        is_padded = len(core) > 1 and core[-1] in (("amount",) if schema.is_quantity(field) else _PADDING)
        for name in (spelt, [ABBREVIATIONS.get(word, word) for word in words], core[:-1] * is_padded):
            if self._table_keys.isdisjoint(name_keys(name)):
                self._add("field", field, name, cost + 1 + (name != spelt and len(name) < len(own)))
        for name in self._spoken_names(field, [word for word in words if word not in CURRENCIES | SCALES]):
            if self._table_keys.isdisjoint(name_keys(name)):
                self._add("field", field, name, cost + LOOSE + (len(name) == 1))
        if schema.is_quantity(field) and own[1:] and own[0] in _HEAD_NOUNS and not is_padded:
            self._add("field", dataclasses.replace(field, hinted=True), own[:1], cost + LOOSE)
        if schema.is_time(field) or schema.is_year(field):
            event = event_words(words)
            self._add("event_noun", field, event, cost)
            for verb in {"".join(map(verb_stem, event)), schema.verb_of(field)} - {""}:
                self._events[verb].append(dataclasses.replace(field, described=True))
            # People's rows are created when they sign up, whichever word the column has for it.
            arrivals = list(map(verb_stem, ("signup", "joined", "registered")))
            is_arrival = schema.verb_of(field) in (*arrivals, verb_stem("created"))
            if is_arrival and schema.lasts(field.table) and schema.dates(field.table) == [field]:
                for verb in (each for each in arrivals if field not in self._events[each]):
                    self._events[verb].append(dataclasses.replace(field, described=True))
        self._add_flag(field, own, cost)
        if not cost:
            self._note(
                words,
                f"a column of {' '.join(schema.noun(field.table))}",
                description,
                2 * schema.is_flow(field),
            )

    def _spoken_names(self, field: Field, words: list[str]) -> Iterator[list[str]]:
        """`Hours` for `hours_worked`, `amount invoiced` for `invoice_amount`, `shift` for `shift_type`."""
        schema = self._schema
        if not schema.is_quantity(field):
            is_kind = words[1:] and words[-1] in CLASSIFIERS and schema.column(field).role == "category"
            yield from [words[:-1]] if is_kind and words[-2] not in ESSENTIAL else []
            return
        if words[1:] and (words[0] in MEASURING_UNITS or (is_plural(words[0]) and is_participle(words[1]))):
            yield words[:1]
        if len(words) == 2 and words[1] in ("pct", "percent"):
            yield words[:1]
        for unit in (each for word in words for each in _UNITS_IN_FULL.get(word, ())):
            yield unit.split()
        owner = words[:-1] or schema.noun(field.table)[-1:]
        if len(owner) == 1 and words[-1:] in (["amount"], ["total"], ["value"]):
            verb = past_form(singular(owner)[0])
            yield from ([verb, words[-1]], [words[-1], verb])
        if schema.unit_of(field) in MINOR_UNITS and words and words[-1] not in FLOWS:
            is_own = same_name(words, schema.table_words(field.table)[-len(words) :])
            yield from ([*words, "amount"], [*words, "value"], *[["amount"]] * is_own)

    def _add_flag(self, field: Field, words: list[str], cost: int) -> None:
        name = [word for word in words if word not in FLAG_WORDS]
        history = self._schema.tables[field.table].history
        if not (sides := self._schema.flag_sides(field)) or (
            history and field.column == history.current_flag
        ):
            return
        for prefix, side in (("", sides[0]), ("in", sides[1]), ("un", sides[1])):
            if name and side:
                self._add("flag", Is(field, side), [prefix + name[0], *name[1:]], cost)

    def add_value(self, field: Field, value: object) -> None:
        if isinstance(value, str) and value.strip() and len(value) < 200:
            group = next((group for group in self._schema.column(field).variants if value in group), [value])
            spellings = self._values[value_key(value)].setdefault(field, [])
            spellings += [spelling for spelling in group if spelling not in spellings]
            if split_name(field.column)[-1:] in (["gender"], ["sex"]):
                for word in next((w for code, w in _SEXES.items() if value.lower() in (code, *w)), ()):
                    self._values[word][field] = spellings

    def codes(self) -> dict[str, str]:
        """The values that may be offered in place of an unknown word, with what each is a value of."""
        schema = self._schema
        found = (
            (str(spellings[0]).strip(), f"a value of {' '.join(field_words(field, schema))}")
            for holders in self._values.values()
            for field, spellings in holders.items()
            if schema.column(field).role == "category" and not schema.is_personal(field.table, field.column)
        )
        return dict(islice(found, _MAX_CODES))

    def _add_metric(self, metric: Metric) -> None:
        for name in metric_names(metric):
            self._add("metric", Governed(metric.name), name, _GOVERNED)
        self._note(split_name(metric.label or metric.name), "a metric", metric.description, 3)
        for dimension in metric.dimensions:
            # A name with no `__` is the metric's time or a bare key, which the key's table already names.
            if dimension.table in self._schema.tables and ("__" in dimension.name or not dimension.column):
                if (short := dimension.name.split("__")[-1]) == "metric_time":
                    continue
                for synonym in (short, *dimension.synonyms):
                    self._add("field", Field(dimension.table, dimension.column or short), split_name(synonym))


def metric_names(metric: Metric) -> list[list[str]]:
    names = (name.replace("%", " percent ") for name in (metric.name, metric.label, *metric.synonyms))
    return [words for name in names if (words := split_name(name))]


def _loose_names(words: list[str], description: str) -> Iterator[list[str]]:
    core = [word for word in words if word not in CURRENCIES | SCALES]
    yield core
    if len(core) > 1 and core[-1] in MEASURING_UNITS:
        yield core[:-2] if core[-2] == "in" else core[:-1]
    if core and core[-1] not in KEY_WORDS - {"code"}:
        starts = range(1, len(core) - (core[-1] == "code"))
        yield from (core[at:] for at in starts if ESSENTIAL.isdisjoint(core[:at]))
    # A description that is a short noun phrase is another name.
    phrase = split_name(re.split(r"[.,;:(]| in | of the | for the ", description, maxsplit=1)[0])
    phrase = phrase[1:] if phrase[:1] in (["the"], ["a"], ["an"]) else phrase
    if len(phrase) <= 3:
        yield phrase


def _rewordings(words: list[str], table: list[str]) -> Iterator[list[str]]:
    """`Refund amount` for `amount_of_refund`, which in a table of refunds is also just `amount`."""
    if len(words) == 3 and words[1] == "of":
        yield [words[2], words[0]]
    if len(words) > 1 and same_name(words[-1:], table[-1:]) and words[1:-1] in ([], ["of"]):
        yield from [words[:1]] if words[0] not in ESSENTIAL else []
    if words in (["quantity"], ["qty"]):
        yield ["units"]
    if words in (["quantity"], ["qty"]) and not _SELLING.isdisjoint(singulars(table[0])):
        yield from ([noun, verb] for noun in ("quantity", "units") for verb in ("sold", "ordered"))


def value_key(text: str) -> str:
    words = (
        text.lower().split() if text.replace(" ", "").isalnum() else [token.word for token in tokenize(text)]
    )
    return " ".join(map(undoubled, words))
