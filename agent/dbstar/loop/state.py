"""What the loop knows between its roles."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from sqlglot import exp

from dbstar.answer import PlannedStep
from dbstar.core.checklist import Checklist
from dbstar.core.findings import Finding
from dbstar.sql.query import Query
from dbstar.warehouse.base import Result


@dataclass
class CompiledStep:
    planned: PlannedStep
    tree: exp.Query
    """This step alone, with today's date fixed."""
    query: Query
    """This step with those it reads, as the guard passed it."""
    remarks: list[Finding] = field(default_factory=list)
    """What came of settling its filters' values."""
    probed: Query | None = None
    """For a method, its figure in plain SQL."""


@dataclass
class Attempt(Checklist):
    """Steps whose last has run, and what has been found out about its result."""

    steps: list[CompiledStep]
    results: dict[int, Result]
    """By step number. A plan known in advance runs only its last step."""
    reading: str = ""
    grain: list[str] = field(default_factory=list)
    percentages: list[str] = field(default_factory=list)
    may_be_null: Collection[str] = ()
    asked_for: list[str] = field(default_factory=list)
    """The result columns that hold the answer, by their author's word. The rest support it."""
    derivations: int = 1
    """How many gave this result without sight of each other."""
    spec: dict[str, Any] | None = None
    is_last: bool = True
    template: str | None = None
    periods: list[str] = field(default_factory=list)

    @property
    def query(self) -> Query:
        return self.steps[-1].query

    @property
    def planned(self) -> list[PlannedStep]:
        return [step.planned for step in self.steps]

    @property
    def result(self) -> Result:
        return self.results[len(self.steps)]

    @property
    def is_verified(self) -> bool:
        return self.is_last and super().is_verified


@dataclass
class Rejection:
    """Something that was tried and must not be tried again. The reasons are fit to show to the model."""

    step: int
    code: str
    reasons: list[str]


@dataclass
class State:
    attempts: list[Attempt] = field(default_factory=list)
    """The attempt after each step that still stands."""
    rejections: list[Rejection] = field(default_factory=list)
    failed_sql: set[str] = field(default_factory=set)
    best: Attempt | None = None
    failures: list[Finding] = field(default_factory=list)
    """Why steps could not be run, for the person, should no attempt get further."""
    stalls: int = 0
    """Rounds in a row that ran nothing new."""

    @property
    def next_number(self) -> int:
        return len(self.attempts) + 1

    def consider(self, attempt: Attempt) -> None:
        def merit(candidate: Attempt) -> tuple[bool, bool, int]:
            return candidate.is_last, not candidate.has_error, -len(candidate.blockers)

        if self.best is None or merit(attempt) >= merit(self.best):
            self.best = attempt
