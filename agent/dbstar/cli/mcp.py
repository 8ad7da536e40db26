"""The `mcp` command."""

from __future__ import annotations

from typing import TYPE_CHECKING

import typer

from dbstar.cli.options import agent_command

if TYPE_CHECKING:
    from dbstar import Agent


def register(app: typer.Typer) -> None:
    app.command()(mcp)


@agent_command
def mcp(agent: Agent) -> None:
    """Serve the warehouse to a coding agent, over MCP on standard input and output."""
    from dbstar.mcp.server import build_server

    build_server(agent).run("stdio")
