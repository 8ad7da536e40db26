"""What was checked, and what the checks found."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

Severity = Literal["error", "warning", "note"]
Outcome = Literal["passed", "failed", "waived", "not_run"]


@dataclass
class Finding:
    check: str
    severity: Severity
    message: str
    step: int | None = None
    evidence_sql: str | None = None
    effect: float | None = None
    """The size of the fault as a share of rows or of the total. A waiver holds while it stays similar."""
    waived: str | None = None
    """Why a critic or a person accepted this warning."""
    schema_message: str | None = field(default=None, metadata={"private": True})
    """The message without any value or figure from the data, for a model that may not see those."""
    quotes: list[tuple[str, str]] = field(default_factory=list, metadata={"private": True})
    """The table and column of every cell value that `message` or `evidence_sql` quotes."""

    @property
    def text(self) -> str:
        """The message, with the reason for waiving it if there is one."""
        return self.message + (f" Waived: {self.waived}" if self.waived else "")

    @property
    def blocks(self) -> bool:
        return self.severity == "error" or (self.severity == "warning" and not self.waived)


@dataclass
class Check:
    name: str
    outcome: Outcome
    detail: str = ""
    """What was looked at or, for `not_run`, why it couldn't be."""
