"""The DS-STAR loop: plan one step, code it, run it, verify it against another derivation, and route."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from functools import partial

from dbstar.answer import Answer
from dbstar.core.errors import LimitExceeded
from dbstar.core.findings import Finding
from dbstar.llm.client import PromptTooLong
from dbstar.llm.replies import UnreadableReply
from dbstar.loop.agreement import Agreement
from dbstar.loop.briefing import Briefing
from dbstar.loop.choices import AskPerson
from dbstar.loop.coder import write_and_run
from dbstar.loop.conclusion import conclude, no_result
from dbstar.loop.critics import review
from dbstar.loop.executor import execute
from dbstar.loop.finalizer import word
from dbstar.loop.fixed import failure_findings
from dbstar.loop.hidden_values import question_about
from dbstar.loop.planner import Proposal, propose
from dbstar.loop.router import route
from dbstar.loop.state import Attempt, Rejection, State
from dbstar.loop.verifier import announce, check_data, waive_as_asked
from dbstar.loop.voices import BuiltInPlanner, Voices
from dbstar.present.wording.audit import without_unsourced_numbers
from dbstar.workspace.run import Run
from dbstar_profiling.catalog import QueryError
from dbstar_profiling.metadata import VerifiedQuery

_MOST_STALLS = 3
_DERIVATIONS = {"quick": 1, "normal": 2, "thorough": 3}


@dataclasses.dataclass
class Stop:
    """Why the loop ended without a verified attempt."""

    reason: str = ""


def answer_with_model(run: Run, examples: Sequence[VerifiedQuery], built_in: BuiltInPlanner) -> Answer:
    briefing, needed = Briefing(run, examples), _DERIVATIONS[run.effort]
    voices = Voices(run, briefing)
    for _ in range(needed - 1):
        voices.ask_model()
    if needed > 1:
        voices.ask_built_in(built_in)
    try:
        return _answer(run, briefing, Agreement(run, briefing, voices, needed) if needed > 1 else None)
    except AskPerson as question:
        return question.answer(run)
    except KeyboardInterrupt:
        run.meter.cancellation.cancel()
        raise
    finally:
        voices.close()


def _answer(run: Run, briefing: Briefing, agreement: Agreement | None) -> Answer:
    state = State()

    def criticize(attempt: Attempt) -> None:
        # The wording comes before the critics, so that one of them checks it too.
        attempt.template = word(run, briefing, attempt)
        review(run, briefing, attempt)

    def judge(attempt: Attempt) -> None:
        stages: list[Callable[[Attempt], None]]
        stages = [partial(agreement.seek, state=state), criticize] if agreement else [criticize]
        # Comparing costs no call, so it goes first, unless a warning awaits a critic's word.
        for stage in reversed(stages) if attempt.blockers else stages:
            stage(attempt)
            waive_as_asked(run, attempt)
            if attempt.blockers:
                break

    outcome = _solve(run, briefing, state, judge)
    if isinstance(outcome, Attempt):
        return conclude(run, outcome, "model")
    if isinstance(outcome, Proposal):
        return _without_query(run, briefing, outcome)
    stopped = [Finding("limit", "warning", outcome.reason)] if outcome.reason else []
    if state.best is None:
        return no_result(run, "model", [*state.failures, *stopped])
    state.best.findings += stopped
    return conclude(run, state.best, "model")


def _solve(
    run: Run, briefing: Briefing, state: State, judge: Callable[[Attempt], None]
) -> Attempt | Proposal | Stop:
    """Ends with a verified attempt, the Planner's question or refusal, or a reason for stopping."""
    for _ in range(run.limits.rounds):
        if state.stalls >= _MOST_STALLS:
            return Stop(f"The model made no progress in {_MOST_STALLS} rounds in a row.")
        state.stalls += 1
        try:
            proposal = propose(run, briefing, state)
            if proposal.action == "decline" or (proposal.action == "ask" and not proposal.column):
                return proposal
            attempt = _act(run, briefing, state, proposal)
            if attempt is None:
                continue
            state.stalls = 0
            check_data(run, attempt)
            # A compiler's reading says exactly what it did.
            reading = attempt.reading if attempt.spec else proposal.reading or attempt.reading
            attempt.reading = briefing.without_results(reading, attempt)
            if attempt.is_last and not attempt.has_error:
                judge(attempt)
            state.consider(attempt)
            announce(run, attempt)
            if attempt.is_verified:
                return attempt
            if (attempt.is_last or attempt.has_error) and not route(run, briefing, state):
                return Stop()
        except UnreadableReply as error:
            state.failures.append(
                Finding("model_reply", "error", f"The model's reply couldn't be used: {error}.")
            )
            state.stalls += 1
        except PromptTooLong:
            if not briefing.shrink():
                raise
            state.stalls -= 1
        except LimitExceeded as error:
            return Stop(str(error))
    return Stop(f"The run has used its {run.limits.rounds} rounds (limits.rounds).")


def _act(run: Run, briefing: Briefing, state: State, proposal: Proposal) -> Attempt | None:
    """Carry out the proposal. Returns the attempt to check, if there is a new one."""
    number = state.next_number
    if proposal.action == "step":
        run.emit("planned", f"Step {number}: {proposal.step}", number)
        added = write_and_run(run, briefing, state, proposal)
        state.attempts += added
        return added[-1] if added else None
    if proposal.action == "look":
        sought = ", ".join(proposal.look_for)
        run.progress(f"Looking at {sought}")
        if briefing.look_for(proposal.look_for):
            state.stalls = 0
        return None
    if proposal.action == "ask":
        if question := question_about(run, briefing, proposal.column, proposal.term):
            raise question
        reason = f"The values of {proposal.column} can't be listed. Ask with choices, or give a step."
        state.rejections.append(Rejection(number, "", [reason]))
        return None
    if not state.attempts or state.attempts[-1].is_last:
        state.rejections.append(
            Rejection(number, "", ["There is no new result to finish with; give a step."])
        )
        return None
    latest = state.attempts[-1]
    if latest.result.truncated:
        try:
            latest.results[number - 1] = execute(run.workspace.warehouse, latest.query, run.limits.rows)
        except QueryError as error:
            # The fault lies in a row beyond those first fetched.
            reason = briefing.privacy.error(str(error), latest.query)
            state.rejections.append(Rejection(number - 1, latest.steps[-1].planned.code, [reason]))
            state.failures = failure_findings(error, number - 1)
            state.failed_sql.add(state.attempts.pop().query.sql)
            return None
    state.attempts[-1] = dataclasses.replace(latest, is_last=True)
    return state.attempts[-1]


def _without_query(run: Run, briefing: Briefing, proposal: Proposal) -> Answer:
    source = f"{briefing.question()} {briefing.data()}"
    text = without_unsourced_numbers(proposal.message, source) or "Which of these do you mean?"
    basis = "the model's judgement; no result was checked"
    if proposal.action == "ask":
        return run.answer("needs_input", "model", text, basis=basis, choices=proposal.choices[:6])
    return run.answer("unanswerable", "model", text, basis=basis)
