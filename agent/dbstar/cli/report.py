"""The `report` command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dbstar.cli.options import AsOfFlag, JsonFlag, agent_command
from dbstar.core.errors import DbstarError

if TYPE_CHECKING:
    from dbstar import Agent
    from dbstar.agent.results import Report
    from dbstar.core.events import Event


def register(app: typer.Typer) -> None:
    app.command()(report)


@agent_command
def report(
    agent: Agent,
    topic: Annotated[
        str | None, typer.Argument(help="In plain English; with --measure or --saved, the title.")
    ] = None,
    measure: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="A measure to report on. Repeatable.")
    ] = None,
    saved: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A saved question to include. Repeatable.")
    ] = None,
    currency: Annotated[
        str | None, typer.Option(metavar="CODE", help="Such as EUR, where the data doesn't state one.")
    ] = None,
    as_of: AsOfFlag = None,
    output: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Also write .html or .md. Repeatable.")
    ] = None,
    show: Annotated[str | None, typer.Option(metavar="ID", help="Open a kept report, or `last`.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="List the kept reports.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Report on a topic: a summary, charts and caveats, with every number linked to its cell and SQL."""
    from dbstar.cli import output as terminal

    if (topic is not None or bool(measure or saved)) + (show is not None) + listing != 1:
        raise DbstarError('Give one of a topic, --show or --list, as in: dbstar report "revenue".')
    if listing:
        _list(agent, as_json)
        return
    for path in output or []:
        from dbstar.agent.results import Report

        Report.check_path(path)
    made = (
        agent.report(
            topic or "",
            measures=measure or (),
            saved=saved or (),
            currency=currency,
            as_of=as_of,
            on_event=_progress,
        )
        if show is None
        else agent.open_report(show)
    )
    try:
        if as_json:
            terminal.print_json(made)
        else:
            _show(agent, made)
    finally:
        # A reader such as `head` may close the pipe early.
        for path in output or []:
            made.write(path)
            terminal.show_progress(f"Wrote {path} ({made.status}).")
    raise typer.Exit(0 if made.status == "verified" else 1)


def _progress(event: Event) -> None:
    from dbstar.cli.output import show_event

    # The steps of questions that run side by side would be unreadable; the run log has them.
    if event.kind in ("progress", "checked"):
        show_event(event)


def _list(agent: Agent, as_json: bool) -> None:
    from dbstar.cli import output as terminal

    reports = agent.reports()
    if as_json:
        terminal.print_json(reports)
    elif reports:
        rows = [
            [each.report_id, each.created_at, each.topic, f"{each.status} ({each.basis})"] for each in reports
        ]
        terminal.show_table(["report", "made", "topic", "status"], rows)
    else:
        terminal.show_progress("There are no reports yet.")


def _show(agent: Agent, made: Report) -> None:
    from dbstar.cli.output import cost, out, plain

    status = plain(
        made.status.replace("_", " ").upper(), f"bold {'green' if made.status == 'verified' else 'yellow'}"
    )
    out.print(plain("\n") + status + plain(f" ({made.basis})", "not bold default"), soft_wrap=True)
    page = agent.report_path(made.report_id)
    parts = {
        "Summary": [statement.text for statement in made.summary],
        "How the topic was read": made.reading.splitlines(),
        "Caveats": made.main_caveats,
        "Not established": [f"{gap.question}: {gap.reason}" for gap in made.not_established],
        "Other topics to try": made.choices,
        "The whole report": [str(page), str(page.with_suffix(".md"))] if page else [],
    }
    for title, lines in parts.items():
        if lines:
            out.print(plain(f"\n{title}", "bold"))
        for line in lines:
            out.print(plain(f"  {line}"), soft_wrap=True)
    out.print(plain(f"\nReport {made.report_id} ({made.answered_by}): {cost(made.usage)}", "dim"))
