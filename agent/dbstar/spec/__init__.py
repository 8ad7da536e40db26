"""One typed question: the spec, its compiler to a plan, and its reading in plain words."""

from __future__ import annotations

from datetime import date
from typing import TYPE_CHECKING

from dbstar.answer import Plan
from dbstar.spec.checks import with_stored_names
from dbstar.spec.compiler import compile_with
from dbstar.spec.errors import Misfit, SpecError, Unclear
from dbstar.spec.json_reader import from_json
from dbstar.spec.json_writer import to_json
from dbstar.spec.periods import Moment, Period
from dbstar.spec.question import Comparison, Returning, Spec, Window
from dbstar.spec.schema import Schema
from dbstar.spec.sources import schema_of
from dbstar.spec.terms import Compare, During, Entity, Field, Governed, Grain, Is, Measure, Ratio, Share

if TYPE_CHECKING:
    from dbstar.workspace import Workspace

__all__ = [
    "Compare",
    "Comparison",
    "During",
    "Entity",
    "Field",
    "Governed",
    "Grain",
    "Is",
    "Measure",
    "Misfit",
    "Moment",
    "Period",
    "Ratio",
    "Returning",
    "Schema",
    "Share",
    "Spec",
    "SpecError",
    "Unclear",
    "Window",
    "compile_spec",
    "compile_with",
    "from_json",
    "resolve",
    "to_json",
]


def resolve(spec: Spec, workspace: Workspace) -> tuple[Spec, Schema]:
    """The spec with its names as they are stored, and the tables that it can reach. Raises SpecError."""
    spec = with_stored_names(spec, workspace.catalog, workspace.metadata)
    return spec, schema_of(spec, workspace)


def compile_spec(spec: Spec, workspace: Workspace, today: date) -> Plan:
    """Raises SpecError. To compile several, `resolve` one and use `compile_with`."""
    return compile_with(*resolve(spec, workspace), today)
