"""A section's cells as a client would write them: currency, signs, periods by name, and its chart."""

from __future__ import annotations

import dataclasses
import datetime as dt
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from dbstar.core.calendar import as_moment, ordinal, period_name, shifted
from dbstar.core.numbers import is_number
from dbstar.present.charts.choice import choose, column_title, label_text
from dbstar.present.charts.plot import Plot, Point, figure, printable, short_texts
from dbstar.report.document import Section
from dbstar.saved.headline import measure_columns
from dbstar_profiling.figures import exact, rounded

# Differences read better with their sign.
_SIGNED = ("change", "relative_change", "change_on_year", "change_in_points")
_NOT_MONEY = ("rows_", "count_", "volume_before", "volume_after", "days_")
_HEADINGS = {"relative_change": "Change, %", "change_on_year": "On a year earlier, %"}
_MOST_BARS = 10


def is_money(section: Section, column: str) -> bool:
    answer = section.answer
    if (
        section.display.prefix is None
        or column in answer.percentages
        or column.lower().startswith(_NOT_MONEY)
    ):
        return False
    figures = [answer.columns[place] for place in measure_columns(answer)]
    is_compared = bool(section.display.headings) or not section.display.measure
    # A rate's numerator and denominator follow it, and may be counts.
    return column in (figures if is_compared else figures[:1]) and not column.lower().endswith("_year")


def _signed(text: str, prefix: str, with_plus: bool) -> str:
    is_negative = text.startswith(("-", "−"))
    return f"{'-' if is_negative else '+' * with_plus}{prefix}{text[is_negative:]}"


def cell_text(section: Section, column: str, value: Any, shown: str) -> str:
    """`shown` is a number's digits."""
    if isinstance(value, dt.date) and section.display.measure:
        return period_name(value, section.display.unit)
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if not is_number(value):
        return label_text(value) if value is None or not shown else shown
    prefix = (section.display.prefix or "") * is_money(section, column)
    return _signed(shown, prefix, value > 0 and column.lower() in _SIGNED and bool(section.display.headings))


def as_shown(section: Section, row: Sequence[Any]) -> list[Any]:
    """Money with two places, unless that would show nothing of it, and shares with two."""
    return [
        round(exact(cell), 4)
        if figure(cell) is not None and column.lower() == "share_of_change"
        else round(exact(cell), 2)
        if figure(cell) is not None and is_money(section, column) and not 0 < abs(cell) < Decimal("0.01")
        else cell
        for column, cell in zip(section.answer.columns, row, strict=True)
    ]


def heading(section: Section, column: str) -> str:
    display, name, answer = section.display, column.lower(), section.answer
    if name in display.headings or (display.headings and name in _HEADINGS):
        return display.headings.get(name) or _HEADINGS[name]
    if display.cut and [answer.columns.index(column)] == name_columns(section):
        return column_title(display.cut)
    is_measure = display.measure and column == section.charted and not display.headings
    return column_title(display.measure if is_measure else column)


def name_columns(section: Section) -> list[int]:
    """Those that name a breakdown's groups. A name says all that its key would."""
    answer = section.answer
    names = [name.lower() for name in answer.columns]
    end = (
        names.index("previous")
        if "previous" in names
        else answer.columns.index(section.charted or answer.columns[-1])
    )
    named = [at for at in range(end) if not any(is_number(row[at]) for row in answer.rows)]
    return named or list(range(end))


def empty_periods(section: Section) -> list[dt.datetime]:
    """Those inside a measure's trend that have no rows."""
    cells, unit = [row[0] for row in section.answer.rows], section.display.unit
    if not section.display.measure or not cells:
        return []
    held = {dt.datetime(int(cell), 1, 1) if is_number(cell) else as_moment(cell) for cell in cells}
    first, *_, last = sorted([*filter(None, held)] * 2)
    every = (shifted(first, unit, n) for n in range(ordinal(last, unit) - ordinal(first, unit)))
    return [start for start in every if start not in held]


def plot_of(section: Section) -> Plot | None:
    answer, display = section.answer, section.display
    if answer.method and display.measure:
        # The trend has its own chart, and one segment beside the rest and the whole needs none.
        plot = choose(answer) if answer.method.name == "why" and len(answer.rows) > 3 else None
    else:
        plot = _bars(section) if display.cut else choose(answer, section.charted)
    if not plot:
        return None
    plot.prefix = "" if plot.is_percentage else display.prefix or ""
    if plot.kind == "line" and (empty := empty_periods(section)):
        zone = getattr(plot.points[0].x, "tzinfo", None)
        places = [
            day.replace(tzinfo=zone) if isinstance(plot.points[0].x, dt.datetime) else day.year
            for day in empty
        ]
        plot.points += [Point(place, 0 if display.adds_up else None, "") for place in places]
    if plot.kind == "bars":
        is_change = bool(display.headings)
        for point in plot.points:
            point.text = _signed(point.text, plot.prefix, is_change and (point.y or 0) > 0) * bool(point.text)
    if display.measure and not answer.method:
        points = ", in percentage points" * (section.charted or "").lower().endswith("_in_points")
        title = f"Change in {display.measure}{points}" if display.headings else display.measure
        plot = dataclasses.replace(plot, y_title=printable(title[:1].upper() + title[1:]))
    return plot


def _bars(section: Section) -> Plot | None:
    """The rows come largest first."""
    answer, column = section.answer, section.charted or ""
    at, names = answer.columns.index(column), name_columns(section)
    rows = [row for row in answer.rows if figure(row[at]) is not None][:_MOST_BARS]
    texts = short_texts([row[at] for row in rows], column in answer.percentages)
    if section.display.prefix and any("." in text for text in texts):
        texts = [rounded(exact(row[at]), 2, separators=True) for row in rows]
    points: list[Point] = []
    for row, text in zip(rows, texts, strict=True):
        name = printable(" ".join(cell_text(section, "", row[n], label_text(row[n])) for n in names))
        points.append(Point(name, figure(row[at]), text))
    points.sort(key=lambda point: -(point.y or 0))
    note = f"The {len(rows)} largest of {answer.row_count:,}." * (len(rows) < answer.row_count)
    if len(rows) < min(answer.row_count, _MOST_BARS):
        when = " in both periods" * bool(section.display.headings)
        note = f"The {len(rows)} of {answer.row_count:,} with a figure{when}."
    return Plot("bars", points, "", "", column in answer.percentages, note) if len(points) > 1 else None
