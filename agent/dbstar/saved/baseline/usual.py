"""How some days' figures stand against the days before them, allowing for weekdays, growth and noise.

A figure is odd only if it is both far outside the noise and large enough to be a fault. Counts and shares are
compared on scales (the square root, the arcsine) where the noise of counting is the same at any size.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence, Set
from statistics import fmean, median
from typing import NamedTuple

from dbstar.saved.baseline.figures import ROWS, Figures, Series, Signal

_PAST_DAYS = 84
_FEWEST_DAYS = 14
_LEVEL_DAYS = 14
_FEWEST_PERIODS = 5
# In standard deviations. A day has one count of rows, and many shares that could each be odd by chance.
_FEW_ROWS, _MANY_ROWS, _ODD_SHARE, _ODD_SCALE = 4.1, 4.8, 5.5, 5.5
_LOW_RATIO, _HIGH_RATIO = 0.72, 1.65
_SCALE_STEP = math.log(1.6)
_SHARE_STEP = 0.05
_VALUE_LEFT = 0.25
_STEADY_MEANS, _WILD_MEAN = 2, 3
_MAD_TO_SIGMA = 1.4826


class Look(NamedTuple):
    observed: float
    expected: float
    size: float
    """Signed, and comparable between days: the log of a ratio, or a difference of shares."""
    is_odd: bool
    is_doubtful: bool
    """Off by enough to suspect, which is enough where it only makes a check more lenient."""
    shortfall: float = 0
    """For a count that is low enough to be a fault, by how many standard deviations."""


def look(figures: Figures, signal: Signal, days: Sequence[int], faulty: Set[int]) -> Look | None:
    """At `days` taken together. `faulty` days teach nothing. None if the past is too short to tell."""
    faulty = frozenset(day for day in faulty if day < days[0])

    def compute() -> Look | None:
        if signal == ROWS:
            return _rows(figures, days, faulty)
        return {"scale": _scale, "sum": _mean}.get(signal.kind, _share)(figures, signal, days, faulty)

    return figures.once((signal, *days, faulty), compute)


def _past(figures: Figures, day: int, faulty: Set[int]) -> list[int]:
    """The latest days that have rows."""
    end = bisect_left(figures.days, day)
    days = figures.days[max(0, end - _PAST_DAYS - len(faulty)) : end]
    return [each for each in days if each not in faulty][-_PAST_DAYS:]


def _middle(values: Sequence[float]) -> float:
    """Nearly as steady as the mean, and unmoved by a holiday or two."""
    cut = (len(values) + 2) // 6
    return fmean(sorted(values)[cut : len(values) - cut])


def _spread(errors: Sequence[float]) -> float:
    cap = 3 * _MAD_TO_SIGMA * median(map(abs, errors))
    # A few errors understate the spread of all.
    return math.sqrt(fmean(min(abs(error), cap) ** 2 for error in errors)) * (1 + 4 / len(errors))


def _gap(count: float, expected: float) -> float:
    """Close to `count / expected - 1` while that is small."""
    return 2 * (math.sqrt(count + 0.375) - math.sqrt(expected + 0.375)) / math.sqrt(expected + 0.375)


def _rows(figures: Figures, days: Sequence[int], faulty: Set[int]) -> Look | None:
    rows, active = figures[ROWS], _past(figures, days[0], faulty)
    if len(active) < _FEWEST_PERIODS:
        return None
    start = max(active[0], active[-1] - _PAST_DAYS + 1)
    past = [day for day in range(start, active[-1] + 1) if day not in faulty]
    count = sum(rows.get(day, 0) for day in days)
    if sum(day >= start for day in active) < len(past) / 8:
        return _periodic_rows(count, [rows[day] for day in active[-12:]]) if count else None
    if len(past) < _FEWEST_DAYS:
        return None
    weekdays = [_middle([rows.get(d, 0) for d in past if d % 7 == n] or [0]) for n in range(7)]
    open_days = [day for day in past if weekdays[day % 7] > max(weekdays) / 20]
    levels = [rows.get(day, 0) / weekdays[day % 7] for day in open_days]
    if len(levels) < 2 * _FEWEST_PERIODS:
        return None
    errors, counting = [], []
    for place in range(min(_LEVEL_DAYS // 2, len(levels) // 3), len(levels)):
        then = _middle(levels[max(0, place - _LEVEL_DAYS) : place]) * weekdays[open_days[place] % 7]
        errors.append(_gap(rows.get(open_days[place], 0), then))
        counting.append(1 / (then + 0.375))
    expected = _middle(levels[-_LEVEL_DAYS:]) * sum(weekdays[day % 7] for day in days)
    # A quiet weekday is noisier than the rest by its counting, unless the table is steadier than chance.
    spread, chance = _spread(errors) ** 2, fmean(counting)
    variance = max(spread - chance, 0) + max(min(spread / chance, 1), 0.1) / (expected + 0.375)
    deviations, ratio = _gap(count, expected) / math.sqrt(variance), (count + 0.1) / (expected + 0.1)
    was_never_empty = all(day in rows for day in open_days) and expected >= 10
    is_low = ratio < _LOW_RATIO and (deviations < -_FEW_ROWS or (not count and was_never_empty))
    is_high = ratio > _HIGH_RATIO and deviations > _MANY_ROWS and expected >= 5
    is_doubtful, shortfall = ratio < 0.85 and deviations < -2.5, -deviations * (ratio < _LOW_RATIO)
    return Look(count, expected, math.log(ratio), is_low or is_high, is_doubtful, shortfall)


def _periodic_rows(count: float, past: Sequence[float]) -> Look:
    """For a table that has rows once a month, or now and then."""
    expected = median(past[-3:])
    spread = _spread([_gap(each, median(past)) for each in past])
    is_far = abs(_gap(count, expected)) > _MANY_ROWS * max(spread, 0.5 / math.sqrt(expected))
    is_odd = is_far and expected >= 5 and not _LOW_RATIO * min(past) < count < _HIGH_RATIO * max(past)
    return Look(count, expected, math.log(count / expected), is_odd, is_odd)


def _angle(share: float) -> float:
    return 2 * math.asin(math.sqrt(min(max(share, 0), 1)))


def _share(figures: Figures, signal: Signal, days: Sequence[int], faulty: Set[int]) -> Look | None:
    """A value, or a half of the day, is odd when it dwindles. Any other share is odd when it grows."""
    rows, series, past = figures[ROWS], figures[signal], _past(figures, days[0], faulty)
    total, count = (sum(each.get(day, 0) for day in days) for each in (rows, series))
    if not total or len(past) < _FEWEST_PERIODS:
        return None
    share, is_value = count / total, signal.kind in ("value", "hours")
    alike = [day for day in past if day % 7 == days[0] % 7]
    if is_value and len(days) == 1 and len(alike) >= 4:
        # A shop may close on Sundays.
        past = alike
    shares = [series.get(day, 0) / rows[day] for day in past]
    recent = past[-max(len(past) // 3, 4) :]
    usual = sum(series.get(day, 0) for day in recent) / sum(rows[day] for day in recent)
    if (share >= usual) if is_value else (share <= usual):
        return Look(share, usual, share - usual, False, False)
    errors = [(_angle(s) - _angle(usual)) * math.sqrt(rows[day]) for day, s in zip(past, shares, strict=True)]
    deviations = abs(_angle(share) - _angle(usual)) * math.sqrt(total) / max(_spread(errors), 1)
    full = sorted(s for day, s in zip(past, shares, strict=True) if rows[day] >= total / 3) or [usual]
    if is_value:
        is_large = share <= _VALUE_LEFT * min(full[len(full) // 20], usual) and full[len(full) // 20] > 0
    else:
        is_large = share >= max(full[-1 - len(full) // 20], usual) + _SHARE_STEP or share == 1 > usual + 0.1
    is_odd = is_large and deviations > _ODD_SHARE
    return Look(
        share, usual, share - usual, is_odd, deviations > 3.5 and abs(share - usual) > _SHARE_STEP / 2
    )


def counted(figures: Figures, column: str) -> Series:
    """Each day's values of a measure that are neither NULL nor zero."""

    def compute() -> Series:
        nulls, zeros = figures[Signal("null", column)], figures[Signal("zero", column)]
        counts = {day: n - nulls.get(day, 0) - zeros.get(day, 0) for day, n in figures[ROWS].items()}
        return {day: count for day, count in counts.items() if count > 0}

    return figures.once(("counted", column), compute)


def _scale(figures: Figures, signal: Signal, days: Sequence[int], faulty: Set[int]) -> Look | None:
    counts, logs = counted(figures, signal.column), figures[signal]
    past = [day for day in _past(figures, days[0], faulty) if day in counts]
    count = sum(counts.get(day, 0) for day in days)
    if not count or len(past) < _FEWEST_PERIODS:
        return None
    means = {day: logs.get(day, 0) / counts[day] for day in past}
    observed, overall = sum(logs.get(day, 0) for day in days) / count, median(means.values())
    shifts = [0.0] * 7
    if len(past) >= 3 * _FEWEST_DAYS and len(days) == 1:
        shifts = [_middle([means[d] for d in past if d % 7 == n] or [overall]) - overall for n in range(7)]
    levels = [means[day] - shifts[day % 7] for day in past]
    expected = _middle(levels[-_LEVEL_DAYS:]) + shifts[days[0] % 7]
    size, centre = observed - expected, median(levels)
    spread = _spread([level - centre for level in levels])
    noise = max(spread * math.sqrt(max(median(counts[day] for day in past) / count, 1 / len(days))), 0.02)
    is_odd = abs(size) > max(_SCALE_STEP, _ODD_SCALE * noise)
    # Wide noise can hide a new unit from that test, but not from the whole range of the past.
    is_odd = is_odd or (observed > max(means.values()) + math.log(4) and size > 3.5 * noise)
    if not is_odd and size > 3 * noise:
        # A part of a day in another unit moves the total far more than the typical value.
        sums = figures[Signal("sum", signal.column)]
        mean, highest = (
            sum(sums.get(d, 0) for d in days) / count,
            max(sums.get(d, 0) / counts[d] for d in past),
        )
        is_odd = mean > 4 * highest > 0
    return Look(math.exp(observed), math.exp(expected), size, is_odd, is_odd)


def _mean(figures: Figures, signal: Signal, days: Sequence[int], faulty: Set[int]) -> Look | None:
    """A few placeholders such as 9999 leave the typical value alone, but not a steady measure's mean."""
    counts, sums = counted(figures, signal.column), figures[signal]
    earlier = [day for day in _past(figures, days[0], faulty) if day in counts]
    past, count = [sums.get(day, 0) / counts[day] for day in earlier], sum(counts.get(day, 0) for day in days)
    if not count or len(past) < _FEWEST_DAYS or not 0 < min(past) <= max(past) < _STEADY_MEANS * median(past):
        return None
    mean, usual = sum(sums.get(day, 0) for day in days) / count, median(past)
    # On a thin day one ordinary large value does as much.
    is_whole = count >= median(counts[day] for day in earlier) / 3
    is_odd = is_whole and abs(mean) > _WILD_MEAN * max(past)
    return Look(mean, usual, math.log(abs(mean) / usual) if mean else 0, is_odd, is_odd)
