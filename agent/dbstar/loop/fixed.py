"""Runs a plan that is known in advance, through the same Executor, probes and citations as a model's."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any

from dbstar.answer import Answer, AnsweredBy, Plan
from dbstar.core.errors import LimitExceeded, StepError
from dbstar.core.findings import Check, Finding
from dbstar.loop.conclusion import conclude, no_result
from dbstar.loop.executor import Refused, compile_step, run_step
from dbstar.loop.state import Attempt, CompiledStep
from dbstar.loop.verifier import announce, check_data, waive_as_asked
from dbstar.probes.probe import Probe
from dbstar.workspace.run import Run
from dbstar_profiling.catalog import QueryError
from dbstar_profiling.words import counted


def run_plan(
    run: Run,
    plan: Plan,
    answered_by: AnsweredBy,
    review: Callable[[Attempt], None] = lambda _: None,
    probes: Sequence[Probe[Any]] = (),
    may_be_null: Collection[str] = (),
) -> Answer:
    """`probes` join the panel. `review` then adds the caller's checks that need no query."""
    steps: list[CompiledStep] = []
    try:
        for number, planned in enumerate(plan.steps, 1):
            run.emit("planned", f"Step {number}: {planned.description}", number)
            steps.append(compile_step(run, planned, steps, {}))
        result = run_step(run, steps[-1], run.limits.rows)
    except (StepError, QueryError, LimitExceeded) as error:
        findings = failure_findings(error, min(len(steps) + 1, len(plan.steps)))
        answer = no_result(run, answered_by, findings, plan.reading)
        answer.checks = [Check("guard" if isinstance(error, Refused) else findings[0].check, "failed")]
        answer.spec = plan.spec
        return answer
    attempt = Attempt(
        steps, {len(steps): result}, plan.reading, percentages=plan.percentages, may_be_null=may_be_null
    )
    announce_result(run, attempt)
    check_data(run, attempt, probes)
    review(attempt)
    waive_as_asked(run, attempt)
    attempt.findings += [Finding("reading", "note", note) for note in plan.notes]
    announce(run, attempt)
    answer = conclude(run, attempt, answered_by)
    answer.spec = plan.spec
    return answer


def failure_findings(error: BaseException, step: int | None) -> list[Finding]:
    """Why a step didn't run."""
    check = "limit" if isinstance(error, LimitExceeded) else "execution"
    findings = error.findings if isinstance(error, Refused) else [Finding(check, "error", str(error))]
    for finding in findings:
        finding.step = step
    return findings


def announce_result(run: Run, attempt: Attempt) -> None:
    number, count = len(attempt.steps), attempt.result.total_rows or 0
    message = f"Step {number} ran: {counted(count, 'row')}"
    run.emit(
        "executed", message, number, sql=attempt.query.sql, row_count=count, query_id=attempt.result.query_id
    )
