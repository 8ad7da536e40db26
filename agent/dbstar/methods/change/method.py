"""The method: first the periods and their loads, then the search, then the parts."""

from __future__ import annotations

import datetime as dt
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field

from dbstar.answer.method import ChartPoint
from dbstar.core.calendar import DAY, floor
from dbstar.core.errors import StepError
from dbstar.core.numbers import format_cell
from dbstar.methods.base import (
    Days,
    Outcome,
    OverTime,
    Row,
    Source,
    Span,
    Unfit,
    first_open_day,
    midnight,
    sentence,
    words,
)
from dbstar.methods.change import wording
from dbstar.methods.change.loads import odd_days
from dbstar.methods.change.noise import usual_variance
from dbstar.methods.change.parts import Part, parts_of_rate, parts_of_total
from dbstar.methods.change.segments import Cube, Side, cube_sql, read_cube
from dbstar.spec.periods import Bound
from dbstar_profiling.words import counted

if TYPE_CHECKING:
    from dbstar.methods.change.search import Cause

REST, WHOLE = "Everything else", "Total"
MOST_PAIRED, MOST_ALONE = 10, 10
_USUAL_HISTORY = 28 * DAY
_USUAL_ERRORS = 2
_PERIODS: tuple[Side, ...] = ("before", "after")
_LARGE_PART, _NOTICEABLE = 0.25, 0.02
_FRACTIONS = ("relative_change", "share_of_change", "weight_before", "weight_after")


class Why(OverTime):
    """Find the segments that account for a change between two periods. Give every likely category."""

    description: ClassVar[str] = "Search the segments and their pairs for those that account for the change."
    method: Literal["why"] = "why"
    before: Span
    after: Span
    dimensions: list[str] = Field(
        default=[], max_length=MOST_PAIRED, description="Columns to search, alone and in pairs."
    )
    alone: list[str] = Field(
        default=[], max_length=MOST_ALONE, description="Columns of many values, searched singly."
    )
    since: Bound | None = Field(
        default=None, description="Rows from here to `before` show what is usual. 28 days' worth by default."
    )
    split: bool = Field(
        default=True, description="Split volume from value. False if the rows aren't things to count."
    )
    things: str = Field(
        default="", pattern=r"^[A-Za-z ]{0,60}$", description="What the rows are, as `orders`."
    )
    expect: Literal["rise", "fall"] | None = Field(
        default=None, description="What the question takes to have happened."
    )

    def _sides(self, now: dt.datetime) -> dict[Side, Days]:
        """A period that isn't over is set beside as many days of the other."""
        before, after, today = self.before.on(now), self.after.on(now), first_open_day(now)
        if before.end > after.start:
            raise StepError("The period `before` must end by the time that `after` starts.")
        if after.start < today < after.end:
            # Even a past `as_of` day may not have been loaded yet.
            after = Days(after.start, max(floor(now, "day"), after.start + DAY))
            before = Days(before.start, min(before.end, before.start + after.count * DAY))
        since = midnight(self.since, now) if self.since else before.start - _USUAL_HISTORY
        return {"earlier": Days(min(since, before.start), before.start), "before": before, "after": after}

    def plain_figure(self, source: Source, now: dt.datetime) -> str:
        (amount, volume), sides = self.sums(source), self._sides(now)
        before, after = (sides[side].test(source.day(self.time)) for side in _PERIODS)
        is_later = f"CASE WHEN {after} THEN 1 ELSE 0 END"
        return (
            f"SELECT {is_later} AS is_later, {amount} AS amount, {volume} AS volume FROM {source.name} "
            f"WHERE ({before}) OR ({after}) GROUP BY {is_later}"
        )

    def aggregate(self, source: Source, now: dt.datetime) -> str:
        labels = [source.label(name) for name in self._searched]
        paired = len(set(self.dimensions))
        return cube_sql(
            source.name, source.day(self.time), self.sums(source), labels, paired, self._sides(now)
        )

    @property
    def _searched(self) -> list[str]:
        return list(dict.fromkeys([*self.dimensions, *self.alone]))

    def compute(self, rows: list[Row], now: dt.datetime) -> Outcome:
        from dbstar.methods.change.search import change_in, search

        cube, sides = read_cube(rows, len(self._searched)), self._sides(now)
        before, after = sides["before"], sides["after"]
        outcome = Outcome(basis="a search of segments, tested against their usual noise")
        said = self._check_periods(outcome, cube, before, after, now)
        has_volume = not self.is_total or (self.split and self.value not in (None, self.count))
        change = change_in(cube.whole, self.is_total)
        found = search(
            cube,
            is_total=self.is_total,
            has_volume=has_volume,
            is_noise=change**2 < _USUAL_ERRORS**2 * usual_variance(cube, before, after, self.is_total),
            is_unexpected=self.expect == ("fall" if change > 0 else "rise"),
        )
        is_suspect, busy_days = self._check_loads(outcome, cube, before, after, found.causes)
        causes = [] if is_suspect else found.causes
        parts = self._tabulate(outcome, cube, causes, has_volume)
        if not causes:
            # With no parts to draw, the chart is of the two periods.
            outcome.title = self.subject(self.value)
            outcome.points = [ChartPoint(str(sides[side]), float(parts[-1][side])) for side in _PERIODS]
        said.append(wording.overall(self.subject(self.value), parts, before, after, self.expect))
        if is_suspect:
            said.append(wording.SUSPECT_LOAD)
        elif found.verdict == "blind":
            said.append(wording.UNSEARCHED)
        else:
            said += wording.account(parts, found.verdict, self.things) + [
                f"much of it comes from {when}" for when in busy_days
            ]
        outcome.template = " ".join(map(sentence, said))
        self._check_search(outcome, cube, is_blind=found.verdict == "blind")
        return outcome

    def _check_search(self, outcome: Outcome, cube: Cube, is_blind: bool) -> None:
        fault = "There are too few categories or dates to tell a segment's change from noise."
        assumption = "Each segment named is apart from the rest beyond chance."
        outcome.assume("segment_search", assumption, fault if is_blind else None)
        if not is_blind:
            outcome.note(
                "segment_search",
                f"Searched: {', '.join(map(words, self._searched))} "
                f"({counted(len(cube.segments), 'segment')}). "
                "That shows where the figure moved, not what made it move.",
            )

    def _check_periods(
        self, outcome: Outcome, cube: Cube, before: Days, after: Days, now: dt.datetime
    ) -> list[str]:
        """Returns what must be said before any figure."""
        asked = self.after.on(now)
        if asked.start >= first_open_day(now):
            raise Unfit("whole_periods", f"No day of {asked} is over yet, so there is nothing to compare.")
        for days, sums in ((after, cube.whole.after), (before, cube.whole.before)):
            if not (sums.days and (self.is_total or sums.volume)):
                raise Unfit(
                    "complete_load", f"No rows fall in {days}; check the load, or name another period."
                )
        outcome.assume("whole_periods", "The periods are whole, or cut to the same number of days.")
        if (
            self.is_total
            and before.count != after.count
            and min(cube.whole.before.days, cube.whole.after.days) > 7
        ):
            first, second = (
                format_cell(float(sums.amount) / days.count)
                for days, sums in ((before, cube.whole.before), (after, cube.whole.after))
            )
            message = (
                f"{before} has {before.count} days and {after} has {after.count}; a "
                f"day's figure went from {first} to {second}."
            )
            outcome.note("whole_periods", message)
        if after == asked:
            return []
        return [f"{asked} is unfinished, so the days that are over are compared with as many before"]

    def _check_loads(
        self, outcome: Outcome, cube: Cube, before: Days, after: Days, causes: list[Cause]
    ) -> tuple[bool, list[str]]:
        """Whether faulty-looking days make up much of the change, and any merely busy ones that do."""
        whole, faults, busy = cube.whole, [], []
        change = float(whole.after.amount - whole.before.amount)
        for odd in odd_days(cube, before, after, self.is_total):
            is_large = self.is_total and change and odd.effect / change >= _LARGE_PART
            is_large = is_large and abs(odd.effect) > _NOTICEABLE * abs(float(whole.before.amount))
            # Days that are out of line because one segment is are that segment's story.
            if is_large and odd.is_suspect and (odd.is_beyond_trade or not causes):
                faults.append(
                    f"{odd.message}, which is much of the change. A load may have failed or run twice."
                )
            else:
                outcome.note("complete_load", f"{odd.message}.")
                busy += [odd.when] if is_large and odd.when else []
        for cause in causes:
            if not cause.segment.after.volume and not faults:
                message = f"{self._name(cause)} has no rows at all in {after}; check that it still loads."
                outcome.note("complete_load", message)
        outcome.assume("complete_load", "No missing or doubled days make up the change.", *faults)
        return bool(faults), busy

    def _tabulate(self, outcome: Outcome, cube: Cube, causes: list[Cause], has_volume: bool) -> list[Part]:
        segments, rest = [cause.segment for cause in causes], cube.whole
        for segment in segments:
            rest -= segment
        segments += [rest] * bool(causes)
        names = [*map(self._name, causes), *[REST] * bool(causes), WHOLE]
        if self.is_total:
            parts = parts_of_total(segments, cube.whole, has_volume)
        else:
            parts = parts_of_rate(segments, cube.whole)
        parts = [{"segment": name, **part} for name, part in zip(names, parts, strict=True)]
        outcome.columns, outcome.rows = list(parts[0]), [list(part.values()) for part in parts]
        outcome.percentages = [name for name in outcome.columns[1:] if self.percent or name in _FRACTIONS]
        outcome.claimed = ["before", "after"]
        effect = "change" if self.is_total else "effect"
        outcome.title, outcome.is_percentage = (
            f"Parts of the change in {self.subject(self.value)}",
            self.percent,
        )
        outcome.points = [
            ChartPoint(name, float(part[effect])) for name, part in zip(names, parts, strict=True)
        ]
        return parts

    def _name(self, cause: Cause) -> str:
        values = (f"{value} ({words(self._searched[at])})" for at, value in sorted(cause.segment.key))
        return "the rest of " * cause.overlaps + " with ".join(values)
