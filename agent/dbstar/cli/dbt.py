"""The `dbt` commands."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from dbstar.cli.options import JsonFlag, agent_command
from dbstar.core.errors import DbstarError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from dbstar import Agent
    from dbstar.agent.results import GeneratedTests, ModelCheck, ModelFinding

Models = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[MODEL]...", help="dbt selectors, such as orders or tag:daily.", show_default=False
    ),
]
SelectFlag = Annotated[
    list[str] | None,
    typer.Option("--select", "-s", metavar="SELECTOR", help="The same as MODEL. Repeatable."),
]
ExcludeFlag = Annotated[
    list[str] | None, typer.Option(metavar="SELECTOR", help="Leave these out. Repeatable.")
]


def register(app: typer.Typer) -> None:
    group = typer.Typer(
        no_args_is_help=True, help="Audit a dbt project, generate its tests, or fix its build."
    )
    group.command()(audit)
    group.command()(generate_tests)
    if importlib.util.find_spec("dbstar.cli.dbt_fix"):
        importlib.import_module("dbstar.cli.dbt_fix").register(group)
    app.add_typer(group, name="dbt")


@agent_command
def audit(
    agent: Agent,
    models: Models = None,
    select: SelectFlag = None,
    exclude: ExcludeFlag = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Probe each model's SQL, and compare the project's claims with the data. Exits 1 unless clean."""
    from dbstar.cli.output import out, plain, print_json, show_event

    if markdown and as_json:
        raise DbstarError("--markdown and --json can't be combined; choose one.")
    report = agent.dbt_audit([*(models or []), *(select or [])], exclude=exclude, on_event=show_event)
    if as_json:
        print_json(report)
    elif markdown:
        typer.echo(report.to_markdown(), nl=False)
    else:
        _show_findings(report.findings)
        _show_not_checked(report.not_checked)
        style = "bold green" if report.clean else "bold yellow"
        out.print(plain(f"{report.status.upper()}. {report.summary}", style), soft_wrap=True)
    raise typer.Exit(0 if report.clean else 1)


@agent_command
def generate_tests(
    agent: Agent,
    models: Models = None,
    select: SelectFlag = None,
    exclude: ExcludeFlag = None,
    apply: Annotated[bool, typer.Option("--apply", help="Write the tests into the project's YAML.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Propose the tests that hold on every row and are likely meant, as a diff for `git apply`."""
    from dbstar.cli.output import print_json, show_event

    selectors = [*(models or []), *(select or [])]
    generated = agent.dbt_generate_tests(selectors, exclude=exclude, apply=apply, on_event=show_event)
    if as_json:
        print_json(generated)
    else:
        _show_proposals(generated)
    raise typer.Exit(0 if generated.status == "done" else 1)


def show_patch(patch: str) -> None:
    """Coloured on a terminal; anywhere else byte for byte, so that it applies."""
    from dbstar.cli.output import out, plain

    content = patch.encode(errors="surrogateescape")
    if not out.is_terminal:
        sys.stdout.flush()
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
        return
    for line in content.decode(errors="replace").splitlines():
        out.print(plain(line, {"+": "green", "-": "red", "@": "cyan"}.get(line[:1], "")), soft_wrap=True)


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
        _show_findings(generated.findings)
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
    err.print(plain(f"{summary}; {problems}{unchecked}.", "bold"), soft_wrap=True)


def _show_findings(findings: Sequence[ModelFinding]) -> None:
    from dbstar.cli.output import out, plain, show_findings

    for finding in findings:
        out.print(plain(finding.model, "bold") + plain(f"  {finding.place}", "dim"), soft_wrap=True)
        show_findings([finding])
        out.print()


def _show_not_checked(checks: Sequence[ModelCheck]) -> None:
    from dbstar.cli.output import out, plain

    for check in checks:
        detail = plain(f"{check.model} ({check.name}). {check.detail}")
        out.print(plain("").append("Not checked: ", "bold yellow") + detail, soft_wrap=True)
    if checks:
        out.print()
