"""The outcome of proposing tests."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from dbstar.answer import Usage
from dbstar.core.jsonable import to_jsonable
from dbstar.dbt_tools.survey.findings import ModelCheck, ModelFinding


@dataclass
class ProposedTest:
    model: str
    test: str
    """`unique`, `not_null`, `relationships`, `accepted_values` or `unique_combination`."""
    columns: list[str]
    reason: str
    """It quotes counts, but no value."""
    arguments: dict[str, Any] = field(default_factory=dict)
    file: str = ""
    quotes: list[tuple[str, str]] = field(default_factory=list, metadata={"private": True})
    """The table and column of the values in `arguments`, which the patch holds too."""


@dataclass
class GeneratedTests:
    status: Literal["done", "incomplete"]
    tests: list[ProposedTest]
    findings: list[ModelFinding]
    """The data problems: what nearly holds, and so is not proposed."""
    not_checked: list[ModelCheck]
    """What couldn't be read, and the tests that hold but couldn't be written."""
    patch: str
    applied: bool
    usage: Usage
    left_out: int = 0
    """How many more tests hold, which `everything` would give."""

    @property
    def data_problems(self) -> list[ModelFinding]:
        return self.findings

    def to_dict(self) -> dict[str, Any]:
        return dict(to_jsonable(self)) | {"data_problems": to_jsonable(self.findings)}
