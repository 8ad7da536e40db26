"""What a person adds to the glossary: a term, or a correction to an answer."""

from __future__ import annotations

import datetime as dt
from contextlib import suppress
from typing import Any

from dbstar.answer import Answer, PlannedStep
from dbstar.core.checklist import Checklist
from dbstar.core.errors import DbstarError
from dbstar.core.yaml_file import Fields
from dbstar.glossary.checks import marked_wrong, steps_that_count
from dbstar.glossary.entries import LONGEST_ENTRY, code_digest, question_key
from dbstar.glossary.file import edit_glossary
from dbstar.workspace import Workspace

_MARKED = "marked wrong by a person"
_EARLIER_BASIS = "Until then, the answer rested on: "
_RUNS_SEARCHED = 5000


def define(workspace: Workspace, term: str, meaning: str) -> None:
    term, meaning = _entry_text(term, "term"), _entry_text(meaning, "meaning")

    def change(document: dict[str, Any]) -> None:
        terms = document.get("terms") or {}
        known = next((name for name in terms if str(name).lower() == term.lower()), term)
        document["terms"] = terms | {known: meaning}

    edit_glossary(workspace, change)


def forget_term(workspace: Workspace, term: str) -> None:
    def change(document: dict[str, Any]) -> None:
        terms = document.get("terms") or {}
        document["terms"] = {
            name: text for name, text in terms.items() if str(name).lower() != term.strip().lower()
        }
        if document["terms"] == terms:
            raise DbstarError(f"The glossary has no term {term!r}; `dbstar glossary` lists them.")

    edit_glossary(workspace, change)


def forget_correction(workspace: Workspace, text: str, question: str | None) -> None:
    """By its words, since one that was written by hand or on another machine has no run in this log."""

    def is_it(entry: Any) -> bool:
        fields = Fields(entry, "")
        return fields.text("correction") == text and question in (None, fields.text("question"))

    def change(document: dict[str, Any]) -> None:
        entries = Fields(document, "").entries("corrections")
        found.extend(filter(is_it, entries))
        if not found:
            raise DbstarError("The glossary has no such correction; `dbstar glossary` lists them.")
        document["corrections"] = [entry for entry in entries if not is_it(entry)]

    found: list[dict[str, Any]] = []
    edit_glossary(workspace, change)
    for entry in found:
        with suppress(DbstarError):
            _unmark(_same_runs(workspace.log.answer(str(entry.get("run", ""))), workspace), [text], workspace)


def correct(workspace: Workspace, run_id: str, correction: str) -> Answer:
    """Add the correction, and take the run's verification away in the log too."""
    correction, answer = _entry_text(correction, "correction"), workspace.log.answer(run_id)
    entry = {"question": answer.question, "correction": correction, "run": answer.run_id}
    if answer.steps:
        entry["steps"] = _digest(answer, workspace)
    entry["added"] = dt.datetime.now(dt.UTC).isoformat(timespec="seconds")

    def change(document: dict[str, Any]) -> None:
        entries = Fields(document, "").entries("corrections")
        if not any(e.get("run") == answer.run_id and e["correction"] == correction for e in entries):
            document["corrections"] = [*entries, entry]

    edit_glossary(workspace, change)
    for run in _same_runs(answer, workspace):
        if (finding := marked_wrong(correction)) not in run.findings:
            checklist = Checklist(checks=run.checks, findings=run.findings)
            checklist.record("correction", [finding], _EARLIER_BASIS + run.basis)
            run.findings.insert(0, run.findings.pop())
            run.status = checklist.status if run.status == "verified" else run.status
            run.basis = _MARKED
            workspace.log.finish(run)
    return workspace.log.answer(answer.run_id)


def undo_correction(workspace: Workspace, run_id: str) -> Answer:
    answer, texts = workspace.log.answer(run_id), list[str]()
    runs = _same_runs(answer, workspace)

    def change(document: dict[str, Any]) -> None:
        entries, ids = Fields(document, "").entries("corrections"), {run.run_id for run in runs}
        texts.extend(entry["correction"] for entry in entries if entry.get("run") in ids)
        if not texts:
            raise DbstarError(
                f"The glossary has no correction of run {answer.run_id}, so there is none to undo."
            )
        document["corrections"] = [entry for entry in entries if entry.get("run") not in ids]

    edit_glossary(workspace, change)
    _unmark(runs, texts, workspace)
    return workspace.log.answer(answer.run_id)


def _unmark(runs: list[Answer], texts: list[str], workspace: Workspace) -> None:
    for run in runs:
        marks = [marked_wrong(text).message for text in texts]
        run.findings = [finding for finding in run.findings if finding.message not in marks]
        if not any(finding.check == "correction" and finding.blocks for finding in run.findings):
            earlier = [
                c.detail for c in run.checks if c.name == "correction" and c.detail.startswith(_EARLIER_BASIS)
            ]
            run.checks = [check for check in run.checks if check.name != "correction"]
            run.basis = (
                earlier[0].removeprefix(_EARLIER_BASIS) if earlier else "data checks; a correction was undone"
            )
            if run.status == "unverified" and run.sql:
                run.status = Checklist(checks=run.checks, findings=run.findings).status
        workspace.log.finish(run)


def _digest(answer: Answer, workspace: Workspace) -> str:
    planned = [PlannedStep(step.description, step.code, step.language) for step in answer.steps]
    return code_digest(steps_that_count(planned, workspace))


def _same_runs(answer: Answer, workspace: Workspace) -> list[Answer]:
    """The run, and those that answered the same question by the same steps."""
    key, code = question_key(answer.question), answer.steps and _digest(answer, workspace)
    others = [
        workspace.log.answer(run.run_id)
        for run in workspace.log.history(_RUNS_SEARCHED)
        if code
        and run.status in ("verified", "unverified")
        and question_key(run.question) == key
        and run.run_id != answer.run_id
    ]
    return [answer, *(other for other in others if other.steps and _digest(other, workspace) == code)]


def _entry_text(text: str, what: str) -> str:
    if not 0 < len(text.strip()) <= LONGEST_ENTRY:
        raise DbstarError(f"The {what} must be 1 to {LONGEST_ENTRY:,} characters of plain English.")
    return text.strip().encode(errors="replace").decode()
