"""Takes up a person's reply to a choice that the loop put to them."""

from __future__ import annotations

import re
import shlex

from dbstar.answer import Answer
from dbstar.core.findings import Finding
from dbstar.glossary.entries import question_key
from dbstar.glossary.teaching import define
from dbstar.loop.choices import Choice, offered_in
from dbstar.loop.conclusion import CHOICE
from dbstar.loop.fixed import run_plan
from dbstar.loop.state import Attempt
from dbstar.workspace.run import Run

_RUNS_SEARCHED = 20


def take_reply(run: Run) -> Answer | None:
    """A chosen reading is answered at once. A chosen code is kept, and the request becomes the question."""
    request = run.request
    asked, chosen = _find_choice(run)
    if asked is None:
        return None
    request.guidelines = request.guidelines or asked.guidelines
    choice = chosen[0]
    if choice.term and choice.meaning and (request.keep or choice.plan is None):
        meaning = " or ".join(each.meaning for each in chosen)
        define(run.workspace, choice.term, meaning)
        run.progress(f'Kept in the glossary: "{choice.term}" means {meaning}')
    request.follows = run.workspace.log.answer(asked.follows) if asked.follows else None
    if choice.plan is None:
        request.question = asked.question
        return None
    request.question = choice.text

    def review(attempt: Attempt) -> None:
        notes = [] if request.keep else _how_to_keep(choice)
        attempt.record(CHOICE, notes, f"You chose this reading in run {asked.run_id}.")

    return run_plan(run, choice.plan, "model", review)


def _find_choice(run: Run) -> tuple[Answer | None, list[Choice]]:
    """A choice is a whole question, so it may come back without the run that offered it."""
    workspace, reply, follows = run.workspace, run.request.question, run.request.follows
    if follows and follows.status == "needs_input":  # noqa: SIM102
        if chosen := _named(reply, offered_in(follows.run_id, workspace)):
            return follows, chosen
    for summary in workspace.log.history(_RUNS_SEARCHED):
        if (summary.status, summary.answered_by) != ("needs_input", "model"):
            continue
        asked = workspace.log.answer(summary.run_id)
        if asked.as_of == run.today.isoformat() and reply in asked.choices:  # noqa: SIM102
            if chosen := _named(reply, offered_in(asked.run_id, workspace)):
                return asked, chosen
    return None, []


def _named(reply: str, offered: list[Choice]) -> list[Choice]:
    if reply.isdecimal() and 1 <= int(reply) <= len(offered):
        return [offered[int(reply) - 1]]
    if whole := [choice for choice in offered if question_key(choice.text) == question_key(reply)]:
        return whole[:1]
    values = {choice.value.strip().casefold(): choice for choice in offered if choice.value}
    said = [part.strip(" '\".").casefold() for part in re.split(r",|\band\b|\bor\b", reply) if part.strip()]
    return [values[part] for part in dict.fromkeys(said)] if all(part in values for part in said) else []


def _how_to_keep(choice: Choice) -> list[Finding]:
    if not (choice.term and choice.meaning):
        return []
    command = shlex.join(["dbstar", "glossary", choice.term, choice.meaning])
    message = f"To keep this reading for later questions: {command}"
    return [Finding(CHOICE, "note", message, schema_message=message)]
