"""The profile: what is known about tables, columns and the joins between them."""

from __future__ import annotations

import datetime as dt
import math
from dataclasses import dataclass, field
from typing import Any, Literal

from dbstar_profiling.catalog import Kind, kind_of
from dbstar_profiling.row_facts import BrokenKey, Deletion, History, NonAdditive, Redelivery

Role = Literal["key", "measure", "category", "time", "text", "other"]
JoinSource = Literal["declared", "dbt", "semantic", "inferred"]


@dataclass
class ColumnProfile:
    name: str
    type: str
    role: Role = "other"
    null_count: int | None = None
    distinct_count: int | None = None
    min: Any = None
    max: Any = None
    quantiles: list[float] = field(default_factory=list)
    """The quartiles of a number."""
    common_values: list[tuple[Any, int]] = field(default_factory=list)
    """Values with their counts, the most frequent first."""
    has_all_values: bool = False
    """Whether `common_values` is every non-NULL value of every row."""
    estimated: list[str] = field(default_factory=list)
    """The fields above that are approximate or come from a sample, and so prove nothing."""
    stored_as: str | None = None
    """What the type hides: `date_text`, `number_text`, `epoch_seconds` or `epoch_milliseconds`."""
    sentinels: list[Any] = field(default_factory=list)
    variants: list[list[str]] = field(default_factory=list)
    """Groups of spellings of one code, such as `Paid` and `paid `."""
    json_paths: list[str] = field(default_factory=list)
    looks_personal: bool = False
    """Whether values look like emails, or phone, card or account numbers."""
    description: str = ""
    error: str | None = None
    histogram: list[int] = field(default_factory=list)
    """Rows in equal slices from `min` to `max`, for numbers and times with too many values to list."""
    date_format: str | None = None
    """For `date_text` that isn't ISO 8601, its `strptime` format; None if day and month could be swapped."""
    tests: list[str] = field(default_factory=list)
    empty_count: int | None = None
    """For a list or array, the rows where it is empty rather than NULL."""
    elements: list[Any] = field(default_factory=list)
    """The commonest values inside a list or array."""
    non_additive: NonAdditive | None = None
    unit: str | None = None
    """A scale that the figure is kept in, such as `cents` or `thousands`."""

    @property
    def has_non_finite(self) -> bool:
        """Whether it holds NaN or infinity. Both engines sort these outside every number."""
        return any(isinstance(end, float) and not math.isfinite(end) for end in (self.min, self.max))

    @property
    def kind(self) -> Kind:
        return kind_of(self.type)


@dataclass
class TableProfile:
    name: str
    row_count: int | None
    columns: list[ColumnProfile]
    keys: list[list[str]] = field(default_factory=list)
    """Column sets proved unique and never NULL on every row; the likeliest grain first."""
    time_column: str | None = None
    """The column whose range gives the table's time span and freshness."""
    is_view: bool = False
    scanned: bool = True
    sampled: bool = False
    description: str = ""
    notes: list[str] = field(default_factory=list)
    error: str | None = None
    earliest: dt.date | None = None
    latest: dt.date | None = None
    """The range of `time_column` as dates or timestamps, however it is stored, without sentinels."""
    estimated: list[str] = field(default_factory=list)
    """The fields above that come from metadata or a sample."""
    stale_after_hours: float | None = None
    layer: str | None = None
    parents: list[str] = field(default_factory=list)
    metrics: list[str] = field(default_factory=list)
    partial: bool = False
    """Only some rows were read, or the rows have changed since: what it doesn't show may yet be there."""
    history: History | None = None
    deletion: Deletion | None = None
    redelivery: Redelivery | None = None
    broken_keys: list[BrokenKey] = field(default_factory=list)
    members: list[str] = field(default_factory=list)
    """For a family, the tables that it reads as one, oldest first."""
    copied_by: list[str] = field(default_factory=list)
    """For a family whose members repeat each other's rows, the columns on which those agree."""

    def column(self, name: str) -> ColumnProfile | None:
        exact = next((column for column in self.columns if column.name == name), None)
        return exact or next((column for column in self.columns if column.name.lower() == name.lower()), None)


@dataclass
class Join:
    """Rows of `table` refer to rows of `ref_table`."""

    table: str
    columns: list[str]
    ref_table: str
    ref_columns: list[str]
    source: JoinSource
    cardinality: Literal["many-to-one", "one-to-one", "many-to-many", "unknown"] = "unknown"
    orphan_rate: float | None = None
    """The share of non-NULL references that match no row."""
    evidence: str = ""
    """Why an inferred join is believed."""
    estimated: list[str] = field(default_factory=list)
    error: str | None = None


@dataclass
class Profile:
    tables: list[TableProfile]
    joins: list[Join]
    unfinished: list[str] = field(default_factory=list)
    """What was left unread for its cost, each with the reason."""

    def table(self, name: str) -> TableProfile | None:
        return next((table for table in self.tables if table.name == name), None)
