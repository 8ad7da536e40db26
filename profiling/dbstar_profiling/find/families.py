"""Tables that are offered together, such as shards and versions, and those of them that a question names."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from dbstar_profiling.catalog import Catalog, Table
from dbstar_profiling.families.names import natural_order, periods_in
from dbstar_profiling.months import MONTH_NUMBERS
from dbstar_profiling.words import split_name

# Bounds the work when thousands of unlike tables share a pattern, such as `t_00001`.
_SHAPES_COMPARED = 8
DATED_OVERLAP = 0.2
NUMBERED_OVERLAP = 0.6
MOST_NAMED = 4


def group_families(catalog: Catalog) -> list[list[Table]]:
    """Every stored table, in groups: the catalog's families, widened by look-alikes that aren't one table."""
    group_of: dict[str, list[Table]] = {}
    stored = [table for table in catalog if not table.family]
    for tables in (*_numbered_alike(stored), *(whole.stored for whole in catalog.families)):
        known = {id(group): group for table in tables if (group := group_of.get(table.name))}
        merged = [table for group in known.values() for table in group] if known else list(tables)
        group_of.update((table.name, merged) for table in merged)
    groups = {id(group): group for group in group_of.values()}.values()
    return [
        sorted(group, key=lambda table: natural_order(table.parts[2])) if group[1:] else group
        for group in groups
    ]


def _numbered_alike(tables: Iterable[Table]) -> list[list[Table]]:
    """Group tables of one schema whose names differ only in numbers or months and whose columns agree."""
    by_pattern: dict[tuple[str, ...], list[Table]] = defaultdict(list)
    for table in tables:
        by_pattern[(*table.parts[:2], _pattern(table.parts[2]))].append(table)
    families: list[list[Table]] = []
    for alike in by_pattern.values():
        alike.sort(key=lambda table: natural_order(table.parts[2]))
        for group in _by_shape(alike) if len(alike) > 1 else [alike]:
            families.extend([group] if _are_shards(group) else ([table] for table in group))
    return families


def _pattern(name: str) -> str:
    masked = ["#" if word.isdigit() or word in MONTH_NUMBERS else word for word in split_name(name)]
    return re.sub(r"(\b[rv] )?#( ([rv] )?#)*", "#", " ".join(masked)) if "#" in masked else name


def _by_shape(tables: list[Table]) -> list[list[Table]]:
    groups: list[list[Table]] = []
    shapes: list[frozenset[str]] = []
    for table in tables:
        shape = frozenset(column.name.lower() for column in table.columns)
        # Dated shards gain and lose columns over the years; a bare number is weaker evidence.
        needed = DATED_OVERLAP if periods_in(table.parts[2]) else NUMBERED_OVERLAP
        for at in range(len(groups) - 1, max(len(groups) - _SHAPES_COMPARED, 0) - 1, -1):
            if len(shape & shapes[at]) >= needed * len(shape | shapes[at]):
                groups[at].append(table)
                shapes[at] = shape
                break
        else:
            groups.append([table])
            shapes.append(shape)
    return groups


def _are_shards(group: list[Table]) -> bool:
    """Two tables such as `pm10_daily` and `pm25_daily` are different things of the same shape."""
    name = group[0].parts[2]
    words = split_name(name)
    return len(group) != 2 or bool(periods_in(name)) or words[-1].isdigit() or words[-1] in MONTH_NUMBERS


def period_terms(text: str) -> list[str]:
    """Index terms for each date and the month and year that hold it."""
    periods = dict.fromkeys(period[:size] for period in periods_in(text) for size in (1, 2, 3))
    return ["-".join(map(str, period)) for period in periods]


def named_members(members: Sequence[str], question: str) -> list[str]:
    """The members whose date, number or own word the question names, best first; failing that, the last."""
    if len(members) == 1:
        return list(members)
    dates, words = set(period_terms(question)), set(split_name(question))
    shared = set.intersection(*(set(split_name(member)) for member in members))

    def fit(member: str) -> tuple[int, int]:
        shared_dates = len(dates.intersection(period_terms(member))) if dates else 0
        return shared_dates, len(words.intersection(split_name(member)) - shared)

    fits = {member: fit(member) for member in reversed(members)}
    best = max(fits.values())
    return [member for member in fits if fits[member] == best][: MOST_NAMED if any(best) else 1]
