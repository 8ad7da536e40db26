"""Following a column through the models, back to the sources and seeds."""

from __future__ import annotations

from collections.abc import Callable, Iterable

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
    found, pending = set[Place](), {(key, column.lower())}
    while pending:
        found |= pending
        pending = set[Place]().union(*(_inputs(build, *place) for place in pending)) - found
    return found


def made_from(
    build: Build, key: str, names: Iterable[str], is_marked: Callable[[str, str], bool]
) -> set[str]:
    """Those of a node's columns that are marked, or that have an origin that is."""
    known: dict[Place, bool] = {}

    def has_mark(place: Place) -> bool:
        if place not in known:
            known[place], inputs = False, _inputs(build, *place)
            # An incremental model reads itself, and such a circle is followed whole.
            others = {other for own in inputs if own[0] == place[0] for other in origins(build, *own)}
            known[place] = (
                is_marked(*place)
                or any(is_marked(*other) for other in others)
                or any(has_mark(other) for other in inputs if other[0] != place[0])
            )
        return known[place]

    return {name for name in names if has_mark((key, name))}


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

    return made_from(build, key, (column.name.lower() for column in table.columns), is_excluded)


def _inputs(build: Build, key: str, column: str) -> set[Place]:
    if key not in build.inputs:
        build.inputs[key] = {"": set()} if build.is_data(key) else _traced(build, key)
    return build.inputs[key].get(column, build.inputs[key][""])


def _traced(build: Build, key: str) -> dict[str, set[Place]]:
    """By column. Under the empty name is all that the model reads, for a column that can't be traced."""
    table, query = build.table(key), build.checked(key)
    found: dict[str, set[Place]] = {"": set()}
    for parent in build.parents(key):
        stored = build.table(parent)
        found[""] |= {(parent, item.name.lower()) for item in stored.columns} if stored else {(parent, "")}
    if query:
        written = [item.name for item in table.columns] if table else query.tree.named_selects
        for name, origin in zip(written, result_origins(query, len(written)), strict=True):
            owners = ((build.owner(build.catalog[stored]), read) for stored, read in origin.values)
            found[name.lower()] = {(owner, read.lower()) for owner, read in owners if owner}
    return found
