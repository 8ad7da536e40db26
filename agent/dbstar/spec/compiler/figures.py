"""Measures by group, from tables or from defined metrics, as the base of every other analysis."""

from __future__ import annotations

from dataclasses import replace

from dbstar.spec.compiler.history import add_history, goes_through_history
from dbstar.spec.compiler.rows import Rows
from dbstar.spec.compiler.steps import Steps, indented
from dbstar.spec.compiler.totals import Totals
from dbstar.spec.naming import overall_name
from dbstar.spec.periods import bound_sql
from dbstar.spec.question import Spec
from dbstar.spec.terms import Combined, During, Field, Governed, Grain, Measure, Share, is_additive


def add_figures(
    spec: Spec, steps: Steps, description: str = "Work out the figures.", is_last: bool = True
) -> str:
    if spec.metrics:
        from dbstar.spec.compiler.governed import Metrics

        return Metrics(spec, steps).add(is_last)
    if is_last:
        steps.percentages += [steps.namer.alias(item) for item in spec.measures if steps.is_percentage(item)]
    if goes_through_history(spec, steps):
        return add_history(spec, steps, is_last)
    shares = [item.whole for item in spec.quantities if isinstance(item, Share) and not item.part]
    if shares and is_last and (spec.limit or spec.having):
        # Shares are of every group, and not only of those that are kept.
        source = add_plain_figures(replace(spec, measures=(*spec.measures, *shares)), steps, description)
        shown = [(f"{source}.{steps.name(item)}", steps.namer.alias(item)) for item in spec.measures]
        return steps.finish(spec, "Order the rows.", source, shown)
    return steps.add(description, Totals(spec, steps).sql(is_last))


def add_plain_figures(spec: Spec, steps: Steps, description: str) -> str:
    """Every group with every quantity, unsorted and uncut."""
    plain = replace(spec, measures=tuple(spec.quantities), columns=None, order=(), limit=None, having=())
    return add_figures(replace(plain, comparison=None, window=None), steps, description, is_last=False)


def is_zero_without_rows(item: object, steps: Steps) -> bool:
    """True of flows such as sales. A balance that wasn't recorded isn't zero."""
    if isinstance(item, Combined):
        return is_zero_without_rows(item.left, steps) and is_zero_without_rows(item.right, steps)
    if isinstance(item, Governed):
        return steps.schema.metrics[item.name].is_additive
    if not isinstance(item, Measure) or steps.schema.is_level(item):
        return False
    return is_additive(item) and not steps.schema.is_history(item.of.table)


def add_overall(spec: Spec, steps: Steps) -> str:
    """A function of the figures of the last group, for each of the other groups."""
    function, quantity, (*outer, last) = spec.overall, spec.quantities[0], spec.groups
    assert function
    inner = replace(spec, measures=(quantity,), columns=None, order=(), limit=None, within=())
    source = add_figures(inner, steps, "Work out the figure for each.", is_last=False)
    sql = "COUNT(*)" if function == "count" else f"{function.upper()}({source}.{steps.name(quantity)})"
    if isinstance(last, Grain) and is_zero_without_rows(quantity, steps) and function != "max":
        if function == "avg" and not spec.having and (periods := _period_count(spec, last, steps)):
            sql = f"SUM({source}.{steps.name(quantity)}) / NULLIF({periods}, 0)"
            steps.say(f"A {last.unit} with none counts as 0.")
        else:
            steps.notes.append(f"Any {last.unit} with no rows is left out, not counted as 0.")
    name = overall_name(spec, steps.namer)
    steps.percentages += [name] * (steps.is_percentage(quantity) and function != "count")
    groups = [(f"{source}.{steps.name(c)}", steps.namer.alias(c)) for c in steps.columns(outer)]
    sql = f"{steps.select([*groups, (sql, name)])}\nFROM {source}"
    if not groups:
        return steps.add("Combine them.", sql)
    source = steps.add("Combine them.", f"{sql}\nGROUP BY {', '.join(group for group, _ in groups)}")
    figure = f"{source}.{steps.spelt(name)}"
    rest = replace(spec, groups=tuple(outer), columns=None, having=())
    return steps.finish(rest, "Order the rows.", source, [(figure, name)], lambda _: figure)


def _period_count(spec: Spec, grain: Grain, steps: Steps) -> str | None:
    """How many periods the question and the data both cover, with rows or without."""
    if spec.metrics or grain.year_starts != 1 or any(isinstance(each, During) for each in spec.filters):
        return None
    schema, usual = steps.schema, Totals(spec, steps).time
    field = grain.field or usual()
    if spec.period and (spec.period.field or usual()) != field:
        return None
    if schema.is_year(field) or schema.column(field).sentinels:
        return None
    dated, span = Rows(steps, field.table), spec.span
    time = f"CAST({dated.typed(Field(field.table, field.column))} AS DATE)"
    first, last = f"MIN({time})", f"MAX({time})"
    first = f"GREATEST({first}, {bound_sql(span.start)})" if span and span.start else first
    last = f"LEAST({last}, {bound_sql(span.end)} - INTERVAL '1 DAY')" if span and span.end else last
    ends = [f"DATE_TRUNC('{grain.unit}', {end})" for end in (first, last)]
    return indented(f"SELECT {periods_between(grain.unit, *ends)} + 1\n{dated.source(())}")


def periods_between(unit: str, first: str, last: str) -> str:
    """Both are starts of periods. The engines disagree on where a week starts, so weeks go by days."""
    return (
        f"DATEDIFF('day', {first}, {last}) / 7" if unit == "week" else f"DATEDIFF('{unit}', {first}, {last})"
    )
