"""What a dbt manifest says about the tables of a catalog."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, Literal

from dbstar_profiling.catalog import Catalog, ForeignKey, Table
from dbstar_profiling.engines import ENGINES
from dbstar_profiling.metadata import ColumnMetadata, Metadata, TableMetadata

Node = Mapping[str, Any]
Layer = Literal["source", "staging", "intermediate", "mart", "utility"]

_LAYER_WORDS: dict[str, Layer] = {
    **dict.fromkeys(("staging", "stg", "base", "bronze"), "staging"),
    **dict.fromkeys(("intermediate", "int"), "intermediate"),
    **dict.fromkeys(("utilities", "utility", "utils", "util"), "utility"),
    **dict.fromkeys(("marts", "mart", "fct", "fact", "dim", "rpt", "gold"), "mart"),
}
_PERSONAL_KEYS = ("personal", "pii", "contains_pii", "is_pii", "sensitive")
COMPOSITE_KEY_ARGUMENTS = {
    "unique_combination": "columns",
    "unique_combination_of_columns": "combination_of_columns",
    "expect_compound_columns_to_be_unique": "column_list",
}
_HOURS = {"minute": 1 / 60, "hour": 1, "day": 24}


def find_table(catalog: Catalog, database: str | None, schema: str | None, name: str) -> Table | None:
    """dbt and semantic models leave names unquoted, which Snowflake reads as upper case."""
    parts = [part for part in (database, schema, name) if part]
    stored = [part[1:-1] if part.startswith('"') else _folded(part, catalog) for part in parts]
    found = [table for table in catalog.matching(stored) if not table.family]
    return found[0] if len(found) == 1 else None


def find_column(table: Table | None, name: object) -> str | None:
    """The catalog's spelling; None if `name` is an expression, or the table has no such column."""
    if table is None or not isinstance(name, str):
        return None
    name = name.strip()
    column = (
        table.column(name[1:-1]) if name.startswith('"') else table.column(name) or table.column(name.upper())
    )
    return column.name if column else None


def node_table(node: Node, catalog: Catalog) -> Table | None:
    """The table that a model, seed, snapshot or source was built as; None if it isn't in the catalog."""
    if not node.get("relation_name") or node["resource_type"] not in ("model", "seed", "snapshot", "source"):
        return None
    name = node.get("identifier") or node.get("alias") or node["name"]
    quoted = f'"{name}"' if node["relation_name"].endswith('"') and not name.startswith('"') else name
    return find_table(catalog, node.get("database"), node.get("schema"), quoted)


def selector_for(method: str, name: str) -> str:
    """A space or a comma in a folder's name would split the selector."""
    return f"{method}:" + re.sub(r"[\s,+@\[\]]", "?", name)


def meta_of(element: Node) -> dict[str, Any]:
    return {**(element.get("meta") or {}), **((element.get("config") or {}).get("meta") or {})}


def texts(value: object) -> list[str]:
    """People write a list of synonyms as a list, or as one string with commas."""
    items = value.split(",") if isinstance(value, str) else value if isinstance(value, list) else []
    return [str(item).strip() for item in items if item is not None and str(item).strip()]


def describe_tables(manifest: Node, catalog: Catalog) -> Metadata:
    nodes = {**manifest.get("sources", {}), **manifest.get("nodes", {})}
    tables = {key: table for key, node in nodes.items() if (table := node_table(node, catalog))}
    metadata = Metadata()
    for key, table in tables.items():
        described = _describe(nodes[key], table)
        described.parents = [tables[parent].name for parent in _built_parents(key, nodes, tables)]
        metadata.tables[table.name] = described
    for node in nodes.values():
        if node.get("test_metadata"):
            _add_test(node, nodes, tables, metadata)
    return metadata


def _folded(name: str, catalog: Catalog) -> str:
    return name.upper() if ENGINES[catalog.dialect].upper_cases_names else name


def _describe(node: Node, table: Table) -> TableMetadata:
    described = TableMetadata(
        description=(node.get("description") or "").strip(),
        synonyms=texts(meta_of(node).get("synonyms")),
        layer=layer_of(node),
        stale_after_hours=_stale_after_hours(node),
    )
    for name, column in (node.get("columns") or {}).items():
        if stored := find_column(table, name):
            described.columns[stored] = ColumnMetadata(
                (column.get("description") or "").strip(),
                texts(meta_of(column).get("synonyms")),
                is_personal(column),
            )
    # Freshness fields are often wrapped in a cast.
    loaded_at = {
        find_column(table, word) for word in re.findall(r'"[^"]+"|\w+', node.get("loaded_at_field") or "")
    }
    named = [column for column in loaded_at if column]
    event_time = find_column(table, (node.get("config") or {}).get("event_time"))
    described.time_column = event_time or (named[0] if len(named) == 1 else None)
    return described


def is_personal(column: Node) -> bool:
    meta = meta_of(column)
    tags = texts(column.get("tags")) + texts((column.get("config") or {}).get("tags"))
    marked = any(str(meta.get(key) or "no").lower() not in ("no", "false") for key in _PERSONAL_KEYS)
    return marked or any(tag.lower() in _PERSONAL_KEYS for tag in tags)


def layer_of(node: Node) -> Layer | None:
    if node["resource_type"] == "source":
        return "source"
    if node.get("time_spine") or node["name"] == "metricflow_time_spine":
        return "utility"
    words = [node["name"].split("_")[0], *node.get("fqn", [])[1:-1]]
    return next((_LAYER_WORDS[word.lower()] for word in words if word.lower() in _LAYER_WORDS), None)


def _stale_after_hours(node: Node) -> float | None:
    for level in ("warn_after", "error_after"):
        limit = (node.get("freshness") or {}).get(level) or {}
        if limit.get("count") and limit.get("period") in _HOURS:
            return float(limit["count"] * _HOURS[limit["period"]])
    return None


def parents_of(node: Node) -> list[str]:
    return list((node.get("depends_on") or {}).get("nodes") or [])


def _built_parents(key: str, nodes: Mapping[str, Node], tables: Mapping[str, Table]) -> list[str]:
    """Looks through ephemeral models, which have no table."""
    seen = list(dict.fromkeys(parents_of(nodes[key])))
    for parent in seen:
        if parent not in tables:
            seen.extend(further for further in parents_of(nodes.get(parent, {})) if further not in seen)
    return [parent for parent in seen if parent in tables]


def tested_node(test: Node, nodes: Mapping[str, Node]) -> str | None:
    """A test on a source has no `attached_node`; only its `model` argument names the source."""
    parents = parents_of(test)
    if test.get("attached_node") or len(parents) == 1:
        return str(test.get("attached_node") or parents[0])
    named = re.findall(r"""['"]([^'"]+)['"]""", test["test_metadata"].get("kwargs", {}).get("model", ""))
    sources = (
        key for key in parents if [nodes.get(key, {}).get(part) for part in ("source_name", "name")] == named
    )
    return next(sources, None)


def _add_test(test: Node, nodes: Mapping[str, Node], tables: Mapping[str, Table], metadata: Metadata) -> None:
    key = tested_node(test, nodes)
    if key is None or key not in tables:
        return
    table, kind, arguments = (
        tables[key],
        test["test_metadata"]["name"],
        test["test_metadata"].get("kwargs", {}),
    )
    described = metadata.tables[table.name]
    column = find_column(table, test.get("column_name") or arguments.get("column_name"))
    if kind == "relationships" and column:
        parent = tables.get(next((other for other in parents_of(test) if other != key), key))
        if parent and (field := find_column(parent, arguments.get("field"))):
            link = ForeignKey(table.name, (column,), parent.name, (field,))
            if (link, "dbt") not in metadata.relationships:
                metadata.relationships.append((link, "dbt"))
    # A test of some of the rows says nothing about the table.
    if (test.get("config") or {}).get("where") or arguments.get("row_condition"):
        return
    if column:
        described.columns.setdefault(column, ColumnMetadata()).tests.append(kind)
    listed = [column] if kind == "unique" else texts(arguments.get(COMPOSITE_KEY_ARGUMENTS.get(kind)))
    unique = [found for name in listed if (found := find_column(table, name))]
    if unique and len(unique) == len(listed) and unique not in described.tested_keys:
        described.tested_keys.append(unique)
