"""Turns a verified answer into a recipe."""

from __future__ import annotations

import dataclasses
import datetime as dt
import re
from collections.abc import Sequence

from dbstar.answer import Answer, Plan, PlannedStep
from dbstar.core.errors import DbstarError, StepError
from dbstar.glossary.entries import LONGEST_ENTRY, Correction, Glossary, Term
from dbstar.glossary.file import load_glossary
from dbstar.loop.executor import compile_step
from dbstar.loop.state import CompiledStep
from dbstar.present.wording.guidelines import read_guidelines
from dbstar.present.wording.neutral import neutral_template
from dbstar.present.wording.template import REFERENCE, Cells
from dbstar.saved import drift
from dbstar.saved.recipe import Recipe, Verification
from dbstar.saved.timeless import frozen_dates, timeless
from dbstar.saved.waivers import kept_waivers
from dbstar.sql.step_text import used_steps
from dbstar.workspace import Workspace
from dbstar.workspace.run import Request, Run, read_date


def capture_recipe(
    workspace: Workspace, answer: Answer, *, question: str | None = None, keep_dates: bool = False
) -> Recipe:
    """`question` replaces the one that was asked. `keep_dates` accepts dates written out in the code."""
    if answer.status != "verified":
        raise DbstarError(
            f"Run {answer.run_id} is {answer.status}, and only a verified run can be saved; mend its"
            ' findings, or accept a warning with `dbstar ask --waive CHECK="reason"`.'
        )
    if answer.follows and answer.answered_by == "model" and not question:
        raise DbstarError(
            f"Run {answer.run_id} is a follow-up, which means nothing alone; word it whole with --question."
        )
    question, glossary = (question or answer.question).strip(), load_glossary(workspace)
    today = read_date(answer.as_of) or workspace.today()
    with workspace.active():
        planned = [PlannedStep(step.description, step.code, step.language) for step in answer.steps]
        try:
            steps = used_steps(planned, workspace.warehouse.dialect)
            query = compile_steps(workspace, steps, today)[-1].query
        except StepError as error:
            raise DbstarError(
                f"Run {answer.run_id} doesn't fit this source; pass the one that it ran on. {error}"
            ) from None
        tables, metrics = drift.known_tables(query), drift.metric_definitions(steps, workspace)
    if glossary.marks_wrong(question, steps):
        raise DbstarError(f"The answer of run {answer.run_id} is marked wrong in the glossary; ask again.")
    notes = [finding.message for finding in answer.findings if finding.check == "reading"]
    plan = Plan(answer.reading, steps, list(answer.percentages), notes)
    if answer.answered_by == "model":
        plan.notes += _check_dates(question, steps, today, glossary, keep_dates)
        _drop_dated_prose(plan, question, answer)
    cells = Cells(len(steps), answer.columns, answer.rows, answer.truncated, answer.percentages)
    template = neutral_template(cells, query.tree, question, read_guidelines(answer.guidelines))
    recipe = Recipe(
        question,
        plan,
        kept_waivers(answer.findings, tables),
        # A method words each result afresh.
        "" if answer.method else _with_column_names(template, answer.columns),
        answer.guidelines or "",
    )
    recipe.verified = Verification(
        answer.run_id,
        dt.datetime.now(dt.UTC).replace(microsecond=0),
        answer.as_of,
        answer.basis,
        recipe.digests(),
        tables,
        metrics,
        _entries_applied(glossary.bearing_on(question, steps), answer, workspace),
        sorted({finding.check for finding in answer.findings} & drift.FRESHNESS_CHECKS),
    )
    return recipe


def compile_steps(workspace: Workspace, steps: Sequence[PlannedStep], today: dt.date) -> list[CompiledStep]:
    """Through the guard, without running anything."""
    run = Run(workspace, Request("", today))
    compiled: list[CompiledStep] = []
    for step in steps:
        compiled.append(compile_step(run, step, compiled, {}))
    return compiled


def _entries_applied(entries: Sequence[Term | Correction], answer: Answer, workspace: Workspace) -> list[str]:
    """The glossary may have changed since the run, so only what the run is seen to have read counts."""

    def words(text: str) -> str:
        return " ".join(re.findall(r"\w+", text))

    seen = [check.detail for check in answer.checks if check.name == "glossary"]
    if entries and answer.answered_by == "model":
        calls = workspace.log.events(answer.run_id)
        seen += [message["content"] for event in calls for message in event.data.get("messages", [])]
    text = words(" ".join(seen))
    return [entry.digest for entry in entries if words(str(entry)[:LONGEST_ENTRY]) in text]


def _check_dates(
    question: str, steps: Sequence[PlannedStep], today: dt.date, glossary: Glossary, keep: bool
) -> list[str]:
    frozen = ", ".join(frozen_dates(question, steps, today, glossary.text_for(question))[:4])
    if frozen and not keep:
        raise DbstarError(
            f"The SQL has a hard-coded period ({frozen}), so it wouldn't move as the question does; ask again"
            " so that it uses CURRENT_DATE, or pass --keep-dates if these are meant to stay fixed."
        )
    return [f"These are fixed in the SQL, and don't move with the date: {frozen}."] if frozen else []


def _drop_dated_prose(plan: Plan, question: str, answer: Answer) -> None:
    source = " ".join([question, *(step.code for step in plan.steps)])
    rows = [*answer.rows, *(row for step in answer.steps for row in step.rows)]
    labels = {cell for row in rows for cell in row if isinstance(cell, str) and len(cell.strip()) > 1}
    plan.reading = timeless(plan.reading, source, labels) or "As the saved steps compute it."
    plan.steps = [
        dataclasses.replace(step, description=timeless(step.description, source, labels))
        for step in plan.steps
    ]


def _with_column_names(template: str, columns: Sequence[str]) -> str:
    """`{0.region}` is easier to read and edit than `{0.#1}`."""
    lowered = [name.lower() for name in columns]
    names = {
        f"#{i}": name
        for i, name in enumerate(columns)
        if name.isidentifier() and lowered.count(name.lower()) == 1
    }
    return REFERENCE.sub(lambda m: f"{{{m[1]}.{names[m[2]]}}}" if m[2] in names else m[0], template)
