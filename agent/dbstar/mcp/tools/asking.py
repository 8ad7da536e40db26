"""Asking in English."""

from __future__ import annotations

from typing import Annotated, Any

from mcp.server.mcpserver import Context
from pydantic import Field

from dbstar.mcp.call import AsOf, Call, MaxRows, Tools
from dbstar.mcp.size import Json


class AskingTools(Tools):
    async def ask(
        self,
        context: Context[Any, Any],
        question: str,
        as_of: AsOf = None,
        guidelines: Annotated[str | None, Field(description="The answer's format and rounding.")] = None,
        follow: Annotated[
            str | None, Field(description="The run_id that this question follows on from.")
        ] = None,
        max_rows: MaxRows = 50,
        quick: Annotated[bool, Field(description="Derive the answer once, instead of twice.")] = False,
    ) -> Json:
        """Answer a plain-English question from the warehouse, with citations, checks and SQL."""
        call = Call(self._agent, context)
        options: dict[str, Any] = {"as_of": as_of, "guidelines": guidelines, "follow": follow, "quick": quick}
        return await call.shared(lambda: self._agent.ask(question, **options, **call.hooks), max_rows)
