"""One run of `dbt fix`: its sandbox, its loop, and the verdict."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from dbstar.answer import Usage
from dbstar.core.errors import DbstarError, LimitExceeded
from dbstar.core.events import Event, Listener
from dbstar.core.findings import Check, Outcome
from dbstar.core.meter import Cancellation, metered
from dbstar.core.settings import Settings
from dbstar.dbt.edits import patch_of, write_edits
from dbstar.dbt.project import DbtProject
from dbstar.dbt_tools.fix.confirm import Comparison
from dbstar.dbt_tools.fix.loop import FixLoop
from dbstar.dbt_tools.fix.result import FixResult, FixStatus
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.project_copy import ProjectCopy
from dbstar.dbt_tools.scratch.sandbox import Sandbox
from dbstar.probes.wording import listed
from dbstar.workspace import Workspace
from dbstar.workspace.run import Request, Run
from dbstar_profiling.words import counted

Selectors = str | Sequence[str] | None


def fix_project(
    workspace: Workspace,
    select: Selectors,
    exclude: Selectors,
    apply: bool,
    listener: Listener | None,
    cancellation: Cancellation | None,
) -> FixResult:
    settings, usage = workspace.settings, Usage()
    if settings.project_dir is None:
        raise DbstarError(
            "dbt fix needs a dbt project; pass --project-dir, or run it in the project's folder."
        )

    def listen(event: Event) -> None:
        if event.kind == "model_call":
            usage.model_calls += 1
            usage.input_tokens += event.data["input_tokens"]
            usage.output_tokens += event.data["output_tokens"]
        if listener:
            listener(event)

    run = Run(workspace, Request("dbt fix"), listen, cancellation)
    # Not the workspace's own, which makes the state folder, and that often lies inside the project.
    project = DbtProject(settings)
    with contextlib.ExitStack() as stack:
        stack.enter_context(metered(run.meter))
        copy = stack.enter_context(contextlib.closing(ProjectCopy(project, settings.home)))
        sandbox = stack.enter_context(contextlib.closing(_sandbox(settings, copy)))
        sandbox.open()
        result = FixResult("not_fixed", "It was stopped before it finished.")
        if workspace.llm:
            # Every prompt and reply is logged.
            workspace.log.start(run.run_id, "dbt fix")
            stack.callback(lambda: workspace.log.abandon(run.run_id, result.status, result.text))
        loop = FixLoop(run, Build(sandbox), _listed(select), _listed(exclude))
        result = _conclude(loop)
        if apply and result.status == "fixed":
            if changed := copy.changed_meanwhile():
                raise DbstarError(
                    f"{changed[0]} has changed meanwhile, so nothing was written; run this again."
                )
            write_edits(project.directory, copy.changes())
            result.applied = True
    usage.warehouse_queries, usage.seconds = run.meter.queries, round(run.meter.elapsed, 3)
    result.usage, result.dbt_runs = usage, sandbox.runs
    return result


def _listed(selectors: Selectors) -> list[str]:
    return [selectors] if isinstance(selectors, str) else list(selectors or [])


def _sandbox(settings: Settings, copy: ProjectCopy) -> Sandbox:
    from dbstar.dbt_tools.scratch.on_duckdb import DuckDBSandbox
    from dbstar.dbt_tools.scratch.on_snowflake import SnowflakeSandbox

    sandboxes: dict[str, type[Sandbox]] = {"duckdb": DuckDBSandbox, "snowflake": SnowflakeSandbox}
    kind = copy.project.target()["type"]
    if kind not in sandboxes:
        raise DbstarError(f"The dbt target is of type {kind}; choose a Snowflake or DuckDB --target.")
    return sandboxes[kind](settings, copy)


def _conclude(loop: FixLoop) -> FixResult:
    build = loop.build
    result = FixResult("not_fixed", "", checks=[build.sandbox.isolation])
    doubts: list[str] = []
    try:
        loop.go()
        result.checks += _build_checks(build)
        if loop.mended and build.results:
            doubts = _compare(loop, result)
        if not loop.remaining and (unfinished := [*build.failures(), *build.skipped()]):
            doubts.append(f"{build.name(unfinished[0])} didn't pass, for a reason that wasn't found.")
    except LimitExceeded as error:
        doubts.append(str(error))
        result.checks.append(Check("finished", "not_run", str(error)))
    if loop.rejections:
        outcome: Outcome = "failed" if loop.remaining else "passed"
        rejected = f"{counted(len(loop.rejections), 'attempt')} of the Debugger's came to nothing."
        result.checks.append(Check("patch_rules", outcome, " ".join([rejected, *loop.rejections])))
    result.diagnoses = [
        diagnosis for problem in (*loop.mended, *loop.remaining) for diagnosis in problem.diagnoses
    ]
    for diagnosis in result.diagnoses:
        diagnosis.evidence_sql = diagnosis.evidence_sql and build.sandbox.for_user(diagnosis.evidence_sql)
    result.status, result.text = _verdict(loop, doubts)
    patch = patch_of(build.copy.changes())
    result.patch, result.unverified_patch = (patch, "") if result.status == "fixed" else ("", patch)
    return result


def _build_checks(build: Build) -> list[Check]:
    if not build.results:
        return [Check("parse", "failed", "dbt can't parse the project, so nothing was built.")]
    checks = []
    for name, noun, is_test in (("build", "node", False), ("tests", "test", True)):
        keys = [
            key
            for key in build.results
            if build.is_test(key) == is_test and build.name(key) not in build.stand_ins
        ]
        failed, skipped = sum(map(build.has_failed, keys)), len(set(keys) & set(build.skipped()))
        unrun = f" and {skipped} didn't run" if skipped else ""
        detail = f"Of {counted(len(keys), noun)}, {failed or 'none'} failed{unrun}."
        checks.append(
            Check(name, "failed" if failed else "not_run" if skipped or not keys else "passed", detail)
        )
    return checks


def _compare(loop: FixLoop, result: FixResult) -> list[str]:
    loop.run.progress("Comparing the rebuilt models with their last build")
    comparison = Comparison(loop.build, loop.patched())
    result.diffs = [comparison.diff(key) for key in comparison.affected]
    doubts = []
    for problem in loop.mended:
        if doubt := comparison.doubt(problem):
            doubts.append(doubt)
            for diagnosis in problem.diagnoses:
                diagnosis.mended_by = None
                diagnosis.cause = f"{diagnosis.cause.replace('; it is ', '; it may be ')} {doubt}"
    compared = [diff for diff in result.diffs if diff.identical is not None]
    same = sum(bool(diff.identical) for diff in compared)
    detail = (
        f"The rows are the same in {same} of {counted(len(compared), 'rebuilt model')} with a last build."
    )
    if doubts:
        result.checks.append(Check("last_build", "failed" if same < len(compared) else "not_run", doubts[0]))
    elif compared and same == len(compared):
        result.checks.append(Check("last_build", "passed", detail))
    else:
        reason = (
            f"{detail} The others' sources or code have changed, so see the data diff."
            if compared
            else "There is no earlier build to compare with."
        )
        result.checks.append(Check("last_build", "not_run", reason))
    return doubts


def _verdict(loop: FixLoop, doubts: list[str]) -> tuple[FixStatus, str]:
    mended = [diagnosis for problem in loop.mended for diagnosis in problem.diagnoses]
    unmended = [problem.diagnoses[0] for problem in loop.remaining if not problem.is_data]
    if unmended:
        could_ask = not loop.run.workspace.llm and any(map(loop.suits_debugger, loop.remaining))
        advice = " With --model, the Debugger tries what the rules can't." if could_ask else ""
        return "not_fixed", f"Not mended: {listed(dict.fromkeys(d.node for d in unmended))}.{advice}"
    if doubts:
        return "not_fixed", doubts[0]
    if loop.remaining:
        sources = listed(dict.fromkeys(problem.diagnoses[0].node for problem in loop.remaining))
        more = " The code has faults too; run this again once the rows are corrected." if mended else ""
        return "data_problem", f"Bad rows in {sources} fail the build, so nothing is patched.{more}"
    sound = f"Everything {'selected ' if loop.is_partial else ''}builds, and no test fails."
    if not mended:
        return "clean", sound
    files = counted(len(loop.build.copy.changes()), "file")
    return ("fixed", f"Mended {counted(len(mended), 'fault')} in {files}. {sound}")
