"""A query over governed metrics."""

from __future__ import annotations

import dataclasses
import json
from dataclasses import dataclass, field
from typing import Any

from dbstar.core.errors import StepError

OPERATORS = ("=", "<>", "<", "<=", ">", ">=", "in", "not_in")
_SHAPE = (
    'Write {"metrics": [names], "group_by": [dimensions], '
    '"filters": [{"dimension": name, "operator": operator, "value": SQL text}]}.'
)


@dataclass
class MetricFilter:
    dimension: str
    operator: str
    value: str
    """SQL without columns, in the warehouse's dialect: `'open'`, `('a', 'b')` or `CURRENT_DATE`."""


@dataclass
class MetricQuery:
    metrics: list[str]
    group_by: list[str] = field(default_factory=list)
    """A time dimension takes a grain, as in `metric_time__month`."""
    filters: list[MetricFilter] = field(default_factory=list)

    def to_json(self) -> str:
        return json.dumps(dataclasses.asdict(self), ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str) -> MetricQuery:
        try:
            fields = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise StepError(f"The metric query is not valid JSON ({error}). {_SHAPE}") from None
        if not isinstance(fields, dict):
            raise StepError(f"The metric query must be a JSON object. {_SHAPE}")
        if unknown := sorted(set(fields) - {"metrics", "group_by", "filters"}):
            raise StepError(
                f"A metric query has no {unknown[0]!r}; order and limit in a later SQL step. {_SHAPE}"
            )
        filters = [_filter(entry) for entry in _items(fields, "filters", dict)]
        return cls(_items(fields, "metrics", str), _items(fields, "group_by", str), filters)


def _items(fields: dict[str, Any], name: str, kind: type) -> list[Any]:
    items = fields.get(name) or []
    if not isinstance(items, list) or not all(isinstance(item, kind) for item in items):
        raise StepError(f"The metric query's {name} has the wrong shape. {_SHAPE}")
    return items


def _filter(entry: dict[str, Any]) -> MetricFilter:
    if isinstance(entry.get("value"), int | float):
        entry = entry | {"value": json.dumps(entry["value"])}
    if set(entry) != {"dimension", "operator", "value"} or not all(
        isinstance(part, str) for part in entry.values()
    ):
        raise StepError(f"A filter needs a dimension, an operator and a value, each as text. {_SHAPE}")
    return MetricFilter(**entry)
