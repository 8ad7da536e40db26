"""The built-in report's sentences. Code picks each word from the cells, so none outlives its figures."""

from __future__ import annotations

import dataclasses
import datetime as dt
from typing import Any

from dbstar.answer import Answer
from dbstar.core.calendar import period_name
from dbstar.core.numbers import is_number
from dbstar.present.charts.choice import label_text
from dbstar.present.wording.guidelines import Style
from dbstar.present.wording.template import REFERENCE, Cells, fill, literal
from dbstar.report.document import KeyFigure, Section, Statement
from dbstar.report.periods import Comparison
from dbstar_profiling.figures import exact

# Columns of differences, which read better with their sign.
_SIGNED = ("change", "contribution", "relative_change", "rate_effect", "mix_effect")
_NEGLIGIBLE_SHARE = 0.05
_ROUNDED_FROM = 500
_NEVER_ROUNDED_BELOW = 10


def cells_in(answer: Answer) -> Cells:
    return Cells(len(answer.steps), answer.columns, answer.rows, answer.truncated, answer.percentages)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


class Phrases:
    def __init__(self, section: Section, measure: str, unit: str = "day") -> None:
        self._section, self._unit = section, unit
        self._cells = cells_in(section.answer)
        self._names = [name.lower() for name in section.answer.columns]
        self._measure, self._in = literal(measure), "on" if unit == "day" else "in"
        self.change_column = next((n for n in self._names if n in ("change", "change_in_points")), "")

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
        if self._names[-1].startswith("contribution") and column.startswith(_SIGNED):
            size = max(abs(self.column(name)[row]) for name in self._names[-3:])
        elif not column.endswith("_in_points"):
            peers = [name for name in ("previous", "latest") if name in self._names] or [column]
            largest = max(abs(cell or 0) for name in peers for cell in self.column(name))
            return "|grouped:0" if largest >= _ROUNDED_FROM and size >= _NEVER_ROUNDED_BELOW else ""
        return f"|grouped:{max(2, 1 - exact(size).adjusted()) if size else 2}"

    def _say(self, template: str) -> Statement:
        """As `fill`, with periods by name and differences signed."""
        text, citations, end = "", [], 0
        for match in REFERENCE.finditer(template):
            shown, cited = fill(match[0], self._cells, Style())
            text, end = text + template[end : match.start()], match.end()
            for citation in cited:
                value = citation.value
                if isinstance(value, dt.date):
                    shown = period_name(value, self._unit)
                elif not is_number(value):
                    shown = label_text(value)
                elif value > 0 and citation.column.lower().startswith(_SIGNED) and "latest" in self._names:
                    shown = f"+{shown}"
                citations.append(dataclasses.replace(citation, text=shown, start=len(text)))
            text += shown
        return Statement(self._section.number, text + template[end:], citations)

    def _segment(self, row: int, labels: int) -> str:
        return ", ".join(f"{{{row}.#{position}}}" for position in range(labels))

    def _labels(self) -> int:
        return len(self._names) - 1 - self._names[::-1].index("previous")

    def total(self, period: str) -> Statement:
        when = f" {literal(period)}" if period else ""
        return self._say(f"{capitalised(self._measure)} came to {self._figure(0, '#0')}{when}.")

    def trend(self) -> Statement | None:
        values = self.column("#1")
        rows = [row for row, value in enumerate(values) if value is not None]
        if len(rows) < 2:
            return None

        def then(row: int) -> str:
            return f"{self._figure(row, '#1')} {self._in} {{{row}.#0}}"

        text = f"By {self._unit}, {self._measure} went from {then(rows[0])} to {then(rows[-1])}."
        high, low = max(rows, key=values.__getitem__), min(rows, key=values.__getitem__)
        if len(rows) > 2 and values[high] != values[low]:
            text += f" The high was {then(high)}, and the low {then(low)}."
        return self._say(text)

    def change(self) -> Statement | None:
        (change,), latest = self.column(self.change_column), self._figure(0, "latest")
        if change is None:
            return None
        text = capitalised(self._measure)
        if change:
            text += f" {'rose' if change > 0 else 'fell'} to {latest} {self._in} {{0.#2}} from "
            text += f"{self._figure(0, 'previous')} {self._in} {{0.#0}}, a change of "
            text += f"{self._figure(0, self.change_column)}{self._growth('relative_change')}."
        else:
            text += f" stayed at {latest} {self._in} {{0.#2}}, the same as {self._in} {{0.#0}}."
        if self._has("year_earlier"):
            text += f" A year earlier the figure was {self._figure(0, 'year_earlier')}."
        return self._say(text)

    def _has(self, name: str) -> bool:
        return name in self._names and self.column(name)[0] is not None

    def _growth(self, name: str) -> str:
        # A percentage of a percentage is easily misread, so a rate's change is given in points alone.
        return f" ({self._figure(0, name)})" if self._has(name) and self.change_column == "change" else ""

    def key_figures(self, comparison: Comparison) -> list[KeyFigure]:
        latest, previous = (period_name(s, self._unit) for s in (comparison.latest, comparison.previous))
        figures = [(f"{capitalised(self._say(self._measure).text)}, {latest}", "latest")]
        is_rate = self.change_column == "change_in_points"
        is_relative = not is_rate and self._has("relative_change")
        figures.append((f"Change on {previous}", "relative_change" if is_relative else self.change_column))
        if self._has("change_on_year") and not is_rate:
            figures.append(("Change on a year earlier", "change_on_year"))
        return [KeyFigure(label, self._say(self._figure(0, name))) for label, name in figures]

    def contributions(self, dimension: str) -> Statement:
        changes, shares, labels = self.column("change"), self.column("share_of_change"), self._labels()
        total = sum(changes)
        leading = [row for row, change in enumerate(changes) if change * total > 0]
        against = [row for row, change in enumerate(changes) if change * total < 0]

        def moved(row: int) -> str:
            return f"{self._segment(row, labels)} ({self._figure(row, 'change')})"

        text = f"By {literal(dimension)}, "
        if not leading:
            ending = (
                f"the changes cancel out; the largest was in {moved(0)}." if any(changes) else "none changed."
            )
            return self._say(text + ending)
        first, way = leading[0], "rise" if total > 0 else "fall"
        share = self._figure(first, "share_of_change") + " of" if shares[first] <= 1 else "more than all of"
        text += f"{moved(first)} accounts for {share} the net {way}"
        if leading[1:]:
            is_level = changes[leading[1]] == changes[first]
            text += f", {'level with' if is_level else 'followed by'} {moved(leading[1])}"
        return self._say(
            text + "." + (f" Against that, {moved(against[0])} moved the other way." if against else "")
        )

    def rate_and_mix(self, dimension: str) -> Statement:
        name, labels = self._names[-1], self._labels()
        parts = self.column(name)
        total = sum(parts)
        row = next((row for row, part in enumerate(parts) if part * total > 0), 0)
        text = f"By {literal(dimension)}, {self._segment(row, labels)} contributed"
        text += f" most to the {'rise' if total > 0 else 'fall'}:" * bool(total)
        text += f" {self._figure(row, name)}."
        if None in (self.column("previous")[row], self.column("latest")[row]):
            return self._say(f"{text} It has a rate in only one period, so all of that is a change of mix.")
        text += f" Its own rate went from {self._figure(row, 'previous')} to {self._figure(row, 'latest')}"
        if abs(self.column("mix_effect")[row]) < abs(parts[row]) * _NEGLIGIBLE_SHARE:
            return self._say(f"{text}; the change in its weight made little difference.")
        rate, mix = self._figure(row, "rate_effect"), self._figure(row, "mix_effect")
        return self._say(f"{text}, which gave {rate}, and the change in its weight gave {mix}.")

    def own_changes(self, dimension: str) -> Statement | None:
        if self.column(self.change_column)[0] is None:
            return None
        if not any(self.column(self.change_column)):
            return self._say(f"By {literal(dimension)}, none changed.")
        first, *others = self.column(self.change_column)
        is_level = others and others[0] is not None and abs(others[0]) == abs(first)
        level = f" {self._segment(1, self._labels())} moved as far." if is_level else ""
        return self._say(
            f"By {literal(dimension)}, the largest move was in {self._segment(0, self._labels())}, from "
            f"{self._figure(0, 'previous')} to {self._figure(0, 'latest')}.{level}"
        )

    def ranking(self, dimension: str, labels: int) -> Statement | None:
        values = self.column(f"#{labels}")
        known = (row for row, value in enumerate(values) if value is not None)
        rows = sorted(known, key=values.__getitem__, reverse=True)[:3]
        listed = "; ".join(f"{self._segment(r, labels)} ({self._figure(r, f'#{labels}')})" for r in rows)
        return self._say(f"By {literal(dimension)}, the highest figures were: {listed}.") if rows else None
