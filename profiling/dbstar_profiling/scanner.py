"""Scans tables within a budget, and keeps each scan for as long as it is of use."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from dbstar_profiling.budget import Budget, TooCostly
from dbstar_profiling.cache import Cache, digest
from dbstar_profiling.catalog import Connection, DeclaredKeys, Table
from dbstar_profiling.engines import ENGINES
from dbstar_profiling.metadata import Metadata, TableMetadata
from dbstar_profiling.options import ProfileOptions
from dbstar_profiling.parallel import Fetch, in_parallel
from dbstar_profiling.profile import TableProfile
from dbstar_profiling.scan_plan import PASSES, Part, affordable_parts, is_large

Progress = Callable[[str], None]
Versions = Mapping[str, str | None]

_FIGURES = ("null_count", "distinct_count", "min", "max", "common_values", "quantiles", "histogram")


class Scan(NamedTuple):
    profile: TableProfile
    version: str | None
    """The table's version, read before the scan so that a change during it shows as a change."""
    recipe: str
    """A digest of everything but the rows that the profile depends on."""
    time: float
    foreign_keys: list[tuple[list[str], str, list[str]]]
    part: Part | None
    is_finished: bool
    """False where the budget left undone what another run may afford."""


class Scanner:
    def __init__(
        self,
        connection: Connection,
        cache: Cache,
        metadata: Metadata,
        options: ProfileOptions,
        budget: Budget,
    ) -> None:
        self._connection = connection
        self._cache = cache
        self._metadata = metadata
        self._options = options
        self._budget = budget
        self._engine = ENGINES[connection.dialect]

    def recipe(self, table: Table) -> str:
        options, written = self._options, self._written(table)
        sizes = options.exact_rows, options.sample_rows, options.full_scan_rows, options.max_values
        sizes_in_bytes = options.full_scan_bytes, options.sample_bytes
        columns = [column[:2] for column in table.columns]
        return digest(columns, sizes, sizes_in_bytes, written.tested_keys, written.time_column)

    def stored(self, tables: Sequence[Table]) -> dict[str, Scan]:
        names = {_key("table", table): table.name for table in tables}
        scans = {}
        for key, entry in self._cache.get_many(names).items():
            if (
                isinstance(entry, list)
                and len(entry) == len(Scan._fields)
                and isinstance(entry[0], TableProfile)
            ):
                scan = Scan(*entry)
                scan.profile.name = names[key]
                scans[names[key]] = scan._replace(part=scan.part and Part(*scan.part))
        return scans

    def fresh(self, tables: Sequence[Table], versions: Versions) -> dict[str, Scan]:
        """The scans that needn't be made again."""
        stored, scans = self.stored(tables), {}
        for table in tables:
            scan = stored.get(table.name)
            if scan is None or not scan.is_finished or scan.recipe != self.recipe(table):
                continue
            if scan.version == versions.get(table.name, ""):
                # A column's failure may have been a passing one, so it is tried again in time.
                expires = scan.version is None or any(column.error for column in scan.profile.columns)
                if not expires or self._is_recent(scan.time):
                    scans[table.name] = scan
            elif scan.part and self._budget.is_rationed and self._is_recent(scan.time):
                # Large tables change all day, and a new sample would prove no more than the old.
                scans[table.name] = _outdated(scan)
        return scans

    def size(self, table: Table) -> int | None:
        """The bytes that reading all of a table or view is billed for, where they are known."""
        if self._engine.is_local or not table.is_view:
            return None if self._engine.is_local else table.bytes
        known = self._cache.get(_key("size", table))
        if not (isinstance(known, list) and self._is_recent(known[0])):
            known = [time.time(), self._budget.cost(f"SELECT * FROM {table.sql}")]
            self._cache.put({_key("size", table): known})
        return None if known[1] is None else int(known[1])

    def is_large(self, table: Table) -> bool:
        return is_large(table, self.size(table), self._engine, self._options)

    def scan(
        self, tables: Sequence[Table], versions: Versions, progress: Progress | None, unread: dict[str, str]
    ) -> dict[str, Scan]:
        """What a table's cost leaves undone goes in `unread`. It then keeps any older scan, as a guide."""
        unread |= self._stopped_lately(tables)
        wanted = [table for table in tables if table.name not in unread]
        scans = self._scan_all(wanted, versions, progress, unread) if wanted else {}
        if self._budget.is_rationed:
            left = [table for table in tables if table.name not in scans]
            older = self.stored(left)
            usable = [t.name for t in left if t.name in older and older[t.name].recipe == self.recipe(t)]
            scans |= {name: _outdated(older[name]) for name in usable}
        return scans

    def _scan_all(
        self, tables: Sequence[Table], versions: Versions, progress: Progress | None, unread: dict[str, str]
    ) -> dict[str, Scan]:
        declared = self._connection.declared_keys(tables)
        numbers = itertools.count(1)

        def scan(table: Table, fetch: Fetch) -> Scan | None:
            def give_up(error: TooCostly) -> None:
                unread[table.name] = str(error)
                if error.was_stopped:
                    self._cache.put({_key("stopped", table): [time.time(), str(error)]})

            try:
                profile, part = self._read(table, fetch, declared, give_up)
            except TooCostly as error:
                give_up(error)
                return None
            foreign = [
                (list(key.columns), key.ref_table, list(key.ref_columns))
                for key in declared.foreign
                if key.table == table.name
            ]
            is_finished = table.name not in unread and (part is None or self.is_large(table))
            done = Scan(
                profile, versions[table.name], self.recipe(table), time.time(), foreign, part, is_finished
            )
            self._cache.put({_key("table", table): done if profile.scanned else None})
            if progress:
                progress(f"Profiled {table.name} ({next(numbers)} of {len(tables)})")
            return done

        # Smallest first, so that a run that meets a limit has finished as many as it could.
        ordered = sorted(tables, key=lambda table: (table.row_count is None, table.row_count or 0))
        if progress:
            progress(f"Profiling {len(tables)} table{'s' * (len(tables) != 1)}")
        scans = in_parallel(scan, ordered, self._budget.fetch, self._options.threads)
        return {done.profile.name: done for done in scans if done}

    def _read(
        self, table: Table, fetch: Fetch, declared: DeclaredKeys, give_up: Callable[[TooCostly], None]
    ) -> tuple[TableProfile, Part | None]:
        from dbstar_profiling.scan import outline_table, scan_table

        written, options, budget = self._written(table), self._options, self._budget
        claimed = [*declared.unique.get(table.name, []), *written.tested_keys]
        size = self.size(table) or 0
        parts: Iterable[Part | None] = [None]
        if self.is_large(table) or (size > options.sample_bytes and size * PASSES > budget.bytes_left()):
            time_column = written.time_column or outline_table(table).time_column
            parts = affordable_parts(table, time_column, self._engine, options, budget)
        dialect = self._connection.dialect
        for part in parts:
            profile = scan_table(
                table, fetch, dialect, options, claimed, written.time_column, part, budget.cost, give_up
            )
            if profile.scanned or profile.error:
                return profile, part
        raise TooCostly("Neither a sample nor its recent rows can be read cheaply (profile.sample_bytes).")

    def _stopped_lately(self, tables: Sequence[Table]) -> dict[str, str]:
        """A question doesn't wait again for what timed out for an earlier one."""
        names = {_key("stopped", table): table.name for table in tables if self._budget.is_rationed}
        entries = self._cache.get_many(names).items()
        return {names[key]: e[1] for key, e in entries if isinstance(e, list) and self._is_recent(e[0])}

    def _is_recent(self, moment: float) -> bool:
        return 0 <= time.time() - moment < self._options.view_hours * 3600

    def _written(self, table: Table) -> TableMetadata:
        return self._metadata.tables.get(table.name) or TableMetadata()


def _outdated(scan: Scan) -> Scan:
    profile = scan.profile
    profile.partial, profile.estimated = True, ["row_count", "keys", "earliest", "latest"]
    for column in profile.columns:
        column.has_all_values, column.estimated = False, list(_FIGURES)
    return scan


def _key(kind: str, table: Table) -> str:
    return f"{kind}:{table.parts!a}"
