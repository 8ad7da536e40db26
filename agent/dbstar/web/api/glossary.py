"""Reading and editing the glossary."""

from __future__ import annotations

from fastapi import APIRouter
from pydantic import Field
from starlette.responses import Response

from dbstar.agent.results import Glossary
from dbstar.web.api.context import Body, Served
from dbstar.web.responses import Json

router = APIRouter(prefix="/api/glossary", tags=["Glossary"])


class Definition(Body):
    term: str
    meaning: str


class Removal(Body):
    term: str | None = None
    correction: str | None = Field(None, description="A correction's text, in place of a term.")
    question: str | None = Field(None, description="The question that it corrects, if others share its text.")


@router.get("", response_model=Glossary)
def glossary(served: Served) -> Response:
    """The terms and corrections."""
    return Json(served.agent.glossary())


@router.post("/terms", response_model=Glossary)
def define(body: Definition, served: Served) -> Response:
    """Add a term, or change its meaning."""
    served.agent.define(body.term, body.meaning)
    return Json(served.agent.glossary())


@router.post("/removals", response_model=Glossary)
def forget(body: Removal, served: Served) -> Response:
    """Remove a term or a correction. The runs that a correction marked get their status back."""
    with served.jobs.slot():
        served.agent.forget(body.term, correction=body.correction, question=body.question)
    return Json(served.agent.glossary())
