"""The source: what it is, what it holds, and what can be asked of it."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.metadata import version
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from starlette.responses import Response

from dbstar.agent.results import Joins, TableList, TableView
from dbstar.web.api.context import Served
from dbstar.web.responses import Json

router = APIRouter(prefix="/api", tags=["Data"])


@dataclass
class About:
    source: str
    model: str | None
    timezone: str
    version: str


@router.get("/about", response_model=About)
def about(served: Served) -> Response:
    """The source's name and the model's. It doesn't touch the warehouse."""
    settings = served.agent.settings
    paths = [settings.project_dir] if settings.project_dir else settings.data
    source = settings.connection or ", ".join(path.resolve().name for path in paths)
    return Json(About(source, settings.model, settings.timezone, version("dbstar")))


@router.get("/suggestions", response_model=list[str])
def suggestions(served: Served) -> Response:
    """Questions that this source can answer."""
    with served.reading() as agent:
        return Json(agent.suggestions())


@router.get("/tables", response_model=TableList)
def tables(
    served: Served,
    search: Annotated[str, Query(max_length=200)] = "",
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> Response:
    """Tables from the catalog. None is scanned."""
    with served.reading() as agent:
        return Json(agent.tables(search, offset=offset, limit=limit))


@router.get("/table", response_model=TableView)
def table(name: str, served: Served) -> Response:
    """One table's profile, scanning it if it has changed. Values of personal columns are left out."""
    with served.reading() as agent:
        return _found(agent.table(name), name)


@router.get("/joins", response_model=Joins)
def joins(table: str, served: Served) -> Response:
    """A table's joins to its likeliest neighbours, which are scanned if they have changed."""
    with served.reading() as agent:
        return _found(agent.joins(table), table)


def _found(view: object, name: str) -> Response:
    if view:
        return Json(view)
    raise HTTPException(404, f"There is no table {name!r}; it may have been dropped or renamed.")
