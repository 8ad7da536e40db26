"""Is it unusual: the periods that lie outside what the trend and the season lead one to expect."""

from __future__ import annotations

import datetime as dt
from typing import Any, ClassVar, Literal

from pydantic import Field

from dbstar.answer.method import ChartPoint
from dbstar.core.calendar import DAY
from dbstar.methods.base import Outcome, Row, Source, Span, Unfit, period_reference, sentence, significant
from dbstar.methods.series import SEASONS, History, Series, SeriesMethod

_NAMED = 3
_CHARTED_PERIODS = 60
_MOSTLY_EMPTY = 0.5


class Unusual(SeriesMethod):
    """Flag periods against trend and season. Give all the history that there is, whatever is asked about."""

    description: ClassVar[str] = "Set each period beside what the trend and season of the others predict."
    most_groups: ClassVar[int] = 50
    method: Literal["unusual"] = "unusual"
    during: Span | None = Field(default=None, description="The dates to judge. Left out, all of them.")
    latest: bool = Field(default=False, description="Judge only the latest whole period.")

    def _probed(self, source: Source, now: dt.datetime) -> str:
        # A fault at another time is an outlier, which the fit sets aside.
        return f" WHERE {self.during.on(now).test(source.day(self.time))}" if self.during else ""

    def compute(self, rows: list[Row], now: dt.datetime) -> Outcome:
        return self.judge(self.history(rows, now), now)

    def judge(self, history: History, now: dt.datetime) -> Outcome:
        """The rows are the unusual periods, furthest out first; or else the latest that was asked about."""
        from dbstar.methods.outliers import expectations

        outcome = Outcome([*self.labels, "actual", "expected", "lower", "upper", "unusual"])
        outcome.percentages = outcome.columns[-5:-1] * self.percent
        outcome.title, outcome.is_percentage = self.subject(self.value), self.percent
        outcome.claimed = [self.unit, "actual", "unusual"]
        self.check_history(outcome, history)
        asked = [self._asked(series, now) for series in history.series]
        judged: list[tuple[float, list[Any]]] = []
        for series, positions in zip(history.series, asked, strict=True):
            figures = [0.0 if value is None and self.is_total else value for value in series.values]
            if figures.count(0.0) > _MOSTLY_EMPTY * len(figures):
                fault = f"{series.whose}Most {self.unit}s have nothing in them; ask about longer periods."
                outcome.assume("enough_history", "", fault)
            evened = [figure and figure / series.length(at) for at, figure in enumerate(figures)]
            found = expectations(evened, SEASONS[self.unit], positions, max(sum(map(len, asked)), 1))
            for at, each in found.items():
                day, is_flagged = series.period(at).date(), bool(at in positions and each.is_unusual)
                bounds = (figure * series.length(at) for figure in (each.expected, each.lower, each.upper))
                cells = [figures[at] or 0.0, *map(significant, bounds)]
                value, expected, lower, upper = cells
                if min(positions.start, positions.stop - _CHARTED_PERIODS) <= at < positions.stop:
                    outcome.points.append(
                        ChartPoint(day, value, expected, lower, upper, is_flagged, series.group)
                    )
                if at in positions:
                    distance = abs(each.value - each.expected) / (each.upper - each.lower or 1)
                    judged.append((distance, [day, *[series.group] * bool(self.by), *cells, is_flagged]))
        if not judged:
            raise Unfit("whole_periods", f"The data covers no whole {self.unit} in the time asked about.")
        latest = max(row[0] for _, row in judged)
        flagged = [row for _, row in sorted(judged, key=lambda pair: -pair[0]) if row[-1]]
        outcome.rows = flagged or [row for _, row in judged if row[0] == latest]
        outcome.basis = "a test against trend and season, corrected for the number of periods"
        outcome.template = self._wording(outcome.rows, is_alone=len(judged) == 1)
        return outcome

    def _asked(self, series: Series, now: dt.datetime) -> range:
        count = len(series.values)
        if self.during is None:
            return range(count - 1 if self.latest else 0, count)
        days = self.during.on(now)
        return range(max(series.position(days.start), 0), min(series.position(days.end - DAY) + 1, count))

    def _wording(self, rows: list[list[Any]], is_alone: bool) -> str:
        def against(row: int) -> str:
            return f"{{{row}.actual}}, where {{{row}.lower}} to {{{row}.upper}} was expected"

        def when(row: int) -> str:
            return period_reference(row, self.unit) + f" for {{{row}.#1}}" * bool(self.by)

        def side(row: int) -> str:
            *_, actual, expected, _, _, _ = rows[row]
            return "high" if actual > expected else "low"

        subject = self.subject(self.value)
        if not rows[0][-1]:
            if is_alone:
                return sentence(f"{when(0)} is not unusual for {subject}: {against(0)} from trend and season")
            return f"No {self.unit} is unusual for {subject}. The latest, {when(0)}, had {against(0)}."
        named = [
            f"{when(row)} is unusually {side(row)} ({against(row)})" for row in range(len(rows))[:_NAMED]
        ]
        rest = " The table has the rest." * (len(rows) > _NAMED)
        return f"Against the trend and season of {subject}, {'; '.join(named)}.{rest}"
