"""The Planner: proposes the one next step, having seen the results so far."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import model_validator

from dbstar.llm.prompts import instructions, sections
from dbstar.llm.replies import Reply
from dbstar.loop.briefing import Briefing, rejections_text
from dbstar.loop.state import State
from dbstar.workspace.run import Run


class Proposal(Reply):
    action: Literal["step", "look", "finish", "ask", "decline"]
    reading: str = ""
    step: str = ""
    is_last: bool = True
    look_for: list[str] = []
    message: str = ""
    choices: list[str] = []
    column: str = ""
    term: str = ""

    @model_validator(mode="after")
    def _has_what_its_action_needs(self) -> Self:
        needed = {"step": "step", "look": "look_for", "ask": "choices", "decline": "message"}.get(self.action)
        asks_for_code = self.action == "ask" and self.column and self.term
        if needed and not getattr(self, needed) and not asks_for_code:
            raise ValueError(f'the action "{self.action}" needs {needed}')
        return self


def planner_prompt(briefing: Briefing, state: State) -> tuple[str, str]:
    return instructions("planner"), sections(
        briefing.data(),
        briefing.examples(),
        briefing.question(),
        briefing.looks(),
        briefing.steps(state.attempts),
        rejections_text(state.rejections),
        f"Decide on step {state.next_number}.",
    )


def propose(run: Run, briefing: Briefing, state: State) -> Proposal:
    return run.consult("Planner", *planner_prompt(briefing, state), Proposal)
