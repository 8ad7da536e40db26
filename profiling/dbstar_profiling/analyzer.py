"""The Analyzer: profiles tables on demand, and scans again only what has changed."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from dbstar_profiling.budget import Budget, Unlimited
from dbstar_profiling.cache import Cache, digest
from dbstar_profiling.catalog import Connection, ForeignKey, Table
from dbstar_profiling.metadata import Metadata, TableMetadata
from dbstar_profiling.options import ProfileOptions
from dbstar_profiling.parallel import Fetch, in_parallel
from dbstar_profiling.profile import Join, JoinSource, Profile, TableProfile
from dbstar_profiling.rows.stated import settle_rows
from dbstar_profiling.scanner import Progress, Scan, Scanner

__all__ = ["Analyzer", "ProfileOptions"]

Needed = Callable[[list[Table], list[tuple[Table, TableProfile]]], list[Table]]


class Analyzer:
    """Safe to share between threads, and its cache between processes."""

    def __init__(
        self,
        connection: Connection,
        cache_dir: Path,
        metadata: Metadata | None = None,
        options: ProfileOptions | None = None,
        budget: Budget | None = None,
    ) -> None:
        self._connection = connection
        self._metadata = metadata or Metadata()
        self.options = options or ProfileOptions()
        self._cache = Cache(Path(cache_dir), connection.cache_key)
        self.budget = budget or Unlimited(connection)
        self._scanner = Scanner(connection, self._cache, self._metadata, self.options, self.budget)
        self._last_versions: dict[str, str | None] = {}

    def profile(
        self,
        tables: Iterable[str] | None = None,
        *,
        refresh: bool = False,
        metadata_only: bool = False,
        progress: Progress | None = None,
        needed: Needed | None = None,
    ) -> Profile:
        """The named tables, or all, and the joins among them. Raises KeyError for an unknown name.

        `needed` is given the large tables and the profiles of the others, and says which to read.
        """
        chosen = self._tables(tables)
        if metadata_only:
            declared = self._connection.declared_keys(chosen).foreign if chosen else []
            return self._assemble(chosen, {}, self._stated_joins(chosen, declared), {})
        versions = self._versions(chosen)
        scans = {} if refresh else self._scanner.fresh(chosen, versions)
        stale = [table for table in chosen if table.name not in scans]
        large = self._large(stale) if needed else []
        unread: dict[str, str] = {}
        scans |= self._scanner.scan(
            [table for table in stale if table not in large], versions, progress, unread
        )
        if needed and large:
            others = [(table, scans[table.name].profile) for table in chosen if table.name in scans]
            scans |= self._scanner.scan(needed(large, others), versions, progress, unread)
        joins = self._joins(chosen, scans, self.budget.fetch, progress, unread)
        return self._assemble(chosen, scans, joins, unread)

    def table(self, name: str, *, scan: bool = True) -> TableProfile:
        """One table, without joins. With no current profile it is scanned, or else only outlined."""
        chosen, unread = self._tables([name]), dict[str, str]()
        versions = self._versions(chosen)
        scans = self._scanner.fresh(chosen, versions)
        if scan and not scans:
            scans = self._scanner.scan(chosen, versions, None, unread)
        return self._assemble(chosen, scans, [], unread).tables[0]

    def is_costly(self, table: Table) -> bool:
        """Whether reading all of a table or view is a cost worth avoiding."""
        return (self._scanner.size(table) or 0) > self.options.sample_bytes

    def so_far(self, tables: Iterable[str] | None = None) -> Profile:
        """What an interrupted `profile` had finished, with outlines of the other tables. Runs no query."""
        chosen = self._tables(tables)
        scans = self._scanner.fresh(chosen, self._last_versions)
        return self._assemble(chosen, scans, self._joins(chosen, scans, None, None, {}), {})

    def proven(self, table: str) -> TableProfile | None:
        """The cached profile, only if it is of a base table known to be unchanged right now."""
        found = self._connection.catalog().get(table)
        if found is None or found.is_view or (scan := self._scanner.stored([found]).get(found.name)) is None:
            return None
        if scan.version is None or scan.recipe != self._scanner.recipe(found):
            return None
        return (
            self._described(found, scan.profile)
            if scan.version == self._versions([found])[found.name]
            else None
        )

    def cached(self, table: str) -> TableProfile | None:
        """Whatever is in the cache, however old, but never a column that has since been withdrawn."""
        found = self._connection.catalog().get(table)
        if found is None or (scan := self._scanner.stored([found]).get(found.name)) is None:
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
        fresh = {} if refresh else self._scanner.fresh(chosen, self._versions(chosen))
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

    def _large(self, tables: Sequence[Table]) -> list[Table]:
        # Sizing a view is a round trip.
        threads = self.options.threads if any(table.is_view for table in tables) else 1
        verdicts = in_parallel(
            lambda table, _: self._scanner.is_large(table), tables, self.budget.fetch, threads
        )
        return list(itertools.compress(tables, verdicts))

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
        scans: Mapping[str, Scan],
        fetch: Fetch | None,
        progress: Progress | None,
        unread: dict[str, str],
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
        parts = {name: scan.part for name, scan in scans.items()}
        meter = OverlapMeter(
            scanned, stamps, parts, self._cache, self._connection.dialect, self.options, fetch, progress
        )
        joins = find_joins(scanned, stated, layers, meter)
        for name, reason in meter.too_costly.items():
            unread.setdefault(name, f"Its joins weren't measured. {reason}")
        if fetch and not meter.too_costly:
            self._cache.put({key: {"state": state, "joins": joins}})
        return joins

    def _assemble(
        self, tables: Sequence[Table], scans: Mapping[str, Scan], joins: list[Join], unread: Mapping[str, str]
    ) -> Profile:
        profiles = {}
        for table in tables:
            if table.name in scans:
                profiles[table.name] = self._described(table, scans[table.name].profile)
            else:
                from dbstar_profiling.scan import outline_table

                profiles[table.name] = self._described(table, outline_table(table))
        for name, reason in unread.items():
            profiles[name].notes.append(f"It isn't fully profiled. {reason}")
        for join in joins:
            if any("keys" in profiles[name].estimated for name in (join.table, join.ref_table)):
                join.estimated = ["cardinality", "orphan_rate"]
            for table_name, names in ((join.table, join.columns), (join.ref_table, join.ref_columns)):
                for column in map(profiles[table_name].column, names):
                    if column and column.role == "measure":
                        column.role = "key"
        return Profile(
            list(profiles.values()), joins, [f"{name}: {reason}" for name, reason in unread.items()]
        )

    def _described(self, table: Table, profile: TableProfile) -> TableProfile:
        """Add what people wrote. It is kept out of the cache, so that an edit to it costs no scan."""
        written = self._written(table)
        profile.description = written.description or table.comment
        # Of a family, what it is and where its members differ matter more than how each file was read.
        lead = 1 if table.family else len(table.notes)
        profile.notes = [*table.notes[:lead], *profile.notes, *table.notes[lead:]]
        profile.members = [part.name for part in table.stored] if table.family else []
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
        settle_rows(profile, written.stated_rows)
        return profile
