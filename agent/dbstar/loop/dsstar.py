"""The DS-STAR loop: plan one step, code it, run it, verify it, and route."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence

from dbstar.answer import Answer
from dbstar.core.errors import LimitExceeded
from dbstar.core.findings import Check, Finding
from dbstar.core.numbers import is_number
from dbstar.llm.client import PromptTooLong
from dbstar.llm.prompts import sections, untrusted
from dbstar.llm.replies import UnreadableReply
from dbstar.loop.briefing import Briefing
from dbstar.loop.coder import write_and_run
from dbstar.loop.compare import contains_result
from dbstar.loop.conclusion import SECOND_DERIVATION, cells_of, conclude, no_result
from dbstar.loop.critics import review
from dbstar.loop.executor import execute
from dbstar.loop.finalizer import word
from dbstar.loop.fixed import failure_findings
from dbstar.loop.planner import Proposal, propose
from dbstar.loop.router import route
from dbstar.loop.state import Attempt, Rejection, State
from dbstar.loop.verifier import announce, check_data, waive_as_asked
from dbstar.present.wording.audit import without_unsourced_numbers
from dbstar.workspace.run import Run
from dbstar_profiling.catalog import QueryError
from dbstar_profiling.metadata import VerifiedQuery

_MOST_STALLS = 3
_COMPARED_COLUMNS = 16
_AFRESH = "Work this out from the question and the data alone, as a careful second analyst would."


@dataclasses.dataclass
class Stop:
    """Why the loop ended without a verified attempt."""

    reason: str = ""


def answer_with_model(run: Run, examples: Sequence[VerifiedQuery]) -> Answer:
    briefing, state = Briefing(run, examples), State()

    def judge(attempt: Attempt) -> None:
        # The wording comes before the critics, so that one of them checks it too.
        attempt.template = word(run, briefing, attempt)
        review(run, briefing, attempt)
        waive_as_asked(run, attempt)
        if run.request.thorough and attempt.is_verified:
            _compare_with_second_derivation(run, briefing, attempt)
            waive_as_asked(run, attempt)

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
    run: Run, briefing: Briefing, state: State, judge: Callable[[Attempt], None], approach: str = ""
) -> Attempt | Proposal | Stop:
    """Ends with a verified attempt, the Planner's question or refusal, or a reason for stopping."""
    for _ in range(run.limits.rounds):
        if state.stalls >= _MOST_STALLS:
            return Stop(f"The model made no progress in {_MOST_STALLS} rounds in a row.")
        state.stalls += 1
        try:
            proposal = propose(run, briefing, state, approach)
            if proposal.action in ("ask", "decline"):
                return proposal
            attempt = _act(run, briefing, state, proposal)
            if attempt is None:
                continue
            state.stalls = 0
            check_data(run, attempt)
            attempt.reading = _without_results(proposal.reading or attempt.reading, briefing, attempt)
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
        run.progress(f"Looking for {sought}")
        briefing.look_for(proposal.look_for)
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


def _without_results(reading: str, briefing: Briefing, attempt: Attempt) -> str:
    """The reading is shown beside the answer, so a figure in it must be a condition that was applied."""
    source = " ".join([briefing.question(), attempt.query.sql, *attempt.periods])
    return without_unsourced_numbers(reading, source, shortest=3)


def _compare_with_second_derivation(run: Run, briefing: Briefing, attempt: Attempt) -> None:
    run.progress("Deriving the answer a second time")
    # Only the names are given: with other supporting columns, two right results would seem to differ.
    names = briefing.privacy.column_names(attempt.query, attempt.result.columns[:_COMPARED_COLUMNS])
    approach = sections(_AFRESH, untrusted("columns to return", ", ".join(names)))
    second = _solve(run, briefing, State(), lambda _: None, approach)
    if not isinstance(second, Attempt) or second.result.truncated or attempt.result.truncated:
        reason = (
            "The results are truncated." if isinstance(second, Attempt) else "It reached no checked result."
        )
        attempt.checks.append(Check(SECOND_DERIVATION, "not_run", reason))
        return
    ours, theirs = attempt.result.rows, second.result.rows
    agree = contains_result(_in_both_scales(attempt), theirs) or contains_result(
        _in_both_scales(second), ours
    )
    if agree and _has_figures(ours) and not _has_figures(theirs):
        attempt.checks.append(Check(SECOND_DERIVATION, "not_run", "It gave no figures to compare."))
        return
    attempt.checks.append(Check(SECOND_DERIVATION, "passed" if agree else "failed", second.query.sql))
    if not agree:
        other = " ".join(second.query.sql.split())
        differs = f"A second, independent derivation gives a different result. Its SQL: {other}"
        finding = Finding(
            SECOND_DERIVATION, "warning", differs, None, second.query.sql, schema_message=differs
        )
        attempt.findings.append(finding)


def _in_both_scales(attempt: Attempt) -> list[tuple[object, ...]]:
    """The rows, with each fraction also as a percentage. For any other column, a factor of 100 is a fault."""
    cells = cells_of(attempt)
    places = [place for place, name in enumerate(cells.columns) if name in cells.percentages]
    return [(*row, *(row[i] * 100 if is_number(row[i]) else row[i] for i in places)) for row in cells.rows]


def _has_figures(rows: list[tuple[object, ...]]) -> bool:
    return any(is_number(cell) for row in rows for cell in row)


def _without_query(run: Run, briefing: Briefing, proposal: Proposal) -> Answer:
    source = f"{briefing.question()} {briefing.data()}"
    text = without_unsourced_numbers(proposal.message, source) or "Which of these do you mean?"
    basis = "the model's judgement; no result was checked"
    if proposal.action == "ask":
        return run.answer("needs_input", "model", text, basis=basis, choices=proposal.choices[:6])
    return run.answer("unanswerable", "model", text, basis=basis)
