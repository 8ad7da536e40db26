"""The `mcp` command."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dbstar.cli.options import agent_command, plain_errors

if TYPE_CHECKING:
    from dbstar import Agent


def register(app: typer.Typer) -> None:
    app.command()(mcp)


def _enter(directory: Path | None) -> None:
    """A client starts the server in a folder of its own choosing, where the settings would be missed."""
    if directory:
        with plain_errors():
            os.chdir(directory.expanduser())


@agent_command
def mcp(
    agent: Agent,
    directory: Annotated[
        Path | None,
        typer.Option(metavar="DIR", callback=_enter, help="Work here, with its dbstar.toml and questions."),
    ] = None,
) -> None:
    """Serve the warehouse to a coding agent, over MCP on standard input and output."""
    from dbstar.mcp.server import build_server

    build_server(agent).run("stdio")
