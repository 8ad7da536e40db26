"""Holds a result to `limits.result_bytes` while it is fetched."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from dbstar.core.errors import LimitExceeded

_SCALAR_BYTES = 8


def rows_within(rows: Iterable[tuple[Any, ...]], most_bytes: int) -> list[tuple[Any, ...]]:
    kept: list[tuple[Any, ...]] = []
    size = 0
    for row in rows:
        size += _size(row)
        if size > most_bytes:
            raise LimitExceeded(
                f"The result passed {most_bytes:,} bytes at row {len(kept) + 1:,} (limits.result_bytes). "
                "Select fewer or shorter columns, or fewer rows."
            )
        kept.append(row)
    return kept


def _size(cell: Any) -> int:
    if isinstance(cell, str | bytes):
        return len(cell)
    if isinstance(cell, list | tuple):
        return sum(map(_size, cell))
    return _size(list(cell.items())) if isinstance(cell, dict) else _SCALAR_BYTES
