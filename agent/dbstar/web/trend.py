"""A saved question's leading figure, run by run."""

from __future__ import annotations

import math
from dataclasses import dataclass

from dbstar.agent import Agent
from dbstar.agent.results import RunSummary
from dbstar.core.numbers import is_number


@dataclass
class TrendPoint:
    run: RunSummary
    as_of: str
    column: str = ""
    figure: str = ""
    """The first number in the answer's sentence, as it is written there."""
    height: float | None = None
    """For drawing only. None unless the run is verified and cites the same column as the latest that is."""


def trend(agent: Agent, name: str, limit: int) -> list[TrendPoint]:
    """The newest first, by the date that each was run for, so that a backfill falls into its place."""
    points = [_point(agent, run) for run in agent.history(limit=limit, saved_name=name)]
    points.sort(key=lambda point: point.as_of, reverse=True)
    column = next((point.column for point in points if point.height is not None), None)
    for point in points:
        if point.column != column:
            point.height = None
    return points


def _point(agent: Agent, run: RunSummary) -> TrendPoint:
    if not run.answered_by:
        return TrendPoint(run, run.started_at[:10])
    answer = agent.show(run.run_id)
    cited = next((cited for cited in answer.citations if is_number(cited.value)), None)
    if cited is None:
        return TrendPoint(run, answer.as_of)
    is_drawn = answer.status == "verified" and math.isfinite(cited.value)
    return TrendPoint(run, answer.as_of, cited.column, cited.text, float(cited.value) if is_drawn else None)
