"""The dbt tools, offered where there is a project."""

from __future__ import annotations

from typing import Annotated, Any

from mcp.server.mcpserver import Context
from pydantic import Field

from dbstar.mcp.call import Call, Tools
from dbstar.mcp.size import Json

Selector = Annotated[str | None, Field(description="A dbt selector; the whole project if left out.")]


class DbtTools(Tools):
    async def dbt_audit(self, context: Context[Any, Any], select: Selector = None) -> Json:
        """Probe dbt models, and compare what the project claims about them with their data."""
        call = Call(self._agent, context)
        return await call.shared(lambda: self._agent.dbt_audit(select, **call.hooks))

    async def dbt_generate_tests(self, context: Context[Any, Any], select: Selector = None) -> Json:
        """Propose dbt tests that hold on every row, as a patch for `git apply`. Writes nothing."""
        call = Call(self._agent, context)
        return await call.shared(lambda: self._agent.dbt_generate_tests(select, **call.hooks))

    async def dbt_fix(self, context: Context[Any, Any], select: Selector = None) -> Json:
        """Build a scratch copy of the dbt project and diagnose failures. Returns a patch, unapplied."""
        call = Call(self._agent, context)
        return await call.shared(lambda: self._agent.dbt_fix(select, **call.hooks))
