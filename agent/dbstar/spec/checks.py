"""A spec's names as the catalog spells them, and what no spec may ask, whoever wrote it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from dbstar.spec.errors import Misfit, Unclear
from dbstar.spec.question import Spec, transformed, walk
from dbstar.spec.schema import Schema
from dbstar.spec.terms import (
    Compare,
    During,
    Entity,
    Field,
    Governed,
    Grain,
    Like,
    Link,
    Measure,
    Related,
    Share,
    measures_in,
)
from dbstar_profiling.catalog import Catalog
from dbstar_profiling.metadata import Metadata
from dbstar_profiling.naming.similarity import closest


def _known(kind: str, name: str, names: Iterable[str]) -> str:
    names = list(names)
    found = [name] if name in names else [each for each in names if each.lower() == name.lower()]
    found = found or [each for each in names if each.lower().endswith(f".{name.lower()}")]
    if len(found) == 1:
        return found[0]
    near = found or closest(name, names, most=3)
    raise Misfit(f"There is no {kind} called {name!r}." + f" Did you mean {' or '.join(near)}?" * bool(near))


def with_stored_names(spec: Spec, catalog: Catalog, metadata: Metadata) -> Spec:
    def table(name: str) -> str:
        return name if name in catalog else _known("table", name, (each.name for each in catalog))

    def stored(node: Any) -> Any:
        match node:
            case Field(name, column):
                name = catalog[table(name)].name
                dimensions = (d for metric in metadata.metrics for d in metric.dimensions if d.table == name)
                columns = [each.name for each in catalog[name].columns]
                columns += {d.name.split("__")[-1] for d in dimensions if not d.column} - set(columns)
                return replace(node, table=name, column=_known(f"column of {name}", column, columns))
            case Entity(name) | Link(name) | Related(table=name) if name:
                return replace(node, table=catalog[table(name)].name)
            case Governed(name):
                return Governed(_known("metric", name, (metric.name for metric in metadata.metrics)))
        return node

    through = frozenset(catalog[table(name)].name for name in spec.through)
    listed = spec.listed and catalog[table(spec.listed)].name
    return replace(transformed(spec, stored), through=through, listed=listed)


def checked_spec(spec: Spec, schema: Schema) -> Spec:
    """With what follows from the schema filled in. Raises Misfit or Unclear."""
    if unread := sorted(spec.tables - schema.tables.keys()):
        raise Misfit(f"{unread[0]} couldn't be profiled, so nothing is known of its rows.")
    spec = transformed(spec, lambda node: _checked(node, schema))
    _check_shape(spec)
    return spec


def _checked(node: Any, schema: Schema) -> Any:
    match node:
        case Field(via=Link() as via) | Entity(via=Link() as via):
            if via not in schema.links or via.ref_table != node.table:
                raise Misfit(
                    f"No known join leads from {via.table}.{via.columns[0]} to one row of {node.table}."
                )
        case Measure():
            return checked_measure(node, schema)
        case Share(Measure(function)) if function not in ("count", "sum", "distinct"):
            raise Misfit("Only a count or a total has shares.")
        case Compare(Field() as field):
            require(schema.is_number(field) or field.column not in _stored(field, schema), field, "numbers")
        case Like(field):
            require(schema.column(field).kind == "text", field, "text")
        case Grain(_, Field() as field) | During(_, Field() as field) if field.column in _stored(
            field, schema
        ):
            require(schema.is_time(field) or schema.is_year(field), field, "dates")
        case Related(owner, entity, table=""):
            return replace(node, table=schema.bridge([entity, owner]))
    return node


def _stored(field: Field, schema: Schema) -> list[str]:
    return [column.name for column in schema.catalog[field.table].columns]


def require(holds: bool, field: Field, what: str) -> None:
    if not holds:
        raise Misfit(f"{field.table}.{field.column} doesn't hold {what}.")


def checked_measure(measure: Measure, schema: Schema) -> Measure:
    field = measure.of
    if measure.formula:
        columns = [node for node in walk(measure.formula) if isinstance(node, Field)]
        for column in columns:
            require(schema.is_quantity(column), column, "amounts")
        finest = [one for one in columns if all(schema.determines(one.table, other) for other in columns)]
        if not finest:
            raise Misfit(
                "The columns of a formula must all belong to one row, or to what that row refers to."
            )
        return replace(measure, of=finest[0])
    if isinstance(field, Entity) or measure.function in ("count", "distinct"):
        return measure
    if measure.function in ("min", "max"):
        require(schema.is_number(field) or schema.is_time(field), field, "numbers or dates")
    else:
        require(schema.is_quantity(field), field, "amounts")
    if measure.function == "sum" and schema.is_proportion(field):
        raise Unclear(f"{field.column} is a proportion, which doesn't add up.", "total", ("average",))
    if measure.function == "sum" and schema.is_per_unit(field):
        message = f"{field.column} is for one unit, so it adds up only when multiplied by a quantity."
        raise Unclear(message, field, ("{} times quantity",))
    return measure


def _check_shape(spec: Spec) -> None:
    analyses = [each for each in (spec.comparison, spec.window, spec.returning, spec.overall) if each]
    grains = [group for group in spec.groups if isinstance(group, Grain)]
    parts = [part for quantity in spec.quantities for part in measures_in(quantity)]
    faults = {
        "The spec asks for nothing; give it measures, or a table to list and its columns.": not (
            spec.labels if spec.listed else spec.quantities
        ),
        "A list of rows has no measures, groups or comparison.": spec.listed
        and (spec.quantities or spec.groups or analyses or any(isinstance(c, Grain) for c in spec.labels)),
        "Ask for one of a comparison, a window, returning and an overall figure at a time.": analyses[1:],
        "A comparison or a window takes one period to group by.": analyses
        and grains[1:]
        and not spec.overall,
        "A running or rolling figure needs a period to go by, such as by month.": spec.window and not grains,
        "An overall figure is of one measure, over at least one group.": spec.overall
        and (not spec.groups or len(spec.quantities) != 1 or (spec.order and not spec.groups[1:])),
        "A limit needs an order, so that it is known which rows are kept.": spec.limit and not spec.order,
        "Whatever comes after 'within' must also be grouped by.": not {*spec.within}
        <= {*spec.groups, *spec.labels},
        "A defined metric can't be mixed with other figures.": spec.metrics
        and any(isinstance(part, Measure) for part in parts),
    }
    if fault := next((message for message, holds in faults.items() if holds), None):
        raise Misfit(fault)
