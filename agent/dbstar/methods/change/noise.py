"""How far two periods' figures could differ with nothing having changed."""

from __future__ import annotations

import datetime as dt
import itertools
import statistics

from dbstar.methods.base import Days
from dbstar.methods.change.segments import Cube, Sums

_FEWEST_DATES = 5
_TWO_WEEKS = 14


def usual_variance(cube: Cube, before: Days, after: Days, is_total: bool) -> float:
    """That of the later figure less the earlier; nought if there are too few dates to tell."""
    sides = [{day: sums for day, sums in cube.days.items() if day in days} for days in (before, after)]
    earlier = {day: sums for day, sums in sorted(cube.days.items()) if day < before.start}
    if min(map(len, sides)) >= _FEWEST_DATES:
        return sum(_scatter(side, is_total) * _weight(side, is_total) for side in sides)
    if len(earlier) < _FEWEST_DATES:
        return 0.0
    spacing = (before.start - min(earlier)) / len(earlier)
    if spacing.days < _FEWEST_DATES:
        return _scatter(earlier, is_total) * sum(_weight(side, is_total) for side in sides)
    # Weekly or monthly figures drift, so it is their steps that show what is usual.
    figures = [float(sums.amount) if is_total else sums.rate or 0.0 for sums in earlier.values()]
    step = statistics.variance(later - first for first, later in itertools.pairwise(figures))
    return (
        step * ((after.start - before.start) / spacing) * (len(sides[1]) if is_total else 1 / len(sides[1]))
    )


def _weight(days: dict[dt.datetime, Sums], is_total: bool) -> float:
    return len(days) / (1 if is_total else float(sum(sums.volume for sums in days.values())) ** 2)


def _scatter(days: dict[dt.datetime, Sums], is_total: bool) -> float:
    """The variance of a date's amount about what is usual for its weekday, and for a rate its volume."""
    kinds: dict[int, list[Sums]] = {}
    is_daily = len(days) >= _TWO_WEEKS and (max(days) - min(days)).days < 2 * len(days)
    for day, sums in days.items():
        kinds.setdefault(day.weekday() * is_daily, []).append(sums)
    squares = 0.0
    for kind in kinds.values():
        whole = sum(kind, Sums())
        for sums in kind:
            usual = float(whole.amount) / len(kind) if is_total else (whole.rate or 0) * float(sums.volume)
            squares += (float(sums.amount) - usual) ** 2
    return squares / (len(days) - len(kinds))
