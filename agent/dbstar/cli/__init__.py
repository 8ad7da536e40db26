"""The command line: thin over `dbstar.Agent`, and importing nothing heavy until a command runs."""

from __future__ import annotations

import atexit
import gc
import importlib
import sys
from typing import Annotated

import typer

from dbstar.cli.arguments import arrange

_COMMAND_MODULES = (
    "ask",
    "demo",
    "check",
    "profile",
    "find",
    "history",
    "saved",
    "managing",
    "report",
    "evaluate",
    "dbt",
    "setup",
    "serve",
    "mcp",
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"dbstar {version('dbstar')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Ask a Snowflake, dbt or DuckDB warehouse in plain English; get a checked, cited answer."""


def build_app() -> typer.Typer:
    # Typer's own tracebacks print local variables, which may hold secrets and rows.
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name in _COMMAND_MODULES:
        importlib.import_module(f"dbstar.cli.{name}").register(app)
    return app


def _collect_garbage_less() -> None:
    """Imports make many objects and little garbage, so the collector's passes only slow a short command."""
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)


def main() -> None:
    arguments = arrange(sys.argv[1:])
    if arguments[:1] in (["ask"], ["check"], ["find"], ["profile"], ["dbt"]):
        _collect_garbage_less()
    build_app()(args=arguments, prog_name="dbstar")
