"""What `dbstar doctor` found."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

Health = Literal["passed", "warning", "failed", "not_run"]


@dataclass
class Item:
    name: str
    outcome: Health
    detail: str


@dataclass
class Report:
    status: Literal["ready", "degraded", "unusable"] = "ready"
    """`degraded` if a feature that some questions need fails; `unusable` if a setting or connection does."""
    checks: list[Item] = field(default_factory=list)
    grants: str | None = None
    """SQL for an administrator: a least-privilege role, and the scratch space for `dbt fix`."""

    def add(self, name: str, outcome: Health, detail: str) -> None:
        self.checks.append(Item(name, outcome, detail))
        if outcome == "failed" and self.status == "ready":
            self.status = "degraded"


def some(names: list[str], shown: int = 3, separator: str = ", ") -> str:
    rest = len(names) - shown
    return separator.join(names[:shown]) + (f" and {rest:,} more" if rest > 0 else "")
