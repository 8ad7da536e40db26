"""`dbstar find`: the tables that bear on a question."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from dbstar.cli.options import JsonFlag, agent_command

if TYPE_CHECKING:
    from dbstar.agent import Agent


def register(app: typer.Typer) -> None:
    app.command()(find)


@agent_command
def find(
    agent: Agent,
    question: Annotated[str, typer.Argument(help="A question, or a few words.")],
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many tables to list.")] = 10,
    json: JsonFlag = False,
) -> None:
    """List the tables that bear on a question, best first. No table is scanned."""
    from dbstar.cli import output

    found = agent.find(question, top=top)
    if json:
        output.print_json(found)
    elif not found.tables:
        output.out.print("No table's name, columns or descriptions match. `dbstar profile` lists them all.")
    else:
        has_members = any(len(match.members) > 1 for match in found.tables)
        columns = ["table", "score", "members"][: 3 if has_members else 2]
        rows = [
            [match.family or match.name, f"{match.score:.2f}", _members(match.members)]
            for match in found.tables
        ]
        output.show_table(columns, [row[: len(columns)] for row in rows])


def _members(members: list[str]) -> str:
    return f"{len(members):,}, from {members[0]} to {members[-1]}" if len(members) > 1 else ""
