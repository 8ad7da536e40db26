"""Snowflake as a `Warehouse`."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass

from dbstar.core.background import in_background
from dbstar.core.errors import DbstarError, LimitExceeded
from dbstar.core.meter import current_meter
from dbstar.core.settings import Access
from dbstar.warehouse.base import Result, Warehouse
from dbstar.warehouse.families import permitted, written_out
from dbstar.warehouse.snowflake.estimate import Estimator
from dbstar.warehouse.snowflake.keys import KeyReader
from dbstar.warehouse.snowflake.listing import Listing
from dbstar.warehouse.snowflake.options import SnowflakeOptions
from dbstar.warehouse.snowflake.session import Session
from dbstar.warehouse.snowflake.show import dotted, literal, stored_name
from dbstar_profiling.catalog import Catalog, DeclaredKeys, QueryError, Table, quote
from dbstar_profiling.families import FamilyOptions, versions_of

_CHEAP_SHARE = 0.05


@dataclass
class _Reading:
    catalog: Catalog
    version: str
    keys: KeyReader
    listing: Listing

    @property
    def problems(self) -> list[str]:
        return self.listing.problems


class SnowflakeWarehouse(Warehouse):
    dialect = "snowflake"

    def __init__(
        self,
        session: Session,
        access: Access,
        options: SnowflakeOptions,
        project_databases: Sequence[str],
        family_options: FamilyOptions | None = None,
    ) -> None:
        self.session = session
        # A caller's session may have secondary roles, and so see more than a login with the same role.
        secondary = str(session.secondary_roles()) if session.is_borrowed else ""
        self.cache_key = "|".join(
            ["snowflake", session.account, session.address, session.user, session.role, secondary]
        )
        self._access = access
        self._options = options
        self._project_databases = project_databases
        self._family_options = family_options
        self._estimator = Estimator(
            session, self.catalog, lambda name: self.known_profile(name), by_column=options.estimate_by_column
        )
        self._lock = threading.Lock()
        self._reading: _Reading | None = None
        self._is_current = False

    def query(self, sql: str, max_rows: int) -> Result:
        meter, sql = current_meter(), self._written_out(sql)
        # A user's own function may read tables that the statement doesn't name.
        is_plain = self._is_current and not self._access.functions
        ceiling = self._estimator.ceiling(sql) if is_plain else None
        if ceiling is None or ceiling > meter.bytes_left * _CHEAP_SHARE:
            return self.session.run(sql, max_rows, meter.charge(self._estimate(sql)))
        # It is affordable whatever its plan, so the estimate needn't cost a round trip of its own.
        seconds = meter.charge(ceiling)
        settling = in_background(lambda: meter.refund(ceiling - self._estimate(sql) if ceiling else 0))
        result = self.session.run(sql, max_rows, seconds)
        settling.result()
        return result

    def cost(self, sql: str) -> int | None:
        estimate = self._estimator.estimate(self._written_out(sql))
        return None if estimate.unsized else estimate.bytes

    def _written_out(self, sql: str) -> str:
        return written_out(sql, self._reading.catalog) if self._reading else sql

    def _estimate(self, sql: str) -> int:
        estimate = self._estimator.estimate(sql)
        for name in estimate.unsized:
            if self._options.require_estimate:
                raise LimitExceeded(
                    f"The cost of reading {name} can't be estimated, and snowflake.require_estimate is set. "
                    "Read base tables instead."
                )
            self._current().problems.append(
                f"EXPLAIN gave no estimate for {name}, so limits.bytes doesn't count what is read from it."
            )
        return estimate.bytes

    def databases(self) -> list[str]:
        return Listing(self.session, self._access).databases(self._project_databases)

    def catalog(self) -> Catalog:
        return self._current().catalog

    def catalog_version(self) -> str:
        return self._current().version

    def declared_keys(self, tables: Sequence[Table]) -> DeclaredKeys:
        return self._current().keys.read(tables)

    def versions(self, tables: Sequence[Table]) -> dict[str, str | None]:
        listed = self._current().listing.listed_versions
        return versions_of(tables, lambda stored: {table.name: listed.get(table.parts) for table in stored})

    def versions_now(self, tables: Sequence[Table]) -> dict[str, str | None]:
        return versions_of(tables, Listing(self.session, self._access).versions)

    def semantic_views(self) -> dict[tuple[str, str, str], str]:
        return self._current().listing.semantic_views

    def semantic_yaml(self, view: tuple[str, str, str]) -> str | None:
        try:
            return str(
                self.session.value(f"SELECT SYSTEM$READ_YAML_FROM_SEMANTIC_VIEW({literal(dotted(*view))})")
            )
        except QueryError as error:
            self._current().problems.append(f"The semantic view {'.'.join(view)} can't be read: {error}")
            return None

    def view_definitions(self, database: str) -> dict[tuple[str, str, str], str]:
        listed = self._current().listing.optional(f"SHOW VIEWS IN DATABASE {quote(database)}")
        return {(database, view["schema_name"], view["name"]): view.get("text") or "" for view in listed}

    def problems(self) -> list[str]:
        return list(dict.fromkeys(self._current().problems))

    def refresh(self) -> None:
        self._is_current = False
        self._estimator.forget()

    def release(self) -> None:
        self.refresh()

    def close(self) -> None:
        self.session.close()

    def _current(self) -> _Reading:
        with self._lock:
            if self._reading is None or not self._is_current:
                self._reading = self._read()
                self._is_current = True
            return self._reading

    def _read(self) -> _Reading:
        listing = Listing(self.session, self._access)
        tables = listing.read(self._project_databases, self._reading.listing if self._reading else None)
        if listing.problems and not tables:
            raise DbstarError(f"{listing.problems[0]} No table is left to read; run dbstar doctor.")
        database, schema = _stored_defaults(self.session, tables)
        tables = permitted(tables, "snowflake", self._access, self._family_options)
        catalog = Catalog(tables, "snowflake", database, schema)
        version = hashlib.sha256(repr((database, schema, catalog.tables)).encode()).hexdigest()
        if self._reading and self._reading.version == version:
            catalog = self._reading.catalog
        return _Reading(catalog, version, KeyReader(self.session, catalog, listing.problems), listing)


def _stored_defaults(session: Session, tables: Sequence[Table]) -> tuple[str | None, str | None]:
    """The session's database and schema, spelt as the catalog spells them."""

    def stored(name: str | None, position: int) -> str | None:
        if name is None or any(table.parts[position] == name for table in tables):
            return name
        return stored_name(name)

    return stored(session.database, 0), stored(session.schema, 1)
