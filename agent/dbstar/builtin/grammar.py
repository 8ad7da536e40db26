"""The English that the planner understands. A question is a head followed by clauses, each giving parts."""

from __future__ import annotations

from dataclasses import replace
from decimal import Decimal
from functools import cache
from typing import Any

from dbstar.builtin.chart import Grammar
from dbstar.builtin.meaning import (
    About,
    By,
    Compare,
    Condition,
    During,
    Either,
    Entity,
    Field,
    Function,
    Governed,
    Grain,
    Is,
    Like,
    Measure,
    Missing,
    Overall,
    Part,
    Rank,
    Ratio,
    Share,
    Show,
    Sort,
    Top,
)
from dbstar.builtin.periods import add_period_rules

Parts = tuple[Part, ...]
Tests = tuple[tuple[str, Decimal | None], ...]

_BE = "is|are|was|were"
_HAVE = "has|have|had|having|with|contain|contains"
# Verbs that only say that two things are related. One that could name a state (sold, paid) isn't here.
_RELATE = "placed|place|made|make|belong_to|belongs_to|belonging_to|come_from|comes_from|came_from"
_EXIST = "listed|recorded|located|based|exist|occurred|occur|happened|live|lives|living"
_NUMBER_OF = "number_of|numbers_of|count_of|total_number_of|total_count_of|#_of"
_DISTINCT = "distinct|different|unique"
_AND = ",|and|,_and|as_well_as|along_with|,_along_with|together_with"
_OPPOSITES = {"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}

KEY = "<key>"
"""Stands for an entity's key column, and the next for its date, until the schema is seen."""
TIME = "<time>"


@cache
def english() -> Grammar:
    grammar = Grammar()
    for add_rules in (add_period_rules, _names, _conditions, _quantities, _clauses, _questions):
        add_rules(grammar)
    return grammar


def _names(g: Grammar) -> None:
    g.add("column", "<field>")

    @g.rule("column", "<table> 's? <field>")
    def qualified(entity: Entity, field: Field) -> Field | None:
        return replace(field, via=entity.via, qualified=True) if entity.table == field.table else None

    # Things, with what is said before their name: (entity, conditions).
    g.add("adjective", "<value>", lambda value: (value,))
    g.add("adjective", "<value> <or_value> <or_value>*", lambda a, b, more: _tupled(_merged(a, b + more)))
    g.add("adjective", "<flag>", lambda flag: (flag,))
    g.add("adjective", "<named_value>", lambda value: (value,))
    g.add("adjective", "non <value>", lambda value: (replace(value, negated=True),))
    g.add("things", "<adjective>* <table> records|rows?", lambda conditions, entity: (entity, conditions))


def _conditions(g: Grammar) -> None:
    g.constants(
        "operator",
        {
            "over|above|exceeding|exceeds|>|more_than|greater_than|higher_than|larger_than|bigger_than": ">",
            "under|below|<|less_than|fewer_than|lower_than|smaller_than": "<",
            "at_least|>=|no_less_than|no_fewer_than|greater_than_or_equal_to": ">=",
            "at_most|<=|no_more_than|up_to|less_than_or_equal_to": "<=",
            "exactly|=|equal_to|equals": "=",
            "!=|<>|other_than": "<>",
        },
    )
    g.constants("or_more", {"or_more|or_above|or_higher|or_older|or_greater": ">="})
    g.constants("or_more", {"or_less|or_fewer|or_below|or_lower|or_younger": "<="})
    g.add("test", "<operator> <number>", lambda operator, number: ((operator, number),))
    g.add("test", "<number> <or_more>", lambda number, operator: ((operator, number),))
    g.add("test", "between <number> and <number>", lambda a, b: ((">=", min(a, b)), ("<=", max(a, b))))
    g.add("tests", "<test>")
    g.add("tests", "<test> and|but <test>", lambda one, other: one + other)
    g.add("tests", "<number>", lambda number: (("=", number),))
    g.add("tests", "<operator> average", lambda operator: ((operator, None),))
    g.constants("is", {f"{_BE}|of|=|as|:": False, f"{_BE}? not": True})

    @g.rule("fact", "<column> <is>? <tests>", "<quantity> <is>? <tests>")
    def compared(operand: Any, negated: bool | None, tests: Tests) -> Parts | None:
        if negated and len(tests) > 1:
            return None
        return tuple(Compare(operand, _OPPOSITES[op] if negated else op, number) for op, number in tests)

    g.add("fact", "<tests> <column>", lambda tests, field: compared(field, False, tests))
    g.add("fact", "<tests> in <metric>", lambda tests, metric: compared(metric, False, tests))
    g.add("fact", "<aged> <tests>", lambda age, tests: compared(age.key, False, tests))
    g.add(
        "fact",
        "<column> <is>? <operator> average <column>",
        lambda field, no, op, same: compared(field, no, ((op, None),)) if field == same else None,
    )
    g.add("fact", "<operator> <column> <number>", lambda op, field, number: (Compare(field, op, number),))
    g.add("bound", "<number> years_old?", lambda number: (number,))
    g.constants("bound", {"average": (None,)})
    g.add(
        "fact",
        "<comparative> than <bound>",
        lambda rank, bound: (Compare(rank.key, ">" if rank.descending else "<", bound[0]),),
    )
    g.add(
        "fact",
        f"<column> {_BE}|of? either? <number> or <number>",
        lambda field, a, b: (Either((Compare(field, "=", a), Compare(field, "=", b))),),
    )

    g.add("any_value", "<value>")
    g.add("any_value", "<weak_value>")
    g.add("or_value", ",|or|,_or in|from? <value>", lambda value: (value,))
    g.add("and_value", ",|and|,_and <value>", lambda value: (value,))
    g.add("values", "either? <value> <or_value>*", _merged)
    g.add("listed_values", "either? <any_value> <or_value>*", _merged)
    g.add("named_value", "<column> <is>? named|called|in? <listed_values>", _named)
    g.add("named_value", "<values> <column>", lambda value, field: _named(field, False, value))
    g.add("named_value", "<values> <table>", lambda value, entity: _of_entity(entity, value))
    g.add("named_value", "<table> named|called|of? <values>", _of_entity)
    for name in ("values", "named_value", "flag"):
        g.add("fact", f"<{name}>", lambda value: (value,))
    g.add("fact", "named|called|titled <values>", lambda value: (replace(value, named=True),))
    g.add(
        "fact",
        "<table> #|number? <count>",
        lambda e, n: (Compare(Field(e.table, KEY, e.via), "=", Decimal(n)),),
    )

    g.constants(
        "place",
        {
            "contains|contain|containing|includes": "contains",
            "starts_with|start_with|starting_with|begins_with|beginning_with": "starts with",
            "ends_with|end_with|ending_with|ends_in|ending_in": "ends with",
        },
    )
    g.add("fact", "<column> that? <place> substring|letter|text? <quoted>", lambda *found: (Like(*found),))
    g.add("fact", "<column> <is> null|missing", lambda field, negated: (Missing(field, negated),))
    g.add("fact", "no|without|missing <column>", lambda field: (Missing(field),))

    g.add("fact", "<periods>", lambda periods: (During(periods),))
    for pattern in ("<event> <periods>", f"<column> {_BE}? <periods>"):
        g.add("fact", pattern, lambda field, periods: (During(periods, field),))
    g.add("fact", "<periods> by|using <column>", lambda periods, field: (During(periods, field),))

    g.add("condition", "<fact>")
    g.add("condition", "either? <fact> or <link>* <fact>", _either)
    g.add("condition", f"but? not|never <link>* {_BE}? <fact>", lambda _, facts: _negated(facts))
    for pattern in ("<fact>", "<and_values>"):
        g.add("condition", f"excluding|except|except_for|other_than|outside|outside_of {pattern}", _negated)
    g.add("and_values", "<value> <and_value>*", lambda first, rest: _tupled(_merged(first, rest)))


def _quantities(g: Grammar) -> None:
    g.constants("function", {"total|sum|sum_of|combined|sum_total": "sum", "average|mean|avg": "avg"})
    g.constants("function", {"median": "median"})
    g.constants("function", {"maximum|max|highest|largest|greatest|biggest|latest|most_recent": "max"})
    g.constants("function", {"minimum|min|lowest|smallest|earliest": "min"})
    g.add("counted", f"all? {_DISTINCT}? <things>", lambda things: Measure("count", *things))
    g.add("counted", "<column>", lambda field: Measure("count", field))
    g.add("counted", f"{_DISTINCT} <column>", lambda field: Measure("distinct", field))
    g.add("measure", f"{_NUMBER_OF} <counted>")
    g.add("measure", "total? <things> count|counts", lambda things: Measure("count", *things))
    g.add("measure", "total <things>", lambda things: Measure("count", *things) if things[0].plural else None)
    g.add("measure", "<function> of? <adjective>* <column>", lambda fn, only, field: Measure(fn, field, only))
    g.add("measure", "total|overall? <metric>")
    g.add("operand", "<measure>")
    g.add("operand", "<things>", lambda things: Measure("count", *things) if things[0].plural else None)
    g.add("operand", "<column>", lambda field: Measure("sum", field))
    g.add("quantity", "<measure>")
    g.add("quantity", "ratio_of <operand> to <operand>", Ratio)
    g.add("quantity", "<operand> divided_by|relative_to|/|as_a_share_of|as_a_percentage_of <operand>", Ratio)
    g.add("key", "<quantity>")
    g.add("key", "<column>")

    g.constants("grain", {"daily": "day", "weekly": "week", "monthly": "month", "quarterly": "quarter"})
    g.constants("grain", {"yearly|annual|annually": "year"})
    g.add("group", "<column>")
    g.add("group", "<table>")
    g.add("group", "<unit>", Grain)
    g.add("group", "<unit> of <column>", Grain)
    g.add("group", "<event> <unit>", lambda field, unit: Grain(unit, field))

    g.add("item", "<key>", lambda key: (Show(key),))
    g.add("item", f"{_DISTINCT} <column>", lambda field: ("distinct", Show(field)))
    g.add("item", f"{_DISTINCT}? <things>", lambda things: _shown(things))
    g.add("item", "<unit>", lambda unit: (Show(Grain(unit)),))
    g.add("item", "<things> 's <column>", lambda things, field: (Show(field), *_about(things, owns=True)))
    g.add("item", "<value> 's <column>", lambda value, field: (Show(field), value))
    g.add("item", "<grain> <key>", lambda unit, key: (By(Grain(unit)), Show(key)))
    g.add("item", "<grain> <operand>", lambda unit, m: (By(Grain(unit)), Show(m)) if _counts(m) else None)
    g.add("item", "<adjective> <metric>", lambda only, metric: (Show(metric), *only))
    g.add(
        "item",
        "<adjective> <column>",
        lambda only, field: (Show(field), *only) if only[0].field != field else None,
    )
    g.add("and_function", f"{_AND} <function>", lambda function: (function,))
    g.add(
        "item",
        "<function> <and_function> <and_function>* of? <column>",
        lambda one, two, more, field: tuple(Show(Measure(fn, field)) for fn in (one, *two, *more)),
    )
    g.add(
        "item",
        "<function> <column> and <column>",
        lambda fn, one, other: (Show(Measure(fn, one)), Show(Measure(fn, other))),
    )
    g.add("item", "<function> <measure> per <group>", _overall)
    g.add(
        "item",
        "<function> <operand> per <group>",
        lambda f, m, by: _overall(f, m, by) if _counts(m) else None,
    )
    g.add(
        "item", "<function> <grain> <operand>", lambda fn, unit, measure: _overall(fn, measure, Grain(unit))
    )
    g.add(
        "item",
        "share|percentage|percent|proportion|fraction|% of all|total? <operand>",
        lambda whole: (Show(Share(whole)),) if isinstance(whole, Measure) else None,
    )

    g.constants("most", {"most|highest|largest|greatest|biggest|maximum|max|top": True})
    g.constants("most", {"least|fewest|lowest|smallest|minimum|min": False})
    g.constants("recent", {"latest|newest|most_recent": True, "earliest": False})
    g.add("best", "<superlative>")
    g.add("best", "<most> <expensive>", lambda most, price: Rank(price.key, most))
    g.constants("end", {"top|highest|largest|biggest": True, "bottom|lowest|smallest": False})
    g.add("top", "<end> <count>?", lambda descending, count: Top(count, descending))
    g.add("top", "<count> <end>", Top)
    g.add("top", "<count>", Top)
    g.add("item", "<top> <things>", lambda top, things: (top, *_shown(things)))
    g.add("item", "<top> <group>", lambda top, group: (top, Show(group)))
    g.add("item", "top? <count>? <best> <things>", lambda n, rank, things: (Top(n), *_shown(things), rank))
    g.add(
        "item",
        "<count>? <recent> <things>",
        lambda n, last, things: (Top(n), *_shown(things), Rank(Field(things[0].table, TIME), last)),
    )
    g.add(
        "item",
        "top? <count>? <most> common|frequent <column>",
        lambda n, most, field: (Top(n), Show(field), Rank(Measure("count", Entity(field.table)), most)),
    )


def _clauses(g: Grammar) -> None:
    g.constants("link", {"that|which|who|whose|where|in|of|from|for|at|on|among|across|within": ()})
    g.constants("link", {_HAVE: (), _RELATE: (), _EXIST: (), "placed_by|made_by": ()})
    g.constants("filler", {f"{_BE}|has|have|had|been": ("verb",), "and|but": ("and",), ",": ()})
    g.constants("filler", {"do|does|did|there|we|they|in_total|overall|altogether|in_all|ever": ()})
    g.constants("filler", {"in database|data|table|dataset": (), _RELATE: ("verb",)})
    g.add("clause", "<link>")
    g.add("clause", "<filler>")
    g.add("clause", "<condition>")
    g.add("clause", "by|to <values>", lambda value: (value,))
    g.add("clause", "by <named_value>", lambda value: (value,))
    g.add("clause", "<link> any|some? <things>", lambda _, things: _about(things))
    g.add("clause", "among|across all <things>", _about)
    g.add("clause", "of|for all? <things>", lambda things: _about(things, owns=True))
    g.add("clause", "of <item>", _owner_ranked)
    for pattern in ("no|without|without_any|zero <things>", f"not|never {_HAVE}|{_RELATE}|in any? <things>"):
        g.add("clause", pattern, lambda things: _about(things, negated=True))
    g.add(
        "clause",
        f"{_HAVE}|{_RELATE}|in <tests> <counted>",
        lambda tests, count: tuple(Compare(count, op, number) for op, number in tests),
    )

    g.add("and_group", f"{_AND} by|per? <group>", lambda group: (group,))
    g.constants("by", {"by|grouped_by|broken_down_by|split_by": "by", "per": "per"})
    g.constants("by", {"for|in|of|from|by|at|on|with|across|does|did|do? each|every": "each"})
    g.constants("by", {"for|in|of|from|by|across different": "each"})
    g.add(
        "clause",
        "<by> <group> <and_group>*",
        lambda word, one, more: tuple(By(x, word) for x in (one, *more)),
    )
    g.add("clause", "by <quantity>", lambda quantity: (By(quantity),))
    g.add("clause", "<grain>", lambda unit: (By(Grain(unit)),))

    g.add("ranking", "<most> <key>", lambda most, key: (Rank(key, most),))
    g.add(
        "ranking", "<most> <counted>", lambda most, count: (Rank(count, most),) if count.of.plural else None
    )
    g.add("ranking", "<recent> <column>", lambda last, field: (Rank(field, last),))
    g.add("clause", f"{_HAVE}|{_RELATE}|by|in top? <count>? <ranking>", lambda n, rank: (Top(n), *rank))
    g.add("clause", f"{_BE} <best>", lambda rank: (rank,))

    g.constants("direction", {"ascending|asc|increasing|alphabetical|alphabetically|lexicographical": False})
    g.constants("direction", {"descending|desc|decreasing": True})
    g.constants("direction", {"reverse|reversed|descending alphabetical|lexicographical": True})
    g.constants("direction", {"ascending alphabetical": False})
    g.constants("direction", {"from? highest|largest|most|high to lowest|smallest|least|low": True})
    g.constants("direction", {"from? lowest|smallest|least|low to highest|largest|most|high": False})
    g.constants("direction", {"highest|largest first": True, "lowest|smallest first": False})
    g.add("way", ",? in? <direction> order?")
    sort = "sorted|ordered|sort|order"
    g.add("clause", f"{sort} them? by their? <key> <way>?", lambda key, way: (Sort(key, way),))
    g.add("clause", f"{sort} by <direction> <key>", lambda way, key: (Sort(key, way),))
    g.add("clause", "by <key> <way>", lambda key, way: (Sort(key, way),))
    g.add("clause", "ranked_by <key>", lambda key: (Top(None, True), By(key)))
    g.add("clause", f"{sort}? in <direction> order of|by their? <key>", lambda way, key: (Sort(key, way),))
    g.add("clause", f"{sort}? in? <direction> order?", lambda way: (Sort(None, way),))


def _questions(g: Grammar) -> None:
    g.constants("ask", {"can_you|could_you? show|give|tell|get|find|return|display me|us?": ()})
    g.constants("ask", {"calculate|compute|report|provide": (), "list|list_of": ("list",)})
    g.constants("ask", {f"what|which|who {_BE}|'s?": (), "which_of|in_which|how_much|how_much_is": ()})
    g.add("and_item", f"{_AND} their|its|corresponding? <item>")
    g.add("and_item", f"{_AND} how_many <counted>", lambda count: (Show(count),))
    g.add("head", "<ask>? all|all_of? <item> <and_item>*", lambda ask, one, more: (*(ask or ()), *one, *more))
    g.add("head", "how_many|count <counted>", lambda count: (Show(count),))
    g.add("head", f"count {_NUMBER_OF} <counted>", lambda count: (Show(count),))
    g.add("head", "how_many <metric>", lambda metric: (Show(metric),))
    g.add("head", "<things> <by> <group>", _count_by)
    g.add("head", "rank <item>", lambda item: (Top(None, True), *item))
    g.add("front", "for|in? each|every <group> ,?", lambda group: (By(group, "each"),))
    g.add("front", "in|for|during? <condition> ,")
    g.add("more", "and|,_and <quantity>", lambda quantity: (Show(quantity),))
    g.add("more", ",? and how_many <counted>", lambda count: (Show(count),))
    g.add("tail", "<clause>")
    g.add("tail", "<more>")
    g.add("stop", "?|.|!|;", lambda: ())
    g.add("again", "<stop> <ask> both|their|its? <item> <and_item>*", lambda _, __, a, b: ("instead", *a, *b))

    @g.rule("question", "<front>? <head> <tail>* <again>? <stop>* please?")
    def question(
        front: Parts | None, head: Parts, tail: Parts, again: Parts | None, _: Parts
    ) -> Parts | None:
        return (*head, *tail, *(front or ()), *(again or ()))


def _tupled(condition: Condition | None) -> Parts | None:
    return (condition,) if condition else None


def _counts(measure: Measure | Governed) -> bool:
    return isinstance(measure, Measure) and isinstance(measure.of, Entity)


def _merged(first: Is, rest: tuple[Is, ...]) -> Is | None:
    if any(value.field != first.field for value in rest):
        return None
    return replace(first, values=tuple(dict.fromkeys(v for value in (first, *rest) for v in value.values)))


def _named(field: Field, negated: bool | None, value: Is) -> Is | None:
    if (field.table, field.column) != (value.field.table, value.field.column):
        return None
    return Is(field, value.values, bool(negated), named=True)


def _of_entity(entity: Entity, value: Is) -> Is | None:
    """`The thing Alpha`. A plural (`Alpha things`) is a mention of things instead."""
    if entity.table != value.field.table or entity.plural:
        return None
    return Is(replace(value.field, via=entity.via, qualified=True), value.values, named=True)


def _either(one: tuple[Condition, ...], _: Parts, other: tuple[Condition, ...]) -> Parts | None:
    if len(one) > 1 or len(other) > 1 or any(getattr(fact, "negated", False) for fact in one):
        return None
    if isinstance(one[0], Is) and isinstance(other[0], Is) and (merged := _merged(one[0], (other[0],))):
        return (merged,)
    return None if isinstance(one[0], During) and isinstance(other[0], During) else (Either(one + other),)


def _negated(facts: Parts) -> Parts | None:
    match facts:
        case (Is() | Like() | Missing() as fact,):
            return (replace(fact, negated=not fact.negated),)
        case (Compare(operand, operator, number),):
            return (Compare(operand, _OPPOSITES[operator], number),)
    return None


def _shown(things: tuple[Entity, Parts]) -> Parts:
    return (Show(things[0]), *things[1])


def _about(things: tuple[Entity, Parts], owns: bool = False, negated: bool = False) -> Parts:
    return (About(things[0], owns, negated), *things[1])


def _owner_ranked(item: Parts) -> Parts | None:
    """`... of the 3 oldest things`."""
    shown = [part.item for part in item if isinstance(part, Show)]
    if not isinstance(item[0], Top) or not isinstance(shown[0], Entity):
        return None
    return tuple(About(shown[0], owns=True) if isinstance(part, Show) else part for part in item)


def _overall(function: Function, measure: Measure | Governed, group: Any) -> Parts | None:
    return None if function == "sum" else (Overall(function), Show(measure), By(group, "each"))


def _count_by(things: tuple[Entity, tuple[Condition, ...]], word: Any, group: Any) -> Parts | None:
    """`Things per month`, with no verb at all, asks how many."""
    return (Show(Measure("count", *things)), By(group, word)) if things[0].plural else None
