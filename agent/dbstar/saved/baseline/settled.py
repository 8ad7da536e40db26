"""Compares the days that were seen before with how they are now, and remembers the new ones."""

from __future__ import annotations

import math
from collections.abc import Container, Iterator, Sequence
from functools import partial

from dbstar.saved.baseline.change import Change
from dbstar.saved.baseline.figures import REPEATED, ROWS, UNDATED, Figures, Signal, unmatched
from dbstar.saved.baseline.memory import Memory
from dbstar.saved.baseline.recent import SETTLING_DAYS, newest_day

_GROSS_SHARE = 0.25
_GROSS_ROWS = 5
_GROSS_FACTOR = 3
_SAME_SUM = 1e-6
_VALUE_LEFT = 0.1
_FEWEST_ADDED, _NO_CHANCE = 20, 1e-6


def kept_signals(memory: Memory, figures: Figures) -> list[Signal]:
    watch = memory.watch
    signals = [ROWS, REPEATED, *map(unmatched, watch.links), *(Signal("null", name) for name in watch.reads)]
    for name in watch.measures:
        signals += [Signal("sum", name), Signal("zero", name)]
    signals += [] if watch.dating else [Signal("value", *pair) for pair in watch.named]
    return [signal for signal in signals if signal in figures.series]


def remember(memory: Memory, figures: Figures, today: int, changes: Sequence[Change]) -> bool:
    """Take in the days that are new and without fault. Returns whether anything was."""
    before = (memory.settled, memory.judged, memory.odd, memory.lag, len(memory.series), len(memory.values))
    faulty, is_new, learned = {change.day for change in changes}, not memory.series, False
    known = set(memory.series.get(ROWS, ()))
    open_days = {
        day
        for day in figures.folded(ROWS, memory.fold).keys() - faulty
        if is_new or day > memory.settled or day in memory.odd
    }
    had = memory.series.get(ROWS, {}).get(UNDATED, 0)
    if not memory.watch.dating and not faulty and figures[ROWS].get(UNDATED, 0) > had:
        # The next load is then judged by itself, and not mixed with all since the baseline.
        open_days.add(UNDATED)
    for signal in kept_signals(memory, figures):
        now = figures.folded(signal, memory.fold)
        days = open_days if signal in memory.series else open_days | (known - faulty)
        series = memory.series.setdefault(signal, {})
        for day in days:
            if series.get(day, 0) != now.get(day, 0) and not math.isclose(
                series.get(day, 0), now.get(day, 0)
            ):
                series[day], learned = now.get(day, 0), True
    doubted = {change.signal.column for change in changes if change.signal.kind == "value"}
    learned = learn_values(memory, figures, memory.settled, doubted) or learned
    if newest := newest_day(figures, today):
        memory.settled = max(memory.settled, newest - SETTLING_DAYS)
        memory.judged = max(memory.judged, newest - SETTLING_DAYS)
        memory.lag = min(memory.lag, max(today - newest, 1))
        unlike = {change.day for change in changes if not change.is_rewrite}
        memory.odd = sorted(d for d in {*unlike, *(d for d in memory.odd if d > today)} if d <= memory.judged)
    after = (memory.settled, memory.judged, memory.odd, memory.lag, len(memory.series), len(memory.values))
    return learned or before != after


def learn_values(memory: Memory, figures: Figures, up_to: int, doubted: Container[str] = ()) -> bool:
    """Only those seen by the day `up_to`, so that a newer one can still be named as another's usurper."""
    count = sum(map(len, memory.values.values()))
    for name in memory.watch.listed:
        if name in figures.values and name not in doubted:
            known = memory.values.setdefault(name, {})
            for value in figures.values[name]:
                if value not in known and min(rows := figures[Signal("value", name, value)]) <= up_to:
                    known[value] = sum(rows.values())
    return count != sum(map(len, memory.values.values()))


def _totals(figures: Figures, column: str) -> dict[str, float]:
    return {value: sum(figures[Signal("value", column, value)].values()) for value in figures.values[column]}


def rewrites(memory: Memory, figures: Figures) -> Iterator[Change]:
    if ROWS not in memory.series or ROWS not in figures.series:
        return
    signals = [signal for signal in kept_signals(memory, figures) if signal in memory.series]
    now = {signal: figures.folded(signal, memory.fold) for signal in signals}
    seen = memory.series[ROWS]
    days = {day for s in signals for day, _ in now[s].items() ^ memory.series[s].items()}
    is_dated = memory.watch.dating is not None
    expired = _expired(memory, figures) if is_dated else UNDATED - 1
    for day in sorted(days):
        is_known = day in seen or (day <= memory.settled and day not in memory.odd)
        if is_known and day > expired and day >= figures.first:
            was, has = ({s: each[s].get(day, 0) for s in signals} for each in (memory.series, now))
            yield from _of_day(memory, day, was, has) if is_dated else _of_whole(memory, was, has)
            yield from () if is_dated else _of_added(memory, figures, was, has)
    yield from _lost_values(memory, figures)


def _expired(memory: Memory, figures: Figures) -> int:
    """The last day that a table which keeps a fixed span has let go, in part or whole."""
    if not (memory.span and figures.days):
        return UNDATED
    dropped, added = figures.days[0] - memory.span[0], figures.days[-1] - memory.span[1]
    return figures.days[0] if dropped > 0 and added > 0 and abs(dropped - added) <= 2 else UNDATED


def _of_day(memory: Memory, day: int, was: dict[Signal, float], has: dict[Signal, float]) -> Iterator[Change]:
    old, new = was[ROWS], has[ROWS]
    is_settled = day <= memory.settled

    def change(signal: Signal, observed: float, expected: float, rows: float, is_gross: bool) -> list[Change]:
        # A lookup that has lost rows is as wrong for young days as for old.
        counts = is_gross or ((is_settled or signal.kind == "unmatched") and signal not in memory.restated)
        return [Change(signal, day, observed, expected, rows, True, is_gross)] * counts

    def is_much(rows: float) -> bool:
        return rows >= max(_GROSS_SHARE * old, _GROSS_ROWS) or rows >= old >= 2

    copies = has.get(REPEATED, 0) - was.get(REPEATED, 0)
    if new > old and copies >= new - old and (is_settled or copies >= old):
        yield from change(REPEATED, has[REPEATED] / new, was[REPEATED] / (old or 1), copies, is_much(copies))
    elif new < old or (new > old and is_settled):
        yield from change(ROWS, new, old, abs(new - old), is_much(abs(new - old)))
    if not (old and new):
        return
    for signal in was:
        extra = has[signal] - was[signal] - max(new - old, 0)
        if signal.kind in ("null", "unmatched", "zero") and extra > 0:
            shares = has[signal] / new, was[signal] / old
            yield from change(signal, *shares, extra, extra >= max(_GROSS_SHARE * old, 2 * _GROSS_ROWS))
        elif signal.kind == "sum" and not math.isclose(has[signal], was[signal], rel_tol=_SAME_SUM):
            ratio = (has[signal] / new) / (was[signal] / old) if was[signal] else math.inf
            is_unit = was[signal] != 0 and not 1 / _GROSS_FACTOR**2 < ratio < _GROSS_FACTOR**2
            nulls = signal._replace(kind="null")
            if new == old and has.get(nulls) == was.get(nulls):
                is_gross = is_unit or (
                    abs(ratio - 1) >= _GROSS_SHARE and old >= _GROSS_ROWS and was[signal] > 0
                )
                is_gross = is_gross and (is_settled or ratio < 1 or is_unit)
                yield from change(signal, has[signal], was[signal], old * min(abs(ratio - 1), 1), is_gross)


def _of_whole(memory: Memory, was: dict[Signal, float], has: dict[Signal, float]) -> Iterator[Change]:
    """Without dates, growth can't be told from rewriting, so only large moves count."""
    old, new = was[ROWS], has[ROWS]
    if new < old * (1 - _GROSS_SHARE) and not memory.watch.is_lookup:
        yield Change(ROWS, UNDATED, new, old, old - new, True)
    if not (old and new):
        return
    for signal in was:
        before, now = was[signal] / old, has[signal] / new
        if signal.kind == "sum":
            added = (has[signal] - was[signal]) / (new - old) if new - old >= _GROSS_ROWS else now
            is_off = before and not 1 / _GROSS_FACTOR < now / before < _GROSS_FACTOR
            if is_off or (before and added / before > _GROSS_FACTOR**3):
                yield Change(signal._replace(kind="scale"), UNDATED, now, before, new, True)
        elif signal.kind not in ("rows", "value") and (extra := (now - before) * new) >= 1:
            is_exact = signal.kind in ("unmatched", "repeated") and before == 0
            if is_exact or (now - before >= min(0.2, (1 - before) * 0.9) and extra >= min(_GROSS_ROWS, new)):
                yield Change(signal, UNDATED, now, before, extra, True, now - before >= 0.1)


def _of_added(
    memory: Memory, figures: Figures, was: dict[Signal, float], has: dict[Signal, float]
) -> Iterator[Change]:
    """A table with no date still shows what is so of every row that it has gained."""
    old, added = was[ROWS], has[ROWS] - was[ROWS]
    for signal in was if old and added >= _FEWEST_ADDED else ():
        before, now, gained = was[signal] / old, has[signal] / has[ROWS], has[signal] - was[signal]
        if signal.kind in ("null", "zero") and gained >= added and before**added < _NO_CHANCE:
            yield Change(signal, UNDATED, now, before, added, True)
        elif signal.kind == "value" and gained <= 0 and (1 - before) ** added < _NO_CHANCE:
            totals = _totals(figures, signal.column) if signal.column in figures.values else {}
            new = [value for value in totals if value not in memory.values.get(signal.column, totals)]
            if (taken := sum(totals[value] for value in new)) >= before * added / 3:
                yield Change(signal, UNDATED, now, before, taken, True, newcomers=new)


def _lost_values(memory: Memory, figures: Figures) -> Iterator[Change]:
    """An order may go from open to closed. A value that leaves the whole table, or is usurped, is a fault."""
    watch, rows = memory.watch, figures[ROWS]
    for name, known in memory.values.items():
        if name not in figures.values or figures.first:
            continue
        now = figures.once(("totals", name), partial(_totals, figures, name))
        new = [value for value in now if value not in known]
        old_days = {d for v in new for d in figures[Signal("value", name, v)] if d <= memory.since}
        total = sum(rows.values()) or 1
        for value, count in known.items():
            if name not in watch.grouped and (name, value) not in watch.named:
                continue
            signal, lost = Signal("value", name, value), count - now.get(value, 0)
            share, is_passing = count / sum(known.values()), watch.is_lookup or signal in memory.young
            usurpers = {d: sum(figures[Signal("value", name, v)].get(d, 0) for v in new) for d in old_days}
            emptied = {d: n for d, n in usurpers.items() if d not in figures[signal]}
            if emptied and lost > 0 and sum(emptied.values()) >= 2:
                for day, taken in emptied.items():
                    yield Change(signal, day, 0, share, min(taken, lost), True, newcomers=new)
            elif count >= _GROSS_ROWS and now.get(value, 0) <= count * _VALUE_LEFT and not is_passing:
                yield Change(signal, UNDATED, now.get(value, 0) / total, share, lost, True, newcomers=new)
