"""Dates refer to a calendar table whatever they are called."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator, Sequence

from dbstar_profiling.catalog import ForeignKey
from dbstar_profiling.joins.sides import Candidate, Side
from dbstar_profiling.joins.values import may_match
from dbstar_profiling.naming import CALENDAR_WORDS
from dbstar_profiling.words import split_name, stems

_CALENDARS = stems("calendar date day time")
_ABOUT_DAYS = CALENDAR_WORDS | {"weekday", "weekend", "holiday", "fiscal", "dow", "qtr"}
_MOST_CALENDARS = 5
_FEW_VALUES = 100


def to_calendars(sides: Sequence[Side]) -> Iterator[Candidate]:
    dates = [side for side in sides if side.domain in ("date", "timestamp")]
    calendars = {side.table: side for side in reversed(dates) if _is_calendar(side)}
    for key in sorted(calendars.values(), key=lambda side: -side.count)[:_MOST_CALENDARS]:
        for side in dates:
            if side.table not in calendars and _may_be_days(side) and may_match(side.column, key.column, 0.9):
                link = ForeignKey(side.table.name, (side.column.name,), key.table.name, (key.column.name,))
                is_near = side.table.parts[:2] == key.table.parts[:2]
                evidence = "the dates are those of a calendar table"
                yield Candidate(link, 0.6 + 0.03 * is_near, 0.9, evidence, is_to_primary=key.is_primary)


def _is_calendar(side: Side) -> bool:
    """A table with a row for each day, about the days themselves. A bare list of days has nothing to add."""
    others = [column.name for column in side.profile.columns if column is not side.column]
    if not side.is_unique or not others or not _may_be_days(side):
        return False
    about_days = sum(not _ABOUT_DAYS.isdisjoint(split_name(name)) for name in others)
    return set(side.subject) <= _CALENDARS or (about_days > 1 and about_days * 3 >= len(others) * 2)


def _may_be_days(side: Side) -> bool:
    """Many moments of the day would find nothing, and trying them costs a query."""
    ends = (side.column.min, side.column.max)
    is_midnight = all(isinstance(end, dt.datetime) and end.time() == dt.time() for end in ends)
    return side.domain == "date" or is_midnight or side.count < _FEW_VALUES
