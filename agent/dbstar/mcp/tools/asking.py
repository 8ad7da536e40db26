"""Asking in English."""

from __future__ import annotations

from typing import Annotated, Any

from mcp.server.mcpserver import Context
from pydantic import Field

from dbstar.mcp.call import AsOf, Call, MaxRows, Tools
from dbstar.mcp.size import Json

_SPEC = """A typed question, answered with no model and no SQL of yours; or an earlier answer's spec, edited.
{"measures": [{"sum" | "avg" | "median" | "min" | "max" | "distinct": "table.column"}, {"count": "table"},
{"metric": name}, {"ratio": [m, m]}, {"share": m}], "groups": ["table.column", {"grain": "month"}],
"filters": [{"column": "table.column", "in": [values]}], "period": {"start": "2025-01-01", "end": day after
the last}, "as_of": day after, "comparison": {"against": "previous" | "year"}, "window": {"function": "sum" |
"avg", "size": n}, "returning": {"who": "table.column"}, "order": [{"by": m, "descending": true}], "limit": n,
"within": [groups]}. Joins and default rows are worked out for you."""


class AskingTools(Tools):
    async def ask(
        self,
        context: Context[Any, Any],
        question: str = "",
        as_of: AsOf = None,
        guidelines: Annotated[str | None, Field(description="The answer's format and rounding.")] = None,
        follow: Annotated[
            str | None, Field(description="The run_id that this question follows on from.")
        ] = None,
        max_rows: MaxRows = 50,
        quick: Annotated[bool, Field(description="Derive the answer once, instead of twice.")] = False,
        spec: Annotated[dict[str, Any] | None, Field(description=_SPEC)] = None,
    ) -> Json:
        """Answer a plain-English question from the warehouse, with citations, checks and SQL."""
        call = Call(self._agent, context)
        options: dict[str, Any] = {"as_of": as_of, "guidelines": guidelines, "follow": follow, "quick": quick}
        return await call.shared(
            lambda: self._agent.ask(question, spec=spec, **options, **call.hooks), max_rows
        )
