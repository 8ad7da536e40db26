"""What the routes share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from pydantic import BaseModel, ConfigDict
from starlette.responses import Response

from dbstar.agent import Agent
from dbstar.agent.results import RunSummary
from dbstar.core.errors import DbstarError
from dbstar.web.jobs import Jobs
from dbstar.web.responses import Json


@dataclass
class Context:
    agent: Agent
    jobs: Jobs

    @contextmanager
    def reading(self) -> Iterator[Agent]:
        """The agent for one request: counted as a run, and stopped with the server."""
        with self.jobs.slot() as job, self.agent.session(job.cancellation):
            yield self.agent

    def run(self, run_id: str) -> RunSummary:
        """Only by its whole id: with several users, `last` could be someone else's."""
        run = None
        if run_id.isalnum():
            try:
                run = self.agent.summary(run_id)
            except DbstarError:
                # A log that can't be read raises here too, and is not to be reported as a missing run.
                self.agent.history(limit=1)
        if run is None or run.run_id != run_id:
            raise HTTPException(404, f"There is no run {run_id!r}; it may have been pruned from the history.")
        return run

    def is_report(self, run_id: str) -> bool:
        return self.agent.report_path(self.run(run_id).run_id) is not None


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Served = Annotated[Context, Depends(_context)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


@dataclass
class Started:
    run_id: str


def started(run_id: str) -> Response:
    return Json(Started(run_id), 202, {"Location": f"/api/runs/{run_id}"})


@dataclass
class Problem:
    detail: str
