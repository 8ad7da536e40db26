"""CSV and its kin: find the separator, and get every row into a grid."""

from __future__ import annotations

import csv
import itertools
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import duckdb

from dbstar_profiling.files.cells import Row, cell_kind
from dbstar_profiling.files.engine import UnreadableFile
from dbstar_profiling.files.grid import LONGEST_ROW, Grid, load_delimited, load_rows
from dbstar_profiling.files.options import ReadOptions
from dbstar_profiling.files.text import CHUNK
from dbstar_profiling.words import some

# On a tie the earlier wins: commas turn up inside cells far more often than the others do.
_DELIMITERS = "\t;|,^~"
# Stands in where a file has one column.
_NO_DELIMITER = "\x1f"
_SAMPLE_LINES = 200
_LARGE = 1 << 20


def read_delimited(
    connection: duckdb.DuckDBPyConnection, path: Path, options: ReadOptions, scratch: Path
) -> Grid:
    """`path` is UTF-8."""
    delimiter = options.delimiter
    if delimiter is not None and len(delimiter) != 1:
        raise UnreadableFile(f'files.delimiter is {delimiter!r}; make it one character, such as ";" or "\\t"')
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))
    lines = _first_lines(path)
    if sum(line.count("\0") for line in lines) * 4 > sum(map(len, lines)):
        raise UnreadableFile("it holds binary data; set files.encoding if it is text")
    declared = re.fullmatch(r'"?sep=(.)"?\s*', lines[0]) if lines else None
    delimiter = delimiter or (declared[1] if declared else None)
    delimiter = delimiter or _find_delimiter(_first_lines(path, options.skip_rows or 0))
    grid = None if declared or delimiter == " " else _read_directly(connection, path, delimiter, lines)
    if grid is None:
        mended: list[str] = []
        with path.open(encoding="utf-8", newline="") as file:
            if declared:
                next(file)
            source = (line.strip() + "\n" for line in file) if delimiter == " " else file
            grid = load_rows(connection, _records(source, delimiter, mended), scratch)
        if mended:
            grid.notes.append(f"A quote that is never closed is kept as text, in row {some(mended)}.")
    if delimiter == " " and not options.delimiter:
        grid.notes.append("Cells are taken to be parted by spaces; if they aren't, set files.delimiter.")
    grid.delimiter = delimiter
    return grid


def looks_like_table(path: Path) -> bool:
    """Tell a table saved as .txt from prose."""
    lines = _first_lines(path)
    delimiter = _find_delimiter(lines)
    rows = [
        Row(0, [cell.strip() for cell in cells]) for cells in _records(lines, delimiter, []) if any(cells)
    ]
    width, count = _usual_width([row.cells for row in rows])
    if count < max(2, 0.8 * len(rows)):
        return False
    header, *body = (row for row in rows if len(row.cells) == width)
    names = all(cell and len(cell.split()) <= 5 and cell[-1] not in ".:" for cell in header.cells)
    return names and (delimiter == "\t" or width > 2 or any(row.values for row in body))


def _first_lines(path: Path, skip: int = 0) -> list[str]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(itertools.islice(file, skip, skip + _SAMPLE_LINES))


def _usual_width(rows: Iterable[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


def _find_delimiter(lines: Sequence[str]) -> str:
    readings = {delimiter: list(_records(lines, delimiter, [])) for delimiter in _DELIMITERS[::-1]}

    def merit(delimiter: str) -> tuple[int, int, int]:
        rows = readings[delimiter]
        # Under the wrong separator, quotes end up inside cells.
        whole = [row for row in rows if not any(cell.count('"') % 2 for cell in row)]
        split = sum(len(row) > 1 for row in rows)
        return split + _usual_width(whole)[1], split > 0, _DELIMITERS[::-1].index(delimiter) if split else 0

    best = max(readings, key=merit)
    if _is_one_column(readings[best]):
        return _NO_DELIMITER
    return " " if _usual_width(readings[best])[0] == 1 and _is_spaced(lines) else best


def _is_spaced(lines: Sequence[str]) -> bool:
    """Words in even columns, with figures under a header, rather than one column of dates or addresses."""
    rows = [Row(0, cells) for cells in _records(map(str.strip, filter(str.strip, lines)), " ", [])]
    if len(rows) < 3 or len({len(row.cells) for row in rows}) > 1 or len(rows[0].cells) < 3:
        return False
    header, *body = rows
    has_figures = all(len(row.values) > 1 and cell_kind(" ".join(row.cells)) == "text" for row in body)
    return has_figures and not header.values


def _is_one_column(rows: Sequence[Sequence[str]]) -> bool:
    """A short heading over cells such as `1,5` or `Lee, Ann`, as against a title over a table."""
    top = list(itertools.takewhile(lambda row: len(row) == 1, rows))
    if not top or len(top) == len(rows) or not rows[len(top)]:
        return False
    if len(top[0][0].split()) > 3 or re.search("[#:`]", top[0][0]):
        return False
    header, *body = (Row(0, [cell.strip() for cell in row]) for row in rows[len(top) :])
    heads_values = len(header.values) < max((len(row.values) for row in body), default=0)
    years = len(header.cells) > 2 and header.kinds[0] == "text"
    return not heads_values and not years


def _read_directly(
    connection: duckdb.DuckDBPyConnection, path: Path, delimiter: str, lines: Sequence[str]
) -> Grid | None:
    """DuckDB's parallel reader, for a large file that is regular throughout."""
    if path.stat().st_size < _LARGE or _has_gaps(path):
        return None
    if any(cell.startswith(' "') for row in csv.reader(lines, delimiter=delimiter) for cell in row):
        return None
    try:
        return load_delimited(connection, path, delimiter, _usual_width(_records(lines, delimiter, []))[0])
    except duckdb.InvalidInputException:
        return None


def _has_gaps(path: Path) -> bool:
    """Whether there are empty lines before the end. DuckDB skips them, but they may part two tables."""
    with path.open("rb") as file:
        previous = b"\n"
        while chunk := file.read(CHUNK):
            text = previous + (chunk if len(chunk) == CHUNK else chunk.rstrip())
            if b"\n\n" in text or (b"\r" in text and (b"\n\r" in text or b"\r\r" in text)):
                return True
            previous = chunk[-1:]
    return False


def _records(lines: Iterable[str], delimiter: str, mended: list[str]) -> Iterator[list[str]]:
    """Like csv.reader, except that a stray quote never swallows the rows after it."""
    source = iter(lines)
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(source, ""):
            taken.append(line)
            yield line

    number = 0
    while True:
        try:
            for record in csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True):
                number += 1
                taken.clear()
                yield record
            return
        except csv.Error:
            line, *rest = taken
            again.extendleft(reversed(rest))
            taken.clear()
            number += 1
            if line.replace('\\"', "").count('"') % 2:
                mended.append(str(number))
                yield line.rstrip("\r\n").split(delimiter)
            else:
                escape = "\\" if '\\"' in line else None
                yield next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, escapechar=escape))
