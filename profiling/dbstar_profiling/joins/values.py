"""What two columns' profiles already show of whether one's values could come from the other's."""

from __future__ import annotations

import itertools
import math
from decimal import Decimal
from typing import Any

from dbstar_profiling.profile import ColumnProfile


def domain(column: ColumnProfile) -> str | None:
    """The sort of identifier that the column could hold, if any."""
    if column.error or not column.distinct_count or column.json_paths:
        return None
    if column.kind in ("decimal", "float"):
        # Files and data frames often turn whole numbers with gaps into these.
        values = [column.min, column.max, *(value for value, _ in column.common_values)]
        return "number" if all(_is_whole(value) for value in values) else None
    if column.kind == "integer" or column.stored_as == "number_text":
        return "number"
    return column.kind if column.kind in ("text", "date", "timestamp") else None


def _is_whole(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and math.isfinite(value) and value == int(value)


def may_match(column: ColumnProfile, key: ColumnProfile, share: float) -> bool:
    """False where the profiles show that less than `share` of the column can be found in the key."""
    if (column.kind == "text") != (key.kind == "text") or column.kind == "timestamp":
        return True
    if key.has_all_values and column.has_all_values:
        known = {value for value, _ in key.common_values}
        found = [count for value, count in column.common_values if value in known]
        rows = sum(count for _, count in column.common_values)
        return max(sum(found) / rows, len(found) / len(column.common_values)) >= share
    if {"min", "max"} & set(key.estimated):
        return True
    try:
        inside = [key.min <= value <= key.max for value, _ in column.common_values]
        if share >= 1:
            spare = 1.5 if "distinct_count" in column.estimated + key.estimated else 1
            fits = (column.distinct_count or 0) <= (key.distinct_count or 0) * spare
            return fits and all(inside) and key.min <= column.min and column.max <= key.max
    except TypeError:
        return True
    return any(inside)


def chance_of_fitting(column: ColumnProfile, key: ColumnProfile) -> float:
    """How likely unrelated whole numbers would all be found in the key: 1 for a key that counts from 1."""
    if "text" in (column.kind, key.kind) or not key.min <= column.min <= column.max <= key.max:
        return 1.0
    low, high, count = int(key.min), int(key.max), key.distinct_count or 0
    if key.has_all_values:
        among = sum(column.min <= value <= column.max for value, _ in key.common_values)
        density = among / (int(column.max - column.min) + 1)
    else:
        edges = itertools.pairwise([low, *key.quantiles, high])
        spans = [end - start + 1 for start, end in edges if start <= column.max and end >= column.min]
        density = count / (len(key.quantiles) + 1) / min(spans)
    # A run of consecutive numbers may have met a crowded corner of a sparse key.
    values = column.distinct_count or 0
    density = max(density, values / (int(column.max - column.min) + 1))
    # A key that starts far from zero is a narrow target even without gaps.
    placement = (high - low + 1) / high if low > 0 else 1.0
    return float(placement * min(density, 1.0) ** min(values, 50))


def spans_key(column: ColumnProfile, key: ColumnProfile, tolerance: float) -> bool:
    """Whether the column reaches both ends of the key, within a share of its range, and much between."""
    if "text" in (column.kind, key.kind):
        return False
    slack = int(int(key.max - key.min) * tolerance)
    reaches_ends = 0 <= column.min - key.min <= slack and 0 <= key.max - column.max <= slack
    return bool(reaches_ends) and (column.distinct_count or 0) >= (key.distinct_count or 0) / 2
