"""SQL for a Snowflake semantic model's metrics. Each table is aggregated on its own, so none fans out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from sqlglot import exp

from dbstar.core.errors import StepError
from dbstar.dbt.metric_query import MetricQuery
from dbstar.dbt.metric_terms import condition, enclosed, split_grain, table_node
from dbstar.dbt.semantic import SemanticMetric, dimensions_of, shared_dimensions
from dbstar.dbt.semantic_model import HOME, SemanticModel, aggregates
from dbstar.sql.render import identifier
from dbstar_profiling.catalog import Dialect


def semantic_select(query: MetricQuery, known: Mapping[str, SemanticMetric], dialect: Dialect) -> exp.Select:
    """Its columns are the groups and then the metrics, in order."""
    metrics = [known[name.lower()] for name in query.metrics]
    model = metrics[0].model
    if any(metric.model is not model for metric in metrics):
        raise StepError("These metrics come from different semantic models; give each its own step.")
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
    dialect, dimensions = model.catalog.dialect, dimensions_of(model, home)

    def dimension(name: str) -> exp.Expr:
        plain, grain = split_grain(name, is_time)
        logical, field = dimensions[plain]
        value = model.row_value(logical.name, field)
        # As in MetricFlow, a bare time is its day, so that `<= '2024-03-31'` includes all of that day.
        column = logical.table.column(logical.column(field) or "")
        grain = grain or ("day" if is_time[plain] and not (column and column.kind == "date") else None)
        return exp.TimestampTrunc(this=value, unit=exp.var(grain.upper())) if grain else value

    def source(name: str) -> exp.Table:
        node = table_node(model.tables[name].table, dialect)
        if node.name != name:
            node.set("alias", exp.TableAlias(this=identifier(name, dialect)))
        return node

    groups = [dimension(name) for name in query.group_by]
    select = exp.select(*groups, *values).from_(source(home))
    select = select.where(*(condition(dimension(part.dimension), part, dialect) for part in query.filters))
    select = select.group_by(*(exp.convert(number) for number in range(1, len(groups) + 1)))
    paths, joined = model.paths(home), {home}
    for name in dict.fromkeys(column.table for column in select.find_all(exp.Column)):
        if name not in paths:
            raise StepError(f"{name} can't be reached from {home} by one many-to-one path.")
        for join in paths[name]:
            if join.right not in joined:
                joined.add(join.right)
                pairs = [
                    (model.row_value(join.left, left), model.row_value(join.right, right))
                    for left, right in join.columns
                ]
                equal = exp.and_(
                    *(exp.EQ(this=enclosed(left), expression=enclosed(right)) for left, right in pairs)
                )
                select = select.join(source(join.right), on=equal, join_type="left")
    return select
