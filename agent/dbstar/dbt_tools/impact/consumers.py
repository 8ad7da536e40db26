"""What reads a project's models from outside its SQL: metrics, exposures and saved questions."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from dbstar.core.errors import DbstarError
from dbstar.dbt.manifest import Node
from dbstar.saved.folder import load, summaries
from dbstar.saved.recipe import Recipe, read_recipe
from dbstar.workspace import Workspace
from dbstar_profiling.catalog import name_parts

Touched = dict[str, set[str] | None]
"""By node, the affected columns in lower case; None where its very rows are."""

_FILTERED_BY = re.compile(r"""(?:Dimension|Entity)\(\s*\\?['"](\w+)""")


def metric_inputs(manifest: Node, name: str) -> dict[str, set[str]]:
    """By model, the words of the expressions behind a metric's measures, filters and time."""
    metrics = {metric["name"]: metric for metric in manifest.get("metrics", {}).values()}
    found: dict[str, set[str]] = {}
    family = [metrics[name]] if name in metrics else []
    for metric in family:
        parts = (manifest["metrics"].get(key) for key in metric["depends_on"]["nodes"])
        family += [part for part in parts if part and part not in family]
        parameters = metric["type_params"]
        measures = {measure["name"] for measure in parameters.get("input_measures") or []}
        filters = [
            path.split("__") for path in _FILTERED_BY.findall(json.dumps([metric["filter"], parameters]))
        ]
        for key, model in manifest.get("semantic_models", {}).items():
            is_own = key in metric["depends_on"]["nodes"]
            used = [part for part in model.get("measures") or [] if part["name"] in measures]
            times = {(model.get("defaults") or {}).get("agg_time_dimension")} if used or is_own else set()
            times |= {part.get("agg_time_dimension") for part in used}
            entities = {part["name"] for part in model.get("entities") or [] if part["type"] != "foreign"}
            entities.add(model.get("primary_entity"))
            wanted = times | {path[-1] for path in filters if entities.intersection(path[-2:])}
            # A filter on another model's dimension joins the two by their entities.
            joined = [path for path in filters if used and not entities.intersection(path[:1])]
            wanted |= {name for path in joined for name in path[:-1]}
            used += [
                p
                for p in (*(model.get("dimensions") or []), *(model.get("entities") or []))
                if p["name"] in wanted
            ]
            used += [{"name": parameters.get("expr") or metric["name"]}] if is_own and not measures else []
            for node in model["depends_on"]["nodes"] if used else ():
                words = re.findall(
                    r"\w+", " ".join(str(part.get("expr") or part["name"]) for part in used).lower()
                )
                found.setdefault(node, set()).update(words)
    return found


def metrics_on(manifest: Node, touched: Touched) -> list[str]:
    names = (metric["name"] for metric in manifest.get("metrics", {}).values())
    return sorted(
        name
        for name in names
        if any(_is_hit(touched, key, words) for key, words in metric_inputs(manifest, name).items())
    )


def exposures_on(manifest: Node, touched: Touched, metrics: Collection[str]) -> list[str]:
    """An exposure doesn't say which columns it reads, so any counts."""
    keys = {
        *touched,
        *(key for key, metric in manifest.get("metrics", {}).items() if metric["name"] in metrics),
    }
    exposures = manifest.get("exposures", {}).values()
    return sorted(exposure["name"] for exposure in exposures if keys & set(exposure["depends_on"]["nodes"]))


def saved_questions_on(
    workspace: Workspace, nodes: Mapping[str, Node], touched: Touched, metrics: Collection[str]
) -> Iterator[tuple[str, Recipe | None]]:
    """With its recipe, or None for a report."""

    def reads(table: str, columns: Collection[str] | None) -> bool:
        keys = [key for key in touched if key in nodes and _is_table_of(nodes[key], table)]
        return any(columns is None or _is_hit(touched, key, set(map(str.lower, columns))) for key in keys)

    for summary in summaries(workspace):
        try:
            saved = load(summary.name, workspace)
            sections = [read_recipe(section["recipe"]) for section in saved.report.get("sections") or []]
        except (DbstarError, KeyError, TypeError):
            continue
        verified = [recipe.verified for recipe in (saved.recipe, *sections) if recipe]
        # A report on one measure keeps only the names of its tables.
        if (
            any(reads(table, known.reads) for each in verified for table, known in each.tables.items())
            or any(name in metrics for each in verified for name in each.metrics)
            or any(reads(table, None) for table in saved.report.get("health") or {})
        ):
            yield saved.name, saved.recipe


def _is_hit(touched: Touched, key: str, columns: set[str]) -> bool:
    affected = touched.get(key, set())
    return affected is None or bool(affected & columns)


def _is_table_of(node: Mapping[str, Any], table: str) -> bool:
    own = [part.lower() for part in name_parts(node.get("relation_name") or "")]
    parts = [part.lower() for part in name_parts(table)]
    return own[-len(parts) :] == parts
