"""MetricFlow, used only to plan and write SQL. It never holds a connection."""

from __future__ import annotations

import contextlib
import json
import logging
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from dbstar.core.errors import StepError
from dbstar_profiling.catalog import Dialect

# MetricFlow numbers its aliases with shared counters.
_LOCK = threading.RLock()
_LONGEST_ERROR = 600


@dataclass(frozen=True)
class GroupByItem:
    name: str
    semantic_model: str | None
    """None for metric_time."""
    element: str
    is_entity: bool = False
    grain: str | None = None
    """The finest grain of a time dimension."""


class Flow:
    """Every failure is a StepError: MetricFlow raises errors of many kinds, bare assertions among them."""

    def __init__(self, semantic_manifest: Mapping[str, Any], dialect: Dialect) -> None:
        from metricflow.engine.metricflow_engine import MetricFlowEngine
        from metricflow.protocols.sql_client import SqlEngine
        from metricflow.sql.render.duckdb_renderer import DuckDbSqlPlanRenderer
        from metricflow.sql.render.snowflake import SnowflakeSqlPlanRenderer
        from metricflow_semantics.model.dbt_manifest_parser import parse_manifest_from_dbt_generated_manifest
        from metricflow_semantics.model.semantic_manifest_lookup import SemanticManifestLookup

        for name in ("metricflow", "metricflow_semantics", "metricflow_semantic_interfaces"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        renderers = {"duckdb": DuckDbSqlPlanRenderer, "snowflake": SnowflakeSqlPlanRenderer}
        client = SimpleNamespace(
            sql_engine_type=SqlEngine[dialect.upper()],
            sql_plan_renderer=renderers[dialect](),
        )
        with _explained("MetricFlow can't read the project's semantic models"):
            manifest = parse_manifest_from_dbt_generated_manifest(json.dumps(semantic_manifest))
            self._engine = MetricFlowEngine(SemanticManifestLookup(manifest), client)

    def group_by_items(self, metrics: Sequence[str]) -> list[GroupByItem]:
        """What all of the metrics can be grouped by."""
        items = {}
        with _explained("MetricFlow can't list the dimensions"):
            for dimension in self._engine.simple_dimensions_for_metrics(list(metrics)):
                name, model = dimension.granularity_free_dunder_name, dimension.semantic_model_reference
                grain = dimension.type_params and dimension.type_params.time_granularity
                items[name] = GroupByItem(
                    name, model and model.semantic_model_name, dimension.name, grain=grain and grain.value
                )
            for entity in self._engine.entities_for_metrics(list(metrics)):
                model_name = entity.semantic_model_reference.semantic_model_name
                items.setdefault(
                    entity.name, GroupByItem(entity.name, model_name, entity.name, is_entity=True)
                )
        return sorted(items.values(), key=lambda item: (item.name.count("__"), item.name))

    def sql(self, metrics: Sequence[str], group_by: Sequence[str], where: Sequence[str]) -> str:
        """Its columns are the groups and then the metrics, in order. `where` is evaluated as Jinja."""
        from metricflow.engine.metricflow_engine import MetricFlowQueryRequest, OutputColumnOrderMode

        request = MetricFlowQueryRequest.create(
            metric_names=metrics,
            group_by_names=group_by,
            where_constraints=where,
            output_column_order_mode=OutputColumnOrderMode.INPUT_ORDER,
        )
        with _explained("MetricFlow can't compile this query"):
            return str(self._engine.explain(request).sql_statement.without_descriptions.sql)


@contextlib.contextmanager
def _explained(context: str) -> Iterator[None]:
    with _LOCK:
        try:
            yield
        except Exception as error:
            raise StepError(f"{context}: {' '.join(str(error).split())[:_LONGEST_ERROR]}") from None
