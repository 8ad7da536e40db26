"""Asking, following a run as it goes, and reading it afterwards."""

from __future__ import annotations

import asyncio
import dataclasses
import tempfile
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, HTTPException, Query
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response, StreamingResponse

from dbstar.agent.results import RunSummary, Turn
from dbstar.answer import Answer
from dbstar.core.events import Event
from dbstar.present.charts import chart_svg
from dbstar.web.api.context import Body, Context, Served, Started, started
from dbstar.web.display import Display, display
from dbstar.web.jobs import Job, is_shown
from dbstar.web.responses import Json, download, sandboxed, to_json

router = APIRouter(prefix="/api/runs", tags=["Runs"])

_POLL_SECONDS = 0.05
_HEARTBEAT_SECONDS = 15
Offset = Annotated[int, Query(ge=0, le=10**9)]


class Question(Body):
    question: str = ""
    spec: dict[str, Any] | None = Field(None, description="A typed question, in place of one in words.")
    as_of: str | None = Field(None, description="Take this as today (YYYY-MM-DD).")
    guidelines: str | None = Field(None, description="Format and rounding of the answer.")
    follow: str | None = Field(None, description="The id of the run that this follows on from.")
    thorough: bool = Field(False, description="Three derivations must agree, instead of two. Needs a model.")
    quick: bool = Field(False, description="Derive the answer only once.")
    keep: bool = Field(False, description="Keep the reading that this chooses in the glossary.")
    waive: dict[str, str] | None = Field(None, description="By check, why its warnings are accepted.")


@dataclass
class RunState:
    """`status` is an answer's, or else `running`, `cancelled`, `failed` or `unfinished`."""

    run_id: str
    question: str
    started_at: str
    status: str
    error: str | None = None
    answer: Answer | None = None


@dataclass
class RunPage:
    """The run, with its rows moved into `display`."""

    run: RunState
    display: Display | None
    events: list[Event]
    is_report: bool = False
    conversation: list[Turn] = field(default_factory=list)
    """Oldest first, with this run among them."""


class Reading(Body):
    spec: dict[str, Any] | None = Field(None, description="The typed question so far.")


@router.post("", status_code=202, response_model=Started)
def ask(body: Question, served: Served) -> Response:
    """Start a run. It goes on whether or not anyone is connected."""
    if body.follow:
        served.run(body.follow)
    run_id = served.jobs.start(
        lambda listen, cancellation: served.agent.ask(
            **body.model_dump(), on_event=listen, cancellation=cancellation
        )
    )
    return started(run_id)


@router.get("", response_model=list[RunSummary])
def history(
    served: Served,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    offset: Offset = 0,
    saved_name: str | None = None,
    search: Annotated[
        str, Query(max_length=500, description="Words of the question, answer or status.")
    ] = "",
    since: Annotated[str | None, Query(description="The first day (YYYY-MM-DD).")] = None,
    until: Annotated[str | None, Query(description="The last day.")] = None,
    timezone: Annotated[str | None, Query(description="The zone of those days.")] = None,
) -> Response:
    """The latest runs, newest first."""
    runs = served.agent.history(
        limit=limit,
        saved_name=saved_name,
        offset=offset,
        search=search,
        since=since,
        until=until,
        timezone=timezone,
    )
    return Json([_with_live_status(served, run) for run in runs])


@router.post("/options")
def options(body: Reading, served: Served) -> Response:
    """What a typed question could be changed to: measures, groups, filters, periods and comparisons."""
    with served.reading() as agent:
        return Json(agent.spec_options(body.spec))


@router.post("/{run_id}/correction/undo", response_model=Answer)
def undo_correction(run_id: str, served: Served) -> Response:
    """Take back the corrections of an answer that was marked wrong."""
    served.run(run_id)
    with served.jobs.slot():
        return Json(served.agent.undo_correction(run_id))


@router.get("/{run_id}", response_model=RunState)
async def show(
    run_id: str,
    served: Served,
    wait: Annotated[float, Query(ge=0, le=600, description="Seconds to wait for the run to end.")] = 0,
) -> Response:
    """A run's state and, once it has one, its answer as `dbstar ask --json` prints it."""
    job, deadline = served.jobs.get(run_id), time.monotonic() + wait
    while job and not job.ended.is_set() and time.monotonic() < deadline:
        await asyncio.sleep(_POLL_SECONDS)
    return await run_in_threadpool(lambda: Json(_state(served, run_id)))


@router.get("/{run_id}/page", response_model=RunPage)
def page(run_id: str, served: Served) -> Response:
    """A run as the page shows it. Every cell is text, since JavaScript's numbers would drop digits."""
    state = _state(served, run_id)
    events = [] if state.status == "running" else _logged_events(served, run_id)
    conversation = served.agent.conversation(run_id)
    if state.answer is None:
        return Json(RunPage(state, None, events, conversation=conversation))
    shown = display(state.answer)
    steps = [dataclasses.replace(step, rows=[]) for step in state.answer.steps]
    state.answer = dataclasses.replace(state.answer, rows=[], steps=steps)
    return Json(RunPage(state, shown, events, served.is_report(run_id), conversation))


@router.get(
    "/{run_id}/events", response_class=Response, responses={200: {"content": {"text/event-stream": {}}}}
)
def events(
    run_id: str, served: Served, last_event_id: Annotated[int, Header(ge=0)] = 0, after: Offset = 0
) -> Response:
    """Server-sent events, numbered from 1, then one named `end`. Resume with `Last-Event-ID` or `after`."""
    job = served.jobs.get(run_id)
    if job is None:
        job = Job(events=_logged_events(served, served.run(run_id).run_id))
        job.ended.set()
    stream = _stream(served, run_id, job, max(last_event_id, after))
    return StreamingResponse(stream, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


@router.post("/{run_id}/cancel", status_code=202, response_model=Started)
def cancel(run_id: str, served: Served) -> Response:
    """Stop a run and its queries."""
    job = served.jobs.get(run_id)
    if job is None:
        raise HTTPException(409, f"Run {run_id} isn't running here; it is {served.run(run_id).status}.")
    job.cancellation.cancel()
    return started(run_id)


@router.get("/{run_id}/result.{extension}", response_class=Response)
def result(run_id: str, extension: Literal["csv", "xlsx", "parquet"], served: Served) -> Response:
    """The rows as a file. Its name says if they are unverified or truncated, as a CSV has no other place."""
    answer = _answer_of(served, run_id)
    if not answer.columns:
        raise HTTPException(404, f"Run {run_id} has no result to download.")
    marks = "-UNVERIFIED" * (answer.status != "verified") + f"-first-{len(answer.rows)}" * answer.truncated
    with tempfile.TemporaryDirectory(dir=served.agent.settings.home) as folder:
        path = Path(folder) / f"dbstar-{answer.run_id}{marks}.{extension}"
        answer.write(path)
        return download(path.read_bytes(), path.name)


@router.get("/{run_id}/chart.svg", response_class=Response)
def chart(
    run_id: str, served: Served, dark: bool = False, width: Annotated[int, Query(ge=200, le=1600)] = 520
) -> Response:
    """The answer's chart, where its shape suits one."""
    svg = chart_svg(_answer_of(served, run_id), dark=dark, width=width)
    if not svg:
        raise HTTPException(404, f"No chart suits the result of run {run_id}.")
    return sandboxed(svg, "image/svg+xml")


def _answer_of(served: Context, run_id: str) -> Answer:
    return served.agent.show(served.run(run_id).run_id)


def _with_live_status(served: Context, run: RunSummary) -> RunSummary:
    if run.status != "unfinished":
        return run
    # If it isn't live, it may have ended since the log was read.
    return (
        dataclasses.replace(run, status="running") if served.jobs.get(run.run_id) else served.run(run.run_id)
    )


def _state(served: Context, run_id: str) -> RunState:
    run = _with_live_status(served, served.run(run_id))
    answer = served.agent.show(run_id) if run.answered_by else None
    error = run.text if run.status == "failed" else None
    return RunState(
        run_id, answer.question if answer else run.question, run.started_at, run.status, error, answer
    )


def _logged_events(served: Context, run_id: str) -> list[Event]:
    return list(filter(is_shown, served.agent.events(run_id)))


async def _stream(served: Context, run_id: str, job: Job, sent: int) -> AsyncIterator[str]:
    yield "retry: 1000\n\n"
    last_write = time.monotonic()
    while True:
        # Read first, so that no event can slip in between the last batch and the end.
        has_ended = job.ended.is_set()
        for event in job.events[sent:]:
            sent += 1
            yield f"id: {sent}\ndata: {to_json(event)}\n\n"
        if has_ended:
            break
        if time.monotonic() - last_write > _HEARTBEAT_SECONDS:
            last_write = time.monotonic()
            yield ": proxies close a silent stream\n\n"
        await asyncio.sleep(_POLL_SECONDS)
    run = await run_in_threadpool(served.run, run_id)
    yield f"event: end\ndata: {to_json({'run_id': run_id, 'status': run.status})}\n\n"
