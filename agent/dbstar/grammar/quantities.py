"""The grammar of figures and groups: `<measure>`, `<operand>`, `<quantity>`, `<key>` and `<group>`."""

from __future__ import annotations

from dataclasses import replace

from dbstar.core.calendar import UNITS
from dbstar.grammar.chart import Grammar
from dbstar.grammar.meaning import Rank
from dbstar.spec.question import walk
from dbstar.spec.terms import Combined, Entity, Field, Formula, Function, Grain, Measure, Ratio
from dbstar_profiling.words import split_name

NUMBER_OF = "number_of|numbers_of|count_of|total_number_of|total_count_of|#_of|no_._of|volume_of"
SHARE = "share|percentage|percent|proportion|fraction|portion|%|percentage_share|per_cent|pct"
DISTINCT = "distinct|different|unique"
_PREPOSITIONS = (["to"], ["by"], ["from"], ["in"], ["on"], ["at"], ["for"], ["with"], ["via"])


def add_quantity_rules(g: Grammar) -> None:
    _arithmetic(g)
    g.constants(
        "function",
        {
            "total|sum|combined|sum_total|grand_total|overall_total|aggregate": "sum",
            "average|mean|avg|simple_average|arithmetic_mean": "avg",
        },
    )
    g.constants(
        "function",
        {"median": "median", "maximum|max|peak|longest|heaviest|highest|largest|greatest|biggest": "max"},
    )
    g.constants("function", {"minimum|min|lowest|smallest|shortest|lightest": "min"})
    g.constants("recent", {"latest|newest|most_recent": True, "earliest": False})
    g.add("counted", "all|total? <things>", lambda things: Measure("count", *things))
    g.add("counted", f"{DISTINCT} <things>", lambda things: Measure("distinct", *things))
    g.add("counted", "<column>", _counted_column)
    g.add("counted", "<kind_of_thing>", lambda kind: Measure("count", Entity(kind.field.table), (kind,)))
    g.add("counted", f"{DISTINCT} <column>", lambda field: Measure("distinct", field))
    g.add("plural", "<things>", lambda t: Measure("count", t[0], t[1], implied=True) if t[0].plural else None)
    g.add("measure", f"{NUMBER_OF} <counted>")
    g.add("measure", "total? <things> count|counts", lambda things: Measure("count", *things))
    g.add(
        "measure",
        "total? <things> volume|volumes",
        lambda things: Measure("count", things[0], things[1], implied=True),
    )
    g.add("measure", f"{DISTINCT} <things> count", lambda things: Measure("distinct", *things))
    g.add("measure", "total <plural>")
    g.add(
        "measure",
        "<function> of|single|value_of? <adjective>* <column>",
        lambda f, only, of: Measure(f, of, only),
    )
    g.add("measure", "<superlative> <column>", _extreme)
    g.add("measure", "<recent> <time_column>", lambda last, field: Measure("max" if last else "min", field))
    g.add("measure", "total|overall? <metric>")
    g.add("operand", "<measure>")
    g.add("operand", "<plural>")
    g.add("operand", "<column>", lambda field: Measure("sum", field, implied=True))
    g.add("quantity", "<measure>")
    g.add("quantity", "ratio_of <operand> to <operand>", Ratio)
    g.add("quantity", "<operand> divided_by|relative_to|/ <operand>", Ratio)
    g.add("quantity", f"<operand> as {SHARE} of <operand>", lambda a, b: Ratio(a, b, as_percentage=True))
    g.add("key", "<quantity>")
    g.add("key", "<column>")

    g.constants("grain", {"daily": "day", "weekly": "week", "monthly": "month", "quarterly": "quarter"})
    g.constants("grain", {"yearly|annual|annually": "year"})
    g.constants("period", {f"calendar? {unit}": Grain(unit) for unit in UNITS})
    g.constants("period", {f"{unit}s": Grain(unit, plural=True) for unit in UNITS})
    g.add(
        "period", "<fiscal> <unit>", lambda first, unit: Grain(unit, None, first if unit in UNITS[3:] else 1)
    )
    for name in ("column", "table", "period"):
        g.add("group", f"<{name}>")
    g.add("group", "<period> of <time_column>", lambda grain, field: replace(grain, field=field))
    g.add("group", "<event> <period>", lambda field, grain: replace(grain, field=field))
    g.add("group", "<event_noun> <period>", lambda field, grain: replace(grain, field=field))


def _arithmetic(g: Grammar) -> None:
    """Columns are multiplied row by row. Totals are added and taken away, so that a NULL loses no row."""
    g.constants("sign", {"plus|+": "+", "minus|less|-|net_of": "-"})
    g.add("factor", "<column>")
    g.add("factor", "<number>")
    g.add("factor", "( <factor> <sign> <factor> )", lambda left, sign, right: Formula(sign, left, right))
    g.add("factor", "<number> <sign> <column>", lambda left, sign, right: Formula(sign, left, right))
    g.add("times", "times|multiplied_by|*|x|× <factor>", lambda factor: (factor,))

    @g.rule("formula", "<factor> <times> <times>*")
    def product(first: Field, second: tuple[Field], more: tuple[Field, ...]) -> Formula:
        formula = Formula("*", first, second[0])
        for factor in more:
            formula = Formula("*", formula, factor)
        return formula

    g.add("measure", "<function>? of? <formula>", _of_formula)
    g.add("measure", "<function> of? ( <formula> )", _of_formula)
    g.add("combined", "<term> <sign> <term>", lambda left, sign, right: Combined(sign, left, right))
    g.add(
        "combined",
        "<term> <sign> <term> <sign> <term>",
        lambda a, one, b, two, c: Combined(two, Combined(one, a, b), c),
    )
    g.add("term", "<measure>")
    g.add("term", "<column>", lambda field: Measure("sum", field, implied=True))
    g.add("operand", "( <combined> )")
    g.add("quantity", "total? <combined>")


def _of_formula(function: Function | None, formula: Formula) -> Measure | None:
    first = next((node for node in walk(formula) if isinstance(node, Field)), None)
    return Measure(function or "sum", first, formula=formula) if first else None


def _counted_column(field: Field) -> Measure | None:
    """In `how many people report to ...`, `reports_to` is a verb, not what is counted."""
    return None if split_name(field.column)[-1:] in _PREPOSITIONS else Measure("count", field)


def _extreme(adjective: Rank, field: Field) -> Measure | None:
    """`The longest duration`."""
    return Measure("max" if adjective.descending else "min", field) if adjective.key == field else None
