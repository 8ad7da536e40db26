"""The plan for "why did it change": the figure by day and by every category that the joins reach."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Literal

from dbstar.analyses.categories import categories, value_count
from dbstar.analyses.figures import Figure, figure_of, naming, only_measure
from dbstar.analyses.rows import Rows, can_compile, dates_of, going_by, grain_of, words_for
from dbstar.answer import Plan
from dbstar.core.calendar import UNITS, Unit
from dbstar.methods.base import Span
from dbstar.methods.change.method import MOST_ALONE, MOST_PAIRED, Why
from dbstar.spec import Entity, Field, Governed, Measure, Misfit, Period, Schema, Spec
from dbstar.spec.periods import Shift, moved, period_words
from dbstar.spec.terms import measures_in
from dbstar_profiling.words import plural, singular

_MOST_VALUES_PAIRED = 60
_PERIODS_OF_HISTORY = 12
_DAYS_OF_HISTORY = 28


def why_plan(
    spec: Spec,
    schema: Schema,
    today: date,
    *,
    before: Period,
    after: Period,
    dimensions: Sequence[Field] | None = None,
    expect: Literal["rise", "fall"] | None = None,
) -> Plan:
    """`spec` has one measure, with any filters. Raises SpecError."""
    if not (before.start and before.end and after.start and after.end):
        raise Misfit("Name two periods that each have a start and an end.")
    if before.dates(today)[1] > after.dates(today)[0]:
        raise Misfit("The two periods overlap; name one that ends before the other starts.")
    figure, dates = figure_of(only_measure(spec), schema), dates_of(spec, schema)
    searched = list(dimensions or categories(spec, schema, today))
    unit, spacing = dates.finest, dates.spacing
    if not figure.adds_over_time:
        unit = spacing = _whole_unit(before, after, today)
        searched = [field for field in searched if _splits(figure, field, schema)]
    paired = [field for field in searched if value_count(field, schema) <= _MOST_VALUES_PAIRED][:MOST_PAIRED]
    alone = [field for field in searched if field not in paired][:MOST_ALONE]
    history = Shift(0, -_DAYS_OF_HISTORY) if spacing == "day" else Shift.of(-_PERIODS_OF_HISTORY, spacing)
    since, grain = moved(before.start, history), grain_of(spec, unit)
    cells = replace(spec, measures=figure.measures, groups=(grain, *paired, *alone), columns=None, order=())
    cells = cells.during(Period(since, after.end))
    counted = _with_each_row(cells, figure, schema, today)
    rows = Rows(counted or cells, schema, today)
    method = Why(
        time=rows.dated(grain),
        before=Span(start=before.start, end=before.end),
        after=Span(start=after.start, end=after.end),
        since=since,
        dimensions=list(map(rows.name, paired)),
        alone=list(map(rows.name, alone)),
        split=bool(counted or figure.per or (figure.count and not _is_tally(figure, schema))),
        things=_things(figure, schema),
        expect=expect,
        **figure.arguments(rows),
        **naming(spec, schema),
    )
    later, earlier = (period_words(period).removeprefix("in ") for period in (after, before))
    earlier = "the period before" if before.end == after.start and earlier.endswith(" ago") else earlier
    reading = f"What accounts for the change in {words_for(spec, schema)}: {later} against {earlier}"
    plan = rows.plan(method, f"{reading}{going_by(spec, schema)}.")
    if left_out := [field.column for field in searched if field not in (*paired, *alone)]:
        plan.notes.append(f"These weren't searched; ask by one to search it: {', '.join(left_out)}.")
    return plan


def _with_each_row(cells: Spec, figure: Figure, schema: Schema, today: date) -> Spec | None:
    """A metric has no count of its rows, but grouped by its table's key it has a row for each."""
    if not isinstance(figure.value, Governed) or figure.per or not figure.adds_over_time:
        return None
    tables = schema.metrics[figure.value.name].tables
    key = schema.key(Entity(tables[0])) if len(tables) == 1 and tables[0] in schema.tables else []
    keyed = replace(cells, groups=(*cells.groups, *key))
    return keyed if len(key) == 1 and can_compile(keyed, schema, today) else None


def _things(figure: Figure, schema: Schema) -> str:
    """What the rows are called, if that is plain words."""
    value = figure.value
    tables = (
        schema.metrics[value.name].tables
        if isinstance(value, Governed)
        else [p.of.table for p in measures_in(value) if isinstance(p, Measure)]
    )
    if len(set(tables)) != 1 or tables[0] not in schema.tables:
        return ""
    noun = schema.noun(tables[0])
    name = " ".join(plural(singular(noun))) if noun else ""
    return name if re.fullmatch(r"[A-Za-z ]{1,60}", name) else ""


def _is_tally(figure: Figure, schema: Schema) -> bool:
    """A row that holds a day's visits is no thing itself, so more visits are no larger value."""
    field = getattr(figure.value, "of", None)
    if not isinstance(field, Field) or schema.is_flow(field) or schema.is_money(field):
        return False
    return schema.counts_events(field) and len(schema.key(Entity(field.table))) != 1


def _whole_unit(before: Period, after: Period, today: date) -> Unit:
    """A balance or a count of different things is worked out for each period as a whole."""
    lengths = {before.length(today), after.length(today)}
    unit = next((unit for unit in UNITS if lengths == {Shift.of(1, unit)}), None)
    if unit is None or after.dates(today)[1] > today:
        raise Misfit("That figure doesn't add up over days, so name two whole months, weeks or quarters.")
    return unit


def _splits(figure: Figure, field: Field, schema: Schema) -> bool:
    """Whether the segments' figures add up to the whole's. Raises Misfit if no segments' could."""
    match figure.value:
        case Measure("sum" | "count"):
            return True
        case Governed(name) if schema.metrics[name].is_balance:
            return True
        case Measure("distinct", of):
            link = schema.reference(of) if isinstance(of, Field) else None
            counted = link.ref_table if link else of.table if isinstance(of, Entity) else None
            return counted is not None and schema.determines(counted, field)
    raise Misfit(
        "That figure isn't made of parts that add up, so no segment can be said to account for its change. "
        "Ask about a total, a count, an average or a rate of totals."
    )
