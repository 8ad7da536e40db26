"""The `dbt fix` command."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from dbstar.cli.dbt import ExcludeFlag, Models, SelectFlag, show_patch
from dbstar.cli.options import JsonFlag, agent_command

if TYPE_CHECKING:
    from dbstar import Agent
    from dbstar.agent.results import DataDiff, Diagnosis, FixResult

_SHOWN_FAILURES = 3


def register(group: typer.Typer) -> None:
    group.command()(fix)


@agent_command
def fix(
    agent: Agent,
    models: Models = None,
    select: SelectFlag = None,
    exclude: ExcludeFlag = None,
    apply: Annotated[bool, typer.Option("--apply", help="Write the patch, if it is verified.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Build a copy of the project, and mend what fails or say why not. Exits 1 unless clean or fixed."""
    from dbstar.cli.output import print_json, show_event

    selectors = [*(models or []), *(select or [])]
    result = agent.dbt_fix(selectors, exclude=exclude, apply=apply, on_event=show_event)
    if as_json:
        print_json(result)
    else:
        _show(result)
    raise typer.Exit(0 if result.succeeded else 1)


def _show(result: FixResult) -> None:
    from dbstar.cli.output import out, plain

    for diagnosis in result.diagnoses:
        _show_diagnosis(diagnosis)
    if result.diffs:
        out.print(plain("Data diff, against the last build", "bold"))
        for diff in result.diffs:
            out.print(plain(f"  {diff.model}: {_describe(diff)}"), soft_wrap=True)
        out.print()
    for check in result.checks:
        line = plain(
            f"{check.name}: {check.outcome.replace('_', ' ')}. ",
            "" if check.outcome == "passed" else "yellow",
        )
        out.print(line + plain(check.detail, "dim"), soft_wrap=True)
    if result.unverified_patch:
        # Set in from the margin, so that piping this to git applies nothing.
        out.print(plain("\nTried, and not verified:", "bold"))
        for text in result.unverified_patch.encode(errors="replace").decode().splitlines():
            out.print(plain(f"  | {text}", "dim"), soft_wrap=True)
    if result.patch:
        out.print()
        show_patch(result.patch)
    written = (
        " The patch is written." if result.applied else " --apply writes the patch." if result.patch else ""
    )
    status = plain(
        f"\n{result.status.replace('_', ' ').upper()}. ", "bold green" if result.succeeded else "bold yellow"
    )
    out.print(status + plain(result.text + written, "default"), soft_wrap=True)


def _show_diagnosis(diagnosis: Diagnosis) -> None:
    from dbstar.cli.output import out, plain, show_table

    state = (
        f"mended by {'a rule' if diagnosis.mended_by == 'rule' else 'the model'}"
        if diagnosis.mended_by
        else "not mended"
    )
    place = f"  {diagnosis.file or ''}  {diagnosis.kind.replace('_', ' ')}, {state}"
    out.print(plain("") + plain(diagnosis.node, "bold") + plain(place, "dim"), soft_wrap=True)
    out.print(plain(f"  {diagnosis.cause}"), soft_wrap=True)
    if failures := [name for name in diagnosis.failures if name != diagnosis.node]:
        more = f" and {len(failures) - _SHOWN_FAILURES} more" if len(failures) > _SHOWN_FAILURES else ""
        out.print(plain(f"  It fails {', '.join(failures[:_SHOWN_FAILURES])}{more}.", "dim"), soft_wrap=True)
    if diagnosis.rows:
        show_table(diagnosis.columns, diagnosis.rows)
    if diagnosis.evidence_sql and not diagnosis.mended_by:
        out.print(
            plain("  To see it: " + diagnosis.evidence_sql.replace("\n", "\n    "), "dim"), soft_wrap=True
        )
    out.print()


def _describe(diff: DataDiff) -> str:
    from dbstar.core.numbers import format_cell

    rows = "" if diff.rows_after is None else f"{diff.rows_after:,} rows"
    if diff.identical:
        return f"identical, {rows}"
    parts = [rows if diff.rows_before is None else f"{diff.rows_before:,} to {rows}"]
    if diff.rows_added is not None:
        changed = f", {diff.rows_changed:,} changed, by {', '.join(diff.key)}" if diff.key else ""
        parts.append(f"{diff.rows_added:,} added, {diff.rows_removed:,} removed{changed}")
    for word, names in (
        ("added", diff.columns_added),
        ("removed", diff.columns_removed),
        ("retyped", diff.columns_retyped),
    ):
        parts += [f"columns {word}: {', '.join(names)}"] if names else []
    for total in diff.totals:
        if total.before is not None and total.before != total.after:
            parts.append(f"total {total.column} {format_cell(total.before)} to {format_cell(total.after)}")
    return f"{'; '.join(filter(None, parts))}. {diff.note}".strip(". ")
