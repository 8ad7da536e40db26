"""A request in plain words: the names of its result's columns, and how the question was read."""

from __future__ import annotations

from collections.abc import Sequence

from dbstar.grammar.meaning import (
    Compare,
    Condition,
    During,
    Either,
    Entity,
    Field,
    Governed,
    Grain,
    Is,
    Item,
    Label,
    Like,
    Measure,
    Missing,
    Ratio,
    Related,
    Request,
    Share,
    measures_in,
)
from dbstar.grammar.schema import Schema
from dbstar.grammar.schema.tables import role_words
from dbstar_profiling.words import plural, singular, split_name

_FUNCTIONS = {
    "count": "number of",
    "distinct": "number of different",
    "sum": "total",
    "avg": "average",
    "median": "median",
    "min": "minimum",
    "max": "maximum",
}
_OPERATORS = {">": "over", "<": "under", ">=": "at least", "<=": "at most", "=": "exactly", "<>": "not"}


def thing_words(entity: Entity | Field, schema: Schema) -> list[str]:
    return role_words(entity.via) if entity.via else singular(schema.table_words(entity.table))


class Namer:
    """Gives each column of a result a snake_case name of its own."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._aliases: dict[Item, str] = {}

    def alias(self, item: Item) -> str:
        if item not in self._aliases:
            name = "_".join(self.words(item)) or "value"
            owner = "_".join(thing_words(item, self._schema)) if isinstance(item, Field) else ""
            options = [name, f"{owner}_{name}".lstrip("_"), *(f"{name}_{at}" for at in range(2, 999))]
            self._aliases[item] = next(option for option in options if option not in self._aliases.values())
        return self._aliases[item]

    def words(self, item: Item) -> list[str]:
        match item:
            case Field():
                words = split_name(item.column)
                is_vague = item.via or words in (["name"], ["id"], ["title"], ["description"])
                return [*thing_words(item, self._schema), *words] if is_vague else words
            case Entity():
                return thing_words(item, self._schema)
            case Grain(unit):
                return [unit]
            case Measure(function, target, only):
                words = [*_value_words(only), *self.words(target)]
                if function in ("count", "distinct"):
                    return [*words, "count"]
                return (
                    words if function == "sum" and words[:1] == ["total"] else [_FUNCTIONS[function], *words]
                )
            case Governed(name):
                return [name]
            case Ratio(numerator, denominator):
                return [*self.words(numerator), "to", *self.words(denominator), "ratio"]
            case Share(whole, part):
                things = self.words(whole.of)
                return [
                    *_value_words(part),
                    "share",
                    "of",
                    *(plural(things) if whole.function == "count" else things),
                ]


def _value_words(conditions: Sequence[Condition]) -> list[str]:
    match conditions:
        case [Is(field, values, negated)] if len({str(value).strip().lower() for value in values}) == 1:
            return ["not"] * negated + split_name(values[0] if isinstance(values[0], str) else field.column)[
                :3
            ]
    return ["matching"] if conditions else []


def overall_name(request: Request, namer: Namer) -> str:
    group = namer.words(request.groups[0])
    if request.overall in (None, "count"):
        return "_".join([*group, "count"])
    return "_".join([_FUNCTIONS[request.overall or ""], *namer.words(request.quantities[0]), "per", *group])


def listing(phrases: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(phrases[:-1])} {word} {phrases[-1]}" if len(phrases) > 1 else "".join(phrases)


class Reader:
    """Says how a question was read, naming every table and column, so that a wrong binding shows."""

    def __init__(self, request: Request, schema: Schema) -> None:
        self._request, self._schema = request, schema
        measures = [m for quantity in request.quantities for m in measures_in(quantity)]
        self._tables = [m.of.table for m in measures if isinstance(m, Measure)] or [request.root or ""]

    def sentence(self) -> str:
        request = self._request
        if request.root:
            text = "the different values of " * request.distinct + listing(
                list(map(self.item, request.shown))
            )
        else:
            names = [f for g in request.groups if isinstance(g, Entity) for f in self._schema.label(g)]
            groups = [group for group in request.groups if group not in names]
            quantities = [item for item in request.shown if not isinstance(item, Label)] or request.quantities
            text = listing(list(map(self.item, quantities)))
            text += f" for each {listing(list(map(self._group, groups)))}" if request.groups else ""
        text += f", related through {listing(links)}" if (links := self._links()) else ""
        if request.conditions:
            text += ", where " + " and ".join(map(self.condition, request.conditions))
        if request.tests:
            text += ", keeping those where " + " and ".join(map(self.condition, request.tests))
        text += ", counting those with none as 0" * request.keeps_empty_groups
        if request.overall:
            over = "those" if request.keeps_empty_groups or request.tests else "those that have any rows"
            text += f"; then the {_FUNCTIONS[request.overall].removesuffix(' of')} of {over}"
        return text[0].upper() + text[1:] + self._order() + "."

    def _links(self) -> list[str]:
        """The tables that relate the things in the answer, and that it would not otherwise name."""
        request = self._request
        if request.is_governed:
            return []
        labels = [item for item in (*request.shown, *request.groups) if isinstance(item, Field | Entity)]
        groups = [group for group in request.groups if not isinstance(group, Grain)]
        measured = [m.of for q in request.quantities for m in measures_in(q) if isinstance(m, Measure)]
        roots = {self._schema.bridge([each, *groups], request.mentioned) for each in measured}
        return sorted((roots or set(self._tables)) - {each.table for each in (*labels, *measured)})

    def _order(self) -> str:
        request = self._request
        if not request.order:
            return ""
        item, descending = request.order[0]
        key = "that figure" if request.quantities == [item] else self.item(item)
        end = "highest" if descending else "lowest"
        if request.keeps_ties:
            return f"; only the {end} by {key}, with any that tie"
        if request.limit:
            return f"; the {request.limit} {end} by {key}, with ties broken by the other columns"
        return f"; {'ranked' if request.ranked else 'sorted'} by {key}, {end} first"

    def _group(self, group: Label) -> str:
        if isinstance(group, Entity):
            words = " ".join(thing_words(group, self._schema))
            return words + ("" if group.table.lower().startswith(words) else f" ({group.table})")
        return self.item(group)

    def _date(self, field: Field | None) -> str:
        if field:
            return self.item(field)
        if self._request.is_governed:
            return "the metric's date"
        dated = [table for table in dict.fromkeys(self._tables) if self._schema.is_dated(table)]
        return (
            listing(list(dict.fromkeys(self.item(self._schema.time_of(table)) for table in dated)))
            or "the date"
        )

    def item(self, item: Item) -> str:
        match item:
            case Field(table, column, via):
                return f"{table}.{column}" + (f" (through {via.columns[0]})" if via else "")
            case Entity(table, via):
                words = " ".join(plural(thing_words(item, self._schema)))
                source = f"{table}, through {via.columns[0]}" if via else table
                return f"the {words}" + ("" if words.startswith(source.lower()) else f" ({source})")
            case Grain(unit, field):
                return f"{unit} of {self._date(field)}"
            case Measure(function, target, only):
                text = f"the {_FUNCTIONS[function]} {self.item(target).removeprefix('the ')}"
                return text + (f" (where {' and '.join(map(self.condition, only))})" if only else "")
            case Governed(name):
                metric = self._schema.metrics[name]
                return f"the metric {metric.label or name}"
            case Ratio(numerator, denominator):
                return f"{self.item(numerator)} divided by {self.item(denominator)}"
            case Share(whole, part):
                which = f"for which {' and '.join(map(self.condition, part))}" if part else "that falls to it"
                return f"the share of {self.item(whole)} {which}"

    def condition(self, condition: Condition) -> str:
        match condition:
            case Is(field, values, negated):
                texts = [f"'{value}'" if isinstance(value, str) else str(value).lower() for value in values]
                denial = f"is missing or anything but {listing(texts, 'or')}"
                return f"{self.item(field)} {denial if negated else 'is ' + listing(texts, 'or')}"
            case Compare(operand, operator, number):
                bound = "its average over all rows" if number is None else f"{number:f}"
                return f"{self.item(operand)} is {_OPERATORS[operator]} {bound}"
            case Like(field, place, text, negated):
                return f"{'it is not so that ' * negated}{self.item(field)} {place} '{text}' in any case"
            case Missing(field, negated):
                return f"{self.item(field)} is {'present' if negated else 'missing'}"
            case During(periods, field):
                return f"{self._date(field)} is {listing([period.words for period in periods], 'or')}"
            case Either(options):
                return "either " + " or ".join(map(self.condition, options))
            case Related(owner, entity, conditions, negated, tests, table):
                where = f" (where {' and '.join(map(self.condition, conditions))})" if conditions else ""
                where = f" through {table}" * (table not in (owner.table, entity.table)) + where
                thing = " ".join(thing_words(owner, self._schema))
                if tests:
                    return f"{' and '.join(map(self.condition, tests))} for the {thing}{where}"
                return f"the {thing} has {'no' if negated else 'a'} row in {entity.table}{where}"
