"""What comes next: an estimate with an 80% range, from the model that did best on the series' own past."""

from __future__ import annotations

import datetime as dt
import itertools
import math
import statistics
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field

from dbstar.answer.method import ChartPoint
from dbstar.core.calendar import DAY, floor
from dbstar.core.numbers import format_cell
from dbstar.methods.base import Outcome, Row, Span, Unfit, period_reference, sentence, significant
from dbstar.methods.series import SEASONS, History, Series, SeriesMethod
from dbstar_profiling.figures import percent
from dbstar_profiling.words import counted

if TYPE_CHECKING:
    from dbstar.methods.backtest import Fitted

MOST_AHEAD = 400
_LARGEST_ERROR = 0.5
_MOST_FILLED = 0.15
_LONGEST_WEEKEND = 4
_CHARTED_PERIODS = 48
_WHOLE_FROM = 20


class Forecast(SeriesMethod):
    """Estimate the coming periods, with an 80% range. Give all the history that there is."""

    description: ClassVar[str] = "Forecast with the model that does best in a rolling backtest."
    most_groups: ClassVar[int] = 12
    method: Literal["forecast"] = "forecast"
    periods: int = Field(
        default=6, ge=1, le=MOST_AHEAD, description="How many periods, after the last with rows."
    )
    during: Span | None = Field(default=None, description="The dates to forecast, instead of `periods`.")

    def compute(self, rows: list[Row], now: dt.datetime) -> Outcome:
        import numpy as np

        from dbstar.methods.backtest import fit

        history = self.history(rows, now)
        outcome = Outcome([*self.labels, "forecast", "lower", "upper"])
        outcome.percentages = outcome.columns[-3:] * self.percent
        outcome.title, outcome.is_percentage = self.subject(self.value), self.percent
        outcome.claimed = [self.unit, "forecast"]
        self.check_history(outcome, history)
        wanted, fits = self._wanted(history, now, outcome), []
        for series in history.series:
            values = self._without_gaps(series, outcome)
            lengths = np.array([series.length(at) for at in range(len(values) + wanted.stop)])
            fits.append(fitted := fit(np.array(values), SEASONS[self.unit], wanted.stop, lengths))
            self._check_fit(outcome, series, fitted, wanted.stop)
            self._tabulate(outcome, series, fitted, wanted)
            if self.is_total:
                self._add_up(outcome, series, values, len(wanted), now)
        worst = max(fits, key=lambda fitted: fitted.error)
        outcome.basis = (
            f"a rolling backtest, off by {'up to ' * (len(fits) > 1)}{percent(worst.error)} where "
            f"{_naive_name(worst)} is off by {percent(worst.naive_error)}; an estimate, with an 80% range"
        )
        outcome.template = self._wording(len(wanted), history.series[0], now)
        return outcome

    def _wanted(self, history: History, now: dt.datetime, outcome: Outcome) -> range:
        """The periods to show, counted from the first after the history."""
        series = history.series[0]
        if self.during is None:
            return range(history.is_cut_short, history.is_cut_short + self.periods)
        days, known = self.during.on(now), len(series.values)
        first, last = series.position(days.start) - known, series.position(days.end - DAY) - known
        if last < 0:
            raise Unfit("horizon", "That period is already in the data; ask for its figure instead.")
        if last >= MOST_AHEAD:
            raise Unfit("horizon", f"That is over {MOST_AHEAD} {self.unit}s after the data ends.")
        if first < 0:
            outcome.note("horizon", f"The figures up to {series.name(known - 1)} are known, and not listed.")
        return range(max(first, 0), last + 1)

    def _without_gaps(self, series: Series, outcome: Outcome) -> list[float]:
        import numpy as np

        values, unit = series.values, self.unit
        known = {at: value for at, value in enumerate(values) if value is not None}
        gaps = [at for at in range(len(values)) if at not in known]
        is_nil = self.is_total and _gaps_are_zeros(series, list(known.values()))
        fault = None
        if gaps:
            names = ", ".join(map(series.name, gaps[:3])) + ", ..." * (len(gaps) > 3)
            filling = "taken as zero" if is_nil else "filled in from the periods on either side"
            message = f"{series.whose}No rows fall in {counted(len(gaps), unit)} ({names}); {filling}."
            if not is_nil and (len(gaps) > _MOST_FILLED * len(values) or values[-1] is None):
                fault = f"{message} That is too much to guess."
            else:
                outcome.note("gaps", message)
        outcome.assume("gaps", "Few periods are missing.", fault)
        filled = np.interp(range(len(values)), list(known), list(known.values()))
        return [known.get(at, 0.0 if is_nil else float(filled[at])) for at in range(len(values))]

    def _check_fit(self, outcome: Outcome, series: Series, fitted: Fitted, horizon: int) -> None:
        whose, unit, naive = series.whose, self.unit, _naive_name(fitted)
        outcome.note(
            "backtest",
            f"{whose}Forecasting from {fitted.origins} earlier dates, up to "
            f"{counted(fitted.steps_tested, unit)}"
            f" ahead, the best was {fitted.model or naive}: off by "
            f"{percent(fitted.error)} on average, against "
            f"{percent(fitted.naive_error)} for {naive}.",
        )
        too_far = (
            f"{whose}The best model was off by {percent(fitted.error)} in the backtest, too much to rely on."
        )
        outcome.assume(
            "backtest",
            "On the series' own past, the model was no worse than the naive forecast, "
            "and close enough to use.",
            too_far if fitted.error > _LARGEST_ERROR else None,
        )
        outcome.assume(
            "steady_history",
            "The latest periods follow on from the earlier ones.",
            None
            if fitted.break_at is None
            else f"{whose}The figure for {series.name(fitted.break_at)} breaks with the "
            "past, which may no longer"
            " be a guide. Check its load, or ask why it changed.",
        )
        outcome.assume(
            "horizon",
            "The forecast goes little further ahead than the backtest could.",
            f"{whose}The history allows a test only {counted(fitted.steps_tested, unit)} ahead, and this "
            f"goes {horizon}."
            if horizon > 2 * fitted.steps_tested
            else None,
        )

    def _tabulate(self, outcome: Outcome, series: Series, fitted: Fitted, wanted: range) -> None:
        known = len(series.values)
        is_counted = self.is_total and all(value == round(value) for value in series.values if value)
        for at in range(max(known - max(_CHARTED_PERIODS, 3 * wanted.stop), 0), known):
            outcome.points.append(
                ChartPoint(series.period(at).date(), series.values[at], series=series.group)
            )
        for step in range(wanted.stop):
            day = series.period(known + step).date()
            figures = [
                significant(each[step], _digits(fitted, step))
                for each in (fitted.forecast, fitted.lower, fitted.upper)
            ]
            figures = [float(round(f)) if is_counted and figures[0] >= _WHOLE_FROM else f for f in figures]
            figures = [min(figure, 1.0) if self._is_share(series) else figure for figure in figures]
            outcome.points.append(
                ChartPoint(day, None, figures[0], figures[1], figures[2], series=series.group)
            )
            if step in wanted:
                outcome.rows.append([day, *[series.group] * bool(self.by), *figures])

    def _add_up(
        self, outcome: Outcome, series: Series, values: list[float], count: int, now: dt.datetime
    ) -> None:
        """The table's latest `count` rows together, with any part of the time asked about that is known."""
        known = values[max(series.position(self.during.on(now).start), 0) :] if self.during else []
        if count + len(known) < 2:
            return
        middle, least, most = (
            format_cell(significant(sum(known) + sum(row[at] for row in outcome.rows[-count:]), 4))
            for at in (-3, -2, -1)
        )
        counting = f", with the {counted(len(known), self.unit)} already known," * bool(known)
        outcome.note(
            "total",
            f"{series.whose}In all{counting} the estimate is {middle}. With every {self.unit} at the same "
            f"end of its range, it would be {least} or {most}.",
        )

    def _is_share(self, series: Series) -> bool:
        return self.percent and all(value is None or value <= 1 for value in series.values)

    def _wording(self, count: int, series: Series, now: dt.datetime) -> str:
        def estimate(row: int) -> str:
            likely = f"likely between {{{row}.lower}} and {{{row}.upper}}"
            return f"{{{row}.forecast}} for {period_reference(row, self.unit)} ({likely})"

        whose = " of {0.#1}" * bool(self.by)
        estimates = " and ".join(map(estimate, sorted({0, count - 1})))
        text = sentence(f"the estimate of {self.subject(self.value)}{whose} is {estimates}")
        if series.period(len(series.values) + 1) < floor(now, self.unit):
            text += f" It follows on from where the data ends, in {series.name(len(series.values) - 1)}."
        return text + " The table has the rest." * (count > 2 or bool(self.by))


def _digits(fitted: Fitted, step: int) -> int:
    """Enough to show the range's width to three figures."""
    width, size = fitted.upper[step] - fitted.lower[step], abs(fitted.forecast[step])
    return 3 + min(max(math.ceil(math.log10(size / width)), 0), 6) if width > 0 and size else 9


def _naive_name(fitted: Fitted) -> str:
    return f"the {'seasonal ' * fitted.is_seasonal}naive forecast"


def _gaps_are_zeros(series: Series, known: list[float]) -> bool:
    """Nothing happened then, if other periods come near to nothing or the gaps are weekends."""
    runs = [len(list(run)) for is_gap, run in itertools.groupby(v is None for v in series.values) if is_gap]
    are_weekends = series.unit == "day" and sum(runs) > len(known) / 10 and max(runs) <= _LONGEST_WEEKEND
    sizes = list(map(abs, known))
    return are_weekends or statistics.quantiles(sizes, n=10)[0] <= max(statistics.median(sizes) / 3, 1)
