"""Asking with a spec, and the choices from which one can be made."""

from __future__ import annotations

from typing import Any

from dbstar.answer import Answer
from dbstar.core.errors import DbstarError
from dbstar.glossary.checks import check_unread_entries
from dbstar.loop.fixed import run_plan
from dbstar.loop.state import Attempt
from dbstar.spec import Spec, SpecError, compile_with, from_json, resolve, to_json
from dbstar.spec.options import options
from dbstar.spec.reading import Reader
from dbstar.workspace import Workspace
from dbstar.workspace.run import Run


def read_spec(given: object) -> Spec:
    try:
        return from_json(given)
    except SpecError as error:
        raise DbstarError(str(error)) from None


def answer_spec(run: Run, spec: Spec, is_worded: bool) -> Answer:
    """With no words of the person's own, the reading becomes the question."""
    try:
        spec, schema = resolve(spec, run.workspace)
        plan = compile_with(spec, schema, run.today)
    except SpecError as error:
        basis = "the spec; no answer was computed"
        return run.answer("unanswerable", "built-in", str(error), basis=basis, understood=to_json(spec))
    if not is_worded:
        run.request.question = Reader(from_json(plan.spec), schema).question()

    def review(attempt: Attempt) -> None:
        check_unread_entries(run.workspace, run.request.question, attempt.planned, [], attempt)

    return run_plan(run, plan, "built-in", review=review)


def spec_options(given: object, workspace: Workspace) -> dict[str, Any]:
    from dbstar.grammar.suggest import broad_schema

    spec = read_spec(given or {})
    try:
        spec, schema = (
            resolve(spec, workspace) if spec.tables or spec.metrics else (spec, broad_schema(workspace))
        )
        return options(spec, schema, workspace.settings.fiscal_year_starts or 1)
    except SpecError as error:
        raise DbstarError(str(error)) from None
