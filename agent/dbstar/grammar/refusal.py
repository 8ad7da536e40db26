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


class Misfit(Exception):
    """This reading makes no sense of the data, so a less likely reading may stand in for it."""


class Unclear(Exception):
    """This reading makes sense but can't be answered safely, so no less likely reading may stand in."""

    def __init__(self, message: str, about: object = None, wordings: tuple[str, ...] = ()) -> None:
        """Each of `wordings` would settle it in place of the words for `about`; `{}` is those words."""
        super().__init__(message)
        self.rewordings = [(about, wording) for wording in wordings]
