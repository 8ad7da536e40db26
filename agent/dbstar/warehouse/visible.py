"""The warehouse as the Analyzer and the planners see it: without the excluded columns.

The guard alone keeps the whole catalog, since it must know what a `*` would reach.
"""

from __future__ import annotations

import dataclasses
import hashlib
from collections.abc import Sequence
from typing import Any

from dbstar.core.settings import name_matches
from dbstar.warehouse.base import Warehouse
from dbstar_profiling.catalog import Catalog, DeclaredKeys, Table


class VisibleWarehouse:
    def __init__(self, warehouse: Warehouse, excluded: Sequence[str]) -> None:
        self._warehouse = warehouse
        self._excluded = excluded
        self._narrowed: tuple[Catalog, Catalog] | None = None
        self.dialect = warehouse.dialect

    @property
    def cache_key(self) -> str:
        return f"{self._warehouse.cache_key}:{hashlib.sha256(repr(self._excluded).encode()).hexdigest()[:12]}"

    def catalog(self) -> Catalog:
        whole = self._warehouse.catalog()
        if self._narrowed is None or self._narrowed[0] is not whole:
            tables = (self._narrow(table, whole) for table in whole)
            self._narrowed = (
                whole,
                Catalog(tables, whole.dialect, whole.default_database, whole.default_schema),
            )
        return self._narrowed[1]

    def _narrow(self, table: Table, whole: Catalog) -> Table:
        kept = [
            column
            for column in table.columns
            if not any(name_matches(path, self._excluded) for path in whole.column_paths(table, column.name))
        ]
        return dataclasses.replace(table, columns=kept)

    def catalog_version(self) -> str | None:
        return self._warehouse.catalog_version()

    def declared_keys(self, tables: Sequence[Table]) -> DeclaredKeys:
        keys, catalog = self._warehouse.declared_keys(tables), self.catalog()

        def visible(table: str, columns: Sequence[str]) -> bool:
            return table in catalog and all(catalog[table].column(name) for name in columns)

        return DeclaredKeys(
            {table: [key for key in unique if visible(table, key)] for table, unique in keys.unique.items()},
            [k for k in keys.foreign if visible(k.table, k.columns) and visible(k.ref_table, k.ref_columns)],
        )

    def versions(self, tables: Sequence[Table]) -> dict[str, str | None]:
        return self._warehouse.versions(tables)

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return self._warehouse.fetch(sql)
