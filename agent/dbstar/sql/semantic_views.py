"""`SEMANTIC_VIEW(...)` in a statement. Its names are the view's own, so the definition must explain them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from sqlglot import exp

CLAUSES = ("dimensions", "metrics", "facts")


@dataclass
class ViewReading:
    """What one `SEMANTIC_VIEW(...)` reads."""

    columns: list[str]
    """The names of its result's columns; empty for one that the engine names."""
    sources: set[tuple[str, str]]
    """The stored columns behind it, by the name of the table in the catalog, or else by its full name."""
    stand_ins: list[str] = field(default_factory=list)
    """SQL over the base tables with the same filters and groups, for the probes."""
    unchecked: str | None = None
    """Why its filters and groups have no stand-in."""


class SemanticViews(Protocol):
    def read(self, call: exp.SemanticView, name: Sequence[str]) -> ViewReading:
        """`name` is the view's, as stored. Completes it in place, or raises Refused."""
