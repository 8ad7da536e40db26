"""The periods that a trend and a season can't account for."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

Values = NDArray[np.float64]
Mask = NDArray[np.bool_]

# The chance of any flag among the periods asked about, if none is unusual.
FALSE_ALARMS = 0.05
# An alert asks about one period at every run, so no period is held to a looser standard than this.
_LOOSEST = 0.005
_MOST_SUSPECTS = 20
_COST_OF_AN_OUTLIER = 12
_SMALLEST_DEPARTURE = 0.02
_MOST_STEPS, _COST_OF_A_STEP, _FEWEST_FOR_STEPS = 4, 20, 20
# A new level is the ordinary one once it has lasted this many periods, by the length of the season.
_SETTLES = {7: 21, 52: 8, 12: 6}
_UNDONE = 1 / 3


@dataclass
class Expectation:
    value: float
    expected: float
    lower: float
    upper: float

    @property
    def is_unusual(self) -> bool:
        return not self.lower <= self.value <= self.upper


def expectations(
    figures: Sequence[float | None], season: int, asked: Collection[int], comparisons: int
) -> dict[int, Expectation]:
    """What each period's figure should have been, judged from all the others that aren't unusual."""
    times = np.array([at for at, figure in enumerate(figures) if figure is not None])
    values = np.array([figure for figure in figures if figure is not None], dtype=float)
    fit = min((_Fit(times, scale, season) for scale in _scales(values)), key=lambda each: each.misfit)
    strict = min(FALSE_ALARMS / len(values), _LOOSEST)
    centre, spread, freedom = fit.judgements(fit.ordinary(strict), _SETTLES.get(season, 3))
    found, least = {}, 1.0 if np.all(values == values.round()) else 1e-9 * np.abs(values).max()
    for row, at in enumerate(map(int, times)):
        chance = min(FALSE_ALARMS / comparisons, _LOOSEST) if at in asked else strict
        width = special.stdtrit(freedom, 1 - chance / 2) * spread[row]
        expected, lower, upper = map(float, fit.back(centre[row] + np.array([0, -width, width])))
        # Without noise, any rounding would be significant.
        margin = max(_SMALLEST_DEPARTURE * abs(expected), least)
        found[at] = Expectation(
            values[row], expected, min(lower, expected - margin), max(upper, expected + margin)
        )
    return found


class _Scale(NamedTuple):
    values: Values
    back: Callable[[Values], Values]
    log_slope: Values
    """Of the transformation at each figure, which makes fits on different scales comparable."""


def _scales(values: Values) -> Iterator[_Scale]:
    """Noise may be even as it stands, or grow with the figure, or with its square root as a count's does."""
    yield _Scale(values, lambda x: x, np.zeros(len(values)))
    if values.min() >= 0 and values.any():
        small = np.median(values[values > 0]) / 20
        shift = small * (values.min() < small)
        logs, roots = np.log(values + shift), np.sqrt(values + shift)
        yield _Scale(logs, lambda x: np.maximum(np.exp(x) - shift, 0), -logs)
        yield _Scale(roots, lambda x: np.maximum(np.maximum(x, 0) ** 2 - shift, 0), -np.log(2 * roots))


class _Fit:
    """A regression on a bending trend, any steps and the season. Suspects are removed one at a time."""

    def __init__(self, times: NDArray[np.int64], scale: _Scale, season: int) -> None:
        values, self.back, self._log_slope = scale
        self._values, self._least_variance = values, (1e-7 * np.abs(values).max() or 1e-12) ** 2
        self._designs = list(_designs(times, season))
        self._steps: list[int] = []
        kept = np.ones(len(values), dtype=bool)
        self._add_steps(kept)
        kept = self._set_aside()
        # A large outlier hides a step.
        if not kept.all() and self._add_steps(kept):
            kept = self._set_aside()
        self._design = self._best_design(kept)
        # Each figure set aside costs as much as one that was only just not.
        self.misfit = (
            self._criterion(self._design, kept) * len(values) / kept.sum()
            + _COST_OF_AN_OUTLIER * (~kept).sum()
            + _COST_OF_A_STEP * len(self._steps)
        )

    def _set_aside(self) -> Mask:
        kept = np.ones(len(self._values), dtype=bool)
        self._suspects: list[tuple[int, float]] = []
        self._design = self._best_design(kept)
        for _ in range(min(max(len(kept) // 10, 1), _MOST_SUSPECTS)):
            self._suspects.append(self._worst(kept))
            kept[self._suspects[-1][0]] = False
        return self.ordinary(FALSE_ALARMS / len(kept))

    def _add_steps(self, kept: Mask) -> bool:
        """Without them the trend would bend to meet a step, and make the periods before it look odd."""
        known, rows = len(self._steps), np.arange(len(kept))
        while len(self._steps) < _MOST_STEPS and len(kept) >= _FEWEST_FOR_STEPS:
            trials = ((self._likeliest_step(design, kept), design) for design in self._designs)
            best, at = min((self._criterion(np.column_stack([d, rows >= at]), kept), at) for at, d in trials)
            if not at or best + _COST_OF_A_STEP > self._criterion(self._best_design(kept), kept):
                break
            self._steps.append(at)
            self._designs = [np.column_stack([design, rows >= at]) for design in self._designs]
        return len(self._steps) > known

    def _likeliest_step(self, design: Values, kept: Mask) -> int:
        def from_each(terms: Values) -> Values:
            return np.cumsum(terms[::-1], axis=0)[::-1]

        tails, counts = from_each(design * kept[:, None]), from_each(kept.astype(float))
        unexplained = counts - np.sum(tails @ _inverse(design[kept]) * tails, axis=1)
        gains = from_each(self._solve(design, kept)[0] * kept) ** 2 / np.maximum(unexplained, 1e-6)
        return int(np.argmax(gains * ((counts > 1) & (counts < counts[0] - 1) & (unexplained > 0.1))))

    def judgements(self, kept: Mask, settles: int) -> tuple[Values, Values, int]:
        """As `predictions`, but by the level before a step where that begins, is young, or is undone."""
        centre, spread, freedom = self.predictions(kept)
        design, inverse = self._design, _inverse(self._design[kept])
        weights = inverse @ design[kept].T @ self._values[kept]
        residuals = (self._values - design @ weights)[kept]
        noise = max(float(residuals @ residuals) / (freedom + 1), self._least_variance)
        steps = sorted((at, place - len(self._steps)) for place, at in enumerate(self._steps))
        passing: list[int] = []
        for (at, column), (end, following) in itertools.pairwise([*steps, (len(kept), 0)]):
            passing.append(column)
            size = weights[passing].sum()
            if abs(size) < _UNDONE * np.abs(weights[passing]).max():
                passing = []
                continue
            is_undone = following and abs(size + weights[following]) < _UNDONE * abs(size)
            is_passing = end - at < settles or is_undone
            rows = slice(at, end if is_passing else at + 1)
            as_before = design[rows].copy()
            as_before[:, passing] = 0
            centre[rows] = as_before @ weights
            spread[rows] = np.sqrt(noise * (1 + np.sum(as_before @ inverse * as_before, axis=1)))
            passing = passing if is_passing else []
        return centre, spread, freedom

    def ordinary(self, chance: float) -> Mask:
        """As in Rosner's test, outliers can hide each other, so all up to the last significant one go."""
        kept = np.ones(len(self._values), dtype=bool)
        last = max((turn for turn, (_, p) in enumerate(self._suspects, 1) if p < chance / turn**2), default=0)
        kept[[row for row, _ in self._suspects[:last]]] = False
        return kept

    def predictions(self, kept: Mask) -> tuple[Values, Values, int]:
        """Each period's prediction from the other kept ones, its standard error, and their freedom."""
        residuals, leverage, rank = self._solve(self._design, kept)
        freedom, squares = max(int(kept.sum()) - rank - 1, 1), float(np.sum(residuals[kept] ** 2))
        inflation = np.where(kept, 1 / np.maximum(1 - leverage, 1e-6), 1 + leverage)
        misses = np.where(kept, residuals * inflation, residuals)
        variance = np.where(kept, (squares - residuals * misses) / freedom, squares / (freedom + 1))
        return self._values - misses, np.sqrt(np.maximum(variance, self._least_variance) * inflation), freedom

    def _worst(self, kept: Mask) -> tuple[int, float]:
        centre, spread, freedom = self.predictions(kept)
        scores = np.abs(self._values - centre) / spread * kept
        # Of two years that disagree, each makes the other look odd; the one further from the trend is.
        rivals = scores >= scores.max() * (1 - 1e-6)
        row = int(np.argmax(np.where(rivals, np.abs(self._solve(self._designs[0], kept)[0]), -1)))
        return row, float(2 * special.stdtr(freedom, -scores[row]))

    def _best_design(self, kept: Mask) -> Values:
        return min(self._designs, key=lambda design: self._criterion(design, kept))

    def _criterion(self, design: Values, kept: Mask) -> float:
        """Schwarz's, in the figures' own units, with the small-sample correction."""
        residuals, _, rank = self._solve(design, kept)
        count = int(kept.sum())
        variance = max(float(np.mean(residuals[kept] ** 2)), self._least_variance)
        penalty = rank * np.log(count) + 2 * rank * (rank + 1) / max(count - rank - 1, 1)
        return float(count * np.log(variance) - 2 * self._log_slope[kept].sum() + penalty)

    def _solve(self, design: Values, kept: Mask) -> tuple[Values, Values, int]:
        """Residuals and leverages of every period, from a fit to the kept ones; and the fit's rank."""
        known = design[kept]
        projection = design @ _inverse(known)
        leverage = np.sum(projection * design, axis=1)
        return (
            self._values - projection @ (known.T @ self._values[kept]),
            leverage,
            round(leverage[kept].sum()),
        )


def _inverse(design: Values) -> Values:
    return np.asarray(np.linalg.pinv(design.T @ design, rcond=1e-12, hermitian=True))


def _designs(times: NDArray[np.int64], season: int) -> Iterator[Values]:
    """Ever shorter straight pieces, with no season, a smooth one, or a level for each of its periods."""
    count, angles = len(times), 2 * np.pi * times / season
    seasons = [np.empty((count, 0))]
    if season >= 12 and count >= 1.5 * season:
        seasons.append(np.column_stack([wave(k * angles) for k in (1, 2) for wave in (np.sin, np.cos)]))
    if season > 1 and count >= 2 * season:
        seasons.append((times[:, None] % season == np.arange(1, season)).astype(float))
    for pieces in (1, 2, 4, 8, 16, 32):
        if pieces == 1 or count / pieces >= max(10, min(season * 2, 14)):
            knots = np.linspace(times[0], times[-1], pieces + 1)
            trend = np.column_stack([np.interp(times, knots, unit) for unit in np.eye(pieces + 1)])
            yield from (np.hstack([trend, pattern]) for pattern in seasons)
