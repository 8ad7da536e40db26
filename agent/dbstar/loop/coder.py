"""The Coder and the Debugger: turn a step into code, and repair it until it runs."""

from __future__ import annotations

import json
import re
from typing import Any, Literal, Self

from pydantic import Field, field_validator

from dbstar.answer import PlannedStep
from dbstar.core.errors import LimitExceeded, StepError
from dbstar.llm.prompts import instructions, sections, untrusted
from dbstar.llm.replies import Reply, find_code
from dbstar.loop.briefing import Briefing, rejections_text
from dbstar.loop.executor import PREVIEW_ROWS, compile_step, execute
from dbstar.loop.fixed import announce_result, failure_findings
from dbstar.loop.planner import Proposal
from dbstar.loop.provenance import true_fractions
from dbstar.loop.state import Attempt, Rejection, State
from dbstar.workspace.run import Run
from dbstar_profiling.catalog import QueryError


class Code(Reply):
    language: Literal["sql", "snowpark", "metric"] = "sql"
    code: str = Field(min_length=1)
    then_sql: str = ""
    grain: list[str] = []
    fractions: list[str] = []

    @field_validator("code", mode="before")
    @classmethod
    def _unwrap(cls, code: Any) -> Any:
        if isinstance(code, dict):
            return json.dumps(code)
        fenced = isinstance(code, str) and code.lstrip().startswith("```") and find_code(code)
        return fenced[1] if fenced else code

    @classmethod
    def from_prose(cls, text: str) -> Self | None:
        found = find_code(text)
        return cls.model_validate({"language": found[0], "code": found[1]}) if found else None


class _Repeated(Exception):
    pass


def write_and_run(run: Run, briefing: Briefing, state: State, proposal: Proposal) -> list[Attempt]:
    """The attempts that the step adds. If it can't be made to run there are none, and `state` says why."""
    number = state.next_number
    task = sections(
        briefing.data(briefing.passages(proposal.step)),
        briefing.question(guidelines=False),
        briefing.steps(state.attempts),
        rejections_text(state.rejections),
        f"Write step {number}: {proposal.step}",
    )
    prompts = ["coder"]
    prompts += ["coder_metric"] if briefing.selection.metrics else []
    prompts += ["coder_snowpark"] if run.workspace.settings.language == "snowpark" else []
    code = run.consult("Coder", instructions(*prompts), task, Code)
    for repairs_left in range(run.limits.repairs, -1, -1):
        attempts = list(state.attempts)
        try:
            for planned, is_last in _planned_steps(code, proposal, number):
                attempts.append(_run_step(run, briefing, state, attempts, planned, is_last))
        except _Repeated:
            reason = "This same query has already failed. Take a different approach."
            break
        except (StepError, LimitExceeded) as error:
            reason = str(error)
            state.failures = failure_findings(error.__cause__ or error, number)
            # A query that costs too much needs another plan, not a repair.
            if isinstance(error, LimitExceeded) or not repairs_left:
                break
        else:
            attempts[-1].grain = code.grain
            attempts[-1].percentages = true_fractions(attempts[-1], code.fractions)
            return attempts[number - 1 :]
        run.emit("repairing", f"Step {number} failed; repairing it: {reason}", number, code=code.code)
        failure = untrusted("failed code and its error", f"{code.code}\n{code.then_sql}\n\nError: {reason}")
        repair = sections(task, untrusted("real columns", _real_columns(run, briefing, code.code)), failure)
        previous, code = code, run.consult("Debugger", instructions(*prompts, "debugger"), repair, Code)
        if (code.code.split(), code.then_sql) == (previous.code.split(), previous.then_sql):
            break
    run.emit("replaced", f"Step {number} is dropped: {reason}", number, code=code.code)
    state.rejections.append(Rejection(number, code.code, [reason]))
    return []


def _planned_steps(code: Code, proposal: Proposal, number: int) -> list[tuple[PlannedStep, bool]]:
    if code.language != "metric" or not code.then_sql.strip():
        return [(PlannedStep(proposal.step, code.code, code.language), proposal.is_last)]
    metrics = PlannedStep("Compute the governed metrics as defined.", code.code, "metric")
    shaping = re.sub(r"\bmetric_result\b", f"step_{number}", code.then_sql, flags=re.IGNORECASE)
    return [(metrics, False), (PlannedStep(proposal.step, shaping), proposal.is_last)]


def _run_step(
    run: Run, briefing: Briefing, state: State, earlier: list[Attempt], planned: PlannedStep, is_last: bool
) -> Attempt:
    steps, results = (earlier[-1].steps, earlier[-1].results) if earlier else ([], {})
    compiled = compile_step(run, planned, steps, results)
    if compiled.query.sql in state.failed_sql:
        raise _Repeated
    # What looks personal is known only from a profile, and the step may read a table that has none yet.
    run.workspace.analyzer.profile([table.name for table in compiled.query.tables], progress=run.progress)
    briefing.privacy.forget_profiles()
    try:
        result = execute(
            run.workspace.warehouse, compiled.query, run.limits.rows if is_last else PREVIEW_ROWS
        )
    except LimitExceeded:
        state.failed_sql.add(compiled.query.sql)
        raise
    except QueryError as error:
        state.failed_sql.add(compiled.query.sql)
        raise StepError(briefing.privacy.error(str(error), compiled.query)) from error
    attempt = Attempt([*steps, compiled], results | {len(steps) + 1: result}, is_last=is_last)
    announce_result(run, attempt)
    return attempt


def _real_columns(run: Run, briefing: Briefing, code: str) -> str:
    """Every column of the tables that the code names, including those that the budget left out."""
    words = set(re.findall(r"\w+", code.lower())) | set(re.findall(r'"([^"]+)"', code.lower()))
    named = [table for table in run.workspace.catalog if table.parts[-1].lower() in words]
    return "\n".join(map(briefing.catalog_text.bare_table, named[:8]))
