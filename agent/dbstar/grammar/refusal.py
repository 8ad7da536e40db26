"""How the planner declines a question."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass
class Refusal:
    status: Literal["needs_input", "unanswerable"]
    message: str
    choices: list[str] = field(default_factory=list)
    """Whole questions, each of which can be asked as it stands."""
    understood: dict[str, Any] | None = None
    """As much as could be read, as a spec."""
