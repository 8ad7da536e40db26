"""`dbstar profile`: what the tables hold and how they join."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dbstar.cli.options import JsonFlag, agent_command
from dbstar.core.errors import DbstarError

if TYPE_CHECKING:
    from dbstar.agent import Agent


def register(app: typer.Typer) -> None:
    app.command()(profile)


@agent_command
def profile(
    agent: Agent,
    table: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this table or pattern. Repeatable.")
    ] = None,
    refresh: Annotated[bool, typer.Option("--refresh", help="Scan again, even what is unchanged.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would be scanned, and its size.")
    ] = False,
    metadata_only: Annotated[
        bool, typer.Option("--metadata-only", help="Read the catalog alone, and scan nothing.")
    ] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write one HTML page.")] = None,
    json: JsonFlag = False,
) -> None:
    """Profile the tables: columns, keys, time spans and joins. No model is used."""
    from dbstar.cli import output

    if html is not None:
        _check_page_path(html)
    report = agent.profile(
        tables=table,
        refresh=refresh,
        metadata_only=metadata_only,
        dry_run=dry_run,
        progress=output.show_progress,
    )
    now = agent.now()
    if json:
        output.print_json(report)
        for problem in report.problems:
            output.show_progress(problem)
    else:
        from dbstar.cli.profile_summary import show_profile

        show_profile(report, now)
    if html is not None:
        try:
            html.write_text(report.to_html(now), encoding="utf-8", errors="backslashreplace")
        except OSError as error:
            raise DbstarError(f"{html} can't be written ({error.strerror}); choose another file.") from None
        output.show_progress(f"Wrote {html}")
    if not report.complete:
        raise typer.Exit(1)


def _check_page_path(path: Path) -> None:
    """Before the scan, so that a slip costs nothing, and never overwrites a data file."""
    if not path.parent.is_dir() or path.is_dir():
        raise DbstarError(f"{path} can't be written; give --html a file in a folder that exists.")
    if path.is_file() and path.suffix.lower() not in (".html", ".htm"):
        raise DbstarError(f"{path} exists and isn't a page; give --html a name ending in .html.")
