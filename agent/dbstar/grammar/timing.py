"""Which date a bare period goes by, where the question says more than that rows happened in it."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace

from dbstar.grammar.meaning import START, About, By, Dated, Part, Show, item_of
from dbstar.grammar.scopes import with_events
from dbstar.spec.errors import Misfit, Unclear
from dbstar.spec.names import is_participle, verb_stem
from dbstar.spec.periods import Shift
from dbstar.spec.question import walk
from dbstar.spec.schema import Schema
from dbstar.spec.schema.dates import TIME_SUFFIXES
from dbstar.spec.terms import (
    During,
    Entity,
    Field,
    Governed,
    Grain,
    Is,
    Measure,
    Missing,
    Share,
    measures_in,
)
from dbstar_profiling.words import split_name, word_set

_ONGOING = word_set("active inactive current live")


def with_dates(parts: list[Part], schema: Schema) -> list[Part]:
    """`Signups last month` and `new things by month` say which date they go by."""
    _check_distinct_things(parts, schema)
    dated = next((part for part in parts if isinstance(part, Dated)), None)
    if dated is None:
        return parts
    field = schema.start_of(dated.field.table) if dated.field.column == START else dated.field
    if not _has_bare_time(parts):
        raise Misfit("Say in what period, as in 'last month' or 'by year'.")
    measures = [m for part in parts for m in measures_in(item_of(part))]
    tables = {m.of.table if isinstance(m, Measure) else "" for m in measures}
    if not tables or not all(t == field.table or schema.is_line_of(t, field.table) for t in tables):
        raise Misfit(f"That describes {field.table} ({field.column}), which isn't what is measured.")
    for table in (part.entity.table for part in parts if isinstance(part, About)):
        if schema.dates(table):
            raise Unclear(f"The period could go by the dates of {field.table} or of {table}.")

    def filled(part: Part) -> Part:
        if isinstance(part, During) and not part.field:
            return replace(part, field=field)
        if isinstance(part, By | Show) and isinstance(part.item, Grain) and not part.item.field:
            return replace(part, item=replace(part.item, field=field))
        return part

    needs_date = not any(isinstance(part, During) and not part.field for part in parts)
    happened = [Missing(field, negated=True)] * (needs_date and schema.column(field).null_count != 0)
    return [*(filled(part) for part in parts if part != dated), *happened]


def without_standing_period(parts: list[Part], schema: Schema) -> tuple[list[Part], list[During]]:
    """Of a history, a bare period says when to look and not which rows; so it is set aside."""
    items = [item_of(part) for part in parts]
    things = [*(m.of for item in items for m in measures_in(item) if isinstance(m, Measure)), *items]
    table = next((thing.table for thing in things if isinstance(thing, Entity | Field)), None)
    tables = {node.table for node in walk(tuple(parts)) if isinstance(node, Entity | Field)}
    periods = [part for part in parts if isinstance(part, During) and not part.field]
    is_dated = any(isinstance(part, Dated) for part in parts)
    is_series = any(isinstance(item, Grain) for item in items)
    if not table or not periods or is_dated or not schema.stands_at_a_date(table, tables):
        return parts, []
    is_total = any(isinstance(thing, Field) and schema.is_quantity(thing) for thing in things)
    is_outcome = any(isinstance(p, Is) and is_participle(str(p.values[0]).lower()) for p in parts)
    is_one_day = all(
        span.length(dt.date.today()) == Shift(0, 1) for period in periods for span in period.periods
    )
    if (
        periods[1:]
        or periods[0].periods[1:]
        or (not is_one_day and (is_outcome or not (is_total or is_series)))
    ):
        message = "That could be at any time in the period, or as things stood at its end."
        raise Unclear(message, "period", ("at the end of",))
    return [part for part in parts if part not in periods], periods


def check_states(parts: Sequence[Part], schema: Schema) -> None:
    """A row holds its state as it is now, and its first date says nothing of when that came about."""
    measures = [m for part in parts for m in measures_in(item_of(part))]
    things = [*(m.of for m in measures if isinstance(m, Measure)), *map(item_of, parts)]
    table = next((thing.table for thing in things if isinstance(thing, Entity | Field)), "")
    if not _has_bare_time(parts) or not table or not all(isinstance(m, Measure) for m in measures):
        return
    dates = schema.event_dates(table)
    if len(dates) != 1 or any(
        isinstance(part, About) and part.entity.table != table and schema.is_event(part.entity.table)
        for part in parts
    ):
        return
    # "What share of May's orders were late" dates the orders.
    is_share = any(isinstance(item_of(part), Share) for part in parts)
    states = {
        word: replace(part, leads=part.leads or is_share)
        for part in parts
        if isinstance(part, Is) and part.field.table == table and not part.negated
        for word in split_name(part.field.column if schema.flag_sides(part.field) else str(part.values[0]))
    }
    owned = [date for m in measures for date in _dates_named_after(m, schema) if date != dates[0]]
    is_level = any(isinstance(m, Measure) and isinstance(m.of, Field) for m in measures)
    is_ongoing = not _ONGOING.isdisjoint(states) and not schema.dates_own_table(dates[0])
    is_start = schema.is_beginning(dates[0]) or (schema.lasts(table) and schema.label(Entity(table)))
    if is_ongoing or (is_level and is_start):
        message = f"{table} holds how things stand now, and {dates[0].column} says only when each began."
    elif owned:
        message = f"The period could go by {table}.{dates[0].column} or by {owned[0].column}."
    elif any(is_participle(word) and not schema.dates_outcome(dates[0], is_) for word, is_ in states.items()):
        message = f"{table}.{dates[0].column} may not be the date on which that happened."
    else:
        return
    raise Unclear(message, "time", tuple(" ".join(split_name(f.column)) for f in schema.dates(table)))


def _dates_named_after(measure: Measure | Governed, schema: Schema) -> list[Field]:
    """A `refund_amount` may go by the `refund_date`, and not by the date of its row."""
    if not isinstance(measure, Measure) or not isinstance(field := measure.of, Field):
        return []
    stems = {verb_stem(word) for word in schema.own_words(field) if word not in TIME_SUFFIXES}
    return [
        date for date in schema.dates(field.table) if stems & set(map(verb_stem, schema.own_words(date)[:1]))
    ]


def _has_bare_time(parts: Sequence[Part]) -> bool:
    times = (each for part in parts for each in (part, item_of(part)) if isinstance(each, During | Grain))
    return any(time.field is None for time in times)


def _check_distinct_things(parts: Sequence[Part], schema: Schema) -> None:
    """`Distinct things last month` means those that did something then, not those that date from then."""
    counted = [
        m.of
        for part in parts
        for m in measures_in(item_of(part))
        if isinstance(m, Measure) and m.function == "distinct" and isinstance(m.of, Entity)
    ]
    if counted and _has_bare_time(parts) and not any(isinstance(part, About) for part in parts):
        message = f"Say what the {' '.join(schema.noun(counted[0].table))} did in that period."
        raise Unclear(message, counted[0], tuple(with_events(counted[0].table, schema)))
