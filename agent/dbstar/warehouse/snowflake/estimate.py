"""How many bytes a statement would scan, known before it runs."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from dbstar.warehouse.snowflake.session import Session
from dbstar.warehouse.widths import share_of_row
from dbstar_profiling.catalog import Catalog, QueryError, Table, name_parts
from dbstar_profiling.profile import TableProfile

_CELL_BYTES = 8
_NAME = re.compile(r'"(?:[^"]|"")+"|[\w$]+')


@dataclass
class Estimate:
    bytes: int = 0
    unsized: list[str] = field(default_factory=list)
    """What the statement reads that `bytes` leaves out."""


@dataclass
class Plan:
    bytes: int
    """Of the whole partitions that are left after pruning, whichever columns are read."""
    scans: list[dict[str, Any]]


def explain(session: Session, sql: str) -> Plan:
    """It needs no warehouse."""
    try:
        plan = json.loads(session.value(f"EXPLAIN USING JSON {sql}"))
        operations = [operation for step in plan.get("Operations", []) for operation in step]
        scans = [operation for operation in operations if operation.get("operation") == "TableScan"]
        return Plan(int(plan["GlobalStats"]["bytesAssigned"]), scans)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise QueryError("EXPLAIN gave no GlobalStats.bytesAssigned.") from None


class Estimator:
    def __init__(
        self,
        session: Session,
        catalog: Callable[[], Catalog],
        profile: Callable[[str], TableProfile | None],
        *,
        by_column: bool,
    ) -> None:
        self._by_column = by_column
        self._session = session
        self._catalog = catalog
        self._profile = profile
        self._can_explain: bool | None = None
        self._known: dict[str, Estimate] = {}

    def forget(self) -> None:
        self._known = {}

    def estimate(self, sql: str) -> Estimate:
        """A statement that doesn't compile gets the fallback, and then fails with its own error."""
        known = self._known
        if sql not in known:
            known[sql] = self._explained(sql) or self._whole_tables(sql)
        return known[sql]

    def ceiling(self, sql: str) -> int | None:
        """The most that a statement can scan, if it reads only base tables whose sizes are listed."""
        mentions = list(self._mentions(sql))
        sizes = [table.bytes for _, table, _ in mentions if table and table.bytes and not table.is_view]
        return sum(sizes) if len(sizes) == len(mentions) else None

    def _explained(self, sql: str) -> Estimate | None:
        if self._can_explain is False:
            return None
        try:
            plan = explain(self._session, sql)
        except QueryError:
            if self._can_explain is None:
                self._can_explain = self._explain_works()
            return None
        self._can_explain = True
        unread = sum(map(self._unread_bytes, plan.scans)) if self._by_column else 0
        return Estimate(max(plan.bytes - unread, 0))

    def _unread_bytes(self, scan: dict[str, Any]) -> int:
        """Those of the columns that a scan doesn't name; none if its table or columns aren't known."""
        objects, expressions = scan.get("objects") or [], scan.get("expressions") or []
        tables = self._catalog().matching(name_parts(objects[0])) if len(objects) == 1 else []
        if len(tables) != 1 or not expressions:
            return 0
        [table] = tables
        # A path into a VARIANT is listed as an expression around its column.
        read = [
            [column.name for word in _NAME.findall(text) if (column := table.column(name_parts(word)[0]))]
            for text in expressions
        ]
        if not all(read):
            return 0
        share = share_of_row(table, {name for names in read for name in names}, self._profile(table.name))
        return int(int(scan.get("bytesAssigned") or 0) * (1 - share))

    def _explain_works(self) -> bool:
        try:
            self._session.records("EXPLAIN USING JSON SELECT 1")
        except QueryError:
            return False
        return True

    def _whole_tables(self, sql: str) -> Estimate:
        """Assume that every mention of a table scans all of it, or all of its sample."""
        estimate = Estimate()
        for name, table, share in self._mentions(sql):
            if table and (table.bytes, table.row_count) != (None, None):
                # Some tables report their rows but no bytes.
                size = table.bytes or (table.row_count or 0) * len(table.columns) * _CELL_BYTES
                estimate.bytes += round(size * share)
            elif name:
                estimate.unsized.append(name)
        return estimate

    def _mentions(self, sql: str) -> Iterator[tuple[str, Table | None, float]]:
        """What to call each thing read, its table, and the share of its blocks. An unknown name has none."""
        import sqlglot
        from sqlglot import exp

        try:
            tree = sqlglot.parse_one(sql, dialect="snowflake")
        except (sqlglot.errors.SqlglotError, RecursionError):
            yield "a statement that can't be parsed", None, 1
            return
        steps = {step.alias.lower() for step in tree.find_all(exp.CTE)}
        for mention in tree.find_all(exp.Table):
            parts = [part.name for part in mention.parts]
            if isinstance(mention.this, exp.SemanticView):
                yield "a semantic view", None, 1
            if not mention.name or (len(parts) == 1 and mention.name.lower() in steps):
                continue
            sample, share = mention.args.get("sample"), 1.0
            if sample and sample.text("method").upper() in ("SYSTEM", "BLOCK") and sample.text("percent"):
                share = float(sample.text("percent")) / 100
            tables = self._catalog().matching(parts)
            yield from ((table.name, table, share) for table in tables)
            if not tables:
                yield "", None, 1
