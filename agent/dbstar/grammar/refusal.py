"""How the planner declines a question, and how one reading of it fails."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

MODEL_ADVICE = "For free-form questions, set a model with --model or DBSTAR_MODEL."


@dataclass
class Refusal:
    status: Literal["needs_input", "unanswerable"]
    message: str
    choices: list[str] = field(default_factory=list)
    """Whole questions, each of which can be asked as it stands."""
