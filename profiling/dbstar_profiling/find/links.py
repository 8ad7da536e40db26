"""Which tables probably join, judged from declarations and names alone, before any is scanned."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from dbstar_profiling.catalog import ForeignKey, Table
from dbstar_profiling.words import split_name, stem

_KEY_ENDING = re.compile(r"(.*?)(id|key|code|sk|fk|uuid|no|num|number|barcode)")
_TABLE_PREFIXES = frozenset(("dim", "fct", "fact", "stg", "raw", "tbl", "int", "mart", "ref"))
MAX_LINKS = 40
# A key name shared more widely than this, like `tenant_id`, says little about any one pair.
_MAX_SHARERS = 12

Links = dict[int, float]
"""Neighbouring families by number, each with the strength of the evidence, up to 1."""


def find_links(families: Sequence[Sequence[Table]], declared: Iterable[ForeignKey]) -> list[Links]:
    links: list[Links] = [{} for _ in families]
    number_of = {table.name: number for number, family in enumerate(families) for table in family}
    known = [
        (number_of[key.table], number_of[key.ref_table], 1.0)
        for key in declared
        if key.table in number_of and key.ref_table in number_of
    ]
    for source, target, strength in (*known, *_links_by_name([family[-1] for family in families])):
        if source != target:
            # A table needs what it refers to more often than it needs everything that refers to it.
            links[source][target] = max(strength, links[source].get(target, 0))
            links[target][source] = max(strength * 0.7, links[target].get(source, 0))
    return [dict(sorted(near.items(), key=lambda link: -link[1])[:MAX_LINKS]) for near in links]


@lru_cache(maxsize=1 << 15)
def key_subject(column: str) -> tuple[str, ...] | None:
    """What a key-like column identifies: `ship_customer_id` gives ship, customer. None for other columns."""
    words = split_name(column)
    ending = _KEY_ENDING.fullmatch(words[-1]) if words else None
    if not ending or 0 < len(ending[1]) < 4:
        return None
    return tuple(stem(word) for word in (*words[:-1], ending[1]) if len(word) > 1)


def _entities(table: Table) -> set[str]:
    """How a key might spell this table: its whole name, or its last word."""
    words = [
        stem(word) for word in split_name(table.parts[2]) if word not in _TABLE_PREFIXES and word.isalpha()
    ]
    return {"".join(words), "*" + words[-1]} if words else set()


def _links_by_name(tables: Sequence[Table]) -> Iterator[tuple[int, int, float]]:
    # Each name is filed under its schema and under no schema, and looked up in that order.
    owners: dict[tuple[tuple[str, ...], str], list[int]] = defaultdict(list)
    sharers: dict[tuple[tuple[str, ...], tuple[str, ...]], list[int]] = defaultdict(list)
    for number, table in enumerate(tables):
        for entity in _entities(table):
            owners[table.parts[:2], entity].append(number)
            owners[(), entity].append(number)
    for number, table in enumerate(tables):
        schema = table.parts[:2]
        for subject in dict.fromkeys(key_subject(column.name) for column in table.columns):
            if not subject:
                continue
            sharers[schema, subject].append(number)
            spellings = ("".join(subject), subject[-1], "*" + subject[-1])
            places = ((scope, spelling) for scope in (schema, ()) for spelling in spellings)
            found = next((owners[place] for place in places if place in owners), [])
            if len(found) <= 3:
                yield from ((number, owner, 0.9 if len(found) == 1 else 0.7) for owner in found)
    for group in sharers.values():
        if 1 < len(group) <= _MAX_SHARERS:
            strength = 0.8 / (len(group) - 1) ** 0.5
            yield from ((source, target, strength) for source in group for target in group)
