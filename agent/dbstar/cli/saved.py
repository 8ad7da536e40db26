"""The commands for saved questions: `save`, `run`, `schedule`, `export` and `glossary`."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dbstar.cli.options import AsOfFlag, JsonFlag, agent_command
from dbstar.core.errors import DbstarError

if TYPE_CHECKING:
    from dbstar import Agent, Answer, Event
    from dbstar.agent.results import Repair

Name = Annotated[str, typer.Argument(help="The saved question's name, which is its file's.")]


def register(app: typer.Typer) -> None:
    for command in (save, run, schedule, export, glossary):
        app.command()(command)


def _text(metavar: str, help_text: str) -> Any:
    return typer.Option(metavar=metavar, help=help_text)


ScheduleFlag = Annotated[str | None, _text("CRON", 'When it is due, such as "0 7 * * 1-5".')]
TimezoneFlag = Annotated[str | None, _text("ZONE", "Of the schedule, and of its today.")]
AlertFlag = Annotated[
    list[str] | None,
    _text(
        "WHEN",
        '"total > 1000", "total falls by 10%", "changed", "unverified", or "always" to send every answer.'
        " Repeatable.",
    ),
]
WebhookEnvFlag = Annotated[str | None, _text("VARIABLE", "Holds the URL that alerts go to.")]
WebhookFlag = Annotated[str | None, _text("URL", "The URL itself, which is written in the file.")]


def read_webhook(url: str | None, variable: str | None) -> str | None:
    from dbstar.cli.output import show_progress

    if url and variable:
        raise DbstarError("Give --webhook or --webhook-env, not both.")
    if url and not url.startswith("$"):
        show_progress("The webhook's URL is a secret; keep this file out of git, or use --webhook-env.")
    return f"${variable.removeprefix('$')}" if variable else url


@agent_command
def save(
    agent: Agent,
    run_id: Annotated[str, typer.Argument(help="A verified run's id, the start of it, or `last`.")],
    name: Name,
    schedule: ScheduleFlag = None,
    timezone: TimezoneFlag = None,
    alert: AlertFlag = None,
    webhook_env: WebhookEnvFlag = None,
    webhook: WebhookFlag = None,
    question: Annotated[str | None, _text("TEXT", "Save it under these words.")] = None,
    keep_dates: Annotated[bool, typer.Option("--keep-dates", help="Accept dates fixed in the SQL.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace a saved question of this name.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Save a verified run, to be run again with no model."""
    from dbstar.cli.output import print_json, show_progress

    saved = agent.save(
        run_id,
        name,
        schedule=schedule,
        timezone=timezone,
        alerts=alert or [],
        webhook=read_webhook(webhook, webhook_env),
        question=question,
        keep_dates=keep_dates,
        replace=force,
    )
    if as_json:
        print_json(saved)
        return
    say(f"Saved {saved.path}; run it with `dbstar run {name}`.")
    if saved.next_run:
        say(f"It is next due at {saved.next_run}, for `dbstar run --due` or `dbstar schedule`.")
    for problem in dict.fromkeys(each.problem for each in agent.saved_status(name).alerts if each.problem):
        show_progress(f"Its alerts can't be sent from here. {problem}")


@agent_command
def run(
    agent: Agent,
    name: Annotated[str | None, typer.Argument(help="A saved question. With none, they are listed.")] = None,
    due: Annotated[bool, typer.Option("--due", help="Run every question whose slot has come.")] = False,
    as_of: AsOfFlag = None,
    alerts: Annotated[
        bool | None, typer.Option("--alerts/--no-alerts", help="On, except for a backfill by --as-of.")
    ] = None,
    waive: Annotated[
        list[str] | None, _text("CHECK=REASON", "Accept a check's warnings in this run.")
    ] = None,
    repair: Annotated[bool, typer.Option("--repair", help="Propose a patch if it isn't verified.")] = False,
    apply: Annotated[bool, typer.Option("--apply", help="With --repair, write the patch.")] = False,
    output: Annotated[Path | None, _text("FILE", "Write .csv, .parquet or .xlsx.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run a saved question, or all that are due, with no model."""
    from dbstar.answer.table_files import check_output_path
    from dbstar.cli import output as terminal
    from dbstar.cli.ask import read_waivers

    if name is None and (waive or repair or output or alerts is False or (as_of and not due)):
        raise DbstarError("Those options need a saved question's name; `dbstar run` lists the names.")
    if (name is not None and due) or (apply and not repair) or (repair and (waive or output)):
        raise DbstarError("Give a name or --due; --apply goes with --repair, and --waive and --output don't.")
    if name is None:
        raise typer.Exit(0 if (_run_due(agent, as_of, as_json) if due else list_saved(agent, as_json)) else 1)
    if repair:
        raise typer.Exit(
            0 if _repair(agent.repair(name, as_of=as_of, on_event=terminal.show_event), apply, as_json) else 1
        )
    if output:
        check_output_path(output)
    waivers = read_waivers(waive or [])
    answer = agent.run(name, as_of=as_of, alerts=alerts, waive=waivers, on_event=terminal.show_event)
    (terminal.print_json if as_json else terminal.show_answer)(answer)
    if output and answer.sql:
        answer.write(output)
        terminal.show_progress(
            f"Wrote {output} ({answer.status}): {len(answer.rows):,} of {answer.row_count:,} rows."
        )
    raise typer.Exit(0 if answer.status == "verified" else 1)


def say(text: str, style: str = "") -> None:
    from dbstar.cli.output import out, plain

    out.print(plain(text, style), soft_wrap=True)


def list_saved(agent: Agent, as_json: bool) -> bool:
    from dbstar.cli.output import print_json, show_table

    listed = agent.saved()
    if as_json:
        print_json(listed)
        return not any(summary.problem for summary in listed)
    if rows := [
        [s.name, s.question[:100], s.schedule or "", "paused" if s.paused else s.next_run or ""]
        for s in listed
        if not s.problem
    ]:
        show_table(["name", "question", "schedule", "next due"], rows)
    elif not listed:
        say("There are no saved questions yet; after a verified answer, use `dbstar save last NAME`.")
    for summary in listed:
        if summary.problem:
            say(summary.problem, "red")
    return not any(summary.problem for summary in listed)


def _show_scheduler_event(event: Event) -> None:
    from dbstar.cli.output import show_progress

    if event.kind == "progress":
        show_progress(event.message)


def _run_due(agent: Agent, as_of: str | None, as_json: bool) -> bool:
    """Answers are printed as they come, so that memory doesn't grow with their number."""
    from dbstar.cli.output import show_progress

    due = agent.due(as_of=as_of, on_event=_show_scheduler_event)
    statuses = _print_json_list(due) if as_json else [*map(_show_briefly, due)]
    if not statuses:
        show_progress("Nothing is due.")
    return not due.has_problems and set(statuses) <= {"verified"}


def _print_json_list(answers: Iterable[Answer]) -> list[str]:
    from dbstar.cli.output import print_json

    statuses: list[str] = []
    for answer in answers:
        sys.stdout.write("," if statuses else "[\n")
        print_json(answer)
        statuses.append(answer.status)
    print("]" if statuses else "[]", flush=True)
    return statuses


def _show_briefly(answer: Answer) -> str:
    from dbstar.cli.output import show_findings

    style = "bold green" if answer.status == "verified" else "bold yellow"
    say(f"{answer.saved_name}: {answer.status.upper()} ({answer.basis}), run {answer.run_id}", style)
    for line in (answer.text, *answer.changes):
        say(f"  {line}")
    show_findings((finding for finding in answer.findings if finding.blocks), evidence=False)
    return answer.status


def _repair(repair: Repair, apply: bool, as_json: bool) -> bool:
    from dbstar.cli import output as terminal

    if as_json:
        terminal.print_json(repair)
    else:
        terminal.show_answer(repair.answer)
        say("\nRepair", "bold")
        for line in repair.explanation:
            say(f"  {line}")
        if repair.proposed:
            say(f"  It would answer: {repair.proposed.text}\n")
            for line in repair.patch.splitlines():
                say(line, {"+": "green", "-": "red"}.get(line[:1], ""))
    if repair.edits and apply:
        repair.apply()
        terminal.show_progress(f"Wrote {repair.edits[0].path}.")
        return True
    if repair.edits:
        terminal.show_progress("Nothing was changed; add --apply to write it.")
    return repair.answer.status == "verified"


@agent_command
def schedule(agent: Agent, as_json: JsonFlag = False) -> None:
    """Stay up, and run saved questions as they fall due. --json prints an answer a line."""
    from dbstar.cli.output import show_progress
    from dbstar.core.jsonable import dumps

    def show(answer: Answer) -> None:
        if as_json:
            print(dumps(answer).encode(errors="backslashreplace").decode(), flush=True)
        else:
            _show_briefly(answer)

    count = sum(bool(summary.schedule) for summary in agent.saved())
    show_progress(f"Watching {count} scheduled question{'s' * (count != 1)}; Ctrl-C stops.")
    agent.schedule(show, show_progress)
    show_progress("Stopped.")


@agent_command
def export(
    agent: Agent,
    name: Name,
    to: Annotated[str, _text("dbt|task", "A dbt model with an exposure, or a Snowflake Task.")] = "dbt",
    output: Annotated[Path | None, _text("DIR", "Write the files here.")] = None,
    warehouse: Annotated[str | None, _text("NAME", "The task's warehouse; else it is serverless.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that differ.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Add a saved question to the dbt project as a model, or print the DDL of a Snowflake Task."""
    from dbstar.cli.output import print_json, show_progress

    exported = agent.export(name, to=to, warehouse=warehouse)
    folder = output or (agent.settings.project_dir if to == "dbt" else None)
    files = exported.write(folder, replace=force) if folder else []
    if as_json:
        print_json(exported)
    elif files:
        say("\n".join(f"Wrote {path}" for path in files))
    else:
        for relative, text in exported.files.items():
            show_progress(relative)
            # Piped SQL must be exact, tabs and all.
            say(text) if sys.stdout.isatty() else print(text)
    for note in exported.notes:
        show_progress(note)


@agent_command
def glossary(
    agent: Agent,
    term: Annotated[
        str | None, typer.Argument(help="A term to define; with --wrong, the correction.")
    ] = None,
    meaning: Annotated[str | None, typer.Argument(help="What it means, in plain English.")] = None,
    wrong: Annotated[str | None, _text("RUN_ID", "Mark this run's answer wrong, or `last`.")] = None,
    undo: Annotated[str | None, _text("RUN_ID", "Take back this run's corrections.")] = None,
    remove: Annotated[str | None, _text("TERM", "Remove a term.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the glossary, define or remove a term, or correct an answer."""
    from dbstar.cli.output import print_json, show_progress

    if (undo or remove) and (wrong or term is not None or (undo and remove)):
        raise DbstarError("--undo and --remove each go alone.")
    if undo:
        show_progress(f"Run {agent.undo_correction(undo).run_id} is no longer marked wrong.")
    elif remove:
        agent.forget(remove)
    elif wrong and term is not None and meaning is None:
        marked = agent.correct(wrong, term)
        notes = [f.message for f in marked.findings if (f.check, f.severity) == ("correction", "note")]
        show_progress(" ".join([f"Run {marked.run_id} is marked wrong.", *notes]))
    elif not wrong and term is not None and meaning is not None:
        agent.define(term, meaning)
    elif wrong or term is not None:
        raise DbstarError(
            'Write `dbstar glossary TERM "meaning"`, or `dbstar glossary --wrong RUN_ID "correction"`.'
        )
    entries = agent.glossary()
    if as_json:
        print_json(entries)
    else:
        lines = [*map(str, entries.terms), *map(str, entries.corrections)]
        say("\n".join(lines) or 'The glossary is empty; add to it with `dbstar glossary TERM "meaning"`.')
