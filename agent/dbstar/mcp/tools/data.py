"""Checking queries, and looking at the data."""

from __future__ import annotations

import sys
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import Context
from pydantic import Field

from dbstar.mcp.call import Call, MaxRows, Tools
from dbstar.mcp.size import Json

_MOST_PROFILED = 30
Sql = Annotated[str, Field(description="One SELECT.")]
Asked = Annotated[str | None, Field(description="What the SQL is meant to answer. Give it: more is checked.")]
Dialect = Annotated[Literal["duckdb", "snowflake"] | None, Field(description="If not the warehouse's own.")]


class DataTools(Tools):
    async def check(
        self,
        context: Context[Any, Any],
        sql: Sql,
        dialect: Dialect = None,
        static: bool = False,
        question: Asked = None,
    ) -> Json:
        """Check SQL for unsafe parts, wrong names and, unless static, faults that only the data shows."""
        return await self._checked(context, sql, dialect, static, 0, question)

    async def query(
        self,
        context: Context[Any, Any],
        sql: Sql,
        dialect: Dialect = None,
        max_rows: MaxRows = 50,
        question: Asked = None,
    ) -> Json:
        """Run one read-only SELECT. Returns rows and findings; trust the rows only if `clean` is true."""
        return await self._checked(context, sql, dialect, False, max_rows, question)

    async def _checked(
        self,
        context: Context[Any, Any],
        sql: str,
        dialect: str | None,
        static: bool,
        rows: int,
        question: str | None,
    ) -> Json:
        call = Call(self._agent, context)

        def work() -> object:
            call.progress("Checking the query")
            # With a line break, text is never taken for the path of a file.
            return self._agent.check(
                sql + "\n",
                question=question or None,
                dialect=dialect,
                static=static,
                rows=rows,
                cancellation=call.cancellation,
            )

        return await call.shared(work, rows)

    async def find(
        self, context: Context[Any, Any], question: str, top: Annotated[int, Field(ge=1, le=50)] = 10
    ) -> Json:
        """The tables that bear on a question, best first. Scans nothing."""
        return await Call(self._agent, context).result(lambda: self._agent.find(question, top=top).to_dict())

    async def profile(self, context: Context[Any, Any], tables: list[str] | None = None) -> Json:
        """Columns, statistics, keys and joins of the named tables, or of every table in a small warehouse."""
        call = Call(self._agent, context)

        def work() -> Json:
            listed = self._agent.tables(limit=sys.maxsize).tables
            if len(tables or listed) > _MOST_PROFILED:
                advice = (
                    f"Name at most {_MOST_PROFILED} tables to profile; `find` chooses them for a question."
                )
                return {"tables": [{"name": table.name} for table in listed], "joins": [], "note": advice}
            return self._agent.for_model(self._agent.profile(tables=tables, progress=call.progress))

        return await call.result(work)
