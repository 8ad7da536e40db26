"""Runs a saved question with no model, through the guard and every probe."""

from __future__ import annotations

import copy
import datetime as dt
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any
from zoneinfo import ZoneInfo

from dbstar.answer import Answer
from dbstar.core.errors import DbstarError
from dbstar.core.findings import Check, Finding
from dbstar.glossary.checks import check_unread_entries
from dbstar.loop.conclusion import cells_of
from dbstar.loop.fixed import run_plan
from dbstar.loop.state import Attempt
from dbstar.loop.verifier import waive_as_asked
from dbstar.present.wording.audit import audit
from dbstar.present.wording.template import REFERENCE, TemplateError
from dbstar.probes.probe import Probe
from dbstar.saved import drift
from dbstar.saved.baseline.checking import Watchman
from dbstar.saved.baseline.figures import Readings
from dbstar.saved.changes import Row, describe_changes
from dbstar.saved.folder import Saved
from dbstar.saved.history import previous_answer
from dbstar.saved.recipe import Recipe
from dbstar.saved.waivers import apply_waivers
from dbstar.workspace import Workspace
from dbstar.workspace.run import Run


def run_question(run: Run, saved: Saved, probes: Sequence[Probe[Any]] | None = None) -> Answer:
    recipe = saved.recipe
    assert recipe
    probes = probes or Watchman(run, saved.baseline, Readings()).probes()
    answer = run_again(run, saved, lambda: run_recipe(run, recipe, probes))
    if answer.sql is None or any(f.blocks and f.check in drift.DRIFT_CHECKS for f in answer.findings):
        advice = f"`dbstar run {saved.name} --repair` proposes a change to {saved.path.name}."
        answer.findings.append(Finding("saved", "note", advice))
    return answer


def run_again(run: Run, saved: Saved, work: Callable[[], Answer]) -> Answer:
    """Do the work on the file's own clock, and say what has changed since its last run."""
    if saved.timezone and not run.request.as_of:
        # At 07:00 in Tokyo, "yesterday" is Tokyo's.
        run.now = dt.datetime.now(ZoneInfo(saved.timezone)).replace(tzinfo=None)
    answer = work()
    answer.saved_name = saved.name
    if any(finding.blocks and finding.check == drift.DATA_DRIFT for finding in answer.findings):
        advice = f'If the data has really changed, accept it: `dbstar saved accept {saved.name} "why"`.'
        answer.findings.append(Finding("saved", "note", advice))
    if previous := previous_answer(run.workspace, saved, with_backfills=bool(run.request.as_of)):
        answer.changes = describe_changes(previous, answer)
        if answer.columns and not answer.changes:
            run.progress(f"Nothing has changed since run {previous.run_id}")
    return answer


def run_recipe(run: Run, recipe: Recipe, probes: Sequence[Probe[Any]]) -> Answer:
    """`probes` are its baseline's."""
    run.request.guidelines = run.request.guidelines or recipe.guidelines or None

    def review(attempt: Attempt) -> None:
        drift.check_drift(recipe, attempt, run.workspace)
        check_unread_entries(
            run.workspace, recipe.question, attempt.planned, recipe.verified.glossary, attempt
        )
        waive_as_asked(run, attempt)
        apply_waivers(recipe, attempt)
        _word(recipe, attempt, run.workspace)

    answer = run_plan(run, copy.deepcopy(recipe.plan), "saved", review, probes)
    if answer.sql is None:
        if changes := drift.explain_failure(recipe, run.workspace):
            answer.text = f"The saved question no longer runs. {changes[0].message}"
            answer.findings = [*changes, *answer.findings]
            answer.checks += [
                Check(name, "failed") for name in sorted({f.check for f in changes if f.blocks})
            ]
    elif caveat := _edit_caveat(recipe):
        checked, _, rest = answer.basis.partition("; ")
        answer.basis = "; ".join(filter(None, (checked, f"{caveat}, so confirm the reading", rest)))
    return answer


def _edit_caveat(recipe: Recipe) -> str | None:
    if not recipe.verified.digests:
        return "its SQL was written by hand"
    edited = [word for part, word in (("steps", "SQL"), ("question", "question")) if recipe.is_edited(part)]
    return (
        f"its {' and '.join(edited)} {'were' if edited[1:] else 'was'} edited after it was verified"
        if edited
        else None
    )


def _word(recipe: Recipe, attempt: Attempt, workspace: Workspace) -> None:
    """A template that dbstar wrote fits one number of rows, so it is written again. A person's is kept."""
    if not recipe.template or not recipe.is_edited("template"):
        return
    try:
        audit(recipe.template, cells_of(attempt), recipe.question, attempt.query.sql)
        _refuse_typed_labels(recipe, attempt, workspace)
    except TemplateError as error:
        message = f"The file's answer template isn't used, because {error}."
        attempt.findings.append(Finding("template", "note", message))
    else:
        attempt.template = recipe.template
        message = "The sentence is the file's own: its figures are fresh, but its words aren't checked."
        attempt.findings.append(Finding("template", "note", message))


def _refuse_typed_labels(recipe: Recipe, attempt: Attempt, workspace: Workspace) -> None:
    """In "North leads with {0.total}", the name outlives the lead, and may be in no row of today's."""
    rows: list[Row] = list(attempt.result.rows)
    with suppress(DbstarError):
        rows += workspace.log.answer(recipe.verified.run).rows
    prose, given = REFERENCE.sub(" ", recipe.template), f"{recipe.question} {attempt.query.sql}"
    for label in {cell for row in rows for cell in row if isinstance(cell, str) and len(cell.strip()) > 1}:
        if re.search(rf"(?<!\w){re.escape(label)}(?!\w)", prose) and label.lower() not in given.lower():
            raise TemplateError("it types out a value from the result; use a reference to that cell")
