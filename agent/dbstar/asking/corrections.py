"""A person's corrections, applied as edits to the spec of each question that they are about."""

from __future__ import annotations

from datetime import date

from dbstar.answer import Answer, Plan
from dbstar.core.findings import Finding
from dbstar.glossary import teaching
from dbstar.glossary.entries import Correction, Glossary, question_key
from dbstar.grammar import plan_question
from dbstar.grammar.follow_up import editor_for
from dbstar.grammar.planner import too_long
from dbstar.spec import Field, Spec, from_json
from dbstar.spec.question import walk
from dbstar.spec.terms import measures_in, subject_of
from dbstar.workspace import Workspace


def corrected(
    plan: Plan, question: str, glossary: Glossary, workspace: Workspace, today: date
) -> tuple[Plan, list[str]]:
    """The plan with what could be applied, and the digests of the corrections that it has settled."""
    settled, said = [], []
    for correction in (each for each in glossary.corrections if each.is_about(question)):
        spec, is_same = from_json(plan.spec), question_key(correction.question) == question_key(question)
        if not is_same and _is_about_another_figure(correction, spec, glossary, workspace, today):
            settled.append(correction.digest)
        elif edited := _edited(spec, correction.text, workspace, today):
            new = from_json(edited.spec)
            columns = {subject_of(each) for each in new.filters if each not in spec.filters}
            if not is_same and (new.period, new.groups) != (spec.period, spec.groups):
                continue
            settled.append(correction.digest)
            # A question that itself says which rows it wants is not overruled.
            if new != spec and (is_same or columns.isdisjoint(n for n in walk(spec) if isinstance(n, Field))):
                plan = edited
                said.append(f'By a correction, "{correction.text}"' + "." * (correction.text[-1] != "."))
    plan.reading = " ".join([plan.reading, *said])
    return plan, settled


def _edited(spec: Spec, text: str, workspace: Workspace, today: date) -> Plan | None:
    plan = too_long(text) or editor_for(text, spec, workspace, today).plan(text, depth=0)
    return plan if isinstance(plan, Plan) else None


def _is_about_another_figure(
    correction: Correction, spec: Spec, glossary: Glossary, workspace: Workspace, today: date
) -> bool:
    """Known only where the corrected question can be read. Until then, it may be about this one."""
    own = plan_question(glossary.spell_out(correction.question)[0], workspace, today)
    if not isinstance(own, Plan):
        return False
    figures = [{m for each in s.quantities for m in measures_in(each)} for s in (spec, from_json(own.spec))]
    return all(figures) and figures[0].isdisjoint(figures[1])


def correct(workspace: Workspace, run_id: str, correction: str) -> Answer:
    """With no model, also says whether the correction is one that can be applied."""
    answer = teaching.correct(workspace, run_id, correction)
    if workspace.llm is None and answer.spec:
        today = date.fromisoformat(answer.as_of)
        plan = _edited(from_json(answer.spec), correction, workspace, today)
        message = (
            f"From now on it is read as: {plan.reading}"
            if plan and plan.spec != answer.spec
            else "This correction can't be applied without a model, so such questions will be unverified. "
            "One that can says what to change, as in 'leave out cancelled orders'."
        )
        answer.findings.append(Finding("correction", "note", message))
    return answer
