"""Calendar and relative periods: their grammar, and their half-open bounds in SQL."""

from __future__ import annotations

import re
from datetime import date, datetime, timedelta

from dbstar.core.calendar import UNITS, Unit, shifted
from dbstar.grammar.chart import Grammar
from dbstar.grammar.meaning import Moment, Period
from dbstar_profiling.months import MONTH_NAMES, MONTH_NUMBERS

_TOMORROW = Moment("day", 1)


def add_period_rules(grammar: Grammar) -> None:
    """Define `<span>`, a stretch of time; `<periods>`, spans with their prepositions; and `<unit>`."""
    add = grammar.add
    grammar.constants("unit", {f"calendar? {unit}|{unit}s": unit for unit in UNITS})
    grammar.constants("month", MONTH_NUMBERS)
    ordinals = ("first|1st", "second|2nd", "third|3rd", "fourth|4th")
    grammar.constants("quarter", {f"{word} quarter": at for at, word in enumerate(ordinals, 1)})
    grammar.constants("quarter", {f"q{at}": at for at in (1, 2, 3, 4)})
    grammar.constants("half", {"h1|first_half": 1, "h2|second_half": 2})

    add("span", "year|years|calendar_year? <year>", lambda year: _months(year, 1, 12, str(year)))
    add("span", "<month> of|,? <year>", _month)
    add("span", "<quarter> of? <year>", _quarter)
    add("span", "<year> <quarter>", lambda year, quarter: _quarter(quarter, year))
    add("span", "<half> of? <year>", lambda half, year: _months(year, half * 6 - 5, 6, f"H{half} {year}"))
    add("span", "<month> <day> ,? <year>", lambda month, day, year: _day(year, month, day))
    add("span", "<day> of? <month> ,? <year>", lambda day, month, year: _day(year, month, day))
    add("span", "<date>", _iso)
    add("span", "<month> of? <year_offset>", lambda at, by: _of_year(at, 1, by, MONTH_NAMES[at - 1]))
    add("span", "<quarter> of? <year_offset>", lambda at, by: _of_year(at * 3 - 2, 3, by, f"Q{at}"))
    grammar.constants("year_offset", {"this_year": 0, "last_year": -1})

    add("span", "today", lambda: _calendar("day", 0, 1, "today"))
    add("span", "yesterday", lambda: _calendar("day", -1, 0, "yesterday"))
    add("span", "this|current <unit>", lambda unit: _calendar(unit, 0, 1, f"this calendar {unit}"))
    add("span", "last|previous|prior <unit>", lambda unit: _calendar(unit, -1, 0, f"last calendar {unit}"))
    add("span", "next <unit>", lambda unit: _calendar(unit, 1, 2, f"next calendar {unit}"))
    add("span", "last|previous|prior <count> full|complete? <unit>", _last)
    add("span", "past|trailing <count>? <unit>", _past)
    add("span", "this? <unit> to_date|so_far", _to_date)
    add("span", "so_far this <unit>", _to_date)
    grammar.constants("span", {f"{unit[0]}td": _to_date(unit) for unit in UNITS[2:]})

    add("other_span", ",|or|,_or in? <span>", lambda span: (span,))
    add("periods", "in|during|for|of|on|within? <span> <other_span>*", lambda one, more: (one, *more))
    # "Over 2000" is far more often a number than a year.
    add("periods", "over <year>! <span>", lambda span: (span,))
    add("periods", "<open_period>", lambda period: (period,))
    add("open_period", "before|prior_to|earlier_than <span>", lambda s: _between(None, s.start, "before", s))
    add("open_period", "after|later_than <span>", lambda s: _between(s.end, None, "after", s))
    for pattern in ("since|on_or_after|in_or_after <span>", "in|from? <span> or_after|or_later|onwards"):
        add("open_period", pattern, lambda s: _between(s.start, None, "from the start of", s))
    for pattern in ("through|on_or_before|in_or_before <span>", "in? <span> or_before|or_earlier"):
        add("open_period", pattern, lambda s: _between(None, s.end, "up to the end of", s))
    add("open_period", "between <span> and <span>", _range)
    add("open_period", "between|from <month> and|to|through <month> <year>", _month_range)
    add("open_period", "from <span> to|through <span>", _range)


def vague_period(question: str) -> tuple[str, list[str]] | None:
    """Words that could be either of two periods, and the question with each."""
    if found := re.search(r"\bthe last (day|week|month|year)\b(?! of)", question, re.IGNORECASE):
        wordings = [f"the previous calendar {found[1]}", f"the past {found[1]}"]
        return found[0], [question.replace(found[0], wording) for wording in wordings]
    return None


def with_years(question: str) -> list[str]:
    """The question with each year that a month or quarter given without one is likely to be in."""
    names = "|".join([*MONTH_NAMES, "q[1-4]", "(?:first|second|third|fourth) quarter"])
    found = re.search(
        rf"\b(?:in|during|since) (?:the )?(?:{names})\b(?!.*(?:\d{{4}}|year))", question, re.IGNORECASE
    )
    years = ("this year", "last year")
    return [f"{question[: found.end()]} {year}{question[found.end() :]}" for year in years] if found else []


def _months(year: int, month: int, count: int, words: str) -> Period:
    start = datetime(year, month, 1)
    return Period(start.date(), shifted(start, "month", count).date(), f"in {words}")


def _month(month: int, year: int) -> Period:
    return _months(year, month, 1, f"{MONTH_NAMES[month - 1]} {year}")


def _quarter(quarter: int, year: int) -> Period:
    return _months(year, quarter * 3 - 2, 3, f"Q{quarter} {year}")


def _day(year: int, month: int, day: int) -> Period | None:
    try:
        start = date(year, month, day)
        return Period(start, start + timedelta(days=1), f"on {start}")
    except (ValueError, OverflowError):
        return None


def _iso(text: str) -> Period | None:
    year, month, *day = map(int, text.split("-"))
    if day:
        return _day(year, month, day[0])
    return _month(month, year) if 1 <= month <= 12 and 0 < year < 9999 else None


def _of_year(month: int, months: int, year_offset: int, name: str) -> Period:
    first = 12 * year_offset + month - 1
    words = f"in {name} of {'last' if year_offset else 'this'} year"
    return Period(Moment("year", first, "month"), Moment("year", first + months, "month"), words)


def _calendar(unit: Unit, start: int, end: int, words: str) -> Period:
    words = words if words in ("today", "yesterday") else f"in {words}"
    return Period(Moment(unit, start, unit), Moment(unit, end, unit), words)


def _last(count: int, unit: Unit) -> Period | None:
    if unit == "day" or count > 1000:
        return _past(count, unit)
    return _calendar(unit, -count, 0, f"the last {count} complete calendar {unit}s")


def _past(count: int | None, unit: Unit) -> Period | None:
    if count and count > (100_000 if unit == "day" else 1000):
        return None
    words = f"in the {count} {unit}s ending today" if count else f"in the {unit} ending today"
    if unit in ("day", "week"):
        return Period(Moment("day", 1 - (count or 1) * (7 if unit == "week" else 1)), _TOMORROW, words)
    return Period(Moment("day", -(count or 1), unit), _TOMORROW, words)


def _to_date(unit: Unit) -> Period:
    return Period(Moment(unit), _TOMORROW, f"in this {unit} up to and including today")


def _bare(period: Period) -> str:
    return period.words.removeprefix("in ").removeprefix("on ")


def _between(start: date | Moment | None, end: date | Moment | None, words: str, span: Period) -> Period:
    return Period(start, end, f"{words} {_bare(span)}")


def _range(first: Period, last: Period) -> Period | None:
    if isinstance(first.start, date) and isinstance(last.end, date) and first.start >= last.end:
        return None
    return Period(first.start, last.end, f"from {_bare(first)} to {_bare(last)} inclusive")


def _month_range(first: int, last: int, year: int) -> Period | None:
    return _range(_month(first, year), _month(last, year))


def bound_sql(bound: date | Moment) -> str:
    """The same in both dialects. A relative bound stays relative, so that a saved question moves."""
    if isinstance(bound, date):
        return f"DATE '{bound}'"
    anchor = "CURRENT_DATE" if bound.anchor == "day" else f"DATE_TRUNC('{bound.anchor}', CURRENT_DATE)"
    if not bound.offset:
        return anchor
    size, unit = (3, "month") if bound.unit == "quarter" else (1, bound.unit)
    sign = "+" if bound.offset > 0 else "-"
    return f"{anchor} {sign} INTERVAL '{abs(bound.offset) * size} {unit.upper()}'"


def year_sql(bound: date | Moment) -> str | None:
    """The bound for a column that holds only the year; None if it falls inside a year."""
    if isinstance(bound, date):
        return str(bound.year) if (bound.month, bound.day) == (1, 1) else None
    if bound.anchor != "year" or (bound.offset and bound.unit != "year"):
        return None
    return f"YEAR({bound_sql(bound)})"
