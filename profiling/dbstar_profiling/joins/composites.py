"""Joins on several columns at once."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from dbstar_profiling.catalog import ForeignKey
from dbstar_profiling.joins.names import likeness
from dbstar_profiling.joins.sides import Candidate, Side
from dbstar_profiling.joins.values import may_match
from dbstar_profiling.naming import names_period

_MOST_PARTS = 5
# A first column that more tables than this share, like `tenant_id`, leads nowhere in particular.
_MOST_SHARERS = 40

Columns = Mapping[str, Side]


def composites(sides: Sequence[Side]) -> Iterator[Candidate]:
    """Tables that have a column named for each part of another table's composite key."""
    by_table: dict[str, dict[str, Side]] = defaultdict(dict)
    by_word = defaultdict(list)
    for side in sides:
        by_table[side.table.name][side.column.name] = side
        by_word[_referring_words(side)[-1:]].append(side)

    def referrers(part: Side) -> list[Columns]:
        alike = by_word[_referring_words(part)[-1:]]
        others = (side for side in alike if side.subject != part.subject and side.whole != part.whole)
        return [by_table[name] for name in dict.fromkeys(side.table.name for side in others)]

    for own in by_table.values():
        found: dict[tuple[str, frozenset[str]], Candidate] = {}
        for key in next(iter(own.values())).profile.keys:
            if len(key) > 1 and set(key) <= set(own):
                parts = [own[column] for column in key]
                for candidate in filter(None, (_by_key(parts, other) for other in referrers(parts[0]))):
                    found[candidate.link.table, frozenset(key)] = candidate
        leading = _leading(own)
        others = referrers(leading[0]) if len(leading) > 1 else []
        for other in others if len(others) <= _MOST_SHARERS else ():
            if guess := _by_position(leading, other):
                found.setdefault((guess.link.table, frozenset(guess.link.ref_columns)), guess)
        yield from found.values()


def _by_key(parts: Sequence[Side], other: Columns) -> Candidate | None:
    matched = [found for part in parts if (found := _counterpart(part, other))]
    if len(set(matched)) < len(parts) or not _names_a_thing(parts):
        return None
    is_also_key = {side.column.name for side in matched} in map(set, matched[0].profile.keys)
    evidence = "the columns are named for each part of the key, and the values are found"
    return Candidate(_link(matched, parts), 0.8, 1.0 if is_also_key else 0.9, evidence)


def _leading(own: Columns) -> list[Side]:
    """People put a table's key first, or straight after its serial number.

    The profile may have proved another, since in a small table many sets of columns are unique by luck.
    """
    columns = [own.get(column.name) for column in next(iter(own.values())).profile.columns[: _MOST_PARTS + 1]]
    if columns[0] and columns[0].is_primary:
        del columns[0]
    usable = itertools.takewhile(
        lambda side: side and not side.column.null_count and not side.name.is_measure, columns
    )
    return list(filter(None, usable))[:_MOST_PARTS]


def _by_position(leading: Sequence[Side], other: Columns) -> Candidate | None:
    namesakes = (_counterpart(part, other, least=1.0) for part in leading)
    matched = list(filter(None, itertools.takewhile(bool, namesakes)))
    parts = leading[: len(matched)]
    if len(set(matched)) < max(len(parts), 2) or any(part.is_unique for part in parts):
        return None
    # Tables kept by store and year share a grain, and neither refers to the other.
    if len(parts) == 2 and any(p.column.role == "time" or names_period(p.column.name) for p in parts):
        return None
    # Of two tables with a row for each, the one that only describes things is the one referred to.
    describes = len(parts) > 2 and not any(column.role == "measure" for column in parts[0].profile.columns)
    is_fuller = (parts[0].profile.row_count or 0) > (matched[0].profile.row_count or 0)
    needs: Literal["unique_key", "repeats"] = "unique_key" if describes and is_fuller else "repeats"
    evidence = "it has the columns that the other table starts with, and each value finds one row there"
    return Candidate(_link(matched, parts), 0.75, 1.0, evidence, is_to_primary=False, needs=needs)


def _link(own: Sequence[Side], parts: Sequence[Side]) -> ForeignKey:
    columns, key = (tuple(side.column.name for side in sides) for sides in (own, parts))
    return ForeignKey(own[0].table.name, columns, parts[0].table.name, key)


def _names_a_thing(key: Sequence[Side]) -> bool:
    """Tables that are each kept by store and day share a grain, but neither refers to the other."""
    if not any(part.column.role == "time" or part.name.is_category for part in key):
        return True
    return any(part.name.marker and likeness(_referring_words(part), part.subject) >= 0.7 for part in key)


def _referring_words(side: Side) -> tuple[str, ...]:
    return side.name.words or side.subject


def _counterpart(part: Side, columns: Columns, least: float = 0.8) -> Side | None:
    wanted = _referring_words(part)
    alike = [
        (likeness(side.name.words, wanted), side)
        for side in columns.values()
        if side.domain == part.domain and may_match(side.column, part.column, 0.5)
    ]
    strength, best = max(alike, key=lambda pair: pair[0], default=(0.0, None))
    return best if strength >= least else None
