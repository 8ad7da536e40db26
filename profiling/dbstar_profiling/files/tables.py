"""From a grid of text to typed tables, with a note for every row that isn't in them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from duckdb import DuckDBPyConnection

from dbstar_profiling.catalog import Doubt, quote
from dbstar_profiling.files.cache import Part
from dbstar_profiling.files.cells import Row
from dbstar_profiling.files.columns import Column, decide_types
from dbstar_profiling.files.engine import literal
from dbstar_profiling.files.grid import Grid, blank_sql, fetch_rows, telling_rows
from dbstar_profiling.files.headers import value_columns
from dbstar_profiling.files.layout import Block, find_blocks
from dbstar_profiling.files.names import column_names
from dbstar_profiling.files.notes import AMBIGUOUS, columns_named, shorten, shown
from dbstar_profiling.files.options import ReadOptions
from dbstar_profiling.files.output import write_table
from dbstar_profiling.files.totals import (
    LABEL_COLUMNS,
    SUSPECT,
    dates_statistic,
    is_closing_label,
    judge_totals,
    towers,
)
from dbstar_profiling.words import counted, some

_MOST_SUSPECTS = 20_000
_MOST_DOUBTED_ROWS = 200
_TELLING_COLUMNS = 8
_CLOSING_ROWS = 12


def write_tables(
    connection: DuckDBPyConnection, grid: Grid, options: ReadOptions, scratch: Path
) -> list[Part]:
    rows = telling_rows(connection, grid, options.skip_rows or 0)
    blocks = find_blocks(rows, options)
    if not blocks:
        return []
    # A file's first title and last footnotes speak for all of its tables.
    opening, closing = blocks[0].titles[:1], blocks[-1].footnotes
    if len(blocks[0].titles) == 1 and all(block.titles and not block.is_summary for block in blocks):
        # Unless each has one of its own: `2023 sales` would mislead over `2024 sales`.
        opening = []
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
        part.notes = context + part.notes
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


def _among(numbers: Iterable[int]) -> str:
    return f"rowid + 1 IN (SELECT unnest([{', '.join(map(str, numbers))}]::BIGINT[]))"


class _Table:
    """One block on its way to Parquet. The table `marks` holds its rows that aren't plain data, by kind."""

    def __init__(
        self, connection: DuckDBPyConnection, grid: Grid, block: Block, options: ReadOptions
    ) -> None:
        self._connection, self._grid, self._block, self._options = connection, grid, block, options
        self._notes = list(block.header.notes)
        self._doubts: list[Doubt] = []
        self._span = f"cells WHERE rowid >= {block.span.start - 1} AND rowid < {block.span.stop - 1}"
        self._rows = self._span
        self._height = len(block.span)

    def write(self, scratch: Path) -> Part:
        suspects = self._mark()
        columns = self._typed()
        if suspects:
            totals, doubts = judge_totals(
                self._connection, self._rows, suspects, columns, self._options.keep_totals
            )
            if cleared := {row.number for row in suspects} - {row.number for row in totals}:
                self._connection.execute(f"DELETE FROM marks WHERE place + 1 IN {tuple(sorted(cleared))}")
                columns = self._typed()
            self._note_totals(totals, doubts, columns)
        self._note_cells(columns)
        names = self._block.header.names
        kept = {index: column for index, column in columns.items() if names[index] or not column.is_empty}
        self._note_shape(kept)
        part = write_table(self._connection, self._rows, list((kept or columns).values()), scratch)
        part.notes, part.doubts = self._notes + part.notes, self._doubts + part.doubts
        return part

    def _mark(self) -> list[Row]:
        """Mark the rows to leave out, and return those among them that only may be totals."""
        block = self._block
        inner = [row.number for row in block.footnotes if row.number in block.span]
        repeats = [
            " AND ".join(f"trim(c{i}) = {literal(row.cells[i])}" for i in filled)
            for row in block.header.rows
            if len(filled := [index for index in row.filled if index in block.columns]) > 1
        ]
        tests = {
            "blank row": blank_sql(block.columns),
            "repeated header row": " OR ".join(repeats),
            "footnote": _among(inner) if inner else "",
            "suspect": " OR ".join(self._signs_of_a_total()),
        }
        cases = " ".join(f"WHEN {test} THEN '{kind}'" for kind, test in tests.items() if test)
        marked = self._connection.execute(
            f"CREATE OR REPLACE TABLE marks AS SELECT rowid AS place, CASE {cases} END AS kind "
            f"FROM {self._span} AND kind IS NOT NULL"
        )
        if not marked.fetchall()[0][0]:
            return []
        self._rows += " AND rowid NOT IN (SELECT place FROM marks)"
        counts = dict(self._connection.execute("SELECT kind, count(*) FROM marks GROUP BY kind").fetchall())
        self._notes += [
            f"{counted(n, kind)} set aside." for kind, n in sorted(counts.items()) if "row" in kind
        ]
        if counts.get("suspect", 0) > _MOST_SUSPECTS:
            self._notes.append("Too many rows have labels such as 'Total' to check; only the last was.")
            self._connection.execute(
                f"DELETE FROM marks WHERE kind = 'suspect' AND place + 1 < {block.body[-1].number}"
            )
        return fetch_rows(
            self._connection, self._grid, "rowid IN (SELECT place FROM marks WHERE kind = 'suspect')"
        )

    def _signs_of_a_total(self) -> list[str]:
        block = self._block
        if self._options.keep_totals or block.is_summary or len(block.columns) < 2:
            return []
        used = [index for index in block.columns if any(row.cells[index] for row in block.body)]
        signs = [f"regexp_matches(c{index}, {literal(SUSPECT)})" for index in used[:LABEL_COLUMNS]]
        closing = itertools.pairwise(block.body[-_CLOSING_ROWS:])
        signs += [f"rowid + 1 = {row.number}" for above, row in closing if dates_statistic(above, row)]
        # In the last rows, a label counts in any column that otherwise holds figures.
        figures = value_columns(block.body) if len(used) > LABEL_COLUMNS else ()
        signs += [
            f"rowid + 1 = {row.number}"
            for row in block.body[-_CLOSING_ROWS:]
            if any(index in figures and is_closing_label(row.cells[index]) for index in row.filled)
        ]
        if len(block.body) > 3:
            *others, last = block.body
            unlabelled = not last.cells[used[0]] and all(row.cells[used[0]] for row in others)
            if unlabelled and last.values == last.filled:
                signs.append(f"rowid + 1 = {last.number}")
            elif block.unseen or len(block.body) > 4:
                # Such as `World`, which only its size gives away.
                signs += [
                    f"rowid + 1 = {row.number}" for row in (block.body[0], last) if towers(row, block.body)
                ]
        return signs

    def _typed(self) -> dict[int, Column]:
        indexes = self._block.columns
        names = column_names(self._block.header.names[index] for index in indexes)
        columns = {
            index: Column(name, f"c{index}", "number" if index in self._grid.native else "unknown")
            for index, name in zip(indexes, names, strict=True)
        }
        decide_types(
            self._connection,
            self._rows,
            self._height,
            list(columns.values()),
            self._options,
            self._grid.delimiter,
        )
        return columns

    def _note_totals(self, totals: Sequence[Row], doubts: Sequence[Row], columns: dict[int, Column]) -> None:
        def listed(rows: Sequence[Row]) -> str:
            return some([f"row {row.number} {shown(row.text, 80)}" for row in rows])

        if totals:
            self._notes.append(f"{counted(len(totals), 'total row')} set aside: {listed(totals)}.")
        if doubts:
            measures = columns_named(column.name for column in columns.values() if column.mark)
            note = (
                f"{AMBIGUOUS} {listed(doubts)} is kept, since nothing proves it a total, but as a "
                f"total it would inflate {measures}; set files.keep_totals to true or false to settle it."
            )
            self._doubts.append(Doubt(note, rows=self._conditions(doubts, columns)))

    def _conditions(self, rows: Sequence[Row], columns: dict[int, Column]) -> dict[str, str]:
        """For each row, SQL that finds it in the typed table, and its label. Nothing for very many."""
        telling = [column for column in columns.values() if not column.is_empty][:_TELLING_COLUMNS]
        if len(rows) > _MOST_DOUBTED_ROWS or not telling:
            return {}
        texts = ", ".join(f"CAST({column.sql} AS VARCHAR)" for column in telling)
        chosen = _among(row.number for row in rows)
        typed = self._connection.execute(f"SELECT {texts} FROM {self._span} AND {chosen} ORDER BY rowid")
        return {
            " AND ".join(
                f"CAST({quote(column.name)} AS VARCHAR) "
                + ("IS NULL" if cell is None else f"= {literal(cell)}")
                for column, cell in zip(telling, cells, strict=True)
            ): row.first
            for row, cells in zip(rows, typed.fetchall(), strict=True)
        }

    def _note_cells(self, columns: dict[int, Column]) -> None:
        span = self._block.span
        for places, before, after, is_doubt in self._grid.cell_notes:
            for index in {index for row, index in places if row + 1 in span} & columns.keys():
                if is_doubt:
                    columns[index].doubt(before, after, "coalesce({}, 1)" if columns[index].mark else "")
                else:
                    columns[index].remark(before, after)

    def _note_shape(self, columns: dict[int, Column]) -> None:
        block = self._block
        everything = columns_named(column.name for column in columns.values())
        if not block.header.rows:
            if self._options.header_rows is None and not block.is_summary:
                note = (
                    f"{AMBIGUOUS} row {block.body[0].number} looks like data and not a header, so the "
                    f"columns are called {everything}; set files.header_rows to 0 or 1 to settle it."
                )
                self._doubts.append(Doubt(note, rows=self._conditions(block.body[:1], columns)))
            return
        named = [index for index in columns if block.header.names[index]]
        if not (named and block.body and self._grid.delimiter):
            return
        lengths = self._grid.lengths
        if short := [number for length in lengths if 0 < length <= named[-1] for number in lengths[length]]:
            count, first = self._count(_among(short))
            if count:
                self._notes.append(f"Rows with fewer cells than the header end in NULLs, from row {first}.")
        if beyond := [index for index in columns if index > named[-1]]:
            count, first = self._count(f"NOT {blank_sql(beyond)}")
            header = block.header.rows[-1].number
            header_ends = any(header in lengths[length] for length in lengths if length <= beyond[0])
            # A column that is filled throughout, under an empty heading, merely has no name.
            if header_ends or count < self._count("true")[0]:
                note = (
                    f"{AMBIGUOUS} {counted(count, 'row')} (first, row {first}) with more cells than the "
                    f"header may have shifted values in {everything}; quote cells that hold the separator."
                )
                is_long = " OR ".join(f"{quote(columns[index].name)} IS NOT NULL" for index in beyond)
                names = [column.name for column in columns.values()]
                self._doubts.append(Doubt(note, names, rows={is_long: ""}, spoils="filters"))

    def _count(self, condition: str) -> tuple[int, int]:
        """How many of the table's rows meet `condition`, and the number of the first."""
        query = f"SELECT count(*), min(rowid) + 1 FROM {self._rows} AND {condition}"
        count, first = self._connection.execute(query).fetchall()[0]
        return count, first
