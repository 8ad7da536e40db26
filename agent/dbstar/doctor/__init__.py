"""Checks a set-up part by part. One part's failure doesn't hide the state of the others."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from types import ModuleType

from dbstar.core.errors import DbstarError, LimitExceeded
from dbstar.core.settings import SHARED
from dbstar.doctor.report import Report, some
from dbstar.workspace import Workspace
from dbstar_profiling.catalog import QueryError


def examine(workspace: Workspace) -> Report:
    """Changes nothing and scans no table."""
    report = Report()

    def attempt(name: str, check: Callable[[Workspace, Report], None]) -> bool:
        try:
            check(workspace, report)
        except (DbstarError, LimitExceeded, QueryError) as error:
            report.add(name, "failed", str(error))
            report.status = "unusable"
            return False
        return True

    with workspace.active():
        if is_connected := attempt("connection", _check_connection):
            attempt("tables", _check_tables)
            for name, check in _engine_checks(workspace).CHECKS.items():
                attempt(name, check)
            attempt("sharing", _check_sharing)
        attempt("model", _check_models)
        if workspace.settings.language == "snowpark":
            attempt("snowpark", _check_snowpark)
        if attempt("dbt", _check_dbt) and is_connected:
            attempt("metrics", _check_metrics)
    return report


def _engine_checks(workspace: Workspace) -> ModuleType:
    return importlib.import_module(f"dbstar.doctor.{workspace.warehouse.dialect}")


def _check_connection(workspace: Workspace, report: Report) -> None:
    _engine_checks(workspace).check_login(workspace, report)


def _check_tables(workspace: Workspace, report: Report) -> None:
    catalog, warehouse = workspace.catalog, workspace.warehouse
    if not catalog.tables:
        advice = "check the source, access.include and access.exclude"
        raise DbstarError(" ".join([f"There is no table to read; {advice}.", *warehouse.problems()[:3]]))
    views = sum(table.is_view for table in catalog)
    # Listing a table doesn't prove the right to read it; one from each schema shows a missing grant.
    samples = list({table.parts[:2]: table for table in catalog}.values())[:20]
    unreadable = []
    for table in samples:
        try:
            warehouse.query(f"SELECT * FROM {table.sql} LIMIT 0", 0)
        except (QueryError, LimitExceeded) as error:
            unreadable.append(f"{table.name} can't be read: {error}")
    names = some([table.name for table in catalog])
    report.add("tables", "passed", f"Tables: {len(catalog) - views:,}. Views: {views:,}. ({names})")
    for problem in (*unreadable, *warehouse.problems()):
        report.add("tables", "warning", problem)


def _check_sharing(workspace: Workspace, report: Report) -> None:
    from dbstar.workspace.privacy import Privacy

    level = Privacy(workspace).level
    default = "" if workspace.settings.share_with_model else " by default"
    report.add("sharing", "passed", f"share_with_model is {level}{default}: a model sees {SHARED[level]}.")


def _check_models(workspace: Workspace, report: Report) -> None:
    model = workspace.llm
    if model is None:
        report.add(
            "model", "not_run", "None is set (--model, DBSTAR_MODEL), so the built-in planner answers."
        )
        return
    # Importing the loop declares the reply of every role.
    importlib.import_module("dbstar.loop.dsstar")
    from dbstar.llm.replies import Reply

    kinds = Reply.__subclasses__()
    for kind in kinds:
        kinds += [each for each in kind.__subclasses__() if each not in kinds]
    shapes = [k for k in kinds if k.__module__.startswith("dbstar.loop.") and not k.__name__.startswith("_")]
    critic = workspace.critic_llm
    for client in [model, *([critic] if critic and critic.name != model.name else [])]:
        if refusal := client.try_schemas(shapes):
            effect = "replies are checked only after they arrive"
            report.add("model", "warning", f"{client.name} refuses a JSON schema ({refusal}), so {effect}.")
        else:
            report.add("model", "passed", f"{client.name} answers, and takes every role's JSON schema.")


def _check_snowpark(workspace: Workspace, report: Report) -> None:
    from dbstar.snowpark import isolation

    found = isolation()
    contained = found.network and found.files and found.memory
    report.add("snowpark", "passed" if contained else "warning", found.description)


def _check_dbt(workspace: Workspace, report: Report) -> None:
    from dbstar.dbt.artifacts import ManifestFile
    from dbstar.dbt.versions import too_old

    artifacts, project = workspace.artifacts, workspace.project
    if artifacts is None:
        report.add("dbt", "not_run", "No dbt project is set (--project-dir, --manifest).")
        return
    manifest = artifacts.manifest()
    about = manifest.get("metadata", {})
    if isinstance(artifacts, ManifestFile):
        origin = f"wrote {artifacts.path} on {str(about.get('generated_at'))[:10]}"
    else:
        assert project is not None
        origin = f"parses {project.directory} for the target {project.target_name}"
        if reason := too_old(manifest):
            report.add("dbt", "warning", reason)
    kinds = [node.get("resource_type") for node in manifest.get("nodes", {}).values()]
    report.add(
        "dbt",
        "passed",
        f"dbt {about.get('dbt_version', '')} {origin}. Models: {kinds.count('model')}. "
        f"Tests: {kinds.count('test')}. Metrics: {len(manifest.get('metrics', {}))}.",
    )


def _check_metrics(workspace: Workspace, report: Report) -> None:
    by_reason: dict[str, list[str]] = {}
    for metric in workspace.metadata.skipped_metrics:
        by_reason.setdefault(metric.reason, []).append(metric.name)
    for reason, names in by_reason.items():
        report.add("metrics", "warning", f"Skipped: {', '.join(names)}. For each, {reason}.")
