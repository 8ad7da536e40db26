"""The Router: adds a step, replaces step K, or escalates to the person."""

from __future__ import annotations

from typing import Literal

from dbstar.llm.prompts import instructions, sections
from dbstar.llm.replies import Reply
from dbstar.loop.briefing import Briefing
from dbstar.loop.state import Rejection, State
from dbstar.workspace.run import Run


class Route(Reply):
    reason: str = ""
    action: Literal["add_step", "replace_step", "escalate"]
    step: int = 0


def route(run: Run, briefing: Briefing, state: State) -> bool:
    """Prepare the state for the next round. Returns False to escalate."""
    attempt = state.attempts[-1]
    # No other query can settle how a file should be read, or make a check run that couldn't.
    blockers = [finding for finding in attempt.blockers if finding.check != "file_reading"]
    if not blockers:
        return False
    reasons = [f"{briefing.privacy.finding(finding)} ({finding.check})" for finding in blockers]
    if named := [finding.step for finding in blockers if finding.step]:
        decision = Route(action="replace_step", step=min(named))
    else:
        prompt = sections(briefing.question(), briefing.steps(state.attempts))
        decision = run.consult("Router", instructions("router"), prompt, Route)
        reasons += [decision.reason] if decision.reason else []
    if decision.action == "escalate":
        return False
    # Whichever way it goes on, this result must not come back as the answer.
    state.failed_sql.add(attempt.query.sql)
    if decision.action == "add_step":
        state.rejections.append(
            Rejection(state.next_number, "", [f"Not yet the answer. {r}" for r in reasons])
        )
        run.progress("Adding a step")
        return True
    number = decision.step if 1 <= decision.step <= len(state.attempts) else len(state.attempts)
    faulty = attempt.steps[number - 1]
    state.rejections.append(Rejection(number, faulty.planned.code, reasons))
    del state.attempts[number - 1 :]
    run.emit("replaced", f"Replacing step {number}: {blockers[0].message}", number, sql=faulty.query.sql)
    return True
