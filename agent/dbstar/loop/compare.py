"""Whether columns of two results hold the same values, row for row, whatever their names and order."""

from __future__ import annotations

import datetime as dt
import itertools
import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from dbstar.core.jsonable import dumps

Rows = Sequence[Sequence[Any]]
Cell = float | int | str | None
MOST_PAIRINGS = 2000


class Pair(NamedTuple):
    """A column from each result."""

    left: Sequence[Cell]
    right: Sequence[Cell]
    tolerance: float = 1e-6
    slack: float = 0.0
    """The difference that rounding may have made."""


def contains_result(rows: Rows, expected: Rows, *, ordered: bool = False, tolerance: float = 1e-6) -> bool:
    """Whether some choice of columns of `rows` gives `expected`, row for row."""
    if len(rows) != len(expected):
        return False
    ours = [[comparable(cell) for cell in column] for column in zip(*rows, strict=True)]
    theirs = [[comparable(cell) for cell in column] for column in zip(*expected, strict=True)]
    choices = [
        [pair for column in ours if same_columns([pair := Pair(column, wanted, tolerance)], ordered=ordered)]
        for wanted in theirs
    ]
    pairings = itertools.islice(itertools.product(*choices), MOST_PAIRINGS)
    return any(same_columns(pairing, ordered=ordered) for pairing in pairings)


def same_columns(pairs: Sequence[Pair], *, ordered: bool = False) -> bool:
    # Rounding makes ties on one side only, so exact columns decide the order first.
    pairs = sorted(pairs, key=lambda pair: pair.slack)
    left = list(zip(*(pair.left for pair in pairs), strict=True))
    right = list(zip(*(pair.right for pair in pairs), strict=True))
    if not ordered:
        left, right = sorted(left, key=_sort_key), sorted(right, key=_sort_key)
    return all(
        _same_cell(x, y, pair)
        for one, other in zip(left, right, strict=True)
        for x, y, pair in zip(one, other, pairs, strict=True)
    )


def comparable(cell: Any) -> Cell:
    if cell is None or isinstance(cell, int):
        return None if cell is None else int(cell)
    if isinstance(cell, float | Decimal):
        if not math.isfinite(cell):
            return str(float(cell))
        return int(cell) if cell == int(cell) else float(cell)
    if isinstance(cell, dt.datetime):
        return cell.date().isoformat() if cell.time() == dt.time() else cell.isoformat()
    if isinstance(cell, dt.date | dt.time):
        return cell.isoformat()
    return cell if isinstance(cell, str) else dumps(cell)


def _same_cell(left: Cell, right: Cell, pair: Pair) -> bool:
    if not (isinstance(left, int | float) and isinstance(right, int | float)):
        return left == right
    # Whole numbers are counts and keys, where being close is being wrong.
    if left == int(left) and right == int(right):
        return left == right
    return math.isclose(left, right, rel_tol=pair.tolerance, abs_tol=pair.slack * 1.000001 + 1e-12)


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
