"""The period that a table covers, however its time is stored."""

from __future__ import annotations

import contextlib
import datetime as dt
from collections.abc import Callable, Sequence
from typing import Any

from dbstar_profiling.catalog import QueryError, quote, text_literal
from dbstar_profiling.parallel import reason
from dbstar_profiling.profile import ColumnProfile, TableProfile
from dbstar_profiling.scan.patterns import parse_iso
from dbstar_profiling.scan.source import TIMES, Source

_UNITS_PER_SECOND = {"epoch_seconds": 1, "epoch_milliseconds": 1000}


def read_stored_ends(
    source: Source, columns: Sequence[ColumnProfile], cost: Callable[[str], int | None]
) -> None:
    """The first and last of each date in the whole table, if the engine knows them without a scan."""
    times = [column for column in columns if column.kind in TIMES and not column.error]
    listed = ", ".join(f"MIN({quote(column.name)}), MAX({quote(column.name)})" for column in times)
    sql = f"SELECT {listed} FROM {source.table.sql}"
    if not times or (size := cost(sql)) is None or size > source.options.sample_bytes:
        return
    with contextlib.suppress(QueryError):
        ends = iter(source.fetch(sql)[0])
        for column in times:
            column.min, column.max = next(ends), next(ends)
            column.estimated = [figure for figure in column.estimated if figure not in ("min", "max")]


def measure_time_span(source: Source, profile: TableProfile) -> None:
    column = profile.column(profile.time_column) if profile.time_column else None
    if column is None or column.min is None:
        return
    ends = [_moment(column, column.min), _moment(column, column.max)]
    if column.sentinels or None in ends:
        value = _real_time(source, column)
        if value is None:
            return
        try:
            found = source.fetch(f"SELECT MIN({value}), MAX({value}) FROM {source.sql}")[0]
        except QueryError as error:
            profile.notes.append(f"The time span of {column.name} could not be read: {reason(error)}")
            return
        ends = [_moment(column, end) for end in found]
    profile.earliest, profile.latest = ends
    if source.is_partial and (column.sentinels or "min" in column.estimated):
        profile.estimated += ["earliest", "latest"]


def _moment(column: ColumnProfile, value: Any) -> dt.date | None:
    if isinstance(value, dt.date):
        return value
    if isinstance(value, str):
        return parse_iso(value)
    if column.stored_as in _UNITS_PER_SECOND and value is not None and value not in column.sentinels:
        try:
            return dt.datetime.fromtimestamp(float(value) / _UNITS_PER_SECOND[column.stored_as], dt.UTC)
        except (ValueError, OverflowError, OSError):
            return None
    return None


def _real_time(source: Source, column: ColumnProfile) -> str | None:
    """SQL for the column as something that sorts by time, and is NULL for placeholders."""
    value = quote(column.name)
    if column.stored_as in _UNITS_PER_SECOND:
        last = 4_102_444_800 * _UNITS_PER_SECOND[column.stored_as]
        return f"CASE WHEN {value} > 0 AND {value} < {last} THEN {value} END"
    if column.kind == "text":
        text = f"TRIM({source.value(column)})"
        if column.date_format:
            form = text_literal(source.engine.time_format(column.date_format), source.dialect)
            value = source.engine.try_parse_time.format(text, form)
        elif any(parse_iso(example.strip()) for example, _ in column.common_values):
            value = f"TRY_CAST({text} AS TIMESTAMP)"
        else:
            return None
    elif column.kind not in TIMES:
        return None
    early = [end for end in column.sentinels if isinstance(end, dt.date) and end.year < 2000]
    first = dt.date(early[0].year + 1, 1, 2) if early else dt.date(1000, 1, 1)
    is_real = f"{value} >= CAST('{first}' AS DATE) AND {value} < CAST('2999-01-01' AS DATE)"
    return f"CASE WHEN {is_real} THEN {value} END"
