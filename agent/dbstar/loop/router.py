"""The Router: adds a step, replaces step K or escalates, and rules on derivations that differ."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import model_validator

from dbstar.core.errors import LimitExceeded
from dbstar.llm.prompts import instructions, sections, untrusted
from dbstar.llm.replies import Reply, UnreadableReply
from dbstar.loop.briefing import Briefing, rejections_text
from dbstar.loop.choices import Reading
from dbstar.loop.conclusion import SECOND_DERIVATION
from dbstar.loop.evidence import Evidence
from dbstar.loop.parting import partings
from dbstar.loop.result_text import unindented
from dbstar.loop.state import Attempt, Rejection, State
from dbstar.loop.voices import Voice
from dbstar.workspace.run import Run


class Route(Reply):
    reason: str = ""
    action: Literal["add_step", "replace_step", "escalate"]
    step: int = 0


class Settlement(Reply):
    reason: str = ""
    action: Literal[
        "replace_first", "replace_second", "replace_both", "two_readings", "same_answer", "escalate"
    ]
    step: int = 0
    term: str = ""
    readings: list[Reading] = []

    @model_validator(mode="after")
    def _has_both_readings(self) -> Self:
        questions = {reading.question.strip() for reading in self.readings} - {""}
        if self.action == "two_readings" and not len(self.readings) == len(questions) == 2:
            raise ValueError('the action "two_readings" needs two different readings')
        return self


def settle(run: Run, briefing: Briefing, first: Attempt, second: Voice, state: State) -> Settlement:
    def account(name: str, attempt: Attempt, sql: str, reading: str) -> str:
        said = "\n".join(filter(None, (reading and f"Reading: {reading}", unindented(sql))))
        return sections(
            untrusted(f"{name} query", f"{said}\n(Its outer SELECT is step {len(attempt.steps)}.)"),
            briefing.result(attempt, with_warnings=True, of=f"the {name} query"),
        )

    other = second.attempt
    assert other
    sql, reading = other.query.sql, other.reading
    parts = "\n".join(map(str, partings(first.query, other.query)))
    # The built-in planner reads values straight from the data.
    if second.is_built_in and not briefing.privacy.may_read(other.query):
        sql, reading = briefing.privacy.earlier_sql(sql, run.request.question), ""
        parts = ", ".join(parting.aspect for parting in partings(first.query, other.query))
    prompt = sections(
        briefing.dialect,
        Evidence(run, briefing, [first, other]).for_settling(),
        briefing.question(guidelines=False),
        rejections_text(state.rejections),
        account("first", first, first.query.sql, first.reading),
        account("second", other, sql, reading),
        untrusted("where they part, as written", parts),
    )
    try:
        return run.consult("Router", instructions("router_settle"), prompt, Settlement)
    except UnreadableReply as error:
        return Settlement(action="escalate", reason=f"The Router's reply couldn't be read: {error}.")
    except LimitExceeded as error:
        return Settlement(action="escalate", reason=str(error))


def route(run: Run, briefing: Briefing, state: State) -> bool:
    """Prepare the state for the next round. Returns False to escalate."""
    attempt = state.attempts[-1]
    blockers = attempt.blockers
    # No other query can make a check run that couldn't, and a difference with no step has been ruled on.
    if not blockers or any(f.check == SECOND_DERIVATION and not f.step for f in blockers):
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
