"""The English that the planner understands. A question is a head and then clauses, each giving parts."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

from dbstar.core.calendar import UNITS
from dbstar.grammar.chart import Grammar
from dbstar.grammar.conditions import BE, Facts, add_condition_rules
from dbstar.grammar.meaning import START, TIME, About, By, Dated, Overall, Part, Rank, Show, Sort, Top
from dbstar.grammar.periods import add_period_rules
from dbstar.spec.terms import (
    Compare,
    Entity,
    Field,
    Function,
    Governed,
    Grain,
    Label,
    Measure,
    Missing,
    Quantity,
    Ratio,
    Share,
)
from dbstar_profiling.words import split_name

Parts = tuple[Part, ...]
Things = tuple[Entity, Facts]

# Verbs that say only that two things are related. One that could name a state (sold, paid) isn't here.
_RELATE = (
    "has|have|had|placed|place|made|make|generated|contain|contains|belong_to|belongs_to|come_from|comes_from"
    "|use|uses|get|got|take|took"
)
# These name a state unless an object follows.
_TRANSITIVE = "used|receive|received"
_EXIST = "listed|recorded|located|based|exist|occurred|occur|happened|live|lives|living"
_NUMBER_OF = "number_of|numbers_of|count_of|total_number_of|total_count_of|#_of"
_PREPOSITIONS = (["to"], ["by"], ["from"], ["in"], ["on"], ["at"], ["for"], ["with"], ["via"])
_SHARE = "share|percentage|percent|proportion|fraction|%"
_DISTINCT = "distinct|different|unique"
_AND = ",|and|,_and|as_well_as|along_with|,_along_with|together_with"
_SORT = "sorted|ordered|sort|order"


@cache
def english() -> Grammar:
    grammar = Grammar()
    for add_rules in (
        add_period_rules,
        add_condition_rules,
        _quantities,
        _items,
        _clauses,
        _rankings,
        _questions,
    ):
        add_rules(grammar)
    return grammar


def _quantities(g: Grammar) -> None:
    g.constants("function", {"total|sum|combined|sum_total": "sum", "average|mean|avg": "avg"})
    g.constants("function", {"median": "median", "maximum|max|highest|largest|greatest|biggest": "max"})
    g.constants("function", {"minimum|min|lowest|smallest": "min"})
    g.constants("recent", {"latest|newest|most_recent": True, "earliest": False})
    g.add("counted", "all|total? <things>", lambda things: Measure("count", *things))
    g.add("counted", f"{_DISTINCT} <things>", lambda things: Measure("distinct", *things))
    g.add("counted", "<column>", _counted_column)
    g.add("counted", f"{_DISTINCT} <column>", lambda field: Measure("distinct", field))
    g.add("plural", "<things>", lambda t: Measure("count", t[0], t[1], implied=True) if t[0].plural else None)
    g.add("measure", f"{_NUMBER_OF} <counted>")
    g.add("measure", "total? <things> count|counts", lambda things: Measure("count", *things))
    g.add("measure", f"{_DISTINCT} <things> count", lambda things: Measure("distinct", *things))
    g.add("measure", "total <plural>")
    g.add("measure", "<function> of? <adjective>* <column>", lambda f, only, of: Measure(f, of, only))
    g.add("measure", "<superlative> <column>", _extreme)
    g.add("measure", "<recent> <time_column>", lambda last, field: Measure("max" if last else "min", field))
    g.add("measure", "total|overall? <metric>")
    g.add("operand", "<measure>")
    g.add("operand", "<plural>")
    g.add("operand", "<column>", lambda field: Measure("sum", field, implied=True))
    g.add("quantity", "<measure>")
    g.add("quantity", "ratio_of <operand> to <operand>", Ratio)
    g.add("quantity", "<operand> divided_by|relative_to|/ <operand>", Ratio)
    g.add("quantity", f"<operand> as {_SHARE} of <operand>", lambda a, b: Ratio(a, b, as_percentage=True))
    g.add("key", "<quantity>")
    g.add("key", "<column>")

    g.constants("grain", {"daily": "day", "weekly": "week", "monthly": "month", "quarterly": "quarter"})
    g.constants("grain", {"yearly|annual|annually": "year"})
    g.constants("period", {f"calendar? {unit}": Grain(unit) for unit in UNITS})
    g.constants("period", {f"{unit}s": Grain(unit, plural=True) for unit in UNITS})
    for name in ("column", "table", "period"):
        g.add("group", f"<{name}>")
    g.add("group", "<period> of <time_column>", lambda grain, field: replace(grain, field=field))
    g.add("group", "<event> <period>", lambda field, grain: replace(grain, field=field))
    g.add("group", "<event_noun> <period>", lambda field, grain: replace(grain, field=field))


def _items(g: Grammar) -> None:
    """What a question can ask for."""
    g.add("item", "<key>", lambda key: (Show(key),))
    g.add("item", f"{_DISTINCT} <column>", lambda field: ("distinct", Show(field)))
    g.add("item", f"{_DISTINCT}? <things>", _shown)
    g.add("item", "<elided> and <field>", lambda a, b: (Show(a), Show(b)) if a.table == b.table else None)
    g.add("item", "<period>", lambda grain: (Show(grain),))
    g.add("item", "<value> 's <column>", lambda value, field: (Show(field), value))
    g.add("item", "<grain> <key> trend?", lambda unit, key: (By(Grain(unit)), Show(key)))
    g.add("item", "<grain> <plural> trend?", lambda unit, count: (By(Grain(unit)), Show(count)))
    g.add("item", "total? <adjective> <metric>", lambda only, metric: (Show(metric), *only))
    g.add("item", "<value> <column>", lambda is_, field: (Show(field), is_) if is_.field != field else None)
    g.add(
        "item", "total <grain> <column>", lambda unit, field: (By(Grain(unit)), Show(Measure("sum", field)))
    )
    g.add("item", f"{_SHARE} of all? <operand>", _share)
    g.add("item", "<function> <measure> per <group>", _overall)
    g.add("item", "<function> <plural> per <group>", _overall)
    g.add("item", "<function> <grain> <operand>", lambda fn, unit, each: _overall(fn, each, Grain(unit)))
    g.add("and_function", f"{_AND} <function>", lambda function: (function,))

    @g.rule("item", "<function> <and_function> <and_function>* of? <column>")
    def several(first: Function, second: tuple[Function], more: tuple[Function], field: Field) -> Parts:
        return tuple(Show(Measure(function, field)) for function in (first, *second, *more))

    @g.rule("item", "<function> <column> and <column>")
    def of_both(function: Function, one: Field, other: Field) -> Parts:
        return Show(Measure(function, one)), Show(Measure(function, other))

    g.constants("most", {"most|highest|largest|greatest|biggest|maximum|max|top": True})
    g.constants("most", {"least|fewest|lowest|smallest|minimum|min": False})
    g.constants("end", {"top|highest|largest|biggest": True, "bottom|lowest|smallest": False})
    g.add("best", "<superlative>")
    g.add("best", "<most> <expensive>", lambda most, price: Rank(price.key, most))
    g.add("best", "<end> <measuring>", lambda most, field: Rank(field, most))
    g.add("top", "<end> <count>?", lambda descending, count: Top(count, descending))
    g.add("top", "<count> <end>?", Top)
    g.add("leaders", "<top> <things>", lambda top, things: (top, *_shown(things)))
    g.add("leaders", "top? <count>? <best> <things>", lambda n, rank, things: (Top(n), *_shown(things), rank))
    g.add("leaders", "<count>? <recent> <things>", _most_recent)
    g.add("item", "<leaders>")
    g.add("item", "<top> <group>", lambda top, group: (top, Show(group)))
    g.add("item", "top? <count>? <most> common|frequent <column>", _commonest)


def _clauses(g: Grammar) -> None:
    g.constants("has", {_RELATE: ("verb",), "with|having": ()})
    g.constants("takes", {_TRANSITIVE: ("verb",)})
    g.add("takes", "<has>")
    g.constants("preposition", {"that|which|who|where|in|from|at|on|within|placed_by|made_by": ()})
    g.constants("preposition", {"work|works|working in|at|for": ()})
    g.constants("link", {"whose|of|for|among|across": (), _EXIST: ()})
    g.add("link", "<has>")
    g.add("link", "<preposition>")
    g.constants("clause", {f"{BE}|been": ("verb",), "and|but": ("and",), ",": ()})
    g.constants("clause", {"do|does|did|there|we|they|in_total|overall|altogether|in_all|ever": ()})
    g.constants("clause", {"in database|data|table|dataset": ()})
    g.add("clause", "<link>")
    g.add("clause", "spent <by>!", lambda: ())
    g.add("clause", "<condition>")
    g.add("clause", "by|to <values>", lambda value: (value,))
    g.add("clause", "by <named_value>", lambda value: (value,))

    g.add("clause", "<takes> any|some? <things>", lambda verb, things: (*verb, *_about(things, had=True)))
    g.add("clause", "<preposition> any|some? <things>", lambda _, things: _about(things))
    g.add("clause", "of|for|among|across all|their|its? <things>", lambda things: _about(things, owns=True))
    g.add("clause", "of <leaders>", _as_owner)
    g.add("clause", "no|without|without_any <things>", lambda things: _about(things, negated=True))
    g.add(
        "clause",
        "not|never <takes> <takes>? any? <things>",
        lambda verb, _, t: (*verb, *_about(t, negated=True)),
    )
    g.add("clause", "not|never been? <deed>", lambda entity: (About(entity, negated=True),))
    g.add("clause", "has|have|had|use|used <column> <any_value>!", lambda field: _has_some(field, True))
    g.add("clause", "not has|have|use <column> <any_value>!", lambda field: _has_some(field, False))
    g.add("clause", "not|never in|on any? <things>", lambda things: _about(things, negated=True))

    @g.rule("clause", "<takes> <tests> <counted>")
    def how_many(verb: Parts, tests: tuple[tuple[str, None], ...], count: Measure) -> Parts:
        return (*verb, *(Compare(count, operator, number) for operator, number in tests))

    g.constants("by", {"by|grouped_by|broken_down_by|split_by": "by", "per": "per"})
    # "In every" is left out: it says that something holds of them all.
    g.constants("by", {"for|in|of|from|by|at|on|with|across|does|did|do? each": "each"})
    g.constants("by", {"for|of every": "each", "for|in|from|by|across all? different": "each"})
    g.add("and_group", f"{_AND} by|per? <group>", lambda group: (group,))
    g.add(
        "clause",
        "<by> <group> <and_group>* <any_value>!",
        lambda by, one, more: tuple(By(x, by) for x in (one, *more)),
    )
    g.add("clause", "by <quantity>", lambda quantity: (By(quantity),))
    g.add("clause", "<event> <by> <period>", lambda field, by, grain: (Dated(field), By(grain, by)))
    g.add("clause", "<grain>", lambda unit: (By(Grain(unit)),))


def _rankings(g: Grammar) -> None:
    g.constants("how_often", {"most": True, "fewest|least": False})
    g.add("ranking", "<most> <key>", lambda most, key: Rank(key, most))
    g.add("ranking", "<most> <plural>", lambda most, count: Rank(count, most))
    g.add("ranking", "<how_often> <counted>", lambda most, n: Rank(n, most) if n.of.plural else None)
    g.add("ranking", "<recent> <time_column>", lambda last, field: Rank(field, last))
    g.add("clause", "<takes> top? <count>? <ranking>", lambda _, count, rank: (Top(count), rank))
    g.add("clause", "by <ranking>", lambda rank: (rank,))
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


def _questions(g: Grammar) -> None:
    g.constants("ask", {"can_you|could_you? show|give|tell|get|find|return|display me|us?": ()})
    g.constants("ask", {"calculate|compute|report|provide|break_down": (), "list|list_of": ("list",)})
    g.constants(
        "ask", {f"what|which|who {BE}|'s?": (), "which_of|in_which|how_much|how_much_is|how_much_did_we": ()}
    )
    g.constants("ask", {f"what {BE}|'s breakdown_of": (), "show|show_me|give_me? breakdown_of": ()})
    g.add("and_item", f"{_AND} their|its|corresponding? <item>")
    g.add("and_item", f"{_AND} how_many <counted>", lambda count: (Show(count),))
    g.add("head", "<ask>? all|all_of? <item> <and_item>*", lambda ask, one, more: (*(ask or ()), *one, *more))
    g.add("head", f"how_many|count {_NUMBER_OF}? <counted>", lambda count: (Show(count),))
    g.add("head", "<ask>? <plural> <by> <group> <and_group>* <any_value>!", _count_by)
    g.add("head", f"<ask> each <group> {_AND} its|corresponding? <quantity>", _for_each)
    g.add("arrivals", "<happenings>", lambda field: _arrivals((Entity(field.table), ()), field.column))
    g.add("arrivals", "new <things>", lambda things: _arrivals(things, START))
    g.add("head", f"how_many|{_NUMBER_OF} <arrivals>")
    g.add("head", f"<ask> {_NUMBER_OF} <arrivals>", lambda _, count: count)
    g.add("head", "<arrivals> <by> <period>", lambda count, _, grain: (*count, By(grain)))
    g.add("head", f"when {BE} <first_or_last> <things>", _when)
    g.add("first_or_last", "<recent>")
    g.constants("first_or_last", {"last": True, "first": False})
    g.add("head", "<people> <has> <ranking>", _who)
    g.add("head", "rank <item>", lambda item: (Top(None, True), *item))
    g.add("head", "sort all? <item> <sort>", lambda item, sort: (*item, sort))
    g.add(
        "head", f"what|which <column> {BE} <most> common|frequent", lambda f, most: _commonest(None, most, f)
    )
    g.add("front", "for|in? each <group> ,?", lambda group: (By(group, "each"),))
    g.add("front", "in|for|during? <condition> ,")
    g.add("tail", "<clause>")
    g.add("tail", "and|,_and their|its? <quantity>", lambda quantity: ("also", Show(quantity)))
    g.add("tail", "and|,_and how_many <counted>", lambda count: ("also", Show(count)))
    g.add(
        "tail", "and|,_and <column> of <things>", lambda field, things: (Show(field), *_about(things, True))
    )
    g.add("stop", "?|.|!|;", lambda: ())
    g.add("again", "<stop> <ask> both|their|its? <item> <and_item>*", lambda _, __, a, b: ("instead", *a, *b))

    @g.rule("question", "<front>? <head> <tail>* <again>? <stop>* please?")
    def question(front: Parts | None, head: Parts, tail: Parts, again: Parts | None, _: Parts) -> Parts:
        return (*head, *tail, *(front or ()), *(again or ()))


def _counted_column(field: Field) -> Measure | None:
    """In `how many people report to ...`, `reports_to` is a verb, not what is counted."""
    return None if split_name(field.column)[-1:] in _PREPOSITIONS else Measure("count", field)


def _extreme(adjective: Rank, field: Field) -> Measure | None:
    """`The longest duration`."""
    return Measure("max" if adjective.descending else "min", field) if adjective.key == field else None


def _has_some(field: Field, has: bool) -> Parts:
    return "verb", Missing(field, negated=has, or_nil=True)


def _arrivals(things: Things, column: str) -> Parts:
    return Show(Measure("count", *things)), Dated(Field(things[0].table, column))


def _when(latest: bool, things: Things) -> Parts:
    return (Show(Measure("max" if latest else "min", Field(things[0].table, TIME), things[1])),)


def _who(people: Entity, _: Parts, rank: Rank) -> Parts | None:
    """Only a column of their own says which people are meant."""
    return (Show(people), rank) if isinstance(rank.key, Field) and rank.key.table == people.table else None


def _shown(things: Things) -> Parts:
    return (Show(things[0]), *things[1])


def _about(things: Things, owns: bool = False, negated: bool = False, had: bool = False) -> Parts:
    return (About(things[0], owns, negated, had), *things[1])


def _as_owner(leaders: Parts) -> Parts:
    """`... of the 3 oldest things`."""
    return tuple(
        About(part.item, owns=True) if isinstance(part, Show) and isinstance(part.item, Entity) else part
        for part in leaders
    )


def _most_recent(count: int | None, latest: bool, things: Things) -> Parts:
    return (Top(count), *_shown(things), Rank(Field(things[0].table, TIME), latest))


def _commonest(count: int | None, most: bool, field: Field) -> Parts:
    return Top(count), Show(field), Rank(Measure("count", Entity(field.table)), most)


def _share(whole: Measure | Governed) -> Parts | None:
    return (Show(Share(whole)),) if isinstance(whole, Measure) else None


def _overall(function: Function, measure: Measure | Governed, group: Label) -> Parts | None:
    return None if function == "sum" else (Overall(function), Show(measure), By(group, "each"))


def _for_each(_: Parts, group: Label, quantity: Quantity) -> Parts:
    return Show(quantity), By(group, "each")


def _count_by(
    ask: Parts | None, count: Measure, word: str, group: Label, more: tuple[Label, ...]
) -> Parts | None:
    """`Things per month` asks how many, but `list the things of each kind` doesn't."""
    return None if ask == ("list",) or word == "each" else (Show(count), *map(By, (group, *more)))
