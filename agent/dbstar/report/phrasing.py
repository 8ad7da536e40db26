"""The built-in report's sentences. Code picks each word from the cells, so none outlives its figures."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

from dbstar.answer import Answer
from dbstar.core.numbers import is_number
from dbstar.present.wording.guidelines import Style
from dbstar.present.wording.template import REFERENCE, Cells, fill, literal
from dbstar.report.cells import cell_text, empty_periods, is_money, name_columns
from dbstar.report.document import KeyFigure, Section, Statement
from dbstar.report.periods import Comparison
from dbstar.saved.headline import measure_columns
from dbstar.spec.periods import Period, period_words
from dbstar_profiling.figures import exact

_CENT = 0.01
_ROUNDED_FROM = 500
_NEVER_ROUNDED_BELOW = 10


def cells_in(answer: Answer) -> Cells:
    return Cells(len(answer.steps), answer.columns, answer.rows, answer.truncated, answer.percentages)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


class Phrases:
    def __init__(self, section: Section) -> None:
        self._section, self._display, self._unit = section, section.display, section.display.unit
        self._cells = cells_in(section.answer)
        self._names = [name.lower() for name in section.answer.columns]
        self._measure, self._cut = literal(self._display.measure), literal(self._display.cut)
        takes_article = self._measure.lower().startswith(("number of ", "share of "))
        self._subject = f"The {self._measure}" if takes_article else capitalised(self._measure)
        self._in = "on" if self._unit == "day" else "in"
        changes = (name for name in section.answer.columns if name.lower() in ("change", "change_in_points"))
        self.change_column = next(changes, "")

    def column(self, name: str) -> list[Any]:
        position = self._cells.position(name)
        return [row[position] for row in self._cells.rows]

    def _figure(self, row: int, name: str) -> str:
        position = self._cells.position(name)
        value, column = self._cells.rows[row][position], self._names[position]
        if column in ("relative_change", "change_on_year", "share_of_change"):
            return f"{{{row}.#{position}|percent:1}}"
        form = ""
        if is_number(value) and self._cells.columns[position] not in self._cells.percentages:
            form = self._rounding(row, column, abs(value))
        return f"{{{row}.#{position}{form}}}" + " percentage points" * column.endswith("_in_points")

    def _rounding(self, row: int, column: str, size: Any) -> str:
        """The figures of one sentence are rounded alike."""
        if not column.endswith("_in_points"):
            peers = [name for name in ("previous", "latest", "actual") if name in self._names] or [column]
            largest = max(abs(cell or 0) for name in peers for cell in self.column(name))
            if largest >= _ROUNDED_FROM and size >= _NEVER_ROUNDED_BELOW:
                return "|grouped:0"
            if "actual" in self._names and all(cell == int(cell or 0) for cell in self.column("actual")):
                # The range expected of a count.
                return "|grouped:0" if largest >= _NEVER_ROUNDED_BELOW else ""
            has_cents = self._display.prefix or (size % 1 and (self._display.prefix == "" or largest >= 1))
            return "|grouped:2" if has_cents and size >= _CENT else ""
        return f"|grouped:{max(2, 1 - exact(size).adjusted()) if size else 2}"

    def _say(self, template: str) -> Statement:
        """As `fill`, with each cell as a reader would write it."""
        text, citations, end = "", [], 0
        for match in REFERENCE.finditer(template):
            shown, cited = fill(match[0], self._cells, Style())
            text, end = text + template[end : match.start()], match.end()
            for citation in cited:
                shown = cell_text(self._section, citation.column, citation.value, shown)
                citations.append(dataclasses.replace(citation, text=shown, start=len(text)))
            text += shown
        return Statement(self._section.number, text + template[end:], citations)

    def _segment(self, row: int) -> str:
        return " ".join(f"{{{row}.#{position}}}" for position in name_columns(self._section))

    def total(self, period: Period | None) -> Statement:
        when = f" {literal(period_words(period))}" if period else ""
        return self._say(f"{self._subject} came to {self._figure(0, '#0')}{when}.")

    def total_figure(self, period: Period | None) -> KeyFigure:
        when = f", {period_words(period).removeprefix('in ')}" if period else ""
        return KeyFigure(capitalised(self._display.measure) + when, self._say(self._figure(0, "#0")))

    def single_figure(self) -> list[KeyFigure]:
        """Of a saved question, if its whole answer is one."""
        rows = self._cells.rows
        is_single = (
            len(rows) == 1 and len(measure_columns(self._section.answer)) >= 1 and is_number(rows[0][0])
        )
        return [KeyFigure(self._section.title, self._say(self._figure(0, "#0")))] if is_single else []

    def own(self, start: int = 0) -> Statement:
        """The answer's own sentences from `start` on, with each cell as a reader would write it."""
        answer, text, citations = self._section.answer, "", []
        for piece, citation in Statement(0, answer.text, answer.citations).pieces():
            skipped, start = min(start, len(piece)), max(start - len(piece), 0)
            if citation and not skipped:
                shown = piece
                is_bound = citation.column.lower() in ("lower", "upper") and self._display.measure
                if is_number(citation.value) and (is_bound or is_money(self._section, citation.column)):
                    shown = self._say(self._figure(citation.row, citation.column)).text
                citations.append(dataclasses.replace(citation, text=shown, start=len(text)))
                text += shown
            else:
                text += piece[skipped:]
        # In a report the table is pages away.
        return Statement(self._section.number, text.removesuffix(" The table has the rest."), citations)

    def of_method(self) -> tuple[Statement, bool]:
        """With whether it is news enough for the summary."""
        answer = self._section.answer
        if "unusual" in self._names:
            return self.own(), any(self.column("unusual"))
        # Its first sentence is the change itself, which the report has already given.
        end = answer.text.find(". ", answer.citations[0].start if answer.citations else 0)
        return self.own(end + 2 if end >= 0 else 0), end >= 0

    def trend(self) -> Statement | None:
        values = self.column("#1")
        rows = [row for row, value in enumerate(values) if value is not None]
        if len(rows) < 2:
            return None

        def then(row: int) -> str:
            return f"{self._figure(row, '#1')} {self._in} {{{row}.#0}}"

        text = f"{self._subject} went from {then(rows[0])} to {then(rows[-1])}."
        high, low = max(rows, key=values.__getitem__), min(rows, key=values.__getitem__)
        ends = (values[rows[0]], values[rows[-1]])
        if has_gaps := bool(empty_periods(self._section)):
            # The lowest row is then not the lowest period.
            low = rows[0]
        if values[high] not in ends and values[low] not in ends:
            text += f" The high was {then(high)}, and the low {then(low)}."
        elif values[high] not in ends:
            text += f" The high was {then(high)}."
        elif values[low] not in ends:
            text += f" The low was {then(low)}."
        return self._say(text + f" At least one {self._unit} has none." * has_gaps)

    def change(self) -> Statement | None:
        (change,), latest = self.column(self.change_column), self._figure(0, "latest")
        if change is None:
            return None
        text = self._subject
        if change:
            text += f" {'rose' if change > 0 else 'fell'} to {latest} {self._in} {{0.#2}} from "
            text += f"{self._figure(0, 'previous')} {self._in} {{0.#0}}, a change of "
            text += f"{self._figure(0, self.change_column)}{self._growth('relative_change')}."
        else:
            text += f" stayed at {latest} {self._in} {{0.#2}}, the same as {self._in} {{0.#0}}."
        return self._say(text)

    def _has(self, name: str) -> bool:
        return name in self._names and self.column(name)[0] is not None

    def _growth(self, name: str) -> str:
        # A percentage of a percentage is easily misread, so a rate's change is given in points alone.
        return (
            f" ({self._figure(0, name)})"
            if self._has(name) and self.change_column.lower() == "change"
            else ""
        )

    def key_figures(self, comparison: Comparison) -> list[KeyFigure]:
        names, is_rate = comparison.headings, self.change_column.lower() == "change_in_points"
        change = "relative_change" if not is_rate and self._has("relative_change") else self.change_column
        figures = [(f"{capitalised(self._display.measure)}, {names['latest']}", "latest")]
        figures.append((f"Change on {names['previous']}", change))
        if self._has("change_on_year") and not is_rate:
            figures.append(("Change on a year earlier", "change_on_year"))
        elif self._has("year_earlier"):
            figures.append(("A year earlier", "year_earlier"))
        return [
            KeyFigure(label, self._say(self._figure(0, name)), name != "latest") for label, name in figures
        ]

    def _of_cut(self, clause: str, stands_alone: bool) -> Statement:
        """Under its own heading, a sentence needn't name the breakdown again."""
        return self._say(f"By {self._cut}, {clause}" if stands_alone else capitalised(clause))

    def moves(self, stands_alone: bool = False) -> Statement | None:
        """The rows come largest move first. Which of them account for the whole is the method's to say."""
        changes = self.column(self.change_column)
        known = [row for row, change in enumerate(changes) if change is not None]
        moved = [row for row in known if changes[row]]
        if not moved:
            return self._of_cut("none changed.", stands_alone) if known else None

        def largest(row: int) -> str:
            way, level = (
                "rise" if changes[row] > 0 else "fall",
                [r for r in moved if math.isclose(changes[r], changes[row])],
            )
            names = f"{self._segment(row)} and {self._segment(level[1])}" if level[1:] else self._segment(row)
            names += " among others" * (len(level) > 2)
            size = self._figure(row, self.change_column) + " each" * (len(level) > 1)
            return f"the largest {way} was for {names} ({size})"

        is_even = "share_of_change" in self._names and not sum(changes)
        ending = " The changes cancel out." * is_even
        against = [row for row in moved if changes[row] * changes[moved[0]] < 0]
        return self._of_cut(f"{', and '.join(map(largest, [moved[0], *against[:1]]))}.{ending}", stands_alone)

    def ranking(self, stands_alone: bool = False) -> Statement | None:
        name = self._section.charted or ""
        rows = [row for row, value in enumerate(self.column(name)) if value is not None][:3]
        listed = "; ".join(f"{self._segment(row)} ({self._figure(row, name)})" for row in rows)
        return self._of_cut(f"the highest figures were: {listed}.", stands_alone) if rows else None
