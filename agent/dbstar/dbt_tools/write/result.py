"""What `dbt write` returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from dbstar.answer import Usage
from dbstar.core.findings import Check
from dbstar.core.jsonable import to_jsonable
from dbstar.dbt_tools.compare.result import DataDiff
from dbstar.dbt_tools.survey.findings import ModelFinding


@dataclass
class WriteResult:
    status: Literal["written", "not_written"]
    text: str
    reading: str = ""
    """How the request was understood."""
    models: list[str] = field(default_factory=list)
    """Those that the patch creates or changes."""
    patch: str = ""
    """For `git apply` in the project's folder. Empty unless the status is `written`."""
    diffs: list[DataDiff] = field(default_factory=list)
    findings: list[ModelFinding] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    applied: bool = False
    unverified_patch: str = ""
    """The last attempt, which didn't hold. Never applied."""
    dbt_runs: int = 0
    usage: Usage = field(default_factory=Usage)

    @property
    def succeeded(self) -> bool:
        return self.status == "written"

    def to_dict(self) -> dict[str, Any]:
        return dict(to_jsonable(self))
