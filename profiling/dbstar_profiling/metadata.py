"""What people have written about the data: dbt projects, semantic models and documents.

Tables are named by `Table.name`, and columns as the catalog spells them.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from dbstar_profiling.catalog import ForeignKey
from dbstar_profiling.row_facts import StatedRows
from dbstar_profiling.words import stems


@dataclass
class ColumnMetadata:
    description: str = ""
    synonyms: list[str] = field(default_factory=list)
    personal: bool = False
    tests: list[str] = field(default_factory=list)


@dataclass
class TableMetadata:
    description: str = ""
    synonyms: list[str] = field(default_factory=list)
    layer: Literal["source", "staging", "intermediate", "mart", "utility"] | None = None
    columns: dict[str, ColumnMetadata] = field(default_factory=dict)
    tested_keys: list[list[str]] = field(default_factory=list)
    parents: list[str] = field(default_factory=list)
    time_column: str | None = None
    """The column that dates a row, where the project says so."""
    stale_after_hours: float | None = None
    fanned_out: str = ""
    """What an audit found of a join in the model's own SQL."""
    stated_rows: dict[str, StatedRows] = field(default_factory=dict)
    """By who says so, such as `dbt` or `dbstar.toml`. A later one overrules an earlier."""


@dataclass
class Dimension:
    name: str
    """As a metric query spells it, such as `customer__region`."""
    table: str
    column: str | None
    """None where the dimension is an expression."""
    is_time: bool = False
    synonyms: list[str] = field(default_factory=list)


@dataclass
class Metric:
    name: str
    source: Literal["dbt", "semantic"]
    label: str = ""
    description: str = ""
    definition: str = ""
    """The formula in one line, for a reader."""
    synonyms: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    dimensions: list[Dimension] = field(default_factory=list)
    """What it can be grouped and filtered by without fan-out. Its own time is named `metric_time`."""
    numerator: str | None = None
    denominator: str | None = None
    is_additive: bool = False
    is_percentage: bool = False
    is_cumulative: bool = False
    looks_back: bool = False
    """Whether it is built from a metric at an earlier time."""
    is_balance: bool = False
    """Whether it is read on one date of a period."""


@dataclass
class SkippedMetric:
    """One that the project defines but that can't be used."""

    name: str
    label: str
    reason: str

    def __str__(self) -> str:
        return f"The project's metric {self.name} was skipped: {self.reason}."


@dataclass
class VerifiedQuery:
    question: str
    sql: str


@dataclass
class Document:
    name: str
    text: str


@dataclass
class Metadata:
    tables: dict[str, TableMetadata] = field(default_factory=dict)
    relationships: list[tuple[ForeignKey, Literal["dbt", "semantic"]]] = field(default_factory=list)
    metrics: list[Metric] = field(default_factory=list)
    skipped_metrics: list[SkippedMetric] = field(default_factory=list)
    verified_queries: list[VerifiedQuery] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)
    version: str = ""
    """Changes whenever anything above does, so that caches can depend on it."""

    def skipped_metrics_in(self, question: str) -> list[SkippedMetric]:
        return [
            metric
            for metric in self.skipped_metrics
            if any(stems(name) and stems(name) <= stems(question) for name in (metric.name, metric.label))
        ]
