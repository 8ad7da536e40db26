"""Each node's columns and bound SQL, from the code as it is now, with no build."""

from __future__ import annotations

import csv
from collections.abc import Mapping
from pathlib import Path

from sqlglot import exp

from dbstar.core.errors import StepError
from dbstar.dbt.manifest import node_table
from dbstar.dbt_tools.scratch.reading import Reading
from dbstar.dbt_tools.survey.compiling import Compiled
from dbstar.dbt_tools.survey.nodes import Node
from dbstar.sql.analysis.ctes import named_tables
from dbstar.sql.parsing import parse_select
from dbstar.sql.render import render
from dbstar_profiling.catalog import Catalog, Column, Dialect, Table, name_parts
from dbstar_profiling.engines import ENGINES

_INLINED = "__dbt__cte__"
_PLACE = ("dbstar", "nodes")


class Shapes:
    """A model's columns come from its SQL. A source's come from the warehouse if it can be read."""

    def __init__(self, compiled: Compiled, dialect: Dialect, stored: Catalog | None, directory: Path) -> None:
        self._compiled, self._dialect, self._stored, self._directory = compiled, dialect, stored, directory
        self._fold = str.upper if ENGINES[dialect].upper_cases_names else str.lower
        self._readings: dict[Node, Reading | str] = {}
        self._assumed: dict[Node, list[str]] = {}
        self._owners: dict[Table, Node] = {}
        self.guessed: set[Node] = set()
        """The nodes that may have more columns than are known."""

    def owner(self, table: Table) -> Node | None:
        return self._owners.get(table)

    def assume(self, node: Node, column: str) -> None:
        """That a node whose columns aren't all known has this one."""
        self._assumed[node] = [self._fold(column)]

    def columns(self, node: Node) -> list[str]:
        """As the warehouse stores their names."""
        return self._known_columns(node) + self._assumed.get(node, [])

    def _known_columns(self, node: Node) -> list[str]:
        reading = self.reading(node) if node.kind in ("model", "snapshot") else None
        if isinstance(reading, Reading):
            if any(parent in self.guessed for parent in node.parents) and self._passes_guesses(reading):
                self.guessed.add(node)
            return [*(c.name for c in reading.outputs if c.name), *map(self._fold, self._added_by_dbt(node))]
        table = node_table(node.fields, self._stored) if self._stored else None
        if node.kind == "seed" and (header := self._header(node)):
            return list(map(self._fold, header))
        if table:
            return [column.name for column in table.columns]
        self.guessed.add(node)
        return [
            name.strip('"') if '"' in name else self._fold(name) for name in node.fields.get("columns") or {}
        ]

    def reading(self, node: Node) -> Reading | str:
        """Or why there is none."""
        if node not in self._readings:
            try:
                self._readings[node] = self._read(node)
            except StepError as error:
                self._readings[node] = str(error)
        return self._readings[node]

    def _read(self, node: Node) -> Reading:
        if node.fields.get("language", "sql") != "sql":
            raise StepError("It is a Python model.")
        sql = self._compiled.sql(node.unique_id)
        names = {parent: f"node_{number}" for number, parent in enumerate(node.parents)}
        for parent, name in names.items():
            # A source in a file is written as a call or a path, and not as a table's name.
            if parent.kind == "source" and "'" in (written := parent.fields.get("relation_name") or ""):
                sql = sql.replace(written, name)
        tree = parse_select(sql, self._dialect, verbatim=True)
        for cte in [cte for cte in tree.ctes if cte.alias.lower().startswith(_INLINED)]:
            cte.pop()
        if not tree.ctes:
            tree.set("with_", None)
        for table in named_tables(tree):
            if read := next((parent for parent in names if _names(parent, table)), None):
                table.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this))
                for key, value in (
                    ("this", exp.to_identifier(names[read])),
                    ("db", None),
                    ("catalog", None),
                ):
                    table.set(key, value)
        sql, columns = render(tree, self._dialect), {parent: self.columns(parent) for parent in names}
        reading = self._bound(sql, names, columns)
        # A name that isn't found may be one of a table whose columns aren't all known.
        while unknown := self._unknown(reading, columns):
            for parent, name in unknown:
                columns[parent] = [*columns[parent], name]
            reading = self._bound(sql, names, columns)
        if reading.statement is None:
            raise StepError(
                reading.findings[0].message if reading.findings else "Its SQL can't be taken apart."
            )
        if any(scope.is_open for _, scope in reading.selects[-1:]):
            raise StepError("Only the warehouse can name its columns, as after a PIVOT.")
        return reading

    def _bound(self, sql: str, names: Mapping[Node, str], columns: Mapping[Node, list[str]]) -> Reading:
        fold = self._fold
        place, tables = (fold(_PLACE[0]), fold(_PLACE[1])), list(self._stored or [])
        own = {
            Table(
                (*place, fold(name)), [Column(column, "") for column in dict.fromkeys(columns[parent])]
            ): parent
            for parent, name in names.items()
        }
        self._owners |= own
        # Tables that it names outright keep their own columns.
        others = [Table(t.parts, t.columns) for t in tables if t.parts[-1].lower() in sql.lower()]
        return Reading(sql, Catalog([*own, *others], self._dialect, *place))

    def _unknown(self, reading: Reading, columns: Mapping[Node, list[str]]) -> set[tuple[Node, str]]:
        found = set()
        for fault in (fault for fault in reading.faults() if fault.kind == "unknown_column"):
            qualifier = fault.uses[0].table.lower()
            relations = [r for r in fault.scope.relations if qualifier in ("", r.name.lower())]
            tables = {r.table for r in relations if r.table}
            tables |= {table for r in relations for field in r.fields for table, _ in reading.stored(field)}
            parents = {parent for table in tables if (parent := self._owners.get(table)) in self.guessed}
            name = fault.name if fault.uses[0].this.quoted else self._fold(fault.name)
            if len(parents) == 1 and (parent := parents.pop()) and name not in columns[parent]:
                found.add((parent, name))
        return found

    def _passes_guesses(self, reading: Reading) -> bool:
        starred = (column for column in reading.outputs if reading.is_starred(column))
        return any(self._owners.get(table) in self.guessed for c in starred for table, _ in reading.stored(c))

    def _header(self, node: Node) -> list[str]:
        path = Path(node.fields.get("root_path") or self._directory) / node.file
        try:
            with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
                header = next(csv.reader(file, delimiter=node.config.get("delimiter") or ","), [])
        except OSError:
            return []
        return [name.strip().lower() for name in header]

    @staticmethod
    def _added_by_dbt(node: Node) -> list[str]:
        return ["dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to"] * (node.kind == "snapshot")


def _names(node: Node, table: exp.Table) -> bool:
    written = [part.name.lower() for part in table.parts]
    if node.is_ephemeral:
        return written == [(_INLINED + node.fields["alias"]).lower()]
    return written == [part.lower() for part in name_parts(node.fields.get("relation_name") or "")]
