"""The plans for a forecast and for unusual periods: the figure over all of its history."""

from __future__ import annotations

from dataclasses import replace
from datetime import date
from typing import Any

from dbstar.analyses.figures import figure_of, naming, only_measure
from dbstar.analyses.rows import Rows, dates_of, going_by, grain_of, time_field, words_for
from dbstar.answer import Plan
from dbstar.core.calendar import UNITS, Unit
from dbstar.methods.base import Span
from dbstar.methods.forecast import MOST_AHEAD, Forecast
from dbstar.methods.unusual import Unusual
from dbstar.spec import Grain, Measure, Misfit, Period, Schema, Spec
from dbstar.spec.compiler.steps import columns_of
from dbstar.spec.periods import TOMORROW, period_words
from dbstar.spec.reading import Reader
from dbstar_profiling.words import counted


def forecast_plan(
    spec: Spec, schema: Schema, today: date, unit: Unit, periods: int = 6, during: Period | None = None
) -> Plan:
    """`spec` has one measure, any filters, and at most one group beside time. Raises SpecError."""
    if not 0 < periods <= MOST_AHEAD:
        raise Misfit(f"A forecast goes from 1 to {MOST_AHEAD} periods ahead.")
    rows, arguments, subject = _series(spec, schema, today, unit)
    ahead = period_words(during) if during else f"for the next {counted(periods, unit)}"
    reading = f"An estimate of {subject} {ahead}, with an 80% range{going_by(spec, schema)}."
    return rows.plan(Forecast(**arguments, periods=periods, during=_span(during)), reading)


def unusual_plan(
    spec: Spec, schema: Schema, today: date, unit: Unit, during: Period | None = None, latest: bool = False
) -> Plan:
    """With `latest`, only the latest whole period is judged. Raises SpecError."""
    rows, arguments, subject = _series(spec, schema, today, unit)
    when = period_words(during) if during else f"in the latest whole {unit}" if latest else "at any time"
    reading = f"Whether {subject} is unusual {when}, against its trend and season{going_by(spec, schema)}."
    return rows.plan(Unusual(**arguments, during=_span(during), latest=latest), reading)


def _span(period: Period | None) -> Span | None:
    return Span(start=period.start or date(1900, 1, 1), end=period.end or TOMORROW) if period else None


def _series(spec: Spec, schema: Schema, today: date, unit: Unit) -> tuple[Rows, dict[str, Any], str]:
    figure, dates = figure_of(only_measure(spec), schema), dates_of(spec, schema)
    groups = [group for group in spec.groups if not isinstance(group, Grain)]
    if len(groups) > 1:
        raise Misfit("Give at most one thing to split the series by.")
    if UNITS.index(unit) < UNITS.index(dates.spacing):
        raise Misfit(f"The data has about one date a {dates.spacing}, which is too few to go by {unit}.")
    by = [columns_of(group, schema)[0] for group in groups]
    grain, last = grain_of(spec, dates.finest if figure.adds_over_time else unit), None
    # A figure worked out for a whole period must say how much of the period its rows cover.
    is_plain = isinstance(figure.value, Measure) and figure.value.function not in ("sum", "count")
    if (
        not figure.adds_over_time
        and is_plain
        and dates.finest == "day"
        and (time := time_field(spec, schema))
    ):
        last = Measure("max", time)
    measures = (*figure.measures, *filter(None, [last]))
    cells = replace(spec, measures=measures, groups=(grain, *by), columns=None, order=(), period=None)
    rows = Rows(cells, schema, today)
    arguments = figure.arguments(rows) | naming(spec, schema) | {"time": rows.dated(grain), "unit": unit}
    arguments |= {"by": rows.name(by[0]) if by else None, "through": last and rows.name(last)}
    arguments["average"] |= not figure.adds_over_time
    cut = " and ".join([unit, *map(Reader(spec, schema).group, groups)])
    return rows, arguments, f"{words_for(spec, schema)} by {cut}"
