"""Yearly files, partitioned folders and sharded tables, each also read as one table."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from dbstar_profiling.cache import digest
from dbstar_profiling.catalog import Dialect, Table
from dbstar_profiling.families.grouping import FamilyOptions, find_groups
from dbstar_profiling.families.union import family_table, union_sql

__all__ = ["FamilyOptions", "union_sql", "versions_of", "with_families"]

Versions = dict[str, str | None]


def with_families(
    tables: Sequence[Table],
    dialect: Dialect,
    options: FamilyOptions | None = None,
    unread: Sequence[Table] = (),
) -> list[Table]:
    """The tables, and one more for each family. `unread` stand for files that may be missing from one."""
    groups = find_groups(tables, unread, options or FamilyOptions())
    return [*tables, *(family_table(group, dialect) for group in groups)]


def versions_of(tables: Sequence[Table], read: Callable[[list[Table]], Mapping[str, str | None]]) -> Versions:
    """`read` gives the versions of stored tables. A family changes whenever one of its members does."""
    stored = {part.name: part for table in tables for part in table.stored}
    known = read(list(stored.values()))

    def version(table: Table) -> str | None:
        if table.family is None:
            return known.get(table.name)
        tokens = [(part.name, known.get(part.name)) for part in table.stored]
        return digest(tokens) if all(token for _, token in tokens) else None

    return {table.name: version(table) for table in tables}
