"""One Snowflake semantic model: logical tables, their joins, and expressions resolved to physical columns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import sqlglot
import yaml
from sqlglot import exp
from sqlglot.errors import SqlglotError

from dbstar.core.errors import DbstarError, StepError
from dbstar.dbt.manifest import Node, find_column, find_table
from dbstar.dbt.metric_terms import enclosed
from dbstar.dbt.semantic_files import SemanticFile
from dbstar.sql.render import identifier
from dbstar_profiling.catalog import Catalog, Table
from dbstar_profiling.engines import ENGINES

HOME = "logical_table"
"""In the `meta` of an aggregate: the logical table whose rows it is taken over."""
_AGGREGATIONS = {
    "sum": "SUM({})",
    "avg": "AVG({})",
    "median": "MEDIAN({})",
    "min": "MIN({})",
    "max": "MAX({})",
}
_AGGREGATIONS |= {"count": "COUNT({})", "count_distinct": "COUNT(DISTINCT {})"}


@dataclass
class LogicalTable:
    name: str
    table: Table
    entry: Node
    dimensions: dict[str, Node]
    """Time dimensions included."""
    times: list[str]
    facts: dict[str, Node]
    metrics: dict[str, Node]

    @property
    def fields(self) -> dict[str, Node]:
        return self.facts | self.dimensions

    def column(self, name: object) -> str | None:
        """The physical column behind a logical or physical name; None for an expression."""
        entry = self.fields.get(key(name))
        text = expression_of(entry) if entry else str(name)
        return find_column(
            self.table, text[len(self.name) + 1 :] if text.lower().startswith(self.name + ".") else text
        )


@dataclass
class Join:
    """Many rows of `left` to one of `right`."""

    left: str
    right: str
    columns: list[tuple[str, str]]


@dataclass
class SemanticModel:
    catalog: Catalog
    entry: Node
    tables: dict[str, LogicalTable] = field(default_factory=dict)
    joins: list[Join] = field(default_factory=list)
    view: tuple[str, str, str] | None = None
    """Set where Snowflake stores the model, and so computes its metrics."""

    @property
    def metrics(self) -> dict[str, Node]:
        """Those derived from the metrics of several tables."""
        return named(self.entry, "metrics")

    def paths(self, start: str) -> dict[str, list[Join]]:
        """The tables that `start` reaches without fan-out, each by its one shortest path."""
        paths: dict[str, list[Join]] = {start: []}
        level: dict[str, list[list[Join]]] = {start: [[]]}
        seen = {start}
        while level:
            further: dict[str, list[list[Join]]] = {}
            for join in self.joins:
                if join.left in level and join.right not in seen:
                    further.setdefault(join.right, []).extend([*path, join] for path in level[join.left][:2])
            paths |= {name: found[0] for name, found in further.items() if len(found) == 1}
            seen |= set(further)
            level = further
        return paths

    def row_value(self, table: str, name: str, within: tuple[tuple[str, str], ...] = ()) -> exp.Expr:
        """A fact, a dimension or a physical column. A field that names itself means the physical column."""
        logical = self.tables[table]
        entry = logical.fields.get(key(name))
        if entry is None or (table, key(name)) in within:
            if column := find_column(logical.table, name):
                dialect = self.catalog.dialect
                return exp.Column(this=identifier(column, dialect), table=identifier(table, dialect))
            raise StepError(f"The semantic model's table {table} has no column {name}.")
        tree = parse_expression(expression_of(entry))
        if tree.find(exp.AggFunc, exp.Window):
            raise StepError(
                f"{table}.{name} aggregates other rows, which dbstar can't compile; write SQL instead."
            )
        return self._resolve_rows(tree, table, (*within, (table, key(name))))

    def metric_value(self, table: str | None, entry: Node, within: tuple[int, ...] = ()) -> exp.Expr:
        """The metric's formula, with each aggregate marked with its table under HOME."""
        name = entry["name"]
        if id(entry) in within:
            raise StepError(f"The metric {name} is defined in terms of itself.")
        tree = parse_expression(expression_of(entry))
        if tree.find(exp.Window) or entry.get("non_additive_dimensions") or entry.get("using_relationships"):
            raise StepError(
                f"The metric {name} uses a window, non-additive dimensions or chosen relationships, "
                "which dbstar can't compile; write SQL that follows its definition instead."
            )

        def resolve(node: exp.Expr) -> exp.Expr:
            if table and _is_aggregate(node):
                aggregate = self._resolve_rows(node.copy(), table, ())
                aggregate.meta[HOME] = table
                return aggregate
            if isinstance(node, exp.Column):
                home = key(node.table) or table
                metrics = self.tables[home].metrics if home in self.tables else {} if home else self.metrics
                if key(node.name) not in metrics:
                    raise StepError(
                        f"The metric {name} uses {node.sql()} outside an aggregate, and it is no metric."
                    )
                return enclosed(self.metric_value(home, metrics[key(node.name)], (*within, id(entry))))
            return node

        resolved = tree.transform(resolve)
        if not aggregates(resolved):
            raise StepError(f"The metric {name} aggregates nothing.")
        return resolved

    def _resolve_rows(self, tree: exp.Expr, table: str, within: tuple[tuple[str, str], ...]) -> exp.Expr:
        def resolve(node: exp.Expr) -> exp.Expr:
            if not isinstance(node, exp.Column):
                return node
            home = key(node.table) or table
            if home not in self.paths(table):
                raise StepError(f"{node.sql()} can't be reached from {table} by one many-to-one path.")
            name = f'"{node.name}"' if node.this.args.get("quoted") else node.name
            return enclosed(self.row_value(home, name, within))

        return tree.transform(resolve)


def read_semantic_model(file: SemanticFile, catalog: Catalog) -> SemanticModel | None:
    """Tables that the catalog lacks are left out, with whatever depends on them. A stored view needs no
    right to its tables, so it keeps them, with no name and no columns."""
    try:
        # Every scalar stays text: a synonym such as "no" or "010" must not become a boolean or a number.
        entry = yaml.load(file.content, Loader=yaml.BaseLoader)
    except yaml.YAMLError as error:
        if file.view:
            return None
        raise DbstarError(
            f"{file.path} is not valid YAML; correct it: {' '.join(str(error).split())}"
        ) from None
    entries = {
        name: table
        for name, table in named(entry, "tables").items()
        if isinstance(table.get("base_table"), dict)
    }
    if not entries:
        if file.is_named:
            raise DbstarError(
                f"{file.path} is not a Snowflake semantic model; it needs `tables`, each with a `base_table`."
            )
        return None
    model = SemanticModel(catalog, entry, view=file.view)
    for name, table_entry in entries.items():
        base = table_entry["base_table"]
        unseen = Table(_base_parts(base), []) if file.view else None
        if table := _base_table(base, catalog) or unseen:
            times = named(table_entry, "time_dimensions")
            facts = named(table_entry, "measures") | named(table_entry, "facts")
            metrics = _default_metrics(facts) | named(table_entry, "metrics")
            dimensions = named(table_entry, "dimensions") | times
            model.tables[name] = LogicalTable(
                name, table, table_entry, dimensions, list(times), facts, metrics
            )
    if file.is_named and not model.tables:
        raise DbstarError(
            f"None of the tables in {file.path} is in the data source; check their `base_table` names."
        )
    model.joins = [join for link in entries_of(entry, "relationships") if (join := _join(link, model.tables))]
    return model


def aggregates(tree: exp.Expr) -> list[exp.Expr]:
    return [node for node in tree.dfs() if HOME in node.meta]


def key(name: object) -> str:
    return str(name).strip('"').lower()


def entries_of(entry: Any, section: str) -> list[Node]:
    listed = entry.get(section) if isinstance(entry, Mapping) else None
    return [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []


def named(entry: Any, section: str) -> dict[str, Node]:
    return {key(item["name"]): item for item in entries_of(entry, section) if item.get("name")}


def expression_of(entry: Node) -> str:
    return str(entry.get("expr") or entry["name"]).strip()


def parse_expression(text: str) -> exp.Expr:
    try:
        tree = sqlglot.parse_one(text, read="snowflake")
    except (SqlglotError, RecursionError):
        tree = None
    if not isinstance(tree, exp.Condition | exp.WithinGroup) or tree.find(exp.Query):
        raise StepError(f"The semantic model's expression is not a plain SQL expression: {text[:200]}")
    return tree


def _is_aggregate(node: exp.Expr) -> bool:
    return isinstance(node, exp.AggFunc | exp.WithinGroup | exp.Filter)


def _base_parts(base: Node) -> tuple[str, str, str]:
    database, schema, name = (str(base.get(part) or "") for part in ("database", "schema", "table"))
    return database, schema, name


def _base_table(base: Node, catalog: Catalog) -> Table | None:
    database, schema, name = _base_parts(base)
    if not name:
        return None
    table = find_table(catalog, database, schema, name)
    if table is None and ENGINES[catalog.dialect].is_local:
        # Local extracts of a Snowflake database don't keep its database and schema names.
        return find_table(catalog, None, schema, name) or find_table(catalog, None, None, name)
    return table


def _default_metrics(facts: Mapping[str, Node]) -> dict[str, Node]:
    """Older models have no metrics, only measures that say how to aggregate them."""
    return {
        name: {**fact, "expr": template.format(fact["name"])}
        for name, fact in facts.items()
        if (template := _AGGREGATIONS.get(key(fact.get("default_aggregation"))))
    }


def _join(link: Node, tables: Mapping[str, LogicalTable]) -> Join | None:
    left, right = key(link.get("left_table")), key(link.get("right_table"))
    pairs = entries_of(link, "relationship_columns")
    is_equality = all(set(pair) == {"left_column", "right_column"} for pair in pairs)
    is_to_one = key(link.get("relationship_type", "many_to_one")) in ("many_to_one", "one_to_one")
    if left in tables and right in tables and pairs and is_equality and is_to_one:
        return Join(left, right, [(str(pair["left_column"]), str(pair["right_column"])) for pair in pairs])
    return None
