"""`dbstar saved`: looking at saved questions, and changing them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from dbstar.cli.options import JsonFlag, agent_command
from dbstar.cli.saved import (
    AlertFlag,
    Name,
    ScheduleFlag,
    TimezoneFlag,
    WebhookEnvFlag,
    WebhookFlag,
    list_saved,
    read_webhook,
    say,
)
from dbstar.core.errors import DbstarError

if TYPE_CHECKING:
    from dbstar import Agent
    from dbstar.agent.results import SavedStatus


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="Look at saved questions and reports, and change them.")
    group.command("list")(list_all)
    for command in (show, edit, pause, resume, rename, remove, accept, test):
        group.command()(command)
    app.add_typer(group, name="saved")


@agent_command
def list_all(agent: Agent, as_json: JsonFlag = False) -> None:
    """List them, with when each is next due."""
    raise typer.Exit(0 if list_saved(agent, as_json) else 1)


@agent_command
def show(agent: Agent, name: Name, as_json: JsonFlag = False) -> None:
    """Its latest figure, any doubt, its schedule, and whether its alerts get through."""
    _show(agent.saved_status(name), as_json)


@agent_command
def edit(
    agent: Agent,
    name: Name,
    schedule: ScheduleFlag = None,
    no_schedule: Annotated[bool, typer.Option("--no-schedule", help="Run it only when asked.")] = False,
    timezone: TimezoneFlag = None,
    alert: AlertFlag = None,
    no_alerts: Annotated[bool, typer.Option("--no-alerts", help="Remove every alert.")] = False,
    webhook_env: WebhookEnvFlag = None,
    webhook: WebhookFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Change its schedule or alerts. What isn't given stays; the alerts given replace the old."""
    if (no_schedule and schedule) or (no_alerts and alert):
        raise DbstarError("Give --schedule or --no-schedule, and --alert or --no-alerts, not both.")
    status = agent.edit(
        name,
        schedule="" if no_schedule else schedule,
        timezone=timezone,
        alerts=[] if no_alerts else alert or None,
        webhook=read_webhook(webhook, webhook_env),
    )
    _show(status, as_json)


@agent_command
def pause(agent: Agent, name: Name, as_json: JsonFlag = False) -> None:
    """Stop its schedule, and keep its settings."""
    _show(agent.edit(name, paused=True), as_json)


@agent_command
def resume(agent: Agent, name: Name, as_json: JsonFlag = False) -> None:
    """Start its schedule again, from the next slot."""
    _show(agent.edit(name, paused=False), as_json)


@agent_command
def rename(
    agent: Agent,
    name: Name,
    new_name: Annotated[str, typer.Argument(help="Its new name.")],
    as_json: JsonFlag = False,
) -> None:
    """Rename it. Its history, baseline and alerts go with it."""
    _show(agent.rename(name, new_name), as_json)


@agent_command
def remove(agent: Agent, name: Name, as_json: JsonFlag = False) -> None:
    """Delete its file and any unsent alert. Its runs stay in the history."""
    from dbstar.cli.output import print_json

    agent.remove(name)
    print_json({"removed": name}) if as_json else say(f"Removed {name}.")


@agent_command
def accept(
    agent: Agent,
    name: Name,
    reason: Annotated[str, typer.Argument(help="Why the change is real. It is kept in the file.")],
    as_json: JsonFlag = False,
) -> None:
    """Accept the change in the data that its latest run found, and run it again."""
    from dbstar.cli import output

    answer = agent.accept(name, reason, on_event=output.show_event)
    (output.print_json if as_json else output.show_answer)(answer)
    raise typer.Exit(0 if answer.status == "verified" else 1)


@agent_command
def test(
    agent: Agent,
    name: Name,
    alert: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the Nth alert.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Send a test message for each of its alerts."""
    from dbstar.cli.output import print_json

    tests = agent.test_alerts(name, alert)
    if as_json:
        print_json(tests)
    for each in [] if as_json else tests:
        say(f"{each.when}: {each.problem or f'sent to {each.destination}.'}", "red" if each.problem else "")
    raise typer.Exit(1 if any(each.problem for each in tests) else 0)


def _show(status: SavedStatus, as_json: bool) -> None:
    from dbstar.cli.output import print_json

    if as_json:
        print_json(status)
        return
    say(f"{status.name}: {status.question}", "bold")
    if status.problem:
        say(status.problem, "red")
        return
    if status.trend:
        point = status.trend[0]
        style = "bold green" if point.run.status == "verified" else "bold yellow"
        say(
            f"{point.run.status.upper()} as of {point.as_of} ({point.run.basis}), run {point.run.run_id}",
            style,
        )
        say(f"  {point.label}: {point.figure}. {status.change}" if point.figure else f"  {point.run.text}")
    for doubt in status.doubts:
        say(f"  {doubt}", "yellow")
    due = "paused" if status.paused else f"next due {status.next_run}"
    say(f"Schedule: {status.schedule} ({status.timezone}), {due}" if status.schedule else "Not scheduled")
    if status.baseline_since:
        say(f"Baseline: as of {status.baseline_since}. {status.baseline_reason}")
    for alert in status.alerts:
        sent = f"last sent {alert.last_sent}" if alert.last_sent else "none sent yet"
        waiting = f", {alert.unsent} waiting" if alert.unsent else ""
        say(f"Alert {alert.number or '(implied)'}: {alert.when}, to {alert.destination}; {sent}{waiting}")
        if alert.problem:
            say(f"  {alert.problem}", "red")
