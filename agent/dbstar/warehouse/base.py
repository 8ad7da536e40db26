"""What every engine's adapter provides. It is also the profiling library's `Connection`."""

from __future__ import annotations

import datetime as dt
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from dbstar_profiling.catalog import Catalog, Column, DeclaredKeys, Dialect, Table
from dbstar_profiling.engines import ENGINES, Engine
from dbstar_profiling.metadata import Document
from dbstar_profiling.profile import TableProfile

_TYPE_NAMES = (
    (bool, "BOOLEAN"),
    (int, "BIGINT"),
    (float, "DOUBLE"),
    (Decimal, "DECIMAL(38, 9)"),
    (dt.datetime, "TIMESTAMP"),
    (dt.date, "DATE"),
    (str, "VARCHAR"),
)


@dataclass
class Result:
    columns: list[str]
    rows: list[tuple[Any, ...]]
    truncated: bool = False
    query_id: str | None = None
    total_rows: int | None = None
    """Where the engine reports it, the number of rows before truncation."""

    def typed_columns(self, unknown: str) -> list[Column]:
        """Each typed by its first value, or as `unknown`."""
        columns = []
        for place, name in enumerate(self.columns):
            value = next((row[place] for row in self.rows if row[place] is not None), None)
            named = next((sql for kind, sql in _TYPE_NAMES if isinstance(value, kind)), unknown)
            columns.append(Column(name, named))
        return columns


class Warehouse(ABC):
    """Safe to use from several threads. SQL that a model or a user wrote must pass the guard first."""

    dialect: Dialect
    cache_key: str
    known_profile: Callable[[str], TableProfile | None] = staticmethod(lambda _: None)
    """What has been learned of a table, which makes estimates closer."""

    @property
    def engine(self) -> Engine:
        return ENGINES[self.dialect]

    @abstractmethod
    def query(self, sql: str, max_rows: int) -> Result:
        """Run one statement under the current meter.

        Raises QueryError if it fails, LimitExceeded, Cancelled, or DbstarError if the connection does.
        """

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return self.query(sql, sys.maxsize).rows

    @abstractmethod
    def catalog(self) -> Catalog:
        """The permitted tables. The same object is returned for as long as it is known to be current."""

    @abstractmethod
    def catalog_version(self) -> str | None: ...

    @abstractmethod
    def declared_keys(self, tables: Sequence[Table]) -> DeclaredKeys: ...

    @abstractmethod
    def versions(self, tables: Sequence[Table]) -> dict[str, str | None]:
        """As they were when the catalog was last read."""

    def versions_now(self, tables: Sequence[Table]) -> dict[str, str | None]:
        return self.versions(tables)

    def cost(self, sql: str) -> int | None:
        """About how many bytes a statement would be billed for, without running it; None if unknown."""
        return 0

    @abstractmethod
    def view_definitions(self, database: str) -> dict[tuple[str, str, str], str]:
        """The SQL of a database's views, permitted or not. It is empty where the engine hides it."""

    def semantic_views(self) -> dict[tuple[str, str, str], str]:
        """The permitted ones, each with a token that changes when it is replaced."""
        return {}

    def semantic_yaml(self, view: tuple[str, str, str]) -> str | None:
        return None

    def documents(self) -> list[Document]:
        return []

    def problems(self) -> list[str]:
        """Files or listings that could not be read, each with its reason."""
        return []

    @abstractmethod
    def refresh(self) -> None:
        """Notice changes to the source on the next use, while other users carry on."""

    @abstractmethod
    def release(self) -> None:
        """Called on going idle: drop any lock, and notice changes to the catalog on the next use."""

    @abstractmethod
    def close(self) -> None: ...
