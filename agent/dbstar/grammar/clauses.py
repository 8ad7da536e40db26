"""The grammar of what may follow the thing asked for: conditions, groupings, rankings and sorts."""

from __future__ import annotations

from decimal import Decimal

from dbstar.grammar.chart import Grammar
from dbstar.grammar.conditions import BE
from dbstar.grammar.items import AND, Parts, about
from dbstar.grammar.meaning import (
    About,
    By,
    ByValue,
    Dated,
    Rank,
    Show,
    Sort,
    Top,
)
from dbstar.spec.terms import (
    Compare,
    Entity,
    Field,
    Grain,
    Measure,
    Missing,
)

# Verbs that say only that two things are related. One that could name a state (sold, paid) isn't here.
_RELATE = (
    "has|have|had|placed|place|made|make|generated|contain|contains|belong_to|belongs_to|come_from|comes_from"
    "|use|uses|get|got|take|took"
)
# These name a state unless an object follows.
_TRANSITIVE = "used|receive|received"
_EXIST = "listed|recorded|located|based|exist|live_in|lives_in|living_in"
_SORT = "sorted|ordered|sort|order"


def add_clause_rules(g: Grammar) -> None:
    g.constants("has", {_RELATE: ("verb",), "with|having": ()})
    g.constants("takes", {_TRANSITIVE: ("verb",)})
    g.add("takes", "<has>")
    g.add("has", "<verb>", lambda verb: ("verb", verb))
    g.constants(
        "preposition",
        {
            "that|which|who|where|in|from|at|on|via|out_of|placed_by|made_by": (),
            "within each|every!": (),
            "through <span>!": (),
        },
    )
    g.constants("preposition", {"work|works|working in|at|for": ()})
    g.constants("link", {"whose|of|for|among|across": (), _EXIST: (), "occurred|occur|happened": ("verb",)})
    g.add("link", "<has>")
    g.add("link", "<preposition>")
    g.constants("clause", {f"{BE}|been": ("verb",), "and": ("and",), ",": ()})
    # "Every region but North" leaves it out.
    g.constants("clause", {"but <values>!": ("and",)})
    g.constants(
        "clause", {"do|does|did|there|we|they|in_total|overall|altogether|in_all|ever|in_aggregate": ()}
    )
    g.constants("clause", {"in database|data|table|dataset": ()})
    g.add("clause", "<link>")
    g.add("clause", "spent <by>!", lambda: ())
    g.add("clause", "<deed>", lambda entity: ("verb", About(entity, had=True)))
    g.constants(
        "often", {"more_than_once|multiple_times": (">", Decimal(1)), "at_least_twice": (">=", Decimal(2))}
    )
    g.constants(
        "often", {"only_once|exactly_once|just_once": ("=", Decimal(1)), "at_least_once": (">=", Decimal(1))}
    )
    g.constants("often", {"exactly|only|just|precisely twice": ("=", Decimal(2))})
    g.add("often", "<test> times", lambda tests: None if tests[1:] else tests[0])
    g.add("clause", "<deed> <often>", lambda entity, test: ("verb", Compare(Measure("count", entity), *test)))
    g.add("clause", "<condition>")
    g.add("clause", "counting_only <link>* <condition>", lambda _, conditions: ("whole", *conditions))
    g.add("clause", "to|using <values>", lambda value: (value,))
    g.add("clause", "by <values>", lambda value: (ByValue(value),))
    g.add("clause", "by <named_value>", lambda value: (value,))

    g.add("clause", "<takes> any|some? <things>", lambda verb, things: (*verb, *about(things, had=True)))
    g.add(
        "clause",
        "<preposition> any|some|single|any_single|any_one? <things>",
        lambda _, things: about(things),
    )
    g.add("clause", "of|for|among|across all|their|its? <things>", lambda things: about(things, owns=True))
    g.add("clause", "of <leaders>", _as_owner)
    g.add("clause", "no|without|without_any single? <things>", lambda things: about(things, negated=True))
    g.add(
        "clause",
        "not|never <takes> <takes>? any? <things>",
        lambda verb, _, t: (*verb, *about(t, negated=True)),
    )
    g.add("clause", "not single <things>", lambda things: about(things, negated=True))
    g.add("clause", "not|never been? <deed>", lambda entity: (About(entity, negated=True),))
    g.add("clause", "has|have|had|use|used <column> <any_value>!", lambda field: _has_some(field, True))
    g.add("clause", "not has|have|use <column> <any_value>!", lambda field: _has_some(field, False))
    g.add("clause", "not|never in|on any? <things>", lambda things: about(things, negated=True))

    @g.rule("clause", "<takes> <tests> <counted>")
    def how_many(verb: Parts, tests: tuple[tuple[str, None], ...], count: Measure) -> Parts:
        return (*verb, *(Compare(count, operator, number) for operator, number in tests))

    g.constants(
        "by",
        {
            "by|grouped_by|broken_down_by|breaks_down_by|break_down_by|split_by|down_by|out_by"
            "|broken_out_by|breakdown_by"
            "|segmented_by|split_out_by": "by",
            "per": "per",
        },
    )
    # "In every" is left out: it says that something holds of them all.
    g.constants("by", {"for|in|of|from|by|at|on|with|to|through|via|under|across|does|did|do? each": "each"})
    g.constants("by", {"for|of every": "each", "for|in|from|by|across all? different": "each"})
    g.constants("by", {"within|inside each|every": "within"})
    g.add(
        "clause",
        "across|within <group>",
        lambda group: (
            (By(group, "across"),)
            if getattr(group, "plural", False) and not isinstance(group, Entity)
            else None
        ),
    )
    g.add(
        "clause",
        "within its|their own? <group>",
        lambda group: (By(group, "within"),) if not isinstance(group, Grain) else None,
    )
    g.add("clause", "<unit> by <unit>", lambda unit, same: (By(Grain(unit)),) if unit == same else None)
    g.add("clause", "on <grain> basis", lambda unit: (By(Grain(unit)),))
    g.add("and_group", f"{AND} by|per? <group>", lambda group: (group,))
    g.add(
        "clause",
        "<by> <group> <and_group>* <any_value>!",
        lambda by, one, more: tuple(By(x, by) for x in (one, *more)),
    )
    g.add("clause", "by <quantity>", lambda quantity: (By(quantity),))
    g.add("clause", "<event> <by> <period>", lambda field, by, grain: (Dated(field), By(grain, by)))
    g.add("clause", "<grain>", lambda unit: (By(Grain(unit)),))


def add_ranking_rules(g: Grammar) -> None:
    g.constants("how_often", {"most": True, "fewest|least": False})
    g.add("ranking", "<most> <key>", lambda most, key: Rank(key, most))
    g.add("ranking", "<most> <plural>", lambda most, count: Rank(count, most))
    g.add("ranking", "<how_often> <counted>", lambda most, n: Rank(n, most) if n.of.plural else None)
    g.add("ranking", "<recent> <time_column>", lambda last, field: Rank(field, last))
    g.add(
        "clause", "<takes> top? <count>? <ranking>", lambda verb, count, rank: (*verb[1:], Top(count), rank)
    )
    g.add("clause", "on <operand> <any_value>!", lambda key: (By(key, "on"),))
    g.add("clause", "do|did most_of <counted> <verb>?", lambda count, _: (Rank(count, True),))
    g.add("clause", "by <ranking>", lambda rank: (rank,))
    g.add("clause", "<amount_verb> <how_often>", lambda field, most: (Rank(Measure("sum", field), most),))
    g.add("clause", "<takes> <how_often> in <key>", lambda verb, most, key: (*verb[1:], Rank(key, most)))
    g.add("clause", "in_terms_of|based_on|measured_by|according_to <operand>", lambda key: (By(key),))
    g.add(
        "clause",
        "by <adjective> <adjective>* <column>",
        lambda one, more, field: (By(Measure("sum", field, one + more, implied=True)),),
    )
    g.add("clause", f"whose <key> {BE} <most>", lambda key, most: (Rank(key, most),))
    g.add("clause", f"{BE} <best>", lambda rank: (rank,))
    g.add("clause", "ranked_by <key>", lambda key: (Top(None, True), By(key)))

    more, less = "highest|largest|most|high", "lowest|smallest|least|low"
    g.constants(
        "direction",
        {
            "ascending|asc|increasing|alphabetically": False,
            "ascending? alphabetical|lexicographical": False,
            "descending|desc|decreasing": True,
            "reverse|reversed|descending alphabetical|lexicographical": True,
            f"from? {more} to {less}": True,
            f"from? {less} to {more}": False,
            f"{more} first": True,
            f"{less} first": False,
        },
    )
    g.add("way", ",? in? <direction> order?")
    g.add("sort", "by their? <key> <way>?", Sort)
    g.add("sort", "by <direction> <key>", lambda way, key: Sort(key, way))
    g.add("sort", "in <direction> order of|by their? <key>", lambda way, key: Sort(key, way))
    g.add("clause", f"{_SORT} them? <sort>", lambda sort: (sort,))
    g.add("clause", "<sort>", lambda sort: None if sort.descending is None else (sort,))
    g.add("clause", f"{_SORT}? in? <direction> order?", lambda way: (Sort(None, way),))


def _has_some(field: Field, has: bool) -> Parts:
    return "verb", Missing(field, negated=has, or_nil=True)


def _as_owner(leaders: Parts) -> Parts:
    """`... of the 3 oldest things`."""
    return tuple(
        About(part.item, owns=True) if isinstance(part, Show) and isinstance(part.item, Entity) else part
        for part in leaders
    )
