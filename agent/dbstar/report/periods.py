"""Which periods a report may compare: only those that the calendar and the data both cover whole."""

from __future__ import annotations

import datetime as dt
from dataclasses import dataclass, replace

from dbstar.core.calendar import DAY, MONTHS, ceiling, floor, following, ordinal, period_name, shifted

_FEWEST_QUARTERS = 8
_FEWEST_TREND_POINTS = 4
_MOST_TREND_POINTS = 60
# Months differ in length, so data with one date a month must be allowed a little over the average.
_SPACING_SLACK = 1.05


@dataclass(frozen=True)
class Stretch:
    """Whole periods of one unit, from `start` up to but not including `end`."""

    unit: str
    start: dt.datetime
    end: dt.datetime

    @property
    def count(self) -> int:
        return ordinal(self.end, self.unit) - ordinal(self.start, self.unit)


@dataclass(frozen=True)
class Comparison:
    unit: str
    latest: dt.datetime
    year_earlier: dt.datetime | None

    @property
    def previous(self) -> dt.datetime:
        return shifted(self.latest, self.unit, -1)

    @property
    def end(self) -> dt.datetime:
        return following(self.latest, self.unit)

    @property
    def span(self) -> tuple[dt.datetime, dt.datetime]:
        return self.latest, self.end

    @property
    def both(self) -> list[tuple[dt.datetime, dt.datetime]]:
        return [(self.previous, self.latest), self.span]

    @property
    def headings(self) -> dict[str, str]:
        """For the columns that hold each period's figure."""
        starts = {"previous": self.previous, "before": self.previous, "latest": self.latest}
        starts |= {"after": self.latest} | ({"year_earlier": self.year_earlier} if self.year_earlier else {})
        return {column: period_name(start, self.unit) for column, start in starts.items()}


@dataclass(frozen=True)
class Coverage:
    first: dt.datetime
    last: dt.datetime
    days_with_data: int
    unfinished_day: dt.datetime
    """The first day that isn't over."""
    asked_start: dt.datetime | None = None
    asked_end: dt.datetime | None = None

    def whole(self, unit: str) -> Stretch:
        """Data that is always a week apart still covers a month if it stops within a week of its end."""
        usual_gap = (self.last - self.first).days / max(self.days_with_data - 1, 1)
        spacing = max(round(usual_gap * _SPACING_SLACK), 1) * DAY
        start = max(self.first - spacing + DAY, floor(self.first, unit))
        end = min(self.last + spacing, following(self.last, unit), self.unfinished_day)
        return Stretch(unit, ceiling(start, unit), floor(min(end, self.asked_end or end), unit))

    def _asked(self, unit: str, start: dt.datetime | None) -> Stretch:
        whole = self.whole(unit)
        return Stretch(unit, max(whole.start, ceiling(start or whole.start, unit)), whole.end)

    def comparison(self, wanted: str = "", like: Comparison | None = None) -> Comparison | None:
        """The last whole period in the time asked about, and the one before it. It is `like` if it can be."""
        if like and wanted in ("", like.unit):
            earlier = replace(self, asked_end=min(self.asked_end or like.end, like.end)).comparison(like.unit)
            if earlier and earlier.span == like.span and self.asked_end in (None, like.end):
                return earlier
        start = self.asked_start
        units = [wanted] if wanted else []
        units += [
            u for u in MONTHS if start and (floor(start, u), following(start, u)) == (start, self.asked_end)
        ]
        # With years of data, a quarter is steadier than a month.
        units += ["quarter"] * (self._asked("quarter", start).count >= _FEWEST_QUARTERS)
        for unit in (*units, "month", "week", "day", "quarter", "year"):
            whole = self.whole(unit)
            if (
                whole.count >= 2
                and self._asked(unit, start).count >= 1
                and not self._is_finer_than_data(unit)
            ):
                latest = shifted(whole.end, unit, -1)
                has_year = unit in ("month", "quarter") and whole.count > 12 // MONTHS[unit]
                return Comparison(unit, latest, shifted(latest, "year", -1) if has_year else None)
        return None

    def trend(self, comparison: Comparison | None, wanted: str = "") -> Stretch | None:
        start = self.asked_start
        if start and comparison:
            # One period says little without the year that led up to it.
            start = min(start, comparison.previous, comparison.year_earlier or start)
        if wanted and (stretch := self._asked(wanted, start)).count >= _FEWEST_TREND_POINTS:
            count = min(stretch.count, _MOST_TREND_POINTS)
            return Stretch(wanted, shifted(stretch.end, wanted, -count), stretch.end)
        usable = [u for u in ("month", "quarter", "year", "week", "day") if not self._is_finer_than_data(u)]
        stretches = [self._asked(unit, start) for unit in usable]
        for stretch in stretches:
            if _FEWEST_TREND_POINTS <= stretch.count <= _MOST_TREND_POINTS:
                return stretch
        return next((stretch for stretch in reversed(stretches) if stretch.count >= 2), None)

    def _is_finer_than_data(self, unit: str) -> bool:
        """Yearly figures cut by month would be mostly empty periods."""
        return ordinal(self.last, unit) - ordinal(self.first, unit) + 1 > 2 * self.days_with_data


def period_caveats(coverage: Coverage, comparison: Comparison, wanted: str, is_total: bool) -> list[str]:
    unit, caveats, is_asked = comparison.unit, [], bool(coverage.asked_start or coverage.asked_end)
    latest, previous = period_name(comparison.latest, unit), period_name(comparison.previous, unit)
    if coverage.last >= comparison.end and comparison.end != coverage.asked_end:
        within = "period" if is_asked else "data"
        caveats.append(
            f"The comparison ends with {latest}, the last whole {unit} in the {within}, "
            f"since part of a {unit} can't be set beside a whole one."
        )
    if not is_asked and coverage.unfinished_day - coverage.last > comparison.end - comparison.previous:
        ending = period_name(coverage.last, "day")
        caveats.append(f"The data ends on {ending}, so the report says nothing about the time since.")
    if wanted and wanted != unit:
        caveats.append(f"The data holds no two whole {wanted}s, so {unit}s are compared.")
    extra_days = (comparison.end - comparison.latest) - (comparison.latest - comparison.previous)
    if is_total and extra_days and unit == "month":
        length = "longer" if extra_days.days > 0 else "shorter"
        caveats.append(f"{latest} is a {length} month than {previous}, and totals aren't adjusted for that.")
    return caveats
