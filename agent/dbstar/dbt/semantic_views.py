"""Checks a `SEMANTIC_VIEW(...)` against the view's definition, under the same access rules as any SQL."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from dbstar.core.errors import StepError
from dbstar.core.settings import Access, name_matches
from dbstar.dbt.manifest import Node, find_column
from dbstar.dbt.metric_terms import enclosed
from dbstar.dbt.semantic import SemanticMetric
from dbstar.dbt.semantic_files import SemanticFile
from dbstar.dbt.semantic_model import (
    HOME,
    SemanticModel,
    aggregates,
    entries_of,
    expression_of,
    key,
    parse_expression,
    read_semantic_model,
)
from dbstar.dbt.semantic_select import select_from, stored_name, view_node
from dbstar.sql.refusal import Refused, did_you_mean, nearest
from dbstar.sql.render import render
from dbstar.sql.scope import Naming
from dbstar.sql.semantic_views import CLAUSES, ViewReading
from dbstar_profiling.catalog import Catalog

_UNKNOWN_COLUMN = "*"


class Member(NamedTuple):
    clause: str
    """Where it is listed: dimensions, metrics or facts."""
    table: str | None
    entry: Node

    def __str__(self) -> str:
        return ".".join(filter(None, [self.table, key(self.entry["name"])]))


class StoredViews:
    def __init__(self, files: Sequence[SemanticFile], catalog: Catalog, access: Access) -> None:
        self._files = {file.view: file for file in files if file.view}
        self._catalog = catalog
        self._access = access
        self._models: dict[tuple[str, str, str], SemanticModel | None] = {}

    def read(self, call: exp.SemanticView, name: Sequence[str]) -> ViewReading:
        model = self._model(name, call)
        call.set("this", view_node(model.view or (), self._catalog.dialect))
        return _Call(model, call, self._access).read()

    def _model(self, name: Sequence[str], call: exp.Expr) -> SemanticModel:
        found = [view for view in self._files if list(view[-len(name) :]) == list(name)]
        defaults = (self._catalog.default_database, self._catalog.default_schema)[: 3 - len(name)]
        found = [view for view in found if view[: len(defaults)] == defaults] or found
        written = ".".join(name)
        if len(found) > 1:
            choices = did_you_mean(".".join(view) for view in found[:5])
            raise Refused(
                "ambiguous_table", f"{len(found)} semantic views are named {written}{choices}", call
            )
        if found and found[0] not in self._models:
            self._models[found[0]] = read_semantic_model(self._files[found[0]], self._catalog)
        if not found or (model := self._models[found[0]]) is None:
            near = did_you_mean(nearest(name[-1], [view[-1] for view in self._files if view not in found]))
            raise Refused("unknown_table", f"There is no permitted semantic view {written}{near}", call)
        return model


class _Call:
    def __init__(self, model: SemanticModel, call: exp.SemanticView, access: Access) -> None:
        self._model, self._call, self._access = model, call, access
        self._members = [Member("metrics", None, entry) for entry in model.metrics.values()]
        for name, logical in model.tables.items():
            for clause in CLAUSES:
                self._members += [Member(clause, name, entry) for entry in getattr(logical, clause).values()]

    def read(self) -> ViewReading:
        call, naming = self._call, Naming(self._model.catalog.dialect)
        items = {clause: self._expanded(clause) for clause in call.args if clause in CLAUSES}
        if not items or ("facts" in items and "metrics" in items):
            raise Refused(
                "syntax",
                "SEMANTIC_VIEW needs DIMENSIONS, METRICS or FACTS, and not the last two together.",
                call,
            )
        listed = [item for some in items.values() for item in some]
        written = [*listed, *filter(None, [call.args.get("where")])]
        used = [self._member(column) for node in written for column in node.find_all(exp.Column)]
        names = [
            item.args.get("alias") or (item.this if isinstance(item, exp.Column) else None) for item in listed
        ]
        reading = ViewReading([naming.stored(name) if name else "" for name in names], self._sources(used))
        try:
            reading.stand_ins = list(self._stand_ins(items, used))
        except StepError as error:
            if call.args.get("where") or items.get("dimensions"):
                reading.unchecked = f"{error} So its filters and groups can't be checked."
        return reading

    def _expanded(self, clause: str) -> list[exp.Expr]:
        items: list[exp.Expr] = []
        for item in self._call.args[clause]:
            if not item.is_star:
                items.append(item)
                continue
            own = [m for m in self._public if (m.clause, m.table) == (clause, key(item.text("table")))]
            if not own or any(item.find(exp.Star).args.values()):
                raise Refused("unknown_column", f"{item.sql()} names none of the view's {clause}.", item)
            items += [exp.column(stored_name(m.entry), item.args["table"], quoted=True) for m in own]
        # Written out, so that what runs is what was checked even if the view has since gained a member.
        self._call.set(clause, items)
        return items

    @property
    def _public(self) -> list[Member]:
        return [m for m in self._members if m.entry.get("access_modifier") != "private_access"]

    def _member(self, column: exp.Column) -> Member:
        name, table = key(column.name), key(column.table)
        found = [m for m in self._public if key(m.entry["name"]) == name and table in ("", m.table)]
        if len(found) > 1:
            raise Refused(
                "ambiguous_column", f"{column.name} is ambiguous{did_you_mean(map(str, found))}", column
            )
        if not found or column.db:
            near = did_you_mean(nearest(".".join(filter(None, [table, name])), list(map(str, self._public))))
            raise Refused("unknown_column", f"The semantic view has no {column.sql()}{near}", column)
        return found[0]

    def _sources(self, used: Sequence[Member]) -> set[tuple[str, str]]:
        """Raises Refused if any is out of bounds."""
        read = {source for member in used for source in self._behind(member.table, member.entry, ())}
        tables = {table for table, _ in read} | {member.table for member in used if member.table}
        keys = {source for link in self._links_between(tables) for source in self._keys(link)}
        access, sources = self._access, set()
        for name in tables | {table for table, _ in keys}:
            parts = self._model.tables[name].table.parts
            # A logical table may be a query, which could read anything.
            if name_matches(parts, access.exclude) or (
                not parts[-1] and (access.exclude or access.exclude_columns)
            ):
                raise Refused(
                    "guard", f"The access settings forbid reading the table behind {name}.", self._call
                )
        for name, written in read | keys:
            table = self._model.tables[name].table
            is_unknown = written == _UNKNOWN_COLUMN and access.exclude_columns
            if is_unknown or name_matches((*table.parts, written), access.exclude_columns):
                message = f"The access.exclude_columns setting forbids reading {name}.{written}."
                raise Refused("guard", message, self._call)
            if (name, written) in read and not table.name:
                sources.add((".".join(table.parts), written))
            elif (name, written) in read:
                own = [c.name for c in table.columns if written in (_UNKNOWN_COLUMN, c.name.lower())]
                sources |= {(table.name, column) for column in own}
        return sources

    def _behind(self, table: str | None, entry: Node, within: tuple[int, ...]) -> Iterator[tuple[str, str]]:
        """The logical tables and stored columns that a member may read."""
        try:
            columns = list(parse_expression(expression_of(entry)).find_all(exp.Column))
        except StepError:
            yield from ((name, _UNKNOWN_COLUMN) for name in self._model.tables)
            return
        for column in columns:
            home, name = key(column.table) or table, key(column.name)
            if home not in self._model.tables and table:
                home, name = table, key(column.parts[0].name)
            others = [m for m in self._members if (m.table, key(m.entry["name"])) == (home, name)]
            others = [m for m in others if m.entry is not entry and id(m.entry) not in within]
            for other in others:
                yield from self._behind(other.table, other.entry, (*within, id(entry)))
            if home in self._model.tables and (
                not others or find_column(self._model.tables[home].table, name)
            ):
                yield home, name

    def _links_between(self, tables: set[str]) -> list[Node]:
        """The relationships that lie on some way from one of the tables to another."""
        ends = [
            (key(link.get("left_table")), key(link.get("right_table")), link)
            for link in entries_of(self._model.entry, "relationships")
        ]
        ends = [end for end in ends if {end[0], end[1]} <= self._model.tables.keys()]
        before, after = set(tables), set(tables)
        for _ in ends:
            before |= {right for left, right, _ in ends if left in before}
            after |= {left for left, right, _ in ends if right in after}
        return [link for left, right, link in ends if left in before and right in after]

    def _keys(self, link: Node) -> Iterator[tuple[str, str]]:
        for pair in entries_of(link, "relationship_columns"):
            for side in ("left", "right"):
                table, name = key(link[f"{side}_table"]), key(pair.get(f"{side}_column", ""))
                entry = self._model.tables[table].fields.get(name)
                yield from self._behind(table, entry, ()) if entry else [(table, name)]

    def _stand_ins(self, items: dict[str, list[exp.Expr]], used: Sequence[Member]) -> Iterator[str]:
        """For each table whose rows are measured, a query of its base table that is cut the same way."""
        model = self._model
        measures: dict[str, list[exp.Expr]] = {}
        for found in (found for found in used if found.clause == "metrics"):
            metric = SemanticMetric(model, found.table, found.entry)
            for home in metric.homes():
                measures.setdefault(home, [])
            # Snowflake can compute more than can be written here. The rows are checked all the same.
            with contextlib.suppress(StepError):
                for total in aggregates(metric.value()):
                    measures[total.meta[HOME]].append(total.copy())
        if not measures:
            tables = list(dict.fromkeys(found.table for found in used if found.table))
            measures = {max(tables, key=lambda table: len(model.paths(table))): []} if tables else {}
        groups = [item.unalias() for item in items.get("dimensions", [])]
        where = [self._call.args["where"]] if self._call.args.get("where") else []
        for home, totals in measures.items():
            values = totals or [exp.Count(this=exp.Star())]
            select = select_from(
                model, home, [*map(self._on_rows, groups)], values, [*map(self._on_rows, where)]
            )
            yield render(select, model.catalog.dialect)

    def _on_rows(self, node: exp.Expr) -> exp.Expr:
        def resolve(part: exp.Expr) -> exp.Expr:
            if not isinstance(part, exp.Column):
                return part
            found = self._member(part)
            if found.table is None or not self._model.tables[found.table].table.name:
                raise StepError(f"The table behind {found} may not be read.")
            return enclosed(self._model.row_value(found.table, str(found.entry["name"])))

        return node.transform(resolve)
