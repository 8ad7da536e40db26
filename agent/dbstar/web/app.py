"""Puts the gate, the API and the page together."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp

from dbstar.agent import Agent
from dbstar.core.errors import Cancelled, DbstarError, LimitExceeded
from dbstar.core.findings import Finding
from dbstar.web.api import data, glossary, reports, runs, saved
from dbstar.web.api.context import Context, Problem
from dbstar.web.gate import Gate
from dbstar.web.jobs import UNEXPECTED, Busy, Jobs
from dbstar.web.options import ServeOptions
from dbstar.web.pages import STATIC, Assets, is_page, page
from dbstar.web.responses import Json, refusal


def build_app(agent: Agent, jobs: Jobs, token: str, options: ServeOptions) -> ASGIApp:
    app = FastAPI(
        title="dbstar",
        summary="Ask a warehouse in plain English; get a checked, cited answer.",
        version=version("dbstar"),
        # FastAPI's own documentation pages load their scripts from a CDN.
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        responses={"4XX": {"model": Problem, "description": "Refused, with the cause in one sentence."}},
    )
    app.state.context = Context(agent, jobs)
    for subject in (runs, saved, reports, data, glossary):
        app.include_router(subject.router)
    app.mount("/static", Assets(directory=STATIC))

    @app.get("/openapi.json", include_in_schema=False)
    def describe() -> Response:
        return Json(_description(app))

    @app.get("/{path:path}", include_in_schema=False)
    def show_page(path: str) -> Response:
        if is_page(f"/{path}"):
            return page()
        return refusal(404, "There is nothing at this address; /openapi.json lists the API.")

    for kind, respond in _REFUSALS.items():
        app.add_exception_handler(kind, respond)
    # Outermost, so that even the response to a crash has the security headers.
    return Gate(app, token, options)


def _description(app: FastAPI) -> dict[str, Any]:
    description = app.openapi()
    components = description["components"]
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for field in dataclasses.fields(Finding):
        if field.metadata.get("private"):
            components["schemas"]["Finding"]["properties"].pop(field.name, None)
    return description | {"security": [{"token": []}]}


def _invalid(request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    if first["type"] == "json_invalid" or tuple(first["loc"]) == ("body",):
        return refusal(422, "The body must be a JSON object, sent as application/json.")
    return refusal(422, f"{'.'.join(map(str, first['loc'][1:]))}: {first['msg']}.")


_REFUSALS: dict[type[Exception], Callable[[Request, Any], Response]] = {
    HTTPException: lambda _, error: refusal(error.status_code, error.detail, error.headers),
    RequestValidationError: _invalid,
    DbstarError: lambda _, error: refusal(400, str(error)),
    LimitExceeded: lambda _, error: refusal(400, str(error)),
    Cancelled: lambda _, error: refusal(503, "The server is stopping; try again once it is back."),
    Busy: lambda _, error: refusal(429, str(error), {"Retry-After": "2"}),
    Exception: lambda _, error: refusal(500, UNEXPECTED),
}
