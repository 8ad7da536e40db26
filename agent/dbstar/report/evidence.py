"""What the page and the Markdown both show under a section: its cells, each with an address."""

from __future__ import annotations

from dataclasses import dataclass

from dbstar.answer import Citation
from dbstar.core.numbers import format_rows, is_number
from dbstar.present.charts.plot import printable
from dbstar.report.cells import cell_text, heading, in_cents
from dbstar.report.document import Report, Section
from dbstar.saved.drift import OF_THE_DATA

_SHOWN_ROWS = 12
_MOST_ROWS = 60
_FOR_THE_READER = {*OF_THE_DATA, "reading", "lost_rows", "dropped_nulls", "tiny_denominator", "complete_load"}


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
    texts = (
        format_rows(answer.columns, [in_cents(section, row) for row in rows], answer.percentages)
        if rows
        else []
    )
    cells = [
        [
            Cell(
                printable(cell_text(section, answer.columns[at], answer.rows[number][at], text)),
                _anchor(section.number, number, at) if (number, at) in cited else "",
            )
            for at, text in enumerate(line)
        ]
        for number, line in zip(numbers, texts, strict=True)
    ]
    return Table(
        [heading(section, name) for name in answer.columns],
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


def front_notes(report: Report) -> list[str]:
    """The caveats that a reader needs. A check's remark on its own query is shown with that query."""
    findings = [finding for section in report.sections for finding in section.answer.findings]
    remarks = {f.message for f in findings if not f.waived and f.check not in _FOR_THE_READER}
    return [caveat for caveat in report.caveats if caveat not in remarks]


def with_results(report: Report) -> list[Section]:
    return [section for section in report.sections if section.answer.sql]
