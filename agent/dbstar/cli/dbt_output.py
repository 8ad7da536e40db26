"""What the dbt commands share: their flags, and how they show findings, data diffs, checks and a patch."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from dbstar.core.errors import DbstarError

if TYPE_CHECKING:
    from dbstar.agent.results import DataDiff, FixResult, ModelFinding, WriteResult
    from dbstar.core.findings import Check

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
MarkdownFlag = Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")]

_SHOWN_COLUMNS = 12
_NAMED_IDENTICAL = 8


def refuse_two_formats(markdown: bool, as_json: bool) -> None:
    if markdown and as_json:
        raise DbstarError("--markdown and --json can't be combined; choose one.")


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


def show_findings(findings: Sequence[ModelFinding]) -> None:
    from dbstar.cli import output

    for finding in findings:
        heading = output.plain(finding.model, "bold") + output.plain(f"  {finding.place}", "dim")
        output.out.print(heading, soft_wrap=True)
        output.show_findings([finding])
        if finding.spread:
            output.out.print(output.plain(f"  {finding.spread}", "dim"), soft_wrap=True)
        output.out.print()


def show_diffs(title: str, diffs: Sequence[DataDiff]) -> None:
    from dbstar.cli.output import out, plain, show_table

    if not diffs:
        return
    out.print(plain(title, "bold"))
    same = [diff.model for diff in diffs if diff.identical and not diff.note]
    for diff in (diff for diff in diffs if diff.model not in same):
        out.print(plain("") + plain(diff.model, "bold") + plain(f": {diff.headline()}"), soft_wrap=True)
        if rows := diff.column_rows():
            show_table(diff.COLUMN_HEADINGS, rows[:_SHOWN_COLUMNS])
        if len(rows) > _SHOWN_COLUMNS:
            out.print(plain(f"  and {len(rows) - _SHOWN_COLUMNS} more columns; --json has them all", "dim"))
        for sample in diff.samples:
            out.print(plain(f"  {sample}", "dim"), soft_wrap=True)
        if rows or diff.samples:
            out.print()
    if same:
        more = f" and {len(same) - _NAMED_IDENTICAL} more" if len(same) > _NAMED_IDENTICAL else ""
        out.print(plain(f"Identical: {', '.join(same[:_NAMED_IDENTICAL])}{more}"), soft_wrap=True)
    out.print()


def show_checks(checks: Sequence[Check]) -> None:
    from dbstar.cli.output import out, plain

    for check in checks:
        style = "" if check.outcome == "passed" else "yellow"
        line = plain(f"{check.name}: {check.outcome.replace('_', ' ')}. ", style)
        out.print(line + plain(check.detail, "dim"), soft_wrap=True)


def show_status(status: str, text: str, is_good: bool) -> None:
    from dbstar.cli.output import out, plain

    label = plain(f"\n{status.replace('_', ' ').upper()}. ", "bold green" if is_good else "bold yellow")
    out.print(label + plain(text, "default"), soft_wrap=True)


def show_outcome(result: FixResult | WriteResult) -> None:
    from dbstar.cli.output import out, plain

    if result.unverified_patch:
        # Set in from the margin, so that piping this to git applies nothing.
        out.print(plain("\nTried, and not verified:", "bold"))
        for text in result.unverified_patch.encode(errors="replace").decode().splitlines():
            out.print(plain(f"  | {text}", "dim"), soft_wrap=True)
    if result.patch:
        out.print()
        show_patch(result.patch)
    written = (
        " The patch is written." if result.applied else " --apply writes the patch." * bool(result.patch)
    )
    show_status(result.status, result.text + written, result.succeeded)
