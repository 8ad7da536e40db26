"""The outcome of an audit."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from dbstar.answer import Usage
from dbstar.core.jsonable import to_jsonable
from dbstar.dbt_tools.markdown import finding_item, table, text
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
    OVERVIEW_HEADINGS: ClassVar = ("check", "models", "errors", "warnings", "notes")

    status: AuditStatus
    """`findings` means an error or a warning; `incomplete`, none of those but a check that couldn't run."""
    models: list[AuditedModel]
    findings: list[ModelFinding]
    """Ranked. Each cause is reported once, where it starts."""
    checks: list[ModelCheck]
    usage: Usage
    known: int = 0
    """How many more findings the baseline accepts."""

    @property
    def clean(self) -> bool:
        return self.status == "clean"

    @property
    def not_checked(self) -> list[ModelCheck]:
        return [check for check in self.checks if check.outcome == "not_run"]

    def to_dict(self) -> dict[str, Any]:
        return dict(to_jsonable(self)) | {"clean": self.clean, "not_checked": to_jsonable(self.not_checked)}

    def to_markdown(self) -> str:
        return _markdown(self)

    def overview(self) -> list[list[str]]:
        """A line of text for each check that found something, the gravest first."""
        rows = []
        for check in dict.fromkeys(finding.check for finding in self.findings):
            own = [finding for finding in self.findings if finding.check == check]
            models = {model for finding in own for model in (finding.model, *finding.also_in)}
            more = f" and {len(models) - 1} more" if len(models) > 1 else ""
            counts = (sum(f.severity == severity for f in own) for severity in SEVERITIES)
            rows.append([check, own[0].model + more, *(f"{count:,}" if count else "" for count in counts)])
        return rows

    @property
    def summary(self) -> str:
        from dbstar_profiling.words import counted

        severities = [finding.severity for finding in self.findings]
        parts = [counted(severities.count(severity), severity) for severity in SEVERITIES]
        unfinished = {check.model for check in self.not_checked}
        gap = f"; {len(unfinished)} not fully checked" if unfinished else ""
        gap += f"; {self.known:,} more in the baseline" if self.known else ""
        return f"{counted(len(self.models), 'model')} audited: {', '.join(parts)}{gap}."


def status_of(findings: list[ModelFinding], checks: list[ModelCheck]) -> AuditStatus:
    if any(finding.blocks for finding in findings):
        return "findings"
    return "incomplete" if any(check.outcome == "not_run" for check in checks) else "clean"


def _markdown(audit: Audit) -> str:
    lines = [f"## dbt audit: {audit.status}", "", audit.summary]
    if rows := audit.overview():
        lines += ["", *table(audit.OVERVIEW_HEADINGS, rows, 2)]
    for severity in SEVERITIES:
        if findings := [finding for finding in audit.findings if finding.severity == severity]:
            lines += ["", f"### {severity.capitalize()}s", ""]
            lines += [line for finding in findings for line in finding_item(finding)]
    if audit.not_checked:
        lines += ["", "### Not checked", ""]
        lines += [f"- **{text(c.model)}** (`{c.name}`): {text(c.detail)}" for c in audit.not_checked]
    return "\n".join(lines) + "\n"
