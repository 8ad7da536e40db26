"""The Coder and the Debugger: turn a step into code, and repair it until it runs."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import Field, field_validator

from dbstar.answer import Plan, PlannedStep
from dbstar.core.errors import LimitExceeded, StepError
from dbstar.core.findings import Finding
from dbstar.grammar.analyses import cued_kinds
from dbstar.llm.client import ModelClient
from dbstar.llm.prompts import instructions, sections, untrusted
from dbstar.llm.replies import Reply, find_code
from dbstar.loop.briefing import Briefing, rejections_text
from dbstar.loop.executor import compile_step, run_step
from dbstar.loop.fixed import announce_result, failure_findings
from dbstar.loop.hidden_values import resolve_values
from dbstar.loop.planner import Proposal
from dbstar.loop.provenance import true_fractions
from dbstar.loop.result_text import WHOLE_ROWS
from dbstar.loop.state import Attempt, Rejection, State
from dbstar.spec import SpecError, compile_spec, from_json
from dbstar.warehouse.base import Result
from dbstar.workspace.run import Run
from dbstar_profiling.catalog import QueryError


class BareCode(Reply):
    language: Literal["sql", "snowpark", "metric", "spec"] = "sql"
    code: str = Field(min_length=1)

    @field_validator("code", "method", mode="before", check_fields=False)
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


class Code(BareCode):
    then_sql: str = ""
    method: str = ""
    answer: list[str] = []
    grain: list[str] = []
    fractions: list[str] = []


@dataclass
class Task:
    """A step to be coded, with what its author was told."""

    description: str
    prompt: str
    prompts: list[str]
    """The names of the instructions."""
    is_last: bool = True
    llm: ModelClient | None = None
    is_aside: bool = False
    """Another derivation's steps aren't the answer's, so they aren't announced."""
    repairs: int | None = None


class _Repeated(Exception):
    pass


def languages(run: Run, briefing: Briefing, *, is_first: bool) -> list[str]:
    """The instructions for each language that may be written beside SQL."""
    prompts = ["coder_metric"] if briefing.selection.metrics else []
    prompts += ["coder_method"] if cued_kinds(run.request.question) else []
    return prompts + (
        ["coder_snowpark"] if is_first and run.workspace.settings.language == "snowpark" else []
    )


def write_and_run(run: Run, briefing: Briefing, state: State, proposal: Proposal) -> list[Attempt]:
    briefing.take_up(proposal.step)
    prompt = sections(
        briefing.data(proposal.step),
        briefing.question(guidelines=False),
        briefing.steps(state.attempts),
        rejections_text(state.rejections),
        f"Write step {state.next_number}: {proposal.step}",
    )
    prompts = ["coder", "sql_rules", *languages(run, briefing, is_first=True)]
    if proposal.is_last and not state.attempts and "coder_snowpark" not in prompts:
        prompts.append("coder_spec")
    if (
        "coder_method" not in prompts
        and re.search(r"\bmethod\b", proposal.step)
        and cued_kinds(proposal.step)
    ):
        prompts.append("coder_method")
    code = run.consult("Coder", instructions(*prompts), prompt, Code)
    return run_and_repair(run, briefing, state, Task(proposal.step, prompt, prompts, proposal.is_last), code)


def run_and_repair(
    run: Run,
    briefing: Briefing,
    state: State,
    task: Task,
    code: Code,
    vet: Callable[[Attempt], None] = lambda _: None,
) -> list[Attempt]:
    """The attempts that the code adds. If it can't be made to run there are none, and `state` says why.

    `vet` raises `StepError` to send a result to the Debugger.
    """
    number = state.next_number
    for repairs_left in range(run.limits.repairs if task.repairs is None else task.repairs, -1, -1):
        attempts = list(state.attempts)
        try:
            plan = _with_method(_plan(run, briefing, code, task, number), code.method)
            for planned in plan.steps:
                is_last = (task.is_last or bool(code.method)) and planned is plan.steps[-1]
                # The rows that a method aggregates stay in the warehouse.
                is_fetched = is_last or not code.method
                attempts.append(_run_step(run, briefing, state, attempts, planned, is_last, is_fetched))
                if is_fetched and not task.is_aside:
                    announce_result(run, attempts[-1])
            last = attempts[-1]
            last.grain, last.asked_for = code.grain, code.answer
            last.percentages = plan.percentages or true_fractions(last, code.fractions)
            last.reading = plan.reading
            last.steps[-1].remarks += [Finding("reading", "note", note) for note in plan.notes]
            # A spec with a value as the model guessed it would no longer give this result.
            last.spec = plan.spec if last.planned == plan.steps else None
            vet(last)
            return attempts[number - 1 :]
        except _Repeated:
            reason = "This same query has already failed. Take a different approach."
            break
        except (StepError, LimitExceeded) as error:
            reason = str(error)
            state.failures = failure_findings(error.__cause__ or error, number)
            # A query that costs too much needs another plan, not a repair.
            if isinstance(error, LimitExceeded) or not repairs_left:
                break
        if not task.is_aside:
            run.emit("repairing", f"Step {number} failed; repairing it: {reason}", number, code=code.code)
        previous, code = code, _repair(run, briefing, task, code, reason)
        if (code.code.split(), code.then_sql, code.method) == (
            previous.code.split(),
            previous.then_sql,
            previous.method,
        ):
            break
    if not task.is_aside:
        run.emit("replaced", f"Step {number} is dropped: {reason}", number, code=code.code)
    state.rejections.append(Rejection(number, code.code, [reason]))
    return []


def _repair(run: Run, briefing: Briefing, task: Task, code: Code, reason: str) -> Code:
    failure = untrusted(
        "failed code and its error", f"{code.code}\n{code.then_sql}{code.method}\n\nError: {reason}"
    )
    prompt = sections(
        task.prompt, untrusted("real columns", _real_columns(run, briefing, code.code)), failure
    )
    role = "Second analyst's Debugger" if task.is_aside else "Debugger"
    system = instructions(*task.prompts, "debugger", *["debugger_second"] * task.is_aside)
    return run.consult(role, system, prompt, Code, task.llm)


def _plan(run: Run, briefing: Briefing, code: Code, task: Task, number: int) -> Plan:
    """The steps that one reply comes to."""
    if code.language == "spec":
        return _compiled(run, briefing, code.code, number)
    if code.language != "metric" or not code.then_sql.strip():
        return Plan("", [PlannedStep(task.description, code.code, code.language)])
    metrics = PlannedStep("Compute the governed metrics as defined.", code.code, "metric")
    shaping = re.sub(r"\bmetric_result\b", f"step_{number}", code.then_sql, flags=re.IGNORECASE)
    return Plan("", [metrics, PlannedStep(task.description, shaping)])


def _with_method(plan: Plan, arguments: str) -> Plan:
    if not arguments.strip():
        return plan
    from dbstar.methods.registry import method_step, read_method

    return Plan("", [*plan.steps, method_step(read_method(arguments))], notes=plan.notes)


def _compiled(run: Run, briefing: Briefing, spec: str, number: int) -> Plan:
    if number > 1:
        raise StepError("A spec can't follow other steps; write this one in SQL.")
    try:
        return compile_spec(from_json(spec), run.workspace, run.today)
    except SpecError as error:
        said = str(error) if briefing.privacy.level == "rows" else briefing.privacy.without_quoted(str(error))
        raise StepError(f"{said} Mend the spec, or write SQL instead.") from error


def _run_step(
    run: Run,
    briefing: Briefing,
    state: State,
    earlier: list[Attempt],
    planned: PlannedStep,
    is_last: bool,
    is_fetched: bool,
) -> Attempt:
    steps, results = (earlier[-1].steps, earlier[-1].results) if earlier else ([], {})
    compiled = compile_step(run, planned, steps, results)
    # What looks personal is known only from a profile, and the step may read a table that has none yet.
    run.workspace.analyzer.profile([table.name for table in compiled.query.tables], progress=run.progress)
    briefing.privacy.forget_profiles()
    resolved, remarks = resolve_values(run, briefing, planned, compiled.query)
    if resolved != planned:
        compiled = compile_step(run, resolved, steps, results)
    compiled.remarks = remarks
    if compiled.query.sql in state.failed_sql:
        raise _Repeated
    try:
        if not is_fetched:
            result = Result(list(compiled.query.tree.named_selects), [])
        else:
            result = run_step(run, compiled, run.limits.rows if is_last else WHOLE_ROWS + 1)
    except LimitExceeded:
        state.failed_sql.add(compiled.query.sql)
        raise
    except QueryError as error:
        state.failed_sql.add(compiled.query.sql)
        raise StepError(briefing.privacy.error(str(error), compiled.query)) from error
    return Attempt([*steps, compiled], results | {len(steps) + 1: result}, is_last=is_last)


def _real_columns(run: Run, briefing: Briefing, code: str) -> str:
    """Every column of the tables that the code names, including those that the budget left out."""
    words = set(re.findall(r"\w+", code.lower())) | set(re.findall(r'"([^"]+)"', code.lower()))
    named = [table for table in run.workspace.catalog if table.parts[-1].lower() in words]
    return "\n".join(map(briefing.catalog_text.bare_table, named[:8]))
