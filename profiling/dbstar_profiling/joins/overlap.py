"""Measures in the warehouse how well one set of columns matches another, once for each pair of scans."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from dbstar_profiling.budget import TooCostly
from dbstar_profiling.cache import Cache, digest
from dbstar_profiling.catalog import Dialect, ForeignKey, QueryError, Table
from dbstar_profiling.engines import ENGINES
from dbstar_profiling.options import ProfileOptions
from dbstar_profiling.parallel import Fetch, in_batches, in_parallel
from dbstar_profiling.profile import ColumnProfile, TableProfile
from dbstar_profiling.scan.source import Source
from dbstar_profiling.scan_plan import Part

_BATCH = 100
_ROWS_OF_A_SLICE = 500_000


class Overlap(NamedTuple):
    rows: int
    """Referring rows with no NULL in the reference."""
    matched_rows: int
    values: int
    matched_values: int
    most_matches: int
    """The most rows that any one reference finds."""
    is_estimate: bool


class OverlapMeter:
    def __init__(
        self,
        tables: Sequence[tuple[Table, TableProfile]],
        stamps: Mapping[str, float],
        parts: Mapping[str, Part | None],
        cache: Cache,
        dialect: Dialect,
        options: ProfileOptions,
        fetch: Fetch | None,
        progress: Callable[[str], None] | None,
    ) -> None:
        """`stamps` tell one scan of a table from the next. With no `fetch`, only the cache is read."""
        self._tables = {table.name: (table, profile) for table, profile in tables}
        self._stamps = stamps
        self._parts = parts
        self._cache = cache
        self._dialect = dialect
        self._options = options
        self._fetch = fetch
        self._progress = progress
        self.errors: dict[ForeignKey, str] = {}
        self.too_costly: dict[str, str] = {}
        """By referring table, why some of its links are unmeasured."""

    def measure(self, links: Iterable[ForeignKey]) -> dict[ForeignKey, Overlap]:
        """One query for each referring table. Links that can't be measured are left out."""
        keys = {link: f"overlap:{digest(link)}" for link in links if self._is_measurable(link)}
        stored = self._cache.get_many(keys.values())
        overlaps = {}
        missing = defaultdict(list)
        for link, key in keys.items():
            entry = stored.get(key)
            if isinstance(entry, dict) and entry.get("state") == self._state(link):
                overlaps[link] = Overlap(*entry["overlap"])
            else:
                missing[link.table].append(link)
        numbers = itertools.count(1)

        def measure_table(own: Sequence[ForeignKey], fetch: Fetch) -> None:
            def run(batch: Sequence[ForeignKey]) -> None:
                sql = " UNION ALL ".join(self._sql(index, link, fetch) for index, link in enumerate(batch))
                for index, *counts in fetch(sql):
                    link = batch[int(index)]
                    rows, matched_rows, values, matched_values, most = (int(count or 0) for count in counts)
                    is_estimate = self._parts[link.table] is not None or self._one_in(link) > 1
                    overlaps[link] = Overlap(rows, matched_rows, values, matched_values, most, is_estimate)
                self._cache.put(
                    {keys[link]: {"state": self._state(link), "overlap": overlaps[link]} for link in batch}
                )

            try:
                for link in own:
                    if whole := self._all_matched(link, fetch):
                        overlaps[link] = whole
                        self._cache.put({keys[link]: {"state": self._state(link), "overlap": whole}})
                self.errors.update(in_batches(run, [link for link in own if link not in overlaps], _BATCH))
            except TooCostly as error:
                self.too_costly[own[0].table] = str(error)
            if self._progress:
                self._progress(f"Checked the joins of {own[0].table} ({next(numbers)} of {len(missing)})")

        if self._fetch:
            in_parallel(measure_table, list(missing.values()), self._fetch, self._options.threads)
        return overlaps

    def _is_measurable(self, link: ForeignKey) -> bool:
        if link.table not in self._tables or link.ref_table not in self._tables:
            return False
        # A sample of the referenced rows would make orphans of everything else, so all of them are read.
        # That is affordable for a large table only where proving the same key was.
        return not self._parts[link.ref_table] or self._is_key(link.ref_table, link.ref_columns)

    def _all_matched(self, link: ForeignKey, fetch: Fetch) -> Overlap | None:
        """Ranges or bitmaps can show that a long table's references to an integer key have no orphan."""
        (table, profile), key = self._tables[link.table], self._columns(link.ref_table, link.ref_columns)
        own = self._columns(link.table, link.columns)
        if not profile.sampled or len(own) != 1 or not self._is_key(link.ref_table, link.ref_columns):
            return None
        ends = [own[0].min, own[0].max, key[0].min, key[0].max]
        if not all(isinstance(end, int) for end in ends) or ends[0] < ends[2] or ends[1] > ends[3]:
            return None
        held_rows, rows = (
            self._tables[link.ref_table][1].row_count or 0,
            (profile.row_count or 0) - (own[0].null_count or 0),
        )
        is_exact = not profile.partial and not self._tables[link.ref_table][1].partial and not table.is_view
        if is_exact and ends[3] - ends[2] + 1 == held_rows < rows:
            # A key with no gap holds every number between its ends.
            values = min(own[0].distinct_count or 1, held_rows)
            return Overlap(rows, rows, values, values, 1, False)
        source = Source(table, self._dialect, self._options, fetch)
        referenced = Source(self._tables[link.ref_table][0], self._dialect, self._options, fetch)
        used, held = source.bitmap(own, [(ends[2], ends[3])]), referenced.bitmap(key, [(ends[2], ends[3])])
        if not used or not held:
            return None
        try:
            [(rows, values, matched)] = fetch(
                f"SELECT n, BIT_COUNT(used), BIT_COUNT(used & held) "
                f"FROM (SELECT COUNT({source.value(own[0])}) AS n, {used} AS used FROM {source.sql}) AS own, "
                f"(SELECT {held} AS held FROM {referenced.sql}) AS other"
            )
        except QueryError:
            return None
        return Overlap(rows, rows, values, values, 1, False) if rows and values == matched else None

    def _one_in(self, link: ForeignKey) -> int:
        """Joining millions of local rows on several columns is slow, so a slice of the values is joined."""
        own, key = self._columns(link.table, link.columns), self._columns(link.ref_table, link.ref_columns)
        # Equal values hash alike only if they are of one type.
        if (
            len(own) < 2
            or not ENGINES[self._dialect].is_local
            or [c.type for c in own] != [c.type for c in key]
        ):
            return 1
        return max((self._tables[link.table][1].row_count or 0) // _ROWS_OF_A_SLICE, 1)

    def _is_key(self, table: str, columns: Iterable[str]) -> bool:
        return set(columns) in map(set, self._tables[table][1].keys)

    def _state(self, link: ForeignKey) -> list[float]:
        return [self._stamps[link.table], self._stamps[link.ref_table]]

    def _columns(self, table: str, names: Sequence[str]) -> list[ColumnProfile]:
        return [column for column in map(self._tables[table][1].column, names) if column]

    def _sql(self, index: int, link: ForeignKey, fetch: Fetch) -> str:
        own, referenced = (
            self._columns(link.table, link.columns),
            self._columns(link.ref_table, link.ref_columns),
        )
        as_text = [(a.kind == "text") != (b.kind == "text") for a, b in zip(own, referenced, strict=True)]

        def counted(table: str, columns: Sequence[ColumnProfile], part: Part | None = None) -> str:
            source = Source(self._tables[table][0], self._dialect, self._options, fetch, part)
            values = [
                f"CAST({source.value(column)} AS VARCHAR)" if cast else source.value(column)
                for column, cast in zip(columns, as_text, strict=True)
            ]
            listed = ", ".join(f"{value} AS k{place}" for place, value in enumerate(values))
            present = " AND ".join(f"{value} IS NOT NULL" for value in values)
            grouped = ", ".join(values)
            if (one_in := self._one_in(link)) > 1:
                present += f" AND MOD(HASH({grouped}), {one_in}) = 0"
            if self._is_key(table, (column.name for column in columns)):
                return f"(SELECT {listed}, 1 AS n FROM {source.sql} WHERE {present})"
            return f"(SELECT {listed}, COUNT(*) AS n FROM {source.sql} WHERE {present} GROUP BY {grouped})"

        matches = " AND ".join(f"own.k{place} = other.k{place}" for place in range(len(own)))
        return (
            f"SELECT {index}, SUM(own.n), SUM(CASE WHEN other.n IS NOT NULL THEN own.n END), COUNT(*), "
            f"COUNT(other.n), MAX(other.n) FROM {counted(link.table, own, self._parts[link.table])} AS own "
            f"LEFT JOIN {counted(link.ref_table, referenced)} AS other ON {matches}"
        )
