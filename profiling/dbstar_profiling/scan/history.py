"""Whether the rows bear out that a table holds versions, and of what."""

from __future__ import annotations

import datetime as dt
import itertools

from dbstar_profiling.catalog import quote
from dbstar_profiling.naming import read_name
from dbstar_profiling.profile import ColumnProfile, TableProfile
from dbstar_profiling.row_facts import History
from dbstar_profiling.rows import conventions
from dbstar_profiling.rows.default import as_time, is_current
from dbstar_profiling.scan.source import Source

_MOST_KEYS = 4
_MOST = 0.9
# The last year of 32-bit time, and so the nearest that is taken for "never".
_NEVER = "2038"


def find_history(source: Source, table: TableProfile) -> History | None:
    history = conventions.version_columns(table)
    if history is None:
        return None
    is_certain = conventions.is_tool_history(history)
    _note_ends(table, history)
    is_named = bool(history.current_flag) or conventions.says_validity(history.valid_from or "")
    # Contracts and bookings also have a start and an end, but each is a thing with an identifier of its own.
    has_own_id = any(conventions.is_own_id(table, c) and [c.name] in table.keys for c in table.columns)
    if has_own_id and not (history.current_flag or conventions.names_history(table) or is_certain):
        return None
    keys = _candidate_keys(table, history)
    if keys and (found := _versioned_key(source, table, history, keys)):
        history.key = found
    elif not is_certain:
        return None
    is_chained = bool(history.key and history.valid_to) and _follow_on(source, table, history)
    if not (is_certain or is_chained or (is_named and not history.is_scheduled) or source.is_partial):
        return None
    if source.is_partial and not (is_certain or is_named):
        return None
    reasons = ["its columns are those of a snapshot"] * is_certain
    reasons += ["each version starts where the last ended"] * is_chained
    reasons += ["the key repeats, but not among current rows"] * bool(history.key)
    history.evidence = "; ".join(reasons)
    return history


def _note_ends(table: TableProfile, history: History) -> None:
    start, end = (table.column(name or "") for name in (history.valid_from, history.valid_to))
    if start is None or end is None:
        return
    ends = [str(value) for value in (end.max, *(value for value, _ in end.common_values), *end.sentinels)]
    if years := [text[:4] for text in ends if text[:4].isdigit() and text[:4] >= _NEVER and text[4:5] == "-"]:
        history.open_end = min(dt.date(int(max(years)), 1, 1), conventions.FAR_FUTURE)
    elif "infinity" in ends:
        history.open_end = conventions.FAR_FUTURE
    starts_later = start.kind != "text" and str(start.max) > str(dt.date.today() + dt.timedelta(days=2))
    history.is_scheduled = starts_later or not (history.open_end or end.null_count)


def _candidate_keys(table: TableProfile, history: History) -> list[list[str]]:
    def rank(column: ColumnProfile) -> tuple[bool, bool]:
        return not conventions.is_own_id(table, column), not read_name(column.name).marker

    others = [c for c in table.columns if c.name not in history.columns and not conventions.is_bookkeeping(c)]
    # With one version of everything so far, a snapshot's key hasn't had the chance to repeat.
    is_young = conventions.is_tool_history(history) and not any(
        column.name == history.valid_to and (column.distinct_count or 0) > bool(history.open_end)
        for column in table.columns
    )
    usable = [
        column
        for column in others
        if (read_name(column.name).marker or (column is others[0] and column.role != "measure"))
        and column.null_count == 0
        and (is_young or [column.name] not in table.keys)
        and not column.name.lower().startswith("dbt_")
    ]
    names = [column.name for column in sorted(usable, key=rank)[:_MOST_KEYS]]
    dated = [[part for part in key if part not in history.columns] for key in table.keys if len(key) > 2]
    return [
        *([name] for name in names),
        *map(list, itertools.combinations(names[:3], 2)),
        *filter(None, dated),
    ]


def _versioned_key(
    source: Source, table: TableProfile, history: History, keys: list[list[str]]
) -> list[str] | None:
    """The first key of which most values have a current row, and next to none has two."""
    current = " AND ".join(is_current(table, history, source.dialect))
    counts = []
    for key in keys:
        value = quote(key[0]) if len(key) == 1 else f"HASH({', '.join(map(quote, key))})"
        counts += [f"COUNT(DISTINCT {value})", f"COUNT(DISTINCT CASE WHEN {current} THEN {value} END)"]
    rows, current_rows, *figures = source.fetch(
        f"SELECT COUNT(*), COUNT(CASE WHEN {current} THEN 1 END), {', '.join(counts)} FROM {source.sql}"
    )[0]
    history.past_rows = None if source.is_partial else int(rows - current_rows)
    is_certain = conventions.is_tool_history(history)
    for key, values, current_values in zip(keys, figures[::2], figures[1::2], strict=True):
        is_versioned = values < rows and (current_values >= values / 2 or source.is_partial)
        if current_rows and current_values >= 0.99 * current_rows and (is_versioned or is_certain):
            return key
    return None


def _follow_on(source: Source, table: TableProfile, history: History) -> bool:
    """Whether versions meet end to end. Also notes whether an end is a version's last moment."""
    start, end = (
        as_time(column, source.dialect)
        for column in map(table.column, (history.valid_from or "", history.valid_to or ""))
        if column
    )
    following = f"LEAD({start}) OVER (PARTITION BY {', '.join(map(quote, history.key))} ORDER BY {start})"
    tests = [
        "next_start = ended",
        "next_start > ended AND next_start - INTERVAL '1 second' <= ended",
        "next_start - INTERVAL '1 day' = ended",
    ]
    pairs, meeting, by_second, by_day = source.fetch(
        f"SELECT COUNT(next_start), {', '.join(f'COUNT(CASE WHEN {test} THEN 1 END)' for test in tests)} "
        f"FROM (SELECT {end} AS ended, {following} AS next_start FROM {source.sql}) AS versions"
    )[0]
    if max(by_second, by_day) > meeting:
        history.last_unit = "day" if by_day > by_second else "second"
    return bool(pairs) and max(meeting, by_second, by_day) >= _MOST * pairs
