"""A model's part in a report's prose: what it may see of the results, and which of its sentences stand."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence

from dbstar.answer import Citation
from dbstar.core.jsonable import dumps
from dbstar.llm.prompts import sections, untrusted
from dbstar.present.charts.choice import unfinished_rows
from dbstar.present.wording.audit import audit
from dbstar.present.wording.guidelines import Style
from dbstar.present.wording.template import Cells, TemplateError, fill
from dbstar.report.document import Section, Statement
from dbstar.report.phrasing import cells_in
from dbstar.workspace import Workspace
from dbstar.workspace.privacy import Privacy

_FIRST_ROWS = 12
# A series ends with its latest periods, which matter most.
_LAST_ROWS = 12
_LONGEST_ROW = 300


def cites_unfinished(section: Section, citations: Sequence[Citation]) -> bool:
    """Whether the cells set an unfinished period beside others, or may do so."""
    answer = section.answer
    doubts = [finding for finding in answer.findings if finding.check == "unfinished_period"]
    if any(finding.severity != "note" for finding in doubts):
        return True
    return not unfinished_rows(answer).isdisjoint(citation.row for citation in citations)


def own_statement(section: Section) -> Statement | None:
    """The answer's own text, which has been through the loop's audit."""
    answer = section.answer
    if not section.is_verified:
        return None
    if cites_unfinished(section, answer.citations):
        return Statement(
            section.number, "The latest period here is unfinished, so it can't be set beside the others."
        )
    return Statement(section.number, answer.text, answer.citations)


def plain_summary(all_sections: Sequence[Section]) -> list[Statement]:
    """For when no model's summary stands: what the verified answers themselves say."""
    return [s.statement for s in all_sections if s.statement and s.statement.citations]


def audited(template: str, section: Section, topic: str) -> Statement:
    """Only the person's own topic can vouch for a number in prose: a model wrote the section's question."""
    cells = cells_in(section.answer)
    audit(template, cells, topic, section.answer.sql or "")
    text, citations = fill(template, cells, Style())
    if cites_unfinished(section, citations):
        raise TemplateError("it cites an unfinished period")
    return Statement(section.number, text, citations)


class SharedResults:
    """Results as `Privacy` lets a model see them. One that isn't verified is never shown."""

    def __init__(self, workspace: Workspace, privacy: Privacy) -> None:
        self._workspace, self._privacy = workspace, privacy
        self._masked: dict[int, Cells | None] = {}

    def cells(self, section: Section) -> Cells | None:
        if section.number not in self._masked:
            self._masked[section.number] = self._mask(section)
        return self._masked[section.number]

    def _mask(self, section: Section) -> Cells | None:
        answer, privacy = section.answer, self._privacy
        if privacy.level != "rows" or not section.is_verified:
            return None
        query = self._workspace.guard.check(answer.sql or "").query
        if query is None or privacy.column_names(query, answer.columns) != answer.columns:
            return None
        return dataclasses.replace(
            cells_in(answer), rows=privacy.rows(query, answer.rows, len(answer.columns))
        )

    def text(self, all_sections: Sequence[Section]) -> str:
        return sections(*(untrusted(f"section {s.number}", self._describe(s)) for s in all_sections))

    def _describe(self, section: Section) -> str:
        answer, cells = section.answer, self.cells(section)
        lines = [f"Question: {answer.question}"]
        if cells is None:
            lines.append(
                "Answered; the result can't be shown." if section.is_verified else "No checked answer."
            )
            return "\n".join(lines)
        lines += [f"Read as: {self._privacy.text(answer.reading)}", *answer.periods]
        lines.append(f"Columns: {dumps(cells.columns)}")
        lines += [f"These columns are fractions: {', '.join(cells.percentages)}."] * bool(cells.percentages)
        unfinished, count = unfinished_rows(answer), len(cells.rows)
        for row in sorted({*range(min(count, _FIRST_ROWS)), *range(max(count - _LAST_ROWS, 0), count)}):
            lines.append(
                f"{row}: {dumps(cells.rows[row])[:_LONGEST_ROW]}{' (unfinished)' * (row in unfinished)}"
            )
        lines.append(f"{answer.row_count} rows in all.")
        return "\n".join(lines + [f"Caveat: {self._privacy.finding(each)}" for each in answer.findings[:4]])


def states_a_figure(question: str, topic: str) -> bool:
    """A year or `top 5` is part of a question; a measured figure would be a claim that no cell backs."""
    figures = re.findall(
        r"\d[\d,]*\.\d+|\d+(?:,\d{3})+|\d+ ?(?:%|per ?cent)|\b(?!(?:19|20)\d\d\b)\d{3,}", question
    )
    return any(figure not in topic for figure in figures)
