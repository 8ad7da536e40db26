"""One-shot SQL from the same model and the same description of the data: no plan, repair, probe or critic."""

from __future__ import annotations

from dbstar.answer import Answer, PlannedStep
from dbstar.core.errors import LimitExceeded, StepError
from dbstar.core.findings import Check
from dbstar.llm.prompts import instructions, sections
from dbstar.llm.replies import UnreadableReply
from dbstar.loop.briefing import Briefing
from dbstar.loop.coder import BareCode
from dbstar.loop.conclusion import conclude, no_result
from dbstar.loop.executor import compile_step, execute
from dbstar.loop.fixed import failure_findings
from dbstar.loop.state import Attempt
from dbstar.workspace.run import Run
from dbstar_profiling.catalog import QueryError


def answer_in_one_shot(run: Run) -> Answer:
    try:
        briefing = Briefing(run)
        prompt = sections(briefing.data(), briefing.question())
        code = run.consult("Baseline", instructions("baseline"), prompt, BareCode)
        step = compile_step(run, PlannedStep("One-shot SQL.", code.code), [], {})
        result = execute(run.workspace.warehouse, step.query, run.limits.rows)
    except (StepError, QueryError, LimitExceeded, UnreadableReply) as error:
        return no_result(run, "model", failure_findings(error, 1))
    unchecked = Check("probes", "not_run", "A baseline is not checked.")
    answer = conclude(run, Attempt([step], {1: result}, checks=[unchecked]), "model")
    answer.basis = "one-shot baseline; nothing was checked"
    return answer
