"""The ways in which a segment can move apart from the rest, each with a test against its usual noise.

Noise is how the segment varies from one day to the next, so rows that come in clumps don't mislead it.
"""

from __future__ import annotations

import math
import statistics
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from scipy import special

from dbstar.methods.change.segments import Cube, Segment, Side, Sums

_ENOUGH_DAYS = 20
_FEWEST_DAYS = 4
# How many days' worth of trust a segment's own noise is tempered with, from that of all segments.
_PRIOR_DAYS = 8
_MEDIAN_OF_CHI_SQUARED = 0.455
_CLEAR = 2.5
_LEAST_NOISE = 1e-18


class Lens(ABC):
    def __init__(self, cube: Cube) -> None:
        self._cube, whole = cube, cube.whole
        is_short = whole.before.days + whole.after.days < _ENOUGH_DAYS
        self._sides: list[Side] = ["before", "after", "earlier"] if is_short else ["before", "after"]
        self._freedom = sum(max(getattr(whole, side).days - 1, 0) for side in self._sides)

    @abstractmethod
    def gap(self, segment: Segment, rest: Segment) -> float:
        """How differently the two moved, in standard errors if the noise were one."""

    @abstractmethod
    def _scatter(self, own: Sums, whole: Sums) -> tuple[float, float, int]:
        """A side's squared daily residuals, their expected sum if the noise is one, and their number."""

    @abstractmethod
    def _figure(self, sums: Sums) -> float: ...

    @abstractmethod
    def _variance(self, segment: Segment, growth: float) -> float:
        """That of its figure after, less `growth` times its figure before, if the noise is one."""

    def strength(self, segment: Segment, rest: Segment) -> float:
        """For ranking: every segment is held to the same noise, so that none wins by a quiet month."""
        return self.gap(segment, rest) ** 2 / self._common[0]

    def chance(self, segment: Segment, rest: Segment, *, by_the_past: bool = False) -> float:
        """The chance of so wide a gap. `by_the_past` keeps the later period's upheaval out of the noise."""
        sides = [side for side in self._sides if not (by_the_past and side == "after")]
        common, trust = self._common
        own, freedom = self._noise(self._cube.segments[segment.key], sides)
        noise = (trust * common + freedom * own) / (trust + freedom)
        noise = max(noise, common) if by_the_past else noise
        return float(2 * special.stdtr(trust + freedom, -abs(self.gap(segment, rest)) / math.sqrt(noise)))

    def _noise(self, segment: Segment, sides: Sequence[Side]) -> tuple[float, int]:
        parts = [self._scatter(getattr(segment, side), getattr(self._cube.whole, side)) for side in sides]
        squares, expected, freedom = map(sum, zip(*parts, strict=True))
        return (max(squares, 0) / expected, int(freedom)) if expected > 0 else (0.0, 0)

    @cached_property
    def _common(self) -> tuple[float, int]:
        """The noise of a typical segment, and how many days' worth of trust it has."""
        segments = self._cube.segments.values()
        noises = [self._noise(segment, self._sides) for segment in segments if len(segment.key) == 1]
        known = [noise for noise, freedom in noises if freedom]
        if known and self._freedom >= _FEWEST_DAYS:
            return max(statistics.median(known), _LEAST_NOISE), _PRIOR_DAYS
        # With a figure or two for each period, all that is left is how alike most segments moved.
        moved = [(s, self._figure(s.before), self._figure(s.after)) for s in segments]
        moved = [(segment, before, after) for segment, before, after in moved if before and after]
        if len(moved) < 3:
            return math.inf, 1
        growth = statistics.median(after / before for _, before, after in moved)
        misses = [(after - growth * before) ** 2 / self._variance(s, growth) for s, before, after in moved]
        return max(statistics.median(misses) / _MEDIAN_OF_CHI_SQUARED, _LEAST_NOISE), len(moved) // 3 + 1

    @property
    def is_blind(self) -> bool:
        return math.isinf(self._common[0])


class Share(Lens):
    """The segment's share of the amount, or of the volume, changed."""

    def __init__(self, cube: Cube, of: Literal["amount", "volume"]) -> None:
        super().__init__(cube)
        self.of = of

    def _figure(self, sums: Sums) -> float:
        return float(getattr(sums, self.of))

    def gap(self, segment: Segment, rest: Segment) -> float:
        own = [self._figure(segment.before), self._figure(segment.after)]
        totals = [own[0] + self._figure(rest.before), own[1] + self._figure(rest.after)]
        if totals[0] * totals[1] <= 0:
            return 0.0
        share = sum(own) / sum(totals)
        variance = abs(share * (1 - share)) * (1 / abs(totals[0]) + 1 / abs(totals[1]))
        return (own[1] / totals[1] - own[0] / totals[0]) / math.sqrt(variance) if variance > 0 else 0.0

    def _scatter(self, own: Sums, whole: Sums) -> tuple[float, float, int]:
        total = self._figure(whole)
        if not total or whole.days < 2 or not own.days:
            return 0.0, 0.0, 0
        share, squared, by_all = self._figure(own) / total, f"{self.of}_squared", f"{self.of}_by_all"
        squares = (
            getattr(own, squared) - 2 * share * getattr(own, by_all) + share**2 * getattr(whole, squared)
        )
        expected = abs(total * share * (1 - share)) * (1 - 1 / whole.days)
        return squares, expected, min(own.days, whole.days - 1)

    def _variance(self, segment: Segment, growth: float) -> float:
        return abs(self._figure(segment.after)) + growth**2 * abs(self._figure(segment.before))


class Rate(Lens):
    """The segment's amount for each unit of volume changed."""

    def _figure(self, sums: Sums) -> float:
        return sums.rate or 0.0

    def gap(self, segment: Segment, rest: Segment) -> float:
        whole, own = self._cube.whole, self._cube.segments[segment.key]
        # An average of a few days' rows is too far from normal to be tested.
        is_thin = min(own.before.days, own.after.days) < min(
            _FEWEST_DAYS, whole.before.days, whole.after.days
        )
        if is_thin or not all(
            side.volume > 0 for each in (segment, rest) for side in (each.before, each.after)
        ):
            return 0.0
        return own_rate_change(segment, rest) / math.sqrt(
            self._variance(segment, 1) + self._variance(rest, 1)
        )

    def standing(self, segment: Segment, rest: Segment) -> float:
        """How far its rate is above the rest's, over both periods; nought if that could well be chance."""
        own, others = segment.before + segment.after, rest.before + rest.after
        if own.rate is None or others.rate is None:
            return 0.0
        variance = self._common[0] * (1 / abs(float(own.volume)) + 1 / abs(float(others.volume)))
        return own.rate - others.rate if (own.rate - others.rate) ** 2 > _CLEAR**2 * variance else 0.0

    def _scatter(self, own: Sums, whole: Sums) -> tuple[float, float, int]:
        if own.rate is None or own.days < 2:
            return 0.0, 0.0, 0
        squares = own.amount_squared - 2 * own.rate * own.amount_by_volume + own.rate**2 * own.volume_squared
        return squares, abs(float(own.volume)) * (1 - 1 / own.days), own.days - 1

    def _variance(self, segment: Segment, growth: float) -> float:
        return 1 / abs(float(segment.after.volume)) + growth**2 / abs(float(segment.before.volume))


def own_rate_change(segment: Segment, rest: Segment) -> float:
    """What is left of it once the rest's is allowed for, whether that is a sum or a factor."""
    before, after, rest_before, rest_after = (
        segment.before.rate,
        segment.after.rate,
        rest.before.rate,
        rest.after.rate,
    )
    if before is None or after is None or rest_before is None or rest_after is None:
        return 0.0
    expected = [before + rest_after - rest_before]
    expected += [before * rest_after / rest_before] if rest_before * rest_after > 0 else []
    return after - min(max(after, min(expected)), max(expected))
