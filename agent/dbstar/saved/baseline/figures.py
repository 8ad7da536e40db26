"""A table's figures, day by day. Questions that run together share the few queries that read them."""

from __future__ import annotations

import datetime as dt
import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeVar, cast

from dbstar.core.calendar import as_moment
from dbstar.core.errors import LimitExceeded
from dbstar.saved.baseline.watch import Dating, Link, Watch
from dbstar.saved.drift import find_table
from dbstar.workspace import Workspace
from dbstar_profiling.catalog import Table, quote, text_literal

Value = TypeVar("Value")
Kind = Literal["rows", "repeated", "null", "sum", "scale", "zero", "negative", "value", "hours", "unmatched"]
Series = dict[int, float]
"""By the day's ordinal. Zeros are left out."""
UNDATED = 0

_LARGE_ROWS = 5_000_000
_LARGE_SHARE_OF_BYTES = 0.02
# Ten weeks teach the weekdays well. Three are the least that do at all.
_WINDOWS = (70, 22)
_MOST_ROWS = 500_000
# Nothing tells when a view's rows change.
_VIEW_SECONDS = 300


class Signal(NamedTuple):
    kind: Kind
    column: str = ""
    value: str = ""
    """For `value`, which one; for `unmatched`, the table looked up."""


ROWS, REPEATED = Signal("rows"), Signal("repeated")
HALVES = {Signal("hours", value="morning"): "< 12", Signal("hours", value="afternoon"): ">= 12"}


def unmatched(link: Link) -> Signal:
    return Signal("unmatched", " and ".join(link.columns), link.table)


@dataclass
class Figures:
    first: int = UNDATED
    """The first day that was read, where the table is too large to read whole."""
    series: dict[Signal, Series] = field(default_factory=dict)
    sql: dict[Signal, str] = field(default_factory=dict)
    values: dict[str, list[str]] = field(default_factory=dict)
    key_repeats: dict[tuple[str, ...], tuple[Series, str]] = field(default_factory=dict)
    _worked_out: dict[Hashable, Any] = field(default_factory=dict)

    def __getitem__(self, signal: Signal) -> Series:
        return self.series.get(signal, {})

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if key not in self._worked_out:
            self._worked_out[key] = compute()
        return cast(Value, self._worked_out[key])

    @property
    def days(self) -> list[int]:
        """Those that have rows, in order."""
        return self.once("days", lambda: sorted(self[ROWS].keys() - {UNDATED}))

    def folded(self, signal: Signal, fold: int) -> Series:
        """With each month before the day `fold` as one figure, on its first day."""

        def compute() -> Series:
            series: Series = defaultdict(float)
            for day, figure in self[signal].items():
                series[month_of(day) if UNDATED < day < fold else day] += figure
            return dict(series)

        return self.once((signal, fold, signal in self.series), compute)


def month_of(day: int) -> int:
    return dt.date.fromordinal(day).replace(day=1).toordinal()


class Readings:
    """The figures read in one pass over the saved questions."""

    def __init__(self) -> None:
        self._expected: dict[Hashable, Watch] = {}
        self._read: dict[Hashable, tuple[dict[str, object], Figures]] = {}
        self._lock = threading.Lock()

    def expect(self, table: str, watch: Watch) -> None:
        """Have the first question that reads a table read it for this one too."""
        key = (table, watch.dating)
        self._expected[key] = self._expected.get(key, watch).joined(watch)

    def of(self, workspace: Workspace, table: Table, watch: Watch, today: dt.date) -> Figures:
        links = [*watch.links, *filter(None, [watch.dating and watch.dating.via])]
        others = {link.table: found for link in links if (found := find_table(link.table, workspace.catalog))}
        versions = workspace.warehouse.versions([table, *others.values()])
        stamps = {name: v or time.monotonic() // _VIEW_SECONDS for name, v in versions.items()}
        key, is_large = (table.name, watch.dating), _is_large(workspace, table, watch)
        with self._lock:
            seen, figures = self._read.get((key, is_large and today), ({}, None))
            if figures is None or any(seen.get(name, v) != v for name, v in stamps.items()):
                wanted = watch.joined(self._expected.get(key, watch))
                seen, figures = {}, _first_reading(workspace, table, wanted, today, is_large)
            elif watch.dating or not is_large:
                _Reader(workspace, table, watch, figures).read()
            self._read[key, is_large and today] = (seen | stamps, figures)
        return figures


def _is_large(workspace: Workspace, table: Table, watch: Watch) -> bool:
    most_rows = min(_LARGE_ROWS, workspace.analyzer.options.full_scan_rows)
    is_costly = (table.bytes or 0) > workspace.settings.limits.bytes * _LARGE_SHARE_OF_BYTES
    if workspace.warehouse.engine.is_local:
        return bool(watch.dating) and (table.row_count or watch.rows) > most_rows
    return is_costly or (table.row_count or watch.rows) > most_rows


def _first_reading(
    workspace: Workspace, table: Table, watch: Watch, today: dt.date, is_large: bool
) -> Figures:
    if is_large and not watch.dating:
        return Figures(series={ROWS: {UNDATED: table.row_count}} if table.row_count else {})
    *tries, last = [today.toordinal() - days for days in _WINDOWS] if is_large else [UNDATED]
    for first in tries:
        try:
            return _Reader(workspace, table, watch, Figures(first)).read()
        except LimitExceeded:
            continue
    return _Reader(workspace, table, watch, Figures(last)).read()


class _Reader:
    """Adds what the figures lack: one query for counts and sums, one for values, and one for the key."""

    def __init__(self, workspace: Workspace, table: Table, watch: Watch, figures: Figures) -> None:
        self._workspace, self._table, self._watch, self._figures = workspace, table, watch, figures

    def read(self) -> Figures:
        figures, watch = self._figures, self._watch
        wanted = {s: sql for s, sql in self._aggregates() if s not in figures.series}
        links = {unmatched(link): link for link in watch.links if self._has_link(link)}
        links = {signal: link for signal, link in links.items() if signal not in figures.series}
        if wanted or links:
            self._read_aggregates(wanted, links)
        if listed := [name for name in self._present(watch.listed) if name not in figures.values]:
            self._read_values(listed)
        if (
            watch.key
            and watch.key == self._present(watch.key)
            and tuple(watch.key) not in figures.key_repeats
        ):
            self._read_key()
        return figures

    def _present(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if self._table.column(name)]

    def _has_link(self, link: Link) -> bool:
        other = find_table(link.table, self._workspace.catalog)
        return bool(other and all(map(other.column, link.ref_columns))) and all(
            map(self._table.column, link.columns)
        )

    def _name(self, name: str) -> str:
        """As the table spells it, which another target may do in another case."""
        column = self._table.column(name)
        return f"t.{quote(column.name if column else name)}"

    def _aggregates(self) -> Iterable[tuple[Signal, str]]:
        watch, dialect = self._watch, self._workspace.warehouse.dialect
        yield ROWS, "COUNT(*)"
        dated = self._table.column(watch.dating.column) if watch.dating and not watch.dating.via else None
        if dated and dated.kind == "timestamp":
            for signal, test in HALVES.items():
                yield signal, _count(f"EXTRACT(HOUR FROM {self._name(dated.name)}) {test}")
        if identity := ", ".join(map(self._name, self._present(watch.identity))):
            yield REPEATED, f"COUNT(*) - COUNT(DISTINCT HASH({identity}))"
        for name in self._present(watch.reads):
            yield Signal("null", name), f"COUNT(*) - COUNT({self._name(name)})"
        for name in watch.measures:
            if (column := self._table.column(name)) and column.kind in ("integer", "decimal", "float"):
                number = f"CAST({self._name(name)} AS DOUBLE)"
                yield Signal("sum", name), f"SUM({number})"
                # The mean of the logarithms moves with the unit, and hardly with one large sale.
                yield Signal("scale", name), f"SUM(LN(ABS(NULLIF({number}, 0))))"
                yield Signal("zero", name), _count(f"{number} = 0")
                yield Signal("negative", name), _count(f"{number} < 0")
        for name, value in watch.named:
            if name not in watch.listed and self._table.column(name):
                test = f"CAST({self._name(name)} AS VARCHAR) = {text_literal(value, dialect)}"
                yield Signal("value", name, value), _count(test)

    def _read_aggregates(self, wanted: dict[Signal, str], links: dict[Signal, Link]) -> None:
        joins = {}
        for number, (signal, link) in enumerate(links.items()):
            joins[signal] = self._join(link, f"j{number}", "1")
            refers = " AND ".join(f"{self._name(name)} IS NOT NULL" for name in link.columns)
            wanted[signal] = _count(f"{refers} AND j{number}.dbstar_found IS NULL")
        rows = self._fetch(self._by_day(", ".join(wanted.values()), "".join(joins.values())))
        days = [_ordinal(row[0]) for row in rows]
        for place, (signal, sql) in enumerate(wanted.items(), 1):
            figures = (float(row[place] or 0) for row in rows)
            series = {day: x for day, x in zip(days, figures, strict=True) if x and math.isfinite(x)}
            self._figures.series[signal] = series
            evidence = self._by_day(f"COUNT(*) AS row_count, {sql} AS figure", joins.get(signal, ""))
            self._figures.sql[signal] = evidence

    def _read_values(self, names: list[str]) -> None:
        parts = [
            self._by_day(
                f"CAST({self._name(name)} AS VARCHAR) AS item, {n} AS place, COUNT(*) AS n", by="1, 2"
            )
            for n, name in enumerate(names)
        ]
        found: dict[Signal, Series] = defaultdict(dict)
        for day, value, place, count in self._fetch(" UNION ALL ".join(parts)):
            if value is not None:
                found[Signal("value", names[place], value)][_ordinal(day)] = float(count)
        self._figures.series.update(found)
        for name, sql in zip(names, parts, strict=True):
            self._figures.values[name] = [signal.value for signal in found if signal.column == name]
            self._figures.sql[Signal("value", name)] = sql

    def _read_key(self) -> None:
        """A key's extra rows count on the last of its days and, where it has several, on every day."""
        key = [self._name(name) for name in self._watch.key]
        day, rows = self._rows(" AND ".join(f"{name} IS NOT NULL" for name in key))
        on = f"CASE WHEN MIN({day}) = MAX({day}) THEN MAX({day}) END"
        repeats = (
            f"SELECT {on} AS d, COUNT(*) - 1 AS extra {rows} GROUP BY {', '.join(key)} HAVING COUNT(*) > 1"
        )
        sql = f"SELECT d, SUM(extra) AS repeats FROM ({repeats}) AS repeated GROUP BY 1"
        series = {_ordinal(day): float(count) for day, count in self._fetch(sql)}
        self._figures.key_repeats[tuple(self._watch.key)] = (series, sql)

    def _by_day(self, items: str, joins: str = "", by: str = "1") -> str:
        day, rows = self._rows(joins=joins)
        return f"SELECT {day} AS on_day, {items} {rows} GROUP BY {by}"

    def _rows(self, condition: str = "", joins: str = "") -> tuple[str, str]:
        """The SQL for a row's day, and the clauses that give the rows."""
        day, dating = "CAST(NULL AS DATE)", self._watch.dating
        if dating and dating.via:
            day, joins = "dated.dbstar_found", self._join(dating.via, "dated", f"MIN({dating.sql})") + joins
        elif dating:
            day = dating.sql
        recent = self._since(day, dating) if self._figures.first else ""
        where = " AND ".join(filter(None, (recent, condition)))
        return day, f"FROM {self._table.sql} AS t{joins}{f' WHERE {where}' if where else ''}"

    def _since(self, day: str, dating: Dating | None) -> str:
        """On the bare column where it can be, so that the engine skips older partitions."""
        column = self._table.column(dating.column) if dating and not dating.via else None
        value = self._name(column.name) if column and column.kind != "text" else day
        return f"{value} >= CAST('{dt.date.fromordinal(self._figures.first)}' AS DATE)"

    def _join(self, link: Link, alias: str, found: str) -> str:
        """To one row for each key, so that no row is counted twice."""
        other = find_table(link.table, self._workspace.catalog)
        assert other
        refs = [quote((other.column(name) or other.columns[0]).name) for name in link.ref_columns]
        keys = ", ".join(f"{ref} AS dbstar_{n}" for n, ref in enumerate(refs))
        on = " AND ".join(f"{alias}.dbstar_{n} = {self._name(name)}" for n, name in enumerate(link.columns))
        rows = f"SELECT {keys}, {found} AS dbstar_found FROM {other.sql} GROUP BY {', '.join(refs)}"
        return f" LEFT JOIN ({rows}) AS {alias} ON {on}"

    def _fetch(self, sql: str) -> list[tuple[Any, ...]]:
        result = self._workspace.warehouse.query(sql, _MOST_ROWS)
        if result.truncated:
            raise LimitExceeded(f"{self._table.name} has over {_MOST_ROWS:,} daily figures to compare.")
        return result.rows


def _count(condition: str) -> str:
    return f"COUNT(CASE WHEN {condition} THEN 1 END)"


def _ordinal(day: Any) -> int:
    moment = day if isinstance(day, dt.date) else as_moment(day)
    return moment.toordinal() if moment else UNDATED
