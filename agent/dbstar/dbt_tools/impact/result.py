"""What `dbt impact` returns."""

from __future__ import annotations

from collections.abc import Sized
from dataclasses import dataclass, field
from typing import Any

from dbstar.core.jsonable import to_jsonable
from dbstar_profiling.words import counted


@dataclass
class ModelColumn:
    model: str
    column: str


@dataclass
class Untraced:
    model: str
    reason: str


@dataclass
class Impact:
    model: str
    column: str | None = None
    models: list[str] = field(default_factory=list)
    """Every model that depends on it in any way, upstream first."""
    columns: list[ModelColumn] = field(default_factory=list)
    """Those whose values are made from it."""
    conditions: list[ModelColumn] = field(default_factory=list)
    """Each model that joins, filters or groups by it, with the column as that model reads it."""
    tests: list[str] = field(default_factory=list)
    metrics: list[str] = field(default_factory=list)
    exposures: list[str] = field(default_factory=list)
    saved_questions: list[str] = field(default_factory=list)
    untraced: list[Untraced] = field(default_factory=list)
    """The models whose columns couldn't be followed. Whatever reads those counts as affected."""

    @property
    def summary(self) -> str:
        name = ".".join(filter(None, (self.model, self.column)))
        counts: dict[str, Sized] = {
            "model": self.models,
            "column": self.columns,
            "test": self.tests,
            "metric": self.metrics,
            "exposure": self.exposures,
            "saved question": self.saved_questions,
        }
        parts = [counted(len(found), noun) for noun, found in counts.items() if found]
        gap = f" {counted(len(self.untraced), 'model')} couldn't be traced." if self.untraced else ""
        return (f"{name} reaches {', '.join(parts)}." if parts else f"Nothing depends on {name}.") + gap

    def to_dict(self) -> dict[str, Any]:
        return dict(to_jsonable(self))
