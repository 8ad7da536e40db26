"""Findings and checks that belong to one node of a dbt project."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from dbstar.core.findings import Check, Finding, Severity

_NAMED = 4
_HOUSEKEEPING = ("empty_column", "constant_column", "undocumented_column", "untested_key")
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


@dataclass
class ModelFinding(Finding):
    model: str = ""
    """A model, seed or snapshot by its name, or a source as `source.table`."""
    file: str = ""
    """From the project's folder."""
    line: int | None = None
    column: str | None = None
    """Where it is about one."""
    also_in: list[str] = field(default_factory=list)
    """The other models that show the same cause, or that are told together with this one."""
    count: int = 1
    """How many findings are told together in it."""
    follows: tuple[object, str] | None = field(default=None, metadata={"private": True})
    """For a join that repeats rows, the node and column whose own repeats would explain it."""

    @property
    def spread(self) -> str:
        more = f" and {len(self.also_in) - _NAMED} more" if len(self.also_in) > _NAMED else ""
        return f"It shows in {', '.join(self.also_in[:_NAMED])}{more} too." * bool(
            self.also_in and self.count == 1
        )

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass
class ModelCheck(Check):
    model: str = ""


def ranked(findings: Iterable[ModelFinding]) -> list[ModelFinding]:
    """The gravest first, then repeated rows first and housekeeping last, then the largest share of rows.

    Ties keep their order, which is upstream first.
    """
    return sorted(
        findings,
        key=lambda found: (
            SEVERITIES.index(found.severity),
            _kind(found.check),
            -(found.effect or 0),
        ),
    )


def _kind(check: str) -> int:
    return 0 if check in ("fan_out", "grain") else 2 if check in _HOUSEKEEPING else 1
