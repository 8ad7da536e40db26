"""A figure period by period, with the periods that the data covers only in part set aside."""

from __future__ import annotations

import datetime as dt
import math
from dataclasses import dataclass, field, replace
from typing import ClassVar

from pydantic import Field

from dbstar.core.calendar import Unit, as_moment, floor, following, ordinal, period_name, shifted
from dbstar.methods.base import Outcome, OverTime, Row, Source, Unfit, first_open_day, words
from dbstar_profiling.words import counted

SEASONS = {"day": 7, "week": 52, "month": 12, "quarter": 4, "year": 1}
FEWEST_PERIODS = 8
_LONGEST_HISTORY = {"day": 730, "week": 260, "month": 240, "quarter": 120, "year": 120}
_SLACK = 1.5
_AVERAGE_MONTH = 365.25 / 12


@dataclass
class Series:
    """Whole periods in a row. None stands for one with no figure."""

    unit: str
    start: dt.datetime
    values: list[float | None]
    group: str = ""
    goes_by_days: bool = False
    """Whether a longer month has a larger figure for that reason alone."""

    def length(self, position: int) -> float:
        """A period's days against the average period's, where those matter."""
        if not self.goes_by_days:
            return 1.0
        return (self.period(position + 1) - self.period(position)).days / _AVERAGE_MONTH

    def period(self, position: int) -> dt.datetime:
        return shifted(self.start, self.unit, position)

    def name(self, position: int) -> str:
        return period_name(self.period(position), self.unit)

    def position(self, moment: dt.datetime) -> int:
        return ordinal(moment, self.unit) - ordinal(self.start, self.unit)

    @property
    def whose(self) -> str:
        """The opening of a message about it."""
        return f"{self.group}: " if self.group else ""


@dataclass
class History:
    series: list[Series]
    is_cut_short: bool
    """Whether there are rows after the last whole period."""
    notes: list[str] = field(default_factory=list)


class SeriesMethod(OverTime):
    most_groups: ClassVar[int]
    unit: Unit = Field(default="month", description="The length of a period.")
    by: str | None = Field(default=None, description="A column whose values each get a series.")
    through: str | None = Field(
        default=None, description="Where a row stands for a period, the column of its last date."
    )

    def plain_figure(self, source: Source, now: dt.datetime) -> str:
        period, (amount, volume) = f"DATE_TRUNC('{self.unit}', {source.day(self.time)})", self.sums(source)
        figures = f"{amount} AS amount, {volume} AS volume"
        rows = source.name + self._probed(source, now)
        return f"SELECT {period} AS period_start, {figures} FROM {rows} GROUP BY {period}"

    def _probed(self, source: Source, now: dt.datetime) -> str:
        """A WHERE clause for the rows whose faults would spoil the answer."""
        return ""

    def aggregate(self, source: Source, now: dt.datetime) -> str:
        day, (amount, volume) = source.day(self.time), self.sums(source)
        keys = {"period_start": f"CAST(DATE_TRUNC('{self.unit}', {day}) AS DATE)"}
        keys |= {"series": source.label(self.by)} if self.by else {}
        figure = amount if self.is_total else f"CAST({amount} AS DOUBLE) / NULLIF({volume}, 0)"
        return (
            f"SELECT {', '.join(f'{sql} AS {name}' for name, sql in keys.items())}, {figure} AS figure, "
            f"MIN({day}) AS first_day, MAX({source.day(self.through or self.time)}) AS last_day "
            f"FROM {source.name} WHERE {day} <= DATE '{now.date()}' GROUP BY {', '.join(keys.values())}"
        )

    @property
    def labels(self) -> list[str]:
        """The outcome's first columns."""
        return [self.unit, *([words(self.by).replace(" ", "_")] if self.by else [])]

    def history(self, rows: list[Row], now: dt.datetime) -> History:
        unit = self.unit
        rows = [row for row in rows if row["figure"] is not None]
        if not rows:
            raise Unfit("enough_history", "No rows match, so there is no history to go by.")
        first, last = moment(min(r["first_day"] for r in rows)), moment(max(r["last_day"] for r in rows))
        start, end = _whole_periods(rows, unit)
        end = min(end, floor(first_open_day(now), unit))
        notes = []
        if last >= end:
            notes.append(f"The data doesn't cover all of {period_name(end, unit)}, so that is left out.")
        if first < start:
            notes.append(f"The data starts partway through {period_name(first, unit)}, so that is left out.")
        figures: dict[str, dict[int, float]] = {}
        since = max(ordinal(start, unit), ordinal(end, unit) - _LONGEST_HISTORY[unit])
        for row in rows:
            if since <= (number := ordinal(moment(row["period_start"]), unit)) < ordinal(end, unit):
                figures.setdefault(row.get("series", ""), {})[number] = float(row["figure"])
        if len(figures) > self.most_groups:
            raise Unfit(
                "groups", f"There are more than {self.most_groups} groups; filter them, or drop `by`."
            )
        series = [
            Series(
                unit,
                shifted(end, unit, min(known) - ordinal(end, unit)),
                [known.get(number) for number in range(min(known), ordinal(end, unit))],
                group,
            )
            for group, known in sorted(figures.items(), key=lambda item: (-sum(item[1].values()), item[0]))
        ]
        usable = [s for s in series if sum(value is not None for value in s.values) >= FEWEST_PERIODS]
        if not usable:
            raise Unfit(
                "enough_history",
                f"There is too little history: this needs at least {FEWEST_PERIODS} whole {unit}s. "
                "Shorter periods may do.",
            )
        notes += [f"{s.whose}too little history, so it is left out." for s in series if s not in usable]
        if unit == "month" and self.is_total and any(r["first_day"] != r["last_day"] for r in rows):
            usable = [min(s, replace(s, goes_by_days=True), key=_roughness) for s in usable]
        return History(usable, last >= end, notes)

    def check_history(self, outcome: Outcome, history: History) -> None:
        unit, season = self.unit, SEASONS[self.unit]
        for note in history.notes:
            outcome.note("whole_periods", note)
        outcome.assume("whole_periods", "Only whole periods are used.")
        short = [
            f"{series.whose}{counted(len(series.values), f'whole {unit}')} of history can't tell season from "
            f"trend, which takes {2 * season}."
            for series in history.series
            if len(series.values) < 2 * season
        ]
        # Few have two years of weeks, and a near week depends little on the time of year.
        outcome.assume(
            "enough_history",
            "The history covers the season twice.",
            *short[:3],
            severity="note" if unit == "week" else "warning",
        )


def moment(cell: object) -> dt.datetime:
    found = as_moment(cell)
    assert found is not None
    return found


def _roughness(series: Series) -> float:
    """How far periods lie from halfway between their neighbours."""
    logs = {at: math.log(abs(v) / series.length(at)) for at, v in enumerate(series.values) if v}
    return sum(
        abs(logs[at - 1] + logs[at + 1] - 2 * logs[at]) for at in logs if {at - 1, at + 1} <= logs.keys()
    )


def _whole_periods(rows: list[Row], unit: str) -> tuple[dt.datetime, dt.datetime]:
    """The first and last periods are whole if their rows reach about as near their ends as others' do."""
    reach: dict[dt.datetime, tuple[dt.datetime, dt.datetime]] = {}
    for row in rows:
        start, first, last = (moment(row[name]) for name in ("period_start", "first_day", "last_day"))
        known = reach.get(start, (first, last))
        reach[start] = min(known[0], first), max(known[1], last)
    starts = sorted(reach)
    late = [(reach[start][0] - start).days for start in starts]
    early = [(following(start, unit) - reach[start][1]).days - 1 for start in starts]
    return (
        starts[0] if late[0] <= _SLACK * max(late[1:], default=0) else following(starts[0], unit),
        following(starts[-1], unit) if early[-1] <= _SLACK * max(early[:-1], default=0) else starts[-1],
    )
