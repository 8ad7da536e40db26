"""Writing a typed table, and saying what typing changed."""

from __future__ import annotations

import uuid
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from duckdb import DuckDBPyConnection

from dbstar_profiling.catalog import quote
from dbstar_profiling.files.cache import Part
from dbstar_profiling.files.columns import Column
from dbstar_profiling.files.engine import literal
from dbstar_profiling.files.notes import AMBIGUOUS, columns_named, some

_CELLS_PER_ROW_GROUP = 2_000_000


def write_table(connection: DuckDBPyConnection, rows: str, columns: Sequence[Column], scratch: Path) -> Part:
    name = f"{uuid.uuid4().hex}.parquet"
    selected = ", ".join(f"{column.sql} AS {quote(column.name)}" for column in columns)
    query = f"SELECT {selected} FROM {rows}"
    group = min(122_880, max(2048, _CELLS_PER_ROW_GROUP // len(columns)))
    connection.execute(
        f"COPY ({query}) TO {literal(str(scratch / name))} (FORMAT parquet, ROW_GROUP_SIZE {group})"
    )
    return Part("", name, _column_notes(columns))


def _column_notes(columns: Sequence[Column]) -> list[str]:
    names: dict[tuple[str, str], list[str]] = defaultdict(list)
    for column in columns:
        for remark in column.remarks:
            names[remark].append(column.name)
    notes = []
    for (before, after), shared in names.items():
        # A doubt names every column, since the names decide which queries it bears on.
        listed = columns_named(shared) if before.startswith(AMBIGUOUS) else some([*map(quote, shared)], 5)
        notes.append(before + listed + after)
    return [*_conversions(columns), *notes]


def _conversions(columns: Sequence[Column]) -> list[str]:
    styles: dict[str, tuple[str, list[str]]] = {}
    for column in columns:
        if column.example:
            style, example = column.example
            styles.setdefault(style, (example, []))[1].append(quote(column.name))
    listed = "; ".join(f"{some(names, 8)} ({example})" for example, names in styles.values())
    return [f"Converted from text: {listed}."] if listed else []
