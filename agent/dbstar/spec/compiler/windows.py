"""Running and rolling figures. They go by the calendar, so a period with no rows is never skipped over."""

from __future__ import annotations

from dbstar.core.calendar import as_moment
from dbstar.spec.compiler.figures import add_plain_figures, is_zero_without_rows, periods_between
from dbstar.spec.compiler.steps import Named, Steps
from dbstar.spec.compiler.times import starts_period, year_label
from dbstar.spec.compiler.totals import Totals
from dbstar.spec.errors import Unclear
from dbstar.spec.periods import Bound, Period, Shift, bound_sql, moved, resolved, start_sql
from dbstar.spec.question import Spec
from dbstar.spec.terms import Grain, Measure, Quantity, measures_in

# A Monday, so that weeks are whole numbers too.
_EPOCH = "DATE '1900-01-01'"


def add_window(spec: Spec, steps: Steps) -> str:
    window, grain, span = spec.window, spec.grain, spec.span
    assert window and grain
    if window.function == "sum" and not all(_accumulates(item, steps) for item in spec.quantities):
        raise Unclear(
            f"That figure doesn't add up from {grain.unit} to {grain.unit}, so it has no running total."
        )
    wider, has_lead_in, where = spec, False, []
    if window.size and span and span.start:
        # The first rows need the periods before them.
        start = moved(span.start, Shift.of(1 - window.size, grain.unit))
        has_lead_in = starts_period(start, grain) and _is_within_data(start, spec, grain, steps)
        wider = spec.during(
            Period(start if has_lead_in else None, span.end) if has_lead_in or span.end else None
        )
    totals = add_plain_figures(wider, steps, f"Work out the figures for each {grain.unit}.")
    others = [f"{totals}.{steps.name(column)}" for column in steps.columns(spec.groups) if column != grain]
    time = f"{totals}.{steps.name(grain)}"
    place = time if grain.unit == "year" else f"CAST({periods_between(grain.unit, _EPOCH, time)} AS INTEGER)"
    if grain.unit == "quarter":
        place = f"CAST(FLOOR({periods_between('month', _EPOCH, time)} / 3) AS INTEGER)"
    over = f"PARTITION BY {', '.join(others)} " * bool(others) + f"ORDER BY {place if window.size else time} "
    over += f"RANGE BETWEEN {window.size - 1 if window.size else 'UNBOUNDED'} PRECEDING AND CURRENT ROW"
    count = f"{place} - MIN({place}) OVER () + 1"
    count = (
        str(window.size) if has_lead_in else f"LEAST({count}, {window.size})" if window.size else f"({count})"
    )
    kind = f"{'rolling' if window.size else 'running'}_{'total' if window.function == 'sum' else 'average'}"
    columns: list[Named] = [
        (f"{totals}.{steps.name(c)}", steps.namer.alias(c)) for c in steps.columns(spec.groups)
    ]
    names = {}
    for item in spec.quantities:
        alias, figure = steps.namer.alias(item), f"{totals}.{steps.name(item)}"
        names[item] = steps.namer.fresh(f"{alias}_{kind}" if spec.quantities[1:] else kind)
        sql = f"SUM({figure}) OVER ({over})"
        if window.function == "avg":
            sql = f"{sql} / {count}" if is_zero_without_rows(item, steps) else f"AVG({figure}) OVER ({over})"
        columns += [(figure, alias), (sql, names[item])]
        steps.percentages += [alias, names[item]] * steps.is_percentage(item)
    source = steps.add(f"Work out the {kind.replace('_', ' ')}.", f"{steps.select(columns)}\nFROM {totals}")
    if window.size and span and span.start:
        where.append(f"{source}.{steps.name(grain)} >= {_label_of(span.start, grain)}")
    if window.size and not (span and span.start and _is_within_data(start, spec, grain, steps)):
        steps.notes.append(f"The data's first {grain.unit}s have fewer than {window.size} to go by.")
    shown = [name for item in spec.measures for name in (names[item], steps.namer.alias(item))]
    figures = [(f"{source}.{steps.spelt(name)}", name) for name in shown]
    return steps.finish(spec, "Order the rows.", source, figures, where=where)


def _accumulates(item: Quantity, steps: Steps) -> bool:
    """Someone counted in two months is still one person."""
    counts_once = any(isinstance(m, Measure) and m.function == "distinct" for m in measures_in(item))
    return is_zero_without_rows(item, steps) and not counts_once


def _is_within_data(start: Bound, spec: Spec, grain: Grain, steps: Steps) -> bool:
    if spec.metrics:
        return False
    first = as_moment(steps.schema.column(grain.field or Totals(spec, steps).time()).min)
    return first is not None and first.date() <= resolved(start, steps.today)


def _label_of(bound: Bound, grain: Grain) -> str:
    sql = bound_sql(bound)
    return year_label(sql, grain) if grain.unit == "year" else start_sql(sql, grain.unit, grain.year_starts)
