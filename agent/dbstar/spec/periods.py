"""Stretches of time, fixed or relative to today: their arithmetic, their SQL and their words."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import date, datetime, time
from typing import NamedTuple

from dbstar.core.calendar import DAY, MONTHS, Unit, floor, shifted
from dbstar_profiling.months import MONTH_NAMES
from dbstar_profiling.words import counted


@dataclass(frozen=True)
class Moment:
    """The start of the current `anchor`, moved by some months and then by some days."""

    anchor: Unit
    months: int = 0
    days: int = 0
    year_starts: int = 1
    """The first month of the year, which places a fiscal year or quarter."""


Bound = date | Moment
TODAY, TOMORROW = Moment("day"), Moment("day", days=1)


class Shift(NamedTuple):
    months: int = 0
    days: int = 0

    @classmethod
    def of(cls, count: int, unit: str) -> Shift:
        return cls(count * MONTHS[unit]) if unit in MONTHS else cls(0, count * (7 if unit == "week" else 1))

    @property
    def back(self) -> Shift:
        return Shift(-self.months, -self.days)


@dataclass(frozen=True)
class Period:
    """From `start`, up to but not including `end`."""

    start: Bound | None
    end: Bound | None

    @classmethod
    def relative(cls, unit: Unit, first: int = 0, count: int = 1, year_starts: int = 1) -> Period:
        """Whole units, counted from the current one: last month is `relative("month", -1)`."""
        now = Moment(unit, year_starts=year_starts if unit in ("quarter", "year") else 1)
        return cls(moved(now, Shift.of(first, unit)), moved(now, Shift.of(first + count, unit)))

    @classmethod
    def of_months(cls, start: Bound, count: int) -> Period:
        return cls(start, moved(start, Shift(count)))

    @classmethod
    def of_year(cls, year: int) -> Period:
        return cls.of_months(date(year, 1, 1), 12)

    def moved(self, shift: Shift) -> Period:
        return Period(self.start and moved(self.start, shift), self.end and moved(self.end, shift))

    def dates(self, today: date) -> tuple[date, date]:
        start, end = self.start, self.end
        return resolved(start, today) if start else date.min, resolved(end, today) if end else date.max

    def length(self, today: date) -> Shift | None:
        """How far back the period before it starts. A month so far follows the whole month before."""
        start, end = self.start, self.end
        if start is None or end is None:
            return None
        if isinstance(start, Moment) and start.anchor != "day" and getattr(end, "anchor", "") == "day":
            return Shift.of(1, start.anchor)
        return distance(start, end, today)


def moved(bound: Bound, shift: Shift) -> Bound:
    if isinstance(bound, Moment):
        return replace(bound, months=bound.months + shift.months, days=bound.days + shift.days)
    return _moved_date(bound, shift)


def _moved_date(day: date, shift: Shift) -> date:
    return shifted(datetime.combine(day, time()), "month", shift.months).date() + shift.days * DAY


def resolved(bound: Bound, today: date) -> date:
    if isinstance(bound, date):
        return bound
    late = _lateness(bound.anchor, bound.year_starts)
    start = floor(shifted(datetime.combine(today, time()), "month", -late), bound.anchor)
    return _moved_date(start.date(), Shift(late + bound.months, bound.days))


def distance(start: Bound, end: Bound, today: date) -> Shift:
    """In months where that is exact, since months differ in their days."""
    if isinstance(start, Moment) and isinstance(end, Moment) and start.anchor == end.anchor == "day":
        return (
            Shift(end.months - start.months)
            if end.months != start.months
            else Shift(0, end.days - start.days)
        )
    first, last = resolved(start, today), resolved(end, today)
    if first.day == last.day and getattr(start, "anchor", "") != "week":
        return Shift((last.year - first.year) * 12 + last.month - first.month)
    return Shift(0, (last - first).days)


def _lateness(unit: str, year_starts: int) -> int:
    """How many months after the calendar's a fiscal unit starts."""
    return (year_starts - 1) % MONTHS.get(unit, 1)


def shifted_sql(sql: str, shift: Shift) -> str:
    """The same in both dialects."""
    months = (shift.months, "MONTH") if shift.months % 12 else (shift.months // 12, "YEAR")
    for count, unit in (months, (shift.days, "DAY")):
        sql += f" {'+' if count > 0 else '-'} INTERVAL '{abs(count)} {unit}'" if count else ""
    return sql


def start_sql(sql: str, unit: str, year_starts: int = 1, then: Shift = Shift()) -> str:  # noqa: B008
    late = _lateness(unit, year_starts)
    start = f"DATE_TRUNC('{unit}', {shifted_sql(sql, Shift(-late))})"
    return shifted_sql(start, Shift(late + then.months, then.days))


def bound_sql(bound: Bound) -> str:
    """A relative bound stays relative, so that a saved question moves."""
    if isinstance(bound, date):
        return f"DATE '{bound}'"
    shift = Shift(bound.months, bound.days)
    if bound.anchor == "day":
        return shifted_sql("CURRENT_DATE", shift)
    return start_sql("CURRENT_DATE", bound.anchor, bound.year_starts, shift)


def starts_unit(bound: Bound, unit: str) -> bool:
    """Whether the bound falls between two months, quarters or years, whatever today is."""
    size = MONTHS[unit]
    if isinstance(bound, date):
        return bound.day == 1 and (bound.month - 1) % size == 0
    is_aligned = (bound.year_starts - 1 + bound.months) % size == 0
    return MONTHS.get(bound.anchor, 0) >= size and is_aligned and not bound.days


def day_words(day: date) -> str:
    return f"{day.day} {_month_words(day)}"


def _month_words(day: date) -> str:
    return f"{MONTH_NAMES[day.month - 1]} {day.year}"


def period_words(period: Period) -> str:
    """With its preposition. A relative period is named by no date, so that the words stay true."""
    start, end = period.start, period.end
    if isinstance(start, date) and isinstance(end, date):
        return _fixed_words(start, end)
    if isinstance(start, Moment) and isinstance(end, Moment) and (words := _relative_words(start, end)):
        return words
    if start and end:
        return f"from {start_words(start)} through {end_words(end)}"
    return f"since {start_words(start)}" if start else f"through {end_words(end)}" if end else "at any time"


def _fixed_words(start: date, end: date) -> str:
    last = end - DAY
    if start.day != 1 or end.day != 1:
        return (
            f"on {day_words(start)}"
            if start == last
            else f"from {day_words(start)} through {day_words(last)}"
        )
    months = distance(start, end, start).months
    if starts_unit(start, "year") and months % 12 == 0:
        return f"in {start.year}" if months == 12 else f"from {start.year} through {last.year}"
    if starts_unit(start, "quarter") and months == 3:
        return f"in Q{(start.month + 2) // 3} {start.year}"
    first = _month_words(start)
    return f"in {first}" if months == 1 else f"from {first} through {_month_words(last)}"


def _whole_units(moment: Moment) -> int | None:
    size = Shift.of(1, moment.anchor)
    count = moment.months // size.months if size.months else moment.days // size.days
    return count if Shift.of(count, moment.anchor) == (moment.months, moment.days) else None


def _unit_words(moment: Moment, count: int) -> str:
    unit = "fiscal " * (moment.year_starts != 1) + moment.anchor
    names = (
        ("yesterday", "today", "tomorrow")
        if unit == "day"
        else (f"last {unit}", f"this {unit}", f"next {unit}")
    )
    if abs(count) <= 1:
        return names[count + 1]
    if count == -2:
        return f"the {unit} before {'yesterday' if unit == 'day' else 'last'}"
    return f"the {unit} {counted(abs(count), moment.anchor)} {'ago' if count < 0 else 'from now'}"


def _relative_words(start: Moment, end: Moment) -> str:
    first, last = _whole_units(start), _whole_units(end)
    if start.anchor == "day" and end == TOMORROW and start != TODAY and not (start.months and start.days):
        span = counted(-start.months, "month") if start.months else counted(1 - start.days, "day")
        return f"in the {span} ending today"
    if start.anchor != "day" and first == 0 and end == TOMORROW:
        return f"{_unit_words(start, 0)} to date"
    if (start.anchor, start.year_starts) != (end.anchor, end.year_starts):
        return ""
    if first is not None and last == first + 1:
        return "in " * (abs(first) > 1) + _unit_words(start, first)
    if first is not None and last == 0:
        return f"in the last {-first} complete {'fiscal ' * (start.year_starts != 1)}{start.anchor}s"
    years, month = divmod(start.months, 12)
    if start.anchor == "year" and end.months - start.months == 1:
        return f"in {MONTH_NAMES[(start.year_starts - 1 + month) % 12]} of {_unit_words(start, years)}"
    if start.anchor == "year" and end.months - start.months == 3 and month % 3 == 0:
        return f"in Q{month // 3 + 1} of {_unit_words(start, years)}"
    return ""


def start_words(bound: Bound) -> str:
    if isinstance(bound, date):
        return day_words(bound)
    if (count := _whole_units(bound)) is not None:
        return "the start of " * (bound.anchor != "day") + _unit_words(bound, count)
    if bound.anchor == "year" and not bound.days:
        years, month = divmod(bound.months, 12)
        return f"{MONTH_NAMES[(bound.year_starts - 1 + month) % 12]} of {_unit_words(bound, years)}"
    moves = [(bound.months, "month"), (bound.days, "day")]
    words = [f"{counted(abs(n), unit)} {'before' if n < 0 else 'after'}" for n, unit in reversed(moves) if n]
    return " ".join([*words, start_words(replace(bound, months=0, days=0))])


def end_words(bound: Bound) -> str:
    """The last day before the bound."""
    if isinstance(bound, date) or bound.anchor == "day":
        return start_words(moved(bound, Shift(0, -1)))
    before = Shift.of(-1, bound.anchor if _whole_units(bound) is not None else "month")
    return "the end of " + start_words(moved(bound, before)).removeprefix("the start of ")
