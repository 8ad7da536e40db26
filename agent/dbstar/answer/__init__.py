"""The answer to a question, with everything needed to judge it."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from dbstar.core.findings import Check, Finding
from dbstar.core.jsonable import to_jsonable

if TYPE_CHECKING:
    import pandas

Status = Literal["verified", "unverified", "needs_input", "unanswerable"]
AnsweredBy = Literal["saved", "model", "built-in"]
Language = Literal["sql", "snowpark", "metric"]


@dataclass
class Usage:
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    warehouse_queries: int = 0
    seconds: float = 0.0


@dataclass
class PlannedStep:
    """One SELECT, named `step_K` by its place in the plan. Later steps read earlier ones by that name."""

    description: str
    code: str
    """SQL, Snowpark Python, or a metric query as JSON. It says CURRENT_DATE, so that it stays relative."""
    language: Language = "sql"


@dataclass
class Plan:
    """A whole plan known in advance, from the built-in planner or a saved question."""

    reading: str
    """How the question was read. It holds no date or figure that is true only today."""
    steps: list[PlannedStep]
    percentages: list[str] = field(default_factory=list)
    """Result columns that hold fractions to be shown as percentages."""
    notes: list[str] = field(default_factory=list)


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
class Answer:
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

    def to_dict(self) -> dict[str, Any]:
        return dict(to_jsonable(self))

    def to_pandas(self) -> pandas.DataFrame:
        import pandas

        return pandas.DataFrame(self.rows, columns=self.columns)

    def write(self, path: str | Path) -> None:
        """Write the rows as CSV, Parquet or xlsx, by the file's extension."""
        from dbstar.answer.table_files import write_table

        write_table(self, Path(path))

    def _repr_html_(self) -> str:
        from dbstar.answer.notebook import answer_html

        return answer_html(self)


@dataclass(kw_only=True)
class SavedAnswer(Answer):
    """The answer that was saved, with where it is kept and when it is next due."""

    name: str
    path: str
    kind: str
    schedule: str | None
    timezone: str | None
    next_run: str | None
    problem: str | None
    verified_at: str | None
