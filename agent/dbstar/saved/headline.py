"""The one figure that stands for an answer, named for what it is, and how it has moved from run to run."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Sequence
from dataclasses import dataclass

from dbstar.answer import Answer
from dbstar.core.numbers import format_cell, is_number
from dbstar.saved.changes import Row, label_columns, row_text
from dbstar.saved.rules import ROW_COUNT
from dbstar.workspace.runlog import RunSummary
from dbstar_profiling.figures import percent
from dbstar_profiling.naming import names_identifier, names_period
from dbstar_profiling.words import split_name


@dataclass
class TrendPoint:
    run: RunSummary
    as_of: str
    column: str = ""
    figure: str = ""
    height: float | None = None
    """For drawing only. None unless the run is verified and has the figure that the latest has."""
    label: str = ""
    """What the figure is. In a breakdown it is one group's, and says whose."""
    is_percentage: bool = False


def measure_columns(answer: Answer) -> list[int]:
    """Those that hold figures, rather than names, ids or years."""
    return [
        place
        for place, name in enumerate(answer.columns)
        if any(is_number(row[place]) for row in answer.rows)
        and not (place < len(answer.columns) - 1 and (names_identifier(name) or names_period(name)))
    ]


def trend(runs: Sequence[tuple[RunSummary, Answer | None]]) -> list[TrendPoint]:
    """The newest first, by the date that each was run for, so that a backfill falls into its place."""
    ordered = sorted(
        runs, key=lambda pair: pair[1].as_of if pair[1] else pair[0].started_at[:10], reverse=True
    )
    lead = next((answer for _, answer in ordered if answer and answer.rows), None)
    return [_point(run, answer, lead) for run, answer in ordered]


def _point(run: RunSummary, answer: Answer | None, lead: Answer | None) -> TrendPoint:
    if answer is None:
        return TrendPoint(run, run.started_at[:10])
    point = TrendPoint(run, answer.as_of)
    if not (lead and answer.columns) or answer.columns != lead.columns:
        return point
    if (place := _measure(lead)) is None:
        value, point.column, point.label = answer.row_count, ROW_COUNT, "Rows"
    elif (row := _row(answer, lead)) is None:
        return point
    else:
        value, point.column, labels = row[place], answer.columns[place], _labels(lead)
        group = f" for {row_text(answer, row, labels)}" if labels else ""
        point.label = (" ".join(split_name(point.column)) or point.column).capitalize() + group
    point.is_percentage = point.column in answer.percentages
    point.figure = format_cell(value, point.column, point.is_percentage)
    if answer.status == "verified" and is_number(value) and math.isfinite(value):
        point.height = float(value)
    return point


def _measure(answer: Answer) -> int | None:
    """The one that the answer's sentence leads with."""
    places = measure_columns(answer)
    cited = (place for cited in answer.citations for place in places if answer.columns[place] == cited.column)
    return next(cited, places[0] if places else None)


def _labels(answer: Answer) -> list[int]:
    labels = label_columns(len(answer.columns), answer.rows)
    return [place for place in labels if place not in measure_columns(answer)]


def is_period(answer: Answer, place: int) -> bool:
    return names_period(answer.columns[place]) or any(isinstance(row[place], dt.date) for row in answer.rows)


def _row(answer: Answer, lead: Answer) -> Row | None:
    """The latest answer's leading group, followed through the others. Of a series, each run's last period."""
    labels = _labels(lead)
    periods = [place for place in labels if is_period(lead, place)]
    groups = [place for place in labels if place not in periods]
    rows = [row for row in answer.rows if all(row[place] == lead.rows[0][place] for place in groups)]
    dated = [row for row in rows if all(row[place] is not None for place in periods)]
    return max(dated, key=lambda row: [row[place] for place in periods], default=None)


def change(points: Sequence[TrendPoint]) -> str:
    """Of the newest figure from the verified one before it, if the newest is verified too."""
    before = next((point for point in points[1:] if point.height is not None), None)
    if not before or before.height is None or (now := points[0].height) is None:
        return ""
    then = f"on {before.as_of}" if before.as_of != points[0].as_of else "in the run before"
    if before.label != points[0].label:
        then = f"for {before.label.partition(' for ')[2]}"
    if before.figure == points[0].figure:
        return f"The same as {then}."
    size = "" if before.is_percentage or not before.height else f" {percent(abs(now / before.height - 1), 1)}"
    return f"{'Up' if now > before.height else 'Down'}{size} from {before.figure} {then}."
