"""The columns that a family gains from its members' names: partition values, or a period."""

from __future__ import annotations

import datetime as dt
import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote

from dbstar_profiling.families.names import periods_in
from dbstar_profiling.naming import names_period

Mark = str | int | dt.date | None

_HIVE_NULLS = ("__HIVE_DEFAULT_PARTITION__", "NULL", "")
_QUARTER = re.compile(r"(?i)(?<![a-z])q([1-4])(?!\d)")
_FISCAL = re.compile(r"(?i)(?<![a-z])fy")
_MONTHS_IN = {"quarter": 3, "month": 1}


class Added(NamedTuple):
    name: str
    type: str
    values: Sequence[Mark]
    """One for each member."""


def partition_columns(paths: Sequence[str]) -> list[Added]:
    """From folders named `key=value`."""
    pairs = [dict(part.split("=", 1) for part in path.split("/")[:-1] if "=" in part[1:]) for path in paths]
    keys = dict.fromkeys(key for found in pairs for key in found)
    return [_typed(unquote(key), [unquote(found.get(key, "")) for found in pairs]) for key in keys]


def _typed(name: str, written: list[str]) -> Added:
    texts = [None if text in _HIVE_NULLS else text for text in written]
    # The zero of `month=01` is padding, and that of `zip=01234` is not.
    whole = r"[0-9]{1,18}" if names_period(name) else r"0|-?[1-9][0-9]{0,17}"
    if all(re.fullmatch(whole, text) for text in texts if text):
        return Added(name, "BIGINT", [int(text) if text else None for text in texts])
    try:
        return Added(name, "DATE", [dt.date.fromisoformat(text) if text else None for text in texts])
    except ValueError:
        return Added(name, "VARCHAR", texts)


def period_column(marks: Sequence[str]) -> Added | None:
    """The year, or the first day of the quarter, month or day, if every mark names one of the same kind."""
    found = [periods_in(mark) for mark in marks]
    if any(len(periods) != 1 for periods in found):
        return None
    periods = [period for (period,) in found]
    years = [period[0] for period in periods]
    if any(map(_FISCAL.search, marks)):
        return Added("fiscal_year", "BIGINT", years)
    # `2010-11` and `2011-12` are seasons.
    if all(re.search(rf"{y}\D{(y + 1) % 100:02}(?!\d)", mark) for y, mark in zip(years, marks, strict=True)):
        return None
    quarters = [int(match[1]) for match in map(_QUARTER.search, marks) if match]
    if len(quarters) == len(marks):
        starts = [dt.date(year, 3 * quarter - 2, 1) for year, quarter in zip(years, quarters, strict=True)]
        return Added("quarter", "DATE", starts)
    size = min(map(len, periods))
    try:
        days = [dt.date(*(*period[:size], 1, 1)[:3]) for period in periods]
    except ValueError:
        size = 1
    return Added("year", "BIGINT", years) if size == 1 else Added(("month", "date")[size - 2], "DATE", days)


def missing_periods(period: Added) -> list[str]:
    """The gaps in an otherwise regular run. Members that come every ten years, or on some days, have none."""
    places = sorted({_place(period.name, value) for value in period.values})
    steps = [after - before for before, after in itertools.pairwise(places)]
    if not steps or steps.count(1) * 2 < len(steps):
        return []
    absent = sorted(set(range(places[0], places[-1])) - set(places))
    return [_written(period.name, place) for place in absent]


def _place(unit: str, value: Mark) -> int:
    if not isinstance(value, dt.date):
        return int(value or 0)
    return value.toordinal() if unit == "date" else (value.year * 12 + value.month - 1) // _MONTHS_IN[unit]


def _written(unit: str, place: int) -> str:
    if unit == "date":
        return dt.date.fromordinal(place).isoformat()
    if unit == "quarter":
        return f"{place // 4} Q{place % 4 + 1}"
    return f"{place // 12}-{place % 12 + 1:02}" if unit == "month" else str(place)
