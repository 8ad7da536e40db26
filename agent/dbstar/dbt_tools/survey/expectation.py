"""Something that is likely meant to hold for a node, with how far it does."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from dbstar.core.findings import Severity
from dbstar.dbt_tools.survey.claims import Claim, TestKind
from dbstar.dbt_tools.survey.findings import ModelFinding
from dbstar.dbt_tools.survey.nodes import Node
from dbstar.dbt_tools.survey.subject import Subject

CHECKS: dict[TestKind, str] = {
    "unique": "grain",
    "not_null": "nulls",
    "relationships": "orphans",
    "accepted_values": "values",
}
"""The check under which a breach of each kind of test is reported."""


@dataclass
class Expectation:
    kind: TestKind
    columns: list[str]
    reason: str = ""
    """Why it is worth a test, where it holds."""
    problem: ModelFinding | None = None
    """Set where it only nearly holds."""
    values: list[Any] = field(default_factory=list)
    """The accepted values or, with a problem, the odd ones."""
    parent: tuple[Node, str] | None = None
    """The node and the column referred to."""
    is_guess: bool = False
    """Whether only the rows speak for it, and no name, declaration or SQL."""

    def is_excused_by(self, claim: Claim) -> bool:
        """Whether the project's own test shows the problem to be known, or this reading to be mistaken."""
        if not claim.is_enabled or claim.is_partial:
            return True
        if self.parent:
            return self.parent[0].unique_id not in claim.test["depends_on"]["nodes"]
        accepted = list(map(str, claim.arguments.get("values") or []))
        return bool(self.values) and all(str(value) in accepted for value in self.values)


def broken(
    subject: Subject,
    kind: TestKind,
    columns: list[str],
    *,
    severity: Severity = "warning",
    message: str,
    schema_message: str,
    evidence: str,
    rows: int,
    values: Sequence[Any] = (),
    parent: tuple[Node, str] | None = None,
) -> Expectation:
    problem = subject.node.finding(
        CHECKS[kind],
        severity,
        message,
        schema_message=schema_message,
        evidence=evidence,
        effect=rows / subject.rows,
        columns=columns,
    )
    problem.quotes = [(subject.table.name, column) for column in columns if values]
    return Expectation(kind, columns, problem=problem, values=list(values), parent=parent)


def named(columns: list[str]) -> str:
    return columns[0] if len(columns) == 1 else f"({', '.join(columns)})"
