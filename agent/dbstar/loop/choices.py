"""Questions that only the person can settle, and what each of their replies leads to."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from dbstar.answer import Answer, Plan, PlannedStep
from dbstar.core.findings import Finding
from dbstar.llm.replies import Reply
from dbstar.loop.conclusion import CHOICE, RESOLVED, gist
from dbstar.loop.state import Attempt
from dbstar.sql.analysis.lineage import BaseColumn
from dbstar.sql.lineage import columns_used
from dbstar.workspace import Workspace
from dbstar.workspace.run import Run

_LOG_KEY = "choices"
_VERSION = 1


class Reading(Reply):
    question: str
    meaning: str = ""


@dataclass
class Choice:
    text: str
    term: str
    meaning: str
    """With `term`, the glossary entry that would settle the matter for good."""
    plan: Plan | None = None
    """For a reading, the steps that answer it."""
    value: str | None = None
    """For a code, the value as it is stored."""


class AskPerson(Exception):
    def __init__(self, text: str, basis: str, choices: list[Choice], findings: list[Finding]) -> None:
        super().__init__(text)
        self.text, self.basis, self.choices, self.findings = text, basis, choices, findings

    def answer(self, run: Run) -> Answer:
        """The choices go to the log, where the run that carries the person's reply finds them."""
        kept = {"version": _VERSION, "offered": [dataclasses.asdict(choice) for choice in self.choices]}
        run.emit("progress", "This needs your choice", None, **{_LOG_KEY: kept})
        choices = [choice.text for choice in self.choices]
        return run.answer(
            "needs_input", "model", self.text, basis=self.basis, choices=choices, findings=self.findings
        )


def offered_in(run_id: str, workspace: Workspace) -> list[Choice]:
    for event in workspace.log.events(run_id):
        if (kept := event.data.get(_LOG_KEY)) and kept["version"] == _VERSION:
            return [Choice(**each | {"plan": _plan(each["plan"])}) for each in kept["offered"]]
    return []


def _plan(stored: dict[str, Any] | None) -> Plan | None:
    if stored is None:
        return None
    steps = [PlannedStep(step["description"], step["code"], step["language"]) for step in stored["steps"]]
    return Plan(stored["reading"], steps, stored["percentages"])


def between_readings(term: str, readings: Sequence[Reading], attempts: Sequence[Attempt]) -> AskPerson:
    choices, findings, said = [], [], []
    for number, (reading, attempt) in enumerate(zip(readings, attempts, strict=True), 1):
        plan = Plan(attempt.reading or reading.question, attempt.planned, attempt.percentages)
        choices.append(Choice(reading.question.strip(), term.strip(), reading.meaning.strip(), plan))
        said.append(f"({number}) {choices[-1].text} {gist(attempt, reading.question)}")
        hidden = "The question has two reasonable readings, which give different results."
        quotes = sorted(columns_used(attempt.query))
        message = f"Reading {number}: {plan.reading}"
        findings.append(Finding(CHOICE, "note", message, None, attempt.query.sql, None, None, hidden, quotes))
        findings += [f for f in attempt.findings if f.check == RESOLVED and f not in findings]
    text = f"Two reasonable readings give different results. {' '.join(said)} Which do you mean?"
    return AskPerson(text, "two derivations read the question differently", choices, findings)


def about_code(term: str, column: BaseColumn, counts: dict[Any, int]) -> AskPerson:
    meanings = {str(value): f"{column} = {exp.Literal.string(value).sql()}" for value in counts}
    choices = [Choice(f'"{term}" means {said}', term, said, value=value) for value, said in meanings.items()]
    text = f'Nothing says which value of {column} stands for "{term}". Which is it?'
    held = ", ".join(f"{value} ({count:,})" for value, count in counts.items())
    message = (
        f"{column} holds, with their rows: {held}. The model hasn't seen these. Choose one, or name several "
        "in a follow-up. Your reply is kept in the glossary, which the model does read."
    )
    finding = Finding(CHOICE, "note", message, schema_message=text, quotes=[column.key])
    return AskPerson(text, "an undocumented code; no result was computed", choices, [finding])
