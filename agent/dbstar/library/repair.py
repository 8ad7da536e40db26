"""Proposes a patch for a saved question that is no longer verified. Each has been run, and verified."""

from __future__ import annotations

import copy
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dbstar.answer import Answer, PlannedStep
from dbstar.asking.ask import answer_question
from dbstar.core.errors import DbstarError, StepError
from dbstar.core.events import Listener
from dbstar.core.jsonable import to_jsonable
from dbstar.core.yaml_file import dump
from dbstar.dbt.edits import Edit, patch_of, read_text, write_edits
from dbstar.library.saving import keep_own_template
from dbstar.saved import drift
from dbstar.saved.baseline.checking import Watchman
from dbstar.saved.baseline.figures import Readings
from dbstar.saved.baseline.record import Baseline
from dbstar.saved.capture import capture_recipe, compile_steps
from dbstar.saved.changes import differences
from dbstar.saved.folder import load
from dbstar.saved.history import earlier_answers
from dbstar.saved.recipe import Recipe, steps_digest
from dbstar.saved.renames import Rename, find_renames, rewritings
from dbstar.saved.running import run_recipe
from dbstar.workspace import Workspace
from dbstar.workspace.run import Request, Run, read_date

_SHOWN_DIFFERENCES = 5


@dataclass
class Repair:
    answer: Answer
    """Of the file as it is."""
    explanation: list[str]
    patch: str = ""
    """For `git apply` or `patch -p1`, from the working directory. Empty if there is nothing to propose."""
    proposed: Answer | None = None
    edits: list[Edit] = field(default_factory=list)

    def apply(self) -> None:
        """Write the patch, unless the file has changed meanwhile."""
        write_edits(Path(), self.edits)

    def to_dict(self) -> dict[str, Any]:
        repair = {
            "explanation": self.explanation,
            "patch": self.patch,
            "proposed": to_jsonable(self.proposed),
        }
        return self.answer.to_dict() | {"repair": repair}


def propose_repair(workspace: Workspace, name: str, answer: Answer, listener: Listener | None) -> Repair:
    saved = load(name, workspace)
    causes = {finding.check for finding in answer.findings if finding.blocks}
    if answer.status == "verified":
        return Repair(answer, ["It is verified, so there is nothing to repair."])
    if saved.recipe is None:
        return Repair(answer, ["A report can't be repaired; make it again, and save it with --force."])
    if causes and causes <= drift.FRESHNESS_CHECKS | {"empty_result"} and causes != {"empty_result"}:
        return Repair(answer, ["The data is late or missing, which no change to the file can mend."])
    if drift.DATA_DRIFT in causes and causes <= {drift.DATA_DRIFT, *drift.FRESHNESS_CHECKS}:
        advice = f'If the change is meant, `dbstar saved accept {name} "why"`.'
        return Repair(answer, ["The data has changed, not the question; mend its load.", advice])
    recipe = saved.recipe
    with workspace.active():
        found = _follow_schema(workspace, recipe, saved.baseline, answer) or _plan_afresh(
            workspace, recipe, answer, listener
        )
    if found is None:
        advice = "" if workspace.llm else ", or try again with --model"
        return Repair(
            answer, [f"No change was found that verifies; mend the data, or edit {saved.path.name}{advice}."]
        )
    proposed, explanation = found
    earlier = earlier_answers(workspace, saved, with_backfills=True)
    last_good = next((each for each in earlier if each.status == "verified"), None)
    try:
        saved.recipe = capture_recipe(workspace, proposed)
    except DbstarError as error:
        return Repair(answer, [f"A new plan was found, but it can't be saved. {error}"])
    keep_own_template(recipe, saved.recipe)
    explanation += _compare(workspace, saved.recipe, saved.baseline, last_good, proposed) if last_good else []
    before = read_text(saved.path) or ""
    after = dump(saved.to_document(), before.removeprefix("\ufeff").replace("\r\n", "\n"))
    after = after.replace("\n", "\r\n") if "\r\n" in before else after
    edits = [Edit(Path(os.path.relpath(saved.path)).as_posix(), before, after)]
    return Repair(answer, explanation, patch_of(edits), proposed, edits)


def _try(workspace: Workspace, recipe: Recipe, baseline: Baseline, as_of: str) -> Answer:
    """A trial stays out of the log, where it would pass for an answer that someone had accepted."""
    run = Run(workspace, Request(recipe.question, read_date(as_of)))
    with workspace.active(run.meter):
        return run_recipe(run, recipe, Watchman(run, baseline, Readings(), remembers=False).probes())


def _compare(
    workspace: Workspace, recipe: Recipe, baseline: Baseline, last_good: Answer, proposed: Answer
) -> list[str]:
    """Giving the old result for the old date is the best sign that a repair means the same thing."""
    replay = (
        proposed if proposed.as_of == last_good.as_of else _try(workspace, recipe, baseline, last_good.as_of)
    )
    moved = [difference.text for difference in differences(last_good, replay)]
    verdict = "differs from" if moved else "is the same as"
    summary = f"As of {last_good.as_of}, its result {verdict} that of verified run {last_good.run_id}."
    return [summary, *moved[:_SHOWN_DIFFERENCES]]


def _follow_schema(
    workspace: Workspace, recipe: Recipe, baseline: Baseline, answer: Answer
) -> tuple[Answer, list[str]] | None:
    """Keep the steps, following renamed columns and accepting changed types and definitions."""
    changes = [f for f in answer.findings if f.blocks and f.check in (drift.SCHEMA_DRIFT, drift.METRIC_DRIFT)]
    if not changes:
        return None
    renames = find_renames(recipe, workspace.catalog)
    explanation = [*map(str, renames)] or [f"Accepts this: {finding.message}" for finding in changes]
    try:
        candidates = (
            [*rewritings(recipe.plan.steps, renames, workspace.catalog)] if renames else [recipe.plan.steps]
        )
    except StepError:
        return None
    for steps in candidates:
        try:
            trial = _try(workspace, _rebased(workspace, recipe, steps, renames), baseline, answer.as_of)
        except StepError:
            continue
        if trial.status == "verified":
            return trial, explanation
    return None


def _rebased(workspace: Workspace, recipe: Recipe, steps: list[PlannedStep], renames: list[Rename]) -> Recipe:
    """The recipe as if it had been verified on today's schema. Waivers that still held carry over."""
    trial, new_names = copy.deepcopy(recipe), {rename.old: rename.new for rename in renames}
    trial.plan.steps = steps
    if not recipe.is_edited("steps"):
        trial.verified.digests["steps"] = steps_digest(steps)
    trial.verified.tables = drift.known_tables(compile_steps(workspace, steps, workspace.today())[-1].query)
    trial.verified.metrics = drift.metric_definitions(steps, workspace)
    for waiver in trial.waivers:
        waiver.about = sorted(new_names.get(name, name) for name in waiver.about)
    return trial


def _plan_afresh(
    workspace: Workspace, recipe: Recipe, answer: Answer, listener: Listener | None
) -> tuple[Answer, list[str]] | None:
    request = Request(recipe.question, read_date(answer.as_of), recipe.guidelines or None, afresh=True)
    fresh = Run(workspace, request, listener).perform(answer_question)
    if fresh.status != "verified":
        return None
    planner = "model" if fresh.answered_by == "model" else "built-in planner"
    return fresh, [f"The {planner} planned the question again; confirm its reading: {fresh.reading}"]
