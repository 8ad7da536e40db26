"""The commands that review a change: `dbt diff` and `dbt impact`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from dbstar.cli.dbt_output import (
    MarkdownFlag,
    refuse_two_formats,
    show_checks,
    show_diffs,
    show_findings,
    show_status,
)
from dbstar.cli.options import JsonFlag, agent_command

if TYPE_CHECKING:
    from dbstar import Agent
    from dbstar.agent.results import DiffResult, Impact


@agent_command
def diff(
    agent: Agent,
    base: Annotated[
        str,
        typer.Option(
            metavar="REF", help="The git commit to compare with. main... is where this branch left main."
        ),
    ] = "HEAD",
    markdown: MarkdownFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Build both versions of what has changed since a commit, and compare. Exits 1 unless identical."""
    from dbstar.cli.output import print_json, show_event

    refuse_two_formats(markdown, as_json)
    result = agent.dbt_diff(base, on_event=show_event)
    if as_json:
        print_json(result)
    elif markdown:
        typer.echo(result.to_markdown(), nl=False)
    else:
        _show_diff(result)
    raise typer.Exit(0 if result.identical else 1)


@agent_command
def impact(
    agent: Agent,
    target: Annotated[
        str, typer.Argument(metavar="MODEL[.COLUMN]", help="A model, seed or source, or a column of one.")
    ],
    as_json: JsonFlag = False,
) -> None:
    """Say which columns, tests, metrics, exposures and saved questions depend on it. Builds nothing."""
    from dbstar.cli.output import print_json, show_event

    found = agent.dbt_impact(target, on_event=show_event)
    if as_json:
        print_json(found)
    else:
        _show_impact(found)


def _show_diff(result: DiffResult) -> None:
    from dbstar.cli.output import out, plain

    if result.files:
        out.print(
            plain(f"Changed since {result.base[:7]}: {', '.join(result.files)}\n", "dim"), soft_wrap=True
        )
    show_diffs("Data diff, against the base", result.diffs)
    for title, effects in (("Metrics", result.metrics), ("Saved questions", result.saved_questions)):
        if effects:
            out.print(plain(title, "bold"))
            for effect in (effect for effect in effects if not effect.identical):
                out.print(plain(f"  {effect.name}: {effect.outcome}"), soft_wrap=True)
            if same := [effect.name for effect in effects if effect.identical]:
                out.print(plain(f"  The same: {', '.join(same)}", "dim"), soft_wrap=True)
            out.print()
    if result.exposures:
        out.print(plain(f"Exposures that read changed data: {', '.join(result.exposures)}\n"), soft_wrap=True)
    show_findings(result.findings)
    show_checks(result.checks)
    show_status(result.status, result.text, result.identical)


def _show_impact(found: Impact) -> None:
    from dbstar.cli.output import out, plain

    untraced = {entry.model: entry.reason for entry in found.untraced}
    width = max(map(len, found.models), default=0)
    for model in found.models:
        columns, conditions = (
            [c.column for c in each if c.model == model] for each in (found.columns, found.conditions)
        )
        parts = [", ".join(columns), f"its rows depend on {', '.join(conditions)}" * bool(conditions)]
        parts.append(f"not traced: {untraced[model]}" if model in untraced else "")
        said = (
            "; ".join(filter(None, parts))
            or "no column is made from it, but it is read or decides rows upstream"
        )
        out.print(plain("") + plain(model.ljust(width), "bold") + plain(f"  {said}"), soft_wrap=True)
    if found.models:
        out.print()
    lists = {
        "Tests": found.tests,
        "Metrics": found.metrics,
        "Exposures": found.exposures,
        "Saved questions": found.saved_questions,
    }
    for title, names in lists.items():
        if names:
            out.print(plain("") + plain(f"{title}: ", "bold") + plain(", ".join(names)), soft_wrap=True)
    out.print(plain(found.summary, "bold"), soft_wrap=True)
