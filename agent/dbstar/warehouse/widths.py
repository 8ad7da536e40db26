"""How a table's bytes are spread over its columns, which no engine's catalog says."""

from __future__ import annotations

import math
from collections.abc import Collection

from dbstar_profiling.catalog import Column, Table
from dbstar_profiling.profile import ColumnProfile, TableProfile

# Compressed bytes a value.
_FIXED = {"boolean": 1, "date": 2}
_FREE = {"text": 16, "json": 100, "other": 100}
_NUMBER = 8
_DICTIONARY_VALUES = 2**16


def share_of_row(table: Table, read: Collection[str], profile: TableProfile | None) -> float:
    seen = {column.name: column for column in profile.columns} if profile else {}
    widths = {column.name: _width(column, seen.get(column.name)) for column in table.columns}
    # Where rows are wider than that, the rest can only be in the columns that have no fixed width.
    free = [c.name for c in table.columns if c.kind in _FREE and not _is_coded(seen.get(c.name))]
    rest = (table.bytes or 0) / (table.row_count or math.inf) - sum(widths.values())
    if free and rest > 0:
        growth = 1 + rest / sum(widths[name] for name in free)
        widths |= {name: widths[name] * growth for name in free}
    return sum(widths[name] for name in read) / sum(widths.values())


def _is_coded(seen: ColumnProfile | None) -> bool:
    """Whether its values are few enough to be kept as numbers in a dictionary."""
    if seen is None or not any(count > 1 for _, count in seen.common_values):
        return False
    return (seen.distinct_count or 0) <= _DICTIONARY_VALUES


def _width(column: Column, seen: ColumnProfile | None) -> float:
    if seen and _is_coded(seen):
        # A measure may have far more values than a sample shows, and too low a figure defeats the limit.
        least = _NUMBER / 2 if seen.role == "measure" else 0.5
        return max(math.log2((seen.distinct_count or 0) + 1) / 8, least)
    lengths = [len(value) for value, _ in seen.common_values if isinstance(value, str)] if seen else []
    return max(sum(lengths) / len(lengths) / 2, 1) if lengths else (_FIXED | _FREE).get(column.kind, _NUMBER)
