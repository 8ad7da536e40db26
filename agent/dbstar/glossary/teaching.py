"""What a person adds to the glossary: a term, or a correction to an answer."""

from __future__ import annotations

import datetime as dt
from typing import Any

from dbstar.answer import Answer, PlannedStep
from dbstar.core.checklist import Checklist
from dbstar.core.errors import DbstarError
from dbstar.core.yaml_file import Fields
from dbstar.glossary.checks import marked_wrong, steps_that_count
from dbstar.glossary.entries import LONGEST_ENTRY, code_digest
from dbstar.glossary.file import edit_glossary
from dbstar.workspace import Workspace


def define(workspace: Workspace, term: str, meaning: str) -> None:
    term, meaning = _entry_text(term, "term"), _entry_text(meaning, "meaning")

    def change(document: dict[str, Any]) -> None:
        terms = document.get("terms") or {}
        known = next((name for name in terms if str(name).lower() == term.lower()), term)
        document["terms"] = terms | {known: meaning}

    edit_glossary(workspace, change)


def correct(workspace: Workspace, run_id: str, correction: str) -> Answer:
    """Add the correction, and take the run's verification away in the log too."""
    correction, answer = _entry_text(correction, "correction"), workspace.log.answer(run_id)
    entry = {"question": answer.question, "correction": correction, "run": answer.run_id}
    if answer.steps:
        planned = [PlannedStep(step.description, step.code, step.language) for step in answer.steps]
        entry["steps"] = code_digest(steps_that_count(planned, workspace))
    entry["added"] = dt.datetime.now(dt.UTC).isoformat(timespec="seconds")

    def change(document: dict[str, Any]) -> None:
        entries = Fields(document, "").entries("corrections")
        if not any(e.get("run") == answer.run_id and e["correction"] == correction for e in entries):
            document["corrections"] = [*entries, entry]

    edit_glossary(workspace, change)
    if (finding := marked_wrong(correction)) not in answer.findings:
        checklist = Checklist(checks=answer.checks, findings=answer.findings)
        checklist.record("correction", [finding])
        answer.findings.insert(0, answer.findings.pop())
        answer.status = checklist.status if answer.status == "verified" else answer.status
        answer.basis = "marked wrong by a person"
        workspace.log.finish(answer)
    return answer


def _entry_text(text: str, what: str) -> str:
    if not 0 < len(text.strip()) <= LONGEST_ENTRY:
        raise DbstarError(f"The {what} must be 1 to {LONGEST_ENTRY:,} characters of plain English.")
    return text.strip().encode(errors="replace").decode()
