"""Which tables probably join, judged from declarations and names alone, before any is scanned."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, permutations

from dbstar_profiling.catalog import ForeignKey, Table
from dbstar_profiling.naming import CODE_MARKERS, ID_MARKERS, read_name
from dbstar_profiling.naming.tables import TABLE_PREFIXES
from dbstar_profiling.words import split_name, stem

_KEY_ENDINGS = tuple(ID_MARKERS | CODE_MARKERS)
_NOBODYS_KEY = frozenset(("id", "key", "code", "name", "type", "index", "date", "year", "timestamp"))
MAX_LINKS = 40
BACKWARD_SHARE = 0.6
# A key name shared more widely than this, like `tenant_id`, says little about any one pair.
_MAX_SHARERS = 12

Links = dict[int, float]
"""Neighbouring families by number, each with the strength of the evidence, up to 1."""


def find_links(
    families: Sequence[Sequence[Table]], declared: Iterable[ForeignKey]
) -> tuple[list[Links], list[float]]:
    """Each family's neighbours, and from 0 to 1 how much the others refer to it."""
    links: list[Links] = [{} for _ in families]

    def link(source: int, target: int, strength: float) -> None:
        links[source][target] = max(round(strength, 2), links[source].get(target, 0))

    number_of = {table.name: number for number, family in enumerate(families) for table in family}
    known = [
        (number_of[key.table], number_of[key.ref_table], 1.0)
        for key in declared
        if key.table in number_of and key.ref_table in number_of
    ]
    tables = [family[-1] for family in families]
    referrers = [0] * len(families)
    for source, target, strength in chain(known, _links_by_key(tables), _links_by_first_column(tables)):
        if source != target:
            referrers[target] += links[source].get(target, 0) < 0.7 <= strength
            # A table needs what it refers to more often than it needs everything that refers to it.
            link(source, target, strength)
            link(target, source, strength * BACKWARD_SHARE)
    for source, target, strength in chain(_shared_keys(tables), _companions(tables)):
        link(source, target, strength)
    strongest = [dict(sorted(near.items(), key=lambda link: -link[1])[:MAX_LINKS]) for near in links]
    return strongest, [round(count / (count + 3), 2) for count in referrers]


def _key_subject(column: str) -> tuple[str, ...] | None:
    """What a key-like column identifies: `ship_customer_id` gives ship, customer. None for other columns."""
    name = read_name(column)
    return tuple(word for word in name.words if len(word) > 1) if name.marker else None


def _entities(table: Table) -> set[str]:
    """How a key might spell this table: its whole name, its last word (`*`), or an end of that (`~`)."""
    words = [
        stem(word) for word in split_name(table.parts[2]) if word not in TABLE_PREFIXES and word.isalpha()
    ]
    if not words:
        return set()
    last = words[-1]
    ends = ("~" + end for size in range(4, min(len(last), 12)) for end in (last[:size], last[-size:]))
    return {"".join(words), "*" + last, *ends}


def _links_by_key(tables: Sequence[Table]) -> Iterator[tuple[int, int, float]]:
    # Each name is filed under its schema and under no schema, and looked up in that order.
    owners: dict[tuple[tuple[str, ...], str], list[int]] = defaultdict(list)
    for number, table in enumerate(tables):
        for entity in _entities(table):
            owners[table.parts[:2], entity].append(number)
            if entity[0] != "~":
                owners[(), entity].append(number)
    for number, table in enumerate(tables):
        schema = table.parts[:2]
        for subject in _key_subjects(table):
            spellings = ("".join(subject), subject[-1], "*" + subject[-1], "~" + subject[-1])
            places = ((scope, spelling) for scope in (schema, ()) for spelling in spellings)
            found = next((owners[place] for place in places if place in owners), [])
            if len(found) <= 3:
                yield from ((number, owner, 0.9 if len(found) == 1 else 0.7) for owner in found)


def _key_subjects(table: Table) -> list[tuple[str, ...]]:
    return list(
        filter(
            None,
            dict.fromkeys(
                _key_subject(c.name) for c in table.columns if c.name.lower().endswith(_KEY_ENDINGS)
            ),
        )
    )


def _shared_keys(tables: Sequence[Table]) -> Iterator[tuple[int, int, float]]:
    sharers: dict[str, list[int]] = defaultdict(list)
    for number, table in enumerate(tables):
        for subject in _key_subjects(table):
            sharers[" ".join((*table.parts[:2], *subject))].append(number)
    for group in sharers.values():
        if 1 < len(group) <= _MAX_SHARERS:
            strength = 0.8 / (len(group) - 1) ** 0.5
            yield from ((source, target, strength) for source, target in permutations(group, 2))


def _links_by_first_column(tables: Sequence[Table]) -> Iterator[tuple[int, int, float]]:
    """A table's first column is usually its key, whatever it is called: `isbn`, `ticker`, `aid`."""
    owners: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for number, table in enumerate(tables):
        if table.columns and table.columns[0].name.lower() not in _NOBODYS_KEY:
            owners[(*table.parts[:2], table.columns[0].name.lower())].append(number)
    for number, table in enumerate(tables):
        for column in table.columns:
            found = owners.get((*table.parts[:2], column.name.lower()), ())
            if len(found) <= 3:
                yield from ((number, owner, 0.8 if len(found) == 1 else 0.6) for owner in found)


def _companions(tables: Sequence[Table]) -> Iterator[tuple[int, int, float]]:
    """Parts of one subject, such as `invoice_header` and `invoice_lines`, that share some columns."""
    by_subject: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for number, table in enumerate(tables):
        words = [stem(word) for word in split_name(table.parts[2]) if word not in TABLE_PREFIXES]
        for subject in (words, words[:-1]):
            if subject:
                by_subject[(*table.parts[:2], *subject)].append(number)
    for group in by_subject.values():
        if 1 < len(group) <= _MAX_SHARERS:
            columns = {number: {column.name for column in tables[number].columns} for number in group}
            for source, target in permutations(group, 2):
                # Tables with the same columns are alternatives to each other, not parts.
                if 0 < len(columns[source] & columns[target]) < 0.7 * len(columns[source] | columns[target]):
                    yield source, target, 0.9 / (len(group) - 1) ** 0.25
