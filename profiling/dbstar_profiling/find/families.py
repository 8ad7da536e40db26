"""Shards of one table (`events_20240101`, ...) as a family, and the shard that a question's dates name."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from dbstar_profiling.catalog import Table
from dbstar_profiling.months import MONTH_NUMBERS
from dbstar_profiling.words import split_name

_DATE_DIGITS = re.compile(r"(1[6-9]|2[01])\d\d((0[1-9]|1[0-2])([0-3]\d(\d\d){0,3})?)?")
_ORDINAL_ENDINGS = ("st", "nd", "rd", "th", "of")
# Bounds the work when thousands of unlike tables share a pattern, such as `t_00001`.
_SHAPES_COMPARED = 8
DATED_OVERLAP = 0.2
NUMBERED_OVERLAP = 0.6

Period = tuple[int, ...]
"""A year, a year and month, or a whole date."""


def group_families(tables: Iterable[Table]) -> list[list[Table]]:
    """Group tables of one schema whose names differ only in numbers or months and whose columns agree."""
    by_pattern: dict[tuple[str, ...], list[Table]] = defaultdict(list)
    for table in tables:
        by_pattern[(*table.parts[:2], _pattern(table.parts[2]))].append(table)
    families: list[list[Table]] = []
    for alike in by_pattern.values():
        alike.sort(key=lambda table: _shard_order(table.parts[2]))
        for group in _by_shape(alike) if len(alike) > 1 else [alike]:
            families.extend([group] if _are_shards(group) else ([table] for table in group))
    return families


def _pattern(name: str) -> str:
    masked = ["#" if word.isdigit() or word in MONTH_NUMBERS else word for word in split_name(name)]
    return re.sub(r"(\b[rv] )?#( ([rv] )?#)*", "#", " ".join(masked)) if "#" in masked else name


def _shard_order(name: str) -> tuple[list[Period], list[int]]:
    words = split_name(name)
    return periods_in(name), [
        MONTH_NUMBERS.get(w) or int(w) for w in words if w.isdigit() or w in MONTH_NUMBERS
    ]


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


def periods_in(text: str) -> list[Period]:
    """Dates in a question or a name: `20240105`, `2024-01-05`, `5 January 2024`, `Jan 2024`, `2024`."""
    words = [word for word in split_name(text) if word not in _ORDINAL_ENDINGS]
    periods: list[Period] = []
    for at, word in enumerate(words):
        if not _DATE_DIGITS.fullmatch(word):
            continue
        if len(word) > 4:
            periods.append((int(word[:4]), *(int(word[i : i + 2]) for i in (4, 6) if i < len(word))))
        else:
            before, after = words[max(at - 2, 0) : at], words[at + 1 : at + 3]
            named = any(word in MONTH_NUMBERS for word in before)
            periods.append((int(word), *_month_and_day(before if named else after)))
    return periods


def _month_and_day(words: list[str]) -> Period:
    numbers = [int(word) for word in words if word.isdigit() and len(word) <= 2]
    months = [MONTH_NUMBERS[word] for word in words if word in MONTH_NUMBERS]
    if months:
        return (months[-1], *numbers[:1])
    starts_with_month = numbers and len(words[0]) == 2 and words[0].isdigit() and 1 <= numbers[0] <= 12
    return tuple(numbers) if starts_with_month else ()


def period_terms(text: str) -> list[str]:
    """Index terms for each date and the month and year that hold it."""
    periods = dict.fromkeys(period[:size] for period in periods_in(text) for size in (1, 2, 3))
    return ["-".join(map(str, period)) for period in periods]


def best_member(members: Sequence[str], question: str) -> str:
    """The shard whose date or number the question names; failing that, the last."""
    if len(members) == 1:
        return members[0]
    dates, words = set(period_terms(question)), set(split_name(question))

    def fit(member: str) -> tuple[int, int]:
        shared_dates = len(dates.intersection(period_terms(member))) if dates else 0
        return shared_dates, len(words.intersection(split_name(member)))

    return max(reversed(members), key=fit)
