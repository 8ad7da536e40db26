"""What the page and the Markdown both show under a section: its cells, each with an address."""

from __future__ import annotations

from dataclasses import dataclass

from dbstar.answer import Citation
from dbstar.core.numbers import format_rows, is_number
from dbstar.present.charts.plot import printable
from dbstar.report.cells import as_shown, cell_text, heading
from dbstar.report.document import Report, Section

_SHOWN_ROWS = 12
_MOST_ROWS = 60
_LONG_SERIES = 8
_NARROW = 24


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

    @property
    def is_cited(self) -> bool:
        return any(cell.anchor for row in self.rows for cell in row)

    @property
    def is_long_series(self) -> bool:
        """Such a table is set in columns, so its cells must be short."""
        is_narrow = all(len(row) == 2 and sum(len(cell.text) for cell in row) <= _NARROW for row in self.rows)
        return is_narrow and len(self.rows) > _LONG_SERIES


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
        format_rows(answer.columns, [as_shown(section, row) for row in rows], answer.percentages)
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


def remarks(report: Report, section: Section) -> str:
    """What the checks said of its query, other than in the report's main caveats."""
    told = report.main_caveats
    return " ".join(finding.text for finding in section.answer.findings if finding.message not in told)


def with_results(report: Report) -> list[Section]:
    return [section for section in report.sections if section.answer.sql]
