"""A sheet's or file's cells, as text in a DuckDB table, before anything is known of their layout."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from dbstar_profiling.files.cells import Row, tidy_sql
from dbstar_profiling.files.engine import UnreadableFile, literal, path_literal

LONGEST_ROW = 16_000_000
MOST_COLUMNS = 16_384
_EDGE_ROWS = 200
_NEIGHBOURS = 12
_MOST_GAPS = 2000


class CellNote(NamedTuple):
    """A remark on any column that holds one of these cells."""

    places: Sequence[tuple[int, int]]
    """Row and column, from 0."""
    before: str
    after: str
    is_doubt: bool = False


@dataclass
class Grid:
    """Describes the table `cells`, whose columns are c0, c1... and whose rowid counts rows from 0."""

    width: int
    height: int
    delimiter: str | None = None
    native: set[int] = field(default_factory=set)
    """Columns in which the format itself stores fractions, so that their decimal mark is no guess."""
    lengths: dict[int, list[int]] = field(default_factory=dict)
    """For each number of cells that rows were written with, the numbers of the first such rows."""
    notes: list[str] = field(default_factory=list)
    cell_notes: list[CellNote] = field(default_factory=list)


def load_delimited(connection: DuckDBPyConnection, path: Path, delimiter: str, width: int) -> Grid:
    """Raises duckdb.Error unless every row is well formed and has `width` cells."""
    return _load(connection, path, width, f"delim = {literal(delimiter)}")


def load_rows(connection: DuckDBPyConnection, rows: Iterable[Sequence[str]], scratch: Path) -> Grid:
    path = scratch / "rows.csv"
    lengths: dict[int, list[int]] = {}
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
        for number, row in enumerate(rows, 1):
            if len(numbers := lengths.setdefault(len(row), [])) < _EDGE_ROWS:
                numbers.append(number)
            # DuckDB would skip an empty line.
            writer.writerow(row or [""])
    dialect = "delim = ',', new_line = '\\n', null_padding = true, parallel = false"
    grid = _load(connection, path, max([1, *lengths]), dialect)
    grid.lengths = lengths
    return grid


def _load(connection: DuckDBPyConnection, path: Path, width: int, dialect: str) -> Grid:
    if width > MOST_COLUMNS:
        raise UnreadableFile(
            f"it has {width:,} columns, and the most is {MOST_COLUMNS:,}; "
            "check its line ends, or set files.delimiter"
        )
    columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(width))
    # The buffers are sized by the longest row allowed, and small files needn't pay for large ones.
    longest = min(LONGEST_ROW, path.stat().st_size + 1024)
    created = connection.execute(
        f"CREATE OR REPLACE TABLE cells AS FROM read_csv({path_literal(path)}, columns = {{{columns}}}, "
        f"""{dialect}, quote = '"', escape = '"', header = false, auto_detect = false, strict_mode = true, """
        f"compression = 'none', hive_partitioning = false, max_line_size = {longest}, "
        f"buffer_size = {longest * 2})"
    )
    return Grid(width, created.fetchall()[0][0])


def blank_sql(columns: Iterable[int]) -> str:
    return (
        "("
        + " AND ".join(
            rf"(c{i} IS NULL OR (c{i} < '!' OR c{i} >= chr(160)) AND {_spaces(i)})" for i in columns
        )
        + ")"
    )


def _spaces(index: int) -> str:
    return rf"regexp_full_match(c{index}, '[\s\x00\x{{a0}}\x{{202f}}\x{{2009}}]*')"


def fetch_rows(connection: DuckDBPyConnection, grid: Grid, where: str) -> list[Row]:
    cells = ", ".join(f"c{index}" for index in range(grid.width))
    found = connection.execute(
        f"SELECT rowid + 1, list_transform([{cells}], lambda cell: coalesce({tidy_sql('cell')}, '')) "
        f"FROM cells WHERE {where} ORDER BY rowid"
    )
    return [Row(number, texts) for number, texts in found.fetchall()]


def telling_rows(connection: DuckDBPyConnection, grid: Grid, skip: int) -> list[Row]:
    """The rows that show the layout: those near either end or near a blank row."""
    if grid.height <= 5 * _EDGE_ROWS:
        return fetch_rows(connection, grid, f"rowid >= {skip}")
    gaps = (
        f"SELECT rowid AS gap FROM cells WHERE {blank_sql(range(grid.width))} ORDER BY 1 LIMIT {_MOST_GAPS}"
    )
    near = (
        f"SELECT unnest(range(gap - {_NEIGHBOURS}, gap + {_NEIGHBOURS})) FROM ({gaps}) "
        f"UNION SELECT * FROM range({skip}, {skip + _EDGE_ROWS}) "
        f"UNION SELECT * FROM range({grid.height - _EDGE_ROWS}, {grid.height})"
    )
    # Sheets often end in thousands of blank rows, which would hide the real end.
    last = f"SELECT max(rowid) AS last FROM cells WHERE NOT {blank_sql(range(grid.width))}"
    near += f" UNION SELECT unnest(range(last - {_NEIGHBOURS}, last + 1)) FROM ({last})"
    return fetch_rows(connection, grid, f"rowid >= {skip} AND rowid IN ({near})")
