"""Two groups' difference, its interval and its p-value, from counts and moments alone."""

from __future__ import annotations

import math
from dataclasses import dataclass

from scipy import stats
from statsmodels.stats import proportion

from dbstar.methods.base import Row

CONFIDENCE = 0.95


@dataclass
class Group:
    name: str
    rows: int
    amount: float
    volume: float
    variance: float
    """Of `figure`, from how the rows vary."""

    @classmethod
    def of(cls, row: Row) -> Group:
        rows, amount, volume = int(row["row_count"]), float(row["amount"]), float(row["volume"])
        figure = amount / volume
        moments = (float(row.get(name) or 0) for name in ("amount_variance", "covariance", "volume_variance"))
        of_amount, of_both, of_volume = moments
        # The delta method, which for a mean is just the rows' variance over their number.
        variance = (of_amount - 2 * figure * of_both + figure**2 * of_volume) * rows / volume**2
        return cls(row["group_name"], rows, amount, volume, max(variance, 0.0))

    @property
    def figure(self) -> float:
        return self.amount / self.volume


@dataclass
class Difference:
    one: Group
    other: Group
    lower: float
    upper: float
    p_value: float

    @property
    def size(self) -> float:
        return self.one.figure - self.other.figure


def between_means(one: Group, other: Group) -> Difference:
    """Welch's test, which lets the groups' spreads differ."""
    size, variance = one.figure - other.figure, one.variance + other.variance
    if not variance:
        return Difference(one, other, size, size, float(not size))
    freedom = 1 / sum((group.variance / variance) ** 2 / (group.rows - 1) for group in (one, other))
    width = float(stats.t.ppf((1 + CONFIDENCE) / 2, freedom)) * math.sqrt(variance)
    p_value = float(2 * stats.t.sf(abs(size) / math.sqrt(variance), freedom))
    return Difference(one, other, size - width, size + width, p_value)


def between_shares(one: Group, other: Group) -> Difference:
    """The pooled z-test, with Newcombe's interval, which holds even near nought and one."""
    lower, upper = proportion.confint_proportions_2indep(
        one.amount, one.volume, other.amount, other.volume, method="newcomb", alpha=1 - CONFIDENCE
    )
    if one.figure == other.figure:
        return Difference(one, other, float(lower), float(upper), 1.0)
    _, p_value = proportion.proportions_ztest([one.amount, other.amount], [one.volume, other.volume])
    return Difference(one, other, float(lower), float(upper), float(p_value))


def within_segments(pairs: list[tuple[Group, Group]]) -> tuple[float, float]:
    """The difference with the segments held equal, by Mantel-Haenszel weights, and its standard error."""
    weights = [one.volume * other.volume / (one.volume + other.volume) for one, other in pairs]
    weighted = list(zip(weights, pairs, strict=True))
    size = sum(weight * (one.figure - other.figure) for weight, (one, other) in weighted)
    variance = sum(weight**2 * (one.variance + other.variance) for weight, (one, other) in weighted)
    return size / sum(weights), math.sqrt(variance) / sum(weights)
