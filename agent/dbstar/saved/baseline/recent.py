"""Judges the days that no one has vouched for by the days before them."""

from __future__ import annotations

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from dbstar.core.calendar import shifted
from dbstar.saved.baseline.change import Change
from dbstar.saved.baseline.figures import HALVES, REPEATED, ROWS, Figures, Signal, unmatched
from dbstar.saved.baseline.memory import Memory
from dbstar.saved.baseline.usual import Look, look

SETTLING_DAYS = 14
_MOST_DAYS = 400
_LONGEST_LAG = 7
# Standard deviations by which a count may fall short, by its age in days. A false alarm on a fresh day is
# soon over, so it can be risked more often.
_FRESH_SHORTFALLS = (2.75, 3.3, 3.6)
_THIN_DAY = 30
_POOLS = (3, 7, 21)
# The past takes about this long to absorb a change that was accepted.
_CARRIED_DAYS = 84


def signals_of(memory: Memory) -> list[Signal]:
    watch = memory.watch
    signals = [ROWS, *[REPEATED] * bool(watch.identity), *map(unmatched, watch.links)]
    signals += [Signal("null", name) for name in watch.reads]
    for name in watch.measures:
        signals += [
            Signal("scale", name),
            Signal("sum", name),
            Signal("zero", name),
            Signal("negative", name),
        ]
    values = [(name, value) for name in watch.grouped for value in memory.values.get(name, ())]
    return signals + [Signal("value", *pair) for pair in dict.fromkeys([*watch.named, *values])]


def newest_day(figures: Figures, today: int) -> int | None:
    return next((day for day in reversed(figures.days) if day <= today), None)


def young_edges(memory: Memory, figures: Figures, today: int) -> dict[Signal, tuple[int, float]]:
    """What is amiss in the newest days and not before: a day still loading, or orders not yet delivered."""
    latest = newest_day(figures, today) or today
    days = [day for day in figures.days if latest - 2 * SETTLING_DAYS < day <= latest]
    edges = {}
    for signal in signals_of(memory):
        if (
            signal.kind not in ("rows", "null", "zero", "value", "unmatched")
            or not figures[signal]
            or not days
        ):
            continue
        looks = [(day, look(figures, signal, [day], set(days))) for day in reversed(days)]
        looks = looks if looks[0][1] else [(days[-1], look(figures, signal, days[-1:], set()))]
        if (newest := looks[0][1]) and newest.is_doubtful:
            oldest = min(day for day, seen in looks if seen and seen.is_doubtful)
            # A count is whole or not. The others trail off, further than any one day's figures show.
            whole = next((day for day, seen in looks if not (seen and seen.is_doubtful)), oldest - 1)
            edges[signal] = (today - whole if signal == ROWS else today - oldest + 3, newest.size)
    return edges


class Recent:
    def __init__(self, memory: Memory, figures: Figures, today: int, is_over: bool, is_fed: bool) -> None:
        """`is_over` if today has ended. `is_fed` if rows are still expected after the newest."""
        self._memory, self._figures, self._today = memory, figures, today
        self._last_whole = today if is_over else today - 1
        self._newest = newest_day(figures, today) or 0
        self._due = today - memory.lag if is_fed and memory.lag <= _LONGEST_LAG else 0
        self._faulty: dict[Signal, set[int]] = defaultdict(set)

    def changes(self) -> Iterator[Change]:
        memory, rows = self._memory, self._figures[ROWS]
        if not self._newest:
            return
        seen, passed = memory.series.get(ROWS, {}), max(memory.judged, self._newest - _MOST_DAYS)
        had = min([memory.since, *memory.span[1:]])
        grown = (d for d in range(had - SETTLING_DAYS, had + 1) if d > memory.settled)
        days = {d for d in grown if seen and rows.get(d, 0) > seen.get(d, 0)}
        # A feed that runs weeks behind brings days from before the baseline was taken.
        days |= {*range(max(had, passed) + 1, (newest_day(self._figures, memory.since) or 0) + 1)}
        days |= {*memory.odd, *range(max(memory.since, passed) + 1, max(self._newest, self._due) + 1)}
        ordered = sorted(day for day in days if self._figures.first <= day <= self._today)
        filled = [day for day in ordered if day in rows]
        yield from self._row_counts(ordered)
        for signal in signals_of(memory)[1:]:
            if self._figures[signal] or signal.kind == "scale":
                yield from self._shares(signal, [day for day in filled if not self._is_young(signal, day)])

    def outgrown(self) -> list[Signal]:
        """Young edges that the newest day lacks, and so were the fault of one day."""
        gone = []
        for signal, (days, size) in self._memory.young.items():
            if self._memory.since < self._newest <= self._last_whole and self._today - self._newest < days:
                seen = look(
                    self._figures, signal, [self._newest], set(range(self._today - days, self._today))
                )
                if seen and abs(seen.expected) > 0 and seen.size / size < 1 / 4 and not seen.is_doubtful:
                    gone.append(signal)
        return gone

    def _is_young(self, signal: Signal, day: int) -> bool:
        return self._today - day < self._memory.young.get(signal, (0, 0))[0]

    def _row_counts(self, days: Sequence[int]) -> Iterator[Change]:
        rows, spans = self._figures[ROWS], list[list[int]]()
        for day in days:
            # Empty days count together, since a quiet table may have one by chance but not several.
            if spans and day not in rows and spans[-1][-1] == day - 1 and day - 1 not in rows:
                spans[-1].append(day)
            else:
                spans.append([day])
        for span in spans:
            if not (seen := self._odd(ROWS, span)) or self._recurs(span[0], seen):
                continue
            if seen.size < 0 and (span[0] > self._last_whole or self._is_young(ROWS, span[0])):
                continue
            self._faulty[ROWS].update(span)
            for day in span:
                share = look(self._figures, ROWS, [day], self._faulty[ROWS]) if 1 < len(span) <= 31 else None
                expected = share.expected if share else seen.expected / len(span)
                count = rows.get(day, 0)
                if count or expected >= 0.5:
                    # A holiday or a sale looks the same, so one odd count stops mattering as it recedes.
                    is_gross = len(span) > 1 or 0 <= self._newest - day < _LONGEST_LAG
                    yield Change(ROWS, day, count, expected, abs(count - expected), is_gross=is_gross)

    def _recurs(self, day: int, seen: Look) -> bool:
        """Whether it was so a year ago, or at this point of each of the last two months."""
        moment = dt.datetime.fromordinal(day)
        month_end = (moment + dt.timedelta(days=1)).day == 1
        months = [
            shifted(moment + dt.timedelta(days=month_end), "month", -back).toordinal() - month_end
            for back in (12, 1, 2)
        ]

        def was_so(then: int) -> bool:
            before = look(self._figures, ROWS, [then], set()) if then > self._figures.days[0] else None
            return bool(before and before.size / seen.size > 0.6 and abs(before.size) > 0.25)

        return was_so(months[0]) or was_so(day - 364) or (was_so(months[1]) and was_so(months[2]))

    def _shares(self, signal: Signal, days: Sequence[int]) -> Iterator[Change]:
        rows = self._figures[ROWS]
        spans = [[day] for day in days]
        if days and median(rows[day] for day in days) < _THIN_DAY:
            spans += [list(days[-size:]) for size in _POOLS if len(days) > size // 2]
        for span in spans:
            if self._faulty[signal] and len(span) > 1:
                break
            newcomers = self._newcomers(signal, span)
            if seen := self._odd(signal, span, newcomers):
                self._faulty[signal].update(span)
                for day in span:
                    wrong = rows[day] * (1 if signal.kind in ("scale", "sum") else abs(seen.size))
                    yield Change(signal, day, seen.observed, seen.expected, wrong, newcomers=[*newcomers])

    def _newcomers(self, signal: Signal, days: Sequence[int]) -> dict[str, float]:
        if signal.kind != "value":
            return {}
        known = self._memory.values.get(signal.column, {})
        new = (value for value in self._figures.values.get(signal.column, ()) if value not in known)
        counts = {v: sum(self._figures[signal._replace(value=v)].get(day, 0) for day in days) for v in new}
        return {value: count for value, count in counts.items() if count}

    def _odd(
        self, signal: Signal, days: Sequence[int], newcomers: dict[str, float] | None = None
    ) -> Look | None:
        seen = look(self._figures, signal, days, self._faulty[signal])
        if not seen:
            return None
        is_odd = seen.is_odd
        if signal == ROWS and not is_odd:
            is_odd = self._is_cut_short(days[-1], seen)
        if newcomers and not is_odd:
            # Too rare to be missed in a day, but a stranger has come in just its numbers.
            due = seen.expected * sum(self._figures[ROWS][day] for day in days)
            is_like = any(count >= 3 and due / 3 <= count <= due * 3 for count in newcomers.values())
            is_odd = is_like and (seen.observed == 0 or (seen.is_doubtful and seen.observed < seen.expected))
            is_odd = is_odd and due >= 3
        return seen if is_odd and not self._goes_on(signal, days[0], seen) else None

    def _is_cut_short(self, day: int, seen: Look) -> bool:
        age = max(min(self._newest, self._last_whole) - day, 0)
        if age < len(_FRESH_SHORTFALLS) and seen.shortfall > _FRESH_SHORTFALLS[age] and seen.expected >= 10:
            return True
        halves = (look(self._figures, half, [day], set()) for half in HALVES if self._figures[half])
        return seen.observed < 0.8 * seen.expected and any(half and half.is_odd for half in halves)

    def _goes_on(self, signal: Signal, day: int, seen: Look) -> bool:
        """Whether this only continues, day after day, a change that was there when the baseline was taken."""
        since, figures = min([self._memory.since, *self._memory.span[1:]]), self._figures
        if not 0 <= day - since <= _CARRIED_DAYS or self._faulty[signal]:
            return False
        for earlier in (newest_day(figures, since), newest_day(figures, day - 1)):
            before = look(figures, signal, [earlier], set()) if earlier else None
            if not before or before.size / seen.size < 0.6:
                return False
        return True
