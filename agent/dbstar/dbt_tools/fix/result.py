"""What `dbt fix` returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from dbstar.answer import Usage
from dbstar.core.findings import Check
from dbstar.core.jsonable import to_jsonable
from dbstar.dbt_tools.compare.result import DataDiff

FixStatus = Literal["clean", "fixed", "data_problem", "not_fixed"]
Blame = Literal["code", "data", "unknown"]


@dataclass
class Diagnosis:
    node: str
    """The first model, seed or source at fault."""
    kind: str
    cause: str
    blame: Blame = "code"
    file: str | None = None
    failures: list[str] = field(default_factory=list)
    """The models and tests that failed because of it."""
    mended_by: Literal["rule", "model"] | None = None
    source: str | None = None
    """For bad data, the source or seed that holds `rows`."""
    columns: list[str] = field(default_factory=list)
    rows: list[list[Any]] = field(default_factory=list)
    row_count: int | None = None
    evidence_sql: str | None = None
    column: str | None = None
    line: int | None = None
    """In `file`."""
    code: str | None = None
    """The text of that line."""
    patch: str = ""
    """The verified changes to the files that this fault is in."""


@dataclass
class FixResult:
    status: FixStatus
    text: str
    patch: str = ""
    """For `git apply` in the project's folder. Only verified mends, which other faults don't hold back."""
    diagnoses: list[Diagnosis] = field(default_factory=list)
    diffs: list[DataDiff] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    applied: bool = False
    unverified_patch: str = ""
    """Edits that could change values, and that the data doesn't confirm. Never applied."""
    dbt_runs: int = 0
    usage: Usage = field(default_factory=Usage)
    first_moved: list[str] = field(default_factory=list)
    """The models whose rows differ from the last build's, though those of nothing upstream do."""

    @property
    def succeeded(self) -> bool:
        return self.status in ("clean", "fixed")

    def to_dict(self) -> dict[str, Any]:
        return dict(to_jsonable(self))
