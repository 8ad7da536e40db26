"""The periods and the unit that such a question names, taken out of its words."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from datetime import date

from dbstar.analyses.rows import dates_of
from dbstar.core.calendar import UNITS, Unit
from dbstar.grammar.analyses.subjects import Subjects, Unread
from dbstar.spec import Period, Spec
from dbstar.spec.periods import Shift
from dbstar_profiling.months import MONTH_NUMBERS

UNIT = "day|week|month|quarter|year"
MONTH = "|".join(sorted(MONTH_NUMBERS, key=len, reverse=True))
_PART = rf"(?:{MONTH}|q[1-4])"
_YEAR = r"(?:(?:19|20)\d\d|(?:this|last|next) year)"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_PERIOD = re.compile(
    r"\b(?:(?P<since>since) |(?P<cut>before (?:and|vs\.?|versus) after|after) )?(?:the )?"
    rf"(?P<period>\d{{4}}-\d\d(?:-\d\d)?"
    rf"|(?:{_DAY} (?:of )?(?:{MONTH})|(?:{MONTH}) {_DAY}\b),?(?: \d{{4}})?"
    rf"|(?:{_PART}|h[12]|(?:first|second|third|fourth) (?:quarter|half))(?: of|,)? {_YEAR}"
    rf"|\d{{4}} q[1-4]|(?:fy ?|fiscal (?:year )?)?(?:19|20)\d\d|(?P<part>{_PART})|yesterday|today|[ymq]td"
    r"|(?:this|last|previous|prior|current|next|past) (?:\w+ )?(?:full |complete )?"
    rf"(?:{UNIT})s?(?: to date| so far)?)\b(?:'s\b)?",
    re.IGNORECASE,
)
_RANGE = re.compile(r"(?:\b(?:to|through|until)|[-–]|\bbetween .+ and) ?$", re.IGNORECASE)
_ADVERBS: dict[str, Unit] = {"daily": "day", "annual": "year", **{f"{unit}ly": unit for unit in UNITS[1:]}}
_UNIT = re.compile(
    rf"\b(?:(?P<adverb>{'|'.join(_ADVERBS)})|(?:by|per|each|every|which|what|any) (?P<unit>{UNIT})s?"
    rf"|(?P<plural>{UNIT})s|(?P<kind>{UNIT})(?= for\b))\b",
    re.IGNORECASE,
)


@dataclass
class Mention:
    text: str
    is_bare: bool
    """Whether it is a month or a quarter with no year."""
    is_start: bool
    """Whether it follows `since`."""
    ends_a_range: bool = False
    is_cut: bool = False
    """Whether it follows `after`, and so parts the time before it from the time since."""


def take_periods(text: str) -> tuple[str, list[Mention]]:
    mentions = []

    def take(match: re.Match[str]) -> str:
        before = text[: match.start()]
        is_verb = match[0] == "may" and not re.search(r"\b(?:in|to|from|and|than|vs|with|for) $", before)
        if is_verb or (match[0].isdecimal() and re.search(r"\b(?:over|above|under|below) $", before)):
            return match[0]
        ends_a_range = bool(_RANGE.search(before))
        flags = bool(match["part"]), bool(match["since"]), ends_a_range, bool(match["cut"])
        mentions.append(Mention(match["period"], *flags))
        return " "

    return _PERIOD.sub(take, text), mentions


def take_unit(text: str, subjects: Subjects) -> tuple[str, Unit | None]:
    """A word stays where it is part of a name, as in `monthly fee` or `delivery days`."""
    for match in _UNIT.finditer(text):
        # Its pair with the word before it, and with the word after.
        pairs = (" ".join(text[: match.end()].split()[-2:]), text[match.start() :])
        if match["unit"] or not any(map(subjects.is_in_a_name, pairs)):
            word = (match["adverb"] or match["unit"] or match["plural"] or match["kind"]).lower()
            return f"{text[: match.start()]} {text[match.end() :]}", _ADVERBS.get(word) or as_unit(word)
    return text, None


def as_unit(word: str) -> Unit:
    return next(unit for unit in UNITS if unit == word.lower())


def unit_of(period: Period, today: date) -> Unit | None:
    """The unit that the period is one of."""
    return next((unit for unit in UNITS if period.length(today) == Shift.of(1, unit)), None)


def one_stretch(
    mentions: list[Mention], figure: str, subjects: Subjects, latest: date, *, ahead: bool = False
) -> Period | None:
    """The period named, or that from the first to the second; with `since`, it has no end."""
    periods = read_periods(mentions, figure, subjects, latest, ahead=ahead)
    if any(mention.is_cut for mention in mentions):
        raise Unread("Name the stretch of time itself, as in 'since May' or 'from May to July'.")
    if len(periods) == 2 and mentions[1].ends_a_range:
        start, end = periods[0].dates(subjects.today)[0], periods[1].dates(subjects.today)[1]
        if start >= end:
            raise Unread("That stretch of time ends before it starts; give each month its year.")
        return Period(periods[0].start, periods[1].end)
    if len(periods) > 1:
        raise Unread("Name one stretch of time here.")
    return Period(periods[0].start, None) if periods and mentions[0].is_start else next(iter(periods), None)


def within(spec: Spec, wording: str, mentions: list[Mention], subjects: Subjects) -> Spec:
    if not mentions:
        return spec
    latest = min(dates_of(spec, subjects.schema).last or subjects.today, subjects.today)
    spec = replace(spec, period=subjects.over_time(wording, ())[0].period)
    return spec.during(one_stretch(mentions, wording, subjects, latest))


def read_periods(
    mentions: list[Mention], figure: str, subjects: Subjects, latest: date, *, ahead: bool = False
) -> list[Period]:
    """A month with no year is the nearest to another period named; or else the latest begun, or the next."""
    today = subjects.today

    def read(text: str) -> Period | None:
        specs = (
            subjects.planner.spec(f"{figure} {link}{text}{subjects.using}")
            for link in ("in ", "", "on ", "in the ")
        )
        return next((spec.span for spec in specs if spec and spec.span), None)

    known = {
        at: period for at, each in enumerate(mentions) if not each.is_bare and (period := read(each.text))
    }
    for at, mention in reversed(list(enumerate(mentions))):
        if at in known:
            continue
        near = next((period.dates(today)[0] for period in known.values()), None)
        year = (near or latest).year
        options = [period for y in (year - 1, year, year + 1) if (period := read(f"{mention.text} {y}"))]
        if not options:
            raise subjects.undated(f"{figure} in {mention.text}{' 2020' * mention.is_bare}")
        if near and not (ahead and at > 0):
            others = [
                p for p in options if p.dates(today)[0] != near and (ahead or p.dates(today)[0] <= latest)
            ]
            # Beside the same month of another year, it is the later.
            known[at] = min(others[::-1] or options, key=lambda p: abs(p.dates(today)[0] - near).days // 28)
        elif ahead:
            known[at] = next(period for period in options if period.dates(today)[1] > latest)
        else:
            known[at] = [period for period in options if period.dates(today)[0] <= latest][-1]
    return [known[at] for at in range(len(mentions))]
