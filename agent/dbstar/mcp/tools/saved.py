"""Saved questions."""

from __future__ import annotations

from typing import Any

from mcp.server.mcpserver import Context

from dbstar.core.jsonable import to_jsonable
from dbstar.mcp.call import AsOf, Call, MaxRows, Tools
from dbstar.mcp.size import Json


class SavedTools(Tools):
    async def saved_questions(self, context: Context[Any, Any]) -> Json:
        """The saved questions, which run with no model."""
        return await Call(self._agent, context).result(
            lambda: {"questions": to_jsonable(self._agent.saved())}
        )

    async def run_saved(
        self, context: Context[Any, Any], name: str, as_of: AsOf = None, max_rows: MaxRows = 50
    ) -> Json:
        """Run a saved question afresh, through the guard and every probe. Sends no alert."""
        call = Call(self._agent, context)
        return await call.shared(
            lambda: self._agent.run(name, as_of=as_of, alerts=False, **call.hooks), max_rows
        )
