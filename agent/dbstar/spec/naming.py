"""What things are called: in a result's columns, and in a sentence."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal

from dbstar.spec.names import same_name
from dbstar.spec.question import Spec
from dbstar.spec.schema import Schema
from dbstar.spec.schema.tables import role_words
from dbstar.spec.terms import (
    Combined,
    Condition,
    Entity,
    Field,
    Formula,
    Governed,
    Grain,
    Is,
    Item,
    Measure,
    Ratio,
    Share,
)
from dbstar_profiling.naming import KEY_WORDS
from dbstar_profiling.naming.quantities import MINOR_UNITS
from dbstar_profiling.naming.synonyms import spelt_out
from dbstar_profiling.words import plural, singular, split_name, word_set

FUNCTION_WORDS = {
    "count": "number of",
    "distinct": "number of different",
    "sum": "total",
    "avg": "average",
    "median": "median",
    "min": "minimum",
    "max": "maximum",
}
_VAGUE_WORDS = KEY_WORDS | word_set(
    "name title amount total value status type date at on created description"
)
_LONGEST_OWNER = 2
OPERATION_WORDS = {"+": "plus", "-": "minus", "*": "times", "/": "divided by"}


def listing(phrases: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(phrases[:-1])} {word} {phrases[-1]}" if len(phrases) > 1 else "".join(phrases)


def thing_words(entity: Entity | Field, schema: Schema) -> list[str]:
    return spelt_out(role_words(entity.via)) if entity.via else singular(schema.noun(entity.table))


def _sign_words(column: str) -> list[str]:
    """`# of reports` is the number of them."""
    return {"#": ["number"], "%": ["percent"]}.get(column.strip()[:1], [])


def _in_full(words: list[str]) -> list[str]:
    return [*words[:-1], "number"] if words[-1:] == ["no"] else words


def in_cents(formula: object) -> Field | None:
    """The column, if the formula only turns its cents into whole units."""
    match formula:
        case Formula("/", Field() as field, 100):
            return field
    return None


def field_words(field: Field, schema: Schema) -> list[str]:
    """A column, with whose it is wherever that could be in doubt: `invoice amount`, but `region`."""
    thing, own = thing_words(field, schema), _in_full(schema.own_words(field))
    if field.via:
        return [*thing, *own]
    own = _sign_words(field.column) + own
    # A long name, such as a file's, would bury the column's own.
    is_vague = (_VAGUE_WORDS.issuperset(own) or schema.is_shared_name(field)) and len(thing) <= _LONGEST_OWNER
    says_whose = any(same_name([word], thing[-1:]) for word in own)
    is_prefixed = len(schema.own_words(field)) < len(split_name(field.column))
    return [*thing, *own] if is_vague and not says_whose else [*thing[-1:] * is_prefixed, *own]


def people_words(who: Field, schema: Schema) -> list[str]:
    """Those whom a column identifies: `customers` for `customer_id`."""
    named = [word for word in schema.words(who) if word not in KEY_WORDS | {"name", "no"}]
    return plural(named or thing_words(who, schema))


class Namer:
    """Gives each column of a result a snake_case name of its own."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._aliases: dict[object, str] = {}

    def alias(self, item: Item) -> str:
        if item not in self._aliases:
            name = "_".join(self.words(item)) or "value"
            owner = "_".join(thing_words(item, self._schema)) if isinstance(item, Field) else ""
            self._aliases[item] = self._free(name, f"{owner}_{name}".lstrip("_"))
        return self._aliases[item]

    def fresh(self, name: str) -> str:
        """For a column that is no item of the spec."""
        return self._aliases.setdefault(object(), self._free(name))

    def _free(self, name: str, *others: str) -> str:
        options = [name, *others, *(f"{name}_{at}" for at in range(2, len(self._aliases) + 3))]
        return next(option for option in options if option not in self._aliases.values())

    def words(self, item: Item | Formula | Decimal) -> list[str]:
        match item:
            case Formula() if field := in_cents(item):
                return [word for word in self.words(field) if word not in MINOR_UNITS]
            case Field():
                words = _sign_words(item.column) + split_name(item.column)
                is_vague = item.via or words in (["name"], ["id"], ["title"], ["description"])
                return [*thing_words(item, self._schema), *words] if is_vague else words
            case Entity():
                return thing_words(item, self._schema)
            case Grain(unit, _, year_starts):
                return ["fiscal"] * (year_starts != 1) + [unit]
            case Measure(function, target, only, formula):
                words = [*_value_words(only), *self.words(formula or target)]
                if function in ("count", "distinct"):
                    return [*words, "count"]
                return (
                    words
                    if function == "sum" and "total" in words[:1]
                    else [FUNCTION_WORDS[function], *words]
                )
            case Governed(name):
                return [name]
            case Ratio(numerator, denominator):
                return [*self.words(numerator), "to", *self.words(denominator), "ratio"]
            case Formula(operator, left, right) | Combined(operator, left, right):
                sides = [words for side in (left, right) if (words := self.words(side))]
                return (
                    [*sides[0], *OPERATION_WORDS[operator].split(), *sides[1]]
                    if sides[1:]
                    else [*sides, []][0]
                )
            case Share(whole, part):
                things = self.words(whole.of if isinstance(whole, Measure) else whole)
                is_count = isinstance(whole, Measure) and isinstance(whole.of, Entity)
                return [*_value_words(part), "share", "of", *(plural(things) if is_count else things)]
        return []


def _value_words(conditions: Sequence[Condition]) -> list[str]:
    match conditions:
        case [Is(field, values, negated)] if len({str(value).strip().lower() for value in values}) == 1:
            words = split_name(values[0] if isinstance(values[0], str) else field.column)
            return ["not"] * negated + words[:3]
    return ["matching"] if conditions else []


def overall_name(spec: Spec, namer: Namer) -> str:
    group = namer.words(spec.groups[-1])
    if spec.overall in (None, "count"):
        return "_".join([*group, "count"])
    return "_".join([FUNCTION_WORDS[spec.overall or ""], *namer.words(spec.quantities[0]), "per", *group])
