"""Which chart suits a result, judged from its columns and cells alone."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Sequence
from typing import Any, Literal

from dbstar.answer import Answer
from dbstar.core.numbers import format_cell, is_number
from dbstar.present.charts.estimates import method_plot
from dbstar.present.charts.plot import MOST_SERIES, Plot, Point, figure, printable, short_texts
from dbstar_profiling.naming import names_identifier, names_period
from dbstar_profiling.words import split_name

_MOST_BARS = 20
_MOST_POINTS = 2000
_FEWEST_SCATTERED = 8
_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d)?")


def column_title(name: str) -> str:
    words = " ".join(split_name(name.replace("metric_time__", ""))) or name
    return printable(words[:1].upper() + words[1:].lower())


def label_text(value: Any, column: str = "") -> str:
    return "(none)" if value is None else format_cell(value, column) or "(blank)"


def unfinished_rows(answer: Answer) -> set[int]:
    """The rows for periods that a probe found to be only partly covered."""
    messages = " ".join(f.message for f in answer.findings if f.check == "unfinished_period")
    starts = set(re.findall(r"(\d{4}-\d\d-\d\d) to ", messages))
    return {
        number
        for number, row in enumerate(answer.rows if starts else [])
        if any((moment := _moment(cell)) and moment.date().isoformat() in starts for cell in row)
    }


def choose(answer: Answer, measure: str | None = None) -> Plot | None:
    if answer.method:
        return method_plot(answer.method)
    if len(answer.rows) < 2 or len(answer.columns) < 2:
        return None
    columns = [[row[at] for row in answer.rows] for at in range(len(answer.columns))]
    times = [at for at, cells in enumerate(columns) if _is_time(answer.columns[at], cells)]
    figures = [
        at for at, cells in enumerate(columns) if at not in times and _is_figure(answer.columns[at], cells)
    ]
    if not figures:
        return None
    labels = [at for at in range(len(columns)) if at not in figures and len(set(map(str, columns[at]))) > 1]
    if not labels:
        return _without_labels(answer, figures)
    drawn = answer.columns.index(measure) if measure in answer.columns else _ranked(columns, figures, times)
    if drawn not in figures:
        return None
    if time := [at for at in labels if at in times]:
        others = [at for at in labels if at != time[0]]
        line = _line(answer, time[0], drawn, others)
        if line or not others:
            return line
    # A name says all that its key would.
    names = [at for at in labels if not any(map(is_number, columns[at]))]
    return _bars(answer, names, drawn) or _bars(answer, labels, drawn)


def _moment(cell: Any) -> dt.datetime | None:
    if isinstance(cell, dt.datetime):
        return cell.replace(tzinfo=dt.UTC)
    if isinstance(cell, dt.date):
        return dt.datetime.combine(cell, dt.time(), dt.UTC)
    if isinstance(cell, str) and (match := _ISO_DATE.fullmatch(cell)):
        try:
            return _moment(dt.date.fromisoformat(cell if match[1] else f"{cell}-01"))
        except ValueError:
            return None
    return None


def _is_time(name: str, cells: Sequence[Any]) -> bool:
    known = [cell for cell in cells if cell is not None]
    is_whole = all(figure(cell) is not None and cell == int(cell) for cell in known)
    return bool(known) and (all(map(_moment, known)) or (names_period(name) and is_whole))


def _is_figure(name: str, cells: Sequence[Any]) -> bool:
    # A count is often called just `number`.
    if (names_identifier(name) and name.lower() != "number") or split_name(name)[-1:] == ["rank"]:
        return False
    numbers = sum(figure(cell) is not None for cell in cells)
    return numbers > 1 and all(cell is None or is_number(cell) for cell in cells)


def _ranked(columns: list[list[Any]], figures: list[int], times: list[int]) -> int:
    """The figure that the rows are in order of, which is what was asked about; otherwise the first."""
    for at in [] if times else figures:
        values = [value for cell in columns[at] if (value := figure(cell)) is not None]
        if len(set(values)) > 2 and values in (sorted(values), sorted(values, reverse=True)):
            return at
    return figures[0]


def _plot(
    kind: Literal["line", "bars", "scatter"], answer: Answer, xs: Sequence[Any], across: int, drawn: int
) -> Plot:
    name, rows = answer.columns[drawn], answer.rows[: len(xs)]
    texts = short_texts([row[drawn] for row in rows], name in answer.percentages)
    unfinished = unfinished_rows(answer)
    points = [
        Point(x, figure(row[drawn]), text, is_unfinished=number in unfinished)
        for number, (x, row, text) in enumerate(zip(xs, rows, texts, strict=True))
    ]
    total = max(answer.row_count, len(answer.rows))
    note = f"The first {len(rows):,} of {total:,} rows." if total > len(rows) else ""
    titles = column_title(answer.columns[across]), column_title(name)
    return Plot(kind, points, *titles, name in answer.percentages, note)


def _names(answer: Answer, labels: Sequence[int]) -> list[str]:
    return [
        printable(" · ".join(label_text(row[at], answer.columns[at]) for at in labels)) for row in answer.rows
    ]


def _line(answer: Answer, time: int, drawn: int, labels: Sequence[int]) -> Plot | None:
    xs = [_moment(row[time]) or figure(row[time]) for row in answer.rows]
    series = _names(answer, labels)
    is_one_each = len(set(zip(xs, series, strict=True))) == len(xs)
    if not is_one_each or not len(set(series)) <= min(MOST_SERIES, len(xs) / 2) or len(xs) > _MOST_POINTS:
        return None
    plot = _plot("line", answer, xs, time, drawn)
    for point, name in zip(plot.points, series, strict=True):
        point.series = name
    if None in xs:
        plot.points = [point for point, x in zip(plot.points, xs, strict=True) if x is not None]
        plot.note = f"{plot.note} Rows with no date are left out.".strip()
    if any(point.is_unfinished for point in plot.points):
        plot.note = f"{plot.note} A hollow point is an unfinished period.".strip()
    return plot if len(plot.points) > 1 else None


def _bars(answer: Answer, labels: Sequence[int], drawn: int) -> Plot | None:
    """Rows that share a label are a list of records, not a comparison."""
    names = _names(answer, labels)
    if not labels or len(labels) > 3 or len(set(names)) < len(names):
        return None
    plot = _plot("bars", answer, names[:_MOST_BARS], labels[0], drawn)
    sizes = [abs(point.y or 0) for point in plot.points]
    # Rises and falls that come in order of size are easier to read on their own sides.
    if sizes == sorted(sizes, reverse=True) and any((point.y or 0) > 0 for point in plot.points):
        plot.points.sort(key=lambda point: -(point.y or 0))
    return plot


def _without_labels(answer: Answer, figures: list[int]) -> Plot | None:
    if len(figures) < 2:
        return None
    xs = [figure(row[figures[0]]) for row in answer.rows[:_MOST_POINTS]]
    is_counted = all(isinstance(row[figures[0]], int) for row in answer.rows)
    if is_counted and len(set(xs)) == len(xs) <= _MOST_BARS:
        return _bars(answer, figures[:1], figures[1])
    return _plot("scatter", answer, xs, figures[0], figures[1]) if len(xs) >= _FEWEST_SCATTERED else None
