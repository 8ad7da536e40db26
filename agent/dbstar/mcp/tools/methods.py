"""Statistics on a query's rows."""

from __future__ import annotations

from typing import Annotated, Any

from mcp.server.mcpserver import Context
from pydantic import Field

from dbstar.agent.results import AnyMethod
from dbstar.mcp.call import AsOf, Call, MaxRows, Tools
from dbstar.mcp.size import Json


class MethodTools(Tools):
    async def analyze(
        self,
        context: Context[Any, Any],
        sql: Annotated[str, Field(description="One SELECT of plain rows, with no aggregation or limit.")],
        method: AnyMethod,
        as_of: AsOf = None,
        max_rows: MaxRows = 50,
    ) -> Json:
        """Explain a change, flag unusual periods, test a difference, relate columns or forecast.

        The method names columns of `sql`, aggregates them in the warehouse and checks its own assumptions.
        `ask` does the same from plain English.
        """
        call, arguments = Call(self._agent, context), method.model_dump(mode="json")
        return await call.shared(
            lambda: self._agent.analyze(sql, arguments, as_of=as_of, **call.hooks), max_rows
        )
