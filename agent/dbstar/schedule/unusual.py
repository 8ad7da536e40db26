"""The alert rule `unusual`: on the method's own answer, on a series, or on one figure from run to run."""

from __future__ import annotations

import datetime as dt
import itertools
from collections.abc import Mapping
from typing import Any

from dbstar.answer import Answer
from dbstar.core.calendar import UNITS, Unit, as_moment, floor, following, period_name
from dbstar.core.numbers import format_cell, is_number
from dbstar.methods.base import Row
from dbstar.methods.unusual import Unusual
from dbstar.saved.rules import Rule, column_position

_MOST_REMEMBERED = 400
_SHORTEST_DAYS = {"day": 1, "week": 7, "month": 28, "quarter": 89, "year": 365}
_NO_SERIES = "it needs a single figure, or one for each date"

Reading = tuple[dt.datetime, str, float]
"""A date, a group and a figure."""


def unusual_news(
    rule: Rule, answer: Answer, memory: Mapping[str, Any], saved_run: Answer | None
) -> tuple[list[str], dict[str, Any]]:
    """What to report, and what to remember. Each unusual period is told once."""
    told, kept = memory.get("told", []), {}
    if answer.method and answer.method.name == "unusual":
        flags = _flags(answer.columns, answer.rows, answer.method.title, answer.method.is_percentage)
    elif (position := _figure_position(rule, answer)) is None:
        flags = {"": f"The alert {rule.when!r} can't judge this answer: {_NO_SERIES}."}
    elif len(answer.rows) == 1:
        earlier = [each for each in (saved_run, answer) if each and each.columns == answer.columns]
        runs = {
            each.as_of: float(each.rows[0][position]) for each in earlier if _is_one_figure(each, position)
        }
        runs = dict(sorted((runs | memory.get("runs", {}) | {answer.as_of: runs[answer.as_of]}).items()))
        kept = {"runs": dict(list(runs.items())[-_MOST_REMEMBERED:])}
        readings = [(dt.datetime.fromisoformat(day), "", figure) for day, figure in runs.items()]
        flags = _judged(readings, answer, position, now=None) or {}
    else:
        now = dt.datetime.fromisoformat(answer.as_of)
        found = _judged(_series(answer, position), answer, position, now)
        lack = f"The alert {rule.when!r} can't judge this answer: {_NO_SERIES}, for eight periods or more."
        flags = {"": lack} if found is None else found
    news = [key for key in flags if key not in told]
    return [flags[key] for key in news], kept | {"told": [*told, *news][-_MOST_REMEMBERED:]}


def _figure_position(rule: Rule, answer: Answer) -> int | None:
    """The column that the rule names, or else the first that holds figures."""
    places = [column_position(rule, answer)] if rule.column else range(len(answer.columns))
    return next(
        (at for at in places if at is not None and any(is_number(row[at]) for row in answer.rows)), None
    )


def _is_one_figure(answer: Answer, position: int) -> bool:
    return len(answer.rows) == 1 and is_number(answer.rows[0][position])


def _series(answer: Answer, position: int) -> list[Reading]:
    places = range(len(answer.columns))
    time = next((at for at in places if isinstance(answer.rows[0][at], dt.date)), None)
    labels = [at for at in places if any(isinstance(row[at], str) for row in answer.rows)]
    return [
        (moment, ", ".join(format_cell(row[at]) for at in labels), float(row[position]))
        for row in answer.rows
        if time is not None and (moment := as_moment(row[time])) and is_number(row[position])
    ]


def _judged(
    readings: list[Reading], answer: Answer, position: int, now: dt.datetime | None
) -> dict[str, str] | None:
    """The latest whole period's flags; None with too little history. With no `now`, every period is whole."""
    days = sorted({day for day, _, _ in readings})
    if len(days) < 2:
        return None
    unit = _unit_of(days)
    rows: list[Row] = [
        {"period_start": floor(day, unit), "series": group, "figure": figure}
        | {"first_day": floor(day, unit), "last_day": floor(day, unit)}
        for day, group, figure in readings
    ]
    name, is_split = answer.columns[position], any(group for _, group, _ in readings)
    method = Unusual(
        time="time", value=name, average=True, unit=unit, latest=True, by="group" if is_split else None
    )
    outcome = method.outcome(rows, now or following(days[-1], unit))
    return _flags(outcome.columns, outcome.rows, name, name in answer.percentages) if outcome.rows else None


def _unit_of(days: list[dt.datetime]) -> Unit:
    gaps = sorted((later - earlier).days for earlier, later in itertools.pairwise(days))
    return next((unit for unit in reversed(UNITS) if gaps[len(gaps) // 2] >= _SHORTEST_DAYS[unit]), "day")


def _flags(columns: list[str], rows: list[list[Any]], name: str, is_percentage: bool) -> dict[str, str]:
    """A sentence for each unusual row of the method's table, by its period and group."""
    flags = {}
    for day, *group, actual, _, lower, upper, is_unusual in rows:
        if is_unusual:
            place = " for ".join([period_name(day, columns[0]), *group])
            shown = [format_cell(figure, percentage=is_percentage) for figure in (actual, lower, upper)]
            flags[place] = (
                f"{name} is unusual in {place}: {shown[0]}, where {shown[1]} to {shown[2]} was expected"
            )
    return flags
