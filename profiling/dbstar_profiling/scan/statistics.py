"""The two queries behind a table's figures: totals over every row, then values and their distribution."""

from __future__ import annotations

import bisect
import datetime as dt
import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from dbstar_profiling.catalog import QueryError, quote
from dbstar_profiling.parallel import in_batches
from dbstar_profiling.profile import ColumnProfile
from dbstar_profiling.scan.source import NUMBERS, TIMES, Source, is_comparable, is_nested

# These keep a statement well under Snowflake's 1 MB and DuckDB's limit on depth.
_TOTALS_BATCH = 1000
_VALUES_BATCH = 300
_BINS = 20
_QUARTILES = (0.25, 0.5, 0.75)
_EXAMPLES = 60
_COMMON_VALUES = 10
_KEPT_CHARACTERS = 200
_FETCHED_CHARACTERS = 10_000


def measure_totals(source: Source, columns: Sequence[ColumnProfile]) -> int:
    """Fill in NULLs, ranges and rough distinct counts, and return the row count."""
    counted: list[int] = []

    def run(batch: Sequence[ColumnProfile]) -> None:
        aggregates = [_total_aggregates(source, column) for column in batch]
        listed = ", ".join(itertools.chain(["COUNT(*)"], *aggregates))
        figures = iter(source.fetch(f"SELECT {listed} FROM {source.sql}")[0])
        counted.append(int(next(figures)))
        for column, own in zip(batch, aggregates, strict=True):
            _record_totals(source, column, counted[-1], list(itertools.islice(figures, len(own))))

    def run_or_fail_table(batch: Sequence[ColumnProfile]) -> None:
        try:
            run(batch)
        except QueryError:
            # If even this fails the table is at fault, and halving its columns would only waste queries.
            if not counted:
                try:
                    run([])
                except QueryError as error:
                    raise _Unreadable from error
            raise

    try:
        for column, message in in_batches(run_or_fail_table, columns, _TOTALS_BATCH):
            column.error = message
    except _Unreadable as unreadable:
        raise QueryError(str(unreadable.__cause__)) from None
    if not counted:
        run([])
    return (source.table.row_count or 0) if source.is_partial else counted[0]


class _Unreadable(Exception):
    """The table as a whole can't be queried."""


def _total_aggregates(source: Source, column: ColumnProfile) -> list[str]:
    if not is_comparable(column):
        return [f"COUNT({quote(column.name)})"]
    value = source.value(column)
    ends = [f"MIN({value})", f"MAX({value})"]
    if column.kind == "text":
        ends = [f"LEFT({end}, {_KEPT_CHARACTERS + 1})" for end in ends]
    return [f"COUNT({value})", f"APPROX_COUNT_DISTINCT({value})", *ends]


def _record_totals(source: Source, column: ColumnProfile, rows: int, figures: list[Any]) -> None:
    present = int(figures[0])
    column.null_count = rows - present
    if len(figures) > 1:
        column.distinct_count = min(int(figures[1]), present)
        _mark(column, "distinct_count", present > 0)
        column.min, column.max = _shorten(figures[2]), _shorten(figures[3])
        _mark(column, "min", column.min is not figures[2] or source.is_partial)
        _mark(column, "max", column.max is not figures[3] or source.is_partial)
    if source.is_partial:
        scale = (source.table.row_count or 0) / max(rows, 1)
        column.null_count = round(column.null_count * scale)
        _mark(column, "null_count")
        if column.distinct_count is not None:
            _mark(column, "distinct_count")
            if column.distinct_count > 0.9 * present:
                column.distinct_count = round(column.distinct_count * scale)


@dataclass
class _Reading:
    """What is asked about one column, and what came back."""

    column: ColumnProfile
    alias: str
    has_few_values: bool
    from_sample: bool
    values: list[tuple[Any, int]] = field(default_factory=list)
    distinct: int = 0
    present: int = 0
    bins: dict[int, int] = field(default_factory=dict)
    quartiles: list[Any] = field(default_factory=list)


def measure_values(source: Source, columns: Sequence[ColumnProfile], rows: int) -> dict[str, list[Any]]:
    """Fill in values, quartiles and histograms. Returns each column's example values, uncut."""
    readings = []
    for position, column in enumerate(columns):
        if column.error or column.null_count == rows:
            column.has_all_values = not column.error and not source.is_partial and is_comparable(column)
        elif is_comparable(column) or is_nested(column):
            # Twice the limit, since the count so far is only approximate.
            few = is_comparable(column) and (column.distinct_count or 0) <= 2 * source.options.max_values
            sampled = not few and rows > source.options.exact_rows
            readings.append(_Reading(column, f"c{position}", few, sampled))
    examples = {}

    def run(batch: Sequence[_Reading]) -> None:
        for index, part, count, detail, total, *rest in source.fetch(_values_sql(source, batch, rows)):
            reading = batch[int(index)]
            if part == "value":
                value = next((slot for slot in rest[len(_QUARTILES) :] if slot is not None), None)
                reading.values.append((value, int(count)))
                reading.distinct, reading.present = int(detail), int(total)
            elif part == "bin":
                reading.bins[int(detail)] = int(count)
            else:
                reading.quartiles = rest[: len(_QUARTILES)]
        for reading in batch:
            reading.values.sort(key=lambda pair: (-pair[1], pair[0] != pair[0], _sortable(pair[0])))
            examples[reading.column.name] = [value for value, _ in reading.values]
            if is_comparable(reading.column):
                _record_values(source, reading, rows)

    for reading, message in in_batches(run, readings, _VALUES_BATCH):
        reading.column.error = message
    return examples


def _values_sql(source: Source, readings: Sequence[_Reading], rows: int) -> str:
    """One branch for each column and figure. Each type has its own result column, so values keep theirs."""
    slots = list(dict.fromkeys(_slot(reading.column) for reading in readings))
    no_slots, no_quartiles = ", ".join(["NULL"] * len(slots)), ", ".join(["NULL"] * len(_QUARTILES))
    branches = []
    for index, reading in enumerate(readings):
        column, alias = reading.column, reading.alias
        present = f"FROM {'some_rows' if reading.from_sample else 'all_rows'} WHERE {alias} IS NOT NULL"
        shown = f"LEFT(v, {_FETCHED_CHARACTERS})" if _slot(column) == "text" else "v"
        placed = ", ".join(shown if slot == _slot(column) else "NULL" for slot in slots)
        limit = 4 * source.options.max_values + _EXAMPLES if reading.has_few_values else _EXAMPLES
        # Hashing breaks ties the same way every time, and spreads the examples over the column.
        branches.append(
            f"SELECT {index}, 'value', n, d, t, {no_quartiles}, {placed} FROM ("
            "SELECT v, n, COUNT(*) OVER () AS d, SUM(n) OVER () AS t "
            f"FROM (SELECT {alias} AS v, COUNT(*) AS n {present} GROUP BY 1) AS counted "
            f"ORDER BY n DESC, HASH(v), v LIMIT {limit}) AS commonest"
        )
        if reading.has_few_values or column.kind not in NUMBERS + TIMES:
            continue
        number = source.number(column, alias)
        if column.kind in NUMBERS:
            quartiles = ", ".join(
                f"PERCENTILE_CONT({q}) WITHIN GROUP (ORDER BY {number})" for q in _QUARTILES
            )
            branches.append(f"SELECT {index}, 'quartiles', 0, 0, 0, {quartiles}, {no_slots} {present}")
        low, high = _as_float(column.min), _as_float(column.max)
        if 0 < high - low < math.inf:
            position = f"FLOOR(({number} - ({low:.17e})) / {(high - low) / _BINS:.17e})"
            branches.append(
                f"SELECT {index}, 'bin', COUNT(*), b, 0, {no_quartiles}, {no_slots} FROM ("
                f"SELECT CAST(GREATEST(LEAST({position}, {_BINS - 1}), 0) AS INTEGER) AS b {present}"
                ") AS binned GROUP BY b"
            )
    return f"WITH {_row_sets(source, readings, rows)} {' UNION ALL '.join(branches)}"


def _row_sets(source: Source, readings: Sequence[_Reading], rows: int) -> str:
    def select(chosen: Sequence[_Reading]) -> str:
        listed = ", ".join(f"{source.value(reading.column)} AS {reading.alias}" for reading in chosen)
        return f"SELECT {listed} FROM {source.sql}"

    sets = []
    if whole := [reading for reading in readings if not reading.from_sample]:
        # DuckDB reads a base table's column faster than it copies one, but a view should be run once.
        inline = "NOT MATERIALIZED " if source.dialect == "duckdb" and not source.table.is_view else ""
        sets.append(f"all_rows AS {inline}({select(whole)})")
    if sampled := [reading for reading in readings if reading.from_sample]:
        # Choosing rows by their own hash gives the same sample whatever their order, and works on views.
        hashed = [reading for reading in readings if is_comparable(reading.column)] or sampled
        row = ", ".join(source.value(reading.column) for reading in hashed)
        one_in = max(round(rows * source.share / max(source.options.sample_rows, 1)), 1)
        sets.append(f"some_rows AS ({select(sampled)} WHERE MOD(HASH({row}), {one_in}) = 0)")
    return ", ".join(sets)


def _slot(column: ColumnProfile) -> str:
    return "text" if column.kind == "text" or is_nested(column) else column.type


def _record_values(source: Source, reading: _Reading, rows: int) -> None:
    column, values = reading.column, reading.values
    is_exact = not reading.from_sample and not source.is_partial
    scale = 1.0 if is_exact else (rows - (column.null_count or 0)) / max(reading.present, 1)
    if is_exact:
        column.distinct_count = reading.distinct
        column.estimated.remove("distinct_count")
    is_listed = len(values) == reading.distinct <= source.options.max_values
    kept = values if is_listed else values[:_COMMON_VALUES]
    # A value seen once in a sample is no evidence of more.
    column.common_values = [(_shorten(value), n if n == 1 else round(n * scale)) for value, n in kept]
    is_cut = any(_shorten(value) is not value for value, _ in kept)
    column.has_all_values = is_exact and is_listed and not is_cut
    _mark(column, "common_values", not is_exact or is_cut)
    if reading.has_few_values and len(values) == reading.distinct and column.kind in NUMBERS + TIMES:
        numbers = [(_as_float(value), count) for value, count in values]
        numbers = sorted(pair for pair in numbers if math.isfinite(pair[0]))
        reading.quartiles = _quartiles(numbers) if numbers and column.kind in NUMBERS else []
        reading.bins = {} if is_listed else _bins(numbers)
    if all(value is not None and math.isfinite(value) for value in reading.quartiles):
        column.quantiles = [float(value) for value in reading.quartiles]
    if reading.bins:
        column.histogram = [round(reading.bins.get(index, 0) * scale) for index in range(_BINS)]
    _mark(column, "quantiles", bool(column.quantiles) and not is_exact)
    _mark(column, "histogram", bool(column.histogram) and not is_exact)


def _quartiles(numbers: Sequence[tuple[float, int]]) -> list[float]:
    """As PERCENTILE_CONT would give them, from sorted values with their counts."""
    ends = list(itertools.accumulate(count for _, count in numbers))
    quartiles = []
    for fraction in _QUARTILES:
        rank = fraction * (ends[-1] - 1)
        below, above = (numbers[bisect.bisect(ends, side(rank))][0] for side in (math.floor, math.ceil))
        quartiles.append(below + (above - below) * (rank % 1))
    return quartiles


def _bins(numbers: Sequence[tuple[float, int]]) -> dict[int, int]:
    bins: dict[int, int] = defaultdict(int)
    if numbers and 0 < (width := numbers[-1][0] - numbers[0][0]) < math.inf:
        for number, count in numbers:
            bins[min(int((number - numbers[0][0]) / width * _BINS), _BINS - 1)] += count
    return bins


def _as_float(value: Any) -> float:
    if isinstance(value, dt.date):
        moment = value if isinstance(value, dt.datetime) else dt.datetime.combine(value, dt.time())
        return (
            moment.replace(tzinfo=moment.tzinfo or dt.UTC) - dt.datetime.fromtimestamp(0, dt.UTC)
        ).total_seconds()
    return float(value) if isinstance(value, int | float | Decimal) else math.nan


def _sortable(value: Any) -> tuple[str, Any]:
    # A date outside Python's range arrives as text among the dates.
    return type(value).__name__, 0 if value is None else value


def _shorten(value: Any) -> Any:
    is_long = isinstance(value, str) and len(value) > _KEPT_CHARACTERS
    return value[:_KEPT_CHARACTERS] + "…" if is_long else value


def _mark(column: ColumnProfile, figure: str, is_estimate: bool = True) -> None:
    if is_estimate and figure not in column.estimated:
        column.estimated.append(figure)
