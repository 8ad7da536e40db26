"""How a table's bytes are spread over its columns, which no engine's catalog says."""

from __future__ import annotations

import math
from collections.abc import Collection

from dbstar_profiling.catalog import Column, Table
from dbstar_profiling.profile import ColumnProfile, TableProfile

# Compressed bytes a value, of which only the proportions matter.
_BY_KIND = {"boolean": 1, "date": 2, "text": 16, "json": 100, "other": 100}
_NUMBER = 8
_DICTIONARY_VALUES = 2**16


def share_of_row(table: Table, read: Collection[str], profile: TableProfile | None) -> float:
    seen = {column.name: column for column in profile.columns} if profile else {}
    widths = {column.name: _width(column, seen.get(column.name)) for column in table.columns}
    return sum(widths[name] for name in read) / sum(widths.values())


def _width(column: Column, seen: ColumnProfile | None) -> float:
    usual = _BY_KIND.get(column.kind, _NUMBER)
    if seen is None or seen.distinct_count is None:
        return usual
    repeats = any(count > 1 for _, count in seen.common_values)
    if repeats and seen.distinct_count <= _DICTIONARY_VALUES:
        return max(math.log2(seen.distinct_count + 1) / 8, 0.5)
    lengths = [len(value) for value, _ in seen.common_values if isinstance(value, str)]
    return max(sum(lengths) / len(lengths) / 2, 1) if lengths else usual
