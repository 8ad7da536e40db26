"""Weighs changes against one answer, and says what changed, since when, and how much of it is touched."""

from __future__ import annotations

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass

from dbstar.core.findings import Finding
from dbstar.probes.dates.periods import Period
from dbstar.saved.baseline.change import Change
from dbstar.saved.baseline.figures import REPEATED, ROWS, UNDATED, Figures, Series, Signal
from dbstar.saved.drift import DATA_DRIFT
from dbstar_profiling.figures import exact, percent, readable

# Shares of an answer's rows, for changes that aren't faults in themselves.
_WARNING_SHARE, _NOTE_SHARE = 0.01, 0.001
_LOST_LOOKUP_SHARE = 0.002
# Settled days that have moved by this share, and by so many rows' worth, are past any stray correction.
_RESTATED_SHARE, _RESTATED_ROWS = 0.05, 30
_SHARES = {
    "repeated": ("{share} of the rows of {table} repeat another", "Rows may have been loaded twice."),
    "null": ("{table}.{column} is NULL in {share} of rows", ""),
    "zero": ("{table}.{column} is 0 in {share} of rows", ""),
    "negative": ("{table}.{column} is negative in {share} of rows", ""),
    "value": ("{table}.{column} is {value} in {share} of rows", ""),
    "unmatched": ("{table}.{column} matches no row of {other} in {share} of rows", ""),
}


@dataclass
class Reach:
    """The days of a table that an answer reads."""

    table: str
    figures: Figures
    periods: Sequence[Period]
    fold: int

    def covers(self, day: int, is_month: bool = False) -> bool:
        if day == UNDATED or not self.periods:
            return True
        start = dt.datetime.fromordinal(day)
        end = start + dt.timedelta(days=31 if is_month else 1)
        return any((p.start or start) < end and start < (p.end or end) for p in self.periods)

    def total(self, series: Series) -> float:
        if not self.periods:
            return sum(series.values())
        return sum(figure for day, figure in series.items() if day != UNDATED and self.covers(day))

    def weight(self, column: str, days: Set[int]) -> str:
        """A day in cents is few of the rows, and most of the total."""
        sums = self.figures[Signal("sum", column)]
        if UNDATED in days or min(days) < self.fold or min(sums.values(), default=0) < 0:
            return ""
        part, whole = sum(sums.get(day, 0) for day in days), self.total(sums)
        return f", which hold {_share(part / whole)} of their {column}" if 0 < part < whole else ""

    def touch(self, share: float, weight: str = "") -> str:
        read = "its recent rows" if self.figures.first and not self.periods else "the rows behind this answer"
        return f"That touches {_share(share)} of {read}{weight}."


def weigh(changes: Sequence[Change], reach: Reach) -> Iterator[Finding]:
    groups: dict[tuple[Signal, bool, bool], list[Change]] = defaultdict(list)
    for change in _causes(changes):
        if reach.covers(change.day, change.is_rewrite and change.day < reach.fold):
            is_fall = change.signal == ROWS and change.observed < change.expected
            is_mean = change.signal.kind == "sum" and not change.is_rewrite
            groups[change.signal, is_fall, is_mean].append(change)
    for (signal, is_fall, _), group in groups.items():
        rows = sum(change.rows for change in group)
        share = min(rows / max(reach.total(reach.figures[ROWS]) + rows * is_fall, 1), 1)
        enough = _LOST_LOOKUP_SHARE if signal.kind == "unmatched" else _WARNING_SHARE
        is_fault = share >= enough or any(change.is_gross for change in group) or _is_restated(group, reach)
        is_size = signal.kind in ("scale", "sum") and any(change.is_gross for change in group)
        weight = reach.weight(signal.column, {change.day for change in group}) if is_size else ""
        if is_fault or share >= _NOTE_SHARE or not group[0].is_rewrite:
            subject = ".".join(filter(None, (reach.table, signal.column)))
            evidence = reach.figures.sql
            yield Finding(
                DATA_DRIFT,
                "warning" if is_fault else "note",
                f"{_what(group, reach)} {reach.touch(share, weight)}",
                evidence_sql=evidence.get(signal) or evidence.get(signal._replace(value="")),
                effect=share,
                schema_message=f"{subject} has departed from its baseline ({signal.kind}).",
                quotes=[(reach.table, signal.column)] if signal.kind in ("value", "sum", "scale") else [],
            )


def _is_restated(group: Sequence[Change], reach: Reach) -> bool:
    rows = reach.figures.folded(ROWS, reach.fold)
    much = (c for c in group if c.is_rewrite and c.rows >= _RESTATED_SHARE * rows.get(c.day, 0))
    return sum(change.rows for change in much if change.day != UNDATED) >= _RESTATED_ROWS


def _causes(changes: Sequence[Change]) -> Iterator[Change]:
    """One fault shows in several figures. The one that names it best is kept."""
    causes = {(change.day, change.signal) for change in changes}
    told = set()
    for change in sorted(changes, key=lambda change: (not change.is_gross, not change.is_rewrite)):
        day, signal = change.day, change.signal
        is_extra_rows = signal == ROWS and change.observed > change.expected
        better = [REPEATED] if is_extra_rows else []
        if signal.kind == "sum":
            better = [Signal("zero", signal.column), Signal("scale", signal.column)]
        if (day, signal) not in told and not any((day, other) in causes for other in better):
            told.add((day, signal))
            yield change


def _what(group: Sequence[Change], reach: Reach) -> str:
    first, rows = group[0], reach.figures[ROWS]
    is_rewrite = all(change.is_rewrite for change in group)
    signal, when = (
        first.signal,
        when_text([change.day for change in group], reach.fold * any(c.is_rewrite for c in group)),
    )
    subject = f"{reach.table}.{signal.column}"
    observed, expected = (sum(getattr(c, name) for c in group) for name in ("observed", "expected"))
    if signal == ROWS:
        had = f"{observed:,.0f} {'row' if observed == 1 else 'rows'}" if observed else "no rows"
        usual = f"it had {expected:,.0f} before" if is_rewrite else f"about {expected:,.0f} are usual"
        return f"{reach.table} has {had}{when}, where {usual}."
    if signal.kind == "sum" and first.is_rewrite:
        return f"{subject} adds up to {_figure(observed)}{when}, where it came to {_figure(expected)} before."
    weights = [rows.get(change.day, 1) for change in group]
    observed = sum(w * c.observed for w, c in zip(weights, group, strict=True)) / sum(weights)
    expected = sum(w * c.expected for w, c in zip(weights, group, strict=True)) / sum(weights)
    usually = "before" if is_rewrite else "usually"
    if signal.kind == "sum":
        return (
            f"{subject} averages {_figure(observed)}{when}, against {_figure(expected)} usually."
            " A few values are far out of its range."
        )
    if signal.kind == "scale":
        ratio = abs(observed / expected)
        unit = " Its unit may have changed." if not 0.1 < ratio < 10 else ""
        return (
            f"A typical {subject} is {_figure(observed)}{when}, against {_figure(expected)} {usually}"
            f" ({_figure(ratio, 2)} times as much).{unit}"
        )
    template, advice = _SHARES[signal.kind]
    names = {"table": reach.table, "column": signal.column, "other": signal.value}
    said = template.format(share=_share(observed), value=repr(signal.value[:60]), **names)
    if newcomers := [*dict.fromkeys(value for change in group for value in change.newcomers)]:
        advice = f"New in that column: {', '.join(repr(value[:60]) for value in newcomers[:3])}."
    return f"{said}{when}, against {_share(expected)} {usually}. {advice}".strip()


def when_text(days: Sequence[int], fold: int = UNDATED) -> str:
    dated = sorted(set(days) - {UNDATED})
    if not dated:
        return ""
    first, last = (
        f"{dt.date.fromordinal(day):%Y-%m}" if day < fold else dt.date.fromordinal(day)
        for day in (dated[0], dated[-1])
    )
    if len(dated) == 1:
        return f" {'in' if dated[0] < fold else 'on'} {first}"
    is_whole = dated[0] < fold or len(dated) == dated[-1] - dated[0] + 1
    return f" from {first} to {last}" if is_whole else f" on {len(dated):,} days from {first} to {last}"


def _share(share: float) -> str:
    if 0 < share < 0.001:
        return "under 0.1%"
    return percent(share, 1 if 0 < share < 0.1 or 0.99 < share < 1 else 0)


def _figure(number: float, digits: int = 4) -> str:
    return readable(
        exact(float(f"{number:.{digits}g}") if abs(number) < 1000 else round(number)), least_places=0
    )
