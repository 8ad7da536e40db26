"""Saving, scheduling and correcting answers."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import Field
from starlette.responses import Response

from dbstar.agent.results import AlertChoices, AlertTest, SavedStatus, SavedSummary, TrendPoint
from dbstar.answer import Answer, SavedAnswer
from dbstar.core.errors import DbstarError
from dbstar.web.api.context import Body, Context, Served, Started, started
from dbstar.web.responses import Json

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


class Alert(Body):
    when: str
    like: int | None = Field(None, description="Send it where the alert of this number, from 1, goes now.")


class Editing(Body):
    """What is left out stays as it is. A webhook is set only on the server."""

    name: str | None = Field(None, description="A new name.")
    schedule: str | None = Field(None, description="A cron expression; empty for none.")
    timezone: str | None = None
    alerts: list[str | Alert] | None = Field(None, description="All of them; empty for none.")
    paused: bool | None = None


class Accepting(Body):
    reason: str = Field(description="Why the change in the data is real.")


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
        given = body.model_dump()
        # What a replacement says is none is none. What it leaves out is kept.
        if "schedule" in body.model_fields_set:
            given["schedule"] = body.schedule or ""
        if body.replace and "alerts" in body.model_fields_set and not body.alerts:
            answer = served.agent.save(**given | {"alerts": ["unverified"]})
            served.agent.edit(body.name, alerts=[])
            return Json(answer, 201)
        return Json(served.agent.save(**given), 201)


@router.get("/saved/{name}", response_model=SavedStatus)
def saved_status(name: str, served: Served) -> Response:
    """A saved question with its figure, trend, doubts and alerts."""
    _require(served, name)
    return Json(served.agent.saved_status(name))


@router.patch("/saved/{name}", response_model=SavedStatus)
def edit_saved(name: str, body: Editing, served: Served) -> Response:
    """Change a saved question's schedule, alerts or name, or pause it. Its baseline stays."""
    _require(served, name)
    given = body.model_dump(exclude_none=True)
    new_name = given.pop("name", name)
    # The name goes first, as it is the easier to put back.
    status = served.agent.rename(name, new_name)
    try:
        return Json(served.agent.edit(new_name, **given) if given else status)
    except DbstarError:
        served.agent.rename(new_name, name)
        raise


@router.delete("/saved/{name}", status_code=204)
def remove_saved(name: str, served: Served) -> Response:
    """Remove a saved question. Its runs stay in the history."""
    _require(served, name)
    served.agent.remove(name)
    return Response(status_code=204)


@router.post("/saved/{name}/accept", status_code=202, response_model=Started)
def accept_change(name: str, body: Accepting, served: Served) -> Response:
    """Accept the change in the data that the latest run found, and start another."""
    _require(served, name)
    return started(
        served.jobs.start(
            lambda listen, stop: served.agent.accept(name, body.reason, on_event=listen, cancellation=stop)
        )
    )


@router.post("/saved/{name}/alerts/{number}/test", response_model=AlertTest)
def test_alert(name: str, number: int, served: Served) -> Response:
    """Send a test message to where an alert, counted from 1, goes."""
    _require(served, name)
    with served.jobs.slot():
        return Json(served.agent.test_alerts(name, number)[0])


@router.get("/runs/{run_id}/alert-choices", response_model=AlertChoices)
def alert_choices(run_id: str, served: Served) -> Response:
    """The columns that an alert on this answer can name, and where it would go."""
    return Json(served.agent.alert_choices(served.run(run_id).run_id))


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
    return Json(served.agent.saved_status(name, limit=limit).trend)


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
