"""What the page and the Markdown both show under a section: its cells, each with an address."""

from __future__ import annotations

from dataclasses import dataclass

from dbstar.answer import Citation
from dbstar.core.numbers import format_rows, is_number
from dbstar.present.charts.choice import column_title
from dbstar.present.charts.plot import printable
from dbstar.report.document import Report, Section

_SHOWN_ROWS = 12
_MOST_ROWS = 60


@dataclass
class Cell:
    text: str
    anchor: str
    """Empty unless the report cites the cell."""


@dataclass
class Table:
    headings: list[str]
    is_numeric: list[bool]
    rows: list[list[Cell]]
    note: str


def anchor_of(report: Report, section: int, citation: Citation) -> str:
    return _anchor(section, citation.row, report.section(section).answer.columns.index(citation.column))


def _anchor(section: int, row: int, column: int) -> str:
    return f"cell-{section}-{row}-{column}"


def table_of(report: Report, section: Section) -> Table:
    """A long result is shown as its first rows and every row that is cited."""
    answer = section.answer
    own = [citation for citation in report.citations if citation["section"] == section.number]
    cited = {(citation["row"], answer.columns.index(citation["column"])) for citation in own}
    count = len(answer.rows) if len(answer.rows) <= _MOST_ROWS else _SHOWN_ROWS
    numbers = sorted({*range(count), *(row for row, _ in cited)})
    rows = [answer.rows[number] for number in numbers]
    texts = format_rows(answer.columns, rows, answer.percentages) if rows else []
    cells = [
        [
            Cell(
                "(none)" if answer.rows[number][at] is None else printable(text),
                _anchor(section.number, number, at) if (number, at) in cited else "",
            )
            for at, text in enumerate(line)
        ]
        for number, line in zip(numbers, texts, strict=True)
    ]
    return Table(
        [column_title(name) for name in answer.columns],
        [any(is_number(row[at]) for row in rows) for at in range(len(answer.columns))],
        cells,
        f"{len(rows):,} of {answer.row_count:,} rows." if answer.row_count > len(rows) else "",
    )


def checks_text(section: Section) -> str:
    by_outcome: dict[str, list[str]] = {}
    for check in section.answer.checks:
        by_outcome.setdefault(check.outcome, []).append(check.name.replace("_", " "))
    return " ".join(
        f"{outcome.replace('_', ' ').capitalize()}: {', '.join(names)}."
        for outcome, names in by_outcome.items()
    )


def with_results(report: Report) -> list[Section]:
    return [section for section in report.sections if section.answer.sql]
