"""Three ways to a plan: a saved question, then the model, and with no model the built-in planner."""

from __future__ import annotations

from dbstar.answer import Answer, Plan
from dbstar.asking.memory import answer_from_saved, examples_for, plan_with_glossary
from dbstar.core.errors import DbstarError, LimitExceeded
from dbstar.core.findings import Finding
from dbstar.core.jsonable import encodable
from dbstar.loop.conclusion import no_result
from dbstar.loop.fixed import run_plan
from dbstar.workspace.run import Run

LONGEST_QUESTION = 8000


def check_question(question: str) -> str:
    if not question.strip():
        raise DbstarError("The question is empty; write one in plain English.")
    if len(question) > LONGEST_QUESTION:
        raise DbstarError(
            f"The question is over {LONGEST_QUESTION:,} characters; put background in a document."
        )
    return encodable(question.strip())


def answer_question(run: Run) -> Answer:
    workspace, request = run.workspace, run.request
    if not len(workspace.catalog):
        unread = " ".join(workspace.warehouse.problems()[:3])
        raise DbstarError(
            f"The source has no table that can be read; check the path, role and settings. {unread}"
        )
    if workspace.llm is not None:
        from dbstar.asking.replies import take_reply

        if chosen := take_reply(run):
            return chosen
    if not request.follows and not request.thorough and (saved := answer_from_saved(run)):
        return saved
    try:
        if workspace.llm is None:
            return _answer_without_model(run)
        from dbstar.loop.dsstar import answer_with_model

        return answer_with_model(run, examples_for(request.question, workspace), lambda: _built_in_plan(run))
    except LimitExceeded as error:
        return no_result(
            run, "model" if workspace.llm else "built-in", [Finding("limit", "error", str(error))]
        )


def _built_in_plan(run: Run) -> Plan | None:
    """A follow-up isn't a whole question, so the built-in planner has no voice in it."""
    plan = None if run.request.follows else plan_with_glossary(run)[0]
    return plan if isinstance(plan, Plan) else None


def _answer_without_model(run: Run) -> Answer:
    request = run.request
    if request.thorough:
        raise DbstarError("--thorough needs a model for its derivations; set --model or DBSTAR_MODEL.")
    run.progress("Reading the question with the built-in planner")
    if request.follows:
        from dbstar.asking.follow_up import whole_question

        request.question = whole_question(request.question, request.follows, run)
    plan, review = plan_with_glossary(run)
    if isinstance(plan, Plan):
        return run_plan(run, plan, "built-in", review=review)
    basis = "the built-in planner; no answer was computed"
    return run.answer(plan.status, "built-in", plan.message, basis=basis, choices=list(plan.choices))


def first_prompt(run: Run) -> list[dict[str, str]]:
    """The Planner's first request, unsent."""
    from dbstar.loop.briefing import Briefing
    from dbstar.loop.planner import planner_prompt
    from dbstar.loop.state import State

    with run.workspace.active(run.meter):
        briefing = Briefing(run, examples_for(run.request.question, run.workspace))
        system, user = planner_prompt(briefing, State())
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]
