"""Fills a template such as `{0.region} leads, with {0.share|percent:1}` from a result's cells."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from dbstar.answer import Citation
from dbstar.core.calendar import MONTHS, as_moment, floor, period_name
from dbstar.core.numbers import format_cell, is_number
from dbstar.present.wording.guidelines import Style
from dbstar_profiling.figures import exact, rounded

# A row (or * for all), a column (by name, or # and its position), and a format. Doubled braces are literal.
REFERENCE = re.compile(
    r"\{\{|\}\}|\{(\d{1,9}|\*)\.([^{}|]+)"
    r"(?:\|(percent|fixed|grouped|raw|month|quarter|year)(?::(\d\d?))?)?\}"
)


class TemplateError(Exception):
    """The template can't be filled in, or says something that no cell supports."""


@dataclass
class Cells:
    """The result of the step that answers the question."""

    step: int
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    truncated: bool = False
    percentages: Sequence[str] = field(default_factory=list)

    def position(self, column: str) -> int:
        found = [i for i in range(len(self.columns)) if column == f"#{i}"]
        found = found or [i for i, name in enumerate(self.columns) if name == column]
        found = found or [i for i, name in enumerate(self.columns) if name.lower() == column.strip().lower()]
        if len(found) != 1:
            raise TemplateError(f"the result has no single column named {column}")
        return found[0]

    def row_numbers(self, row: str) -> range:
        if row == "*":
            if self.truncated:
                raise TemplateError(
                    "the result is truncated, so {*.column} would pass a part off as the whole"
                )
            return range(len(self.rows))
        if int(row) >= len(self.rows):
            raise TemplateError(f"the result has no row {row}; rows count from 0")
        return range(int(row), int(row) + 1)


def literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def fill(template: str, cells: Cells, style: Style) -> tuple[str, list[Citation]]:
    text, citations, end = "", [], 0
    for match in REFERENCE.finditer(template):
        text += _between(template[end : match.start()])
        end = match.end()
        if match[1] is None:
            text += match[0][0]
            continue
        position = cells.position(match[2])
        column = cells.columns[position]
        for count, row in enumerate(cells.row_numbers(match[1])):
            value = cells.rows[row][position]
            shown = _format(
                value, column, match[3], match[4], column in cells.percentages, style, match[1] == "*"
            )
            text += ", " if count else ""
            citations.append(Citation(shown, cells.step, row, column, value, start=len(text)))
            text += shown
    return text + _between(template[end:]), citations


def _between(text: str) -> str:
    if "{" in text or "}" in text:
        raise TemplateError("a reference must look like {0.column} or {0.column|fixed:2}")
    return text


def _starts_period(value: Any, unit: str) -> bool:
    """Only such a date is named for the period, so that a day is never passed off as a quarter."""
    moment = as_moment(value) if isinstance(value, dt.date) else None
    return moment is not None and floor(moment, unit) == moment


def _format(
    value: Any,
    column: str,
    form: str | None,
    places: str | None,
    is_fraction: bool,
    style: Style,
    in_list: bool,
) -> str:
    if form in MONTHS and _starts_period(value, form):
        return period_name(value, form)
    if not is_number(value) or not exact(value).is_finite():
        return format_cell(value, "" if style.bare or form == "raw" else column)
    number = exact(value)
    if form == "raw":
        return format(number, "f")
    percent = form == "percent" or (form is None and is_fraction and style.percentages)
    separators = form == "grouped" or (form != "fixed" and style.separators and not in_list)
    digits = int(places) if places else None if isinstance(value, int) and not percent else style.places
    if digits is None:
        if style.bare and not percent:
            return format(number, "f")
        shown = format_cell(value, column, percent)
        return shown if separators else shown.replace(",", "")
    return rounded(number * 100 if percent else number, digits, separators) + "%" * percent
