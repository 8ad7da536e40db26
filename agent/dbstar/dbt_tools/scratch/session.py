"""One command's use of a scratch copy, from opening it to accounting for what it cost."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dbstar.answer import Usage
from dbstar.core.errors import DbstarError
from dbstar.core.events import Event, Listener
from dbstar.core.meter import Cancellation, metered
from dbstar.core.settings import Settings
from dbstar.dbt.edits import Edit, write_edits
from dbstar.dbt.project import DbtProject
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.project_copy import ProjectCopy
from dbstar.dbt_tools.scratch.sandbox import Sandbox
from dbstar.workspace import Workspace
from dbstar.workspace.run import Request, Run


@dataclass
class Session:
    run: Run
    build: Build
    usage: Usage
    """Complete once the session has ended."""
    outcome: tuple[str, str] = ("failed", "It was stopped before it finished.")
    """The status and the text for the run log."""

    def apply(self, edits: Sequence[Edit]) -> None:
        copy = self.build.copy
        if changed := copy.changed_meanwhile():
            raise DbstarError(f"{changed[0]} has changed meanwhile, so nothing was written; run this again.")
        write_edits(copy.project.directory, edits)


def project_of(workspace: Workspace, command: str) -> DbtProject:
    if workspace.settings.project_dir is None:
        raise DbstarError(
            f"{command} needs a dbt project; pass --project-dir, or run it in the project's folder."
        )
    # Not the workspace's own, which makes the state folder, and that often lies inside the project.
    return DbtProject(workspace.settings)


@contextlib.contextmanager
def scratch_session(
    workspace: Workspace,
    command: str,
    listener: Listener | None,
    cancellation: Cancellation | None,
    *,
    may_consult: bool = True,
) -> Iterator[Session]:
    project, settings, usage = project_of(workspace, command), workspace.settings, Usage()

    def listen(event: Event) -> None:
        if event.kind == "model_call":
            usage.model_calls += 1
            usage.input_tokens += event.data["input_tokens"]
            usage.output_tokens += event.data["output_tokens"]
        if listener:
            listener(event)

    run = Run(workspace, Request(command), listen, cancellation)
    with contextlib.ExitStack() as stack:
        stack.enter_context(metered(run.meter))
        copy = stack.enter_context(contextlib.closing(ProjectCopy(project, settings.home)))
        sandbox = stack.enter_context(contextlib.closing(_sandbox(settings, copy)))
        sandbox.open()
        session = Session(run, Build(sandbox), usage)
        if may_consult and workspace.llm:
            # Every prompt and reply is logged.
            workspace.log.start(run.run_id, command)
            stack.callback(lambda: workspace.log.abandon(run.run_id, *session.outcome))
        yield session
    usage.warehouse_queries = sum(meter.queries for meter in (run.meter, *sandbox.meters))
    usage.seconds = round(run.meter.elapsed, 3)


def _sandbox(settings: Settings, copy: ProjectCopy) -> Sandbox:
    from dbstar.dbt_tools.scratch.on_duckdb import DuckDBSandbox
    from dbstar.dbt_tools.scratch.on_snowflake import SnowflakeSandbox

    kind = copy.project.target()["type"]
    if not (adapter := {"duckdb": DuckDBSandbox, "snowflake": SnowflakeSandbox}.get(kind)):
        raise DbstarError(f"The dbt target is of type {kind}; choose a Snowflake or DuckDB --target.")
    return adapter(settings, copy)
