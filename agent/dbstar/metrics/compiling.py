"""The SQL of a metric query, from the cache where it can be, since MetricFlow is slow to start."""

from __future__ import annotations

from dbstar.dbt.cache import read_cached, write_cached
from dbstar.dbt.metric_query import MetricQuery
from dbstar.workspace import Workspace
from dbstar_profiling.cache import digest


def compile_metric_query(query: MetricQuery, workspace: Workspace) -> str:
    """SQL whose columns are named exactly as the `group_by` entries and then the metrics."""
    metadata = workspace.metadata
    # One file a query, whatever the version, so that edits to the project don't pile up old SQL.
    path = workspace.cache_dir / "dbt" / "metrics" / f"{digest(workspace.settings.project_dir, query)}.json"
    key = digest(metadata.version, query)
    if sql := read_cached(path, key):
        return str(sql)

    from dbstar.metrics.sql import write_metric_sql

    sql = write_metric_sql(query, workspace)
    write_cached(path, key, sql)
    return sql
