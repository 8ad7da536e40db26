"""The part that a column plays: key, measure, category, time or text."""

from __future__ import annotations

from collections.abc import Sequence

from dbstar_profiling.naming import Name
from dbstar_profiling.profile import ColumnProfile, Role
from dbstar_profiling.scan.source import NUMBERS, TIMES
from dbstar_profiling.words import split_name, stem, stems

_PROSE = stems("comment description desc note text message body summary remark detail bio review content")
_HAPPENED = stems(
    "created order orderdate transaction event occurred placed posted sale invoice opened start"
)
_BOOKKEEPING = stems("updated modified loaded synced ingested etl inserted deleted extracted refreshed")
_ASIDE = stems("birth birthdate birthday born dob end due expiry expires expiration closed to until last")


def role_of(column: ColumnProfile, name: Name, rows: int | None, position: int = -1) -> Role:
    """From the name and type, and from the figures where there are any."""
    if column.kind in (*TIMES, "time") or column.stored_as not in (None, "number_text"):
        return "time"
    if column.kind == "boolean":
        return "category"
    if column.kind in ("json", "other") or column.json_paths:
        return "other"
    has_fractions = column.kind in NUMBERS and any(
        value != int(value) for value, _ in column.common_values if value == value and abs(value) < 1e300
    )
    if has_fractions:
        return "measure"
    if name.is_id:
        return "key"
    is_unique = looks_unique(column, rows)
    if name.marker:
        return "key" if is_unique or rows is None else "category"
    if column.kind in NUMBERS or column.stored_as == "number_text":
        if name.is_measure:
            return "measure"
        values = {value for value, _ in column.common_values}
        if name.is_category or column.looks_personal or (column.has_all_values and values == {0, 1}):
            return "category"
        is_serial = column.kind == "integer" and is_unique and (position == 0 or _is_consecutive(column))
        return "key" if is_serial else "measure"
    return _text_role(column, name, rows)


def looks_unique(column: ColumnProfile, rows: int | None) -> bool:
    """Whether the non-NULL values are all different, or may be where the count is an estimate."""
    if rows is None or column.distinct_count is None or column.null_count is None or column.error:
        return False
    present = rows - column.null_count
    if "distinct_count" not in column.estimated:
        return column.distinct_count == present > 0
    return column.distinct_count >= 0.6 * present and all(count == 1 for _, count in column.common_values)


def is_prose(column: ColumnProfile, name: Name) -> bool:
    lengths = [len(value) for value, _ in column.common_values if isinstance(value, str)]
    is_long = bool(lengths) and sum(lengths) / len(lengths) > 70
    return (
        column.kind == "text" and not name.marker and (is_long or bool(_PROSE.intersection(name.words[-1:])))
    )


def _is_consecutive(column: ColumnProfile) -> bool:
    count = column.distinct_count or 0
    return count >= 10 and column.min in (0, 1) and column.max - column.min + 1 == count


def _text_role(column: ColumnProfile, name: Name, rows: int | None) -> Role:
    if rows is None or not column.distinct_count:
        return "text" if is_prose(column, name) else "category"
    present = rows - (column.null_count or 0)
    if column.distinct_count <= present / 2 and column.distinct_count <= 1000:
        return "category"
    if is_prose(column, name) or column.looks_personal:
        return "text"
    return "category" if column.distinct_count <= max(50, present / 20) else "text"


def choose_time_column(columns: Sequence[ColumnProfile]) -> str | None:
    """The column likeliest to say when a row happened, rather than when it was loaded or falls due."""

    def rank(column: ColumnProfile) -> tuple[bool, bool, bool, bool]:
        words = set(map(stem, split_name(column.name)))
        is_bookkeeping = bool(words & _BOOKKEEPING) or column.name.startswith("_")
        return is_bookkeeping, bool(words & _ASIDE), bool(column.null_count), not words & _HAPPENED

    times = [
        column
        for column in columns
        if column.role == "time" and column.kind != "time" and column.distinct_count != 0 and not column.error
    ]
    return min(times, key=rank).name if times else None
