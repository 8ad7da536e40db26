"""Writes the SQL of a metric query, with MetricFlow or from a Snowflake semantic model."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sqlglot import exp

from dbstar.core.calendar import UNITS
from dbstar.core.errors import StepError
from dbstar.dbt.flow import Flow
from dbstar.dbt.metric_query import MetricQuery
from dbstar.dbt.metric_terms import condition, split_grain, unknown_name
from dbstar.metrics.tidy import tidy
from dbstar.sql.parsing import parse_select
from dbstar.sql.render import identifier, render
from dbstar_profiling.catalog import Catalog
from dbstar_profiling.engines import ENGINES

if TYPE_CHECKING:
    from dbstar.workspace import Workspace

_MARKER = "dbstar_filter"


def write_metric_sql(query: MetricQuery, workspace: Workspace) -> str:
    catalog, known = workspace.catalog, {metric.name: metric for metric in workspace.metadata.metrics}
    columns = [*query.group_by, *query.metrics]
    if not query.metrics:
        raise StepError("A metric query needs at least one metric.")
    for name in query.metrics:
        if name.lower() not in known:
            raise unknown_name("metric", name, known)
    if len({name.lower() for name in columns}) < len(columns):
        raise StepError("A metric query must name each metric and group once.")
    sources = {known[name.lower()].source for name in query.metrics}
    if len(sources) > 1:
        raise StepError("dbt metrics and semantic-model metrics can't share a query; give each its own step.")
    if workspace.artifacts and sources == {"dbt"}:
        select = _with_metricflow(
            query, Flow(workspace.artifacts.semantic_manifest(), catalog.dialect), catalog
        )
    else:
        from dbstar.dbt.semantic import read_semantic_metrics
        from dbstar.metrics.semantic_sql import semantic_select

        taken = [metric.name for metric in known.values() if metric.source == "dbt"]
        metrics = read_semantic_metrics(workspace.semantic_files, catalog, taken)
        select = semantic_select(query, metrics, catalog.dialect)
    dimensions = known[query.metrics[0].lower()].dimensions
    dates = {f"{item.name}__{grain}" for item in dimensions if item.is_time for grain in UNITS}
    outputs = [
        _output(node.unalias(), name, name.lower() in dates, catalog)
        for node, name in zip(select.expressions, columns, strict=True)
    ]
    select.set("expressions", outputs)
    return render(select, catalog.dialect, pretty=True)


def _with_metricflow(query: MetricQuery, flow: Flow, catalog: Catalog) -> exp.Select:
    metrics = [name.lower() for name in query.metrics]
    items = {item.name: item for item in flow.group_by_items(metrics)}
    is_time = {name: item.grain is not None for name, item in items.items()}

    def with_grain(name: str) -> tuple[str, str | None]:
        # Left to itself, MetricFlow would compare dates at the metric's default grain, which may be coarser.
        dimension, grain = split_grain(name, is_time)
        return dimension, grain or items[dimension].grain

    # MetricFlow evaluates a filter as Jinja, so it is given only a known name inside a marker.
    where = []
    for number, part in enumerate(query.filters):
        dimension, grain = with_grain(part.dimension)
        kind = "TimeDimension" if grain else "Entity" if items[dimension].is_entity else "Dimension"
        # A name holds at most its own entity; the joins that lead to that are given apart.
        links, own = dimension.split("__"), 1 if kind == "Entity" else 2
        arguments = ", ".join(map(repr, filter(None, ("__".join(links[-own:]), grain))))
        where.append(f"{_MARKER}({{{{ {kind}({arguments}, entity_path={links[:-own]!r}) }}}}, {number})")
    group_by = ["__".join(filter(None, with_grain(name))) for name in query.group_by]
    if len(set(group_by)) < len(group_by):
        raise StepError("Two of the groups are the same dimension at the same grain; keep one.")
    select = parse_select(flow.sql(metrics, group_by, where), catalog.dialect, verbatim=True)
    assert isinstance(select, exp.Select)
    for marker in [node for node in select.find_all(exp.Anonymous) if node.name.lower() == _MARKER]:
        subject, position = marker.expressions
        marker.replace(condition(subject.copy(), query.filters[int(position.name)], catalog.dialect))
    expected = [*group_by, *metrics]
    by_name = {node.alias_or_name.lower(): node for node in select.expressions}
    if set(by_name) != set(expected):
        raise StepError(f"MetricFlow gave the columns {', '.join(by_name)} instead of {', '.join(expected)}.")
    select.set("expressions", [by_name[name] for name in expected])
    return tidy(_in_one_zone(select, catalog), catalog)


def _in_one_zone(select: exp.Select, catalog: Catalog) -> exp.Select:
    """MetricFlow cuts a time that keeps its own offset in that offset, and compares it in the session's."""
    with_offset, in_session = ENGINES[catalog.dialect].keeps_offset or (None, "")
    named = (
        catalog.matching([part.name for part in node.parts])
        for node in select.find_all(exp.Table)
        if node.name
    )
    columns = (column for tables in named for table in tables for column in table.columns)
    names = {c.name.lower() for c in columns if with_offset and c.type.upper().startswith(with_offset)}
    for call in [call for call in select.find_all(exp.Anonymous) if call.name.upper() == "DATE_TRUNC"]:
        time = call.expressions[-1]
        if isinstance(time, exp.Column) and time.name.lower() in names:
            time.replace(exp.cast(time.copy(), in_session, dialect=catalog.dialect))
    return select


def _output(value: exp.Expr, name: str, is_date: bool, catalog: Catalog) -> exp.Expr:
    # Truncation gives a timestamp, which would show every month as its first midnight.
    if is_date:
        value = exp.cast(value, "DATE")
    alias = identifier(name, catalog.dialect)
    return (
        value
        if isinstance(value, exp.Column) and value.name == name and not alias.quoted
        else exp.Alias(this=value, alias=alias)
    )
