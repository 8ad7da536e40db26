"""Forecasting models, the rolling backtest that chooses among them, and the range that its errors imply."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special
from statsmodels.tsa.holtwinters import ExponentialSmoothing
from statsmodels.tsa.seasonal import seasonal_decompose
from statsmodels.tsa.stattools import acf

Values = NDArray[np.float64]

COVERAGE = 0.8
BLEND, NAIVE = "a blend of smoothing models", "the naive forecast"
_ORIGINS = 12
_FEWEST_TO_FIT = 5
_SEASONS_AVERAGED = 8
# A backtest has few origins, so one model must clearly beat the blend to be taken instead.
_MARGIN = 0.85
_BREAK_RATIO = 3
_RECENT = 3


@dataclass
class Fitted:
    model: str
    """Empty where nothing beat the naive forecast."""
    is_seasonal: bool
    """Whether the naive forecast repeats the last season, rather than the last period."""
    forecast: Values
    lower: Values
    upper: Values
    error: float
    """The backtest's absolute errors, as a share of the actual figures."""
    naive_error: float
    origins: int
    steps_tested: int
    break_at: int | None
    """The position of a recent period that is far from all that was expected of it."""


def fit(history: Values, season: int, horizon: int, sizes: Values) -> Fitted:
    """Each origin's forecast is made from the periods before it alone.

    `sizes` holds the relative length of every period, past and coming.
    """
    count = len(history)
    season = season if count >= season + 6 else 1

    def forecasts(origin: int, length: int) -> dict[str, Values]:
        evened = _forecasts(history[:origin] / sizes[:origin], season, length)
        naive = {NAIVE: np.resize(history[origin - season : origin], length)}
        return naive | {model: values * sizes[origin : origin + length] for model, values in evened.items()}

    reach = min(2 * max(horizon, min(season, 12), 6), count - max(_FEWEST_TO_FIT, season + 3))
    spaced = (round(1 + (reach - 1) * x**1.6) for x in np.linspace(0, 1, _ORIGINS))
    origins = sorted(count - back for back in {*range(1, _RECENT + 1), *spaced})
    lengths = [min(max(horizon, _RECENT), count - origin) for origin in origins]
    trials = list(map(forecasts, origins, lengths))
    steps = np.concatenate([np.arange(length) for length in lengths])
    actual = history[np.repeat(origins, lengths) + steps]
    predicted = {model: np.concatenate([trial[model] for trial in trials]) for model in trials[0]}
    size = np.abs(actual).sum() or 1.0
    errors = {model: float(np.abs(actual - values).sum() / size) for model, values in predicted.items()}
    margin = _MARGIN if errors[BLEND] < errors[NAIVE] else 1
    model = min(errors, key=lambda name: errors[name] * (margin if name == BLEND else 1))
    forecast = forecasts(count, horizon)[model]
    lower, upper = _range(forecast, actual, predicted[model], steps, len(origins))
    if history.min() >= 0:
        lower = np.maximum(lower, 0)
    misses = np.abs(actual - predicted[model])[steps == 0]
    break_at = _recent_break(misses, np.array(origins), history)
    tested = int(steps.max()) + 1
    return Fitted(
        "" if model == NAIVE else model,
        season > 1,
        forecast,
        lower,
        upper,
        errors[model],
        errors[NAIVE],
        len(origins),
        tested,
        break_at,
    )


def _forecasts(history: Values, season: int, horizon: int) -> dict[str, Values]:
    count, ahead = len(history), np.arange(horizon)
    is_positive = bool(history.min() > 0)
    pattern = _seasonal_pattern(history, season, is_positive)[np.arange(-count, horizon) % season]
    adjusted = history / pattern[:count] if is_positive else history - pattern[:count]
    slope, intercept = np.polyfit(np.arange(count), adjusted, 1)
    level, weight = _smoothed(adjusted, horizon, trend=False)
    trends = {
        # Theta is simple smoothing with half the long-run slope: Hyndman and Billah, 2003.
        "the Theta model": level + slope / 2 * (ahead + (1 - (1 - weight) ** count) / weight),
        "a damped trend": _smoothed(adjusted, horizon, trend=True)[0],
        "a straight trend": intercept + slope * (count + ahead),
    }
    models = {
        name: values * pattern[count:] if is_positive else values + pattern[count:]
        for name, values in trends.items()
    }
    naive, span = np.resize(history[-season:], horizon), min(season, count - season)
    growth = history[-span:].mean() - history[-season - span : -season].mean()
    grown = naive + growth / 2 * (1 + ahead // season)
    blend = 0.4 * models["the Theta model"] + 0.4 * models["a damped trend"] + 0.2 * grown
    models |= {"last season plus growth" if season > 1 else "the last period plus growth": grown}
    least = 0 if history.min() >= 0 else -np.inf
    return {name: np.maximum(values, least) for name, values in {BLEND: blend, **models}.items()}


def _seasonal_pattern(history: Values, season: int, is_positive: bool) -> Values:
    """Factors or offsets for the next periods; neutral unless the series repeats itself a season apart."""
    count = len(history)
    if season > 1 and count >= 2 * season and np.diff(history).std() > 0:
        levels, changes = (acf(values, nlags=season, fft=False) for values in (history, np.diff(history)))
        bound = 1.645 / np.sqrt(count)
        if changes[season] > bound or levels[season] > bound * np.sqrt(1 + 2 * np.sum(levels[1:season] ** 2)):
            model = "multiplicative" if is_positive else "additive"
            parts = seasonal_decompose(history[-_SEASONS_AVERAGED * season :], model=model, period=season)
            return np.asarray(parts.seasonal[-season:])
    return np.full(season, float(is_positive))


def _smoothed(values: Values, horizon: int, *, trend: bool) -> tuple[Values, float]:
    """Exponential smoothing's forecast, and the weight that it gives the latest period."""
    scale = np.abs(values).mean() or 1.0
    with warnings.catch_warnings():
        # A fit that stops short of the optimum is judged by the backtest like any other.
        warnings.simplefilter("ignore")
        fitted = ExponentialSmoothing(
            values / scale,
            trend="add" if trend else None,
            damped_trend=trend,
            initialization_method="heuristic" if len(values) >= 10 else "estimated",
        ).fit(use_brute=False)
        return fitted.forecast(horizon) * scale, max(fitted.params["smoothing_level"], 1e-3)


def _range(
    forecast: Values, actual: Values, predicted: Values, steps: NDArray[np.int64], origins: int
) -> tuple[Values, Values]:
    """The backtest's squared errors are taken to grow in a straight line with the distance ahead."""
    is_relative = min(actual.min(), predicted.min(), forecast.min()) > 0.05 * actual.mean() > 0
    errors = np.log(actual / predicted) if is_relative else actual - predicted
    (base, growth), _ = optimize.nnls(np.column_stack([np.ones(len(steps)), steps + 1]), errors**2)
    spread = np.sqrt(base + growth * np.arange(1, len(forecast) + 1))
    width = special.stdtrit(origins, (1 + COVERAGE) / 2) * spread
    if is_relative:
        return forecast * np.exp(-width), forecast * np.exp(width)
    return forecast - width, forecast + width


def _recent_break(misses: Values, origins: NDArray[np.int64], history: Values) -> int | None:
    is_recent = origins >= len(history) - _RECENT
    if is_recent.sum() > len(origins) / 2:
        return None
    worst = int(np.argmax(misses * is_recent))
    bar = max(_BREAK_RATIO * misses[~is_recent].max(), 0.15 * np.abs(history[-12:]).mean())
    return int(origins[worst]) if is_recent[worst] and misses[worst] > bar else None
