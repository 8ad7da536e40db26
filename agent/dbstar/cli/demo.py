"""`dbstar demo`: build the example project and ask it a question."""

from __future__ import annotations

import datetime as dt
import shlex
from pathlib import Path
from typing import Annotated

import typer

from dbstar.cli.options import MODEL_HELP, AsOfFlag, JsonFlag, plain_errors
from dbstar.core.errors import DbstarError


def register(app: typer.Typer) -> None:
    app.command()(demo)


def demo(
    directory: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="Where the project and its database stay.")
    ] = Path("dbstar-demo"),
    as_json: JsonFlag = False,
    as_of: AsOfFlag = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help=MODEL_HELP)] = None,
) -> None:
    """Build an example dbt project on synthetic data, and ask it a question. Needs no account or model."""
    from dbstar.agent import Agent
    from dbstar.cli import output

    directory = directory.expanduser()
    with plain_errors():
        day = _last_day(as_of) if as_of else None
        built = Agent.build_demo(directory, as_of=day, progress=output.show_progress)
        if not as_json:
            output.out.print(output.plain(f"\n{built.question}", "bold cyan"), soft_wrap=True)
        with Agent(**built.source, model=model) as agent:
            answer = agent.ask(built.question, as_of=built.as_of, on_event=output.show_event)
    if as_json:
        output.print_json(answer)
    else:
        output.show_answer(answer)
    console = output.err if as_json else output.out
    console.print("\nThe data is synthetic, and its institutions are fictional. Try these next:")
    flags = ["--project-dir", str(directory), *(["--as-of", built.as_of.isoformat()] if as_of else [])]
    for question in built.follow_ups:
        console.print(output.plain("  " + shlex.join(["dbstar", "ask", *flags, question])), soft_wrap=True)
    raise typer.Exit(0 if answer.status == "verified" else 1)


def _last_day(text: str) -> dt.date:
    try:
        day = dt.date.fromisoformat(text)
        if day.year >= 1900:
            return day
    except ValueError:
        pass
    raise DbstarError(f"--as-of must be a date from 1900 on, written as YYYY-MM-DD, not {text!r}.")
