"""What the tools share."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Annotated, Any

import anyio
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from dbstar import Agent, Cancellation
from dbstar.core.errors import DbstarError, LimitExceeded
from dbstar.core.events import Event
from dbstar.mcp.size import Json, bounded

MaxRows = Annotated[int, Field(ge=1, le=500, description="The most rows to return.")]
AsOf = Annotated[str | None, Field(description="Take this date, YYYY-MM-DD, as today.")]


class Tools:
    """Each public coroutine of a subclass is a tool, and its docstring is the tool's description."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent


class Call:
    """One tool call, run in a worker thread."""

    def __init__(self, agent: Agent, context: Context[Any, Any]) -> None:
        self._agent = agent
        self._context = context
        self._count = itertools.count(1)
        self._loop = anyio.lowlevel.current_token()
        self.cancellation = Cancellation()
        self.hooks: dict[str, Any] = {"on_event": self.on_event, "cancellation": self.cancellation}

    def progress(self, message: str) -> None:
        anyio.from_thread.run(
            self._context.report_progress, next(self._count), None, message, token=self._loop
        )

    def on_event(self, event: Event) -> None:
        # An event's own message may quote data.
        if event.kind not in ("model_call", "finished"):
            self.progress(f"Step {event.step}: {event.kind}" if event.step else event.kind)

    async def shared(self, work: Callable[[], object], max_rows: int = 0) -> Json:
        """The caller is a model, so whatever may hold data is returned through here."""
        return await self.result(lambda: self._agent.for_model(work(), max_rows=max_rows))

    async def result(self, work: Callable[[], Json]) -> Json:
        def run() -> Json:
            with self._agent.session(self.cancellation):
                return bounded(work())

        try:
            return await anyio.to_thread.run_sync(run, abandon_on_cancel=True)
        except (DbstarError, LimitExceeded) as error:
            raise ToolError(str(error)) from None
        finally:
            self.cancellation.cancel()
