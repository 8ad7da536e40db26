"""How many bytes a statement would scan, known before it runs."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field

from dbstar.warehouse.snowflake.session import Session
from dbstar_profiling.catalog import Catalog, QueryError

_CELL_BYTES = 8


@dataclass
class Estimate:
    bytes: int = 0
    unsized: list[str] = field(default_factory=list)
    """What the statement reads that `bytes` leaves out."""


def explain(session: Session, sql: str) -> int:
    """Snowflake's upper bound after partition pruning. It needs no warehouse."""
    plan = session.value(f"EXPLAIN USING JSON {sql}")
    try:
        return int(json.loads(plan)["GlobalStats"]["bytesAssigned"])
    except (ValueError, KeyError, TypeError):
        raise QueryError("EXPLAIN gave no GlobalStats.bytesAssigned.") from None


class Estimator:
    def __init__(self, session: Session, catalog: Callable[[], Catalog]) -> None:
        self._session = session
        self._catalog = catalog
        self._can_explain: bool | None = None

    def estimate(self, sql: str) -> Estimate:
        """A statement that doesn't compile gets the fallback, and then fails with its own error."""
        if self._can_explain is not False:
            try:
                size = explain(self._session, sql)
                self._can_explain = True
                return Estimate(size)
            except QueryError:
                if self._can_explain is None:
                    self._can_explain = self._explain_works()
        return self._whole_tables(sql)

    def _explain_works(self) -> bool:
        try:
            self._session.records("EXPLAIN USING JSON SELECT 1")
        except QueryError:
            return False
        return True

    def _whole_tables(self, sql: str) -> Estimate:
        """Assume that every mention of a table scans all of it."""
        import sqlglot
        from sqlglot import exp

        try:
            tree = sqlglot.parse_one(sql, dialect="snowflake")
        except (sqlglot.errors.SqlglotError, RecursionError):
            return Estimate(unsized=["a statement that can't be parsed"])
        steps = {step.alias.lower() for step in tree.find_all(exp.CTE)}
        estimate = Estimate()
        for mention in tree.find_all(exp.Table):
            parts = [part.name for part in mention.parts]
            if not mention.name or (len(parts) == 1 and mention.name.lower() in steps):
                continue
            for table in self._catalog().matching(parts):
                # Some tables report their rows but no bytes.
                estimate.bytes += table.bytes or (table.row_count or 0) * len(table.columns) * _CELL_BYTES
                if table.bytes is None and table.row_count is None:
                    estimate.unsized.append(table.name)
        return estimate
