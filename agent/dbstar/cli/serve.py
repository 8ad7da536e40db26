"""`dbstar serve`."""

from __future__ import annotations

import contextlib
import dataclasses
import signal
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dbstar.cli.options import agent_command

if TYPE_CHECKING:
    from dbstar.agent import Agent


def register(app: typer.Typer) -> None:
    app.command()(serve)


@agent_command
def serve(
    agent: Agent,
    port: Annotated[
        int | None, typer.Option(metavar="N", help="8642 unless set; 0 takes any free port.")
    ] = None,
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Listen on this instead of 127.0.0.1.")
    ] = None,
    new_token: Annotated[
        bool, typer.Option("--new-token", help="Replace the token, so that earlier links stop working.")
    ] = False,
) -> None:
    """Serve a web page and a JSON API for asking questions."""
    from dbstar.web.access_token import load_token
    from dbstar.web.gate import is_loopback
    from dbstar.web.options import ServeOptions
    from dbstar.web.server import Server

    flags: dict[str, Any] = {"port": port, "host": host}
    given = {name: value for name, value in flags.items() if value is not None}
    options = dataclasses.replace(agent.settings.section("serve", ServeOptions), **given)
    # A wrong path or login is reported here, to the person who can mend it.
    agent.connect()
    server = Server(agent, load_token(agent.settings.home, new_token), options)
    if not is_loopback(options.host):
        typer.echo(
            f"Listening on {options.host}: other machines can connect, and nothing is encrypted. "
            "Put a TLS proxy in front.",
            err=True,
        )
    # A service manager's SIGTERM then ends the server as cleanly as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        print(server.link, flush=True)
        typer.echo("Open the link; anyone who has it can query this source. Ctrl-C stops.", err=True)
        server.serve_until_stopped()
