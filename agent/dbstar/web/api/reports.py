"""Writing and reading reports."""

from __future__ import annotations

from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query
from pydantic import Field
from starlette.responses import Response

from dbstar.agent.results import ReportSummary
from dbstar.web.api.context import Body, Served, Started, started
from dbstar.web.responses import Json, download, sandboxed

router = APIRouter(prefix="/api/reports", tags=["Reports"])


class Topic(Body):
    topic: str = Field("", description="With measures or saved questions, only the title.")
    measures: list[str] = Field([], description="Each in words, such as `revenue by region`.")
    saved: list[str] = Field([], description="The names of saved questions to include.")
    currency: str | None = Field(None, description="Such as EUR, where the data doesn't state one.")
    as_of: str | None = Field(None, description="Take this as today (YYYY-MM-DD).")


@router.get("", response_model=list[ReportSummary])
def reports(served: Served, limit: Annotated[int, Query(ge=1, le=500)] = 100) -> Response:
    """The latest reports, newest first."""
    return Json(served.agent.reports(limit=limit))


@router.post("", status_code=202, response_model=Started)
def write_report(body: Topic, served: Served) -> Response:
    """Start a report. It is followed and cancelled like any run, and its id is the run's."""
    return started(
        served.jobs.start(
            lambda listen, stop: served.agent.report(**body.model_dump(), on_event=listen, cancellation=stop)
        )
    )


@router.get("/{run_id}/report.{extension}", response_class=Response)
def report(run_id: str, extension: Literal["html", "md"], served: Served, save: bool = False) -> Response:
    """A report as a page or as Markdown. With `save`, the page comes as a download too."""
    if not served.is_report(run_id):
        raise HTTPException(404, f"Run {run_id} isn't a report.")
    found = served.agent.open_report(run_id)
    content = (found.html if extension == "html" else found.markdown).encode(errors="replace")
    if extension == "html" and not save:
        return sandboxed(content, "text/html")
    return download(content, f"dbstar-report-{found.report_id}.{extension}")
