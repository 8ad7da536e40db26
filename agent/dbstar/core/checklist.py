"""The checks made on a result and what they found. The one place that decides whether it is verified."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from dbstar.core.findings import Check, Finding

Status = Literal["verified", "unverified", "needs_input", "unanswerable"]


@dataclass(kw_only=True)
class Checklist:
    checks: list[Check] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def blockers(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.blocks]

    @property
    def has_error(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)

    @property
    def is_verified(self) -> bool:
        return not self.blockers and all(check.outcome in ("passed", "waived") for check in self.checks)

    @property
    def status(self) -> Status:
        return "verified" if self.is_verified else "unverified"

    def record(self, name: str, findings: Iterable[Finding], detail: str = "") -> None:
        """Note a check that ran. It has failed if any of its findings blocks."""
        found = list(findings)
        self.findings += found
        # Two checks may share a name, as a saved question's on late data does with a probe.
        check = next((c for c in self.checks if c.name == name and c.outcome != "not_run"), None)
        if check is None:
            self.checks.append(check := Check(name, "passed", detail))
        if any(finding.blocks for finding in found):
            check.outcome = "failed"

    def skip(self, name: str, reason: str) -> None:
        """Note a check that applies and couldn't be made. No waiver passes it."""
        self.checks.append(Check(name, "not_run", reason))

    def waive(self, reason_for: Callable[[Finding], str | None]) -> None:
        """Only a warning can be waived: an error is proven."""
        for finding in self.findings:
            if finding.severity == "warning" and not finding.waived:
                finding.waived = (reason_for(finding) or "").strip() or None
        for check in self.checks:
            own = [finding for finding in self.findings if finding.check == check.name]
            if check.outcome == "failed" and any(f.waived for f in own) and not any(f.blocks for f in own):
                check.outcome = "waived"
                # Until now it said what holds when the check passes.
                check.detail = next(f.schema_message or check.detail for f in own if f.waived)


def status_of_whole(parts: Sequence[Status], *, has_conclusion: bool, is_cut_short: bool) -> Status:
    """A part that the data can't answer is a stated gap. A result in doubt is more than that."""
    if is_cut_short or "unverified" in parts:
        return "unverified"
    if has_conclusion:
        return "verified"
    return "unverified" if "verified" in parts else parts[0]
