"""Finds the segments that are each a large part of a change, and apart from the rest beyond chance."""

from __future__ import annotations

import dataclasses
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from dbstar.methods.change.lenses import Lens, Rate, Share, own_rate_change
from dbstar.methods.change.segments import Cube, Key, Segment
from dbstar.methods.change.wording import Verdict

MOST_NAMED = 4
# The chance of naming any segment by accident, spread over all the segments of one value or of two.
_FALSE_BLAME = {1: 0.04, 2: 0.02}
# A change within the later period swells its noise, so the earlier days' is tried too. One large row passes
# that test too easily, so its bar is higher, and far higher for amounts.
_SUDDEN = {"volume": 0.1, "amount": 1e-6}
_FEWEST_DAYS = 5
_TIE = 1e-9
_NEAR_MISS = 0.02
_SMALLEST_PART = 0.2
_SMALLEST_FURTHER_PART = 0.1
# A pair is chosen from many more candidates, and must be clearly sharper than a single value.
_PAIR_FACTOR, _PAIR_COST = 0.9, 3
# Where the other values of a dimension swing this far the other way, rows were only labelled differently.
_SWING = 1.35
# Of a category with two values, each is as far ahead as the other is behind, and neither lags.
_LAGGING = 1.15
# Times the size of the rest.
_NEARLY_ALL = 4


@dataclass
class Cause:
    segment: Segment
    """Less what it shares with those named before it."""
    overlaps: bool
    strength: float = 0.0


@dataclass
class _Lead:
    cause: Cause
    strength: float
    effect: float


def change_in(segment: Segment, is_total: bool) -> float:
    if is_total:
        return float(segment.after.amount - segment.before.amount)
    return (segment.after.rate or 0.0) - (segment.before.rate or 0.0)


class Search:
    def __init__(self, cube: Cube, *, is_total: bool, has_volume: bool, against: bool = False) -> None:
        """With `against`, the search is for segments that moved the other way from the whole."""
        self._cube, self._is_total = cube, is_total
        self._change = change_in(cube.whole, is_total) * (-1 if against else 1)
        self._direction = math.copysign(1, self._change)
        amounts = [day.amount for day in cube.days.values()]
        # Shares of a total mean nothing where gains and losses cancel.
        self._has_shares = min(amounts) >= 0 or max(amounts) <= 0
        self._lenses: list[Lens] = [Share(cube, "amount")] if is_total and self._has_shares else []
        self._rate = Rate(cube)
        if has_volume or not self._lenses:
            self._lenses += [Share(cube, "volume"), self._rate]
        self.has_near_miss = False
        """Whether some segment would be a large part of the change, and fell only just short of proof."""
        self._sizes = Counter(frozenset(at for at, _ in key) for key in cube.segments)
        self._relabelled = {
            value for key, segment in cube.segments.items() if self._is_relabelled(segment) for value in key
        }

    @property
    def is_blind(self) -> bool:
        """Whether there is nothing to measure noise by."""
        return all(lens.is_blind for lens in self._lenses)

    def causes(self) -> list[Cause]:
        found: list[Cause] = []
        remainder, largest = self._cube.whole, 0.0
        while self._change and len(found) < MOST_NAMED:
            least = _SMALLEST_FURTHER_PART if found else _SMALLEST_PART
            if found and change_in(remainder, self._is_total) / self._change < _SMALLEST_PART:
                # The change is accounted for, but others may have fallen as far behind while the rest grew.
                least = max(largest / 2, _SMALLEST_PART)
            candidates = list(self._outside(found))
            leads = [
                lead for lens in self._lenses if (lead := self._best(lens, candidates, remainder, least))
            ]
            if not leads:
                break
            # A total's lenses see one cause, and the sharpest places it best. A rate's see different ones.
            best = max(leads, key=lambda lead: lead.strength if self._is_total else lead.effect)
            found.append(dataclasses.replace(best.cause, strength=best.strength))
            remainder, largest = remainder - best.cause.segment, max(largest, best.effect)
        return found

    def _best(self, lens: Lens, candidates: list[Cause], remainder: Segment, least: float) -> _Lead | None:
        best = None
        for cause in [] if lens.is_blind else candidates:
            segment, rest = cause.segment, remainder - cause.segment
            effect = self._effect(lens, segment, rest) / self._change
            if effect < least or self._is_most_of_a_broad_change(segment, rest):
                continue
            if not self._is_beyond_chance(lens, segment, rest):
                self.has_near_miss |= len(segment.key) == 1 and lens.chance(segment, rest) < _NEAR_MISS
                continue
            if self._is_flattered(lens, segment, remainder, candidates, least):
                continue
            strength = lens.strength(segment, self._held_still(lens, rest))
            if len(segment.key) > 1:
                strength = strength * _PAIR_FACTOR - _PAIR_COST
            if best is None or strength - best.strength > _TIE * abs(strength):
                best = _Lead(cause, strength, effect)
        return best

    def _is_most_of_a_broad_change(self, segment: Segment, rest: Segment) -> bool:
        """A segment that is nearly everything accounts for any change, so the rest must have kept still."""
        if not rest.before.volume or segment.before.volume < _NEARLY_ALL * rest.before.volume:
            return False
        own, others = (
            float(each.before.amount) if self._is_total else each.before.rate for each in (segment, rest)
        )
        moved = change_in(segment, self._is_total)
        return bool(
            own and others and moved and change_in(rest, self._is_total) / others / (moved / own) > 0.5
        )

    def _is_flattered(
        self, lens: Lens, segment: Segment, remainder: Segment, candidates: list[Cause], least: float
    ) -> bool:
        """Whether it stands out only because another value of its category lagged behind the rest."""
        rest, places = remainder - segment, dict(segment.key)
        gap = lens.gap(segment, rest)
        for other in (cause.segment for cause in candidates if len(cause.segment.key) == 1):
            ((at, value),) = other.key
            if places.get(at, value) == value or lens.gap(other, remainder - other) / gap > -_LAGGING:
                continue
            fair = rest - other
            is_large = self._effect(lens, segment, fair) / self._change >= least
            if not (is_large and self._is_beyond_chance(lens, segment, fair)):
                return True
        return False

    def _is_beyond_chance(self, lens: Lens, segment: Segment, rest: Segment) -> bool:
        """Each dimension or pair has an equal part of the risk, however many values it has."""
        level, dimensions = len(segment.key), frozenset(at for at, _ in segment.key)
        ways = sum(len(each) == level for each in self._sizes)
        bar = _FALSE_BLAME[level] / ways / self._sizes[dimensions] / len(self._lenses)
        sudden = _SUDDEN["volume" if isinstance(lens, Share) and lens.of == "volume" else "amount"]
        return lens.chance(segment, rest) < bar or lens.chance(segment, rest, by_the_past=True) < bar * sudden

    def _effect(self, lens: Lens, segment: Segment, rest: Segment) -> float:
        """The part of the change that would be gone had the segment moved like the rest."""
        before, after = float(segment.before.volume), float(segment.after.volume)
        volumes = before + float(rest.before.volume), after + float(rest.after.volume)
        if not all(volumes):
            return 0.0
        if self._is_total:
            own, others = change_in(segment, True), change_in(rest, True)
            size = "amount" if self._has_shares else "volume"
            mine, theirs = (float(getattr(each.before, size)) for each in (segment, rest))
            if not theirs:
                return 0.0
            return own - (others * mine / theirs if others * self._direction > 0 else 0)
        whole = self._cube.whole
        if isinstance(lens, Rate):
            weight = (before / float(whole.before.volume) + after / float(whole.after.volume)) / 2
            return weight * own_rate_change(segment, self._held_still(lens, rest))
        # A shift in the mix is one side's gain and the other's loss; it is put down to the one that moved.
        rest_before, rest_after = volumes[0] - before, volumes[1] - after
        if abs(after - before) * rest_before < abs(rest_after - rest_before) * before:
            return 0.0
        return (after / volumes[1] - before / volumes[0]) * self._rate.standing(segment, rest)

    def _held_still(self, lens: Lens, rest: Segment) -> Segment:
        """A segment gets no credit for a fall because the rest rose."""
        if not self._is_total and isinstance(lens, Share):
            return rest
        is_opposed = change_in(rest, not isinstance(lens, Rate)) * self._direction < 0
        return dataclasses.replace(rest, after=rest.before) if is_opposed else rest

    def _is_relabelled(self, segment: Segment) -> bool:
        """As when recent invoices are still `open`, so that `paid` seems to fall."""
        if len(segment.key) > 1 or not self._is_total:
            return False
        rest = self._cube.whole - segment
        moved, offset = (float(each.after.volume - each.before.volume) for each in (segment, rest))
        smaller, larger = sorted(float(side.volume) for side in (rest.before, rest.after))
        is_offset = moved * offset < 0 and abs(offset) > abs(moved) / 5
        return is_offset and change_in(rest, True) * self._direction < 0 and larger > _SWING * smaller

    def _outside(self, named: list[Cause]) -> Iterator[Cause]:
        """Each segment less those named, where the sums tell what they share."""
        keys = [cause.segment.key for cause in named]
        # Of two names for the same rows, the earlier dimension's wins.
        for key, segment in sorted(self._cube.segments.items(), key=lambda item: sorted(item[0])):
            shared = [key | other for other in keys if not _are_disjoint(key, other)]
            if key in shared or not self._relabelled.isdisjoint(key):
                continue
            is_known = all(each in self._cube.segments for each in shared)
            if is_known and all(_are_disjoint(a, b) for at, a in enumerate(shared) for b in shared[:at]):
                for each in shared:
                    segment -= self._cube.segments[each]
                yield Cause(segment, bool(shared))


class Found(NamedTuple):
    causes: list[Cause]
    verdict: Verdict


def search(cube: Cube, *, is_total: bool, has_volume: bool, is_noise: bool, is_unexpected: bool) -> Found:
    """The last two say that the whole hardly moved, or went the other way from what was asked about."""
    along = Search(cube, is_total=is_total, has_volume=has_volume)
    if not cube.segments or along.is_blind:
        return Found([], "blind")
    causes = along.causes()
    # Where the whole has hardly moved, its direction is an accident that may hide a segment's real change.
    opposed = (
        Search(cube, is_total=is_total, has_volume=has_volume, against=True).causes()
        if is_noise or is_unexpected
        else []
    )
    if opposed and (not causes or opposed[0].strength > causes[0].strength):
        causes = opposed
    if causes:
        return Found(causes, "named")
    return Found([], "noise" if is_noise else "unclear" if along.has_near_miss else "broad")


def _are_disjoint(one: Key, other: Key) -> bool:
    both = one | other
    return len(dict(both)) < len(both)
