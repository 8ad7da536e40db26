"""The periods and the unit that such a question names, taken out of its words."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import date

from dbstar.core.calendar import UNITS, Unit
from dbstar.grammar.analyses.subjects import Subjects, Unread
from dbstar.spec import Period
from dbstar.spec.periods import Shift
from dbstar_profiling.months import MONTH_NUMBERS

UNIT = "day|week|month|quarter|year"
_MONTH = "|".join(sorted(MONTH_NUMBERS, key=len, reverse=True))
_PART = rf"(?:{_MONTH}|q[1-4])"
_YEAR = r"(?:(?:19|20)\d\d|(?:this|last|next) year)"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_PERIOD = re.compile(
    rf"\b(?:(?P<since>since) )?(?:the )?(?P<period>\d{{4}}-\d\d(?:-\d\d)?"
    rf"|(?:{_DAY} (?:of )?(?:{_MONTH})|(?:{_MONTH}) {_DAY}\b),?(?: \d{{4}})?"
    rf"|(?:{_PART}|h[12]|(?:first|second|third|fourth) (?:quarter|half))(?: of|,)? {_YEAR}"
    rf"|\d{{4}} q[1-4]|(?:fy ?|fiscal (?:year )?)?(?:19|20)\d\d|(?P<part>{_PART})|yesterday|today|[ymq]td"
    r"|(?:this|last|previous|prior|current|next|past) (?:\w+ )?(?:full "
    rf"|complete )?(?:{UNIT})s?(?: to date| so far)?)\b",
    re.IGNORECASE,
)
_ADVERBS: dict[str, Unit] = {"daily": "day", "annual": "year", **{f"{unit}ly": unit for unit in UNITS[1:]}}
_UNIT = re.compile(
    rf"\b(?:(?P<adverb>{'|'.join(_ADVERBS)})|(?:by|per|each|every|which|what|any) (?P<unit>{UNIT})s?"
    rf"|(?P<plural>{UNIT})s)\b",
    re.IGNORECASE,
)


@dataclass
class Mention:
    text: str
    is_bare: bool
    """Whether it is a month or a quarter with no year."""
    is_start: bool
    """Whether it follows `since`."""


def take_periods(text: str) -> tuple[str, list[Mention]]:
    mentions = []

    def take(match: re.Match[str]) -> str:
        if match[0] == "may" and not re.search(
            r"\b(?:in|to|from|and|than|vs|with|for) $", text[: match.start()]
        ):
            return match[0]
        mentions.append(Mention(match["period"], bool(match["part"]), bool(match["since"])))
        return " "

    return _PERIOD.sub(take, text), mentions


def take_unit(text: str, subjects: Subjects) -> tuple[str, Unit | None]:
    """`Monthly` stays where it is part of a name, as in `monthly fee`."""
    for match in _UNIT.finditer(text):
        if not (match["adverb"] and subjects.is_in_a_name(text[match.start() :])):
            word = (match["adverb"] or match["unit"] or match["plural"]).lower()
            return f"{text[: match.start()]} {text[match.end() :]}", _ADVERBS.get(word) or as_unit(word)
    return text, None


def as_unit(word: str) -> Unit:
    return next(unit for unit in UNITS if unit == word.lower())


def unit_of(period: Period, today: date) -> Unit | None:
    """The unit that the period is one of."""
    return next((unit for unit in UNITS if period.length(today) == Shift.of(1, unit)), None)


def read_periods(
    mentions: list[Mention], figure: str, subjects: Subjects, latest: date, *, ahead: bool = False
) -> list[Period]:
    """A month with no year is the nearest to another period named; or else the latest begun, or the next."""
    today = subjects.today

    def read(text: str) -> Period | None:
        specs = (subjects.planner.spec(f"{figure} {link}{text}") for link in ("in ", "", "on ", "in the "))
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
            raise Unread(f"The figure can't be cut to '{mention.text}'; name the period with its year.")
        if near:
            known[at] = min(options, key=lambda period: abs(period.dates(today)[0] - near))
        elif ahead:
            known[at] = next(period for period in options if period.dates(today)[1] > latest)
        else:
            known[at] = [period for period in options if period.dates(today)[0] <= latest][-1]
    return [known[at] for at in range(len(mentions))]
