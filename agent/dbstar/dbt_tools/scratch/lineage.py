"""Following a column through the models, back to the sources and seeds."""

from __future__ import annotations

from collections.abc import Iterator

from dbstar.core.settings import name_matches
from dbstar.dbt_tools.scratch.build import Build
from dbstar.sql.analysis.lineage import BaseColumn, Origin, base_column
from dbstar.sql.lineage import result_origins
from dbstar_profiling.catalog import Table

Place = tuple[str, str]
"""A node's unique id, and one of its columns in lower case."""


def value_in(build: Build, key: str, column: str) -> Origin | None:
    reading = build.reading(key) if build.kind(key) == "model" else None
    values = reading.values(column) if reading else []
    return values[0] if len(values) == 1 else None


def copied(value: Origin | None) -> BaseColumn | None:
    """The stored column whose values these are, unchanged."""
    return base_column(value.block, value.expression) if value else None


def copies(build: Build, table: Table, column: str) -> list[Place]:
    """The column, and each one upstream of which it is a plain copy."""
    chain: list[Place] = []
    while (key := build.owner(table)) and (key, column.lower()) not in chain:
        chain.append((key, column.lower()))
        if (base := copied(value_in(build, key, column))) is None:
            break
        table, column = base.table, base.column.name
    return chain


def copies_behind(build: Build, base: BaseColumn | None) -> list[Place]:
    return copies(build, base.table, base.column.name) if base else []


def origins(build: Build, key: str, column: str) -> set[Place]:
    """Every column whose values may show in this one, itself included. In doubt it names too many."""
    found = [(key, column.lower())]
    for place in found:
        found += [other for other in dict.fromkeys(_inputs(build, *place)) if other not in found]
    return set(found)


def excluded_columns(build: Build, key: str) -> set[str]:
    """Those that the access settings keep from view, with those made from them."""
    access, table = build.sandbox.settings.access, build.table(key)
    if table is None or not (access.exclude_columns or access.exclude or access.include):
        return set()

    def is_excluded(node: str, column: str) -> bool:
        place = build.sandbox.deferred(build.nodes[node])
        parts = (place["database"], place["schema"], place.get("identifier") or place["alias"])
        return name_matches((*parts, column), access.exclude_columns) or (
            node == key and not access.permits(parts)
        )

    names = (column.name.lower() for column in table.columns)
    return {name for name in names if any(is_excluded(*place) for place in origins(build, key, name))}


def _inputs(build: Build, key: str, column: str) -> Iterator[Place]:
    table = build.table(key)
    if build.is_data(key):
        return
    query = build.checked(key)
    names = [item.name.lower() for item in table.columns] if table else []
    if query is None or column not in names:
        for parent in build.parents(key):
            stored = build.table(parent)
            inputs = [item.name.lower() for item in stored.columns] if stored else [""]
            yield from ((parent, name) for name in inputs)
        return
    for name, source in result_origins(query, len(names))[names.index(column)].values:
        if owner := build.owner(build.catalog[name]):
            yield owner, source.lower()
