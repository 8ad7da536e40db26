"""The source: what it is, what it holds, and what can be asked of it."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.metadata import version
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from starlette.responses import Response

from dbstar.grammar import suggest_questions
from dbstar.web import browse
from dbstar.web.api.context import Served
from dbstar.web.responses import Json
from dbstar.workspace import Workspace
from dbstar_profiling.catalog import Table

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
    settings = served.workspace.settings
    paths = [settings.project_dir] if settings.project_dir else settings.data
    source = settings.connection or ", ".join(path.resolve().name for path in paths)
    return Json(About(source, settings.model, settings.timezone, version("dbstar")))


@router.get("/suggestions", response_model=list[str])
def suggestions(served: Served) -> Response:
    """Questions that this source can answer."""
    with served.reading() as workspace:
        return Json(suggest_questions(workspace, 6) if len(workspace.catalog) else [])


@router.get("/tables", response_model=browse.TableList)
def tables(
    served: Served,
    search: Annotated[str, Query(max_length=200)] = "",
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> Response:
    """Tables from the catalog. None is scanned."""
    with served.reading() as workspace:
        return Json(browse.list_tables(workspace, search, offset, limit))


@router.get("/table", response_model=browse.TableView)
def table(name: str, served: Served) -> Response:
    """One table's profile, scanning it if it has changed. Values of personal columns are left out."""
    with served.reading() as workspace:
        return Json(browse.view_table(workspace, _table(workspace, name)))


@router.get("/joins", response_model=browse.Joins)
def joins(table: str, served: Served) -> Response:
    """A table's joins to its likeliest neighbours, which are scanned if they have changed."""
    with served.reading() as workspace:
        return Json(browse.view_joins(workspace, _table(workspace, table)))


def _table(workspace: Workspace, name: str) -> Table:
    if found := workspace.catalog.get(name):
        return found
    raise HTTPException(404, f"There is no table {name!r}; it may have been dropped or renamed.")
