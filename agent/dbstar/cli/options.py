"""The flags that every command shares, and the one place where failures become exit statuses."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import typer

from dbstar.core.errors import Cancelled, DbstarError, LimitExceeded

JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
AsOfFlag = Annotated[str | None, typer.Option(metavar="DATE", help="Take this as today (YYYY-MM-DD).")]
MODEL_HELP = "A model at OPENAI_BASE_URL. Without one, the built-in planner answers."


def _flag(kind: Any, help_text: str, metavar: str) -> Any:
    return Annotated[kind, typer.Option(help=help_text, metavar=metavar, rich_help_panel="Source and model")]


SHARED_FLAGS = {
    "data": _flag(list[Path] | None, "A .duckdb file, data file, document or folder. Repeatable.", "PATH"),
    "project_dir": _flag(Path | None, "A dbt project.", "DIR"),
    "profiles_dir": _flag(Path | None, "The folder of dbt's profiles.yml.", "DIR"),
    "target": _flag(str | None, "The dbt target.", "NAME"),
    "manifest": _flag(Path | None, "dbt's manifest.json, to use with no dbt run or profile.", "PATH"),
    "connection": _flag(str | None, "A connection in Snowflake's connections.toml.", "NAME"),
    "model": _flag(str | None, MODEL_HELP, "NAME"),
}
# Settings that only some commands offer as flags.
_SETTING_FLAGS = ("critic_model", "language")
_LIMIT_FLAGS = {"max_rows": "rows", "max_rounds": "rounds"}


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn an expected failure into one sentence and an exit status."""
    try:
        yield
    except (DbstarError, LimitExceeded) as error:
        typer.echo(f"dbstar: {error}", err=True)
        raise typer.Exit(2 if isinstance(error, DbstarError) else 1) from None
    except BrokenPipeError:
        # The reader has left, as `head` does; Typer ends the command quietly.
        raise
    except OSError as error:
        place = f"{error.filename} can't be used" if error.filename else "Reading or writing failed"
        advice = "check the path, its permissions and the free space"
        typer.echo(f"dbstar: {place} ({error.strerror or error}); {advice}.", err=True)
        raise typer.Exit(2) from None
    except (KeyboardInterrupt, Cancelled):
        typer.echo("dbstar: cancelled.", err=True)
        raise typer.Exit(1) from None


def agent_command(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the source and model flags, and call it with the `agent` that they describe.

    Only the other parameters' annotations are evaluated, so `Agent` needn't be imported to declare one.
    """
    signature = inspect.signature(command)
    command.__annotations__.pop("agent", None)
    hints = get_type_hints(command, include_extras=True)
    own = [
        parameter.replace(annotation=hints[name], kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in signature.parameters.items()
        if name != "agent"
    ]
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in SHARED_FLAGS.items()
        if name not in hints
    ]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        from dbstar.agent import Agent

        flags = {parameter.name: arguments.pop(parameter.name) for parameter in shared}
        flags |= {name: arguments[name] for name in _SETTING_FLAGS if name in arguments}
        limits = {limit: arguments[name] for name, limit in _LIMIT_FLAGS.items() if arguments.get(name)}
        flags |= {"limits": limits} if limits else {}
        with plain_errors(), Agent(**flags) as agent:
            command(agent=agent, **arguments)

    run.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared)}
    return run
