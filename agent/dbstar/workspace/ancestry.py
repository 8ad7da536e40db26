"""Follows a column back through views and dbt models, to every column whose values may show in it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any

from dbstar.dbt.manifest import Node, node_table, parents_of
from dbstar.dbt.model_sql import PARENT, plain_sql
from dbstar.sql.descent import ANY, Input, Place, Traced, guessed, trace
from dbstar.warehouse.base import Warehouse
from dbstar_profiling.catalog import Table

UNKNOWN: Place = ("?",)
"""Whatever a view reads whose definition is hidden."""


def place_of(parts: Sequence[str]) -> Place:
    return tuple(part.strip('"').lower() for part in parts)


class Ancestry:
    def __init__(self, warehouse: Warehouse, manifest: Mapping[str, Any]) -> None:
        self._warehouse, self._catalog = warehouse, warehouse.catalog()
        self._macros = manifest.get("macros", {})
        self._nodes: dict[str, Node] = {**manifest.get("sources", {}), **manifest.get("nodes", {})}
        self.tables: dict[Place, Table] = {place_of(table.parts): table for table in self._catalog}
        kinds = ("model", "seed", "snapshot", "source")
        self._places = {k: self._place(k, n) for k, n in self._nodes.items() if n["resource_type"] in kinds}
        self.nodes_at: dict[Place, list[Node]] = defaultdict(list)
        for key, place in self._places.items():
            self.nodes_at[place].append(self._nodes[key])
        self._by_name: dict[str, list[Place]] = defaultdict(list)
        for place in {*self.tables, *self.nodes_at}:
            self._by_name[place[-1]].append(place)
        self._definitions = cache(self._read_definitions)
        self._readings = cache(self._read)
        # Below a model that can't be traced, every column has the same hundreds of origins.
        self._steps, self._reached = cache(self._step), cache(self._reach)

    def origins(self, place: Place, column: str) -> frozenset[Input]:
        """The column itself is among them."""
        return self._reached(Input(place, column.lower()))

    def _reach(self, start: Input) -> frozenset[Input]:
        found, seen = [start], {start}
        for item in found:
            new = self._steps(item) - seen
            found += new
            seen |= new
        return frozenset(seen)

    def _step(self, item: Input) -> set[Input]:
        inputs = set(self._inputs(item.place, item.column))
        return inputs if item.is_sure else guessed(inputs)

    def _inputs(self, place: Place, column: str) -> Iterator[Input]:
        if table := self.tables.get(place):
            if column == ANY:
                yield from (Input(place, own.name.lower(), False) for own in table.columns)
                return
            for own in (own for own in table.columns if own.name.lower() == column):
                paths = self._catalog.column_paths(table, own.name)
                yield from (Input(place_of(path[:-1]), path[-1].lower()) for path in paths)
        traced, untraced = self._readings(place)
        for reading in traced:
            yield from reading.inputs(column)
        for parent in untraced:
            yield Input(parent, ANY, False)
            if column in (self._columns(parent) or [column]):
                yield Input(parent, column)

    def _read(self, place: Place) -> tuple[list[Traced], list[Place]]:
        """What could be traced of a table's definitions, and the tables that the rest may read."""
        table, dialect = self.tables.get(place), self._warehouse.dialect
        models = [node for node in self.nodes_at.get(place, []) if parents_of(node)]
        may_be_view = len(place) == 3 and (table is None or table.is_view)
        definition = self._definitions(self._database(place)).get(place) if may_be_view else None
        view = trace(definition, dialect, partial(self._resolve, place, [])) if definition else None
        traced = [view] if view else []
        if not models:
            if view or not (definition is not None or (table and table.is_view and not table.family)):
                return traced, []
            words = set(re.findall(r"[\w$]+", (definition or "").lower()))
            return [], [UNKNOWN] if not definition else [p for w in words for p in self._by_name.get(w, [])]
        node = models[0]
        parents = [self._places.get(key, UNKNOWN) for key in parents_of(node)]
        compiled = node.get("compiled_code") if node.get("language", "sql") == "sql" else None
        built = view or (trace(compiled, dialect, partial(self._resolve, place, [])) if compiled else None)
        # Built SQL no longer names an ephemeral model, nor a source that is a file, and so loses its marks.
        if built and not built.reads_files and all(len(parent) == 3 for parent in parents):
            return [built], []
        plain = plain_sql(node, self._nodes, self._macros)
        written = trace(plain, dialect, partial(self._resolve, place, parents)) if plain else None
        return ([*traced, written], []) if written and not written.reads_files else (traced, parents)

    def _resolve(
        self, within: Place, parents: Sequence[Place], parts: Sequence[str]
    ) -> tuple[Place, list[str] | None]:
        if parents and parts[-1].startswith(PARENT):
            place = parents[int(parts[-1].removeprefix(PARENT))]
        elif parts[-1] == "dbstar_this":
            place = within
        else:
            place = (*within[: max(3 - len(parts), 0)], *parts)
            alike = self._by_name.get(parts[-1], [])
            # A database may be attached under another name, and DuckDB has a search path.
            near = [other for other in alike if other[-2:-1] == place[-2:-1]] or (
                alike if len(parts) < 3 else []
            )
            place = near[0] if place not in alike and len(near) == 1 else place
        return place, self._columns(place)

    def _columns(self, place: Place) -> list[str] | None:
        return (
            [column.name.lower() for column in self.tables[place].columns] if place in self.tables else None
        )

    def _database(self, place: Place) -> str:
        if table := self.tables.get(place):
            return table.parts[0]
        return place[0].upper() if self._warehouse.engine.upper_cases_names else place[0]

    def _read_definitions(self, database: str) -> dict[Place, str]:
        return {place_of(parts): sql for parts, sql in self._warehouse.view_definitions(database).items()}

    def _place(self, key: str, node: Node) -> Place:
        if table := node_table(node, self._catalog):
            return place_of(table.parts)
        if not node.get("relation_name"):
            return (key,)
        name = node.get("identifier") or node.get("alias") or node["name"]
        return place_of([node.get("database") or "", node.get("schema") or "", name])
