"""The plans for tests and regressions: the things observed, with the keys that may tie them together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from dbstar.analyses.categories import categories, value_count
from dbstar.analyses.figures import Figure, figure_of, naming, only_measure
from dbstar.analyses.rows import Rows, dates_of, going_by, grain_of, time_field, words_for
from dbstar.answer import Plan
from dbstar.methods.base import Span, words
from dbstar.methods.compare import REST, Compare
from dbstar.methods.regression import MOST_HELD, MOST_PREDICTORS, Correlation, Regression
from dbstar.spec import Field, Grain, Measure, Misfit, Moment, Period, Schema, Spec
from dbstar.spec.naming import listing
from dbstar.spec.periods import period_words, resolved
from dbstar.spec.reading import Reader
from dbstar.spec.terms import Quantity

_MOST_STRATA, _MOST_VALUES_HELD = 6, 50
_MOST_UNITS, _FEWEST_UNITS = 2, 8


def compare_plan(
    spec: Spec,
    schema: Schema,
    today: date,
    group: Field | None = None,
    values: Sequence[object] = (),
    periods: Sequence[Period] = (),
) -> Plan:
    """Between the `values` of `group`, or all of them, or else between `periods`. Raises SpecError."""
    figure = figure_of(only_measure(spec), schema)
    if not figure.adds_over_time:
        raise Misfit("That figure has no test here; compare an average, a rate or a total.")
    asked, sides = spec, group or grain_of(spec, dates_of(spec, schema).finest)
    spans = [Span(start=each.start, end=each.end) for each in periods if each.start and each.end]
    if not group:
        if len(spans) < 2:
            raise Misfit("Name two groups to compare, or two periods that each have a start and an end.")
        bounds = sorted(
            (b for span in spans for b in (span.start, span.end)), key=lambda b: resolved(b, today)
        )
        spec = spec.during(Period(bounds[0], bounds[-1]))
    within = [
        f
        for f in categories(spec, schema, today)
        if f != group and value_count(f, schema) <= _MOST_VALUES_HELD
    ]
    rows, arguments, observed = _observations(spec, figure, sides, within[:_MOST_STRATA], schema, today)
    side, arguments = arguments.pop("side"), naming(spec, schema) | arguments
    if group:
        names = [str(value).lower() if isinstance(value, bool) else str(value) for value in values]
        if len(names) == 1 and "every" in arguments:
            raise Misfit(
                "One group's total can't be set against all the others'; compare an average or a rate."
            )
        method = Compare(**arguments, group=side, groups=names)
        names += [REST] * (len(names) == 1)
        word = Reader(spec, schema).group(group)
        between = f"between {word} {listing(names)}" if names else f"by {word}"
        between += f" {period_words(asked.span)}" if asked.span else ""
    else:
        method = Compare(**arguments, time=side, periods=spans)
        between = f"between {listing([period_words(each).removeprefix('in ') for each in periods])}"
    dated = going_by(spec, schema) if spec.period else ""
    reading = f"Whether {words_for(asked, schema)} differs {between} by more than chance{dated}. {observed}"
    return rows.plan(method, reading)


def _observations(
    spec: Spec, figure: Figure, sides: Field | Grain, within: list[Field], schema: Schema, today: date
) -> tuple[Rows, dict[str, Any], str]:
    """The rows, the arguments that name their columns, and a sentence on what counts as one observation."""
    value, per = figure.value, figure.per
    plain = replace(spec, groups=(), columns=None, order=())
    if isinstance(value, Measure) and isinstance(per, Measure) and _counts_some_of(value, per):
        units = _units(value.of.table, [sides], schema)
        cells = replace(plain, measures=(value, per), groups=tuple(dict.fromkeys([sides, *within, *units])))
        rows = Rows(cells, schema, today)
        named = {"value": rows.name(value), "per": rows.name(per), "share": True, "pooled": True}
        return (
            rows,
            named | _named(rows, sides, within, units),
            f"Each row of {value.of.table} is one trial.",
        )
    columns = [column for each in (value, per) if (column := _column_of(each))]
    if (figure.average and columns) or (len(columns) == 2 and columns[0].table == columns[1].table):
        table = columns[0].table
        side = time_field(spec, schema) if isinstance(sides, Grain) else sides
        if side is None or not schema.determines(table, side):
            raise Misfit(
                f"One row of {table} may fall in several of those groups, so they can't be compared."
            )
        units = _units(table, [sides], schema)
        shown = tuple(dict.fromkeys([*columns, side, *within, *units]))
        rows = Rows(replace(plain, measures=(), listed=table, columns=shown), schema, today)
        named = _listed(rows, columns, schema) | _named(rows, side, within, units)
        return rows, named, f"Each row of {table} is one observation."
    grain = grain_of(spec, dates_of(spec, schema).finest)
    if figure.average:
        raise Misfit("That average has no test here; name a column, with any conditions after it.")
    groups = tuple(dict.fromkeys([sides, grain]))
    rows = Rows(replace(plain, measures=tuple(filter(None, (value, per))), groups=groups), schema, today)
    named = {"value": rows.name(value), "per": per and rows.name(per)} | _named(rows, sides, [], [])
    named |= {} if per else {"label": f"{naming(spec, schema)['label']} for each {grain.unit}"[:120]}
    named |= {"every": rows.dated(grain)} if isinstance(sides, Field) and not per else {}
    return rows, named, f"Each {grain.unit} with rows is one observation."


def _counts_some_of(part: Measure, whole: Measure) -> bool:
    return (
        part.function == whole.function == "count" and part.of == whole.of and {*whole.only} <= {*part.only}
    )


def _column_of(quantity: Quantity | None) -> Field | None:
    is_plain = isinstance(quantity, Measure) and not (quantity.only or quantity.formula)
    if is_plain and isinstance(quantity, Measure) and quantity.function in ("sum", "avg"):
        return quantity.of if isinstance(quantity.of, Field) else None
    return None


def _listed(rows: Rows, columns: list[Field], schema: Schema) -> dict[str, Any]:
    """Ones and noughts are a share, and so are whole numbers out of others."""
    profiles = [schema.column(column) for column in columns]
    if len(columns) == 2:
        are_counts = all(isinstance(p.min, int) and p.min >= 0 for p in profiles)
        return {"value": rows.name(columns[0]), "per": rows.name(columns[1]), "share": are_counts}
    is_flag = (profiles[0].min, profiles[0].max, profiles[0].distinct_count) == (0, 1, 2)
    return {"value": rows.name(columns[0]), "share": is_flag or profiles[0].kind == "boolean"}


def _named(rows: Rows, sides: Field | Grain, within: list[Field], units: list[Field]) -> dict[str, Any]:
    side = rows.dated(sides) if isinstance(sides, Grain) else rows.name(sides)
    return {"side": side, "within": list(map(rows.name, within)), "units": list(map(rows.name, units))}


def _units(table: str, variables: Sequence[Field | Grain], schema: Schema) -> list[Field]:
    """The table's repeating keys. First come those through which a variable is reached, as it is theirs."""
    fields = [each for each in variables if isinstance(each, Field) and each.table != table]
    ways = {Field(table, schema.path(table, field)[0].columns[0]) for field in fields}
    keys = [
        field
        for field in schema.fields(table)
        if (schema.column(field).role == "key" or schema.reference(field))
        and field not in variables
        and not schema.is_unique(field)
        and not schema.is_personal(field.table, field.column)
        and value_count(field, schema) >= _FEWEST_UNITS
    ]
    return sorted(keys, key=lambda field: (field not in ways, -value_count(field, schema)))[:_MOST_UNITS]


def association_plan(
    spec: Spec, schema: Schema, today: date, *, is_regression: bool = False, held: Sequence[Field] = ()
) -> Plan:
    """The first measure against the others: row by row, or by the spec's groups if it has any.

    A regression compares only rows that are alike in the categories `held`.
    """
    if held and (spec.groups or len(held) > MOST_HELD):
        raise Misfit(f"Up to {MOST_HELD} categories can be held equal, and only row by row.")
    if len(set(spec.measures)) != len(spec.measures) or not 1 < len(spec.measures) <= MOST_PREDICTORS + 1:
        raise Misfit(f"Name one figure, and from 1 to {MOST_PREDICTORS} different ones that may go with it.")
    reader, columns = Reader(spec, schema), [column for each in spec.measures if (column := _column_of(each))]
    variables: Sequence[Field | Quantity]
    if spec.grain and not spec.period:
        spec = spec.during(Period(None, Moment(spec.grain.unit)))
    if spec.groups:
        variables, rows = spec.measures, Rows(spec, schema, today)
        arguments: dict[str, Any] = {"time": rows.dated(spec.grain)} if spec.grain else {}
        observed = f"Each {listing(list(map(reader.group, spec.groups)))} is one observation."
    elif len(columns) == len(spec.measures):
        table = schema.bridge([*columns, *held], spec.through)
        if not is_regression and len(columns) == 2 and columns[1].table == table != columns[0].table:
            # It is the same either way round, and the probes expect each row to have its own first figure.
            columns.reverse()
        units = _units(table, columns, schema)
        days = [
            field
            for field in schema.dates(table)
            if schema.is_unique(field) and schema.column(field).kind == "date"
        ][:1]
        shown = tuple(dict.fromkeys([*columns, *held, *units, *days]))
        variables, rows = (
            columns,
            Rows(replace(spec, measures=(), listed=table, columns=shown), schema, today),
        )
        arguments = {"units": list(map(rows.name, units)), "time": rows.name(days[0]) if days else None}
        arguments |= {"within": list(map(rows.name, held))} if held else {}
        observed = f"Each row of {table} that has all of them is one observation."
    else:
        raise Misfit("Name plain numeric columns, or say what to total them by, as in 'by month'.")
    value, *predictors = map(rows.numeric, variables)
    arguments["label"] = words(rows.name(variables[0]))[:120]
    method = (Regression if is_regression else Correlation)(value=value, predictors=predictors, **arguments)
    first, *others = map(reader.item, variables)
    reading = f"The regression of {first} on " if is_regression else f"The correlation of {first} with "
    reading += listing(others)
    reading += f", within each {listing(list(map(reader.group, held)))}" if held else ""
    reading += f" {period_words(spec.span)}" if spec.span else ""
    reading += f", where {listing(list(map(reader.condition, spec.filters)))}" if spec.filters else ""
    return rows.plan(method, f"{reading}. {observed}")
