"""A profile's facts in words, shared by the terminal summary and the page."""

from __future__ import annotations

import datetime as dt
from decimal import Decimal
from typing import Any

from dbstar_profiling.figures import exact, percent, readable
from dbstar_profiling.profile import ColumnProfile, Join, TableProfile
from dbstar_profiling.rows.describe import figure_remarks, row_remarks
from dbstar_profiling.words import counted

_STORED_AS = {
    "date_text": "dates kept as text",
    "number_text": "numbers kept as text",
    "epoch_seconds": "times kept as epoch seconds",
    "epoch_milliseconds": "times kept as epoch milliseconds",
}


def show(value: Any, width: int = 40) -> str:
    if isinstance(value, float):
        is_extreme = value and not 1e-4 <= abs(value) < 1e15
        text = f"{value:.4g}" if is_extreme else readable(exact(value), least_places=2 * (abs(value) >= 1))
    elif isinstance(value, Decimal):
        text = format(value, "f")
    elif isinstance(value, dt.datetime):
        text = value.isoformat(" ", "seconds")
    else:
        text = "" if value is None else " ".join(str(value).splitlines())
    return text if len(text) <= width else text[: width - 1] + "…"


def quoted(value: Any) -> str:
    """Quoted where spaces or emptiness would otherwise go unseen."""
    return f'"{show(value)}"' if isinstance(value, str) else show(value)


def count(number: int | None, is_estimate: bool = False) -> str:
    return "" if number is None else f"{'~' * is_estimate}{number:,}"


def nulls(table: TableProfile, column: ColumnProfile) -> str:
    if column.null_count is None or not table.row_count:
        return ""
    return "~" * ("null_count" in column.estimated) + percent(column.null_count / table.row_count, 1)


def value_range(column: ColumnProfile) -> str:
    if column.min is None:
        return ""
    mark = "~" * ("min" in column.estimated or "max" in column.estimated)
    return mark + (
        show(column.min) if column.min == column.max else f"{show(column.min)} to {show(column.max)}"
    )


def size(table: TableProfile) -> str:
    rows = "" if table.row_count is None else counted(table.row_count, "row") + ", "
    return "~" * ("row_count" in table.estimated) + rows + counted(len(table.columns), "column")


def grain(table: TableProfile) -> str:
    if table.keys:
        return "one row per " + " + ".join(table.keys[0])
    return "no key found" if table.scanned and table.row_count else ""


def time_span(table: TableProfile, now: dt.datetime) -> str:
    if table.earliest is None or table.latest is None:
        return ""
    latest = table.latest
    if not isinstance(latest, dt.datetime):
        latest = dt.datetime.combine(latest, dt.time.max)
    age = now - latest.replace(tzinfo=latest.tzinfo or now.tzinfo)
    days = (now.date() - latest.date()).days
    freshness = f"{counted(days, 'day')} ago" if days > 0 else "today" if days == 0 else "in the future"
    if table.stale_after_hours is not None and age.total_seconds() > table.stale_after_hours * 3600:
        freshness += f"; stale after {table.stale_after_hours:g} hours"
    mark = "~" * ("latest" in table.estimated)
    return (
        f"{table.time_column} from {mark}{show(table.earliest)} to {mark}{show(table.latest)} ({freshness})"
    )


def table_remarks(table: TableProfile) -> list[str]:
    return [*row_remarks(table), *table.notes]


def remarks(column: ColumnProfile, with_values: bool = True) -> list[str]:
    """What a person writing SQL against the column would want to be told."""
    found = [f"not profiled: {column.error}"] if column.error else []
    if column.stored_as:
        found.append(
            _STORED_AS[column.stored_as] + (f" ({column.date_format})" if column.date_format else "")
        )
    found += figure_remarks(column)
    if column.sentinels and with_values:
        found.append("likely placeholders: " + ", ".join(map(quoted, column.sentinels)))
    if column.variants and with_values:
        groups = [" / ".join(map(quoted, group)) for group in column.variants]
        found.append("spelt several ways: " + _some(groups, 3, "; "))
    if column.empty_count:
        found.append(f"empty lists: {count(column.empty_count, 'empty_count' in column.estimated)}")
    if column.elements and with_values:
        found.append("common elements: " + ", ".join(map(quoted, column.elements)))
    if column.json_paths:
        found.append("JSON paths: " + _some(column.json_paths, 8, ", "))
    return found


def _some(items: list[str], most: int, separator: str) -> str:
    return separator.join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


def join_side(table: str, columns: list[str]) -> str:
    return f"{table}.{columns[0]}" if len(columns) == 1 else f"{table}.({', '.join(columns)})"


def orphans(join: Join) -> str:
    if join.orphan_rate is None:
        return f"not measured: {join.error}" if join.error else "not measured"
    return "~" * ("orphan_rate" in join.estimated) + percent(join.orphan_rate, 1)
