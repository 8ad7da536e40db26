"""The grammar of what a question can ask for: `<item>`."""

from __future__ import annotations

from dbstar.grammar.chart import Grammar
from dbstar.grammar.conditions import Facts
from dbstar.grammar.meaning import (
    TIME,
    About,
    By,
    Overall,
    Part,
    Rank,
    Show,
    Top,
)
from dbstar.grammar.quantities import DISTINCT, SHARE
from dbstar.spec.periods import Period
from dbstar.spec.terms import (
    During,
    Entity,
    Field,
    Figure,
    Function,
    Governed,
    Grain,
    Label,
    Measure,
    Share,
)

Parts = tuple[Part, ...]
Things = tuple[Entity, Facts]
AND = ",|and|,_and|as_well_as|along_with|,_along_with|together_with"


def add_item_rules(g: Grammar) -> None:
    """What a question can ask for."""
    g.add("item", "<key>", lambda key: (Show(key),))
    g.add("item", f"{DISTINCT} <column>", lambda field: ("distinct", Show(field)))
    g.add("item", f"{DISTINCT}? <things>", shown)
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
    g.add("and_function", f"{AND} <function>", lambda function: (function,))

    @g.rule("item", "<function> <and_function> <and_function>* of|value_of|values_of? <column>")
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
    g.add("leaders", "<top> <things>", lambda top, things: (top, *shown(things)))
    g.add("leaders", "top? <count>? <best> <things>", lambda n, rank, things: (Top(n), *shown(things), rank))
    g.add(
        "leaders",
        "top? <count>? <most> <column> <things>",
        lambda n, most, key, things: (Top(n), *shown(things), Rank(key, most)) if not key.plural else None,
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
    g.add("item", "top? <count>? <most> common|frequent <column>", commonest)


def shown(things: Things) -> Parts:
    return (Show(things[0]), *things[1])


def about(things: Things, owns: bool = False, negated: bool = False, had: bool = False) -> Parts:
    return (About(things[0], owns, negated, had), *things[1])


def _most_recent(count: int | None, latest: bool, things: Things) -> Parts:
    return (Top(count), *shown(things), Rank(Field(things[0].table, TIME), latest))


def commonest(count: int | None, most: bool, field: Field) -> Parts:
    return Top(count), Show(field), Rank(Measure("count", Entity(field.table)), most)


def _liked(
    count: int | None, most: bool, group: Label, periods: tuple[Period, ...] | None, key: Figure
) -> Parts:
    return (Top(count), Show(group), Rank(key, most), *([During(periods)] if periods else []))


def _share(whole: Figure) -> Parts | None:
    return (Show(Share(whole)),) if isinstance(whole, Measure | Governed) else None


def _overall(function: Function, measure: Measure | Governed, group: Label) -> Parts | None:
    return None if function == "sum" else (Overall(function), Show(measure), By(group, "each"))
