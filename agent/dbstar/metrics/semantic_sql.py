"""SQL for a Snowflake semantic model's metrics. Each table is aggregated on its own, so none fans out."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sqlglot import exp

from dbstar.core.errors import StepError
from dbstar.dbt.metric_query import MetricQuery
from dbstar.dbt.metric_terms import condition, split_grain
from dbstar.dbt.semantic import SemanticMetric, dimensions_of, shared_dimensions
from dbstar.dbt.semantic_model import HOME, LogicalTable, SemanticModel, aggregates
from dbstar.dbt.semantic_select import member, select_from, view_node
from dbstar_profiling.catalog import Dialect, kind_of
from dbstar_profiling.engines import ENGINES


def semantic_select(query: MetricQuery, known: Mapping[str, SemanticMetric], dialect: Dialect) -> exp.Select:
    """Its columns are the groups and then the metrics, in order."""
    metrics = [known[name.lower()] for name in query.metrics]
    model = metrics[0].model
    if any(metric.model is not model for metric in metrics):
        raise StepError("These metrics come from different semantic models; give each its own step.")
    if model.view:
        return _in_snowflake(query, metrics)
    values = [exp.Paren(this=_null_on_zero(metric.value())) for metric in metrics]
    parts = [node for value in values for node in aggregates(value)]
    homes = list(dict.fromkeys(node.meta[HOME] for node in parts))
    is_time = {name: field in table.times for name, (table, field) in shared_dimensions(model, homes).items()}
    if len(homes) == 1:
        return _totals(model, homes[0], query, is_time, [value.this for value in values])

    # Stacking the tables' totals, instead of joining them, keeps NULL groups and groups that one table lacks.
    names = [f"group_{number}" for number in range(1, len(query.group_by) + 1)]
    groups = [exp.column(name) for name in names]
    names += [f"part_{number}" for number in range(1, len(parts) + 1)]
    stacked: exp.Query | None = None
    for home in homes:
        own = [node.copy() if node.meta[HOME] == home else exp.null() for node in parts]
        totals = _totals(model, home, query, is_time, own)
        totals.set(
            "expressions",
            [exp.alias_(node, name) for node, name in zip(totals.expressions, names, strict=True)],
        )
        stacked = totals if stacked is None else exp.union(stacked, totals, distinct=False)
    for node, name in zip(parts, names[len(groups) :], strict=True):
        total = exp.Max(this=exp.column(name))
        node.replace(
            exp.Coalesce(this=total, expressions=[exp.convert(0)]) if isinstance(node, exp.Count) else total
        )
    assert stacked is not None
    select = exp.select(*groups, *(value.this for value in values)).from_(stacked.subquery("totals"))
    return select.group_by(*(group.copy() for group in groups))


def _null_on_zero(value: exp.Expr) -> exp.Expr:
    """Division by zero is an error on Snowflake and infinity on DuckDB; MetricFlow gives NULL."""
    for division in list(value.find_all(exp.Div)):
        if not isinstance(division.expression, exp.Nullif | exp.Literal):
            division.set("expression", exp.Nullif(this=division.expression, expression=exp.convert(0)))
    return value


def _totals(
    model: SemanticModel,
    home: str,
    query: MetricQuery,
    is_time: Mapping[str, bool],
    values: Sequence[exp.Expr],
) -> exp.Select:
    def value_of(logical: LogicalTable, field: str) -> exp.Expr:
        return model.row_value(logical.name, field)

    groups, conditions = _groups_and_conditions(model, home, query, is_time, value_of)
    return select_from(model, home, groups, values, conditions)


def _in_snowflake(query: MetricQuery, metrics: Sequence[SemanticMetric]) -> exp.Select:
    model, view = metrics[0].model, metrics[0].model.view or ()
    homes = list(dict.fromkeys(home for metric in metrics for home in metric.homes()))
    shared = shared_dimensions(model, homes) if homes else {}
    is_time = {name: field in table.times for name, (table, field) in shared.items()}

    def value_of(logical: LogicalTable, field: str) -> exp.Expr:
        return member(logical.entry, logical.dimensions[field])

    groups, conditions = _groups_and_conditions(model, next(iter(homes), ""), query, is_time, value_of)
    values = [member(model.tables[m.table].entry if m.table else None, m.entry) for m in metrics]
    clauses: dict[str, Any] = {
        clause: [exp.alias_(item, f"{clause[:-1]}_{number}") for number, item in enumerate(items, 1)]
        for clause, items in (("dimensions", groups), ("metrics", values))
        if items
    }
    names = [exp.column(item.alias) for items in clauses.values() for item in items]
    where = exp.and_(*conditions) if conditions else None
    call = exp.SemanticView(this=view_node(view, model.catalog.dialect), **clauses, where=where)
    return exp.select(*names).from_(exp.Table(this=call))


def _groups_and_conditions(
    model: SemanticModel,
    home: str,
    query: MetricQuery,
    is_time: Mapping[str, bool],
    value_of: Callable[[LogicalTable, str], exp.Expr],
) -> tuple[list[exp.Expr], list[exp.Expr]]:
    dialect = model.catalog.dialect
    with_offset, in_session = ENGINES[dialect].keeps_offset or (None, "")

    def dimension(name: str) -> exp.Expr:
        plain, grain = split_grain(name, is_time)
        logical, field = dimensions_of(model, home)[plain]
        value, column = value_of(logical, field), logical.table.column(logical.column(field) or "")
        stored = column.type if column else str(logical.dimensions[field].get("data_type") or "")
        if with_offset and stored.upper().startswith(with_offset):
            value = exp.cast(value, in_session, dialect=dialect)
        # As in MetricFlow, a bare time is its day, so that `<= '2024-03-31'` includes all of that day.
        grain = grain or ("day" if is_time[plain] else None)
        if grain is None or (grain, kind_of(stored)) == ("day", "date"):
            return value
        return exp.TimestampTrunc(this=value, unit=exp.var(grain.upper()))

    conditions = [condition(dimension(part.dimension), part, dialect) for part in query.filters]
    return [dimension(name) for name in query.group_by], conditions
