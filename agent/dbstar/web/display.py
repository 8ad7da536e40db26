"""An answer made ready for a browser, which can't be trusted with its numbers or its offsets.

JavaScript holds every number as a double and counts text in UTF-16 units, so formatting, ordering and
finding citations in the sentence are all done here.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from dbstar.answer import Answer, Citation
from dbstar.core.numbers import format_cell, format_rows, is_number
from dbstar.present.charts import has_chart
from dbstar_profiling.figures import exact


@dataclass
class Part:
    """A stretch of the sentence and, if it is cited, the cell that it comes from."""

    text: str
    step: int | None = None
    row: int | None = None
    column: int | None = None


@dataclass
class GridColumn:
    name: str
    is_numeric: bool
    shown: list[str]
    exact: list[str | None]
    """Every digit of each cell; None for NULL."""
    ranks: list[int]
    """Each row's place in ascending order. Equal cells share one."""


@dataclass
class Grid:
    step: int
    columns: list[GridColumn]


@dataclass
class Display:
    sentence: list[Part]
    result: Grid | None
    steps: list[Grid]
    """The first rows of each earlier step that ran by itself."""
    has_chart: bool


def display(answer: Answer) -> Display:
    last = len(answer.steps)
    result = grid(last, answer.columns, answer.rows, answer.percentages) if answer.columns else None
    earlier = [grid(step.number, step.columns, step.rows) for step in answer.steps[:-1] if step.columns]
    return Display(sentence_parts(answer), result, earlier, has_chart(answer))


def grid(
    step: int, names: Sequence[str], rows: Sequence[Sequence[Any]], percentages: Sequence[str] = ()
) -> Grid:
    formatted, columns = format_rows(names, rows, percentages), []
    for position, name in enumerate(names):
        values = [row[position] for row in rows]
        shown = [row[position] for row in formatted]
        is_numeric = any(map(is_number, values))
        columns.append(GridColumn(name, is_numeric, shown, list(map(_every_digit, values)), _ranks(values)))
    return Grid(step, columns)


def sentence_parts(answer: Answer) -> list[Part]:
    parts, position, text = [], 0, answer.text
    for cited in sorted(answer.citations, key=lambda cited: cited.start):
        column = _column_of(cited, answer)
        if column is None or cited.start < position or not text.startswith(cited.text, cited.start):
            continue
        parts += [Part(text[position : cited.start]), Part(cited.text, cited.step, cited.row, column)]
        position = cited.start + len(cited.text)
    return [part for part in (*parts, Part(text[position:])) if part.text]


def _column_of(cited: Citation, answer: Answer) -> int | None:
    """Two columns may share a name, and then the value tells them apart."""
    source = next((step for step in answer.steps[:-1] if step.number == cited.step), answer)
    if cited.row >= len(source.rows):
        return None
    named = [position for position, name in enumerate(source.columns) if name == cited.column]
    equal = [position for position in named if source.rows[cited.row][position] == cited.value]
    return next(iter(equal or named), None)


def _every_digit(value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, Decimal):
        return format(value, "f")
    return str(value) if is_number(value) else format_cell(value)


def _ranks(values: Sequence[Any]) -> list[int]:
    keys = list(map(_sort_key, values))
    places = {key: place for place, key in enumerate(sorted(set(keys)))}
    return [places[key] for key in keys]


def _sort_key(value: Any) -> tuple[int, Decimal, str]:
    if is_number(value) and not exact(value).is_nan():
        return 0, exact(value), ""
    # Dates are written in ISO 8601, so their text is in order too.
    return 1, Decimal(0), format_cell(value).casefold()
