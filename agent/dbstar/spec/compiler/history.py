"""A history by period: each period's figures are those of the versions in force at its end."""

from __future__ import annotations

from dataclasses import replace
from datetime import date

from dbstar.spec.compiler.steps import Steps, indented
from dbstar.spec.compiler.times import starts_period, year_label
from dbstar.spec.compiler.totals import Totals
from dbstar.spec.errors import Unclear
from dbstar.spec.periods import Shift, bound_sql, moved, resolved, start_sql
from dbstar.spec.question import Spec
from dbstar.spec.terms import Measure, Share, measures_in

_MOST_PERIODS = 36


def goes_through_history(spec: Spec, steps: Steps) -> bool:
    tables = [m.of.table for each in spec.quantities for m in measures_in(each) if isinstance(m, Measure)]
    is_bare = spec.grain is not None and not spec.grain.field and not (spec.period and spec.period.field)
    return (
        is_bare
        and bool(tables)
        and all(steps.schema.stands_at_a_date(table, spec.tables) for table in tables)
    )


def add_history(spec: Spec, steps: Steps, is_last: bool) -> str:
    grain, span, today = spec.grain, spec.span, steps.today
    assert grain
    if not (span and span.start and span.end and starts_period(span.start, grain)):
        raise Unclear(f"That is kept as a history; say for which whole {grain.unit}s, as in 'in 2024'.")
    if (
        spec.limit
        or spec.having
        or any(isinstance(item, Share) and not item.part for item in spec.quantities)
    ):
        raise Unclear("A history is ranked or shared out at one date, not by period.")
    others = tuple(group for group in spec.groups if group != grain)
    at_a_date = Spec(tuple(spec.quantities), others, spec.filters, through=spec.through)
    # Periods that haven't begun are written too, so that a saved question gains them when they do.
    one, end = Shift.of(1, grain.unit), resolved(moved(span.start, span.length(today) or Shift()), today)
    branches, start = list[str](), span.start
    while resolved(start, today) < end:
        if len(branches) == _MOST_PERIODS:
            raise Unclear(
                f"A history is read at no more than {_MOST_PERIODS} dates; ask for fewer, or longer, periods."
            )
        first = start_sql(bound_sql(start), grain.unit, grain.year_starts)
        label = year_label(first, grain) if grain.unit == "year" else f"CAST({first} AS DATE)"
        start = moved(start, one)
        as_of = span.end if isinstance(span.end, date) and resolved(start, today) > span.end else start
        figures = Totals(replace(at_a_date, as_of=as_of), steps).sql(is_last=False)
        begun = f"\nWHERE {first} <= CURRENT_DATE"
        branches.append(
            f"SELECT {label} AS {steps.name(grain)}, state.*\nFROM {indented(figures)} AS state{begun}"
        )
    steps.say(f"It is taken as things stood at the end of each {grain.unit}.")
    source = steps.add(f"Read the history at the end of each {grain.unit}.", "\nUNION ALL\n".join(branches))
    shown = [(f"{source}.{steps.name(item)}", steps.namer.alias(item)) for item in spec.measures]
    return steps.finish(spec, "Order the rows.", source, shown) if is_last else source
