"""The `dbt write` command."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from dbstar.cli.dbt_output import show_checks, show_diffs, show_findings, show_outcome
from dbstar.cli.options import JsonFlag, agent_command

if TYPE_CHECKING:
    from dbstar import Agent


@agent_command
def write(
    agent: Agent,
    request: Annotated[str, typer.Argument(help="What to create or change, in plain English.")],
    apply: Annotated[bool, typer.Option("--apply", help="Write the patch, if it is verified.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Create or change models, with tests and descriptions, as a checked patch. Exits 1 unless written."""
    from dbstar.cli.output import out, plain, print_json, show_event

    result = agent.dbt_write(request, apply=apply, on_event=show_event)
    if as_json:
        print_json(result)
    else:
        if result.reading:
            out.print(plain(f"Read as: {result.reading}\n"), soft_wrap=True)
        show_diffs("Data diff, against the project as it is", result.diffs)
        show_findings(result.findings)
        show_checks(result.checks)
        show_outcome(result)
    raise typer.Exit(0 if result.succeeded else 1)
