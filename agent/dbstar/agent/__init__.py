"""The Python API, a file for each subject. The command line, web page and MCP server are thin over it."""

from __future__ import annotations

from typing import Any

from dbstar.agent.asking import Asking
from dbstar.agent.data import Data
from dbstar.agent.dbt import Dbt
from dbstar.agent.reports import Reports
from dbstar.agent.saved import SavedQuestions
from dbstar.agent.setup import Setup


class Agent(Asking, Data, Dbt, SavedQuestions, Reports, Setup):
    """Answers questions about one source. It may be shared between threads.

    What isn't given here comes from the environment, then from `dbstar.toml`. `connection` is a name in
    Snowflake's `connections.toml`, or an open Snowpark session or connector connection, which is left open.
    """

    def for_model(self, result: object, *, max_rows: int = 50) -> dict[str, Any]:
        """A result of this agent's as a model may see it, under `share_with_model` and the personal masks."""
        from dbstar.sharing import shared

        with self.session():
            return shared(self._workspace, result, max_rows)
