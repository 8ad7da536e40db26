"""`dbstar init` and `dbstar doctor`: writing the settings, and checking that they work."""

from __future__ import annotations

import re
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from dbstar.cli.options import JsonFlag, agent_command, plain_errors
from dbstar.core.errors import DbstarError
from dbstar.core.settings import FILE_NAME, FORMAT, SHARED, Sharing, time_zone
from dbstar_profiling.atomic import replacing

if TYPE_CHECKING:
    from dbstar.agent import Agent

_EXIT_STATUS = {"ready": 0, "degraded": 1, "unusable": 2}
_STYLES = {"passed": "green", "warning": "yellow", "failed": "bold red", "not_run": "dim"}
_LEVELS = get_args(Sharing)


def register(app: typer.Typer) -> None:
    app.command()(init)
    app.command()(doctor)


def _option(metavar: str, help_text: str) -> Any:
    return typer.Option(metavar=metavar, help=help_text)


def init(
    data: Annotated[list[Path] | None, _option("PATH", "A .duckdb file, data file or folder.")] = None,
    project_dir: Annotated[Path | None, _option("DIR", "A dbt project.")] = None,
    profiles_dir: Annotated[Path | None, _option("DIR", "The folder of dbt's profiles.yml.")] = None,
    target: Annotated[str | None, _option("NAME", "The dbt target.")] = None,
    manifest: Annotated[Path | None, _option("PATH", "dbt's manifest.json.")] = None,
    connection: Annotated[str | None, _option("NAME", "A connection in connections.toml.")] = None,
    database: Annotated[
        list[str] | None, _option("NAME", "A Snowflake database to read. Repeatable.")
    ] = None,
    model: Annotated[str | None, _option("NAME", "A model at OPENAI_BASE_URL.")] = None,
    share_with_model: Annotated[str | None, _option("|".join(_LEVELS), "What a model may see.")] = None,
    timezone: Annotated[str | None, _option("ZONE", "Where days begin. UTC by default.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file, keeping a copy.")] = False,
) -> None:
    """Write dbstar.toml in this folder. It never holds a secret, so it can be committed."""
    from dbstar.cli.output import err, out, plain

    path, can_ask = Path(FILE_NAME), _can_ask()
    with plain_errors():
        question = f"{path} exists. Replace it, keeping a copy?"
        if path.exists() and not (force or (can_ask and typer.confirm(question, err=True))):
            raise DbstarError(f"{path} already exists; edit it, or pass --force to replace it.")
        if not (data or project_dir or connection) and Path("dbt_project.yml").is_file():
            project_dir = Path()
        values: dict[str, Any] = {
            "data": [_existing(item) for item in data or []],
            "project_dir": project_dir and _existing(project_dir, "dbt_project.yml"),
            "profiles_dir": profiles_dir and _existing(profiles_dir, "profiles.yml"),
            "target": target,
            "manifest": manifest and _existing(manifest),
            "connection": connection,
            "model": model,
            "timezone": timezone,
        }
        _check_names(values)
        if share_with_model is None and can_ask:
            share_with_model = _ask_sharing("rows" if data and not (connection or project_dir) else "schema")
        if share_with_model not in (None, *_LEVELS):
            raise DbstarError(f"--share-with-model must be one of {', '.join(_LEVELS)}.")
        copy = _write(path, _settings_text(values, share_with_model, database or []))
    out.print(plain(f"Wrote {path}" + (f"; the earlier one is now {copy}." if copy else ".")))
    if share_with_model is None:
        err.print("share_with_model is unset, which means schema on Snowflake and rows on local data.")
    if not (data or project_dir or connection):
        err.print(f"No source is set yet; fill in one of those at the top of {path}.")
    err.print("Next, run `dbstar doctor`.")


@agent_command
def doctor(
    agent: Agent,
    live: Annotated[
        bool,
        typer.Option(
            "--live", help="Try all that dbstar assumes of the warehouse; the result is safe to share."
        ),
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Check the connection, role, model and dbt, and print the grants for a least-privilege role."""
    from rich.table import Table

    from dbstar.cli.output import out, plain, print_json

    report = agent.doctor(live=live)
    if json:
        print_json(report)
    else:
        grid = Table.grid(padding=(0, 2))
        grid.add_column(no_wrap=True)
        grid.add_column(no_wrap=True)
        grid.add_column(overflow="fold")
        for item in report.checks:
            outcome = plain(item.outcome.replace("_", " "), _STYLES[item.outcome])
            grid.add_row(outcome, plain(item.name, "bold"), plain(item.detail))
        out.print(grid)
        out.print(plain(f"\nThe set-up is {report.status}.", "bold"))
        if live:
            out.print(plain("Nothing above names your account, tables or data, so it is safe to share."))
        if report.grants:
            out.print(plain(f"\n{report.grants}"), soft_wrap=True)
    raise typer.Exit(_EXIT_STATUS[report.status])


def _can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def _existing(path: Path, inside: str = "") -> str:
    if not (path / inside).expanduser().exists():
        raise DbstarError(f"There is no {path / inside}; check the path.")
    return path.as_posix()


def _check_names(values: dict[str, Any]) -> None:
    for key in ("connection", "target", "model"):
        if re.search(r"://|=|^sk-", values[key] or ""):
            raise DbstarError(
                f"--{key} takes a name, not an address or a secret, which don't belong in the file."
            )
    if values["timezone"]:
        time_zone(values["timezone"])


def _ask_sharing(default: str) -> str:
    typer.echo("What may a model see?", err=True)
    for level, meaning in SHARED.items():
        typer.echo(f"  {level:<11} {meaning}", err=True)
    while (answer := typer.prompt("share_with_model", default, err=True).strip().lower()) not in _LEVELS:
        typer.echo(f"Choose {', '.join(_LEVELS)}.", err=True)
    return str(answer)


def _settings_text(values: dict[str, Any], sharing: str | None, databases: list[str]) -> str:
    import tomlkit

    given = {key: value for key, value in values.items() if value}
    no_source = not given.keys() & {"data", "project_dir", "connection"}
    sources = '# data = ["sales.duckdb"]\n# project_dir = "."\n# connection = "name in connections.toml"\n'
    return (
        "# Secrets stay in connections.toml, profiles.yml or the environment.\n"
        + tomlkit.dumps(FORMAT.stamped(given))
        + (sources if no_source else "")
        + "\n# What a model may see: schema, statistics or rows.\n"
        + "# Unset, it is schema on Snowflake and rows on local data.\n"
        + (f'share_with_model = "{sharing}"\n' if sharing else '# share_with_model = "schema"\n')
        + "\n[access]\n"
        + (tomlkit.dumps({"databases": databases}) if databases else '# databases = ["ANALYTICS", "RAW"]\n')
        + '# include = ["marts.*"]\n# exclude = ["*_backup"]\n'
    )


def _write(path: Path, text: str) -> Path | None:
    """Returns where the file that was there has been kept."""
    copy = None
    try:
        with replacing(path) as draft:
            draft.write_text(text, encoding="utf-8")
            if path.exists():
                names = (path.with_name(f"{path.name}.bak{number or ''}") for number in range(sys.maxsize))
                copy = Path(shutil.copy2(path, next(name for name in names if not name.exists())))
    except OSError as error:
        raise DbstarError(
            f"{path} can't be written ({error.strerror}); check this folder's permissions."
        ) from None
    return copy
