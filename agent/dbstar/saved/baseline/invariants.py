"""What held of every row: a unique key, columns that were never NULL, and a feed that never paused long."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator, Sequence
from itertools import pairwise

from dbstar.core.findings import Finding
from dbstar.saved.baseline.figures import REPEATED, ROWS, UNDATED, Figures, Signal
from dbstar.saved.baseline.findings import Reach, when_text
from dbstar.saved.drift import DATA_DRIFT, STALE_SOURCE

# Long enough to hold a yearly closure, and enough monthly loads.
_DAYS_SEEN = 730
_FEWEST_DAYS = 12
_SHORTEST_SILENCE = 4
_RECENT_DAYS = 7
_BLANK_SHARE, _RECENT_BLANK_SHARE = 0.01, 0.1
_FEWEST_DOUBLED_ROWS = 20


def repeated_keys(key: Sequence[str], reach: Reach) -> Iterator[Finding]:
    series, sql = reach.figures.key_repeats.get(tuple(key), ({}, ""))
    if repeats := {day: count for day, count in series.items() if reach.covers(day)}:
        count, was = (
            sum(repeats.values()),
            f"{reach.table} had one row for each {' and '.join(key)} when verified",
        )
        share = min(count / max(reach.total(reach.figures[ROWS]), 1), 1)
        now = f"now has {count:,.0f} too many{when_text([*repeats])}"
        message = f"{was}, and {now}. Rows may have been loaded twice. {reach.touch(share)}"
        yield Finding(DATA_DRIFT, "warning", message, None, sql, share, schema_message=f"{was}, but not now.")


def doubled_throughout(reach: Reach) -> Iterator[Finding]:
    """The one sign of a keyless double load that needs no memory of the table."""
    rows, repeats = reach.figures[ROWS], reach.figures[REPEATED]
    distinct = {day: count - repeats.get(day, 0) for day, count in rows.items()}
    is_doubled = all(count == 2 * distinct[day] for day, count in rows.items())
    if is_doubled and sum(distinct.values()) >= _FEWEST_DOUBLED_ROWS:
        message = f"Every row of {reach.table} is there twice, so it may have been loaded twice."
        evidence = reach.figures.sql[REPEATED]
        yield Finding(
            DATA_DRIFT, "warning", f"{message} {reach.touch(0.5)}", None, evidence, 0.5, None, message
        )


def blanks(column: str, reach: Reach, today: int) -> Iterator[Finding]:
    signal, rows = Signal("null", column), reach.figures[ROWS]
    if not (nulls := {day: count for day, count in reach.figures[signal].items() if reach.covers(day)}):
        return
    count = sum(nulls.values())
    total = max(reach.total(rows), count)
    # A load that broke this week is a small part of a long table, and most of this week's news.
    lately = range(today - _RECENT_DAYS, today + 1)
    is_recent = sum(nulls.get(d, 0) for d in lately) > _RECENT_BLANK_SHARE * sum(
        rows.get(d, 0) for d in lately
    )
    was = f"{reach.table}.{column} was never NULL when verified"
    yield Finding(
        DATA_DRIFT,
        "warning" if is_recent or count >= total * _BLANK_SHARE else "note",
        f"{was}, and now is in {count:,.0f} of {total:,.0f} rows{when_text([*nulls])}."
        f" {reach.touch(count / total)}",
        evidence_sql=reach.figures.sql[signal],
        effect=count / total,
        schema_message=f"{was}, but now is.",
    )


def _days_seen(figures: Figures, today: int) -> list[int]:
    """A row dated in the future would hide a silence."""
    return [day for day in figures.days if today - _DAYS_SEEN <= day <= today]


def quiet_days(figures: Figures, today: int) -> int:
    """How long the table may go without rows; 0 if it isn't being loaded."""
    days = _days_seen(figures, today)
    if len(days) < _FEWEST_DAYS:
        return 0
    lag, silence = today - days[-1], max(2 * max(b - a for a, b in pairwise(days)), _SHORTEST_SILENCE)
    return lag + silence if lag <= max(silence, _RECENT_DAYS) else 0


def silences(column: str, allowed: int, reach: Reach, today: int, real_today: int) -> Iterator[Finding]:
    """Where the query has a period, the probes judge whether the data reaches its end."""
    days, name, date = _days_seen(reach.figures, real_today), f"{reach.table}.{column}", dt.date.fromordinal
    said = [
        f"{name} has no rows from {date(before + 1)} to {date(after - 1)}."
        for before, after in pairwise(days)
        if after - before > allowed and any(map(reach.covers, range(before + 1, after)))
    ]
    if not reach.periods and today - (days[-1] if days else UNDATED) > allowed:
        said.append(
            f"The newest {name} is {date(days[-1]) if days else 'older than the days that are read'}."
        )
    if said:
        message = " ".join([*said[-3:], f"When verified, it never went over {allowed} days without rows."])
        stopped = f"{reach.table} has missed loads."
        yield Finding(STALE_SOURCE, "warning", message, None, reach.figures.sql[ROWS], schema_message=stopped)
