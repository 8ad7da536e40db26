"""The grammar of names and conditions. It defines `<column>`, `<things>`, `<tests>` and `<condition>`."""

from __future__ import annotations

from dataclasses import replace
from decimal import Decimal

from dbstar.grammar.chart import Grammar
from dbstar.grammar.meaning import KEY, Rank
from dbstar.spec.terms import Compare, Condition, During, Either, Entity, Field, Is, Like, Missing, Quantity

Facts = tuple[Condition, ...]
Tests = tuple[tuple[str, Decimal | None], ...]

BE = "is|are|was|were"
EXCEPT = (
    "excluding|except|except_for|other_than|outside|outside_of|not_counting|not_including|apart_from|exclude"
    "|leave_out|leaving_out|ignore|ignoring|omit|omitting|do_not_count|do_not_include|take_out|remove"
    "|everything_but|anything_but|all_but|everyone_but|everywhere_but|everything_except"
)
_OPPOSITES = {"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def add_condition_rules(g: Grammar) -> None:
    _names(g)
    _comparisons(g)
    _values(g)
    g.add("fact", "<column> <is> null|missing", Missing)
    g.add("fact", "missing <column>", Missing)
    g.add("fact", "no|without <column>", lambda field: Missing(field, or_nil=True))
    g.add("fact", "no|without <flag>", lambda flag: (_negated(flag) or (None,))[0])
    g.add("fact", "<periods>", During)
    g.add("fact", f"<event> {BE}? <periods>", lambda field, periods: During(periods, field))
    g.add("fact", f"<time_column> {BE}? <periods>", lambda field, periods: During(periods, field))
    g.add("fact", "<periods> using <time_column>", During)

    g.add("condition", "<fact>", lambda fact: (fact,))
    g.add("condition", "<range>")
    g.add("condition", "either? <fact> or <link>* <fact>", lambda one, _, other: _either(one, other))
    g.add("condition", f"not|never in|from|on|at|of? {BE}|been|yet? <some_of_a_kind>! <fact>", _negated)
    g.add("some_of_a_kind", "<kind_of_thing> <narrowing>", lambda *_: True)
    # "Except students in Canada" leaves out only those who are both, which no one filter says.
    g.constants("joining", {f"in|from|on|at|for|of|with|by|via|who|that|which|whose|based|{BE}|have|had": ()})
    g.add("narrowing", "<table>? <joining>* <fact>", lambda _, __, f: None if isinstance(f, During) else f)
    g.add("narrowing", "and <value>")
    g.add("condition", f"{EXCEPT} <fact> <narrowing>!", _negated)
    g.add(
        "condition",
        f"{EXCEPT} <value> <and_value>* <narrowing>!",
        lambda first, rest: _negated(_merged(first, rest)),
    )
    g.add("condition", f"{EXCEPT} <things> <narrowing>!", _excluded)
    g.add(
        "condition", "neither in|from? <value> nor in|from? <value>", lambda a, b: _negated(_merged(a, (b,)))
    )
    g.add("condition", "without <values> <narrowing>!", _negated)


def _names(g: Grammar) -> None:
    g.add("column", "<field>")
    g.add("column", "<table> 's? <field>", _qualified)
    g.add("time_column", "<time_field>")
    g.add("time_column", "<table> 's? <time_field>", _qualified)
    for name in ("values", "flag", "named_value"):
        g.add(
            "adjective",
            f"<{name}>",
            lambda value: (replace(value, leads=True) if isinstance(value, Is) else value,),
        )
    g.add("adjective", "non <value>", _negated)
    g.add("adjective", "non <flag>", _negated)
    # Things are an entity with what is said before its name.
    g.add("things", "<adjective>* <table>", lambda facts, entity: (entity, facts))
    g.add("things", "<adjective>* <table> records|rows", lambda facts, e: (replace(e, as_rows=True), facts))


def _comparisons(g: Grammar) -> None:
    g.constants(
        "operator",
        {
            "over|above|exceeding|exceeds|exceed|>|more_than|greater_than|higher_than|larger_than": ">",
            "bigger_than": ">",
            "under|below|<|less_than|fewer_than|lower_than|smaller_than": "<",
            "at_least|>=|no_less_than|no_fewer_than|greater_than_or_equal_to": ">=",
            "at_most|<=|no_more_than|up_to|less_than_or_equal_to": "<=",
            "exactly|=|equal_to|equals": "=",
            "!=|<>|other_than": "<>",
        },
    )
    g.constants("or_more", {"or_more|or_above|or_higher|or_older|or_greater": ">="})
    g.constants("or_more", {"or_less|or_fewer|or_below|or_lower|or_younger": "<="})
    g.constants("is", {f"that|which? {BE}": False, "of|=|as|:": False, f"{BE}? not": True})
    g.add("test", "<operator> <number>", lambda operator, number: ((operator, number),))
    g.add("test", "<number> <or_more>", lambda number, operator: ((operator, number),))
    g.add("test", "between <number> and <number>", lambda a, b: ((">=", min(a, b)), ("<=", max(a, b))))
    g.add("tests", "<test>")
    g.add("tests", "<test> and|but <test>", lambda one, other: one + other)
    g.add("tests", "<number>", lambda number: (("=", number),))
    g.add("tests", "<operator> average", lambda operator: ((operator, None),))

    g.add("comparison", "<column> <is>? <tests>", _compared)
    g.add("comparison", "<quantity> <is>? <tests>", _compared)
    g.add("comparison", "<tests> in? <column>", lambda tests, field: _compared(field, False, tests))
    g.add(
        "comparison",
        "<number> <column> <or_more>",
        lambda number, field, operator: (Compare(field, operator, number),),
    )
    g.add("comparison", "<tests> in <metric>", lambda tests, metric: _compared(metric, False, tests))
    g.add("comparison", "<measuring> <tests>", lambda field, tests: _compared(field, False, tests))
    g.add("comparison", "<tests> years <measuring>", lambda tests, age: _compared(age, False, tests))
    g.add("comparison", "<column> <is>? <tests> <field>", _in_own_unit)
    g.add("comparison", "<measuring> <tests> <field>", lambda f, t, unit: _in_own_unit(f, False, t, unit))
    g.add("fact", "<comparison>", lambda facts: facts[0] if len(facts) == 1 else None)
    g.add("range", "<comparison>", lambda facts: facts if len(facts) > 1 else None)
    g.add("fact", "<operator> <column> of? <number>", lambda op, field, number: Compare(field, op, number))
    g.add("fact", "<comparative> than <number> years_old?", _beyond)
    g.add("fact", "<comparative> than average", _beyond)
    g.add("fact", "<number> years_old|years? or <comparative>", _at_or_beyond)
    g.add("fact", "<column> <is>? <test> or <test>", _either_test)
    g.add("fact", "<table> #|number? <count>", _numbered)
    g.add("fact", f"<column> {BE}|of? either? <number> or <number>", _either_number)
    g.add("fact", "<measuring> either? <number> or <number>", _either_number)

    @g.rule("fact", f"<column> {BE}? <operator> average <column>")
    def against_average(field: Field, operator: str, same: Field) -> Compare | None:
        return Compare(field, operator, None) if field == same else None


def _values(g: Grammar) -> None:
    g.add("any_value", "<value>")
    g.add("any_value", "<weak_value>")
    g.add("or_value", ",|or|,_or in|from? <value>", lambda value: (value,))
    g.add("and_value", ",|and|,_and <value>", lambda value: (value,))
    g.add("values", "either? <value> <or_value>*", _merged)
    g.add("listed_values", "either? <any_value> <or_value>*", _merged)
    g.add("named_value", "<column> <is>? named|called|in? <listed_values>", _named)
    g.add("named_value", "<values> <column>", lambda value, field: _named(field, False, value))
    g.add("named_value", "<values> <table>", lambda value, entity: _of_entity(entity, value))
    g.add("named_value", "<table> <values>", _of_entity)
    for name in ("values", "named_value", "flag"):
        g.add("fact", f"<{name}>")
    g.add("fact", "named|called|titled <values>", lambda value: replace(value, named=True))
    g.constants(
        "place",
        {
            "contains|contain|containing|includes": "contains",
            "starts_with|start_with|starting_with|begins_with|beginning_with": "starts with",
            "ends_with|end_with|ending_with|ends_in|ending_in": "ends with",
        },
    )
    g.add("fact", "<column> that? <place> substring|letter|text? <quoted>", Like)


def _qualified(entity: Entity, field: Field) -> Field | None:
    return replace(field, via=entity.via, qualified=True) if entity.table == field.table else None


def _compared(operand: Field | Quantity, negated: bool | None, tests: Tests) -> Facts | None:
    if negated and len(tests) > 1:
        return None
    return tuple(Compare(operand, _OPPOSITES[op] if negated else op, number) for op, number in tests)


def _in_own_unit(field: Field, negated: bool | None, tests: Tests, unit: Field) -> Facts | None:
    """`Weight over 5 kg`, where both words name `weight_kg`."""
    return _compared(field, negated, tests) if field == unit else None


def _beyond(adjective: Rank, number: Decimal | None = None) -> Compare:
    assert isinstance(adjective.key, Field)
    return Compare(adjective.key, ">" if adjective.descending else "<", number)


def _at_or_beyond(number: Decimal, adjective: Rank) -> Compare:
    test = _beyond(adjective, number)
    return replace(test, operator=f"{test.operator}=")


def _either_test(field: Field, negated: bool | None, one: Tests, other: Tests) -> Either | None:
    options = _compared(field, False, one + other)
    return Either(options) if options and len(options) == 2 and not negated else None


def _numbered(entity: Entity, number: int) -> Compare | None:
    """`Thing 5`. A plural, as in `things 2023`, is no key."""
    return None if entity.plural else Compare(Field(entity.table, KEY, entity.via), "=", Decimal(number))


def _either_number(field: Field, one: Decimal, other: Decimal) -> Either:
    return Either((Compare(field, "=", one), Compare(field, "=", other)))


def _merged(first: Is, rest: tuple[Is, ...]) -> Is | None:
    if any(value.field != first.field for value in rest):
        return None
    return replace(first, values=tuple(dict.fromkeys(v for value in (first, *rest) for v in value.values)))


def _named(field: Field, negated: bool | None, value: Is) -> Is | None:
    if (field.table, field.column) != (value.field.table, value.field.column):
        return None
    return Is(field, value.values, bool(negated), named=True)


def _of_entity(entity: Entity, value: Is) -> Is | None:
    """`The thing Alpha`. A plural, as in `Alpha things`, is a mention of things instead."""
    if entity.table != value.field.table or entity.plural:
        return None
    return Is(replace(value.field, via=entity.via, qualified=True), value.values, named=True)


def _either(one: Condition, other: Condition) -> Facts | None:
    # After a denial, "or" could fall inside it or outside.
    if getattr(one, "negated", False) or isinstance(one, Missing):
        return None
    if isinstance(one, Is) and isinstance(other, Is) and one.field == other.field:
        return None if other.negated else (replace(one, values=one.values + other.values),)
    return None if isinstance(one, During) and isinstance(other, During) else (Either((one, other)),)


def _negated(fact: Condition | None) -> Facts | None:
    if isinstance(fact, Is | Like | Missing):
        return (replace(fact, negated=not fact.negated),)
    if isinstance(fact, Compare):
        return (replace(fact, operator=_OPPOSITES[fact.operator]),)
    return None


def _excluded(things: tuple[Entity, Facts]) -> Facts | None:
    match things:
        case (entity, (Is() as fact,)) if fact.field.table == entity.table:
            return _negated(replace(fact, field=replace(fact.field, qualified=True)))
    return None
