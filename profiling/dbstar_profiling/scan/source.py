"""One table as the scan's SQL reads it, in either dialect."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dbstar_profiling.catalog import Dialect, Table, quote
from dbstar_profiling.engines import ENGINES, Engine
from dbstar_profiling.options import ProfileOptions
from dbstar_profiling.parallel import Fetch
from dbstar_profiling.profile import ColumnProfile
from dbstar_profiling.scan_plan import Part

NUMBERS = ("integer", "decimal", "float")
TIMES = ("date", "timestamp")
_MAX_BITS = 2**28
_USUAL_COLUMNS = 150
_LEAST_SAMPLE_ROWS = 1000
_BITS_PER_ROW = 200


@dataclass
class Source:
    table: Table
    dialect: Dialect
    options: ProfileOptions
    fetch: Fetch
    part: Part | None = None
    """The rows to read, if not all."""
    rows_read: int = 0

    @property
    def engine(self) -> Engine:
        return ENGINES[self.dialect]

    @property
    def is_partial(self) -> bool:
        return self.part is not None

    @property
    def sql(self) -> str:
        return self.part.sql if self.part else self.table.sql

    @property
    def is_long(self) -> bool:
        """Whether the distributions of columns with many values come from a sample of the rows read."""
        return self.rows_read > self.options.exact_rows * self._width_factor

    @property
    def sample_rows(self) -> int:
        rows = self.options.sample_rows
        return max(round(rows * self._width_factor), min(rows, _LEAST_SAMPLE_ROWS), 1)

    @property
    def _width_factor(self) -> float:
        """A question reads few of a very wide table's columns, so each is given fewer rows."""
        return min(_USUAL_COLUMNS / max(len(self.table.columns), 1), 1) ** 2

    def value(self, column: ColumnProfile) -> str:
        """The column in a form that can be compared and grouped."""
        name = quote(column.name)
        if is_nested(column):
            return self.engine.json_text.format(name)
        if column.kind == "text" and column.type.upper().startswith(("ENUM", "UUID")):
            return f"CAST({name} AS VARCHAR)"
        return name

    def number(self, column: ColumnProfile, value: str) -> str:
        """A number or a time as a double; times are seconds since 1970."""
        if column.kind not in TIMES:
            return f"CAST({value} AS DOUBLE)"
        return self.engine.to_epoch_seconds.format(value)

    def count_distinct(self, columns: Sequence[ColumnProfile]) -> str:
        """The exact number of combinations of columns that hold no NULL."""
        listed = ", ".join(map(self.value, columns))
        bitmap = self.bitmap(columns, [(column.min, column.max) for column in columns])
        return f"BIT_COUNT({bitmap})" if bitmap else self.engine.count_combinations.format(listed)

    def bitmap(self, columns: Sequence[ColumnProfile], ranges: Sequence[tuple[Any, Any]]) -> str | None:
        """One bit for each combination of integers in `ranges`: faster than a hash table, and as exact."""
        if not self.engine.bitmap or self.table.is_view or any(c.kind != "integer" for c in columns):
            return None
        terms, size = [], 1
        for column, (low, high) in zip(columns, ranges, strict=True):
            terms.append(f"(CAST({self.value(column)} AS BIGINT) - ({low})) * {size}")
            size *= high - low + 1
        fits = all(max(-low, high) < 2**62 for low, high in ranges)
        if not fits or size > min(_MAX_BITS, _BITS_PER_ROW * (self.table.row_count or 0)):
            return None
        return self.engine.bitmap.format(" + ".join(terms), size - 1)


def is_nested(column: ColumnProfile) -> bool:
    """Whether values are read as JSON text. Lists of floats are not, since embeddings are huge as text."""
    name = column.type.upper()
    is_plain_list = name.endswith("[]") and not name.startswith(("FLOAT", "DOUBLE"))
    return column.kind == "json" or is_plain_list or name.startswith(("STRUCT", "MAP"))


def is_list(column: ColumnProfile) -> bool:
    return column.type.endswith("[]") or column.type.upper().startswith("ARRAY")


def is_comparable(column: ColumnProfile) -> bool:
    """Snowflake refuses MIN, MAX or grouping on several special types, so they get only a count of NULLs."""
    return column.kind not in ("json", "other")
