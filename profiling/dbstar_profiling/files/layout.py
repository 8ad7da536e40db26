"""Where the tables are in a grid, and which rows are titles and footnotes.

It may be given only some rows of a long grid. Rows that it never sees belong to the table around them.
"""

from __future__ import annotations

import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from dbstar_profiling.files.cells import Row
from dbstar_profiling.files.engine import UnreadableFile
from dbstar_profiling.files.headers import (
    LOOKAHEAD,
    Header,
    could_be_header,
    count_preamble,
    heads,
    read_header,
    value_columns,
)
from dbstar_profiling.files.options import ReadOptions

_FOOTNOTE = re.compile(
    r"(?:(?:data )?sources?|(?:foot)?notes?|quelle|n\.?b\.?)\s*:|[*†‡§©¹²³]|# |```|[(\[]\w[)\]] "
    r"|\(?\d+ (?:rows?|records?)\b|(?:generated|exported|printed|last updated)(?::| on | at | by )|end of ",
    re.IGNORECASE,
)
_STATISTIC = re.compile(r"(?:number of|# of|count of|total|median|average|mean)\b.*\w", re.IGNORECASE)
_MOST_DETAILS = 12


@dataclass
class Block:
    """One table."""

    header: Header
    body: list[Row]
    columns: list[int]
    titles: list[Row] = field(default_factory=list)
    footnotes: list[Row] = field(default_factory=list)
    unseen: list[range] = field(default_factory=list)
    """The numbers of its rows that weren't looked at."""
    is_summary: bool = False
    """Labelled figures beside a table, such as `Median loss, $497`."""

    @property
    def span(self) -> range:
        """The numbers of the rows that its body covers."""
        numbers = [row.number for row in self.body[:1] + self.body[-1:]]
        numbers += [number for stretch in self.unseen for number in (stretch[0], stretch[-1])]
        return range(min(numbers), max(numbers) + 1) if numbers else range(0)


def find_blocks(rows: Sequence[Row], options: ReadOptions) -> list[Block]:
    return _claim_unseen(_find_among(rows, options), rows)


def _claim_unseen(blocks: list[Block], rows: Sequence[Row]) -> list[Block]:
    """Give each stretch that wasn't looked at to the table that starts before it, so that none is lost."""
    starts = [(block.header.rows or block.body)[0].number for block in blocks]
    for before, after in itertools.pairwise(rows):
        if blocks and (unseen := range(before.number + 1, after.number)):
            nearest = max((start for start in starts if start < unseen.start), default=None)
            if nearest is None:
                raise UnreadableFile(f"no header was found by row {before.number}; set files.skip_rows")
            for block, start in zip(blocks, starts, strict=True):
                if start == nearest:
                    block.unseen.append(unseen)
    return blocks


def _find_among(rows: Sequence[Row], options: ReadOptions) -> list[Block]:
    header_rows, starts_at_header = options.header_rows, options.skip_rows is not None
    split = options.split_tables is not False
    seen = {row.number for row in rows}
    runs = [list(run) for filled, run in itertools.groupby(rows, lambda row: bool(row.filled)) if filled]
    if not runs:
        return []
    if all(len(row.filled) <= 1 for row in rows):
        return [_single_column(runs, header_rows, starts_at_header)]
    if split and header_rows is None:
        runs = [part for run in runs for part in _split_at_headers(run)]
    blocks: list[Block] = []
    loose: list[Row] = []
    for position, run in enumerate(runs):
        later = list(itertools.islice(itertools.chain.from_iterable(runs[position + 1 :]), LOOKAHEAD))
        current = blocks[-1] if blocks else None
        skip = 0 if starts_at_header and not blocks else count_preamble(run)
        titles, rest = run[:skip], run[skip:]
        in_view = {run[0].number - 1, run[0].number + 1} <= seen or run[0] is rows[-1]
        if current:
            is_loose = not rest or all(len(row.filled) == 1 or _is_footnote(row, current) for row in run)
        elif rest:
            is_loose = not starts_at_header and _are_details(rest, later)
        else:
            is_loose = any(len(row.filled) > 1 for row in later)
        if is_loose:
            loose += run
        elif current and (
            not split or not in_view or _continues(current, rest, bool(titles or loose), later)
        ):
            for row in loose + titles:
                (current.footnotes if _is_footnote(row, current) else current.body).append(row)
            current.body += rest
            loose = []
        else:
            if current:
                _trim_end(current)
                # Of the text between two tables, only a short last line is taken for the second's title.
                keep = 1 if loose and not titles and not _reads_as_note(loose[-1].text) else 0
                current.footnotes += loose[: len(loose) - keep]
                loose = loose[len(loose) - keep :]
            block = _start_block(rest or run, later, header_rows, is_first=not blocks)
            block.titles, loose = loose + (titles if rest else []), []
            blocks.append(block)
    last = blocks[-1]
    while loose and _is_sparse_data(loose[0], last):
        last.body.append(loose.pop(0))
    _trim_end(last)
    last.footnotes += loose
    return [part for block in blocks for part in _side_by_side(block)] if split else blocks


def _split_at_headers(run: list[Row]) -> Iterator[list[Row]]:
    """Part tables that touch: a row of new headings, with figures under the headings both above and below."""
    start = 0
    for position in range(3, len(run) - 2):
        before, row, after = run[position - 1 : position + 2]
        is_titled = len(before.filled) == 1 and not before.values
        # With no title or change of width, a row such as `Bo,unknown` is likelier to be data.
        if not (is_titled or row.filled[-1] != before.filled[-1]) or row.filled != after.filled:
            continue
        if len(row.filled) < 2 or any(row.kinds[index] != "text" for index in row.filled):
            continue
        above, below = run[start : position - is_titled], run[position + 1 : position + 3]
        if len(above) < 3 or not all(other.values for other in (*above[-2:], *below)):
            continue
        top = [other for other in above[:-2][:LOOKAHEAD] if len(other.filled) > 1]
        is_new = all(row.cells != other.cells for other in top)
        if is_new and heads(row, below) and any(heads(other, above[-2:]) for other in top):
            yield above
            start = position - is_titled
    yield run[start:]


def _single_column(runs: list[list[Row]], header_rows: int | None, starts_at_header: bool) -> Block:
    titles: list[Row] = []
    apart = not starts_at_header and len(runs) > 1 and len(runs[0]) == 1 and len(runs[1]) > 1
    if apart and (heads(runs[1][0], runs[1][1:]) or len(runs[0][0].first.split()) > 1):
        titles, *runs = runs
    rows = list(itertools.chain.from_iterable(runs))
    if header_rows is None:
        header_rows = int(could_be_header(rows[0], rows[1:]))
    header = read_header(rows, header_rows)
    block = Block(header, rows[len(header.rows) :], list(range(len(rows[0].cells))), titles)
    if value_columns(block.body):
        _trim_end(block)
    return block


def _start_block(rows: list[Row], later: list[Row], header_rows: int | None, is_first: bool) -> Block:
    below = rows[1:] or later
    is_summary = header_rows is None and _is_summary(rows) and not (is_first and not later)
    if is_summary or (header_rows is None and not could_be_header(rows[0], below)):
        header_rows = 0
    header = read_header(rows, header_rows)
    if is_summary:
        header.names[rows[0].filled[0]], header.names[rows[0].filled[1]] = "label", "value"
    return Block(header, rows[len(header.rows) :], list(range(len(rows[0].cells))), is_summary=is_summary)


def _is_summary(rows: Sequence[Row]) -> bool:
    figures = [row for row in rows if len(row.filled) in (2, 3) and row.values == row.filled[1:2]]
    labelled = sum(bool(_STATISTIC.match(row.first)) for row in figures)
    return 1 < len(rows) == len(figures) <= _MOST_DETAILS and labelled * 2 > len(rows)


def _are_details(rows: Sequence[Row], later: Sequence[Row]) -> bool:
    """Lines such as `Account, 1234` that stand apart above a wider table."""
    if len(rows) > _MOST_DETAILS or any(len(row.filled) > 2 for row in rows) or _is_summary(rows):
        return False
    table = later[count_preamble(later) :]
    if not table or heads(rows[0], rows[1:]):
        return False
    wider = len(table[0].filled) > 2 and not table[0].values
    return wider or (heads(table[0], table[1:]) and (len(rows) == 1 or any(row.values for row in rows)))


def _continues(block: Block, rows: Sequence[Row], titled: bool, later: Sequence[Row]) -> bool:
    """Whether the rows after a gap are more of the same table."""
    first = rows[0]
    if not block.body:
        return True
    if block.header.rows and first.cells == block.header.rows[0].cells:
        return not titled
    if block.is_summary or _is_summary(rows):
        return False
    columns = value_columns(block.body)
    if not any(index in columns for index in first.values):
        labels = [index for index in columns if first.kinds[index] == "text"]
        if heads(first, rows[1:] or later) and (len(rows) > 1 or len(labels) > 1):
            return False
        if labels and len(rows) > 1 and not rows[1].values:
            return False
    elif heads(first, rows[1:]) and heads(first, block.body) and len(rows) > 1:
        return False
    known = [*block.header.rows, *block.body[:LOOKAHEAD]]
    if len(rows) > 1 and not first.values and not columns:
        new_shape = all(row.filled == first.filled for row in rows) and all(
            row.filled != first.filled for row in known
        )
        return not new_shape
    return True


def _reads_as_note(text: str) -> bool:
    return bool(_FOOTNOTE.match(text)) or (len(text.split()) > 5 and text.endswith("."))


def _is_footnote(row: Row, block: Block) -> bool:
    if len(row.filled) > 1:
        # A separator in a footnote's text splits it into cells.
        has_values = any(other.values for other in block.body[:LOOKAHEAD])
        return ":" in row.first and bool(_FOOTNOTE.match(row.first)) and has_values and not row.values
    index = row.filled[0]
    others = [other for other in block.body[:LOOKAHEAD] if other is not row]
    if index in value_columns(others):
        return row.kinds[index] == "text" and (" " in row.first or _reads_as_note(row.first))
    # In a column of sentences, one more sentence is data.
    return _reads_as_note(row.first) and not any(
        len(other.filled) > 1 and _reads_as_note(other.cells[index]) for other in others
    )


def _is_sparse_data(row: Row, block: Block) -> bool:
    """A last row of one cell, after a gap, that the table has others like."""
    if row.values:
        return row.values[0] in value_columns(block.body)
    alike = any(other.filled == row.filled for other in block.body)
    return alike and len(row.first.split()) <= 3 and not _is_footnote(row, block)


def _trim_end(block: Block) -> None:
    """Move footnotes that touch the last row out of the body, with any lines that follow them."""
    start = len(block.body)
    for position in reversed(range(1, len(block.body))):
        row = block.body[position]
        if _is_footnote(row, block) or _is_closing_remark(row, block.body[:position]):
            start = position
        elif len(row.filled) > 1 or row.values:
            break
    block.footnotes += block.body[start:]
    del block.body[start:]


def _is_closing_remark(row: Row, above: Sequence[Row]) -> bool:
    """Words with no figures, under the total or led by a footnote's number, where other rows have figures."""
    if row.values or row.filled[0] != above[0].filled[0] or not value_columns(above):
        return False
    data = list(itertools.dropwhile(lambda other: not other.values, reversed(above)))
    if data and re.match(r"(?i)(?:grand )?totals?\W*$", data[0].first):
        return True
    numbered = re.compile(r"\d[.)]? [A-Z][a-z]+")
    is_first = row.first[0] == "1" and bool(numbered.match(row.first))
    return is_first and not any(numbered.match(other.first) for other in data)


def _side_by_side(block: Block) -> list[Block]:
    """Split at empty columns, if the parts repeat a heading or end on different rows."""
    used = {index for row in (*block.header.rows, *block.body) for index in row.filled}
    groups = [list(group) for filled, group in itertools.groupby(block.columns, used.__contains__) if filled]
    if len(groups) < 2 or not block.header.rows or any(len(group) < 2 for group in groups):
        return [block]
    bodies = [[row for row in block.body if any(row.cells[index] for index in group)] for group in groups]
    names = [name for group in groups for name in {block.header.names[index] for index in group} if name]
    ends = {body[-1].number if body else 0 for body in bodies}
    if len(ends) == 1 and len(set(names)) == len(names):
        return [block]
    return [
        dataclasses.replace(block, columns=g, body=body, unseen=[])
        for g, body in zip(groups, bodies, strict=True)
    ]
