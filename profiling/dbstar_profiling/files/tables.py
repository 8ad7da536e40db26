"""From a grid of text to typed tables, with a note for every row that isn't in them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from duckdb import DuckDBPyConnection

from dbstar_profiling.files.cache import Part
from dbstar_profiling.files.cells import Row
from dbstar_profiling.files.columns import Column, decide_types
from dbstar_profiling.files.engine import literal
from dbstar_profiling.files.grid import Grid, blank_sql, fetch_rows, telling_rows
from dbstar_profiling.files.layout import Block, find_blocks
from dbstar_profiling.files.names import column_names
from dbstar_profiling.files.notes import AMBIGUOUS, columns_named, counted, shorten, shown, some
from dbstar_profiling.files.options import ReadOptions
from dbstar_profiling.files.output import write_table
from dbstar_profiling.files.totals import LABEL_COLUMNS, SUSPECT, judge_totals

_MOST_SUSPECTS = 20_000


def write_tables(
    connection: DuckDBPyConnection, grid: Grid, options: ReadOptions, scratch: Path
) -> list[Part]:
    rows = telling_rows(connection, grid, options.skip_rows or 0)
    blocks = find_blocks(rows, options.header_rows, starts_at_header=options.skip_rows is not None)
    if not blocks:
        return []
    # A file's first title and last footnotes speak for all of its tables.
    opening, closing = blocks[0].titles[:1], blocks[-1].footnotes
    parts = []
    for position, block in enumerate(sorted(blocks, key=lambda block: block.is_summary)):
        part = _Table(connection, grid, block, options).write(scratch)
        titles = [*(row for row in opening if row not in block.titles), *block.titles]
        footnotes = [*block.footnotes, *(row for row in closing if row not in block.footnotes)]
        context = [*_quoted("Title", titles), *_quoted("Footnotes", footnotes), *grid.notes]
        if options.skip_rows:
            context.append(f"files.skip_rows set aside the first {counted(options.skip_rows, 'row')}.")
        if len(blocks) > 1:
            span = [*block.header.rows, *block.body]
            context.insert(
                0, f"One of {len(blocks)} tables found together: rows {span[0].number} to {span[-1].number}."
            )
        part.notes = sorted(context + part.notes, key=lambda note: not note.startswith(AMBIGUOUS))
        part.label = _label(block, position, opening)
        parts.append(part)
    return parts


def _label(block: Block, position: int, opening: Sequence[Row]) -> str:
    if not position:
        return ""
    if block.is_summary:
        return "summary"
    own = [row.text for row in block.titles if row not in opening]
    return "_".join(re.findall(r"\w+", own[-1].replace(",", ""))[:8]) if own else str(position + 1)


def _quoted(what: str, rows: Sequence[Row]) -> list[str]:
    lines = [shorten(row.text, 400) for row in rows]
    return [f"{what} set aside: {some(lines, 8, ' / ')}"] if lines else []


def _numbers(rows: Iterable[Row]) -> str:
    return f"(SELECT unnest([{', '.join(str(row.number - 1) for row in rows)}]::BIGINT[]))"


class _Table:
    def __init__(
        self, connection: DuckDBPyConnection, grid: Grid, block: Block, options: ReadOptions
    ) -> None:
        self._connection, self._grid, self._block, self._options = connection, grid, block, options
        self._notes = list(block.header.notes)
        first, last = (block.body[0].number, block.body[-1].number) if block.body else (1, 0)
        self._span = f"rowid BETWEEN {first - 1} AND {last - 1}"
        self._aside = [row for row in block.footnotes if first < row.number < last]
        self._height = last - first + 1

    def write(self, scratch: Path) -> Part:
        suspects = self._sift()
        columns = self._typed([*self._aside, *suspects])
        if suspects:
            others = self._rows([*self._aside, *suspects])
            totals, doubts = judge_totals(
                self._connection, others, suspects, columns, self._options.keep_totals
            )
            self._aside += totals
            if len(totals) < len(suspects):
                columns = self._typed(self._aside)
            self._note_totals(totals, doubts, columns)
        names = self._block.header.names
        kept = {index: column for index, column in columns.items() if names[index] or not column.is_empty}
        self._note_shape(kept)
        part = write_table(
            self._connection, self._rows(self._aside), list((kept or columns).values()), scratch
        )
        part.notes = self._notes + part.notes
        return part

    def _sift(self) -> list[Row]:
        """Set aside blank rows and repeats of the header, and return the rows that may be totals."""
        block = self._block
        tests = {"blank": blank_sql(block.columns)}
        repeats = [
            " AND ".join(f"trim(c{i}) = {literal(row.cells[i])}" for i in row.filled if i in block.columns)
            or "false"
            for row in block.header.rows
            if len(row.filled) > 1
        ]
        tests["repeat"] = " OR ".join(repeats) or "false"
        labels = [index for index in block.columns if any(row.cells[index] for row in block.body)][
            :LABEL_COLUMNS
        ]
        tests["suspect"] = " OR ".join(f"regexp_matches(c{i}, {literal(SUSPECT)})" for i in labels) or "false"
        cases = " ".join(f"WHEN {test} THEN '{name}'" for name, test in tests.items())
        found = dict(
            self._connection.execute(
                f"SELECT CASE {cases} END AS kind, list(rowid + 1 ORDER BY rowid) FROM cells "
                f"WHERE {self._span} AND kind IS NOT NULL GROUP BY kind"
            ).fetchall()
        )
        for kind, noun in (("blank", "blank row"), ("repeat", "repeated header row")):
            if numbers := found.get(kind):
                self._aside += [Row(number, []) for number in numbers]
                self._notes.append(f"{counted(len(numbers), noun)} set aside.")
        if self._options.keep_totals or block.is_summary or len(block.columns) < 2:
            return []
        numbers = found.get("suspect", [])
        if len(numbers) > _MOST_SUSPECTS:
            self._notes.append("Too many rows have labels such as 'Total' to check; only the last was.")
            numbers = numbers[-1:]
        if self._ends_unlabelled():
            numbers.append(block.body[-1].number)
        wanted = [Row(number, []) for number in set(numbers) - {row.number for row in self._aside}]
        return fetch_rows(self._connection, self._grid, f"rowid IN {_numbers(wanted)}") if wanted else []

    def _ends_unlabelled(self) -> bool:
        """Whether the last row has only numbers, and lacks the label that every other row has."""
        if len(self._block.body) < 4:
            return False
        *others, last = self._block.body
        first = next((index for index in self._block.columns if others[0].cells[index]), 0)
        return (
            not last.cells[first] and last.values == last.filled and all(row.cells[first] for row in others)
        )

    def _rows(self, without: Sequence[Row]) -> str:
        where = self._span + (f" AND rowid NOT IN {_numbers(without)}" if without else "")
        return f"(SELECT rowid + 1 AS number, * FROM cells WHERE {where})"

    def _typed(self, without: Sequence[Row]) -> dict[int, Column]:
        indexes = self._block.columns
        names = column_names(self._block.header.names[index] for index in indexes)
        columns = {
            index: Column(name, f"c{index}", "number" if index in self._grid.native else "unknown")
            for index, name in zip(indexes, names, strict=True)
        }
        rows = self._rows(without)
        decide_types(
            self._connection, rows, self._height, list(columns.values()), self._options, self._grid.delimiter
        )
        return columns

    def _note_totals(self, totals: Sequence[Row], doubts: Sequence[Row], columns: dict[int, Column]) -> None:
        def listed(rows: Sequence[Row]) -> str:
            return some([f"row {row.number} {shown(row.text, 80)}" for row in rows])

        if totals:
            self._notes.append(f"{counted(len(totals), 'total row')} set aside: {listed(totals)}.")
        if doubts:
            measures = columns_named(column.name for column in columns.values() if column.mark)
            self._notes.append(
                f"{AMBIGUOUS} {listed(doubts)} is kept, since the other rows don't add up to it, but as a "
                f"total it would inflate {measures}; set files.keep_totals to true or false to settle it."
            )

    def _note_shape(self, columns: dict[int, Column]) -> None:
        block = self._block
        everything = columns_named(column.name for column in columns.values())
        if not block.header.rows:
            if self._options.header_rows is None and not block.is_summary:
                self._notes.append(
                    f"{AMBIGUOUS} row {block.body[0].number} looks like data and not a header, so the "
                    f"columns are called {everything}; set files.header_rows to 0 or 1 to settle it."
                )
            return
        named = [index for index in columns if block.header.names[index]]
        if not (named and block.body and self._grid.delimiter):
            return
        aside = {row.number for row in self._aside}
        short = sorted(
            number
            for length, numbers in self._grid.lengths.items()
            for number in numbers
            if length <= named[-1]
            and block.body[0].number <= number <= block.body[-1].number
            and number not in aside
        )
        if short:
            self._notes.append(
                f"Rows with fewer cells than the header end in NULLs; the first is row {short[0]}."
            )
        if beyond := [index for index in columns if index > named[-1]]:
            longer = (
                f"SELECT count(*), min(number) FROM {self._rows(self._aside)} WHERE NOT {blank_sql(beyond)}"
            )
            count, first = self._connection.execute(longer).fetchall()[0]
            if count < self._height - len(aside):
                self._notes.append(
                    f"{AMBIGUOUS} {counted(count, 'row')} (first, row {first}) with more cells than the "
                    f"header may have shifted values in {everything}; quote cells that hold the separator."
                )
