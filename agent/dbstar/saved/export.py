"""A saved question for something else to run: a dbt model with an exposure, or a Snowflake Task."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlglot import exp

from dbstar.core.errors import DbstarError, StepError
from dbstar.core.yaml_file import dump, write_text
from dbstar.dbt.edits import read_text
from dbstar.dbt.manifest import node_table
from dbstar.glossary.file import load_glossary
from dbstar.saved.as_model import mark_tables, reference, relative_query, with_marks_replaced, without_jinja
from dbstar.saved.cron import Schedule
from dbstar.saved.folder import Saved, load
from dbstar.saved.source import belongs
from dbstar.sql.guard import parse_select
from dbstar.sql.query import Query
from dbstar.sql.render import identifier, render
from dbstar.warehouse.snowflake.options import SnowflakeOptions
from dbstar.workspace import Workspace
from dbstar_profiling.catalog import Table, text_literal
from dbstar_profiling.engines import ENGINES

_NO_CHECKS = "dbstar's checks don't run on an export; keep the question scheduled to hear of drift."


@dataclass
class Export:
    files: dict[str, str]
    """Text by relative path, which for dbt starts at the project's folder."""
    notes: list[str] = field(default_factory=list)

    def write(self, folder: str | Path, *, replace: bool = False) -> list[Path]:
        """Write the files under `folder`, or none if one would replace other text. Returns their paths."""
        files = {Path(folder, path): text for path, text in self.files.items()}
        for path, text in files.items():
            if not replace and read_text(path) not in (None, text):
                raise DbstarError(f"{path} already exists, and differs; replace it with --force.")
        for path, text in files.items():
            write_text(path, text)
        return list(files)


def export_saved(workspace: Workspace, name: str, to: str, warehouse: str | None = None) -> Export:
    if to not in ("dbt", "task"):
        raise DbstarError(f"A saved question can be exported to dbt or task, not {to!r}.")
    saved = load(name, workspace)
    if (recipe := saved.recipe) is None:
        raise DbstarError(f"{name} is a report, and only a question can be exported.")
    if recipe.plan.steps[-1].language == "method":
        raise DbstarError(
            f"{name} ends in a statistical method, which SQL alone can't run; schedule it instead."
        )
    if load_glossary(workspace).marks_wrong(recipe.question, recipe.plan.steps):
        raise DbstarError(f"The answer of {name} is marked wrong in the glossary; repair it first.")
    with workspace.active():
        if not belongs(saved.source, workspace):
            raise DbstarError(f"{name} was saved for another source, {saved.source}; pass that one.")
        try:
            query = relative_query(workspace, recipe.plan.steps)
            export = (
                _dbt_model(workspace, saved, query)
                if to == "dbt"
                else _task(workspace, saved, query, warehouse)
            )
        except StepError as error:
            raise DbstarError(
                f"{name} can't be exported; try `dbstar run {name} --repair`. {error}"
            ) from None
    if recipe.is_edited("steps"):
        export.notes.append("Its SQL is not what was verified.")
    if any(step.language == "metric" for step in recipe.plan.steps):
        export.notes.append("It holds the metric's present definition; export it again when that changes.")
    export.notes.append(_NO_CHECKS)
    return export


def _plain_name(name: str) -> str:
    plain = re.sub(r"[^a-z0-9_]", "_", name.lower())
    return plain if plain[0].isalpha() else f"q_{plain}"


def _comment(text: str) -> str:
    return "-- " + " ".join(text.split())


def _dbt_model(workspace: Workspace, saved: Saved, query: Query) -> Export:
    name, project = _plain_name(saved.name), workspace.project
    folder = f"{(project.config().get('model-paths') or ['models'])[0] if project else 'models'}/dbstar"
    manifest = project.manifest() if project else {}
    nodes = [*manifest.get("sources", {}).values(), *manifest.get("nodes", {}).values()]
    for node in nodes:
        is_own = node["original_file_path"].replace("\\", "/").endswith(f"dbstar/{name}.sql")
        if (
            node["resource_type"] in ("model", "seed", "snapshot")
            and node["name"].lower() == name
            and not is_own
        ):
            raise DbstarError(
                f"The dbt project already has a {name}; rename {saved.path.name}, and export it again."
            )
    references = {
        table.name: reference(node, manifest)
        for node in nodes
        if (table := node_table(node, workspace.catalog))
    }
    sources: dict[tuple[str, str], dict[str, Any]] = {}
    for table in query.tables:
        if table.name not in references:
            references[table.name] = _declare_source(table, name, sources)
    reading = saved.recipe.plan.reading if saved.recipe else ""
    description = without_jinja(f"{saved.question}\n\n{reading}".strip())
    exposure = {
        "name": name,
        "type": "analysis",
        "description": description,
        "depends_on": [f"ref('{name}')"],
        "owner": {"name": "dbstar"},
    }
    properties = {"version": 2} | ({"sources": list(sources.values())} if sources else {})
    properties |= {"models": [{"name": name, "description": description}], "exposures": [exposure]}
    header = without_jinja(_comment(f"Exported from the saved question {saved.name}: {saved.question}"))
    sql = f"{header}\n{_with_references(query, references, workspace)}\n"
    notes = ["Tables that dbt doesn't know are declared as sources; check their database."] if sources else []
    return Export({f"{folder}/{name}.sql": sql, f"{folder}/{name}.yml": dump(properties)}, notes)


def _declare_source(table: Table, model: str, sources: dict[tuple[str, str], dict[str, Any]]) -> str:
    database, schema, stored = table.parts
    source = sources.setdefault(
        (database, schema),
        {
            "name": f"{model}_inputs" + (f"_{len(sources) + 1}" if sources else ""),
            "database": without_jinja(database),
            "schema": without_jinja(schema),
            "quoting": {"database": True, "schema": True, "identifier": True},
            "tables": [],
        },
    )
    name = _plain_name(stored)
    while any(other["name"] == name for other in source["tables"]):
        name += "_"
    source["tables"].append({"name": name, "identifier": without_jinja(stored)})
    return f"source({source['name']!r}, {name!r})"


def _with_references(query: Query, references: dict[str, str], workspace: Workspace) -> str:
    tree, marks = mark_tables(query, workspace.catalog)
    sql = render(tree, query.dialect, pretty=True)
    return with_marks_replaced(sql, {mark: references[table] for mark, table in marks.items()})


def _task(workspace: Workspace, saved: Saved, query: Query, warehouse: str | None) -> Export:
    sql, notes = query.sql, []
    if not ENGINES[query.dialect].has_tasks:
        tree = parse_select(sql, query.dialect)
        for name in tree.find_all(exp.Identifier):
            # DuckDB ignores case even in quotes, and Snowflake doesn't.
            name.set("quoted", name.quoted and identifier(name.name.upper(), "snowflake").quoted)
        sql = render(tree, "snowflake", pretty=True, strict=True)
        notes.append("The SQL is translated from DuckDB's; check it, and its table names, on Snowflake.")
    task, zone = _plain_name(saved.name).upper(), saved.timezone or workspace.settings.timezone
    results = f"{task}_RESULTS"
    rows = f"SELECT CURRENT_TIMESTAMP() AS DBSTAR_RUN_AT, answer.*\nFROM (\n{sql}\n) AS answer"
    if warehouse:
        settings = [f"WAREHOUSE = {_snowflake_name(warehouse)}"]
    else:
        # Left unsaid, it would start at MEDIUM, which bills four times as much.
        settings = ["USER_TASK_MANAGED_INITIAL_WAREHOUSE_SIZE = 'XSMALL'"]
        notes.append(
            "With no --warehouse the task is serverless: it starts at XSMALL, Snowflake resizes and "
            "bills it, and its owner needs EXECUTE MANAGED TASK."
        )
    if saved.schedule:
        settings.append(f"SCHEDULE = {text_literal(f'USING CRON {_task_cron(saved)} {zone}', 'snowflake')}")
    else:
        notes.append("The question has no schedule, so the task runs only by EXECUTE TASK.")
    # A task has the account's parameters, and the same SQL must cut the same days and weeks as here.
    week_start = workspace.settings.section("snowflake", SnowflakeOptions).week_start
    settings.append(
        f"TIMEZONE = {text_literal(zone, 'snowflake')}, WEEK_START = {week_start}, WEEK_OF_YEAR_POLICY = 0"
    )
    settings.append(f"COMMENT = {text_literal(' '.join(saved.question.split()), 'snowflake')}")
    statements = [
        _comment(f"Exported from the saved question {saved.name}."),
        f"CREATE TABLE IF NOT EXISTS {results} AS\n{rows}\nLIMIT 0;\n",
        f"CREATE OR REPLACE TASK {_snowflake_name(task)}",
        *(f"  {setting}" for setting in settings),
        f"AS\nINSERT INTO {results}\n{rows};\n",
    ]
    if saved.schedule:
        statements.append(f"-- A task starts suspended.\nALTER TASK {_snowflake_name(task)} RESUME;\n")
    return Export({f"{task.lower()}_task.sql": "\n".join(statements)}, notes)


def _snowflake_name(name: str) -> str:
    plain = identifier(name.upper(), "snowflake")
    return (plain if re.fullmatch(r"[\w$]+", name) else identifier(name, "snowflake")).sql("snowflake")


def _task_cron(saved: Saved) -> str:
    """Snowflake has no aliases, and numbers the weekdays 0 to 6."""
    *fields, weekday = Schedule(saved.schedule, "UTC").expression.upper().split()
    if "7" in weekday:
        from croniter import croniter

        # A 7 may be Sunday, the end of a range or a step, so the days are worked out and listed.
        days = croniter.expand(f"0 0 * * {weekday}")[0][-1]
        weekday = weekday.replace("7", "0") if re.search("[#L]", weekday) else ",".join(map(str, days))
    return " ".join([*fields, weekday])
