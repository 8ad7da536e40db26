"""One run of `dbt write`: drafts from a language model or the built-in planner, and the verdict on them."""

from __future__ import annotations

from dbstar.asking.ask import check_question
from dbstar.core.errors import LimitExceeded
from dbstar.core.events import Listener
from dbstar.core.findings import Check
from dbstar.core.meter import Cancellation
from dbstar.dbt.edits import patch_of
from dbstar.dbt_tools.scratch.session import project_of, scratch_session
from dbstar.dbt_tools.survey.nodes import read_nodes
from dbstar.dbt_tools.write.draft import Draft, NotWritten, Rejected
from dbstar.dbt_tools.write.from_question import Asked, ask, draft_of
from dbstar.dbt_tools.write.habits import learn_habits
from dbstar.dbt_tools.write.result import WriteResult
from dbstar.dbt_tools.write.trial import Trial
from dbstar.probes.wording import listed
from dbstar.workspace import Workspace
from dbstar_profiling.words import counted


def write_models(
    workspace: Workspace,
    request: str,
    apply: bool,
    listener: Listener | None,
    cancellation: Cancellation | None,
) -> WriteResult:
    request, project = check_question(request), project_of(workspace, "dbt write")
    manifest = (workspace.project or project).manifest()
    nodes, root = read_nodes(manifest), manifest["metadata"].get("project_name")
    own = [node for node in nodes if node.kind == "model" and node.fields["package_name"] == root]
    habits = learn_habits(own, (project.config().get("model-paths") or ["models"])[0])
    result, built_in = WriteResult("not_written", ""), None
    if workspace.llm is None:
        try:
            asked = ask(workspace, request, listener, cancellation)
            built_in, result.reading = (
                (asked, draft_of(workspace, asked, nodes, habits)),
                asked.answer.reading,
            )
        except NotWritten as refusal:
            result.text = str(refusal)
            return result
    with scratch_session(workspace, f"dbt write: {request}", listener, cancellation) as session:
        trial = Trial(session)
        try:
            if built_in:
                _try_answer(trial, *built_in)
            else:
                from dbstar.dbt_tools.write.loop import WriteLoop

                loop = WriteLoop(session.run, trial, request, nodes, own, habits)
                try:
                    loop.go()
                finally:
                    result.reading = loop.reading
            result.status = "written"
        except (NotWritten, Rejected, LimitExceeded) as refusal:
            result.text = str(refusal)
        _report(result, trial)
        session.outcome = result.status, result.text
        if apply and result.succeeded:
            session.apply(trial.outcome.edits)
            result.applied = True
    result.usage, result.dbt_runs = session.usage, session.build.sandbox.runs
    return result


def _try_answer(trial: Trial, asked: Asked, draft: Draft) -> None:
    trial.attempt([draft], ())
    outcome, answer = trial.outcome, asked.answer
    if blocking := [finding.message for finding in outcome.findings if finding.blocks]:
        raise NotWritten(" ".join(blocking))
    rows = next((diff.rows_after for diff in outcome.diffs if diff.model == draft.name), None)
    if rows != answer.row_count:
        raise NotWritten(
            f"The model has {counted(rows or 0, 'row')}, and the answer has {answer.row_count:,}."
        )
    outcome.checks.append(
        Check("request", "passed", f"Its SQL is that of a verified answer: {answer.basis}.")
    )


def _report(result: WriteResult, trial: Trial) -> None:
    outcome = trial.outcome
    result.diffs, result.findings = outcome.diffs, outcome.findings
    result.checks = [trial.build.sandbox.isolation, *outcome.checks]
    if not result.succeeded:
        result.unverified_patch = patch_of(outcome.edits)
        return
    result.patch, result.models = patch_of(outcome.edits), list(outcome.keys)
    is_new = {name: edit.before is None for name, edit in zip(outcome.keys, outcome.edits, strict=False)}
    said = [
        f"{verb} {listed(names)}."
        for verb, wanted in (("Created", True), ("Changed", False))
        if (names := [name for name, new in is_new.items() if new == wanted])
    ]
    moved = [diff.model for diff in outcome.diffs if diff.has_moved]
    said.append(f"As asked, numbers move in {listed(moved)}." if moved else "No existing number moves.")
    result.text = " ".join(said)
