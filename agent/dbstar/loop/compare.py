"""Whether two results say the same thing, whatever their column names and order."""

from __future__ import annotations

import datetime as dt
import itertools
import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from dbstar.core.jsonable import dumps

Rows = Sequence[Sequence[Any]]
_MOST_PAIRINGS = 2000


def contains_result(rows: Rows, expected: Rows, *, ordered: bool = False, tolerance: float = 1e-6) -> bool:
    """Whether some choice of columns of `rows` gives `expected`, row for row."""
    if len(rows) != len(expected):
        return False
    if not expected:
        return True
    ours = [[_comparable(cell) for cell in column] for column in zip(*rows, strict=True)]
    theirs = [[_comparable(cell) for cell in column] for column in zip(*expected, strict=True)]

    def same(left: Rows, right: Rows) -> bool:
        pairs = (list(zip(*columns, strict=True)) for columns in (left, right))
        a, b = (table if ordered else sorted(table, key=_sort_key) for table in pairs)
        cells = zip(itertools.chain(*a), itertools.chain(*b), strict=True)
        return all(_same_cell(x, y, tolerance) for x, y in cells)

    candidates = [[i for i, column in enumerate(ours) if same([column], [wanted])] for wanted in theirs]
    pairings = itertools.islice(itertools.product(*candidates), _MOST_PAIRINGS)
    return any(same([ours[i] for i in pairing], theirs) for pairing in pairings)


def _comparable(cell: Any) -> float | int | str | None:
    if cell is None or isinstance(cell, int):
        return cell
    if isinstance(cell, float | Decimal):
        return float(cell) if math.isfinite(cell) else str(float(cell))
    if isinstance(cell, dt.datetime):
        return cell.date().isoformat() if cell.time() == dt.time() else cell.isoformat()
    if isinstance(cell, dt.date | dt.time):
        return cell.isoformat()
    return cell if isinstance(cell, str) else dumps(cell)


def _same_cell(left: Any, right: Any, tolerance: float) -> bool:
    numbers = isinstance(left, int | float) and isinstance(right, int | float)
    # Whole numbers are counts and keys, where being close is being wrong.
    if not numbers or (left == int(left) and right == int(right)):
        return bool(left == right)
    return math.isclose(left, right, rel_tol=tolerance, abs_tol=1e-12)


def _sort_key(row: Sequence[Any]) -> list[tuple[int, Any]]:
    # Rounded, so that noise in the last digits doesn't change the order.
    return [
        (0, 0)
        if cell is None
        else (1, cell)
        if isinstance(cell, str)
        else (2, float(f"{cell:.9g}") if cell != int(cell) else cell)
        for cell in row
    ]
