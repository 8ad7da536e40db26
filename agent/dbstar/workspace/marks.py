"""Marks of personal and excluded columns, which pass to whatever views and dbt models make of them.

What is surely made from an excluded column is excluded. What only may be is masked, as personal data is.
"""

from __future__ import annotations

import dataclasses
import glob
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from dbstar.core.settings import Access, name_matches
from dbstar.dbt.cache import read_cached, write_cached
from dbstar.dbt.manifest import is_personal
from dbstar.sql.descent import ANY, Input, Place
from dbstar.workspace.ancestry import UNKNOWN, Ancestry, place_of
from dbstar_profiling.cache import digest
from dbstar_profiling.catalog import Table

if TYPE_CHECKING:
    from dbstar.workspace import Workspace


def read_marks(workspace: Workspace) -> Marks:
    manifest = workspace.artifacts.manifest() if workspace.artifacts else {}
    return Marks(Ancestry(workspace.warehouse, manifest), workspace.settings.access)


def inherited_access(workspace: Workspace) -> Access:
    """Every definition is traced for it, so it is kept until one of them changes."""
    access, warehouse, artifacts = workspace.settings.access, workspace.warehouse, workspace.artifacts
    catalog = warehouse.catalog()
    databases = sorted({table.parts[0] for table in catalog if table.is_view})
    key = digest(
        access,
        artifacts and artifacts.fingerprint(),
        [(table.parts, [column.name for column in table.columns]) for table in catalog],
        [sorted(warehouse.view_definitions(database).items()) for database in databases],
    )
    path = workspace.cache_dir / f"excluded-{digest(warehouse.cache_key)}.json"
    if (inherited := read_cached(path, key)) is None:
        write_cached(path, key, inherited := workspace.marks.excluded())
    return dataclasses.replace(access, exclude_columns=[*access.exclude_columns, *inherited])


class Marks:
    def __init__(self, ancestry: Ancestry, access: Access) -> None:
        self._ancestry = ancestry
        self._access = access
        self._patterns = [*access.personal, *access.exclude_columns]

    def is_marked(self, table: Table, column: str) -> bool:
        return any(map(self._is_marked, self._ancestry.origins(place_of(table.parts), column)))

    def made_from(self, table: Table, column: str) -> list[tuple[Table | None, str]]:
        """The columns that it surely comes from, itself included, with their tables if permitted."""
        origins = self._ancestry.origins(place_of(table.parts), column)
        return [(self._ancestry.tables.get(item.place), item.column) for item in origins if item.is_sure]

    def excluded(self) -> list[str]:
        """Patterns for the columns that no setting excludes, but that are made from one that is."""
        patterns = self._access.exclude_columns
        return [
            ".".join(map(glob.escape, (*table.parts, column.name)))
            for place, table in self._ancestry.tables.items()
            for column in table.columns
            if not name_matches((*table.parts, column.name), patterns)
            and any(
                item.is_sure and name_matches((*item.place, item.column), patterns)
                for item in self._ancestry.origins(place, column.name)
            )
        ]

    def _is_marked(self, item: Input) -> bool:
        if item.place == UNKNOWN:
            return item.column == ANY and bool(self._patterns or self._written)
        written = self._written.get(item.place, ())
        if item.column != ANY:
            return item.column in written or name_matches((*item.place, item.column), self._patterns)
        # A known table's columns are each among the origins too.
        is_hidden = item.place not in self._ancestry.tables
        return is_hidden and bool(written or _may_match(item.place, self._patterns))

    @cached_property
    def _written(self) -> dict[Place, set[str]]:
        marked = {
            place: {
                name.strip('"').lower()
                for node in nodes
                for name, column in (node.get("columns") or {}).items()
                if is_personal(column)
            }
            for place, nodes in self._ancestry.nodes_at.items()
        }
        return {place: names for place, names in marked.items() if names}


def _may_match(place: Place, patterns: Sequence[str]) -> bool:
    """Whether a pattern could name some column of a table whose columns aren't known."""
    tables = [pattern.rpartition(".")[0] or "*" for pattern in patterns]
    return len(place) == 3 and name_matches(place, tables)
