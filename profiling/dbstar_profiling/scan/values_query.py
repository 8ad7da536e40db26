"""The one statement that reads the values, quartiles and histograms of many columns.

Columns of one type are stacked into a single column `v`, told apart by `i`, so that the statement has a few
branches however wide the table. Each type has its own column in the result, so that values keep their types.
A row is (i, part, count, detail, total, three quartiles, one slot for each type).
"""

from __future__ import annotations

import datetime as dt
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from dbstar_profiling.profile import ColumnProfile
from dbstar_profiling.scan.source import NUMBERS, TIMES, Source, is_comparable, is_nested

BINS = 20
QUARTILES = (0.25, 0.5, 0.75)
_EXAMPLES = 60
_ROWS_OF_BLOCKS = 500_000
_FETCHED_CHARACTERS = 10_000
# Stacking saves planning time but sorts every value, so on DuckDB it pays only for short columns.
_LOCAL_STACK_CELLS = 90_000


@dataclass
class Reading:
    """What is asked about one column, and what came back."""

    column: ColumnProfile
    has_few_values: bool
    from_sample: bool
    from_head: bool = False
    """The sample is just the first rows."""
    values: list[tuple[Any, int]] = field(default_factory=list)
    distinct: int = 0
    present: int = 0
    bins: dict[int, int] = field(default_factory=dict)
    quartiles: list[Any] = field(default_factory=list)

    @property
    def row_set(self) -> str:
        return "dbstar_head" if self.from_head else "dbstar_sample" if self.from_sample else "dbstar_rows"


def read_values(source: Source, readings: Sequence[Reading], rows: int) -> None:
    for index, part, count, detail, total, *rest in source.fetch(_statement(source, readings, rows)):
        reading = readings[int(index)]
        if part == "value":
            value = next((slot for slot in rest[len(QUARTILES) :] if slot is not None), None)
            reading.values.append((value, int(count)))
            reading.distinct, reading.present = int(detail), int(total)
        elif part == "bin":
            reading.bins[int(detail)] = int(count)
        else:
            reading.quartiles = rest[: len(QUARTILES)]


def as_float(value: Any) -> float:
    """A number, or a time as seconds since 1970; NaN for anything else."""
    if isinstance(value, dt.date):
        moment = value if isinstance(value, dt.datetime) else dt.datetime.combine(value, dt.time())
        since = moment.replace(tzinfo=moment.tzinfo or dt.UTC) - dt.datetime.fromtimestamp(0, dt.UTC)
        return since.total_seconds()
    return float(value) if isinstance(value, int | float | Decimal) else math.nan


def _statement(source: Source, readings: Sequence[Reading], rows: int) -> str:
    slots = list(dict.fromkeys(_slot(reading.column) for reading in readings))
    no_slots, no_quartiles = ", ".join(["NULL"] * len(slots)), ", ".join(["NULL"] * len(QUARTILES))
    branches = []
    for group in _groups(source, readings, rows):
        first = next(iter(group.values()))
        row_set = first.row_set
        shown = f"LEFT(v, {_FETCHED_CHARACTERS})" if _slot(first.column) == "text" else "v"
        placed = ", ".join(shown if slot == _slot(first.column) else "NULL" for slot in slots)
        limit = _EXAMPLES + 4 * source.options.max_values * first.has_few_values
        values = _stacked(source, row_set, {index: f"c{index}" for index in group})
        # Hashing breaks ties the same way every time, and spreads the examples over the column.
        order = "ORDER BY n DESC, HASH(v)"
        # A lone column needs no sort of all its values.
        each = "PARTITION BY i" if len(group) > 1 else ""
        top = f"QUALIFY ROW_NUMBER() OVER ({each} {order}) <= {limit}" if each else f"{order} LIMIT {limit}"
        branches.append(
            f"SELECT i, 'value', n, d, t, {no_quartiles}, {placed} FROM ("
            f"SELECT i, v, n, COUNT(*) OVER ({each}) AS d, SUM(n) OVER ({each}) AS t "
            f"FROM (SELECT i, v, COUNT(*) AS n {values} GROUP BY i, v) AS counted {top}) AS commonest"
        )
        if first.has_few_values or first.column.kind not in NUMBERS + TIMES:
            continue
        numbers = {index: source.number(reading.column, f"c{index}") for index, reading in group.items()}
        if first.column.kind in NUMBERS:
            quartiles = ", ".join(f"PERCENTILE_CONT({q}) WITHIN GROUP (ORDER BY v)" for q in QUARTILES)
            stack = _stacked(source, row_set, numbers)
            branches.append(f"SELECT i, 'quartiles', 0, 0, 0, {quartiles}, {no_slots} {stack} GROUP BY i")
        places = {index: place for index in group if (place := _place(group[index].column, numbers[index]))}
        if places:
            branches.append(
                f"SELECT i, 'bin', COUNT(*), b, 0, {no_quartiles}, {no_slots} FROM ("
                f"SELECT i, CAST(GREATEST(LEAST(FLOOR(v), {BINS - 1}), 0) AS INTEGER) AS b "
                f"{_stacked(source, row_set, places)}) AS binned GROUP BY i, b"
            )
    return f"WITH {_row_sets(source, readings, rows)} {' UNION ALL '.join(branches)}"


def _groups(source: Source, readings: Sequence[Reading], rows: int) -> Iterator[dict[int, Reading]]:
    alike = defaultdict(list)
    for index, reading in enumerate(readings):
        alike[reading.row_set, reading.has_few_values, _slot(reading.column)].append((index, reading))
    for (row_set, _, _), members in alike.items():
        length = rows if row_set == "dbstar_rows" else min(source.sample_rows, rows)
        size = max(_LOCAL_STACK_CELLS // max(length, 1), 1) if source.engine.is_local else len(members)
        for start in range(0, len(members), size):
            yield dict(members[start : start + size])


def _stacked(source: Source, row_set: str, expressions: dict[int, str]) -> str:
    """FROM and WHERE clauses that give every non-NULL value `v` of each expression `i`."""
    if len(expressions) == 1:
        ((index, expression),) = expressions.items()
        select = f"SELECT {index} AS i, {expression} AS v FROM {row_set}"
    elif source.engine.unnests_in_step:
        indexes, values = ", ".join(map(str, expressions)), ", ".join(expressions.values())
        select = f"SELECT UNNEST([{indexes}]) AS i, UNNEST([{values}]) AS v FROM {row_set}"
    else:
        arms = " ".join(f"WHEN {index} THEN {expression}" for index, expression in expressions.items())
        picks = ", ".join(f"({index})" for index in expressions)
        select = f"SELECT i, CASE i {arms} END AS v FROM {row_set} CROSS JOIN (VALUES {picks}) AS picks (i)"
    return f"FROM ({select}) AS stacked WHERE v IS NOT NULL"


def _place(column: ColumnProfile, number: str) -> str | None:
    """How far along the column's range a value lies, in bins."""
    low, high = as_float(column.min), as_float(column.max)
    if not 1e-300 < high - low < math.inf:
        return None
    return f"({number} - CAST('{low!r}' AS DOUBLE)) / CAST('{(high - low) / BINS!r}' AS DOUBLE)"


def _row_sets(source: Source, readings: Sequence[Reading], rows: int) -> str:
    def select(row_set: str, blocks: str = "") -> str:
        listed = ", ".join(
            f"{source.value(reading.column)} AS c{index}"
            for index, reading in enumerate(readings)
            if reading.row_set == row_set
        )
        return f"SELECT {listed} FROM {source.sql} {blocks}"

    sets, needed = [], {reading.row_set for reading in readings}
    if "dbstar_head" in needed:
        sets.append(f"dbstar_head AS ({select('dbstar_head')} LIMIT {source.sample_rows})")
    if "dbstar_rows" in needed:
        # DuckDB reads a base table's column faster than it copies one, but a view should be run once.
        inline = "" if source.table.is_view else source.engine.inline_cte
        sets.append(f"dbstar_rows AS {inline}({select('dbstar_rows')})")
    if "dbstar_sample" in needed:
        # Choosing rows by their own hash gives the same sample whatever their order, and works on views.
        others = [reading for reading in readings if not reading.from_head]
        hashed = [reading for reading in others if is_comparable(reading.column)] or others
        if any((reading.column.distinct_count or 0) > 0.7 * rows for reading in hashed):
            hashed = [reading for reading in hashed if not reading.has_few_values] or hashed
        row = ", ".join(source.value(reading.column) for reading in hashed)
        one_in = max(round(rows / source.sample_rows), 1)
        blocks = ""
        if source.engine.quick_sample and not source.table.is_view and rows > 2 * _ROWS_OF_BLOCKS:
            # Enough blocks to spread over the table, and the rest are never decompressed.
            blocks = source.engine.quick_sample.format(100 * _ROWS_OF_BLOCKS / rows)
            one_in = max(round(_ROWS_OF_BLOCKS / source.sample_rows), 1)
        sets.append(
            f"dbstar_sample AS ({select('dbstar_sample', blocks)} WHERE MOD(HASH({row}), {one_in}) = 0)"
        )
    return ", ".join(sets)


def _slot(column: ColumnProfile) -> str:
    return "text" if column.kind == "text" or is_nested(column) else column.type
