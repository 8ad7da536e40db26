"""What the cues lifted out of a question make of the plain spec that was left."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import date
from typing import Any

from dbstar.core.calendar import Unit
from dbstar.grammar.cues import Cue, Kind, Unyeared
from dbstar.grammar.loose.words import PASSING
from dbstar.grammar.money import check_currency, in_whole_units
from dbstar.grammar.periods import part_before
from dbstar.grammar.sentence import CHANGES, Sentence
from dbstar.spec.errors import Misfit, Unclear
from dbstar.spec.periods import TODAY, TOMORROW, Bound, Moment, Period, Shift
from dbstar.spec.question import Comparison, Spec, Window
from dbstar.spec.schema import Schema
from dbstar.spec.terms import During, Entity, Governed, Grain, Is, Measure, Share, is_percentage, measures_in
from dbstar_profiling.words import split_name

ANALYSES: tuple[Kind, ...] = (*CHANGES, "window", "trend", "closing", "share")


def with_cues(spec: Spec, sentence: Sentence, schema: Schema, today: date) -> Spec:
    """Every cue is applied or objected to; none is dropped."""
    if spec.listed and sentence.all(*ANALYSES):
        raise Misfit("Say what to count or total.")
    if "ever" in split_name(sentence.text) and any(map(schema.is_history, spec.tables)):
        raise Unclear("That is kept as a history, which is read at one date; say which.")
    _check_through(spec, sentence.text)
    spec = in_whole_units(spec, set(split_name(sentence.text)), schema)
    if (currency := _one(sentence, "currency")) and not sentence.all(*CHANGES):
        check_currency(spec, currency.value, schema)
    if closing := _one(sentence, "closing"):
        # A running total is always that at the end of each period.
        spec = replace(_by(spec, closing.value), as_of=None if sentence.all("window") else TOMORROW)
    if as_of := _one(sentence, "as_of"):
        spec = _as_of(spec, as_of.value, schema)
    if sentence.all("now"):
        spec = _now(spec, schema)
    elif not (spec.period or spec.as_of or spec.grain):
        _check_tense(spec, sentence, schema)
    if sentence.all("share"):
        if len(spec.measures) != 1 or not isinstance(whole := spec.measures[0], Measure | Governed):
            raise Misfit("A share of the total is that of one count or total.")
        # With no groups, it is the share that the rows of its one filter have.
        part = spec.filters if not spec.groups and len(spec.filters) == 1 else ()
        measures = (Share(whole, part),) if part else (whole, Share(whole))
        spec = replace(spec, measures=measures, filters=() if part else spec.filters)
    is_trend = bool(sentence.all("trend"))
    if is_trend and not spec.grain:
        spec = _by(spec, _natural_unit(spec, today))
    if window := _one(sentence, "window"):
        spec = _windowed(spec, window, _one(sentence, "size"), today)
    # "How has it changed over time" asks only to see it.
    if any(not (is_trend and cue == Cue("change")) for cue in sentence.all(*CHANGES)):
        return _compared(spec, sentence, today)
    if sentence.all("by") and not any(is_percentage(m) or isinstance(m, Governed) for m in spec.measures):
        raise Misfit("Say what it should be a percentage of.")
    return spec


def _check_through(spec: Spec, text: str) -> None:
    """`Came through yesterday` and `day by day through May` don't reach back to the first row."""
    found = re.search(r"(\w*)\W*\bthrough (?!the end)(\w+)", text.lower())
    if found and spec.span and spec.span.start is None:
        is_fine = spec.grain and (spec.grain.unit in ("day", "week") or re.fullmatch(r"\d{4}", found[2]))
        if found[1] in PASSING or (is_fine and found[2] not in ("today", "yesterday")):
            raise Misfit("'Through' could mean within that period or until its end; say 'in' or 'up to'.")


def _one(sentence: Sentence, kind: Kind) -> Cue | None:
    cues = list(dict.fromkeys(sentence.all(kind)))
    if len({cue.value for cue in cues}) > 1:
        raise Misfit("That is two questions; ask one at a time.")
    return cues[0] if cues else None


def _by(spec: Spec, unit: Unit) -> Spec:
    if spec.grain:
        if spec.grain.unit != unit:
            raise Unclear(f"That goes both by {unit} and by {spec.grain.unit}; choose one.")
        return spec
    return with_group(spec, Grain(unit, spec.period.field if spec.period else None))


def with_group(spec: Spec, group: Any) -> Spec:
    if spec.limit:
        raise Unclear("That could rank within each, or break down those that lead overall.")
    columns = None if spec.columns is None else (*spec.columns, group)
    groups = (group, *spec.groups) if spec.overall else (*spec.groups, group)
    return replace(spec, groups=groups, columns=columns)


def _natural_unit(spec: Spec, today: date) -> Unit:
    start, end = spec.span.dates(today) if spec.span else (date.min, date.max)
    return "day" if (end - start).days <= 31 else "month"


def _stands(spec: Spec, schema: Schema) -> bool:
    """Whether it is about how things stand, and not about what happened."""
    parts = [part for quantity in spec.quantities for part in measures_in(quantity)]
    return any(map(schema.is_history, spec.tables)) or any(
        schema.level_kind(part.of)
        if isinstance(part, Measure)
        else schema.metrics[part.name].is_balance or schema.metrics[part.name].is_cumulative
        for part in parts
    )


def _as_of(spec: Spec, bound: Bound, schema: Schema) -> Spec:
    match spec.quantities:
        case [Measure("count", Entity(table))] if not _stands(spec, schema) and not spec.period:
            # Those that had begun by then, unless their present state is asked about or some have ended.
            states = [c for c in (*spec.filters, *spec.groups) if schema.is_state(getattr(c, "field", c))]
            if (
                not states
                and len(schema.dates(table)) == 1
                and not any(map(schema.is_state, schema.fields(table)))
            ):
                return replace(spec, period=During((Period(None, bound),), schema.start_of(table)))
    return replace(spec, as_of=bound)


def _daily_readings(spec: Spec, schema: Schema) -> list[Measure]:
    """Totals of figures that have a row for each date, and aren't known to be levels or flows."""
    parts = [
        part for quantity in spec.quantities for part in measures_in(quantity) if isinstance(part, Measure)
    ]
    return [part for part in parts if schema.may_be_level(part) and not schema.is_level(part)]


def _check_tense(spec: Spec, sentence: Sentence, schema: Schema) -> None:
    words = {token.word for token in sentence.tokens}
    is_present = not words.isdisjoint(("are", "do", "does")) and "total" not in words
    if is_present and _daily_readings(spec, schema):
        message = "That is recorded for each date, so it could be the latest figure or all of them added up."
        raise Unclear(message, "end", ("right now", "in total"))


def _now(spec: Spec, schema: Schema) -> Spec:
    """`Still` and `currently` change nothing where the rows say how things are now."""
    if _stands(spec, schema):
        if spec.span == Period(TODAY, TOMORROW):
            return spec.during(None)
        if spec.period and not spec.period.field and not spec.comparison:
            raise Unclear("That asks both how things stand now and how they stood in a period.")
        return spec
    if _daily_readings(spec, schema) and not spec.period:
        return replace(spec, as_of=TOMORROW)
    parts = [part for quantity in spec.quantities for part in measures_in(quantity)]
    tables = [part.of.table for part in parts if isinstance(part, Measure)] or [spec.listed or ""]
    has_state = any(isinstance(c, Is) and schema.is_state(c.field) for c in spec.filters)
    has_state = has_state or any(map(schema.is_state, spec.groups))
    for table in tables:
        may_have_ended = table and (
            any(map(schema.is_state, schema.fields(table))) or schema.dates(table)[1:]
        )
        if not has_state and not spec.period and (not table or schema.is_event(table) or may_have_ended):
            raise Unclear("Nothing says which of those are current; name a state or a period.")
    return spec


def _windowed(spec: Spec, cue: Cue, size: Cue | None, today: date) -> Spec:
    function, length, rolls = cue.value
    length = length or (size.value if size else None)
    if rolls and not length:
        raise Unclear("Say how many periods it rolls over, as in '3-month rolling average'.")
    if length and length[0] < 2:
        raise Misfit("A rolling figure takes two periods or more.")
    spec = _by(spec, length[1] if length else spec.grain.unit if spec.grain else _natural_unit(spec, today))
    return replace(spec, window=Window(function, length[0] if length else None))


def _compared(spec: Spec, sentence: Sentence, today: date) -> Spec:
    base, ends, step, contest = (_one(sentence, kind) for kind in CHANGES[1:])
    against: Any = step.value if step else spec.comparison and spec.comparison.against
    if ends and ends.value[0].dates(today) > ends.value[1].dates(today):
        ends = Cue("ends", ends.value[::-1])
        spec = spec.during(ends.value[1])
    if ends and base:
        spec, ends = spec.during(Period(ends.value[0].start, ends.value[1].end)), None
    if ends:
        first, last = ends.value
        is_next = not step or first.moved(Shift.of(1, step.value)).dates(today) == last.dates(today)
        if is_next and not (spec.grain and first.length(today) == Shift.of(1, spec.grain.unit)):
            against = first
        else:
            spec = spec.during(Period(first.start, last.end))
    if (
        contest
        and not (base or ends or step)
        and not {"added", "add", "gained", "lost"}.isdisjoint(split_name(sentence.text))
    ):
        raise Unclear("That could be the most new ones, or the greatest change; name the two periods.")
    if base:
        is_fiscal = re.search(r"\b(?:fy|fiscal|financial)\D*\d", sentence.text, re.IGNORECASE)
        if is_fiscal and isinstance(base.value, Unyeared) and base.value.months > 1:
            raise Unclear("Say which fiscal year the other period is in.")
        spec, against = _against(spec, base, today)
    if (
        step
        and not spec.grain
        and not isinstance(against, Period)
        and _is_longer(spec.span, step.value, today)
    ):
        spec = _by(spec, step.value)
    said = [cue.by for cue in sentence.cues if cue.by and cue.kind != "base"]
    told = [cue.by for cue in sentence.all("by")] or ["growth"] * ("growth" in said) or said
    movements = [cue for cue in sentence.all("change", "contest") if cue.value is not None]
    by = told[0] if told and told[0] else "growth" if step and not movements else "change"
    ranks = bool(spec.order) and bool(movements)
    if ranks:
        (key, descending), *rest = spec.order
        descending = contest.value if contest else descending
        falls = any(cue.falls for cue in movements)
        spec = replace(spec, order=((key, descending != falls), *rest))
    elif contest:
        raise Misfit("Say which things to rank by their change, and by what measure.")
    if spec.having:
        raise Unclear("That test could be of the figure or of its change.")
    return replace(spec, comparison=Comparison(against, by, ranks))


def _is_longer(span: Period | None, unit: Unit, today: date) -> bool:
    start, end = span.dates(today) if span else (date.min, date.max)
    one = Shift.of(1, unit)
    return (end - start).days > one.months * 31 + one.days


def _against(spec: Spec, cue: Cue, today: date) -> tuple[Spec, Unit | Period | None]:
    base, span = cue.value, spec.span
    if isinstance(base, Unyeared) and not (span and (base := part_before(base.at, base.months, span))):
        raise Unclear("It isn't clear which year that is in.")
    if not isinstance(base, Period):
        return spec, None if base == "previous" else base
    length = base.length(today)
    if not span:
        # "By month against last year" sets each month beside the same month a year before.
        if isinstance(base.start, Moment) and base == Period.relative(
            base.start.anchor, -1, 1, base.start.year_starts
        ):
            now = Period.relative(base.start.anchor, 0, 1, base.start.year_starts)
            if spec.grain or spec.as_of:
                return spec, base if spec.as_of else base.start.anchor
            return spec.during(now), base
        return spec, base
    (start, end), (first, last) = span.dates(today), base.dates(today)
    is_part = length == Shift(12) and not _is_longer(span, "year", today) and span.length(today) != length
    if is_part and (
        isinstance(base.start, Moment) or last <= start < end <= base.moved(Shift(12)).dates(today)[1]
    ):
        # "March against last year" means last year's March.
        return spec, "year"
    if first > start and cue.by is None:
        # "2023 against 2024" is read forwards in time.
        return spec.during(base), span
    return spec, base
