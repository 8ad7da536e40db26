"""Three ways to a plan: a saved question, then the model, and with no model the built-in planner."""

from __future__ import annotations

from dbstar.answer import Answer, Plan
from dbstar.asking.memory import answer_from_saved, examples_for
from dbstar.core.errors import DbstarError, LimitExceeded
from dbstar.core.findings import Finding
from dbstar.core.jsonable import encodable
from dbstar.loop.conclusion import no_result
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
    if not len(workspace.catalog) and not workspace.warehouse.semantic_views():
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
    from dbstar.asking.built_in import read

    plan = None if run.request.follows else read(run, run.request.question).plan
    return plan if isinstance(plan, Plan) else None


def _answer_without_model(run: Run) -> Answer:
    from dbstar.asking.built_in import answer_built_in

    if run.request.thorough:
        raise DbstarError("--thorough needs a model for its derivations; set --model or DBSTAR_MODEL.")
    return answer_built_in(run)


def first_prompt(run: Run) -> list[dict[str, str]]:
    """The Planner's first request, unsent."""
    from dbstar.loop.briefing import Briefing
    from dbstar.loop.planner import planner_prompt
    from dbstar.loop.state import State

    with run.workspace.active(run.meter):
        briefing = Briefing(run, examples_for(run.request.question, run.workspace))
        system, user = planner_prompt(briefing, State())
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]
