"""The `check` command."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from dbstar.cli.options import AsOfFlag, JsonFlag, agent_command

if TYPE_CHECKING:
    from dbstar import Agent
    from dbstar.agent.results import CheckResult


def register(app: typer.Typer) -> None:
    app.command()(check)


@agent_command
def check(
    agent: Agent,
    sql: Annotated[
        list[str], typer.Argument(help="SQL, .sql files, Snowpark .py files, or - for standard input.")
    ],
    question: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="What the query is meant to answer; more is then checked."),
    ] = None,
    dialect: Annotated[
        str | None,
        typer.Option(metavar="duckdb|snowflake", help="What the SQL is written in, if not the source's."),
    ] = None,
    static: Annotated[
        bool, typer.Option("--static", help="The guard and name checks only; run nothing.")
    ] = False,
    as_of: AsOfFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Check any query with the guard and the probes. Exits 1 on an error or a warning."""
    from dbstar.cli.output import print_json
    from dbstar.core.code_files import decode_code, names_file

    labels = [item if item == "-" or names_file(item) else "query" for item in sql]
    results = []
    for label, item in zip(labels, sql, strict=True):
        # The newline keeps piped text from being taken for a path.
        code = decode_code(sys.stdin.buffer.read(), "Standard input") + "\n" if item == "-" else item
        results.append(agent.check(code, question=question, dialect=dialect, static=static, as_of=as_of))
        if not as_json:
            _show(label, results[-1], static)
    if as_json:
        listed = [{"file": label, **result.to_dict()} for label, result in zip(labels, results, strict=True)]
        print_json(results[0] if len(results) == 1 else listed)
    raise typer.Exit(0 if all(result.clean for result in results) else 1)


def _show(label: str, result: CheckResult, static: bool) -> None:
    from dbstar.cli.output import out, plain, show_checks, show_findings

    verdict = "refused" if not result.allowed else "clean" if result.clean else "in doubt"
    basis = " (guard and names only)" if static and result.allowed else ""
    out.print(
        plain(f"{label}: {verdict}{basis}", "bold green" if result.clean else "bold red"), soft_wrap=True
    )
    show_findings(result.findings)
    if result.allowed:
        show_checks(result.checks)
