"""The commands that read the run log: `history`, `show` and `prune`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from dbstar.cli.options import JsonFlag, agent_command

if TYPE_CHECKING:
    from dbstar import Agent


def register(app: typer.Typer) -> None:
    for command in (history, show, prune):
        app.command()(command)


@agent_command
def history(
    agent: Agent,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="How many runs to list.")] = 20,
    saved: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this saved question's runs.")
    ] = None,
    search: Annotated[str, typer.Option(metavar="WORDS", help="In the question, answer or status.")] = "",
    since: Annotated[str | None, typer.Option(metavar="DATE", help="From this day on.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Up to this day.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the latest runs."""
    from dbstar.cli.output import out, plain, print_json, show_table

    runs = agent.history(limit=limit, saved_name=saved, search=search, since=since, until=until)
    if as_json:
        print_json(runs)
    elif runs:
        rows = [
            [run.run_id, run.started_at[:16].replace("T", " "), run.question[:100], run.status, run.basis]
            for run in runs
        ]
        show_table(["run", "started (UTC)", "question", "status", "basis"], rows)
    elif search or since or until:
        out.print("No run matches.")
    elif saved:
        out.print(plain(f"No saved question named {saved} has run yet; `dbstar run` lists the names."))
    else:
        out.print("There are no runs yet; start with `dbstar ask`.")


@agent_command
def show(
    agent: Agent,
    run_id: Annotated[str, typer.Argument(help="A run's id, the start of it, or `last`.")],
    log: Annotated[bool, typer.Option("--log", help="Every event, with what was sent to the model.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show a run's answer again, or its whole log."""
    from dbstar.cli.output import out, plain, print_json, show_answer

    if not log:
        (print_json if as_json else show_answer)(agent.show(run_id))
        return
    events = agent.events(run_id)
    if as_json:
        print_json(events)
        return
    for event in events:
        out.print(plain(f"[{event.kind}] {event.message}", "bold"), soft_wrap=True)
        texts = [
            f"--- {message['role']} ---\n{message['content']}" for message in event.data.get("messages", [])
        ]
        texts += [
            f"--- {key} ---\n{event.data[key]}" for key in ("reply", "code", "sql") if key in event.data
        ]
        for text in texts:
            out.print(plain(text), soft_wrap=True)


@agent_command
def prune(
    agent: Agent,
    older_than: Annotated[float, typer.Option(min=0, metavar="DAYS", help="Delete runs older than this.")],
    as_json: JsonFlag = False,
) -> None:
    """Delete old runs from the log. Each saved question keeps its latest answer."""
    from dbstar.cli.output import out, print_json

    deleted = agent.prune(older_than_days=older_than)
    if as_json:
        print_json({"deleted": deleted})
    else:
        out.print(f"Deleted {deleted:,} run{'s' * (deleted != 1)}.")
