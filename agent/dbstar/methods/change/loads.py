"""Days that are missing, nearly empty or counted twice, which say nothing about the business."""

from __future__ import annotations

import dataclasses
import datetime as dt
import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from dbstar.core.calendar import period_name
from dbstar.methods.base import Days
from dbstar.methods.change.segments import Cube
from dbstar_profiling.words import counted

_FEWEST_DAYS = 7
_NEARLY_EMPTY = 0.6
_SPIKE = 1.7
_STANDARD_DEVIATIONS = 4
_RARE = 0.005
_MULTIPLES = (2, 3, 10)
# As when a day comes in cents.
_VAST = 50


@dataclass
class OddDays:
    message: str
    effect: float
    """On the later period's amount less the earlier one's."""
    is_suspect: bool = True
    """Whether it looks like a fault in loading, rather than only a busy day."""
    is_beyond_trade: bool = False
    """Whether no segment's rise or fall could have done it."""
    when: str = ""


def odd_days(cube: Cube, before: Days, after: Days, is_total: bool) -> Iterator[OddDays]:
    amounts = {day: abs(float(sums.amount if is_total else sums.volume)) for day, sums in cube.days.items()}
    sign = math.copysign(1, cube.whole.before.amount)
    for days, other, weight in ((after, before, sign), (before, after, -sign)):
        others = [*other, *(day for day in _spanned(cube, before) if day not in other and day not in days)]
        if len(others) < _FEWEST_DAYS:
            continue
        usual = _usual(amounts, others)
        for odd in (*_missing(amounts, days, others, usual), *_out_of_line(amounts, days, others, usual)):
            yield dataclasses.replace(odd, message=f"In {days}, {odd.message}", effect=odd.effect * weight)


def _spanned(cube: Cube, before: Days) -> Days:
    return Days(min(cube.days), before.start)


def _usual(amounts: dict[dt.datetime, float], days: list[dt.datetime]) -> list[float]:
    """By weekday, where weekdays differ by more than days of one kind do."""
    values = [amounts.get(day, 0.0) for day in days]
    middle = statistics.median(values)
    by_weekday = [
        statistics.median(
            [v for day, v in zip(days, values, strict=True) if day.weekday() == weekday] or [middle]
        )
        for weekday in range(7)
    ]
    within = statistics.fmean(abs(v - by_weekday[day.weekday()]) for day, v in zip(days, values, strict=True))
    return by_weekday if within < 0.6 * statistics.fmean(abs(v - middle) for v in values) else [middle] * 7


def _missing(
    amounts: dict[dt.datetime, float], days: Days, others: list[dt.datetime], usual: list[float]
) -> Iterator[OddDays]:
    from scipy import special

    open_days, open_others = ([day for day in each if usual[day.weekday()]] for each in (days, others))
    absent = [day for day in open_days if day not in amounts]
    if not absent:
        return
    # The chance of an empty day, from how many there were or, with none, from how near any came to it.
    ratios = [amounts.get(day, 0.0) / usual[day.weekday()] for day in open_others]
    spread = statistics.pstdev(ratios)
    level = statistics.median([amounts[d] / usual[d.weekday()] for d in open_days if d in amounts] or [1])
    chance = max(ratios.count(0.0) / len(ratios), math.exp(-min(level, 1) / spread**2) if spread else 0.0)
    chance += (chance > 0.01) / len(ratios)
    if chance < 1 and special.bdtrc(len(absent) - 1, len(open_days), chance) < _RARE:
        lost = sum(usual[day.weekday()] for day in absent)
        yield OddDays(f"there are no rows on {_listed(absent)}", -lost, is_beyond_trade=True)


def _out_of_line(
    amounts: dict[dt.datetime, float], days: Days, others: list[dt.datetime], usual: list[float]
) -> Iterator[OddDays]:
    def ratios(among: Days | list[dt.datetime]) -> dict[dt.datetime, float]:
        return {
            day: amounts[day] / usual[day.weekday()]
            for day in among
            if amounts.get(day) and usual[day.weekday()]
        }

    own, known = ratios(days), ratios(others)
    if len(own) < _FEWEST_DAYS or len(known) < _FEWEST_DAYS:
        return
    # Each day is set beside its own period's level, so that a real fall isn't taken for lost rows.
    level = statistics.median(own.values())
    bar = _STANDARD_DEVIATIONS * 1.25 * statistics.pstdev(map(math.log, known.values()))
    far = {day: ratio / level for day, ratio in own.items() if abs(math.log(ratio / level)) > bar}

    def excess(among: list[dt.datetime]) -> float:
        return sum(amounts[day] - level * usual[day.weekday()] for day in among)

    if low := [day for day, ratio in far.items() if ratio < _NEARLY_EMPTY]:
        yield OddDays(f"the figure is far below the usual on {_listed(low)}", excess(low))
    if high := [day for day, ratio in far.items() if ratio > _SPIKE]:
        size = statistics.median(far[day] for day in high)
        is_multiple = any(abs(math.log(size / multiple)) < max(bar / 2, 0.03) for multiple in _MULTIPLES)
        message = f"the figure is {size:,.1f} times the usual on {_listed(high)}"
        is_vast = size > _VAST
        yield OddDays(message, excess(high), is_multiple or is_vast, is_vast, _listed(high) * (len(high) < 3))


def _listed(days: list[dt.datetime]) -> str:
    names = [period_name(day, "day") for day in days]
    if len(days) > 2 and (days[-1] - days[0]).days == len(days) - 1:
        return f"the {len(days)} days from {names[0]} to {names[-1]}"
    return (
        " and ".join(names)
        if len(days) <= 2
        else f"{counted(len(days), 'day')} ({', '.join(names[:3])}, ...)"
    )
