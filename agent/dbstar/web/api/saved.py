"""Saving, scheduling and correcting answers."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import Field
from starlette.responses import Response

from dbstar.agent.results import SavedSummary
from dbstar.answer import Answer, SavedAnswer
from dbstar.web.api.context import Body, Context, Served, Started, started
from dbstar.web.responses import Json
from dbstar.web.trend import TrendPoint, trend

router = APIRouter(prefix="/api", tags=["Saved questions"])


class Saving(Body):
    run_id: str
    name: str
    schedule: str | None = Field(None, description="A cron expression, such as `0 7 * * 1`.")
    timezone: str | None = Field(None, description="The schedule's zone, such as Europe/London.")
    alerts: list[str] = Field([], description="Rules such as `total > 1000`, sent to the configured webhook.")
    question: str | None = Field(None, description="The whole question, where the run was a follow-up.")
    keep_dates: bool = Field(False, description="Accept dates that are fixed in the SQL.")
    replace: bool = Field(False, description="Overwrite a saved question of the same name.")


class Correction(Body):
    correction: str = Field(description="What the answer should have meant or done, for the glossary.")


@router.get("/saved", response_model=list[SavedSummary])
def saved(served: Served) -> Response:
    """The saved questions, with their schedules."""
    return Json(served.agent.saved())


@router.post("/saved", status_code=201, response_model=SavedAnswer)
def save(body: Saving, served: Served) -> Response:
    """Save a verified answer's plan under a name."""
    served.run(body.run_id)
    if not body.replace and _is_saved(served, body.name):
        raise HTTPException(
            409, f"A saved question is already named {body.name}; rename this, or replace it."
        )
    with served.jobs.slot():
        return Json(served.agent.save(**body.model_dump()), 201)


@router.post("/saved/{name}/run", status_code=202, response_model=Started)
def run_saved(name: str, served: Served) -> Response:
    """Start a run of a saved question."""
    _require(served, name)
    return started(
        served.jobs.start(lambda listen, stop: served.agent.run(name, on_event=listen, cancellation=stop))
    )


@router.get("/saved/{name}/trend", response_model=list[TrendPoint])
def saved_trend(name: str, served: Served, limit: Annotated[int, Query(ge=1, le=100)] = 24) -> Response:
    """A saved question's latest runs, newest first, each with its leading figure."""
    _require(served, name)
    return Json(trend(served.agent, name, limit))


@router.post("/runs/{run_id}/correction", response_model=Answer)
def correct(run_id: str, body: Correction, served: Served) -> Response:
    """Mark an answer wrong, and keep the correction in the glossary."""
    served.run(run_id)
    with served.jobs.slot():
        return Json(served.agent.correct(run_id, body.correction))


def _require(served: Context, name: str) -> None:
    if not _is_saved(served, name):
        raise HTTPException(404, f"There is no saved question {name!r}.")


def _is_saved(served: Context, name: str) -> bool:
    return any(question.name == name for question in served.agent.saved())
