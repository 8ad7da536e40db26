"""The command line: thin over `dbstar.Agent`, and importing nothing heavy until a command runs."""

from __future__ import annotations

import atexit
import gc
import importlib
import os
import sys
from collections.abc import Sequence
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


def build_app(modules: Sequence[str] = _COMMAND_MODULES) -> typer.Typer:
    # Typer's own tracebacks print local variables, which may hold secrets and rows.
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name in modules:
        importlib.import_module(f"dbstar.cli.{name}").register(app)
    return app


def _collect_garbage_less() -> None:
    """Imports make many objects and little garbage, so the collector's passes only slow a short command."""
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)


def main() -> None:
    arguments = arrange(sys.argv[1:])
    is_short = arguments[:1] in (["ask"], ["check"], ["find"], ["profile"], ["dbt"])
    if is_short:
        _collect_garbage_less()
        # Typer uses Pydantic, which would search every installed package for plugins.
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    # Each of these is the module of its name, so the other commands needn't be built.
    build_app(arguments[:1] if is_short else _COMMAND_MODULES)(args=arguments, prog_name="dbstar")
