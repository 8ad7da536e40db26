"""The grammar of periods: `<span>`, a stretch of time; `<periods>`, spans with prepositions; and `<unit>`."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import date

from dbstar.core.calendar import DAY, UNITS, Unit
from dbstar.grammar.chart import Grammar
from dbstar.grammar.tokens import Token
from dbstar.spec.periods import TODAY, TOMORROW, Bound, Moment, Period, Shift, moved
from dbstar_profiling.months import MONTH_NAMES, MONTH_NUMBERS

THROUGH = "to|through|thru|until|till|-|–"
_ORDINALS = ("first|1st", "second|2nd", "third|3rd", "fourth|4th")
_AFTER_ONWARDS = ("by", "for", "in", "per", "from", "with", "how", "what", "which", "please", "excluding")
_TO_DATE = "to_date|so_far|until_now|up_to_now|thus_far"


def add_period_rules(g: Grammar) -> None:
    g.constants("unit", {f"calendar? {unit}|{unit}s": unit for unit in UNITS})
    g.constants("month", MONTH_NUMBERS)
    g.constants("quarter", {f"{word} quarter": at for at, word in enumerate(_ORDINALS, 1)})
    g.constants("quarter", {f"q{at}|quarter_{at}": at for at in (1, 2, 3, 4)})
    g.constants("half", {"h1|first_half": 1, "h2|second_half": 2})
    g.constants("offset", {"this|current": 0, "last|previous|prior": -1, "next": 1})
    _years(g)
    _relative(g)
    _ranges(g)


def _years(g: Grammar) -> None:
    """A `<whole_year>` is its first day. `<fiscal>` is the word, bound to the fiscal year's first month."""
    g.add(
        "calendar_year", "year|years|calendar_year|calendar|full_year? <year>", lambda year: date(year, 1, 1)
    )
    g.add("calendar_year", "<offset> calendar? year", lambda by: Moment("year", 12 * by))
    g.add(
        "fiscal_year",
        "<offset> full|complete|completed? <fiscal> year? year|quarter!",
        lambda by, first: Moment("year", 12 * by, 0, first),
    )
    g.add("fiscal_year", "<fiscal> year? <year>", _ending_in)
    g.add("fiscal_year", "<year> <fiscal> year", lambda year, first: _ending_in(first, year))
    g.add("fiscal_year", "<numbered_fiscal_year>", lambda named: _ending_in(*named))
    ends, starts = "ended|ending|ends", "started|starting|starts|began|beginning|begins"
    g.add("fiscal_year", f"<fiscal> year that|which? {ends} in? <year>", _ending_in)
    g.add(
        "fiscal_year",
        f"<fiscal> year that|which? {ends} in|on? <fixed_span>",
        lambda first, last: _fiscal(first, moved(last.end, Shift(-12))),
    )
    g.add(
        "fiscal_year",
        f"<fiscal> year that|which? {starts} in|on? <fixed_span>",
        lambda first, span: _fiscal(first, span.start),
    )
    g.add("whole_year", "<calendar_year>")
    g.add("whole_year", "<fiscal_year>")

    g.add("span", "all_of|whole_of? <whole_year>", lambda start: Period.of_months(start, 12))
    g.add("span", "<whole_year> " + _TO_DATE, _so_far)
    g.add("span", "so_far in? <whole_year>", _so_far)
    g.add("span", "<quarter> of|in|,? <whole_year>", _quarter)
    g.add("span", "<fiscal> <quarter> of|in? <fiscal_year>", lambda _, at, start: _quarter(at, start))
    g.add("span", "<whole_year> 's? <quarter>", lambda start, at: _quarter(at, start))
    g.add(
        "span", "<fiscal> <quarter> of? <year>", lambda first, at, year: _quarter(at, _ending_in(first, year))
    )
    g.add("span", "last|final quarter of <whole_year>", lambda start: _quarter(4, start))
    g.add(
        "span",
        "<fiscal> <quarter> of? <offset> year",
        lambda first, at, by: _quarter(at, Moment("year", 12 * by, 0, first)),
    )
    g.add("span", "last|final month of <whole_year>", lambda start: _part(start, 11, 1))
    g.add("span", "<half> of? <whole_year>", lambda half, start: _part(start, half * 6 - 6, 6))
    g.add(
        "span",
        "first <count> months of <whole_year>",
        lambda count, start: _part(start, 0, count) if count <= 12 else None,
    )
    g.add("fixed_span", "<month> of|,? <year>", lambda month, year: _part(date(year, 1, 1), month - 1, 1))
    g.add("fixed_span", "<month> <day> ,? <year>", lambda month, day, year: _day(year, month, day))
    g.add("fixed_span", "<day> of? <month> ,? <year>", lambda day, month, year: _day(year, month, day))
    g.add("fixed_span", "<date>", _iso)
    g.add("span", "month_of? <fixed_span>")
    g.add("span", "<month> of? <offset> year", lambda month, by: _part(Moment("year", 12 * by), month - 1, 1))


def _relative(g: Grammar) -> None:
    g.constants("span", {"today": Period(TODAY, TOMORROW), "yesterday": Period.relative("day", -1)})
    g.add(
        "span",
        "<offset> full|complete|completed? <unit> <of_a_year>!",
        lambda by, unit: Period.relative(unit, by),
    )
    g.add(
        "span",
        "<offset> full|complete|completed? <fiscal> quarter",
        lambda by, first: Period.relative("quarter", by, 1, first),
    )
    g.add("of_a_year", "of <whole_year>")
    g.add(
        "span",
        "most_recent|most_recently|latest full|complete|completed <unit>",
        lambda unit: Period.relative(unit, -1),
    )
    g.add("span", "<unit> before last", lambda unit: Period.relative(unit, -2))
    g.add("span", "last|previous|prior|past <count> full|complete|completed <unit>", _complete)
    g.add(
        "span",
        "last|previous|prior <count> <unit>",
        lambda count, unit: (_past if unit == "day" else _complete)(count, unit),
    )
    g.add("span", "past|trailing <count>? <unit>", _past)
    g.add("span", f"this|current? <unit> {_TO_DATE}", _to_date)
    g.add("span", "so_far this <unit>", _to_date)
    g.add("span", "<fiscal> year_to_date|year_so_far|ytd", lambda first: _to_date("year", first))
    g.add("span", "<fiscal_to_date>", lambda first: _to_date("year", first))
    g.add("span", f"this|current? <fiscal> quarter {_TO_DATE}", lambda first: _to_date("quarter", first))
    g.constants("span", {f"{unit[0]}td": _to_date(unit) for unit in UNITS[2:]})


def _ranges(g: Grammar) -> None:
    g.add("other_span", ",|or|,_or in? <span>", lambda span: (span,))
    g.add(
        "periods",
        "in|during|for|of|on|within|throughout? <span> <other_span>*",
        lambda one, more: (one, *more),
    )
    # "Over 2000" is far more often a number than a year.
    g.add("periods", "over|across <year>! <span>", lambda span: (span,))
    g.add("periods", "<open_period>", lambda period: (period,))
    g.add("open_period", "before|prior_to|earlier_than <span>", lambda span: Period(None, span.start))
    g.add("open_period", "since|from start_of|beginning_of <unit>", lambda unit: _to_date(unit))
    g.add("open_period", "since|after end_of <span>", lambda span: Period(span.end, None))
    g.add("open_period", "after|later_than <span>", lambda span: Period(span.end, None))
    for pattern in (
        "since|on_or_after|in_or_after start_of|beginning_of? <span>",
        "in|from|since? <span> or_after|or_later|onwards|onward|and_after|and_later",
        "from <span> forward|forwards",
        "starting|beginning from|in|on|with? <span> onwards?",
    ):
        g.add("open_period", pattern, lambda span: Period(span.start, None))
    for pattern in (
        "through|on_or_before|in_or_before|until|up_to|through_the_end_of|up_to_the_end_of <span>",
        "up_to_and_including|up_until|up_through|no_later_than <span>",
        "in? <span> or_before|or_earlier",
    ):
        g.add("open_period", pattern, lambda span: Period(None, span.end))
    g.add("ends", "between <span> and <span>", lambda first, last: (first, last))
    g.add("ends", f"from <span> {THROUGH} <span>", lambda first, last: (first, last))
    g.add("ends", "for|in|during? <span> through|thru <span>", lambda first, last: (first, last))
    for part, count in (("month", 1), ("quarter", 3)):
        for pattern in (f"between <{part}> and <span>", f"from|for|in|during? <{part}> {THROUGH} <span>"):
            g.add(
                "ends",
                pattern,
                lambda at, last, count=count: (
                    (first, last) if (first := part_before(at, count, last)) else None
                ),
            )
    g.add("open_period", "<ends> inclusive?", _range)


def with_onwards(tokens: list[Token]) -> list[Token]:
    """In `from May 2024 on`, the last word is no preposition."""
    words = [*(token.word for token in tokens), "."]
    for at, token in enumerate(tokens):
        if token.word == "on" and not {"from", "since"}.isdisjoint(words[max(at - 7, 0) : at]):
            last = tokens[at - 1]
            is_time = last.kind in ("number", "date") or last.word in (*UNITS, *MONTH_NUMBERS, "today")
            if is_time and (not words[at + 1].isalnum() or words[at + 1] in _AFTER_ONWARDS):
                return [*tokens[:at], replace(token, word="onwards"), *tokens[at + 1 :]]
    return tokens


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
        rf"\b(?:in|during|since|for|of) (?:the )?(?:{names})\b(?!.*(?:\d{{4}}|year))", question, re.IGNORECASE
    )
    years = ("this year", "last year")
    return [f"{question[: found.end()]} {year}{question[found.end() :]}" for year in years] if found else []


def part_of_year(at: int, months: int, other: Period) -> Period | None:
    """A month or quarter given with no year, in the year of another period."""
    start = other.start
    if isinstance(start, date):
        return _part(start.replace(month=1, day=1), (at - 1) * months, months)
    if start and start.anchor == "year" and (start.year_starts == 1 or months == 3):
        return _part(replace(start, months=start.months // 12 * 12), (at - 1) * months, months)
    return None


def part_before(at: int, months: int, other: Period) -> Period | None:
    """The latest such month or quarter that starts before another period does."""
    found = part_of_year(at, months, other)
    if found and found.start and other.start:
        first, second = (
            bound.months if isinstance(bound, Moment) else bound.month for bound in (found.start, other.start)
        )
        return found if first < second else found.moved(Shift(-12))
    return None


def _ending_in(first_month: int, year: int) -> date:
    return date(year - (first_month > 1), first_month, 1)


def _fiscal(first_month: int, start: Bound) -> Bound | None:
    return start if isinstance(start, date) and (start.month, start.day) == (first_month, 1) else None


def _part(start: Bound, offset: int, months: int) -> Period:
    return Period.of_months(moved(start, Shift(offset)), months)


def _quarter(quarter: int, start: Bound) -> Period:
    return _part(start, quarter * 3 - 3, 3)


def _day(year: int, month: int, day: int) -> Period | None:
    try:
        return Period(date(year, month, day), date(year, month, day) + DAY)
    except (ValueError, OverflowError):
        return None


def _iso(text: str) -> Period | None:
    year, month, *day = map(int, text.split("-"))
    if day:
        return _day(year, month, day[0])
    return _part(date(year, month, 1), 0, 1) if 1 <= month <= 12 and 0 < year < 9999 else None


def _complete(count: int, unit: Unit) -> Period | None:
    return Period.relative(unit, -count, count) if count <= 1000 else None


def _past(count: int | None, unit: Unit) -> Period | None:
    if count and count > (100_000 if unit == "day" else 1000):
        return None
    shift = Shift.of(-(count or 1), unit)
    return Period(moved(TODAY if shift.months else TOMORROW, shift), TOMORROW)


def _so_far(start: Bound) -> Period:
    return (
        Period(start, TOMORROW)
        if isinstance(start, Moment) and not start.months
        else Period.of_months(start, 12)
    )


def _to_date(unit: Unit, year_starts: int = 1) -> Period:
    return Period(Moment(unit, year_starts=year_starts), TOMORROW)


def _range(ends: tuple[Period, Period]) -> Period | None:
    start, end = ends[0].start, ends[1].end
    return None if isinstance(start, date) and isinstance(end, date) and start >= end else Period(start, end)
