"""Decides from metadata and estimates how much of a table to read, before any of it is read."""

from __future__ import annotations

import contextlib
import datetime as dt
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dbstar_profiling.budget import Budget, TooCostly
from dbstar_profiling.catalog import Column, QueryError, Table, quote
from dbstar_profiling.engines import Engine
from dbstar_profiling.options import ProfileOptions

PASSES = 3
"""About how many times a profile reads its rows: for totals, for values, and for keys and joins."""
_WINDOWS = tuple(dt.timedelta(hours=hours) for hours in (30 * 24, 7 * 24, 24, 1))


class Part(NamedTuple):
    """Some of a table's rows."""

    sql: str
    """To follow FROM."""
    words: str
    skipped: Sequence[str] = ()
    """Columns too wide to be worth their cost."""


def is_large(table: Table, size: int | None, engine: Engine, options: ProfileOptions) -> bool:
    """`size` is the bytes behind the table or view, where they are known."""
    is_long = not table.is_view and (table.row_count or 0) > options.full_scan_rows
    return not engine.is_local and (is_long or (size or 0) > options.full_scan_bytes)


def block_sample(table: Table, engine: Engine, options: ProfileOptions) -> Part | None:
    """A view's sample can't be seeded, and would save nothing."""
    if table.is_view or not engine.block_sample:
        return None
    by_rows = options.full_scan_rows / 10 / (table.row_count or 1)
    percent = 100 * max(min(by_rows, options.sample_bytes / (table.bytes or 1), 0.5), 1e-8)
    return Part(f"{table.sql} {engine.block_sample.format(percent)}", "a sample of its blocks")


def affordable_parts(
    table: Table, time_column: str | None, engine: Engine, options: ProfileOptions, budget: Budget
) -> Iterator[Part]:
    """The best first. The next is worked out only if it is asked for, as when a sample comes up empty."""

    def cost(part: Part) -> float:
        listed = ", ".join(quote(column.name) for column in table.columns if column.name not in part.skipped)
        size = budget.cost(f"SELECT {listed} FROM {part.sql}")
        return float("inf") if size is None else size

    def is_affordable(part: Part) -> bool:
        return cost(part) * PASSES <= budget.bytes_left()

    sample = block_sample(table, engine, options)
    if sample and (cost(sample) <= 2 * options.sample_bytes or table.bytes is None):
        yield sample
    column = table.column(time_column) if time_column else None
    if column is None or column.kind not in ("date", "timestamp"):
        return
    windows = list(_recent_rows(table, column, _newest(table, column, options, budget)))
    wide = [other.name for other in table.columns if other.kind in ("json", "other")]
    part = next((part for part in windows if cost(part) <= 2 * options.sample_bytes), None)
    part = part or windows[-1]._replace(skipped=wide)
    if is_affordable(part):
        yield part


def _newest(table: Table, column: Column, options: ProfileOptions, budget: Budget) -> dt.datetime:
    """Where the engine's metadata gives it; otherwise, and for placeholders in the future, the present."""
    now, sql = dt.datetime.now(), f"SELECT MAX({quote(column.name)}) FROM {table.sql}"
    size = budget.cost(sql)
    if size is not None and size <= options.sample_bytes:
        with contextlib.suppress(QueryError, TooCostly):
            if isinstance(last := budget.fetch(sql)[0][0], dt.date):
                return min(dt.datetime(*last.timetuple()[:6]), now)
    return now - dt.timedelta(days=1)


def _recent_rows(table: Table, column: Column, newest: dt.datetime) -> Iterator[Part]:
    """Ever shorter windows. Literals let the engine leave out the blocks of other days."""
    is_date, name = column.kind == "date", quote(column.name)
    end = newest + (dt.timedelta(days=1) if is_date else dt.timedelta(seconds=1))
    for window in _WINDOWS[:-1] if is_date else _WINDOWS:
        first, last = (f"{moment:%F}" if is_date else f"{moment:%F %T}" for moment in (end - window, end))
        yield Part(
            f"(SELECT * FROM {table.sql} WHERE {name} >= '{first}' AND {name} < '{last}') AS recent",
            f"the period from {first} to before {last}",
        )
