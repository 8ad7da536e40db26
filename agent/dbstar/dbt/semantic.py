"""What Snowflake semantic models add to the metadata: descriptions, synonyms, joins, metrics and queries."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from dbstar.core.errors import StepError
from dbstar.dbt.manifest import Node, texts
from dbstar.dbt.metric_terms import table_node
from dbstar.dbt.semantic_files import SemanticFile
from dbstar.dbt.semantic_model import (
    HOME,
    LogicalTable,
    SemanticModel,
    aggregates,
    entries_of,
    expression_of,
    key,
    named,
    parse_expression,
    read_semantic_model,
)
from dbstar.sql.render import identifier, render
from dbstar_profiling.catalog import Catalog, ForeignKey
from dbstar_profiling.engines import ENGINES
from dbstar_profiling.metadata import (
    ColumnMetadata,
    Dimension,
    Metadata,
    Metric,
    TableMetadata,
    VerifiedQuery,
)


@dataclass
class SemanticMetric:
    model: SemanticModel
    table: str | None
    entry: Node

    def value(self) -> exp.Expr:
        return self.model.metric_value(self.table, self.entry)

    def homes(self, within: tuple[int, ...] = ()) -> list[str]:
        """The logical tables whose rows it is taken over, found without compiling it."""
        if self.table:
            return [self.table]
        homes = []
        with contextlib.suppress(StepError):
            for column in parse_expression(expression_of(self.entry)).find_all(exp.Column):
                derived = self.model.metrics.get(key(column.name))
                if key(column.table) in self.model.tables:
                    homes.append(key(column.table))
                elif derived and id(derived) not in within:
                    homes += SemanticMetric(self.model, None, derived).homes((*within, id(derived)))
        return list(dict.fromkeys(homes))


def add_semantic_models(metadata: Metadata, files: Sequence[SemanticFile], catalog: Catalog) -> None:
    models = _models(files, catalog)
    for model in models:
        for logical in (logical for logical in model.tables.values() if logical.table.name):
            _describe_table(logical, metadata.tables.setdefault(logical.table.name, TableMetadata()))
        known = {link for link, _ in metadata.relationships}
        metadata.relationships += [(link, "semantic") for link in _foreign_keys(model) if link not in known]
        for entry in entries_of(model.entry, "verified_queries"):
            if entry.get("question") and (sql := _physical_sql(str(entry.get("sql") or ""), model)):
                metadata.verified_queries.append(VerifiedQuery(str(entry["question"]).strip(), sql))
    metrics = _name_metrics(models, [metric.name for metric in metadata.metrics])
    metadata.metrics += [_describe_metric(name, metric) for name, metric in metrics.items()]


def read_semantic_metrics(
    files: Sequence[SemanticFile], catalog: Catalog, taken: Iterable[str]
) -> dict[str, SemanticMetric]:
    return _name_metrics(_models(files, catalog), taken)


def dimensions_of(model: SemanticModel, table: str) -> dict[str, tuple[LogicalTable, str]]:
    """By query name, the dimensions that a row of `table` has one value of."""
    own = model.tables[table]
    found = {"metric_time": (own, own.times[0])} if len(own.times) == 1 else {}
    for reached in model.paths(table):
        logical = model.tables[reached]
        found |= {f"{reached}__{name}": (logical, name) for name in logical.dimensions}
    return found


def shared_dimensions(model: SemanticModel, tables: Sequence[str]) -> dict[str, tuple[LogicalTable, str]]:
    each = [dimensions_of(model, table) for table in tables]
    return {name: found for name, found in each[0].items() if all(name in other for other in each)}


def _models(files: Sequence[SemanticFile], catalog: Catalog) -> list[SemanticModel]:
    return [model for file in files if (model := read_semantic_model(file, catalog)) and model.tables]


def _name_metrics(models: Sequence[SemanticModel], taken: Iterable[str]) -> dict[str, SemanticMetric]:
    """A name that several metrics share is given to none of them; each gets its table's name in front."""
    found = []
    for model in models:
        found += [SemanticMetric(model, None, entry) for entry in model.metrics.values()]
        for name, logical in model.tables.items():
            found += [SemanticMetric(model, name, entry) for entry in logical.metrics.values()]
    found = [metric for metric in found if metric.entry.get("access_modifier") != "private_access"]
    used = set(taken)
    counts = Counter([*used, *(key(metric.entry["name"]) for metric in found)])
    metrics = {}
    for metric in found:
        name = key(metric.entry["name"])
        while counts[name] > 1 or name in used:
            name = f"{metric.table or key(metric.model.entry.get('name', 'semantic'))}_{name}"
        used.add(name)
        metrics[name] = metric
    return metrics


def _describe_table(logical: LogicalTable, described: TableMetadata) -> None:
    filters = [
        f'"{name}" means {expression_of(entry)}.' for name, entry in named(logical.entry, "filters").items()
    ]
    description = described.description or str(logical.entry.get("description") or "")
    described.description = " ".join([description.strip(), *filters]).strip()
    described.synonyms = _synonyms(described.synonyms, logical.entry, logical.table.parts[-1])
    for name, entry in logical.fields.items():
        if column := logical.column(name):
            details = described.columns.setdefault(column, ColumnMetadata())
            details.description = details.description or str(entry.get("description") or "").strip()
            details.synonyms = _synonyms(details.synonyms, entry, column)
    if len(logical.times) == 1:
        described.time_column = described.time_column or logical.column(logical.times[0])


def _synonyms(known: Sequence[str], entry: Node, physical_name: str) -> list[str]:
    """The logical name is one more thing that people call the physical table or column."""
    logical = [key(entry["name"]).replace("_", " ")] if key(entry["name"]) != physical_name.lower() else []
    return list(dict.fromkeys([*known, *logical, *texts(entry.get("synonyms"))]))


def _foreign_keys(model: SemanticModel) -> Iterator[ForeignKey]:
    for join in model.joins:
        left, right = model.tables[join.left], model.tables[join.right]
        columns = tuple(left.column(name) or "" for name, _ in join.columns)
        ref_columns = tuple(right.column(name) or "" for _, name in join.columns)
        if all(columns + ref_columns):
            yield ForeignKey(left.table.name, columns, right.table.name, ref_columns)


def _describe_metric(name: str, metric: SemanticMetric) -> Metric:
    model, entry = metric.model, metric.entry
    described = Metric(
        name=name,
        source="semantic",
        label=key(entry["name"]).replace("_", " ").capitalize(),
        description=str(entry.get("description") or "").strip(),
        definition=" ".join(expression_of(entry).split()) + (f" of {metric.table}" if metric.table else ""),
        synonyms=texts(entry.get("synonyms")),
        tables=[model.tables[metric.table].table.name] if metric.table else [],
    )
    if model.view:
        described.definition += f", in the semantic view {'.'.join(model.view)}"
    # One that can't be compiled stays listed, so that asking for it gives the reason.
    with contextlib.suppress(StepError):
        if model.view:
            value, homes = parse_expression(expression_of(entry)), metric.homes()
        else:
            value = metric.value()
            homes = list(dict.fromkeys(node.meta[HOME] for node in aggregates(value)))
        described.tables = [name for name in dict.fromkeys(model.tables[h].table.name for h in homes) if name]
        is_total = isinstance(value, exp.Sum | exp.Count) and not value.find(exp.Distinct)
        described.is_additive = is_total and not entry.get("non_additive_dimensions")
        for query_name, (logical, field) in (shared_dimensions(model, homes) if homes else {}).items():
            synonyms = texts(logical.dimensions[field].get("synonyms"))
            described.dimensions.append(
                Dimension(
                    query_name, logical.table.name, logical.column(field), field in logical.times, synonyms
                )
            )
    return described


def _physical_sql(sql: str, model: SemanticModel) -> str | None:
    """A verified query reads logical tables, as `orders` or `__orders`. None if it can't run here."""
    dialect = model.catalog.dialect
    try:
        tree = sqlglot.parse_one(sql, read="snowflake")
        ctes = {key(cte.alias) for cte in tree.find_all(exp.CTE)}
        used = {key(column.name): column.this for column in tree.find_all(exp.Column)}
        for node in list(tree.find_all(exp.Table)):
            logical = None if node.db else model.tables.get(key(node.name).removeprefix("__"))
            alias = node.args.get("alias") or exp.TableAlias(this=node.this)
            if logical and key(node.name) not in ctes:
                node.replace(exp.Subquery(this=_logical_select(model, logical, used), alias=alias))
            elif key(node.name) not in ctes and not model.catalog.matching(
                [part.name for part in node.parts]
            ):
                same = [
                    other.table
                    for other in model.tables.values()
                    if key(other.table.parts[-1]) == key(node.name)
                ]
                if not same or not ENGINES[dialect].is_local:
                    return None
                local = table_node(same[0], dialect)
                local.set("alias", node.args.get("alias"))
                node.replace(local)
        return render(tree, dialect) if isinstance(tree, exp.Query) else None
    except (SqlglotError, StepError, RecursionError):
        return None


def _logical_select(model: SemanticModel, logical: LogicalTable, used: dict[str, exp.Expr]) -> exp.Select:
    dialect = model.catalog.dialect
    spellings = used | {name: exp.to_identifier(name) for name in logical.fields if not used or "*" in used}
    columns = [
        exp.Alias(this=model.row_value(logical.name, name), alias=spelling.copy())
        for name, spelling in spellings.items()
        if name in logical.fields or logical.column(name)
    ]
    source = table_node(logical.table, dialect)
    source.set("alias", exp.TableAlias(this=identifier(logical.name, dialect)))
    return (exp.select(*columns) if columns else exp.select("*")).from_(source)
