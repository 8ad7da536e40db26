"""Each part of a question checked against the kinds of its columns, with placeholders filled in."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, TypeVar

from dbstar.builtin.grammar import KEY, TIME
from dbstar.builtin.meaning import (
    By,
    Compare,
    During,
    Either,
    Entity,
    Field,
    Governed,
    Grain,
    Like,
    Measure,
    Rank,
    Ratio,
    Share,
    Show,
    Sort,
)
from dbstar.builtin.refusal import Misfit, Unclear
from dbstar.builtin.schema import SCALES, Schema
from dbstar_profiling.words import split_name

Node = TypeVar("Node")


def checked(node: Node, schema: Schema) -> Node:
    result: Node = _check(node, schema)
    return result


def _check(node: Any, schema: Schema) -> Any:
    match node:
        case Show(item) | By(item):
            return replace(node, item=_check(item, schema))
        case Rank(key) | Sort(key):
            return replace(node, key=_check(key, schema))
        case Either(options):
            return Either(tuple(_check(option, schema) for option in options))
        case Field():
            return _field(node, schema)
        case Compare():
            return _compare(replace(node, operand=_check(node.operand, schema)), schema)
        case During(_, Field() as field) | Grain(_, Field() as field):
            _require(schema.is_time(field) or schema.is_year(field), field, "dates")
        case Like(field):
            _require(schema.column(field).kind == "text", field, "text")
        case Measure():
            return _measure(node, schema)
        case Share(whole):
            whole = _measure(whole, schema)
            if whole.function not in ("count", "sum"):
                raise Misfit("Only a count or a total has shares.")
            return Share(whole)
        case Ratio(numerator, denominator):
            return _ratio(_check(numerator, schema), _check(denominator, schema), schema)
    return node


def _require(holds: bool, field: Field, what: str) -> None:
    if not holds:
        raise Misfit(f"{field.table}.{field.column} doesn't hold {what}.")


def _field(field: Field, schema: Schema) -> Field:
    if field.column == TIME:
        return schema.time_of(field.table)
    if field.column != KEY:
        return field
    key = schema.key(Entity(field.table, field.via))
    if len(key) != 1 or schema.is_quantity(key[0]):
        raise Misfit(f"The rows of {field.table} aren't known by a number.")
    return replace(key[0], qualified=True)


def _compare(test: Compare, schema: Schema) -> Compare:
    operand = test.operand
    if test.number is None and not isinstance(operand, Field):
        raise Misfit("Only a column can be compared with its average.")
    if isinstance(operand, Field):
        _require(schema.is_number(operand), operand, "numbers")
    field = operand.of if isinstance(operand, Measure) else operand
    if isinstance(field, Field) and test.number and (scale := SCALES.intersection(split_name(field.column))):
        raise Unclear(f"{field.column} is in {min(scale)}, so it isn't clear what {test.number} stands for.")
    return test


def _measure(measure: Measure, schema: Schema) -> Measure:
    field = measure.of
    if isinstance(field, Entity) or measure.function == "distinct":
        return measure
    if measure.function == "count":
        # "How many units" wants their total, and "how many countries" the number of different ones.
        if schema.is_flow(field) and field.plural:
            return replace(measure, function="sum")
        _require(not schema.is_quantity(field), field, "things to count")
        return replace(measure, function="distinct")
    if measure.function in ("min", "max"):
        _require(schema.is_number(field) or schema.is_time(field), field, "numbers or dates")
    else:
        _require(schema.is_quantity(field), field, "amounts")
    return measure


def _ratio(
    numerator: Measure | Governed, denominator: Measure | Governed, schema: Schema
) -> Ratio | Governed:
    if not isinstance(numerator, Governed) or not isinstance(denominator, Governed):
        return Ratio(numerator, denominator)
    top = schema.metrics[numerator.name]
    # "A rate relative to its own denominator" only restates the rate.
    if top.denominator == denominator.name:
        return numerator
    if top.denominator:
        raise Unclear(f"{top.name} is defined relative to {top.denominator}, not to {denominator.name}.")
    return Ratio(numerator, denominator)
