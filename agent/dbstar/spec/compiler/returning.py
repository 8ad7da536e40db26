"""Who comes back: repeat rates, retention between two periods, and cohorts."""

from __future__ import annotations

from dbstar.spec.compiler.figures import periods_between
from dbstar.spec.compiler.rows import Rows
from dbstar.spec.compiler.steps import Named, Steps
from dbstar.spec.errors import Misfit, Unclear
from dbstar.spec.naming import people_words
from dbstar.spec.periods import Period, bound_sql
from dbstar.spec.question import Returning, Spec
from dbstar.spec.terms import Condition, During, Either, Grain, Measure, Missing


def add_returning(spec: Spec, steps: Steps) -> str:
    returning, count = spec.returning, spec.quantities[0]
    assert returning
    if spec.quantities[1:] or not isinstance(count, Measure) or count.function not in ("count", "distinct"):
        raise Misfit("Who comes back goes by one measure: the count of their rows.")
    if spec.grain and (returning.again or returning.cohorts):
        raise Unclear("To follow people from period to period, ask for cohorts, as in 'by monthly cohort'.")
    rows = Rows(steps, count.of.table, as_of=spec.as_of)
    groups = [
        (rows.period(column) if isinstance(column, Grain) else rows.merged(column), steps.namer.alias(column))
        for column in steps.columns(spec.groups)
    ]
    keys = [*groups, (rows.stored(returning.who), "person")]
    limits = list(spec.filters)
    if steps.schema.can_be_null(rows.table, returning.who):
        limits.append(Missing(returning.who, negated=True))
    add = _add_cohorts if returning.cohorts else _add_rate
    return add(spec, returning, count, steps, rows, keys, limits)


def _grouped(steps: Steps, keys: list[Named], figures: list[Named], source: str) -> str:
    group_by = f"\nGROUP BY {', '.join(sql for sql, _ in keys)}" if keys else ""
    return f"{steps.select([*keys, *figures])}\n{source}{group_by}"


def _carried(steps: Steps, source: str, columns: list[Named]) -> list[Named]:
    return [(f"{source}.{steps.spelt(name)}", name) for _, name in columns]


def _add_rate(
    spec: Spec,
    returning: Returning,
    count: Measure,
    steps: Steps,
    rows: Rows,
    keys: list[Named],
    limits: list[Condition],
) -> str:
    first, again = spec.period, returning.again
    if again and not first:
        raise Unclear("Say which period they are followed from.")
    if returning.first:
        if not (first and spec.span and spec.span.start):
            raise Unclear("Say in which period their first was.")
        earlier = During((Period(None, spec.span.start),), first.field)
        figures = [
            (rows.aggregate(count, [first]), "at_first"),
            (rows.aggregate(count, [earlier]), "earlier"),
            (rows.aggregate(count, [During((again,), first.field)] if again else []), "times"),
        ]
    elif first and again:
        later = During((again,), first.field)
        figures = [(rows.aggregate(count, [first]), "at_first"), (rows.aggregate(count, [later]), "times")]
        limits.append(Either((first, later)))
    else:
        figures = [(rows.aggregate(count), "times")]
        limits += [first] if first else []
    each = steps.add("Count each one's rows.", _grouped(steps, keys, figures, rows.source(limits)))
    people = "_".join(people_words(returning.who, steps.schema))
    kind = ("lost" if returning.lost else "retained") if again else "one_time" if returning.lost else "repeat"
    names = [
        f"{kind}_rate".replace("retained", "retention").replace("lost", "lapse"),
        f"{kind}_{people}",
        people,
    ]
    test = (
        f"{each}.{steps.spelt('times')} {'<' if returning.lost else '>='} {1 if again else returning.times}"
    )
    part = f"COUNT(CASE WHEN {test} THEN 1 END)"
    figures = list(
        zip((f"{part} / NULLIF(COUNT(*), 0)", part, "COUNT(*)"), map(steps.namer.fresh, names), strict=True)
    )
    source = f"FROM {each}" + f"\nWHERE {each}.{steps.spelt('at_first')} > 0" * bool(again or returning.first)
    source += f" AND {each}.{steps.spelt('earlier')} = 0" * returning.first
    rates = steps.add(
        "Count who came back.", _grouped(steps, _carried(steps, each, keys[:-1]), figures, source)
    )
    steps.percentages.append(figures[0][1])
    shown = _carried(steps, rates, figures)
    return (
        steps.finish(spec, "Order the rows.", rates, shown, lambda _: shown[0][0]) if spec.groups else rates
    )


def _add_cohorts(
    spec: Spec,
    returning: Returning,
    count: Measure,
    steps: Steps,
    rows: Rows,
    keys: list[Named],
    limits: list[Condition],
) -> str:
    unit, span = returning.cohorts, spec.span
    assert unit
    if spec.limit or spec.having or returning.lost or count.only:
        raise Misfit("A table of cohorts is shown whole, with those who stayed.")
    grain = Grain(unit, spec.period.field if spec.period else None)
    time = grain.field or rows.time()
    limits += [Missing(time, negated=True)] * steps.schema.can_be_null(rows.table, time)
    columns = [*keys, (rows.start_of(grain), "active_in")]
    active = steps.add(
        f"List the {unit}s in which each was active.", _grouped(steps, columns, [], rows.source(limits))
    )
    carried = _carried(steps, active, columns)
    first = f"MIN({carried[-1][0]}) OVER (PARTITION BY {', '.join(sql for sql, _ in carried[:-1])})"
    cohort, since = steps.namer.fresh(f"cohort_{unit}"), steps.namer.fresh(f"{unit}s_later")
    marked = steps.add(
        "Find each one's first.", f"{steps.select([*carried, (first, cohort)])}\nFROM {active}"
    )
    start, active_in = (f"{marked}.{steps.spelt(name)}" for name in (cohort, "active_in"))
    later = f"CAST({periods_between(unit, start, active_in)} AS INTEGER)"
    cells = [*_carried(steps, marked, keys[:-1]), (start, cohort), (later, since)]
    bounds = [(">=", span.start), ("<", span.end)] if span else []
    where = " AND ".join(f"{start} {operator} {bound_sql(bound)}" for operator, bound in bounds if bound)
    people = steps.namer.fresh("_".join(["active", *people_words(returning.who, steps.schema)]))
    source = f"FROM {marked}" + f"\nWHERE {where}" * bool(where)
    counts = steps.add("Count them by cohort.", _grouped(steps, cells, [("COUNT(*)", people)], source))
    cells, stayed = _carried(steps, counts, cells), f"{counts}.{steps.spelt(people)}"
    size = f"MAX({stayed}) OVER (PARTITION BY {', '.join(sql for sql, _ in cells[:-1])})"
    figures = [(f"{stayed} / {size}", "retention_rate"), (stayed, people), (size, "cohort_size")]
    steps.percentages.append("retention_rate")
    steps.notes.append(
        f"A {unit} in which none of a cohort was active has no row, and the latest may not be over."
    )
    order = ", ".join(steps.spelt(name) for _, name in cells)
    return steps.add(
        "Work out the share who stayed.",
        f"{steps.select([*cells, *figures])}\nFROM {counts}\nORDER BY {order}",
    )
