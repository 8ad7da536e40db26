"""The other derivations of an answer. Each is made without sight of the first, or of one another."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import model_validator

from dbstar.answer import Plan
from dbstar.core.background import in_background, results_of
from dbstar.core.errors import DbstarError, LimitExceeded, StepError
from dbstar.llm.client import PromptTooLong
from dbstar.llm.prompts import instructions, sections
from dbstar.llm.replies import Reply, UnreadableReply
from dbstar.loop.briefing import Briefing
from dbstar.loop.choices import AskPerson
from dbstar.loop.coder import Code, Task, languages, run_and_repair
from dbstar.loop.executor import compile_step, run_step
from dbstar.loop.state import Attempt, CompiledStep, State
from dbstar.loop.verifier import check_data
from dbstar.workspace.run import Run
from dbstar_profiling.catalog import QueryError

BuiltInPlanner = Callable[[], Plan | None]

_MOST_LOOKS = 3
# Samples of one model share its habits, so each derivation is sent down another road.
_APPROACHES = (
    "Start from the rows: decide what one row of the population is and which rows belong, then compute.",
    "Start from the answer: decide what each figure is a count, sum or ratio of, then build each of its "
    "parts in a CTE of its own, testing membership with EXISTS or IN where you can do without a join.",
    "Go through the question phrase by phrase, and find the column or condition for each before you write.",
)


class _Intent(Reply):
    reading: str = ""
    action: Literal["query", "look", "decline"] = "query"
    look_for: list[str] = []


class Solution(Code, _Intent):
    """The last base's fields come first, so that an enforced schema has the reading before the code."""

    code: str = ""
    other_reading: str = ""
    other_code: str = ""

    @model_validator(mode="after")
    def _has_what_its_action_needs(self) -> Self:
        needed = {"query": "code", "look": "look_for"}.get(self.action)
        if needed and not getattr(self, needed):
            raise ValueError(f'the action "{self.action}" needs {needed}')
        return self


@dataclass(eq=False)
class Voice:
    attempt: Attempt | None
    """None if it reached no result that the probes let stand."""
    problem: str = ""
    is_built_in: bool = False
    other_reading: Attempt | None = None
    """The result of a second meaning that its author saw in the question."""


class Voices:
    """Derivations run in the background, so that they add no wait to the Planner's and the Coder's."""

    def __init__(self, run: Run, briefing: Briefing) -> None:
        self._run = run
        # Taken now, before the Planner's looks can show which way it is going.
        self._briefing = briefing.fork()
        self._started: list[Future[Voice | None]] = []
        self._asked = 0
        self._is_over = threading.Event()

    def ask_model(self) -> None:
        briefing, turn = self._briefing.fork(), self._asked
        self._asked += 1
        self._started.append(in_background(lambda: self._derive(briefing, turn)))

    def ask_built_in(self, planner: BuiltInPlanner) -> None:
        self._started.append(in_background(lambda: self._plan(planner)))

    def heard(self) -> list[Voice]:
        """Waits for those that have been asked."""
        return [voice for voice in results_of(self._started) if voice]

    def close(self) -> None:
        """Lets a call in flight end, so that its tokens are counted and its prompt is logged."""
        self._is_over.set()
        if not self._run.meter.cancellation.requested:
            self.heard()

    def _plan(self, planner: BuiltInPlanner) -> Voice | None:
        try:
            if (plan := planner()) is None:
                return None
            steps: list[CompiledStep] = []
            for planned in plan.steps:
                steps.append(compile_step(self._run, planned, steps, {}))
            result = run_step(self._run, steps[-1], self._run.limits.rows)
            attempt = Attempt(steps, {len(steps): result}, plan.reading, percentages=plan.percentages)
            check_data(self._run, attempt)
        except (DbstarError, StepError, QueryError, LimitExceeded):
            return None
        return Voice(attempt, is_built_in=True) if attempt.is_verified else None

    def _derive(self, briefing: Briefing, turn: int) -> Voice:
        while True:
            try:
                return self._solve(briefing, turn)
            except PromptTooLong as error:
                if not briefing.shrink():
                    return Voice(None, str(error))
            except UnreadableReply as error:
                return Voice(None, f"Its reply couldn't be read: {error}.")
            except AskPerson:
                return Voice(None, "It filters on a code whose meaning isn't documented.")
            except (DbstarError, QueryError, LimitExceeded) as error:
                return Voice(None, str(error))

    def _solve(self, briefing: Briefing, turn: int) -> Voice:
        run, workspace = self._run, self._run.workspace
        llm = workspace.llm if turn % 2 else workspace.critic_llm
        prompts = ["second", "sql_rules", *languages(run, briefing, is_first=False)]
        for looks_left in range(_MOST_LOOKS, -1, -1):
            prompt = sections(
                briefing.data(),
                briefing.question(guidelines=False),
                briefing.looks(),
                _APPROACHES[turn % len(_APPROACHES)],
                None if looks_left else "You can't look again; write the query.",
            )
            solution = run.consult("Second analyst", instructions(*prompts), prompt, Solution, llm)
            if solution.action != "look" or self._is_over.is_set():
                break
            briefing.look_for(solution.look_for)
        if solution.action != "query" or self._is_over.is_set():
            return Voice(None, f"It found no way to answer from this data. {solution.reading}".strip())
        task = Task(solution.reading, prompt, ["coder", *prompts[1:]], llm=llm, is_aside=True)
        attempt = self._checked(briefing, task, solution)
        if attempt is None:
            return Voice(None, "Its query couldn't be made to run and pass the checks.")
        voice = Voice(attempt)
        if solution.other_reading and solution.other_code:
            other = Code(code=solution.other_code, answer=solution.answer, fractions=solution.fractions)
            task = Task(solution.other_reading, prompt, task.prompts, llm=llm, is_aside=True, repairs=0)
            voice.other_reading = self._checked(briefing, task, other)
        return voice

    def _checked(self, briefing: Briefing, task: Task, code: Code) -> Attempt | None:
        def probe(attempt: Attempt) -> None:
            check_data(self._run, attempt)
            if attempt.has_error:
                raise StepError(" ".join(map(briefing.privacy.finding, attempt.blockers)))

        attempts = run_and_repair(self._run, briefing, State(), task, code, probe)
        if attempts:
            attempts[-1].reading = briefing.without_results(task.description, attempts[-1])
        return attempts[-1] if attempts else None
