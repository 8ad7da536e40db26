"""A table's figures, from two queries: totals over every row, then values and their distribution."""

from __future__ import annotations

import bisect
import itertools
import json
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from dbstar_profiling.catalog import QueryError, quote
from dbstar_profiling.parallel import in_batches
from dbstar_profiling.profile import ColumnProfile
from dbstar_profiling.scan.shortcuts import LOCAL_BATCH, is_only_glanced_at
from dbstar_profiling.scan.source import NUMBERS, TIMES, Source, is_comparable, is_list, is_nested
from dbstar_profiling.scan.values_query import BINS, QUARTILES, Reading, as_float, read_values

# These keep a statement well under Snowflake's 1 MB and DuckDB's limit on depth.
_TOTALS_BATCH = 1000
_VALUES_BATCH = 500
_COMMON_VALUES = 10
_ELEMENTS = 8
_KEPT_CHARACTERS = 200


def measure_totals(source: Source, columns: Sequence[ColumnProfile], known: Mapping[str, Reading]) -> int:
    """Fill in NULLs, ranges and rough distinct counts, and return the row count.

    `known` has every value of some columns already.
    """
    counted: list[int] = []
    unknown = [column for column in columns if column.name not in known]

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
        for column, message in in_batches(run_or_fail_table, unknown, _batch(source, _TOTALS_BATCH)):
            column.error = message
    except _Unreadable as unreadable:
        raise QueryError(str(unreadable.__cause__)) from None
    if not counted:
        run([])
    for reading in known.values():
        values = [value for value, _ in reading.values]
        ends = min(values, default=None), max(values, default=None)
        _record_totals(source, reading.column, counted[0], [reading.present, reading.distinct, *ends])
    source.rows_read = counted[0]
    return (source.is_partial and source.table.row_count) or counted[0]


class _Unreadable(Exception):
    """The table as a whole can't be queried."""


def _batch(source: Source, remote: int) -> int:
    # A view is run again for each statement.
    return LOCAL_BATCH if source.engine.is_local and not source.table.is_view else remote


def _record_ends(
    source: Source, column: ColumnProfile, low: Any, high: Any, *, is_exact: bool = True
) -> None:
    column.min, column.max = _shorten(low), _shorten(high)
    _mark(column, "min", column.min is not low or source.is_partial or not is_exact)
    _mark(column, "max", column.max is not high or source.is_partial or not is_exact)


def _total_aggregates(source: Source, column: ColumnProfile) -> list[str]:
    name = quote(column.name)
    if is_list(column):
        size = source.engine.list_length.format(name)
        return [f"COUNT({name})", f"COUNT(CASE WHEN {size} = 0 THEN 1 END)"]
    if not is_comparable(column) or is_only_glanced_at(source, column):
        return [f"COUNT({name})"]
    value = source.value(column)
    ends = [f"MIN({value})", f"MAX({value})"]
    if column.kind == "text":
        ends = [f"LEFT({end}, {_KEPT_CHARACTERS + 1})" for end in ends]
    return [f"COUNT({value})", f"APPROX_COUNT_DISTINCT({value})", *ends]


def _record_totals(source: Source, column: ColumnProfile, rows: int, figures: list[Any]) -> None:
    present = int(figures[0])
    column.null_count = rows - present
    if is_list(column):
        column.empty_count = int(figures[1])
    elif is_comparable(column) and not figures[1:]:
        column.distinct_count = present
        _mark(column, "distinct_count", present > 0)
    elif is_comparable(column):
        column.distinct_count = min(int(figures[1]), present)
        _mark(column, "distinct_count", present > 0)
        _record_ends(source, column, *figures[2:])
        if column.kind == "integer" and present:
            column.distinct_count = min(column.distinct_count, int(column.max - column.min) + 1)
    if source.is_partial:
        scale = (source.table.row_count or rows) / max(rows, 1)
        column.null_count = round(column.null_count * scale)
        _mark(column, "null_count")
        if column.empty_count is not None:
            column.empty_count = round(column.empty_count * scale)
            _mark(column, "empty_count")
        if column.distinct_count is not None:
            _mark(column, "distinct_count")
            if column.distinct_count > 0.9 * present:
                column.distinct_count = round(column.distinct_count * scale)


def measure_values(
    source: Source, columns: Sequence[ColumnProfile], rows: int, known: Mapping[str, Reading]
) -> dict[str, list[Any]]:
    """Fill in values, quartiles and histograms. Returns each column's example values, uncut."""
    readings = []
    for column in columns:
        if column.error or column.null_count == rows:
            column.has_all_values = not column.error and not source.is_partial and is_comparable(column)
        elif column.name in known:
            readings.append(known[column.name])
        elif is_only_glanced_at(source, column):
            readings.append(Reading(column, has_few_values=False, from_sample=True, from_head=True))
        elif is_comparable(column) or is_nested(column):
            # Twice the limit, since the count so far is only approximate.
            few = is_comparable(column) and (column.distinct_count or 0) <= 2 * source.options.max_values
            sampled = not few and source.is_long
            readings.append(Reading(column, few, sampled))
    examples = {}

    def run(batch: Sequence[Reading]) -> None:
        if unread := [reading for reading in batch if reading.column.name not in known]:
            read_values(source, unread, source.rows_read)
        for reading in batch:
            reading.values.sort(key=lambda pair: (-pair[1], pair[0] != pair[0], _sortable(pair[0])))
            examples[reading.column.name] = [value for value, _ in reading.values]
            if is_comparable(reading.column):
                _record_values(source, reading, rows)
            elif is_list(reading.column):
                _record_elements(source, reading)

    for reading, message in in_batches(run, readings, _batch(source, _VALUES_BATCH)):
        reading.column.error = message
    return examples


def _record_values(source: Source, reading: Reading, rows: int) -> None:
    column, values = reading.column, reading.values
    is_exact = not reading.from_sample and not source.is_partial
    scale = 1.0 if is_exact else (rows - (column.null_count or 0)) / max(reading.present, 1)
    if is_exact:
        column.distinct_count = reading.distinct
        column.estimated.remove("distinct_count")
    elif reading.from_head and values:
        seen = [value for value, _ in values]
        _record_ends(source, column, min(seen), max(seen), is_exact=False)
        # A sample with few repeats stands for many more values; one with many has seen most of them.
        if reading.distinct <= 0.9 * reading.present:
            column.distinct_count = reading.distinct
    is_listed = len(values) == reading.distinct <= source.options.max_values
    kept = values if is_listed else values[:_COMMON_VALUES]
    # A value seen once in a sample is no evidence of more.
    column.common_values = [(_shorten(value), n if n == 1 else round(n * scale)) for value, n in kept]
    is_cut = any(_shorten(value) is not value for value, _ in kept)
    column.has_all_values = is_exact and is_listed and not is_cut
    _mark(column, "common_values", not is_exact or is_cut)
    if reading.has_few_values and len(values) == reading.distinct and column.kind in NUMBERS + TIMES:
        numbers = [(as_float(value), count) for value, count in values]
        numbers = sorted(pair for pair in numbers if math.isfinite(pair[0]))
        reading.quartiles = _quartiles(numbers) if numbers and column.kind in NUMBERS else []
        reading.bins = {} if is_listed else _bins(numbers)
    if all(value is not None and math.isfinite(value) for value in reading.quartiles):
        column.quantiles = [float(value) for value in reading.quartiles]
    if reading.bins:
        column.histogram = [round(reading.bins.get(index, 0) * scale) for index in range(BINS)]
    _mark(column, "quantiles", bool(column.quantiles) and not is_exact)
    _mark(column, "histogram", bool(column.histogram) and not is_exact)


def _record_elements(source: Source, reading: Reading) -> None:
    """From the commonest lists, which are all of them unless there are many."""
    counts: Counter[Any] = Counter()
    is_whole = len(reading.values) == reading.distinct and not reading.from_sample and not source.is_partial
    for text, rows in reading.values:
        try:
            items = json.loads(text)
        except (ValueError, RecursionError):
            is_whole = False
            continue
        for item in items:
            if isinstance(item, str | int | float):
                counts[_shorten(item)] += rows
    reading.column.elements = [item for item, _ in counts.most_common(_ELEMENTS)]
    _mark(reading.column, "elements", bool(counts) and not is_whole)


def _quartiles(numbers: Sequence[tuple[float, int]]) -> list[float]:
    """As PERCENTILE_CONT would give them, from sorted values with their counts."""
    ends = list(itertools.accumulate(count for _, count in numbers))
    quartiles = []
    for fraction in QUARTILES:
        rank = fraction * (ends[-1] - 1)
        below, above = (numbers[bisect.bisect(ends, side(rank))][0] for side in (math.floor, math.ceil))
        quartiles.append(below + (above - below) * (rank % 1))
    return quartiles


def _bins(numbers: Sequence[tuple[float, int]]) -> dict[int, int]:
    bins: dict[int, int] = defaultdict(int)
    if numbers and 0 < (width := numbers[-1][0] - numbers[0][0]) < math.inf:
        for number, count in numbers:
            bins[min(int((number - numbers[0][0]) / width * BINS), BINS - 1)] += count
    return bins


def _sortable(value: Any) -> tuple[str, Any]:
    # A date outside Python's range arrives as text among the dates.
    return type(value).__name__, 0 if value is None else value


def _shorten(value: Any) -> Any:
    is_long = isinstance(value, str) and len(value) > _KEPT_CHARACTERS
    return value[:_KEPT_CHARACTERS] + "…" if is_long else value


def _mark(column: ColumnProfile, figure: str, is_estimate: bool = True) -> None:
    if is_estimate and figure not in column.estimated:
        column.estimated.append(figure)
