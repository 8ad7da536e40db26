"""Findings and checks that belong to one node of a dbt project."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from dbstar.core.findings import Check, Finding, Severity

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


@dataclass
class ModelFinding(Finding):
    model: str = ""
    """A model, seed or snapshot by its name, or a source as `source.table`."""
    file: str = ""
    """From the project's folder."""
    line: int | None = None

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass
class ModelCheck(Check):
    model: str = ""


def ranked(findings: Iterable[ModelFinding]) -> list[ModelFinding]:
    """The gravest first, then the largest share of rows. Ties keep their order, which is upstream first."""
    return sorted(findings, key=lambda found: (SEVERITIES.index(found.severity), -(found.effect or 0)))
