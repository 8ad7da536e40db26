"""Writing a typed table, and saying what typing changed."""

from __future__ import annotations

import uuid
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from duckdb import DuckDBPyConnection

from dbstar_profiling.catalog import Doubt, quote
from dbstar_profiling.files.cache import Part
from dbstar_profiling.files.columns import Column
from dbstar_profiling.files.engine import literal
from dbstar_profiling.files.notes import AMBIGUOUS, columns_named
from dbstar_profiling.words import some

_CELLS_PER_ROW_GROUP = 2_000_000


def write_table(connection: DuckDBPyConnection, rows: str, columns: Sequence[Column], scratch: Path) -> Part:
    name = f"{uuid.uuid4().hex}.parquet"
    selected = ", ".join(f"{column.sql} AS {quote(column.name)}" for column in columns)
    query = f"SELECT {selected} FROM {rows}"
    group = min(122_880, max(2048, _CELLS_PER_ROW_GROUP // len(columns)))
    connection.execute(
        f"COPY ({query}) TO {literal(str(scratch / name))} (FORMAT parquet, ROW_GROUP_SIZE {group})"
    )
    empty = [column.name for column in columns if column.is_empty]
    return Part("", name, _column_notes(columns), doubts=_column_doubts(columns), empty_columns=empty)


def _column_notes(columns: Sequence[Column]) -> list[str]:
    names: dict[tuple[str, str], list[str]] = defaultdict(list)
    for column in columns:
        for remark in column.remarks:
            names[remark].append(quote(column.name))
    notes = [before + some(shared, 5) + after for (before, after), shared in names.items()]
    return [*_conversions(columns), *notes]


def _column_doubts(columns: Sequence[Column]) -> list[Doubt]:
    shared: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for column in columns:
        for before, after, instead in column.doubts:
            shared[before, after][column.name] = instead.replace("{}", quote(column.name))
    texts = {column.name for column in columns if not column.is_typed}
    return [
        Doubt(
            f"{AMBIGUOUS} {before}{columns_named(values)}{after}",
            list(values),
            values=values if all(values.values()) else {},
            spoils="order" if texts.issuperset(values) else "",
        )
        for (before, after), values in shared.items()
    ]


def _conversions(columns: Sequence[Column]) -> list[str]:
    styles: dict[str, tuple[str, list[str]]] = {}
    for column in columns:
        if column.example:
            style, example = column.example
            styles.setdefault(style, (example, []))[1].append(quote(column.name))
    listed = "; ".join(f"{some(names, 8)} ({example})" for example, names in styles.values())
    return [f"Converted from text: {listed}."] if listed else []
