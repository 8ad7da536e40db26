"""What a probe is, and what it has to work with."""

from __future__ import annotations

import dataclasses
import datetime as dt
import threading
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from sqlglot import exp

from dbstar.core.errors import LimitExceeded
from dbstar.core.findings import Finding, Severity
from dbstar.probes.asked import Asked
from dbstar.probes.reading.narrowing import Narrowing
from dbstar.sql.analysis.blocks import Block, Statement
from dbstar.sql.analysis.expressions import unwrap
from dbstar.sql.analysis.lineage import BaseColumn
from dbstar.sql.query import Query
from dbstar.sql.render import render
from dbstar.warehouse.base import Result, Warehouse
from dbstar_profiling.catalog import QueryError, Table
from dbstar_profiling.metadata import Metadata
from dbstar_profiling.profile import ColumnProfile, TableProfile
from dbstar_profiling.rows.conventions import load_columns, version_columns

if TYPE_CHECKING:
    from dbstar_profiling.analyzer import Analyzer

Subject = TypeVar("Subject")
Value = TypeVar("Value")

MAX_ROWS = 5000
"""The most rows that a probe fetches with one query."""
EVIDENCE_ROWS = 20
_ROWS_SCANNED_UNASKED = 5_000_000


class CannotTell(Exception):
    """A probe applies but can't reach a verdict. The message says why."""


@dataclass(frozen=True)
class Probe(Generic[Subject]):
    name: str
    looks_at: str
    """What holds when the probe passes."""
    subjects: Callable[[Context], Iterable[Subject]]
    """The parts of the query that the probe applies to. With none, it isn't listed."""
    examine: Callable[[Context, Subject], Iterable[Finding]]


@dataclass
class Context:
    query: Query
    statement: Statement
    warehouse: Warehouse
    analyzer: Analyzer
    metadata: Metadata
    today: dt.date
    given_result: Result | None
    grain: Sequence[str]
    may_be_null: Collection[str] = ()
    question: str | None = None
    keeps_to_period: bool = True
    """Whether queries of a costly table read only the period that the statement reads."""
    _memory: dict[Hashable, Any] = field(default_factory=dict)
    _locks: dict[Hashable, threading.Lock] = field(default_factory=dict)

    @property
    def blocks(self) -> list[Block]:
        return self.statement.blocks

    @property
    def asked(self) -> Asked | None:
        return self.once("asked", lambda: Asked(self.question) if self.question else None)

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Share work, and its failure, among probes."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._memory:
                try:
                    self._memory[key] = compute()
                except (QueryError, LimitExceeded, CannotTell) as error:
                    self._memory[key] = error
        if isinstance(self._memory[key], Exception):
            raise self._memory[key]
        return cast(Value, self._memory[key])

    def sql(self, node: exp.Expr) -> str:
        return render(node, self.query.dialect)

    def whole(self, sql: str) -> str:
        """SQL about a part of the statement, made self-contained unless it has its own CTEs."""
        if sql.startswith("WITH "):
            return sql
        return self.statement.ctes.prefix(sql, self.query.dialect)

    def fetch(self, sql: str) -> Result:
        text = self.narrowing.apply(self.whole(sql)) if self.keeps_to_period else self.whole(sql)
        return self.once(text, lambda: self.warehouse.query(text, MAX_ROWS))

    @property
    def narrowing(self) -> Narrowing:
        return self.once("narrowing", lambda: Narrowing(self.statement, self.analyzer.is_costly))

    def kept_to_period(self, keeps: bool) -> Context:
        """The same context, sharing all that it has fetched."""
        return dataclasses.replace(self, keeps_to_period=keeps)

    def row(self, sql: str) -> tuple[Any, ...]:
        return self.fetch(sql).rows[0]

    def count(self, sql: str, at_most: int | None = None) -> int:
        limit = f" LIMIT {at_most}" if at_most else ""
        return int(self.row(f"SELECT COUNT(*) FROM ({sql}{limit}) AS counted")[0])

    @property
    def result(self) -> Result:
        """What the query returns, possibly truncated."""
        return self.given_result or self.once(
            "result", lambda: self.warehouse.query(self.query.sql, MAX_ROWS)
        )

    def shown_values(self, block: Block, value: exp.Expr) -> list[Any] | None:
        """The result's column that shows this value of the outermost block, if there is one at hand."""
        items = [unwrap(item) for item in block.select.selects]
        if block is not self.statement.top or value not in items:
            return None
        try:
            result = self.result
        except QueryError:
            return None
        return [row[items.index(value)] for row in result.rows] if len(result.columns) == len(items) else None

    def proven(self, table: Table) -> TableProfile | None:
        return self.once(("proven", table.name), lambda: self.analyzer.proven(table.name))

    def described(self, table: Table) -> TableProfile:
        """What is known or supposed about a table's rows. It shows where to look, and proves nothing."""
        return self.proven(table) or self.once(("described", table.name), lambda: self._describe(table))

    def _describe(self, table: Table) -> TableProfile:
        known = self.analyzer.table(table.name, scan=False)
        written = self.metadata.tables.get(table.name)
        has_signs = version_columns(known) or any(load_columns(known)) or (written and written.tested_keys)
        if known.scanned or not (has_signs or (table.row_count or 0) <= _ROWS_SCANNED_UNASKED):
            return known
        return self.analyzer.table(table.name)

    def described_column(self, base: BaseColumn) -> ColumnProfile | None:
        return self.described(base.table).column(base.column.name)

    def is_proven(self, profile: TableProfile) -> bool:
        return any(self.proven(table) is profile for table in self.query.tables)

    def proven_column(self, base: BaseColumn, *fields: str) -> ColumnProfile | None:
        """A column's profile, only if it is current and these fields are exact."""
        table = self.proven(base.table)
        # With no field named, the caller goes by what the profile doesn't show, which a sample can't tell.
        is_usable = table is not None and table.scanned and (bool(fields) or not table.partial)
        column = table.column(base.column.name) if table and is_usable else None
        if column is None or column.error or any(name in column.estimated for name in fields):
            return None
        return column if all(getattr(column, name) is not None for name in fields) else None

    def readable(self, table: Table) -> list[BaseColumn]:
        """The columns that a probe may read unasked: the Analyzer, unlike the query, omits excluded ones."""
        [visible] = self.analyzer.scan_plan([table.name], refresh=True)
        names = {column.name for column in visible.columns}
        return [BaseColumn(table, column) for column in table.columns if column.name in names]

    def never_null(self, base: BaseColumn | None) -> bool:
        column = self.proven_column(base, "null_count") if base else None
        return column is not None and column.null_count == 0

    def keys(self, table: Table) -> list[set[str]]:
        profile = self.proven(table)
        return [{name.lower() for name in key} for key in profile.keys] if profile else []

    def finding(
        self,
        severity: Severity,
        block: Block | None,
        message: str,
        *,
        schema_message: str | None = None,
        evidence: str | None = None,
        effect: float | None = None,
        quotes: Iterable[BaseColumn | None] = (),
    ) -> Finding:
        """The panel fills in the probe's name. Leave `schema_message` out only if `message` holds no data."""
        if effect is None and severity == "warning":
            effect = 1.0
        return Finding(
            check="",
            severity=severity,
            message=message,
            step=block.step if block else None,
            evidence_sql=self.whole(evidence) if evidence else None,
            effect=None if effect is None else float(effect),
            schema_message=schema_message or message,
            quotes=list(dict.fromkeys(base.key for base in quotes if base)),
        )
