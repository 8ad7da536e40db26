"""Ways to decompress less of a long local table, where that is most of a profile's time."""

from __future__ import annotations

from collections.abc import Sequence

from dbstar_profiling.naming import read_name
from dbstar_profiling.parallel import in_batches
from dbstar_profiling.profile import ColumnProfile
from dbstar_profiling.scan.roles import is_prose
from dbstar_profiling.scan.source import Source
from dbstar_profiling.scan.values_query import Reading, read_values

LOCAL_BATCH = 100
"""Planning time grows faster than a statement does, and locally another statement costs nothing."""
_PEEKED_ROWS = 4000
# Python orders these as the engine does, unlike NaN or a date beyond its range.
_ORDERED_ALIKE = ("integer", "decimal", "text", "boolean")


def _applies(source: Source) -> bool:
    return source.engine.is_local and (source.table.row_count or 0) > source.options.exact_rows


def list_few_values(source: Source, columns: Sequence[ColumnProfile]) -> dict[str, Reading]:
    """The columns whose every value fits in a list. That gives their totals too, so they are read once."""
    listed: dict[str, Reading] = {}

    def run(batch: Sequence[ColumnProfile]) -> None:
        counts = ", ".join(f"APPROX_COUNT_DISTINCT({source.value(column)})" for column in batch)
        first = source.fetch(
            f"SELECT {counts} FROM (SELECT * FROM {source.sql} LIMIT {_PEEKED_ROWS}) AS head"
        )[0]
        few = [
            column for column, count in zip(batch, first, strict=True) if count <= source.options.max_values
        ]
        readings = [Reading(column, has_few_values=True, from_sample=False) for column in few]
        if readings:
            read_values(source, readings, source.table.row_count or 0)
        listed.update({each.column.name: each for each in readings if len(each.values) == each.distinct})

    if _applies(source):
        # A column that fails here is tried again with the rest, and reported then.
        in_batches(run, [column for column in columns if column.kind in _ORDERED_ALIKE], LOCAL_BATCH)
    return listed


def is_only_glanced_at(source: Source, column: ColumnProfile) -> bool:
    """Free text takes as long as all the other columns together, so only its first rows are examined."""
    return _applies(source) and is_prose(column, read_name(column.name))
