"""Steps as they are planned, before any has run."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

Language = Literal["sql", "snowpark", "metric", "method"]


@dataclass
class PlannedStep:
    """One SELECT, named `step_K` by its place in the plan. Later steps read earlier ones by that name."""

    description: str
    code: str
    """SQL, Snowpark Python, or JSON for a metric query or a method. Its dates stay relative."""
    language: Language = "sql"


@dataclass
class Plan:
    """A whole plan known in advance, from the built-in planner or a saved question."""

    reading: str
    """How the question was read. It holds no date or figure that is true only today."""
    steps: list[PlannedStep]
    percentages: list[str] = field(default_factory=list)
    """Result columns that hold fractions to be shown as percentages."""
    notes: list[str] = field(default_factory=list)
    spec: dict[str, Any] | None = None
    """As JSON, where the steps were compiled from one."""
