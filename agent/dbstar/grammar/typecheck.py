"""Each part of a question checked against the kinds of its columns, with placeholders filled in."""

from __future__ import annotations

from dataclasses import replace
from decimal import Decimal
from typing import Any, TypeVar

from dbstar.grammar.meaning import KEY, TIME, By, Rank, Show, Sort, Worth
from dbstar.grammar.money import measure_of
from dbstar.spec.checks import checked_measure, require
from dbstar.spec.errors import Misfit, Unclear
from dbstar.spec.names import same_name
from dbstar.spec.schema import Schema
from dbstar.spec.schema.tables import SUMS_OF_MONEY
from dbstar.spec.terms import (
    Combined,
    Compare,
    Either,
    Entity,
    Field,
    Governed,
    Is,
    Like,
    Measure,
    Missing,
    Ratio,
    Share,
)
from dbstar_profiling.naming.quantities import MEASURING_UNITS, SCALES
from dbstar_profiling.words import is_plural, singulars, split_name, word_set

Node = TypeVar("Node")

_NOTHING = word_set("no none n/a na null nil unknown -")


def checked(node: Node, schema: Schema) -> Node:
    result: Node = _check(node, schema)
    return result


def _check(node: Any, schema: Schema) -> Any:
    match node:
        case Show(item) | By(item):
            return replace(node, item=_check(item, schema))
        case Rank(Measure("count", Field() as field)) if schema.is_quantity(field):
            raise Misfit(f"{field.column} holds numbers, which are ranked and not counted.")
        case Rank(key) | Sort(key):
            return replace(node, key=_check(key, schema))
        case Worth():
            return Show(measure_of(node, schema))
        case Either(options):
            return Either(tuple(_check(option, schema) for option in options))
        case Entity():
            return schema.repeated_identity(node) or node
        case Field():
            return _field(node, schema)
        case Compare():
            return _compare(replace(node, operand=_check(node.operand, schema)), schema)
        case Missing(or_nil=True):
            return _absence(node, schema)
        case Like(field):
            require(schema.column(field).kind == "text", field, "text")
        case Measure():
            return _measure(node, schema)
        case Share(Measure() as whole):
            # "What share of payments failed" counts them, but a share of sales is one of money.
            counts = isinstance(whole.of, Entity) and schema.noun(whole.of.table)[-1] != "sales"
            whole = _measure(replace(whole, implied=whole.implied and not counts), schema)
            if whole.function not in ("count", "sum"):
                raise Misfit("Only a count or a total has shares.")
            return Share(whole)
        case Combined(_, left, right):
            return replace(node, left=_check(left, schema), right=_check(right, schema))
        case Ratio(numerator, denominator):
            top, bottom = _check(numerator, schema), _check(denominator, schema)
            return _ratio(replace(node, numerator=top, denominator=bottom), schema)
    return node


def _field(field: Field, schema: Schema) -> Field:
    if field.hinted:
        name = " ".join(split_name(field.column))
        raise Unclear(f"That may or may not mean {field.table}.{field.column}.", field, (name,))
    if field.column == TIME:
        return schema.time_of(field.table)
    if field.column != KEY:
        return field
    key = schema.key(Entity(field.table, field.via))
    if len(key) != 1 or schema.is_quantity(key[0]):
        raise Misfit(f"The rows of {field.table} aren't known by a number.")
    return replace(key[0], qualified=True)


def _absence(absence: Missing, schema: Schema) -> Missing | Compare | Is:
    """`No X` is whichever of NULL, zero and a code for nothing the column uses."""
    field, column = absence.field, schema.column(absence.field)
    if schema.flag_sides(field):
        raise Misfit(f"{field.column} says yes or no, so it is never simply absent.")
    nil = tuple(value for value, _ in column.common_values if str(value).strip().lower() in _NOTHING)
    is_positive = isinstance(column.min, int | float | Decimal) and column.min > 0
    may_be_zero = schema.is_quantity(field) and not is_positive
    if absence.negated and not nil and column.null_count == 0 and column.min != 0:
        raise Misfit(f"Every row of {field.table} has a {field.column}.")
    if not nil and not may_be_zero:
        return Missing(field, absence.negated)
    # Neither a zero nor a NULL is some amount, so only their absence is in doubt.
    if column.null_count != 0 and (nil or not absence.negated):
        message = f"No {field.column} could mean none recorded, or {repr(nil[0]) if nil else 'zero'}."
        raise Unclear(message, "no", () if absence.negated else ("missing",))
    if nil:
        return Is(field, nil, absence.negated, named=True)
    return Compare(field, "<>" if absence.negated else "=", Decimal(0))


def _compare(test: Compare, schema: Schema) -> Compare:
    operand = test.operand
    if test.number is None and not isinstance(operand, Field):
        raise Misfit("Only a column can be compared with its average.")
    if isinstance(operand, Field):
        require(schema.is_number(operand), operand, "numbers")
    field = operand.of if isinstance(operand, Measure) else operand
    if isinstance(field, Field) and test.number and (scale := schema.unit_of(field)):
        raise Unclear(f"{field.column} is in {scale}, so it isn't clear what {test.number} stands for.")
    return test


def implied_total(field: Field, schema: Schema) -> Measure:
    """The measure that a bare column stands for where there are several values of it."""
    if schema.is_flow(field) or schema.counts_events(field) or schema.is_money(field):
        return Measure("sum", field)
    if not schema.is_quantity(field) or schema.flag_sides(field):
        raise Misfit(f"There are several values of {field.column} for each row of the answer.")
    message = f"There are several values of {field.column} to combine, and no word says how."
    raise Unclear(message, field, ("total {}", "average {}", "maximum {}", "minimum {}"))


def _check_implied_count(entity: Entity, schema: Schema) -> None:
    if not SUMS_OF_MONEY.isdisjoint(singulars(schema.noun(entity.table)[-1])):
        numbers = list(filter(schema.is_quantity, schema.fields(entity.table)))
        amounts = list(filter(schema.is_flow, numbers)) or numbers
        wordings = ["number of {}", *(" ".join([*split_name(field.column), "of {}"]) for field in amounts)]
        raise Unclear(f"That could be the number of {entity.table} or their value.", entity, tuple(wordings))


def _check_not_tallied(entity: Entity, schema: Schema) -> None:
    """In a table of `visits` with a `visit_count`, a row is not a visit."""
    for field in () if entity.as_rows else schema.fields(entity.table):
        if same_name(schema.tallied(field), schema.table_words(entity.table)[-1:]):
            message = f"That could be the number of rows of {entity.table}, or their total {field.column}."
            raise Unclear(message, entity, (" ".join(["{}'s", *split_name(field.column)]), "{} rows"))
    if not entity.as_rows and (figures := schema.yearly_figures(entity.table)):
        message = f"A row of {entity.table} holds a year's figures, so their number may not be what is meant."
        totals = (" ".join(["sum of", *split_name(field.column)]) for field in figures)
        raise Unclear(message, entity, ("{} rows", *totals))


def _holds_how_many(field: Field, schema: Schema) -> bool:
    """A column of `sales` holds no number of sales, nor one of `repair_hours` a number of repairs."""
    words = split_name(field.column)
    is_many = field.plural or any(map(is_plural, words)) or words in (["quantity"], ["qty"])
    is_money = any((SUMS_OF_MONEY | SCALES | {"amount", "amt"}) & singulars(word) for word in words)
    is_count = schema.adds_up(field) and is_many and not is_money and MEASURING_UNITS.isdisjoint(words[1:])
    # "How many kWh" names the unit, which no sum of money has.
    is_count = is_count or (words[-1] in MEASURING_UNITS and schema.counts_events(field))
    return is_count or bool(schema.tallied(field)) or (schema.level_kind(field) is not None and not is_money)


def _measure(measure: Measure, schema: Schema) -> Measure:
    if measure.formula:
        return checked_measure(measure, schema)
    field = measure.of if isinstance(measure.of, Entity) else _field(measure.of, schema)
    measure = replace(measure, of=field)
    if isinstance(field, Entity):
        _check_not_tallied(field, schema)
        if measure.implied:
            _check_implied_count(field, schema)
        if identity := schema.repeated_identity(field):
            return replace(measure, function="distinct", of=identity)
        return replace(measure, function="count")
    if measure.function == "distinct":
        return measure
    if measure.implied:
        return replace(implied_total(field, schema), only=measure.only)
    if measure.function == "count":
        # "How many units" wants their total, and "how many countries" the number of different ones.
        if _holds_how_many(field, schema):
            return replace(measure, function="sum")
        require(not schema.is_quantity(field), field, "things to count")
        if field.plural and (sides := schema.flag_sides(field)):
            only = (*measure.only, Is(field, sides[0], named=True))
            return _measure(Measure("count", Entity(field.table, field.via), only), schema)
        if not field.plural and not schema.is_unique(field):
            message = f"That could count the different values of {field.column}, or the rows that have one."
            raise Unclear(message, field, ("different {}",))
        return replace(measure, function="distinct")
    return checked_measure(measure, schema)


def _ratio(ratio: Ratio, schema: Schema) -> Ratio | Governed:
    numerator, denominator = ratio.numerator, ratio.denominator
    if not isinstance(numerator, Governed) or not isinstance(denominator, Governed):
        return ratio
    top = schema.metrics[numerator.name]
    # "A rate relative to its own denominator" only restates the rate.
    if top.denominator == denominator.name:
        return numerator
    if top.denominator:
        raise Unclear(f"{top.name} is defined relative to {top.denominator}, not to {denominator.name}.")
    return ratio
