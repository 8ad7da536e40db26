"""A report: what it says, the answers behind it, and what it couldn't establish."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dbstar.answer import Answer, AnsweredBy, Citation, Status, Usage
from dbstar.core.files import check_path, write_file
from dbstar.core.jsonable import to_jsonable
from dbstar.saved.drift import OF_THE_DATA

_FOR_THE_READER = {*OF_THE_DATA, "reading", "lost_rows", "dropped_nulls", "tiny_denominator", "complete_load"}


@dataclass
class Statement:
    """Prose about one section's result. Code filled in each of its figures from a cell."""

    section: int
    text: str
    citations: list[Citation] = field(default_factory=list)

    def pieces(self) -> Iterator[tuple[str, Citation | None]]:
        end = 0
        for citation in self.citations:
            yield self.text[end : citation.start], None
            yield citation.text, citation
            end = citation.start + len(citation.text)
        yield self.text[end:], None


@dataclass
class KeyFigure:
    label: str
    figure: Statement
    is_comparison: bool = False
    """Whether it sets the key figure before it beside an earlier time."""


@dataclass
class Display:
    """How a section's cells are shown to a reader."""

    chapter: str = ""
    measure: str = ""
    prefix: str | None = None
    """The currency's sign; empty for money in an unknown one, and None for anything else."""
    unit: str = "day"
    """What period a date stands for."""
    cut: str = ""
    headings: dict[str, str] = field(default_factory=dict)
    adds_up: bool = False
    """Whether a period with no rows stands for zero."""


@dataclass(eq=False)
class Section:
    number: int
    title: str
    answer: Answer
    statement: Statement | None = None
    """None where the answer isn't verified, or only supports other sections."""
    charted: str | None = None
    """The column to draw, where the result's shape doesn't tell."""
    is_follow_up: bool = False
    display: Display = field(default_factory=Display, metadata={"private": True})

    @property
    def is_verified(self) -> bool:
        return self.answer.status == "verified"


@dataclass
class Gap:
    question: str
    reason: str


def with_choices(reason: str, choices: Sequence[str]) -> str:
    return f"{reason} Try: {'; '.join(choice.rstrip('.') for choice in choices)}" if choices else reason


@dataclass
class ReportSummary:
    report_id: str
    created_at: str
    topic: str
    status: Status
    basis: str


@dataclass
class Report:
    report_id: str
    """Also the id of its run, for `show` and `save`."""
    created_at: str
    topic: str
    as_of: str
    answered_by: AnsweredBy
    status: Status = "unverified"
    basis: str = ""
    reading: str = ""
    """How the topic was read."""
    key_figures: list[KeyFigure] = field(default_factory=list)
    summary: list[Statement] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    not_established: list[Gap] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)
    """Other topics that can be given as they stand."""
    usage: Usage = field(default_factory=Usage)
    headline: int | None = field(default=None, metadata={"private": True})
    """The section that alerts on a saved report watch."""
    subject: dict[str, Any] | None = field(default=None, metadata={"private": True})
    """What a report made with no model is about, for saving it."""
    markdown: str = field(default="", repr=False)
    html: str = field(default="", repr=False)

    @property
    def run_id(self) -> str:
        return self.report_id

    @property
    def text(self) -> str:
        """The summary as plain text or, with none, why there is none."""
        said = [statement.text for statement in self.summary]
        return " ".join(said or ["Nothing was established.", *(g.reason for g in self.not_established[:1])])

    @property
    def citations(self) -> list[dict[str, Any]]:
        """Every cited cell, with the number of the section whose result holds it."""
        statements = [
            *(key.figure for key in self.key_figures),
            *self.summary,
            *(section.statement for section in self.sections if section.statement),
        ]
        return [{"section": s.section, **vars(citation)} for s in statements for citation in s.citations]

    @property
    def main_caveats(self) -> list[str]:
        """Those that a reader needs. A check's remark on its own query is shown with that query."""
        findings = [finding for section in self.sections for finding in section.answer.findings]
        remarks = {f.message for f in findings if not f.waived and f.check not in _FOR_THE_READER}
        return [caveat for caveat in self.caveats if caveat not in remarks]

    def lead_of(self, statement: Statement) -> str:
        """A saved question's words, without which its sentence would lack its period and conditions."""
        section = self.section(statement.section)
        return section.title if section.answer.saved_name else ""

    def section(self, number: int) -> Section:
        return next(section for section in self.sections if section.number == number)

    def add(self, title: str, answer: Answer, display: Display | None = None) -> Section:
        number = max((section.number for section in self.sections), default=0) + 1
        self.sections.append(Section(number, title, answer, display=display or Display()))
        return self.sections[-1]

    def to_dict(self) -> dict[str, Any]:
        extra = {"run_id": self.report_id, "text": self.text, "citations": to_jsonable(self.citations)}
        return {**to_jsonable(self), **extra}

    @staticmethod
    def check_path(path: Path) -> None:
        """Raises if `write` would, so that a slip can be caught before the work."""
        check_path(path, (".html", ".md"))

    def write(self, path: str | Path) -> None:
        """Write the page or the Markdown, by the file's extension."""
        path = Path(path)
        self.check_path(path)
        write_file(
            path, (self.markdown if path.suffix.lower() == ".md" else self.html).encode(errors="replace")
        )

    def _repr_markdown_(self) -> str:
        return self.markdown
