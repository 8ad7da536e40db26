"""How a spec, or one reading of a question, fails."""

from __future__ import annotations

from dbstar.core.errors import StepError


class SpecError(StepError):
    """The spec can't be answered. The message says why."""


class Misfit(SpecError):
    """It makes no sense of the data, so a less likely reading may stand in for it."""


class Unclear(SpecError):
    """It makes sense but can't be answered safely, so no less likely reading may stand in."""

    def __init__(self, message: str, about: object = None, wordings: tuple[str, ...] = ()) -> None:
        """Each of `wordings` would settle it in place of the words for `about`; `{}` is those words."""
        super().__init__(message)
        self.rewordings = [(about, wording) for wording in wordings]
