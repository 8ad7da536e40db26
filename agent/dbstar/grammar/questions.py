"""The grammar of whole questions, of what is left once cues are lifted out, and of follow-ups."""

from __future__ import annotations

from dbstar.grammar.chart import Grammar
from dbstar.grammar.conditions import BE
from dbstar.grammar.items import AND, Parts, Things, about, commonest
from dbstar.grammar.meaning import (
    START,
    TIME,
    By,
    Dated,
    Rank,
    Show,
    Top,
    Worth,
)
from dbstar.grammar.quantities import NUMBER_OF
from dbstar.spec.periods import Period
from dbstar.spec.terms import (
    During,
    Entity,
    Field,
    Figure,
    Grain,
    Label,
    Measure,
    Quantity,
)

_REST = "<tail>* <again>? <stop>* please?"


def add_question_rules(g: Grammar) -> None:
    g.constants("ask", {"can_you|could_you? show|give|tell|get|find|return|display me|us?": ()})
    g.constants(
        "ask",
        {
            "calculate|compute|report|provide|break_down|break_out|break|split|pull|pull_up|plot"
            "|chart|work_out|look_up|identify|name|summarize|summarise": (),
            "list|list_of": ("list",),
        },
    )
    g.constants("ask", {f"what|which|who {BE}|'s?": (), "which_of": ("one",), "in_which": ()})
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
            "how_much_in|how_much_have_we|how_much_did_we|what_does|what_did": ("figure",),
        },
    )
    g.constants(
        "ask", {"show|tell|give|find|find_out|get me|us? what|which|who|how_much is|are|was|were?": ()}
    )
    g.constants("ask", {"whats|what_has_been|what_about|on_which|for_which|from_which": ()})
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
        "<ask>? <column> <and_item>* " + AND + " <plural>",
        lambda _, field, more, count: (Show(Measure("sum", field, implied=True)), *more, Show(count)),
    )
    g.add(
        "head",
        f"<ask>? <plural> {AND} <column>",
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
    g.add("and_item", f"{AND} their|its|corresponding? <item>")
    g.add("and_item", f"{AND} how_many <counted>", lambda count: (Show(count),))
    g.add(
        "head",
        "<ask>? all|all_of? <item> <and_item>*",
        lambda ask, one, more: (*(("bare",) if ask is None else ask), *one, *more),
    )
    g.add(
        "head",
        f"show|give|find|find_out? me|us? how_many|count|how_many_of {NUMBER_OF}? <counted>",
        lambda count: (Show(count),),
    )
    g.add("head", "<ask>? <plural> <by> <group> <and_group>* <any_value>!", _count_by)
    g.add("head", f"<ask> each <group> {AND} its|corresponding? <quantity>", _for_each)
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
        "head", f"what|which <column> {BE} <most> common|frequent", lambda f, most: commonest(None, most, f)
    )
    g.add("front", "for|in|within|at|on? each|every <group> <periods>? ,|:?", _fronted)
    g.add("front", "by|per <group> <periods>? ,|:", _fronted)
    g.add("front", "in|for|during|looking_at? <condition> ,|:")
    g.add("front", "<periods>", lambda periods: (During(periods),))
    g.add(
        "front",
        "for|among|across|looking_at all? <things> <condition>? ,",
        lambda things, more: (*about(things, True), *(more or ())),
    )
    g.add("tail", "<clause>")
    g.add("tail", "and|,_and their|its? <quantity>", lambda quantity: ("also", Show(quantity)))
    g.add("tail", "and|,_and how_many <counted>", lambda count: ("also", Show(count)))
    g.add("tail", "and|,_and <column> of <things>", lambda field, things: (Show(field), *about(things, True)))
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


def add_analysis_rules(g: Grammar) -> None:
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
    g.add(
        "change",
        "which|what <count>? <group> <between>* <most>",
        lambda count, group, _, most: (Show(group), Top(count, most)),
    )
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


def _arrivals(things: Things, column: str) -> Parts:
    return Show(Measure("count", *things)), Dated(Field(things[0].table, column))


def _when(latest: bool, things: Things) -> Parts:
    return (Show(Measure("max" if latest else "min", Field(things[0].table, TIME), things[1])),)


def _who(people: Entity, _: Parts, rank: Rank) -> Parts | None:
    """Only a column of their own says which people are meant."""
    return (Show(people), rank) if isinstance(rank.key, Field) and rank.key.table == people.table else None


def _for_each(_: Parts, group: Label, quantity: Quantity) -> Parts:
    return Show(quantity), By(group, "each")


def _count_by(
    ask: Parts | None, count: Measure, word: str, group: Label, more: tuple[Label, ...]
) -> Parts | None:
    """`Things per month` asks how many, but `list the things of each kind` doesn't."""
    lists = ask == ("list",) or (word in ("each", "within") and not isinstance(group, Grain))
    return None if lists else (Show(count), *map(By, (group, *more)))
