"""Something that is likely meant to hold for a node, with how far it does."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from dbstar.dbt.survey.claims import TestKind
from dbstar.dbt.survey.findings import ModelFinding
from dbstar.dbt.survey.nodes import Node
from dbstar.dbt.survey.subject import Subject
from dbstar.findings import Severity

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
    parent: tuple[Node, str] | None = None
    """The node and the column referred to."""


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
    quotes_values: bool = False,
) -> Expectation:
    problem = subject.node.finding(
        CHECKS[kind],
        severity,
        message,
        schema_message=schema_message,
        evidence=evidence,
        effect=rows / subject.rows,
    )
    problem.quotes = [(subject.table.name, column) for column in columns if quotes_values]
    return Expectation(kind, columns, problem=problem)


def named(columns: list[str]) -> str:
    return columns[0] if len(columns) == 1 else f"({', '.join(columns)})"
