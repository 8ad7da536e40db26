"""The English that the planner understands. A question is a head and then clauses, each giving parts."""

from __future__ import annotations

from decimal import Decimal
from functools import cache

from dbstar.grammar.chart import Grammar
from dbstar.grammar.conditions import BE, Facts, add_condition_rules
from dbstar.grammar.meaning import (
    START,
    TIME,
    About,
    By,
    ByValue,
    Dated,
    Overall,
    Part,
    Rank,
    Show,
    Sort,
    Top,
    Worth,
)
from dbstar.grammar.periods import add_period_rules
from dbstar.grammar.quantities import DISTINCT, NUMBER_OF, SHARE, add_quantity_rules
from dbstar.spec.periods import Period
from dbstar.spec.terms import (
    Compare,
    During,
    Entity,
    Field,
    Figure,
    Function,
    Governed,
    Grain,
    Label,
    Measure,
    Missing,
    Quantity,
    Share,
)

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
_AND = ",|and|,_and|as_well_as|along_with|,_along_with|together_with"
_REST = "<tail>* <again>? <stop>* please?"
_SORT = "sorted|ordered|sort|order"


@cache
def english() -> Grammar:
    grammar = Grammar()
    for add_rules in (
        add_period_rules,
        add_condition_rules,
        add_quantity_rules,
        _items,
        _clauses,
        _rankings,
        _questions,
        _analyses,
    ):
        add_rules(grammar)
    return grammar


def _items(g: Grammar) -> None:
    """What a question can ask for."""
    g.add("item", "<key>", lambda key: (Show(key),))
    g.add("item", f"{DISTINCT} <column>", lambda field: ("distinct", Show(field)))
    g.add("item", f"{DISTINCT}? <things>", _shown)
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
    g.add("item", f"{SHARE} of all|its|their? <operand>", _share)
    g.add("item", f"<operand> {SHARE}|mix <of>!", _share)
    g.constants("of", {"of": True})
    g.add(
        "item",
        f"{SHARE} of each|every <group> 's <operand>",
        lambda group, whole: (By(group, "within"), Show(Share(whole))),
    )
    g.add(
        "item",
        f"each|every <group> 's {SHARE} of all? <operand>",
        lambda group, whole: (By(group), Show(Share(whole))),
    )
    g.add(
        "item",
        f"<group> {SHARE}|mix of all? <operand>",
        lambda group, whole: (By(group), Show(Share(whole))),
    )
    g.add(
        "item",
        f"each|every <group> 's {SHARE} of its|their own? <group> 's <operand>",
        lambda part, whole, of: (By(part), By(whole, "within"), Show(Share(of))),
    )
    g.add("item", "each|every <group> 's <key>", lambda group, key: (By(group, "each"), Show(key)))
    g.add("item", "<adjective> <adjective> <column>", lambda one, other, field: (Show(field), *one, *other))
    g.add("item", "<flag> <column>", lambda flag, field: (Show(field), flag))
    g.add(
        "item",
        "<grain> <adjective> <adjective>* <column>",
        lambda unit, a, b, field: (By(Grain(unit)), Show(field), *a, *b),
    )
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

    g.constants("most", {"most|highest|largest|greatest|biggest|maximum|max|top|longest|heaviest": True})
    g.constants("most", {"least|fewest|lowest|smallest|minimum|min|shortest|lightest": False})
    g.constants(
        "end",
        {
            "top|highest|largest|biggest|leading|top_selling|best_selling": True,
            "bottom|lowest|smallest": False,
        },
    )
    g.add("best", "<superlative>")
    g.add("best", "<most> <expensive>", lambda most, price: Rank(price.key, most))
    g.add("best", "<end> <measuring>", lambda most, field: Rank(field, most))
    g.add("top", "<end> <count>?", lambda descending, count: Top(count, descending))
    g.add("top", "<count> <end>?", Top)
    g.add("leaders", "<top> <things>", lambda top, things: (top, *_shown(things)))
    g.add("leaders", "top? <count>? <best> <things>", lambda n, rank, things: (Top(n), *_shown(things), rank))
    g.add(
        "leaders",
        "top? <count>? <most> <column> <things>",
        lambda n, most, key, things: (Top(n), *_shown(things), Rank(key, most)) if not key.plural else None,
    )
    g.add("leaders", "<count>? <recent> <things>", _most_recent)
    g.add("item", "<leaders>")
    # These say only which end is wanted, so they need a figure to go by.
    g.constants(
        "liked",
        {
            "busiest|best|most_popular|most_active|most_valuable|top_performing|best_performing"
            "|strongest": True
        },
    )
    g.constants("liked", {"quietest|least_popular|least_active|weakest": False})
    g.add("item", "<count>? <liked> <group> <periods>? by|for|in|in_terms_of|based_on <gain>", _liked)
    g.add(
        "gain", "<operand>", lambda key: key if getattr(key, "function", "sum") in ("sum", "count") else None
    )
    g.add("item", "<top> <group>", lambda top, group: (top, Show(group)))
    g.add(
        "item",
        "each|every <group> 's <top> <group>",
        lambda each, top, group: (top, Show(group), By(each, "within")),
    )
    g.add("item", "top? <count>? <most> common|frequent <column>", _commonest)


def _clauses(g: Grammar) -> None:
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
    g.constants("link", {"whose|of|for|among|across": (), _EXIST: ()})
    g.add("link", "<has>")
    g.add("link", "<preposition>")
    g.constants("clause", {f"{BE}|been": ("verb",), "and|but": ("and",), ",": ()})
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
    g.add("often", "<test> times", lambda tests: None if tests[1:] else tests[0])
    g.add("clause", "<deed> <often>", lambda entity, test: ("verb", Compare(Measure("count", entity), *test)))
    g.add("clause", "<condition>")
    g.add("clause", "to|using <values>", lambda value: (value,))
    g.add("clause", "by <values>", lambda value: (ByValue(value),))
    g.add("clause", "by <named_value>", lambda value: (value,))

    g.add("clause", "<takes> any|some? <things>", lambda verb, things: (*verb, *_about(things, had=True)))
    g.add(
        "clause",
        "<preposition> any|some|single|any_single|any_one? <things>",
        lambda _, things: _about(things),
    )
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
            (By(group),) if getattr(group, "plural", False) and not isinstance(group, Entity) else None
        ),
    )
    g.add(
        "clause",
        "within its|their own? <group>",
        lambda group: (By(group, "within"),) if not isinstance(group, Grain) else None,
    )
    g.add("clause", "<unit> by <unit>", lambda unit, same: (By(Grain(unit)),) if unit == same else None)
    g.add("clause", "on <grain> basis", lambda unit: (By(Grain(unit)),))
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


def _questions(g: Grammar) -> None:
    g.constants("ask", {"can_you|could_you? show|give|tell|get|find|return|display me|us?": ()})
    g.constants(
        "ask",
        {
            "calculate|compute|report|provide|break_down|break_out|break|split|pull|pull_up|plot"
            "|chart|work_out|look_up|identify|name|summarize|summarise": (),
            "list|list_of": ("list",),
        },
    )
    g.constants("ask", {f"what|which|who {BE}|'s?": (), "which_of|in_which": ()})
    g.constants(
        "ask",
        {
            f"what {BE}|'s breakdown_of|split_of|distribution_of": (),
            "show|show_me|give_me? breakdown_of|split_of|distribution_of": (),
        },
    )
    g.constants(
        "ask",
        {
            f"how|how_much {BE}|has|have|did|does|do?": ("figure",),
            "how_much_in|how_much_have_we|how_much_did_we": ("figure",),
        },
    )
    g.constants(
        "ask", {"show|tell|give|find|find_out|get me|us? what|which|who|how_much is|are|was|were?": ()}
    )
    g.constants(
        "ask", {"whats|what_has_been|what_does|what_did|what_about|on_which|for_which|from_which": ()}
    )
    g.constants(
        "clause",
        {
            "with_us|from_us|for_us|something|anything|ended_up|end_up|look_like|looked_like"
            "|stand_at|come_to|add_up_to"
            "|amount_to|total_up_to": ()
        },
    )
    g.add(
        "head", "how_much did|have|do|has we|they <amount_verb>", lambda field: (Show(Measure("sum", field)),)
    )
    g.add(
        "item",
        "<function> <things> value|values",
        lambda function, things: (Worth(things[0], things[1], function),),
    )
    g.add("spending", "how_much|what money? did|have|do|has we <verb> in|on|from|for|through")
    g.add(
        "spending",
        "how_much|how_many money|dollars|euros|pounds? was|were? <verb> in|on|to|into|from|through",
    )
    g.add("head", "<spending> <things>", lambda verb, things: (Worth(*things), verb))
    g.add("head", "<ask>? total? value|worth of <things>", lambda _, things: (Worth(*things),))
    g.add("head", "<ask>? total? spend|spending on <things>", lambda _, things: (Worth(*things),))
    g.add(
        "head",
        "<ask> <column> add_up_to|come_to|total|sum_to|amount_to",
        lambda _, field: (Show(Measure("sum", field)),),
    )
    g.add("head", "how_much was <amount_verb>", lambda field: (Show(Measure("sum", field)),))
    g.add(
        "head",
        "how_much|what did|have|do we <verb> in|on|as <operand>",
        lambda verb, key: None if isinstance(getattr(key, "of", None), Entity) else (Show(key), verb),
    )
    g.add(
        "head",
        "<ask>? <column> <and_item>* " + _AND + " <plural>",
        lambda _, field, more, count: (Show(Measure("sum", field, implied=True)), *more, Show(count)),
    )
    g.add(
        "head",
        f"<ask>? <plural> {_AND} <column>",
        lambda _, count, field: (Show(count), Show(Measure("sum", field, implied=True))),
    )
    g.add(
        "head",
        f"which|what <group> 's <key> {BE} <most>",
        lambda group, key, most: (Show(group), Rank(key, most)),
    )
    g.add(
        "head",
        "which|what <count> <group>",
        lambda count, group: (Top(count), Show(group)) if not isinstance(group, Entity) else None,
    )
    g.add("and_item", f"{_AND} their|its|corresponding? <item>")
    g.add("and_item", f"{_AND} how_many <counted>", lambda count: (Show(count),))
    g.add("head", "<ask>? all|all_of? <item> <and_item>*", lambda ask, one, more: (*(ask or ()), *one, *more))
    g.add(
        "head",
        f"show|give|find|find_out? me|us? how_many|count|how_many_of {NUMBER_OF}? <counted>",
        lambda count: (Show(count),),
    )
    g.add("head", "<ask>? <plural> <by> <group> <and_group>* <any_value>!", _count_by)
    g.add("head", f"<ask> each <group> {_AND} its|corresponding? <quantity>", _for_each)
    g.add("head", f"how_many|{NUMBER_OF} <metric>", lambda metric: (Show(metric),))
    g.add("arrivals", "<happenings>", lambda field: _arrivals((Entity(field.table), ()), field.column))
    g.add("arrivals", "new <things>", lambda things: _arrivals(things, START))
    g.add("head", f"how_many|{NUMBER_OF} <arrivals>")
    g.add("head", f"<ask> {NUMBER_OF} <arrivals>", lambda _, count: count)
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
    g.add("front", "for|in|within|at|on? each|every <group> <periods>? ,|:?", _fronted)
    g.add("front", "by|per <group> <periods>? ,|:", _fronted)
    g.add("front", "in|for|during|looking_at? <condition> ,|:")
    g.add("front", "<periods>", lambda periods: (During(periods),))
    g.add(
        "front",
        "for|among|across|looking_at all? <things> <condition>? ,",
        lambda things, more: (*_about(things, True), *(more or ())),
    )
    g.add("tail", "<clause>")
    g.add("tail", "and|,_and their|its? <quantity>", lambda quantity: ("also", Show(quantity)))
    g.add("tail", "and|,_and how_many <counted>", lambda count: ("also", Show(count)))
    g.add(
        "tail", "and|,_and <column> of <things>", lambda field, things: (Show(field), *_about(things, True))
    )
    g.add("stop", "?|.|!|;", lambda: ())
    g.constants(
        "wanted", {"just|only|include|use|just_give_me|just_show|just_list": (), "<ask> just|only?": ()}
    )
    enough = "is_fine|are_fine|is_enough|are_enough|will_do|only|is_all_i_need? )?"
    g.add(
        "again",
        f"<stop> <wanted>? both|their|its? <item> <and_item>* {enough}",
        lambda _, __, a, b: ("instead", *a, *b),
    )
    g.add("again", f",|-|–|—|( just|only their|its? <item> {enough}", lambda item: ("instead", *item))
    g.add(
        "again",
        "<stop> that_'s|that_is|use|meaning <measure>",
        lambda _, measure: ("defined", Show(measure)) if getattr(measure, "formula", None) else None,
    )
    g.add("again", ",|-|–|—|( <item> only )?", lambda item: ("instead", *item))

    g.add("question", f"<front>* <head> {_REST}", _question)


def _analyses(g: Grammar) -> None:
    """What is left of a question that asks for a change or a window. It is always about a figure."""
    g.constants("lead", {f"{BE}|did|does|do|has|have|how|how_much|how_many|what|which": (), "<ask>": ()})
    g.add("figure", "<head>")
    g.add("figure", "<lead>* there? <operand>", lambda _, figure: (Show(figure),))
    g.add(
        "figure",
        "<lead>* we <verb>? <operand>",
        lambda _, verb, figure: (Show(figure), *filter(None, [verb])),
    )
    g.add("figure", "<lead> <lead>* <item> <and_item>*", lambda _, __, one, more: (*one, *more))
    g.add("analysis", f"<front>* <figure> {_REST}", _question)
    g.constants("between", {"<has>": (), "'s|in|by|for|on|did|is|are|was|were|showed|its|their|terms_of": ()})

    @g.rule("contestant", "<lead>* top? <count>? <group> <between>* <operand>")
    def contestant(_: Parts, count: int | None, group: Label, __: Parts, figure: Figure) -> Parts:
        return Top(count), Show(group), Rank(figure, True)

    g.add("contest", f"<front>* <contestant> {_REST}", _question)
    g.add("change", "<head>")
    g.add("change", "<lead>* <end> <count>?", lambda _, most, count: (Top(count, most),))
    g.add("change", "<lead>* <most>", lambda _, most: (Top(None, most),))
    g.add("change", "how_many! <lead>*")
    g.add("change", "how_many|count", lambda: ("count",))
    g.add("later_change", "<tail>")
    g.add("later_change", ",|and <end> <count>", lambda most, count: (Top(count, most),))
    g.add("follow_up", "<change> <later_change>* <stop>*", lambda head, tail, _: (*head, *tail))


def _question(front: Parts, head: Parts, tail: Parts, again: Parts | None, _: Parts) -> Parts:
    return (*head, *tail, *front, *(again or ()))


def _fronted(group: Label, periods: tuple[Period, ...] | None) -> Parts:
    """`For each region, ...` frames the rest, so a ranking or a share is within each."""
    return (By(group, "within"), *([During(periods)] if periods else []))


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


def _liked(
    count: int | None, most: bool, group: Label, periods: tuple[Period, ...] | None, key: Figure
) -> Parts:
    return (Top(count), Show(group), Rank(key, most), *([During(periods)] if periods else []))


def _share(whole: Figure) -> Parts | None:
    return (Show(Share(whole)),) if isinstance(whole, Measure | Governed) else None


def _overall(function: Function, measure: Measure | Governed, group: Label) -> Parts | None:
    return None if function == "sum" else (Overall(function), Show(measure), By(group, "each"))


def _for_each(_: Parts, group: Label, quantity: Quantity) -> Parts:
    return Show(quantity), By(group, "each")


def _count_by(
    ask: Parts | None, count: Measure, word: str, group: Label, more: tuple[Label, ...]
) -> Parts | None:
    """`Things per month` asks how many, but `list the things of each kind` doesn't."""
    lists = ask == ("list",) or (word in ("each", "within") and not isinstance(group, Grain))
    return None if lists else (Show(count), *map(By, (group, *more)))
