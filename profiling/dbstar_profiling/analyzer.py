"""The Analyzer: profiles tables on demand, and scans again only what has changed."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from dbstar_profiling.cache import Cache, digest
from dbstar_profiling.catalog import Connection, ForeignKey, Table
from dbstar_profiling.metadata import Metadata, TableMetadata
from dbstar_profiling.options import ProfileOptions
from dbstar_profiling.parallel import Fetch, in_parallel
from dbstar_profiling.profile import Join, JoinSource, Profile, TableProfile
from dbstar_profiling.rows.stated import settle_rows

__all__ = ["Analyzer", "ProfileOptions"]

Progress = Callable[[str], None]


class _Scan(NamedTuple):
    profile: TableProfile
    version: str | None
    """The table's version, read before the scan so that a change during it shows as a change."""
    recipe: str
    """A digest of everything but the rows that the profile depends on."""
    time: float
    foreign_keys: list[tuple[list[str], str, list[str]]]


class Analyzer:
    """Safe to share between threads, and its cache between processes."""

    def __init__(
        self,
        connection: Connection,
        cache_dir: Path,
        metadata: Metadata | None = None,
        options: ProfileOptions | None = None,
    ) -> None:
        self._connection = connection
        self._metadata = metadata or Metadata()
        self.options = options or ProfileOptions()
        self._cache = Cache(Path(cache_dir), connection.cache_key)
        self._last_versions: dict[str, str | None] = {}

    def profile(
        self,
        tables: Iterable[str] | None = None,
        *,
        refresh: bool = False,
        metadata_only: bool = False,
        progress: Progress | None = None,
    ) -> Profile:
        """The named tables, or all, and the joins among them. Raises KeyError for an unknown name."""
        chosen = self._tables(tables)
        if metadata_only:
            declared = self._connection.declared_keys(chosen).foreign if chosen else []
            return self._assemble(chosen, {}, self._stated_joins(chosen, declared))
        versions = self._versions(chosen)
        scans = {} if refresh else self._fresh(chosen, versions)
        stale = [table for table in chosen if table.name not in scans]
        if stale:
            scans |= self._scan(stale, versions, progress)
        return self._assemble(chosen, scans, self._joins(chosen, scans, self._connection.fetch, progress))

    def table(self, name: str, *, scan: bool = True) -> TableProfile:
        """One table, without joins. With no current profile it is scanned, or else only outlined."""
        chosen = self._tables([name])
        versions = self._versions(chosen)
        scans = self._fresh(chosen, versions) or (self._scan(chosen, versions, None) if scan else {})
        return self._assemble(chosen, scans, []).tables[0]

    def so_far(self, tables: Iterable[str] | None = None) -> Profile:
        """What an interrupted `profile` had finished, with outlines of the other tables. Runs no query."""
        chosen = self._tables(tables)
        scans = self._fresh(chosen, self._last_versions)
        return self._assemble(chosen, scans, self._joins(chosen, scans, None, None))

    def proven(self, table: str) -> TableProfile | None:
        """The cached profile, only if it is of a base table known to be unchanged right now."""
        found = self._connection.catalog().get(table)
        if found is None or found.is_view or (scan := self._stored([found]).get(found.name)) is None:
            return None
        if scan.version is None or scan.recipe != self._recipe(found):
            return None
        return (
            self._described(found, scan.profile)
            if scan.version == self._versions([found])[found.name]
            else None
        )

    def cached(self, table: str) -> TableProfile | None:
        """Whatever is in the cache, however old, but never a column that has since been withdrawn."""
        found = self._connection.catalog().get(table)
        if found is None or (scan := self._stored([found]).get(found.name)) is None:
            return None
        profile, permitted = scan.profile, {column.name for column in found.columns}
        profile.columns = [column for column in profile.columns if column.name in permitted]
        profile.keys = [key for key in profile.keys if permitted.issuperset(key)]
        if profile.time_column not in permitted:
            profile.time_column = profile.earliest = profile.latest = None
        return self._described(found, profile)

    def scan_plan(self, tables: Iterable[str] | None = None, refresh: bool = False) -> list[Table]:
        """The tables that `profile` would scan."""
        chosen = self._tables(tables)
        fresh = {} if refresh else self._fresh(chosen, self._versions(chosen))
        return [table for table in chosen if table.name not in fresh]

    def _tables(self, names: Iterable[str] | None) -> list[Table]:
        catalog = self._connection.catalog()
        if names is None:
            return list(catalog)
        return list(dict.fromkeys(catalog.get(name) or catalog[name] for name in names))

    def _versions(self, tables: Sequence[Table]) -> dict[str, str | None]:
        found = self._connection.versions(tables) if tables else {}
        versions = {table.name: None if table.is_view else found.get(table.name) for table in tables}
        self._last_versions.update(versions)
        return versions

    def _written(self, table: Table) -> TableMetadata:
        return self._metadata.tables.get(table.name) or TableMetadata()

    def _recipe(self, table: Table) -> str:
        options, written = self.options, self._written(table)
        sizes = options.exact_rows, options.sample_rows, options.full_scan_rows, options.max_values
        return digest(
            [column[:2] for column in table.columns], sizes, written.tested_keys, written.time_column
        )

    def _stored(self, tables: Sequence[Table]) -> dict[str, _Scan]:
        names = {_cache_key(table): table.name for table in tables}
        entries = self._cache.get_many(names).items()
        scans = {names[key]: _Scan(*entry) for key, entry in entries if _is_scan(entry)}
        for name, scan in scans.items():
            scan.profile.name = name
        return scans

    def _fresh(self, tables: Sequence[Table], versions: Mapping[str, str | None]) -> dict[str, _Scan]:
        def is_fresh(table: Table, scan: _Scan) -> bool:
            if scan.version != versions.get(table.name, "") or scan.recipe != self._recipe(table):
                return False
            # A column's failure may have been a passing one, so it is tried again in time.
            expires = scan.version is None or any(column.error for column in scan.profile.columns)
            return not expires or 0 <= time.time() - scan.time < self.options.view_hours * 3600

        stored = self._stored(tables)
        return {t.name: stored[t.name] for t in tables if t.name in stored and is_fresh(t, stored[t.name])}

    def _scan(
        self, tables: Sequence[Table], versions: Mapping[str, str | None], progress: Progress | None
    ) -> dict[str, _Scan]:
        from dbstar_profiling.scan import scan_table

        declared = self._connection.declared_keys(tables)
        numbers = itertools.count(1)

        def scan(table: Table, fetch: Fetch) -> _Scan:
            written = self._written(table)
            claimed = [*declared.unique.get(table.name, []), *written.tested_keys]
            dialect = self._connection.dialect
            profile = scan_table(table, fetch, dialect, self.options, claimed, written.time_column)
            foreign = [
                (list(key.columns), key.ref_table, list(key.ref_columns))
                for key in declared.foreign
                if key.table == table.name
            ]
            done = _Scan(profile, versions[table.name], self._recipe(table), time.time(), foreign)
            self._cache.put({_cache_key(table): done if profile.scanned else None})
            if progress:
                progress(f"Profiled {table.name} ({next(numbers)} of {len(tables)})")
            return done

        # Smallest first, so that a run that meets a limit has finished as many as it could.
        ordered = sorted(tables, key=lambda table: (table.row_count is None, table.row_count or 0))
        if progress:
            progress(f"Profiling {len(tables)} table{'s' * (len(tables) != 1)}")
        scans = in_parallel(scan, ordered, self._connection.fetch, self.options.threads)
        return {done.profile.name: done for done in scans}

    def _stated_joins(self, tables: Sequence[Table], declared: Iterable[ForeignKey]) -> list[Join]:
        by_name = {table.name: table for table in tables}
        claims: list[tuple[ForeignKey, JoinSource]] = [(key, "declared") for key in declared]
        joins: dict[ForeignKey, Join] = {}
        for key, source in [*claims, *self._metadata.relationships]:
            sides = (by_name.get(key.table), key.columns), (by_name.get(key.ref_table), key.ref_columns)
            exists = all(table and all(map(table.column, names)) for table, names in sides)
            if exists and len(key.columns) == len(key.ref_columns) > 0:
                join = Join(key.table, list(key.columns), key.ref_table, list(key.ref_columns), source)
                joins.setdefault(key, join)
        return list(joins.values())

    def _joins(
        self,
        tables: Sequence[Table],
        scans: Mapping[str, _Scan],
        fetch: Fetch | None,
        progress: Progress | None,
    ) -> list[Join]:
        declared = [
            ForeignKey(name, tuple(columns), parent, tuple(parent_columns))
            for name, scan in sorted(scans.items())
            for columns, parent, parent_columns in scan.foreign_keys
        ]
        stated = self._stated_joins(tables, declared)
        stamps = {name: scan.time for name, scan in sorted(scans.items()) if scan.profile.scanned}
        layers = {name: written.layer for name in stamps if (written := self._metadata.tables.get(name))}
        key, state = "joins:" + digest(sorted(table.name for table in tables)), digest(stamps, stated, layers)
        known = self._cache.get(key)
        if isinstance(known, dict) and known.get("state") == state:
            return list(known["joins"])
        from dbstar_profiling.joins import find_joins
        from dbstar_profiling.joins.overlap import OverlapMeter

        scanned = [(table, scans[table.name].profile) for table in tables if table.name in stamps]
        meter = OverlapMeter(
            scanned, stamps, self._cache, self._connection.dialect, self.options, fetch, progress
        )
        joins = find_joins(scanned, stated, layers, meter)
        if meter.is_complete:
            self._cache.put({key: {"state": state, "joins": joins}})
        return joins

    def _assemble(self, tables: Sequence[Table], scans: Mapping[str, _Scan], joins: list[Join]) -> Profile:
        profiles = {}
        for table in tables:
            if table.name in scans:
                profiles[table.name] = self._described(table, scans[table.name].profile)
            else:
                from dbstar_profiling.scan import outline_table

                profiles[table.name] = self._described(table, outline_table(table))
        for join in joins:
            for table_name, names in ((join.table, join.columns), (join.ref_table, join.ref_columns)):
                for column in map(profiles[table_name].column, names):
                    if column and column.role == "measure":
                        column.role = "key"
        return Profile(list(profiles.values()), joins)

    def _described(self, table: Table, profile: TableProfile) -> TableProfile:
        """Add what people wrote. It is kept out of the cache, so that an edit to it costs no scan."""
        written = self._written(table)
        profile.description = written.description or table.comment
        profile.notes = [*table.notes, *profile.notes]
        profile.layer, profile.parents = written.layer, list(written.parents)
        profile.stale_after_hours = written.stale_after_hours
        profile.metrics = [metric.name for metric in self._metadata.metrics if table.name in metric.tables]
        if not profile.scanned and written.time_column:
            profile.time_column = written.time_column
        comments = {column.name: column.comment for column in table.columns}
        for column in profile.columns:
            column.description = comments.get(column.name, "")
            if about := written.columns.get(column.name):
                column.description = about.description or column.description
                column.tests = list(about.tests)
        settle_rows(profile, {})
        return profile


def _cache_key(table: Table) -> str:
    return f"table:{table.parts!a}"


def _is_scan(entry: object) -> bool:
    return isinstance(entry, list) and len(entry) == len(_Scan._fields) and isinstance(entry[0], TableProfile)
