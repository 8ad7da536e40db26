"""What a dbt project says that rows mean: in its snapshots, its SQL, its measures and `meta`."""

from __future__ import annotations

import re
from collections.abc import Mapping

from dbstar.core.errors import DbstarError
from dbstar.core.settings import FILE_NAME, read_section
from dbstar.dbt.manifest import Node, find_column, find_table, meta_of, node_table, texts
from dbstar_profiling.catalog import Catalog, Table
from dbstar_profiling.metadata import Metadata, TableMetadata
from dbstar_profiling.row_facts import StatedFigure, StatedRows
from dbstar_profiling.rows.figures import counts_events, dates_reading

_DISTINCT_COUNT = re.compile(r'count\s*\(\s*distinct\s+([\w."]+)\s*\)\s+as\s+"?(\w+)', re.IGNORECASE)


def add_row_meanings(metadata: Metadata, manifest: Node, semantic_manifest: Node, catalog: Catalog) -> None:
    def statements(table: Table) -> dict[str, StatedRows]:
        return metadata.tables.setdefault(table.name, TableMetadata()).stated_rows

    for model in semantic_manifest.get("semantic_models") or []:
        relation = model.get("node_relation") or {}
        table = find_table(catalog, relation.get("database"), relation.get("schema_name"), relation["alias"])
        if table and (levels := _levels(model, table)):
            statements(table)["a dbt measure"] = StatedRows(columns=levels)
    for node in (*manifest.get("sources", {}).values(), *manifest.get("nodes", {}).values()):
        if not (table := node_table(node, catalog)):
            continue
        if node["resource_type"] == "snapshot":
            statements(table)["the dbt snapshot"] = _snapshot(node, table)
        if counts := _distinct_counts(node, table):
            statements(table)["the model's SQL"] = StatedRows(columns=counts)
        if (written := _written(node)) != StatedRows():
            statements(table)["dbt's meta"] = written


def _snapshot(node: Node, table: Table) -> StatedRows:
    config = node.get("config") or {}
    renamed = config.get("snapshot_meta_column_names") or {}
    start, end = (renamed.get(name) or name for name in ("dbt_valid_from", "dbt_valid_to"))
    # The key may be an expression, which names no column.
    key = [find_column(table, part) or "" for part in texts(config.get("unique_key"))]
    return StatedRows(history=True, key=key if all(key) else [], valid_from=start, valid_to=end)


def _levels(model: Node, table: Table) -> dict[str, StatedFigure]:
    dimensions = {item["name"]: item.get("expr") or item["name"] for item in model.get("dimensions") or []}
    return {
        column: StatedFigure("balance", find_column(table, dimensions.get(over["name"])))
        for measure in model.get("measures") or []
        if (over := measure.get("non_additive_dimension"))
        and (column := find_column(table, measure.get("expr") or measure["name"]))
    }


def _distinct_counts(node: Node, table: Table) -> dict[str, StatedFigure]:
    clocks = [c.name for c in table.columns if c.kind in ("date", "timestamp") and dates_reading(c.name)]
    return {
        column: StatedFigure("distinct", clocks[0])
        for counted, name in _DISTINCT_COUNT.findall(node.get("raw_code") or "" if clocks else "")
        if (column := find_column(table, name)) and not counts_events(f"{counted.rpartition('.')[2]} {name}")
    }


def _written(node: Node) -> StatedRows:
    values = meta_of(node).get("dbstar") or {}
    figures = {
        n: said
        for n, column in (node.get("columns") or {}).items()
        if (said := meta_of(column).get("dbstar"))
    }
    if figures and isinstance(values, Mapping):
        values = {**values, "columns": figures}
    try:
        return read_section(StatedRows, values, "meta.dbstar.")
    except DbstarError as error:
        reason = str(error).replace(FILE_NAME, "It")
        raise DbstarError(f"The dbt node {node['name']} has a faulty meta. {reason}") from None
