"""The doubts that the glossary casts on a plan."""

from __future__ import annotations

from collections.abc import Sequence

from dbstar.answer import PlannedStep
from dbstar.core.checklist import Checklist
from dbstar.core.errors import StepError
from dbstar.core.findings import Finding
from dbstar.core.yaml_file import Malformed
from dbstar.glossary.entries import Glossary
from dbstar.glossary.file import load_glossary
from dbstar.sql.step_text import used_steps
from dbstar.workspace import Workspace


def check_marked_wrong(
    workspace: Workspace, question: str, steps: list[PlannedStep], checklist: Checklist
) -> None:
    try:
        glossary = load_glossary(workspace)
    except Malformed as error:
        checklist.skip("correction", str(error))
        return
    if glossary.corrections and (marks := glossary.marks_wrong(question, steps_that_count(steps, workspace))):
        findings = [marked_wrong(mark.text) for mark in marks]
        checklist.record("correction", findings, "No person has marked this query wrong.")


def check_unread_entries(
    workspace: Workspace,
    question: str,
    steps: list[PlannedStep],
    applied: Sequence[str],
    checklist: Checklist,
) -> None:
    """Where no model reads the glossary, what bears on the question and wasn't `applied` is a doubt."""
    try:
        glossary = load_glossary(workspace)
    except Malformed:
        return  # `check_marked_wrong` has said so.
    if glossary == Glossary():
        return
    steps = steps_that_count(steps, workspace)
    marks = glossary.marks_wrong(question, steps)
    if bearing := [entry for entry in glossary.bearing_on(question, steps) if entry not in marks]:
        doubt = "The glossary bears on this question, and the SQL may not follow it."
        unread = (Finding("glossary", "warning", f"{doubt} {e}") for e in bearing if e.digest not in applied)
        checklist.record("glossary", unread, f"The glossary on this question: {' '.join(map(str, bearing))}")


def marked_wrong(correction: str) -> Finding:
    message = f"A person marked this query's answer wrong: {correction}"
    return Finding("correction", "error", message, schema_message=message)


def steps_that_count(steps: list[PlannedStep], workspace: Workspace) -> list[PlannedStep]:
    try:
        return used_steps(steps, workspace.warehouse.dialect) if len(steps) > 1 else steps
    except StepError:
        return steps
