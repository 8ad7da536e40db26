"""A spec as JSON. What has its usual value is left out."""

from __future__ import annotations

from datetime import date
from decimal import Decimal
from typing import Any

from dbstar.spec.periods import Moment, Period
from dbstar.spec.question import Comparison, Returning, Spec, Window
from dbstar.spec.terms import (
    Combined,
    Compare,
    During,
    Either,
    Entity,
    Field,
    Formula,
    Governed,
    Grain,
    Is,
    Like,
    Link,
    Measure,
    Missing,
    Ratio,
    Related,
    Share,
)

VERSION = 1
OPERATIONS = {"+": "plus", "-": "minus", "*": "times", "/": "divide"}
Json = dict[str, Any]


def to_json(spec: Spec) -> Json:
    period = spec.period and written(spec.span) | _only(column=spec.period.field)
    return (
        _only(version=VERSION, list=spec.listed, measures=spec.measures, groups=spec.groups)
        | ({} if spec.columns is None else {"columns": written(spec.columns)})
        | _only(filters=spec.filters, period=period, as_of=spec.as_of, comparison=spec.comparison)
        | _only(window=spec.window, returning=spec.returning, having=spec.having)
        | _only(order=[{"by": written(key), "descending": descending} for key, descending in spec.order])
        | _only(limit=spec.limit, ties=spec.ties, within=spec.within, overall=spec.overall)
        | _only(distinct=spec.distinct, empty_groups=spec.empty_groups, through=sorted(spec.through))
    )


def _only(**parts: object) -> Json:
    return {name.removesuffix("_"): written(part) for name, part in parts.items() if part}


def _table(entity: Entity) -> object:
    return written(entity) if entity.via else entity.table


def written(node: object) -> Any:
    """Any term of a spec, as it stands in the JSON."""
    match node:
        case tuple() | list():
            return [written(each) for each in node]
        case Decimal():
            # A float would lose the last digits of a long decimal.
            return (
                int(node)
                if node % 1 == 0
                else float(node)
                if Decimal(str(float(node))) == node
                else str(node)
            )
        case date():
            return node.isoformat()
        case Moment(anchor, months, days, year_starts):
            return _only(this=anchor, months=months, days=days, year_starts=year_starts * (year_starts != 1))
        case Period(start, end):
            return _only(start=start, end=end)
        case Link(table, columns, ref_table, ref_columns):
            return _only(table=table, columns=columns, ref_table=ref_table, ref_columns=ref_columns)
        case Field(table, column, via):
            return _only(table=table, column=column, via=via) if via or "." in column else f"{table}.{column}"
        case Entity(table, via):
            return _only(table=table, via=via)
        case Grain(unit, field, year_starts):
            return _only(grain=unit, column=field, year_starts=year_starts * (year_starts != 1))
        case Comparison(against, by, ranks):
            return _only(against=against or "previous", by=by, rank=ranks)
        case Window(function, size):
            return _only(function=function, size=size)
        case Returning(who, times, again, cohorts, lost, first):
            times *= times != 2
            return _only(who=who, times=times, again=again, cohorts=cohorts, lost=lost, first=first)
    return _quantity(node) or _condition(node) or node


def _quantity(node: object) -> Json | None:
    match node:
        case Measure(function, of, only, formula):
            target = _table(of) if isinstance(of, Entity) and function == "count" else written(formula or of)
            return {function: target} | _only(where=only)
        case Governed(name):
            return {"metric": name}
        case Ratio(numerator, denominator, as_percentage):
            return _only(ratio=(numerator, denominator), percent=as_percentage)
        case Formula(operator, left, right) | Combined(operator, left, right):
            return {OPERATIONS[operator]: written((left, right))}
        case Share(whole, part):
            return _only(share=whole, where=part)
    return None


def _condition(node: object) -> Json | None:
    match node:
        case Is(field, values, negated):
            return {"column": written(field), "not_in" if negated else "in": written(values)}
        case Compare(operand, operator, number):
            kind = "column" if isinstance(operand, Field) else "measure"
            return {kind: written(operand), operator: "average" if number is None else written(number)}
        case Like(field, place, text, negated):
            return {"column": written(field), place.replace(" ", "_"): text} | _only(not_=negated)
        case Missing(field, negated):
            return {"column": written(field), "missing": not negated}
        case During(periods, field):
            return _only(column=field, during=periods)
        case Either(options):
            return _only(any=options)
        case Related(owner, entity, conditions, negated, tests, table):
            rest = _only(where=conditions, having=tests, not_=negated, through=table)
            return {"each": _table(owner), "has": _table(entity)} | rest
    return None
