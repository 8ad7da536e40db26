"""The outcome of an audit."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from dbstar.answer import Usage
from dbstar.core.jsonable import to_jsonable
from dbstar.dbt_tools.survey.findings import SEVERITIES, ModelCheck, ModelFinding

AuditStatus = Literal["clean", "findings", "incomplete"]


@dataclass
class AuditedModel:
    name: str
    file: str
    status: AuditStatus
    row_count: int | None = None
    grain: list[str] = field(default_factory=list)
    """The columns that do identify a row, where any were found."""
    tested_keys: list[list[str]] = field(default_factory=list)


@dataclass
class Audit:
    status: AuditStatus
    """`findings` means an error or a warning; `incomplete`, none of those but a check that couldn't run."""
    models: list[AuditedModel]
    findings: list[ModelFinding]
    """Ranked."""
    checks: list[ModelCheck]
    usage: Usage

    @property
    def clean(self) -> bool:
        return self.status == "clean"

    @property
    def not_checked(self) -> list[ModelCheck]:
        return [check for check in self.checks if check.outcome == "not_run"]

    def to_dict(self) -> dict[str, Any]:
        return dict(to_jsonable(self)) | {"clean": self.clean, "not_checked": to_jsonable(self.not_checked)}

    def to_markdown(self) -> str:
        from dbstar.dbt_tools.audit.markdown import markdown

        return markdown(self.status, self.summary, self.findings, self.not_checked)

    @property
    def summary(self) -> str:
        from dbstar_profiling.words import counted

        severities = [finding.severity for finding in self.findings]
        parts = [counted(severities.count(severity), severity) for severity in SEVERITIES]
        unfinished = {check.model for check in self.not_checked}
        gap = f"; {len(unfinished)} not fully checked" if unfinished else ""
        return f"{counted(len(self.models), 'model')} audited: {', '.join(parts)}{gap}."


def status_of(findings: list[ModelFinding], checks: list[ModelCheck]) -> AuditStatus:
    if any(finding.blocks for finding in findings):
        return "findings"
    return "incomplete" if any(check.outcome == "not_run" for check in checks) else "clean"
