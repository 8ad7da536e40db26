"""What goes with it: correlation and least squares, from the warehouse's means and covariances."""

from __future__ import annotations

import datetime as dt
import itertools
import math
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from dbstar.answer.method import ChartPoint
from dbstar.methods import independence
from dbstar.methods.base import SIGNIFICANCE, Method, Outcome, Row, Source, Unfit, p_reference, words
from dbstar.present.wording.template import literal

MOST_PREDICTORS, MOST_HELD = 12, 3
_ROWS_PER_TERM = 10
_LARGEST_INFLUENCE = 0.5
_LARGEST_INFLATION = 10
_STRETCHES = 10
_STRONG_TREND = 0.6
_NAMED = 3
_ROUNDING = 1e-9
_NOT_CAUSE = " That is an association, and doesn't show that one drives the other."


class _Association(Method):
    value: str = Field(description="The numeric column to explain.")
    predictors: list[str] = Field(min_length=1, max_length=MOST_PREDICTORS, description="Numeric columns.")
    units: list[str] = Field(
        default=[], max_length=3, description="Keys that several rows may share, as a customer's."
    )
    time: str | None = Field(
        default=None, description="Where the rows are a series, its date: neighbours are alike."
    )

    @model_validator(mode="after")
    def _are_distinct(self) -> Self:
        if len({name.lower() for name in self._variables}) < len(self._variables):
            raise ValueError("`value` and the `predictors` must all be different columns")
        return self

    @property
    def _variables(self) -> list[str]:
        return [self.value, *self.predictors]

    def plain_figure(self, source: Source, now: dt.datetime) -> str:
        # A predictor that belongs to a customer is meant to repeat for each of their rows, so it is left out.
        return f"SELECT AVG({source.number(self.value)}) AS figure FROM {source.name}"

    def _observed(self, source: Source) -> list[str]:
        return [f"{source.number(name)} AS x_{at}" for at, name in enumerate(self._variables)]

    def _counts(self) -> str:
        return "COUNT(*) AS row_count"

    def aggregate(self, source: Source, now: dt.datetime) -> str:
        places, selected = range(len(self._variables)), self._observed(source)
        units = [source.column(name) for name in self.units]
        if self.time:
            # Stretches of consecutive rows stand in for units.
            units.append(f"NTILE({_STRETCHES}) OVER (ORDER BY {source.column(self.time)})")
        selected += [f"{sql} AS unit_{at}" for at, sql in enumerate(units)]
        known = " AND ".join(f"{source.column(name)} IS NOT NULL" for name in self._variables)
        moments = [f"AVG(x_{i}) AS mean_{i}, MIN(x_{i}) AS least_{i}, MAX(x_{i}) AS most_{i}" for i in places]
        # Covariances keep their digits where raw sums of squares would cancel.
        moments += [
            f"COVAR_POP(x_{i}, x_{j}) AS covariance_{i}_{j}"
            for i, j in itertools.combinations_with_replacement(places, 2)
        ]
        moments += [f"CORR(x_{i}, unit_{len(units) - 1}) AS trend_{i}" for i in places if self.time]
        # Each row's pull on a slope: its distance from the mean, times what the slope leaves unexplained.
        scores = {
            f"score_{i}": f"(x_{i} - mean_{i}) * (x_0 - mean_0 - (x_{i} - mean_{i}) * covariance_0_{i} "
            f"/ NULLIF(covariance_{i}_{i}, 0))"
            for i in places[1:]
        }
        scored = [
            *(f"unit_{at}" for at in range(len(units))),
            *(f"x_{i}" for i in places[1:]),
            *(f"{s} AS {n}" for n, s in scores.items()),
        ]
        clusters = independence.joins(len(units), list(scores))
        return (
            f"WITH observed AS (SELECT {', '.join(selected)} FROM {source.name} WHERE {known}), "
            f"moments AS (SELECT {self._counts()}, {', '.join(moments)} FROM observed)"
            + f", scores AS (SELECT {', '.join(scored)} FROM observed CROSS JOIN moments)" * bool(units)
            + f" SELECT * FROM moments{clusters}"
        )

    def _covariances(self, row: Row, outcome: Outcome, terms: int) -> list[list[float]]:
        """Having checked that there are enough rows, and that no one of them decides the result."""
        count, places = row["row_count"], range(len(self._variables))
        if count < terms + _cells(row) + 2:
            raise Unfit("enough_rows", "Too few rows have all of these values to relate them.")
        for at, name in enumerate(self._variables):
            if row[f"most_{at}"] - row[f"least_{at}"] <= _ROUNDING * float(row.get(f"size_{at}") or 0):
                held = " within the categories held equal" * ("cells" in row)
                raise Unfit("variation", f"Nothing can go with {words(name)}, since it never varies{held}.")
        needed = _ROWS_PER_TERM * (terms + 1)
        fault = f"Only {count} rows have all of these values, and the intervals need {needed}."
        outcome.assume(
            "enough_rows", f"At least {needed} rows have every value.", fault if count < needed else None
        )
        matrix = [[float(row[f"covariance_{min(i, j)}_{max(i, j)}"]) for j in places] for i in places]
        faults = [
            f"One row holds most of the variation in {words(name)}, and may decide the result; filter it out."
            for at, name in enumerate(self._variables)
            if max(row[f"most_{at}"] - row[f"mean_{at}"], row[f"mean_{at}"] - row[f"least_{at}"]) ** 2
            > _LARGEST_INFLUENCE * count * matrix[at][at]
        ]
        outcome.assume("no_dominant_row", "No single row holds most of a column's variation.", *faults)
        if self.time:
            trending = [
                words(n) for at, n in enumerate(self._variables) if abs(row[f"trend_{at}"]) > _STRONG_TREND
            ]
            is_shared = len(trending) > 1 and trending[0] == words(self.value)
            fault = (
                f"These all drift with time, which alone would make them go together: {', '.join(trending)}."
            )
            outcome.assume(
                "no_shared_trend", "The figures don't merely share a trend.", fault if is_shared else None
            )
        return matrix

    def _tabulate(self, outcome: Outcome, table: list[Row], moments: Row) -> None:
        """The first rows are the predictors': a name, an estimate, its bounds and a p-value."""
        from statsmodels.stats.multitest import multipletests

        tested = len(self.predictors)
        adjusted = list(multipletests([row["p_value"] for row in table[:tested]], method="holm")[1])
        for row, p_value in itertools.zip_longest(table, map(float, adjusted)):
            row |= {"adjusted_p_value": p_value} if tested > 1 else {}
            row["significant"] = None if p_value is None else p_value < SIGNIFICANCE
        table[:tested] = sorted(table[:tested], key=lambda row: (row["p_value"], -abs(list(row.values())[1])))
        outcome.columns, outcome.rows = list(table[0]), [list(row.values()) for row in table]
        outcome.claimed = [outcome.columns[1], "n"]
        outcome.points = [
            ChartPoint(row[0], None, row[1], row[2], row[3], row[-1]) for row in outcome.rows[:tested]
        ]
        outcome.title = (
            f"{outcome.columns[1].capitalize()} for {self.subject(self.value)}, with its 95% interval"
        )
        outcome.basis += ", with 95% intervals" + " and Holm's correction" * (tested > 1)
        units = [*self.units, *[independence.TIME] * bool(self.time)]
        independence.check_independence(outcome, moments, units, tested)

    def _listed(self, outcome: Outcome) -> list[int]:
        """The rows that the sentence names: the significant ones, or else the nearest."""
        return [at for at, row in enumerate(outcome.rows) if row[-1]][:_NAMED] or [0]


class Correlation(_Association):
    """How closely each predictor goes with a value, one at a time. Give a row for each thing observed."""

    description: ClassVar[str] = "Correlate the columns, from their means and covariances."
    method: Literal["correlation"] = "correlation"

    def compute(self, rows: list[Row], now: dt.datetime) -> Outcome:
        from scipy import stats

        outcome, count = Outcome(basis="Pearson's correlation"), rows[0]["row_count"]
        matrix, table = self._covariances(rows[0], outcome, 1), []
        for at, name in enumerate(self.predictors, 1):
            r = max(-1.0, min(1.0, matrix[0][at] / math.sqrt(matrix[0][0] * matrix[at][at])))
            is_exact = abs(r) == 1
            width = float(stats.norm.ppf(1 - SIGNIFICANCE / 2)) / math.sqrt(count - 3)
            lower, upper = (r if is_exact else math.tanh(math.atanh(r) + side * width) for side in (-1, 1))
            t = math.inf if is_exact else abs(r) * math.sqrt((count - 2) / (1 - r**2))
            table.append(
                {"predictor": words(name), "correlation": r, "lower": lower, "upper": upper}
                | {"slope": matrix[0][at] / matrix[at][at], "n": count}
                | {"p_value": float(2 * stats.t.sf(t, count - 2))}
            )
        self._tabulate(outcome, table, rows[0])
        named = "; ".join(
            f"{{{at}.predictor}} (correlation {{{at}.correlation|fixed:3}}, likely "
            f"between {{{at}.lower|fixed:3}} "
            f"and {{{at}.upper|fixed:3}}{p_reference(outcome, at)})"
            for at in self._listed(outcome)
        )
        opening = f"Over {{0.n}} rows, {self.subject(self.value)}"
        if outcome.rows[0][-1]:
            outcome.template = f"{opening} is correlated with {named}.{_NOT_CAUSE}"
        else:
            nearest = "any of them; the nearest is " * (len(table) > 1)
            outcome.template = f"{opening} has no significant straight-line relation to {nearest}{named}."
        return outcome


class Regression(_Association):
    """How a value moves with each predictor, the others held equal. Give one row for each thing observed."""

    description: ClassVar[str] = "Fit least squares, from the columns' means and covariances."
    method: Literal["regression"] = "regression"
    within: list[str] = Field(default=[], max_length=MOST_HELD, description="Categories to hold equal.")

    def _observed(self, source: Source) -> list[str]:
        """Distances from each cell's means give the slopes that a term for every cell would."""
        if not self.within:
            return super()._observed(source)
        cell = f"OVER (PARTITION BY {', '.join(map(source.column, self.within))})"
        return [
            *(
                f"{x} - AVG({x}) {cell} AS x_{at}, ABS({x}) AS raw_{at}"
                for at, x in enumerate(map(source.number, self._variables))
            ),
            f"COUNT(*) {cell} AS cell_size",
        ]

    def _counts(self) -> str:
        sizes = "".join(f", MAX(raw_{at}) AS size_{at}" for at in range(len(self._variables)))
        return super()._counts() + f", SUM(CAST(1 AS DOUBLE) / cell_size) AS cells{sizes}" * bool(self.within)

    def compute(self, rows: list[Row], now: dt.datetime) -> Outcome:
        import numpy as np
        from scipy import stats

        outcome, row, terms = Outcome(basis="least squares"), rows[0], len(self.predictors)
        covariances, count = np.array(self._covariances(row, outcome, terms)), row["row_count"]
        spreads = np.sqrt(np.diag(covariances))
        correlations = covariances / np.outer(spreads, spreads)
        if np.linalg.cond(correlations[1:, 1:]) > 1e10:
            raise Unfit("distinct_predictors", "One predictor can be worked out from the others; drop it.")
        inflation = np.linalg.inv(correlations[1:, 1:])
        alike = [
            words(n)
            for n, v in zip(self.predictors, np.diag(inflation), strict=True)
            if v > _LARGEST_INFLATION
        ]
        fault = (
            f"These move together so closely that their effects can hardly be told apart: {', '.join(alike)}."
        )
        outcome.assume(
            "distinct_predictors",
            "No predictor repeats the others.",
            fault if alike else None,
            severity="note",
        )
        inverse = inflation / np.outer(spreads[1:], spreads[1:])
        slopes, means = inverse @ covariances[1:, 0], np.array([row[f"mean_{i}"] for i in range(terms + 1)])
        unexplained, freedom = (
            max(covariances[0, 0] - slopes @ covariances[1:, 0], 0),
            count - terms - _cells(row),
        )
        estimates = [*slopes, means[0] - slopes @ means[1:]]
        errors = np.sqrt(
            unexplained / freedom * np.array([*np.diag(inverse), 1 + means[1:] @ inverse @ means[1:]])
        )
        reach, table = stats.t.ppf(1 - SIGNIFICANCE / 2, freedom), []
        for name, estimate, error in zip(
            [*map(words, self.predictors), "(intercept)"], estimates, errors, strict=True
        ):
            table.append(
                {"predictor": name, "coefficient": float(estimate)}
                | {"lower": float(estimate - reach * error), "upper": float(estimate + reach * error)}
                | {
                    "standard_error": float(error),
                    "r_squared": float(1 - unexplained / covariances[0, 0]),
                    "n": count,
                }
                | {
                    "p_value": float(2 * stats.t.sf(abs(estimate) / error, freedom))
                    if error
                    else float(not estimate)
                }
            )
        self._tabulate(outcome, table[:terms] if self.within else table, row)
        outcome.template = self._wording(outcome)
        return outcome

    def _wording(self, outcome: Outcome) -> str:
        named = "; ".join(
            f"{{{at}.coefficient}} for each unit of {{{at}.predictor}} (likely between {{{at}.lower}} and "
            f"{{{at}.upper}}{p_reference(outcome, at)})"
            for at in self._listed(outcome)
        )
        held = ", with the other predictors held equal" * (len(self.predictors) > 1)
        held += f", within each {literal(' and '.join(map(words, self.within)))}" * bool(self.within)
        text = f"Over {{0.n}} rows{held}, {self.subject(self.value)} differs by {named}."
        if not outcome.rows[0][-1]:
            return f"No predictor is statistically significant. {text}"
        variation = "its variation" + " within those" * bool(self.within)
        return f"{text} The fit accounts for {{0.r_squared|percent:1}} of {variation}.{_NOT_CAUSE}"


def _cells(moments: Row) -> int:
    """How many means were fitted beside the slopes."""
    return round(moments.get("cells") or 1)
