"""A statement that has passed the guard."""

from __future__ import annotations

from dataclasses import dataclass, field

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.sql.semantic_views import ViewReading
from dbstar_profiling.catalog import Dialect, Table

TABLE_KEY = "dbstar_table"


@dataclass
class Query:
    sql: str
    """What to run and show: the warehouse's dialect, and as close to what was written as is safe."""
    dialect: Dialect
    tree: exp.Query
    """The same statement qualified, for analysis: stars expanded, and each column naming its source.

    It renders to SQL that runs. Copy it, or a part of it, before changing anything.
    """
    tables: list[Table]
    views: list[ViewReading] = field(default_factory=list)
    """The semantic views that it reads. The base tables that they need are among `tables`, if permitted."""
    stand_ins: list[Query] = field(default_factory=list)
    """What the probes examine in place of those views."""
    feeds_method: bool = False
    """Whether the result that is shown is a method's, any column of which may come from any of these."""


@dataclass
class Verdict:
    query: Query | None
    """None if the statement is refused; the findings then say why."""
    findings: list[Finding] = field(default_factory=list)


def table_name(node: exp.Table) -> str | None:
    """The catalog's name for a table node of `Query.tree`; None for a CTE or a table function."""
    name = node.meta.get(TABLE_KEY)
    return name if isinstance(name, str) else None
