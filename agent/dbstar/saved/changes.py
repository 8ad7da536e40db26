"""What differs between two runs of a saved question."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dbstar.answer import Answer
from dbstar.core.jsonable import dumps
from dbstar.core.numbers import format_cell, is_number
from dbstar_profiling.figures import exact

Row = Sequence[Any]
_MOST_LINES = 10
_NOISE = 1e-9


@dataclass
class Difference:
    text: str
    column: str | None = None
    """None for a whole row, or the result's shape."""
    before: Any = None
    after: Any = None


def describe_changes(before: Answer, after: Answer) -> list[str]:
    lines = [f"Status: {before.status} → {after.status}."] if before.status != after.status else []
    if not after.columns and after.status != "verified":
        return lines
    found = [difference.text for difference in differences(before, after)]
    if found and before.as_of != after.as_of:
        lines.append(f"As of: {before.as_of} → {after.as_of}.")
    lines += found[:_MOST_LINES]
    if len(found) > _MOST_LINES:
        lines.append(f"And {len(found) - _MOST_LINES:,} more differences.")
    if before.truncated or after.truncated:
        lines.append("The result is truncated, so only its first rows were compared.")
    return lines


def differences(before: Answer, after: Answer) -> list[Difference]:
    """Rows are paired by their labels, so their order doesn't count."""
    if before.columns != after.columns:
        return [Difference(f"Columns: {', '.join(before.columns)} → {', '.join(after.columns)}.")]
    if not after.columns:
        return [Difference(f"The text was: {before.text}")] if before.text != after.text else []
    found = []
    if before.row_count != after.row_count:
        found.append(Difference(f"Rows: {before.row_count:,} → {after.row_count:,}."))
    single = len(before.rows) == len(after.rows) == 1
    labels = [] if single else label_columns(len(after.columns), before.rows, after.rows)
    old, new = _by_label(before.rows, labels), _by_label(after.rows, labels)
    for key, row in new.items():
        if key not in old:
            found.append(Difference(f"New row: {row_text(after, row)}."))
            continue
        place = f" for {row_text(after, row, labels)}" if labels else ""
        for column, was, now in zip(after.columns, old[key], row, strict=True):
            if not _same(was, now):
                moved = _movement(was, now, column, column in after.percentages)
                if single and is_number(now):
                    moved += _handover(after, old[key], row)
                found.append(Difference(f"{column}{place}: {moved}.", column, was, now))
    found += [Difference(f"Row gone: {row_text(before, row)}.") for key, row in old.items() if key not in new]
    return found


def _handover(answer: Answer, was: Row, now: Row) -> str:
    """When the leader changes, the two figures belong to different things."""
    names = [i for i, cell in enumerate(now) if isinstance(cell, str) and cell != was[i]]
    return f", first for {row_text(answer, was, names)} and now for {row_text(answer, now, names)}" * bool(
        names
    )


def label_columns(width: int, *results: Sequence[Row]) -> list[int]:
    """The columns that hold no numbers, with as many leading others (a year, an id) as tell rows apart."""
    numeric = [i for i in range(width) if any(is_number(row[i]) for rows in results for row in rows)]
    labels = [i for i in range(width) if i not in numeric]
    for position in numeric:
        if all(len({_key(row, labels) for row in rows}) == len(rows) for rows in results):
            break
        labels.append(position)
    return sorted(labels)


def row_text(answer: Answer, row: Row, positions: Sequence[int] | None = None) -> str:
    columns = answer.columns
    chosen = range(min(len(columns), 6)) if positions is None else positions
    return ", ".join(format_cell(row[i], columns[i], columns[i] in answer.percentages)[:80] for i in chosen)


def _key(row: Row, labels: Sequence[int]) -> str:
    return dumps([f"{row[i]:.12g}" if isinstance(row[i], float) else row[i] for i in labels])


def _by_label(rows: Sequence[Row], labels: Sequence[int]) -> dict[tuple[str, int], Row]:
    seen: Counter[str] = Counter()
    keyed = {}
    for row in rows:
        key = _key(row, labels)
        seen[key] += 1
        keyed[key, seen[key]] = row
    return keyed


def _same(was: Any, now: Any) -> bool:
    if is_number(was) and is_number(now) and exact(was).is_finite() and exact(now).is_finite():
        # A parallel sum of floats differs in its last digits from run to run.
        is_float = isinstance(was, float) or isinstance(now, float)
        return math.isclose(was, now, rel_tol=_NOISE) if is_float else bool(was == now)
    return dumps(was) == dumps(now)


def _movement(was: Any, now: Any, column: str, is_percentage: bool) -> str:
    old, new = (format_cell(value, column, is_percentage)[:80] for value in (was, now))
    if old == new:
        old, new = str(was)[:200], str(now)[:200]
    if is_percentage or not (
        is_number(was) and is_number(now) and was and math.isfinite(float(now) - float(was))
    ):
        return f"{old} → {new}"
    return f"{old} → {new} ({(float(now) - float(was)) / abs(float(was)):+.1%})"
