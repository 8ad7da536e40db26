"""What `dbt fix` returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from dbstar.answer import Usage
from dbstar.core.findings import Check
from dbstar.core.jsonable import to_jsonable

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


@dataclass
class Total:
    column: str
    before: Any
    after: Any


@dataclass
class DataDiff:
    """A rebuilt model against what the warehouse holds now. Figures that can't be had are None."""

    model: str
    identical: bool | None = None
    rows_before: int | None = None
    rows_after: int | None = None
    columns_added: list[str] = field(default_factory=list)
    columns_removed: list[str] = field(default_factory=list)
    columns_retyped: list[str] = field(default_factory=list)
    key: list[str] = field(default_factory=list)
    rows_added: int | None = None
    rows_removed: int | None = None
    rows_changed: int | None = None
    totals: list[Total] = field(default_factory=list)
    note: str = ""


@dataclass
class FixResult:
    status: FixStatus
    text: str
    patch: str = ""
    """For `git apply` in the project's folder. Empty unless the status is `fixed`."""
    diagnoses: list[Diagnosis] = field(default_factory=list)
    diffs: list[DataDiff] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    applied: bool = False
    unverified_patch: str = ""
    """Edits that mend only some of the faults, or that the data can't confirm. Never applied."""
    dbt_runs: int = 0
    usage: Usage = field(default_factory=Usage)

    @property
    def succeeded(self) -> bool:
        return self.status in ("clean", "fixed")

    def to_dict(self) -> dict[str, Any]:
        return dict(to_jsonable(self))
