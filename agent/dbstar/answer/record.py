"""What an answer holds: its result, and everything needed to judge it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from dbstar.answer.method import MethodResult
from dbstar.answer.plan import Language
from dbstar.core.checklist import Status
from dbstar.core.findings import Check, Finding
from dbstar.core.meter import Meter

AnsweredBy = Literal["saved", "model", "built-in"]


@dataclass
class Usage:
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    warehouse_queries: int = 0
    seconds: float = 0.0
    bytes_scanned: int = 0
    """By the warehouse's estimate for each query, with checks and profiling. 0 where nothing is billed."""

    def with_meter(self, meter: Meter) -> Usage:
        seconds = round(meter.elapsed, 3)
        return replace(self, warehouse_queries=meter.queries, seconds=seconds, bytes_scanned=meter.bytes)


@dataclass
class Step:
    number: int
    description: str
    language: Language
    code: str
    sql: str
    """Self-contained, as it ran: earlier steps inlined and today's date fixed."""
    columns: list[str] = field(default_factory=list)
    rows: list[list[Any]] = field(default_factory=list)
    """The first rows only."""
    row_count: int | None = None
    """None for a step that ran only as a part of a later one."""
    query_id: str | None = None


@dataclass
class Citation:
    text: str
    step: int
    row: int
    """Counted from 0."""
    column: str
    value: Any
    start: int = 0
    """Where `text` starts in the answer's text."""


@dataclass
class AnswerRecord:
    run_id: str
    question: str
    status: Status
    answered_by: AnsweredBy
    text: str
    basis: str = ""
    """What the status rests on. Shown wherever the status is."""
    reading: str = ""
    as_of: str = ""
    guidelines: str | None = None
    follows: str | None = None
    """The id of the run that this question follows on from."""
    periods: list[str] = field(default_factory=list)
    """The dates that relative periods came to."""
    columns: list[str] = field(default_factory=list)
    rows: list[list[Any]] = field(default_factory=list)
    row_count: int = 0
    """All the rows that the SQL returns, even where `rows` is truncated."""
    truncated: bool = False
    percentages: list[str] = field(default_factory=list)
    sql: str | None = None
    steps: list[Step] = field(default_factory=list)
    citations: list[Citation] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)
    """With `needs_input`, the readings to choose from."""
    saved_name: str | None = None
    changes: list[str] = field(default_factory=list)
    """For a saved question, what differs from its last run."""
    usage: Usage = field(default_factory=Usage)
    spec: dict[str, Any] | None = None
    """The typed question that the steps were compiled from, if they were. `ask(spec=)` takes it."""
    method: MethodResult | None = None
    """Present where the last step is a method."""
    understood: dict[str, Any] | None = None
    """With a refusal, as much of the question as could be read, as a spec."""
    edits: list[str] = field(default_factory=list)
    """For a follow-up, what it changed in the question before it."""
