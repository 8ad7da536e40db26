"""Periods of the calendar: where they start, how they follow each other, and what they are called."""

from __future__ import annotations

import datetime as dt
import re
from calendar import monthrange
from typing import Any, Literal

from dbstar_profiling.months import MONTH_NAMES

Unit = Literal["day", "week", "month", "quarter", "year"]

DAY = dt.timedelta(days=1)
UNITS: tuple[Unit, ...] = ("day", "week", "month", "quarter", "year")
MONTHS = {"month": 1, "quarter": 3, "year": 12}

_PERIOD_TEXT = re.compile(r"(\d{4})(?:[-/ ]?(?:Q([1-4])|(0[1-9]|1[0-2])))?")


def floor(moment: dt.datetime, unit: str) -> dt.datetime:
    day = dt.datetime.combine(moment.date(), dt.time())
    if unit in MONTHS:
        return day.replace(month=day.month - (day.month - 1) % MONTHS[unit], day=1)
    return day - day.weekday() * DAY if unit == "week" else day


def shifted(moment: dt.datetime, unit: str, count: int) -> dt.datetime:
    """A day that the other month lacks becomes its last, as in SQL."""
    if unit not in MONTHS:
        return moment + count * (7 if unit == "week" else 1) * DAY
    year, month = divmod(moment.year * 12 + moment.month - 1 + count * MONTHS[unit], 12)
    return moment.replace(year, month + 1, min(moment.day, monthrange(year, month + 1)[1]))


def following(moment: dt.datetime, unit: str) -> dt.datetime:
    """The start of the next period."""
    start = floor(moment, unit)
    return dt.datetime.max if start.year == dt.MAXYEAR else shifted(start, unit, 1)


def ceiling(moment: dt.datetime, unit: str) -> dt.datetime:
    return moment if floor(moment, unit) == moment else following(moment, unit)


def ordinal(moment: dt.datetime, unit: str) -> int:
    """A number that goes up by one with each period."""
    if unit in MONTHS:
        return (moment.year * 12 + moment.month - 1) // MONTHS[unit]
    return (moment.toordinal() - 1) // (7 if unit == "week" else 1)


def as_moment(value: Any) -> dt.datetime | None:
    """A date, a timestamp or ISO text; also a period such as `2025`, `2025-03` or `2025-Q1`, as its start."""
    if isinstance(value, dt.datetime):
        return value.replace(tzinfo=None)
    if isinstance(value, dt.date):
        return dt.datetime.combine(value, dt.time())
    try:
        if period := _PERIOD_TEXT.fullmatch(str(value)):
            month = int(period[2]) * 3 - 2 if period[2] else int(period[3] or 1)
            return dt.datetime(int(period[1]), month, 1)
        return dt.datetime.fromisoformat(str(value)).replace(tzinfo=None)
    except ValueError:
        return None


def period_name(start: dt.date, unit: str) -> str:
    month = f"{MONTH_NAMES[start.month - 1][:3]} {start.year}"
    return {
        "year": f"{start.year}",
        "quarter": f"Q{(start.month + 2) // 3} {start.year}",
        "month": month,
        "week": f"the week of {start.day} {month}",
    }.get(unit, f"{start.day} {month}")
