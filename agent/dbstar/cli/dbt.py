"""The `dbt` commands."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dbstar.cli.dbt_fix import fix
from dbstar.cli.dbt_output import (
    ExcludeFlag,
    MarkdownFlag,
    Models,
    SelectFlag,
    refuse_two_formats,
    show_findings,
    show_patch,
)
from dbstar.cli.dbt_review import diff, impact
from dbstar.cli.dbt_write import write
from dbstar.cli.options import JsonFlag, agent_command

if TYPE_CHECKING:
    from collections.abc import Sequence

    from dbstar import Agent
    from dbstar.agent.results import Audit, GeneratedTests, ModelCheck


def register(app: typer.Typer) -> None:
    group = typer.Typer(
        no_args_is_help=True, help="Review, write, fix, audit and test a dbt project's models."
    )
    for command in (diff, impact, write, fix, audit, generate_tests):
        group.command()(command)
    app.add_typer(group, name="dbt")


@agent_command
def audit(
    agent: Agent,
    models: Models = None,
    select: SelectFlag = None,
    exclude: ExcludeFlag = None,
    everything: Annotated[bool, typer.Option("--all", help="List each finding apart, however many.")] = False,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Findings in this file don't count.")
    ] = None,
    update_baseline: Annotated[
        bool, typer.Option("--update-baseline", help="Write today's findings to the baseline.")
    ] = False,
    markdown: MarkdownFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Probe each model's SQL, and compare the project's claims with the data. Exits 1 unless clean."""
    from dbstar.cli.output import print_json, show_event

    refuse_two_formats(markdown, as_json)
    report = agent.dbt_audit(
        [*(models or []), *(select or [])],
        exclude=exclude,
        everything=everything,
        baseline=baseline,
        update_baseline=update_baseline,
        on_event=show_event,
    )
    if as_json:
        print_json(report)
    elif markdown:
        typer.echo(report.to_markdown(), nl=False)
    else:
        _show_audit(report)
    raise typer.Exit(0 if report.clean else 1)


@agent_command
def generate_tests(
    agent: Agent,
    models: Models = None,
    select: SelectFlag = None,
    exclude: ExcludeFlag = None,
    apply: Annotated[bool, typer.Option("--apply", help="Write the tests into the project's YAML.")] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Every test that holds and is likely meant, at every layer.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Propose the tests that hold on every row and are worth merging, as a diff for `git apply`."""
    from dbstar.cli.output import print_json, show_event

    selectors = [*(models or []), *(select or [])]
    generated = agent.dbt_generate_tests(
        selectors, exclude=exclude, apply=apply, everything=everything, on_event=show_event
    )
    if as_json:
        print_json(generated)
    else:
        _show_proposals(generated)
    raise typer.Exit(0 if generated.status == "done" else 1)


def _show_audit(report: Audit) -> None:
    from dbstar.cli.output import out, plain, show_table

    style = "bold green" if report.clean else "bold yellow"
    verdict = plain(f"{report.status.upper()}. {report.summary}", style)
    if report.findings:
        out.print(verdict + plain("\n"), soft_wrap=True)
        show_table(report.OVERVIEW_HEADINGS, report.overview())
        out.print()
    show_findings(report.findings)
    _show_not_checked(report.not_checked)
    out.print(verdict, soft_wrap=True)


def _show_proposals(generated: GeneratedTests) -> None:
    from dbstar.cli.output import err, out, plain
    from dbstar_profiling.words import counted

    # git apply skips whatever comes before the first file, so the reasons can share the output.
    for model in dict.fromkeys(test.model for test in generated.tests):
        out.print(plain(model, "bold"), soft_wrap=True)
        for test in generated.tests:
            if test.model == model:
                out.print(plain(f"  {test.test} on {', '.join(test.columns)}: {test.reason}"), soft_wrap=True)
        out.print()
    if generated.findings:
        out.print(plain("Data problems: these nearly hold, so they are not proposed.\n", "bold"))
        show_findings(generated.findings)
    _show_not_checked(generated.not_checked)
    show_patch(generated.patch)
    tests, files = len(generated.tests), counted(len({test.file for test in generated.tests}), "file")
    if not tests:
        summary = "No test to add"
    elif generated.applied:
        summary = f"Added {counted(tests, 'test')} to {files}"
    else:
        summary = f"Proposed {counted(tests, 'test')} for {files} (--apply writes them)"
    unchecked = f"; {len(generated.not_checked)} not checked" if generated.not_checked else ""
    problems = counted(len(generated.findings), "data problem")
    more = f" --all gives {generated.left_out:,} more." if generated.left_out else ""
    err.print(plain(f"{summary}; {problems}{unchecked}.{more}", "bold"), soft_wrap=True)


def _show_not_checked(checks: Sequence[ModelCheck]) -> None:
    from dbstar.cli.output import out, plain

    for check in checks:
        detail = plain(f"{check.model} ({check.name}). {check.detail}")
        out.print(plain("").append("Not checked: ", "bold yellow") + detail, soft_wrap=True)
    if checks:
        out.print()
