"""Faults of loading that leave a query valid: rows loaded twice, a column gone blank, a feed that stopped.

A probe can't call these faults, since it doesn't know what is normal for a table. A saved question does.
"""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from dbstar.core.calendar import DAY, as_moment
from dbstar.core.errors import LimitExceeded
from dbstar.core.findings import Finding, Severity
from dbstar.probes.dates.periods import periods
from dbstar.probes.probe import Context, Probe
from dbstar.saved.drift import DATA_DRIFT, STALE_SOURCE, find_table
from dbstar.saved.recipe import Health, KnownTable
from dbstar.workspace import Workspace
from dbstar_profiling.catalog import QueryError, Table, quote
from dbstar_profiling.profile import TableProfile

_FEWEST_ROWS_FOR_A_GRAIN = 100
# Long enough to hold a yearly closure, and enough monthly loads.
_DAYS_SEEN = 730
_FEWEST_DAYS = 12
_SHORTEST_SILENCE = 4
_RECENT_DAYS = 7
_BLANK_SHARE, _RECENT_BLANK_SHARE = 0.01, 0.1


def measure_health(workspace: Workspace, tables: Mapping[str, KnownTable]) -> dict[str, Health]:
    """A table too large to profile whole is left out, since every run would have to scan it."""
    measured = {}
    for name, known in tables.items():
        with suppress(QueryError, LimitExceeded):
            (profile,) = workspace.analyzer.profile([name]).tables
            if profile.scanned and 0 < (profile.row_count or 0) <= workspace.analyzer.options.full_scan_rows:
                measured[name] = _measure(workspace, workspace.catalog[name], profile, [*known.reads])
    return {name: health for name, health in measured.items() if health != Health()}


def _measure(workspace: Workspace, table: Table, profile: TableProfile, reads: list[str]) -> Health:
    """The profile may be old, so it only suggests what to measure."""
    today, key = workspace.today(), _grain(profile)
    health = Health()
    if key and not _row(workspace, _repeats_sql(table, key))[0]:
        health.key = key
    if reads := [name for name in reads if table.column(name)]:
        rows, *filled = _row(workspace, _filled_sql(table, reads))
        health.filled = [name for name, count in zip(reads, filled, strict=True) if count == rows]
    dated = table.column(profile.time_column or "")
    if dated and dated.kind in ("date", "timestamp"):
        gaps = _gaps_sql(table, dated.name, today)
        days, newest, longest_gap = _row(
            workspace, f"SELECT COUNT(*), MAX(d), MAX(gap) FROM ({gaps}) AS gaps"
        )
        if days >= _FEWEST_DAYS and (moment := as_moment(newest)):
            lag, silence = (today - moment.date()).days, max(2 * int(longest_gap), _SHORTEST_SILENCE)
            if lag <= max(silence, _RECENT_DAYS):
                health.dated_by, health.quiet_days = dated.name, lag + silence
    return health


def _grain(profile: TableProfile) -> list[str]:
    """Amounts, moments and the rows of a short table can be unique by chance."""
    key = profile.keys[0] if profile.keys else []
    columns = [column for column in profile.columns if column.name in key]
    is_long = (profile.row_count or 0) >= _FEWEST_ROWS_FOR_A_GRAIN
    is_meant = all(
        c.role == "key" or (is_long and (c.role == "category" or c.kind == "date")) for c in columns
    )
    return key if is_meant else []


def health_probes(workspace: Workspace, baseline: Mapping[str, Health]) -> list[Probe[Any]]:
    def tables(context: Context) -> list[tuple[Table, Health]]:
        read = {table.name for table in context.query.tables}
        found = ((find_table(name, workspace.catalog), health) for name, health in baseline.items())
        return [(table, health) for table, health in found if table and table.name in read]

    return [
        Probe(
            DATA_DRIFT,
            "Keys are still unique, and columns that were always filled still are.",
            lambda context: [
                (table, health) for table, health in tables(context) if health.key or health.filled
            ],
            lambda context, pair: _drift(context, *pair),
        ),
        Probe(
            STALE_SOURCE,
            "Tables that were being loaded still are.",
            lambda context: [
                (table, health) for table, health in tables(context) if table.column(health.dated_by)
            ],
            lambda context, pair: _silences(context, workspace.today(), *pair),
        ),
    ]


def _drift(context: Context, table: Table, health: Health) -> Iterator[Finding]:
    if health.key and all(map(table.column, health.key)):
        sql, key = _repeats_sql(table, health.key), " and ".join(health.key)
        if repeats := context.row(sql)[0]:
            was = f"{table.name} had one row for each {key} when verified"
            message = f"{was}, and now has {repeats:,} too many. Rows may have been loaded twice."
            yield Finding(DATA_DRIFT, "warning", message, None, sql, schema_message=f"{was}, but not now.")
    if not (names := [name for name in health.filled if table.column(name)]):
        return
    sql = _filled_sql(table, names)
    rows, *filled = context.row(sql)
    for name, count in zip(names, filled, strict=True):
        if count < rows:
            is_common = 1 - count / rows >= _BLANK_SHARE or _is_blank_lately(context, table, health, name)
            was = f"{table.name}.{name} was never NULL when verified"
            message = f"{was}, and now is in {rows - count:,} of {rows:,} rows."
            severity: Severity = "warning" if is_common else "note"
            yield Finding(DATA_DRIFT, severity, message, None, sql, schema_message=f"{was}, but now is.")


def _is_blank_lately(context: Context, table: Table, health: Health, name: str) -> bool:
    """A load that broke this week is a small part of a long table, and most of this week's answer."""
    if not table.column(health.dated_by):
        return False
    since = _date(context.today - _RECENT_DAYS * DAY)
    sql = f"{_filled_sql(table, [name])} WHERE {_name(table, health.dated_by)} >= {since}"
    rows, filled = context.row(sql)
    return bool(rows - filled > rows * _RECENT_BLANK_SHARE)


def _silences(context: Context, real_today: dt.date, table: Table, health: Health) -> Iterator[Finding]:
    """Where the query has a period, the probes judge whether the data reaches its end."""
    column = f"{table.name}.{health.dated_by}"
    gaps = _gaps_sql(table, health.dated_by, real_today)
    sql = f"SELECT d, gap FROM ({gaps}) AS gaps WHERE gap > {health.quiet_days} OR is_newest ORDER BY d"
    rows = [(as_moment(day), gap or 0) for day, gap in context.fetch(sql).rows]
    holes = [(end - (int(gap) - 1) * DAY, end) for end, gap in rows if end and gap > health.quiet_days]
    newest = rows[-1][0] if rows else None
    is_late = newest is None or (context.today - newest.date()).days > health.quiet_days
    if not (holes or is_late):
        return
    asked = [period for period in periods(context) if period.base.table.name == table.name]
    said = [
        f"{column} has no rows from {start.date()} to {(end - DAY).date()}."
        for start, end in holes
        if not asked or any((p.start or start) < end and start < (p.end or end) for p in asked)
    ]
    if is_late and not asked:
        said.append(f"The newest {column} is {newest.date() if newest else 'over two years old'}.")
    if said:
        usual = f"When verified, it never went over {health.quiet_days} days without rows."
        message, stopped = " ".join([*said[-3:], usual]), f"{table.name} has missed loads."
        yield Finding(STALE_SOURCE, "warning", message, None, sql, schema_message=stopped)


def _row(workspace: Workspace, sql: str) -> tuple[Any, ...]:
    return workspace.warehouse.query(sql, 1).rows[0]


def _name(table: Table, name: str) -> str:
    """As the table spells it, which another target may do in another case."""
    column = table.column(name)
    return quote(column.name if column else name)


def _date(day: dt.date) -> str:
    return f"CAST('{day}' AS DATE)"


def _repeats_sql(table: Table, key: list[str]) -> str:
    columns = [_name(table, name) for name in key]
    rows = f"FROM {table.sql} WHERE {' AND '.join(f'{column} IS NOT NULL' for column in columns)}"
    distinct = f"SELECT COUNT(*) FROM (SELECT DISTINCT {', '.join(columns)} {rows}) AS once"
    return f"SELECT (SELECT COUNT(*) {rows}) - ({distinct}) AS repeats"


def _filled_sql(table: Table, names: list[str]) -> str:
    return f"SELECT COUNT(*), {', '.join(f'COUNT({_name(table, name)})' for name in names)} FROM {table.sql}"


def _gaps_sql(table: Table, name: str, today: dt.date) -> str:
    """Each day with rows, and the days since the last. A row dated in the future would hide a silence."""
    day = f"CAST({_name(table, name)} AS DATE)"
    span = f"{day} BETWEEN {_date(today - _DAYS_SEEN * DAY)} AND {_date(today)}"
    days = f"SELECT DISTINCT {day} AS d FROM {table.sql} WHERE {span}"
    gap = "DATEDIFF('day', LAG(d) OVER (ORDER BY d), d)"
    return f"SELECT d, {gap} AS gap, d = MAX(d) OVER () AS is_newest FROM ({days}) AS dates"
