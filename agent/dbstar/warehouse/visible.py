"""The warehouse as the Analyzer and the planners see it: without the excluded columns.

The guard alone keeps the whole catalog, since it must know what a `*` would reach.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from dbstar.core.settings import name_matches
from dbstar.warehouse.base import Warehouse
from dbstar_profiling.cache import digest
from dbstar_profiling.catalog import Catalog, DeclaredKeys, Table


class VisibleWarehouse:
    def __init__(
        self, warehouse: Warehouse, excluded: Callable[[], Sequence[str]], stated: Sequence[str]
    ) -> None:
        """`excluded` gives the patterns in force, which may be more than those `stated` in the settings."""
        self._warehouse = warehouse
        self._excluded = excluded
        self._stated = stated
        self._narrowed: tuple[Catalog, Sequence[str], Catalog] | None = None
        self.dialect = warehouse.dialect

    @property
    def cache_key(self) -> str:
        return f"{self._warehouse.cache_key}:{digest(self._stated)}"

    def catalog(self) -> Catalog:
        whole, excluded = self._warehouse.catalog(), self._excluded()
        if self._narrowed is None or self._narrowed[:2] != (whole, excluded):
            tables = (_narrow(table, whole, excluded) for table in whole)
            narrowed = Catalog(tables, whole.dialect, whole.default_database, whole.default_schema)
            self._narrowed = (whole, excluded, narrowed)
        return self._narrowed[2]

    def catalog_version(self) -> str | None:
        version = self._warehouse.catalog_version()
        return version and digest(version, self._excluded())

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


def _narrow(table: Table, whole: Catalog, excluded: Sequence[str]) -> Table:
    kept = [
        column
        for column in table.columns
        if not any(name_matches(path, excluded) for path in whole.column_paths(table, column.name))
    ]
    return dataclasses.replace(table, columns=kept)
