"""The metrics of a dbt semantic manifest, described for a reader and a planner."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

from dbstar.core.errors import StepError
from dbstar.dbt.flow import Flow, GroupByItem
from dbstar.dbt.manifest import Node, find_column, find_table, meta_of, texts
from dbstar_profiling.catalog import Catalog, ForeignKey, Table
from dbstar_profiling.metadata import Dimension, Metadata, Metric, SkippedMetric, TableMetadata

_FILTER_REFERENCE = re.compile(r"""\{\{\s*\w+\(\s*['"](\w+)['"].*?\}\}""", re.DOTALL)
# "Rate" is not among them, since an hourly rate is no percentage.
_PERCENTAGE_WORD = re.compile(r"(?<![a-z])(share|percent|percentage|pct)(?![a-z])|%", re.IGNORECASE)


def add_metrics(metadata: Metadata, semantic_manifest: Node, catalog: Catalog) -> None:
    layer = _SemanticLayer(semantic_manifest, catalog, metadata)
    layer.add_keys_and_times()
    if not layer.metrics:
        return
    # A metric that MetricFlow rejects stays listed, so that asking for it gives the cause
    # instead of a figure worked out some other way.
    flow = None
    with contextlib.suppress(StepError):
        flow = Flow(semantic_manifest, catalog.dialect)
    for name in layer.metrics:
        items: list[GroupByItem] = []
        with contextlib.suppress(StepError):
            items = flow.group_by_items([name]) if flow else []
        if metric := layer.describe(name, items):
            metadata.metrics.append(metric)
        else:
            label = layer.metrics[name].get("label") or ""
            metadata.skipped_metrics.append(
                SkippedMetric(name, label, "a table that it reads isn't built or permitted")
            )


class _SemanticLayer:
    def __init__(self, manifest: Node, catalog: Catalog, metadata: Metadata) -> None:
        self.metadata = metadata
        self.metrics = {metric["name"]: metric for metric in manifest.get("metrics") or []}
        self.models = {model["name"].lower(): model for model in manifest.get("semantic_models") or []}
        self.tables: dict[str, Table] = {}
        self.measures: dict[str, tuple[str, Node]] = {}
        for name, model in self.models.items():
            relation = model["node_relation"]
            if table := find_table(
                catalog, relation.get("database"), relation["schema_name"], relation["alias"]
            ):
                self.tables[name] = table
            self.measures |= {measure["name"]: (name, measure) for measure in model.get("measures") or []}

    def add_keys_and_times(self) -> None:
        entities = [
            (table, entity, column)
            for name, table in self.tables.items()
            for entity in self.models[name].get("entities") or []
            if (column := find_column(table, _expression(entity)))
        ]
        known = {link for link, _ in self.metadata.relationships}
        for table, entity, column in entities:
            for parent, key, field in entities if entity["type"] == "foreign" else []:
                link = ForeignKey(table.name, (column,), parent.name, (field,))
                if (key["name"], key["type"]) == (entity["name"], "primary") and link not in known:
                    self.metadata.relationships.append((link, "dbt"))
        for name, table in self.tables.items():
            time = self._element(name, "dimensions", self._default_time(name))
            described = self.metadata.tables.setdefault(table.name, TableMetadata())
            described.time_column = (time and find_column(table, _expression(time))) or described.time_column

    def describe(self, name: str, items: Sequence[GroupByItem]) -> Metric | None:
        """None if one of its tables is unbuilt, or not permitted."""
        metric = self.metrics[name]
        measures = [found for part in self._family(name) for found in self._measures(self.metrics[part])]
        models = list(dict.fromkeys(model for model, _ in measures))
        if not models or any(model not in self.tables for model in models):
            return None
        parameters, meta, label = metric["type_params"], meta_of(metric), metric.get("label") or ""
        formulas = [f"{part} = {self._formula(self.metrics[part])}" for part in self._family(name)[1:]]
        is_ratio = metric["type"] == "ratio"
        family = [self.metrics[part] for part in self._family(name)]
        return Metric(
            name=name,
            source="dbt",
            label=label,
            description=(metric.get("description") or "").strip(),
            definition=" ".join("; ".join([self._formula(metric), *formulas]).split()),
            synonyms=texts(meta.get("synonyms")),
            tables=list(dict.fromkeys(self.tables[model].name for model in models)),
            dimensions=self._dimensions(items, measures),
            numerator=self._unfiltered(metric, "numerator") if is_ratio else None,
            denominator=self._unfiltered(metric, "denominator") if is_ratio else None,
            is_additive=metric["type"] == "simple"
            and measures[0][1]["agg"] in ("sum", "count", "sum_boolean")
            and not measures[0][1].get("non_additive_dimension"),
            is_cumulative=any(part["type"] == "cumulative" for part in family),
            looks_back=any(
                source.get("offset_window") or source.get("offset_to_grain")
                for part in family
                for source in part["type_params"].get("metrics") or []
            ),
            is_balance=all(measure.get("non_additive_dimension") for _, measure in measures),
            is_percentage=bool(
                _PERCENTAGE_WORD.search(str(meta["format"]))
                if "format" in meta
                else (is_ratio or parameters.get("conversion_type_params"))
                and _PERCENTAGE_WORD.search(f"{name} {label}")
            ),
        )

    @staticmethod
    def _unfiltered(metric: Node, side: str) -> str | None:
        """A side with a filter of its own is not the metric that it names."""
        part = metric["type_params"][side]
        return None if part.get("filter") or metric.get("filter") else str(part["name"])

    def _family(self, name: str) -> list[str]:
        """The metric, and all that it is built from."""
        family = [name]
        for member in family:
            parameters = self.metrics[member]["type_params"]
            inputs = [
                parameters.get("numerator"),
                parameters.get("denominator"),
                *(parameters.get("metrics") or []),
            ]
            for part in filter(None, inputs):
                if part["name"] in self.metrics and part["name"] not in family:
                    family.append(part["name"])
        return family

    def _measures(self, metric: Node) -> Iterator[tuple[str, Node]]:
        parameters = metric["type_params"]
        conversion = parameters.get("conversion_type_params") or {}
        for part in (
            parameters.get("measure"),
            conversion.get("base_measure"),
            conversion.get("conversion_measure"),
        ):
            if part and part["name"] in self.measures:
                yield self.measures[part["name"]]
        # Newer dbt versions define the aggregation on the metric itself.
        if own := parameters.get("metric_aggregation_params"):
            yield (
                own["semantic_model"].lower(),
                {**own, "name": metric["name"], "expr": parameters.get("expr")},
            )

    def _formula(self, metric: Node) -> str:
        parameters = metric["type_params"]
        aggregates = [
            f"{measure['agg'].upper()}({_expression(measure)}) of {self.tables[model].name}"
            for model, measure in self._measures(metric)
        ]
        if metric["type"] == "ratio":
            formula = f"{_input(parameters['numerator'])} / {_input(parameters['denominator'])}"
        elif metric["type"] == "derived":
            renamed = [
                f"{part['alias']} = {_input(part)}" for part in parameters["metrics"] if part.get("alias")
            ]
            changed = [
                _input(part)
                for part in parameters["metrics"]
                if not part.get("alias") and _input(part) != part["name"]
            ]
            formula = ", with ".join([parameters["expr"], *renamed, *changed])
        elif metric["type"] == "conversion":
            formula = "conversion from " + " to ".join(aggregates)
        else:
            formula = "".join(aggregates) + _condition(parameters.get("measure") or {})
        if metric["type"] == "cumulative":
            span = parameters | {
                k: v for k, v in (parameters.get("cumulative_type_params") or {}).items() if v
            }
            period = f"the {span['grain_to_date']} to date" if span.get("grain_to_date") else "all time"
            formula += f", accumulated over {_window(span.get('window')) or period}"
        return formula + _condition(metric)

    def _dimensions(
        self, items: Sequence[GroupByItem], measures: Sequence[tuple[str, Node]]
    ) -> list[Dimension]:
        """Where several paths reach one dimension only the shortest are listed; the others still compile."""
        shortest: dict[tuple[str | None, str], int] = {}
        found = []
        # An entity's id is worth listing only where nothing else, such as a name, describes the entity.
        described = {item.name.partition("__")[0] for item in items if not item.is_entity}
        for item in sorted(items, key=lambda item: item.is_entity):
            if item.is_entity:
                is_own = all(self._element(model, "entities", item.name) for model, _ in measures)
                if is_own and item.name not in described:
                    found.append(self._dimension(item, measures[0][0], "entities", item.name))
            elif item.semantic_model is None:
                model, measure = measures[0]
                time = measure.get("agg_time_dimension") or self._default_time(model)
                found.append(self._dimension(item, model, "dimensions", time))
            elif (hops := item.name.count("__")) == shortest.setdefault(
                (item.semantic_model, item.element), hops
            ):
                found.append(self._dimension(item, item.semantic_model, "dimensions", item.element))
        return [dimension for dimension in found if dimension]

    def _dimension(self, item: GroupByItem, model: str, kind: str, name: str) -> Dimension | None:
        table, element = self.tables.get(model), self._element(model, kind, name)
        if table is None or element is None:
            return None
        column = find_column(table, _expression(element))
        if column is None and _expression(element).isidentifier():
            return None
        synonyms = texts(meta_of(element).get("synonyms")) + (
            [element["label"]] if element.get("label") else []
        )
        described = self.metadata.tables[table.name].columns.get(column or "")
        synonyms += described.synonyms if described else []
        return Dimension(item.name, table.name, column, item.grain is not None, list(dict.fromkeys(synonyms)))

    def _default_time(self, model: str) -> str:
        return (self.models[model].get("defaults") or {}).get("agg_time_dimension") or ""

    def _element(self, model: str, kind: str, name: str) -> Node | None:
        elements: list[Node] = self.models[model].get(kind) or []
        return next((element for element in elements if element["name"].lower() == name.lower()), None)


def _expression(element: Node) -> str:
    return str(element.get("expr") or element["name"]).strip()


def _condition(element: Node) -> str:
    filters = (element.get("filter") or {}).get("where_filters") or []
    conditions = [_FILTER_REFERENCE.sub(r"\1", part["where_sql_template"]).strip() for part in filters]
    if len(conditions) > 1:
        conditions = [f"({condition})" for condition in conditions]
    return " where " + " and ".join(conditions) if conditions else ""


def _window(window: Any) -> str:
    return f"{window['count']} {window['granularity']}{'s' * (window['count'] != 1)}" if window else ""


def _input(part: Node) -> str:
    text = part["name"] + _condition(part)
    if part.get("offset_window"):
        text += f" {_window(part['offset_window'])} earlier"
    if part.get("offset_to_grain"):
        text += f" at the start of the {part['offset_to_grain']}"
    return text if text == part["name"] else f"({text})"
