"""One node's rows: its profile, which guides, and live counts over every row, which prove."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from dbstar.dbt.manifest import find_column
from dbstar.dbt_tools.survey.claims import folded
from dbstar.dbt_tools.survey.nodes import Node
from dbstar.probes.probe import EVIDENCE_ROWS
from dbstar.sql.query import Query
from dbstar.warehouse.base import Warehouse
from dbstar_profiling.catalog import Table, quote
from dbstar_profiling.naming import Name, read_names
from dbstar_profiling.naming.tables import table_words
from dbstar_profiling.profile import TableProfile

_TYPED_FROM_ROWS = 1000


@dataclass(eq=False)
class QueryTable(Table):
    """An ephemeral model, read as a subquery."""

    code: str = ""

    @property
    def sql(self) -> str:
        return f"(\n{self.code}\n)"


def query_table(node: Node, query: Query, warehouse: Warehouse) -> QueryTable:
    columns = warehouse.query(query.sql, _TYPED_FROM_ROWS).typed_columns(unknown="UNKNOWN")
    return QueryTable(("", "", node.name), columns, is_view=True, name=node.name, code=query.sql)


@dataclass
class Subject:
    node: Node
    table: Table
    profile: TableProfile
    query: Query | None
    """A model's compiled SQL, if it passed the guard."""
    warehouse: Warehouse
    personal: set[str] = field(default_factory=set)

    @cached_property
    def names(self) -> dict[str, Name]:
        return read_names([column.name for column in self.table.columns])

    @cached_property
    def words(self) -> tuple[str, ...]:
        """What its name says that it holds."""
        return table_words(self.node.name)

    @cached_property
    def hidden(self) -> frozenset[str]:
        """In lower case, the columns that the table has and the access settings exclude."""
        whole = None if self.node.is_ephemeral else self.warehouse.catalog().get(self.table.name)
        return folded(column.name for column in whole.columns) - folded(self.names) if whole else frozenset()

    def stored(self, written: Sequence[str]) -> list[str]:
        """The table's spelling of these columns; empty unless it has them all."""
        found = [column for name in written if (column := find_column(self.table, name))]
        return found if len(found) == len(written) else []

    @cached_property
    def _counts(self) -> list[int]:
        counts = "".join(f", COUNT({quote(name)})" for name in self.names)
        return [
            int(count) for count in self.warehouse.fetch(f"SELECT COUNT(*){counts} FROM {self.table.sql}")[0]
        ]

    @property
    def rows(self) -> int:
        return self._counts[0]

    @cached_property
    def nulls(self) -> dict[str, int]:
        return {name: self.rows - count for name, count in zip(self.names, self._counts[1:], strict=True)}

    def surplus(self, columns: Sequence[str]) -> int:
        """How many rows repeat an earlier row's values."""
        return self.surplus_of([quote(column) for column in columns])

    def surplus_of(self, expressions: Sequence[str]) -> int:
        groups = f"SELECT COUNT(*) AS copies {self._grouped(expressions)}"
        return int(self.warehouse.fetch(f"SELECT SUM(copies - 1) FROM ({groups}) AS counted")[0][0] or 0)

    def repeats_sql(self, columns: Sequence[str]) -> str:
        quoted = [quote(column) for column in columns]
        return (
            f"SELECT {', '.join(quoted)}, COUNT(*) AS copies {self._grouped(quoted)} "
            f"HAVING COUNT(*) > 1 ORDER BY copies DESC LIMIT {EVIDENCE_ROWS}"
        )

    def _grouped(self, expressions: Sequence[str]) -> str:
        # As in dbt's test, a NULL alone repeats nothing.
        present = f" WHERE {expressions[0]} IS NOT NULL" if len(expressions) == 1 else ""
        return f"FROM {self.table.sql}{present} GROUP BY {', '.join(expressions)}"

    def values(self, column: str, at_most: int) -> list[tuple[Any, int]] | None:
        """Every value with its count, the commonest first; None if there are more than `at_most`."""
        result = self.warehouse.query(self.values_sql(column), at_most)
        return None if result.truncated else [(value, int(count)) for value, count in result.rows]

    def values_sql(self, column: str) -> str:
        name = quote(column)
        return f"SELECT {name}, COUNT(*) AS copies {self._grouped([name])} ORDER BY 2 DESC, 1"

    def nulls_sql(self, column: str) -> str:
        # No star, which would show the columns that the settings exclude.
        shown = ", ".join(map(quote, self.names))
        return f"SELECT {shown} FROM {self.table.sql} WHERE {quote(column)} IS NULL LIMIT {EVIDENCE_ROWS}"
