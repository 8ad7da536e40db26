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

    async def dbt_diff(
        self,
        context: Context[Any, Any],
        base: Annotated[
            str, Field(description="The git commit or branch to compare the files with.")
        ] = "HEAD",
    ) -> Json:
        """Show what your edits to dbt models do to the data, by building both versions in a scratch copy."""
        call = Call(self._agent, context)
        return await call.shared(lambda: self._agent.dbt_diff(base, **call.hooks))

    async def dbt_impact(
        self, context: Context[Any, Any], target: Annotated[str, Field(description="MODEL or MODEL.COLUMN.")]
    ) -> Json:
        """List the columns, tests, metrics, exposures and saved questions that depend on the target."""
        call = Call(self._agent, context)
        return await call.shared(lambda: self._agent.dbt_impact(target, **call.hooks))

    async def dbt_write(
        self, context: Context[Any, Any], request: Annotated[str, Field(description="In plain English.")]
    ) -> Json:
        """Create or change dbt models, built and tested in a scratch copy. Returns a patch, unapplied."""
        call = Call(self._agent, context)
        return await call.shared(lambda: self._agent.dbt_write(request, **call.hooks))
