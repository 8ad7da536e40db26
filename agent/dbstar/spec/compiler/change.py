"""Figures beside those of an earlier time. Each side is worked out alone, and the two are lined up."""

from __future__ import annotations

from dataclasses import replace
from datetime import date, timedelta

from dbstar.spec.compiler.figures import add_plain_figures, is_zero_without_rows
from dbstar.spec.compiler.steps import Named, Steps, indented
from dbstar.spec.errors import Misfit, Unclear
from dbstar.spec.periods import TODAY, Period, Shift, distance, moved, resolved, shifted_sql
from dbstar.spec.question import Spec
from dbstar.spec.terms import Grain, Item, Quantity

_SAME_LENGTH = 1.2
_WEEKS_A_YEAR = 52


def add_comparison(spec: Spec, steps: Steps) -> str:
    assert spec.comparison
    now, then, shift = _sides(spec, steps)
    sources = (
        add_plain_figures(now, steps, "Work out the figures for the period asked about."),
        add_plain_figures(then, steps, "Work out the figures to compare them with."),
    )
    source = steps.add("Line the two up.", _lined_up(spec, steps, sources, shift))

    def movements(item: Item) -> dict[str, str]:
        current, previous = f"{source}.{steps.name(item)}", f"{source}.{steps.spelt(_previous(item, steps))}"
        return {
            "": current,
            "previous": previous,
            "change": f"{current} - {previous}",
            "growth": f"({current} - {previous}) / NULLIF(ABS({previous}), 0)",
            "decrease": f"{previous} - {current}",
        }

    by, figures = spec.comparison.by, list[Named]()
    for measure in spec.measures or spec.quantities:
        alias, sql = steps.namer.alias(measure), movements(measure)
        kinds = ("growth", "change") if by == "growth" else (by, "growth")
        names = {kind: steps.namer.fresh(f"{alias}_{kind}" if spec.measures[1:] else kind) for kind in kinds}
        names = {"": alias, "previous": _previous(measure, steps), **names}
        figures += [(sql[kind], name) for kind, name in names.items()]
        steps.percentages += [
            n for kind, n in names.items() if kind == "growth" or steps.is_percentage(measure)
        ]
    key = by if spec.comparison.ranks else ""
    return steps.finish(spec, "Work out the change.", source, figures, lambda item: movements(item)[key])


def _previous(item: Item, steps: Steps) -> str:
    return f"previous_{steps.namer.alias(item)}"


def _sides(spec: Spec, steps: Steps) -> tuple[Spec, Spec, Shift]:
    """The two questions, and how much earlier the second is."""
    assert spec.comparison
    against, today = spec.comparison.against, steps.today
    if spec.as_of and not spec.period:
        if against is None:
            raise Unclear("Say what date to compare with, such as a month or a year earlier.")
        earlier = against.end if isinstance(against, Period) else moved(spec.as_of, Shift.of(-1, against))
        return spec, replace(spec, as_of=earlier), Shift()
    if not spec.span and not spec.grain:
        raise Unclear("Say which period to compare, such as last month, or ask for it by month.")
    period = spec.span or Period(None, None)
    shift = _shift(spec, period, today)
    base = against if isinstance(against, Period) else period.moved(shift.back)
    (start, end), (first, last) = period.dates(today), base.dates(today)
    is_flow = any(is_zero_without_rows(quantity, steps) for quantity in spec.quantities)
    if isinstance(against, Period) and first < end and start < last:
        raise Misfit("The two periods overlap, so one can't be compared with the other.")
    if first <= today < last and base.start and first > start and is_flow:
        raise Unclear("The period to compare with isn't over; name it first, so that like days are compared.")
    if start <= today < end:
        cut = moved(TODAY, shift.back)
        if isinstance(period.end, date):
            # A fixed period will be over one day, and a relative cut would then run past its end.
            period, base = Period(period.start, today), Period(base.start, min(resolved(cut, today), last))
        else:
            period, base = Period(period.start, TODAY), Period(base.start, cut)
        if start == today:
            raise Unclear("That period has no whole day yet, so it can't be compared like for like.")
        steps.say(
            "The period that isn't over goes up to yesterday, and is set against the same days of the other."
        )
    elif is_flow and isinstance(against, Period) and not _are_alike(end - start, last - first):
        raise Unclear("The two periods differ in length, so their totals can't be compared like for like.")
    return spec.during(period), spec.during(base), shift


def _are_alike(one: timedelta, other: timedelta) -> bool:
    return max(one, other) / min(one, other) <= _SAME_LENGTH


def _shift(spec: Spec, period: Period, today: date) -> Shift:
    assert spec.comparison
    against, grain = spec.comparison.against, spec.grain
    if isinstance(against, Period):
        if not (period.start and against.start and against.end):
            raise Unclear("To compare two periods, say where each starts and ends.")
        shift: Shift | None = distance(against.start, period.start, today)
    else:
        unit = against or (grain and grain.unit)
        shift = Shift.of(1, unit) if unit else period.length(today)
    if shift is None:
        raise Unclear("A period with no start or no end has no period before it; say what to compare with.")
    in_weeks = grain.unit == "week" if grain else getattr(period.start, "anchor", "") == "week"
    if in_weeks and shift == Shift(12):
        return Shift.of(_WEEKS_A_YEAR, "week")
    size = Shift.of(1, grain.unit if grain else "day")
    if size != Shift(0, 1) and (shift.months % (size.months or 10**9) or shift.days % (size.days or 10**9)):
        raise Unclear("The periods of the one side don't line up with those of the other.")
    return shift


def _lined_up(spec: Spec, steps: Steps, sources: tuple[str, str], shift: Shift) -> str:
    """Stacking, unlike a join, also lines up groups that are NULL or that only one side has."""
    columns, quantities, grain = steps.columns(spec.groups), spec.quantities, spec.grain
    branches = []
    for side, source in enumerate(sources):
        labels = {column: f"{source}.{steps.name(column)}" for column in columns}
        where = ""
        if grain and side:
            own, labels[grain] = labels[grain], _later(labels[grain], grain, shift)
            # 31 January has no day a month later.
            is_lossy = grain.unit == "day" and shift.months
            where = f"\nWHERE {_later(labels[grain], grain, shift.back)} = {own}" if is_lossy else ""
        named = [(sql, steps.namer.alias(column)) for column, sql in labels.items()]
        for item in quantities:
            names = (steps.namer.alias(item), _previous(item, steps))
            named += [
                (f"{source}.{steps.name(item)}" if at == side else "NULL", n) for at, n in enumerate(names)
            ]
        branches.append(f"{steps.select(named)}\nFROM {source}{where}")
    groups = [(f"sides.{steps.name(column)}", steps.namer.alias(column)) for column in columns]
    figures = [each for item in quantities for each in _both(item, spec, steps, sources, shift)]
    stacked = indented("\nUNION ALL\n".join(branches))
    sql = f"{steps.select([*groups, *figures])}\nFROM {stacked} AS sides"
    if grain:
        sql += f"\nWHERE sides.{steps.name(grain)} <= (SELECT MAX({steps.name(grain)}) FROM {sources[0]})"
    return sql + (f"\nGROUP BY {', '.join(group for group, _ in groups)}" if groups else "")


def _both(item: Quantity, spec: Spec, steps: Steps, sources: tuple[str, str], shift: Shift) -> list[Named]:
    names = (steps.namer.alias(item), _previous(item, steps))
    current, previous = (f"MAX(sides.{steps.spelt(name)})" for name in names)
    if is_zero_without_rows(item, steps) and spec.groups:
        zero = "0"
        if grain := spec.grain:
            # Before the first period with any rows, nothing is known.
            first = _later(f"MIN({steps.name(grain)})", grain, shift)
            zero = f"CASE WHEN sides.{steps.name(grain)} >= (SELECT {first} FROM {sources[1]}) THEN 0 END"
        current, previous = f"COALESCE({current}, 0)", f"COALESCE({previous}, {zero})"
    return list(zip((current, previous), names, strict=True))


def _later(sql: str, grain: Grain, shift: Shift) -> str:
    return (
        f"{sql} + {shift.months // 12}"
        if grain.unit == "year"
        else f"CAST({shifted_sql(sql, shift)} AS DATE)"
    )
