"""Telling titles, headers and rows of units from data."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from dbstar_profiling.files.cells import CellKind, Row, is_year
from dbstar_profiling.files.notes import shorten
from dbstar_profiling.files.numbers import UNITS

LOOKAHEAD = 30
_UNIT = re.compile(
    rf"[(\[].*[)\]]|[^\w\s]{{1,2}}|(?:in )?(?:[$€£] ?(?:[kmb]n?|'?000s?)|thousands|millions|percent|{UNITS})"
    r"|usd|eur|gbp|chf|units?|count|years?|[gmsl]|[a-zµ$€£]{1,3}/[a-z]{1,4}[23²³]?",
    re.IGNORECASE,
)
_NO_FIGURE = re.compile(
    r"(?:unknown|absent|pending|withheld|suppressed|redacted|unavailable|error|tb[acd]|not?|yes)\b|[<>~]",
    re.IGNORECASE,
)


@dataclass
class Header:
    rows: list[Row]
    names: list[str]
    notes: list[str] = field(default_factory=list)


def value_columns(body: Sequence[Row]) -> dict[int, CellKind]:
    """The columns that hold mostly numbers or mostly dates."""
    found: dict[int, CellKind] = {}
    for index, kinds in enumerate(zip(*(row.kinds for row in body[:LOOKAHEAD]), strict=True)):
        counts = Counter(kinds)
        kind: CellKind = "number" if counts["number"] >= counts["date"] else "date"
        if counts[kind] > counts["text"]:
            found[index] = kind
    return found


def heads(row: Row, body: Sequence[Row]) -> bool:
    """Whether `row` is plainly not one of `body`: it has labels where those have numbers or dates."""
    columns = value_columns(body)
    over = [index for index in columns if row.kinds[index] not in ("blank", "missing")]
    labels = [index for index in over if row.kinds[index] != columns[index]]
    years = [index for index in _year_labels(row, body) if index in over]
    if len(years) > 1 and _are_close([int(row.cells[index]) for index in years]):
        labels += years
    return len(labels) * 2 > len(over)


def _year_labels(row: Row, body: Sequence[Row]) -> list[int]:
    """Where `row` has a year over a column that isn't of years."""
    years = [index for index in row.filled if is_year(row.cells[index])]
    return [
        i
        for i in years
        if sum(is_year(below.cells[i]) for below in body[:LOOKAHEAD]) * 2 < len(body[:LOOKAHEAD])
    ]


def _are_close(years: Sequence[int]) -> bool:
    return all(0 < abs(after - before) <= 10 for before, after in itertools.pairwise(years))


def could_be_header(row: Row, body: Sequence[Row]) -> bool:
    """The lower bar for a file's first row, which is a header unless it looks just like the data."""
    columns = value_columns(body)
    if not row.values or any(index not in columns for index in row.values):
        return True
    if any(row.kinds[index] not in (kind, "blank", "missing") for index, kind in columns.items()):
        return True
    texts = [row.cells[index] for index in row.values]
    if row.kinds[row.filled[0]] == "text" and len(_year_labels(row, body)) == len(texts):
        return True
    counts_up = len(texts) > 2 and texts in ([str(n + start) for n in range(len(texts))] for start in (0, 1))
    return (counts_up and (texts[0] == "0" or len(texts) < len(row.filled))) or heads(row, body)


def count_preamble(rows: Sequence[Row]) -> int:
    """How many of the first rows are titles or details of the export."""
    for position, row in enumerate(rows):
        if not _is_preamble(row, rows[position + 1 : position + 1 + LOOKAHEAD]):
            return position
    return len(rows)


def _is_preamble(row: Row, below: Sequence[Row]) -> bool:
    widest = max((len(other.filled) for other in below), default=0)
    if len(row.filled) == 1:
        # pandas writes a Series under the header `,name`.
        return not (widest == 2 and row.filled == below[0].filled[1:] and not heads(below[0], below[1:]))
    if row.first.endswith(":") and len(row.filled) == 2 and widest:
        return widest > 2 or bool(row.values) or not heads(row, below)
    if len(row.filled) >= widest:
        return False
    if re.match(r"#(?! of )\s*\w|//", row.first) and not heads(row, below):
        return True
    if row.filled != [row.filled[0], row.filled[0] + 1]:
        return False
    if below[0].cells[row.filled[0]] == row.first:
        return False
    start = next(position for position, other in enumerate(below) if len(other.filled) > 2)
    return len(below[start].filled) == widest and heads(below[start], below[start + 1 :])


def read_header(rows: Sequence[Row], count: int | None) -> Header:
    """The header that `rows` start with, of `count` rows if that is set."""
    if count is not None:
        top = list(rows[:count])
        return Header(top, _joined(top) if top else [""] * len(rows[0].cells))
    size = 1
    while size < min(3, len(rows) - 1) and _is_under_groups(rows[size - 1], rows[size], rows[size + 1 :]):
        size += 1
    header = Header(list(rows[:size]), rows[size - 1].cells)
    if size > 1:
        lowest = [cell for cell in header.names if cell]
        alone = len(set(lowest)) == len(lowest) and not any(is_year(cell) for cell in lowest)
        if alone and set(rows[0].filled) <= set(rows[size - 1].filled) and not _is_wrapped(rows[0], rows[1]):
            groups = shorten("; ".join(row.text for row in rows[: size - 1]), 200)
            header.notes.append(f"Group headings above the column names were set aside: {groups}")
        else:
            header.names = _joined(header.rows)
            header.notes.append(f"Column names join {size} header rows; files.header_rows changes that.")
    if len(rows) > size + 1 and _is_units(rows[size], rows[size + 1 :]):
        units = rows[size]
        header.rows.append(units)
        pairs = ", ".join(
            f"{header.names[i]} in {units.cells[i]}" for i in units.filled if units.cells[i] != "-"
        )
        header.notes.append(f"A row of units was set aside: {shorten(pairs, 300)}.")
    return header


def _is_wrapped(upper: Row, lower: Row) -> bool:
    """Whether each heading below has one of its own above, rather than a group's."""
    repeats = any(left and left == right for left, right in itertools.pairwise(upper.cells))
    return not repeats and all(upper.cells[index] for index in lower.filled if index > upper.filled[0])


def _is_under_groups(upper: Row, lower: Row, body: Sequence[Row]) -> bool:
    body = body[:LOOKAHEAD]
    gaps = [index for index in lower.filled if not upper.cells[index] and index > upper.filled[0]]
    if _is_units(lower, body):
        return False
    if _is_wrapped(upper, lower):
        # One word over figures, or a word such as `unknown`, is likelier to be data than a heading's end.
        columns = value_columns(body)
        words = {lower.cells[index] for index in columns}
        if len(words) < 2 or lower.values or any(map(_NO_FIGURE.match, words)):
            return False
        return all(lower.kinds[i] == "text" and all(row.kinds[i] != "text" for row in body) for i in columns)
    if value_columns(body):
        return heads(lower, body)
    return len(gaps) >= max(2, len(upper.filled)) and not lower.values


def _is_units(row: Row, body: Sequence[Row]) -> bool:
    columns = value_columns(body)
    units = [index for index in row.filled if row.kinds[index] != "missing"]
    return any(index in columns for index in units) and all(_UNIT.fullmatch(row.cells[i]) for i in units)


def _joined(rows: Sequence[Row]) -> list[str]:
    """Each group's heading reaches right, over the named columns, until the next group starts."""
    names = []
    current = [""] * len(rows)
    for column in zip(*(row.cells for row in rows), strict=True):
        start = next((level for level, cell in enumerate(column) if cell), 0)
        current[start:] = column[start:]
        names.append(" ".join(dict.fromkeys(part for part in current if part)))
    return names
