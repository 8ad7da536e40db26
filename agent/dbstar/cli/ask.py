"""The `ask` command."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dbstar.cli.options import AsOfFlag, JsonFlag, agent_command
from dbstar.core.errors import ChartError, DbstarError
from dbstar_profiling.words import counted

if TYPE_CHECKING:
    from dbstar import Agent


def register(app: typer.Typer) -> None:
    app.command()(ask)


@agent_command
def ask(
    agent: Agent,
    question: Annotated[str, typer.Argument(help="In plain English.")] = "",
    spec: Annotated[str | None, typer.Option(metavar="JSON", help="Ask a typed question instead.")] = None,
    as_of: AsOfFlag = None,
    guidelines: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Format and rounding of the answer.")
    ] = None,
    follow: Annotated[
        str | None, typer.Option(metavar="RUN_ID", help="Follow on from a run, or `last`.")
    ] = None,
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Three derivations must agree, instead of two.")
    ] = False,
    quick: Annotated[bool, typer.Option("--quick", help="Derive the answer only once.")] = False,
    keep: Annotated[
        bool, typer.Option("--keep", help="Keep the reading that you choose in the glossary.")
    ] = False,
    waive: Annotated[
        list[str] | None, typer.Option(metavar="CHECK=REASON", help="Accept a check's warnings. Repeatable.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write .csv, .parquet or .xlsx.")
    ] = None,
    chart: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw .svg, .png or .html.")] = None,
    max_rows: Annotated[int | None, typer.Option(min=1, metavar="N", help="The most rows to fetch.")] = None,
    max_rounds: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The most rounds to try.")
    ] = None,
    language: Annotated[
        str | None, typer.Option(metavar="sql|snowpark", help="What the Coder writes.")
    ] = None,
    critic_model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Another model for the second derivation and the critics."),
    ] = None,
    show_prompt: Annotated[
        bool, typer.Option("--show-prompt", help="Print the first request, unsent.")
    ] = False,
    details: Annotated[
        bool, typer.Option("--details", help="Also show the SQL, the citations and every check.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Answer a question, with every number cited and checked."""
    from dbstar.answer.table_files import check_output_path
    from dbstar.cli import output as terminal

    if show_prompt:
        _show_prompt(agent.first_prompt(question, as_of=as_of, guidelines=guidelines, follow=follow), as_json)
        return
    if output:
        check_output_path(output)
    if chart:
        from dbstar.present import charts

        charts.check_chart_path(chart)
    waivers = read_waivers(waive or [])
    while True:
        with terminal.passing_events(details) as on_event:
            answer = agent.ask(
                question,
                as_of=as_of,
                guidelines=guidelines,
                follow=follow,
                thorough=thorough,
                quick=quick,
                keep=keep,
                waive=waivers,
                spec=spec,
                on_event=on_event,
            )
        if as_json:
            terminal.print_json(answer)
            break
        terminal.show_answer(answer, details)
        if not (answer.choices and sys.stdin.isatty() and sys.stdout.isatty()):
            break
        reply = typer.prompt(
            "\nChoose a number, or say what you mean (Enter to stop)", "", show_default=False
        ).strip()
        if not reply:
            break
        question, follow = reply, answer.run_id
    if output and answer.sql:
        answer.write(output)
        rows = counted(len(answer.rows), "row")
        cut = f" of {answer.row_count:,}; raise --max-rows for the rest" if answer.truncated else ""
        terminal.show_progress(f"Wrote {output} ({answer.status}): {rows}{cut}.")
    if chart:
        unsuited = f"No chart suits this result, so {chart} wasn't written; a chart needs figures by group."
        try:
            terminal.show_progress(f"Wrote {chart}." if charts.write_chart(answer, chart) else unsuited)
        except ChartError as error:
            terminal.show_progress(str(error))
    raise typer.Exit(0 if answer.status == "verified" else 1)


def read_waivers(given: list[str]) -> dict[str, str]:
    waivers = {check.strip(): reason.strip() for check, _, reason in (item.partition("=") for item in given)}
    if not all(waivers.values()):
        raise DbstarError('A waiver needs its reason; write --waive CHECK="why this is intended".')
    return waivers


def _show_prompt(messages: list[dict[str, str]], as_json: bool) -> None:
    from dbstar.cli.output import out, plain, print_json

    if as_json:
        print_json({"messages": messages})
        return
    for message in messages:
        out.print(plain(f"--- {message['role']} ---\n{message['content']}"), soft_wrap=True)
