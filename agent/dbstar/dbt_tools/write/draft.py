"""A model as it has been written, and the numbers that the request lets it move."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class Draft:
    name: str
    file: str
    before: str | None
    """The file as the project has it; None for a new model."""
    code: str
    description: str = ""
    columns: dict[str, str] = field(default_factory=dict)
    """Descriptions, by the column's name in lower case."""
    key: list[str] = field(default_factory=list)
    filled: list[str] | None = None
    """The columns to test as never NULL; by default, the key's."""


@dataclass(frozen=True)
class Move:
    model: str
    column: str = ""
    """Empty for the model's rows themselves."""


class NotWritten(Exception):
    """The request can't be met. The message tells the person why."""


class Rejected(Exception):
    """An attempt doesn't hold. The message is fit for a language model to see."""

    def __init__(self, message: str, model: str | None = None) -> None:
        super().__init__(message)
        self.model = model
