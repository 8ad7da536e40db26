"""Figures that say how things stand, such as balances and histories. They are read at a date, never added."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from dbstar.spec.compiler.rows import Rows
from dbstar.spec.compiler.steps import Steps, indented
from dbstar.spec.errors import Unclear
from dbstar.spec.naming import field_words
from dbstar.spec.periods import TOMORROW, Bound, Period, Shift
from dbstar.spec.question import Spec
from dbstar.spec.terms import Condition, During, Field, Grain, Measure


@dataclass
class Level:
    """Which rows a figure is taken from."""

    conditions: list[Condition] = field(default_factory=list)
    as_of: Bound | None = None
    """The date at which histories are read."""
    date: Field | None = None
    """Where only the last date's rows count, that date's column."""
    periods: list[Condition] = field(default_factory=list)
    grain: Grain | None = None

    def tests(self, rows: Rows) -> list[str]:
        if self.date is None:
            return []
        inner = Rows(rows.steps, self.date.table, outer=rows)
        latest = f"SELECT MAX({inner.typed(self.date)})"
        group_by = f"\nGROUP BY {inner.period(replace(self.grain, field=self.date))}" if self.grain else ""
        latest = indented(f"{latest}\n{inner.source(self.periods)}{group_by}")
        return [f"{rows.typed(self.date)} {'IN' if self.grain else '='} {latest}"]


def level_of(spec: Spec, figure: Measure, steps: Steps) -> Level:
    schema, table, grain, span = steps.schema, figure.of.table, spec.grain, spec.span
    level = Level(list(spec.conditions), spec.as_of)
    kind = schema.level_kind(figure.of)
    name = " ".join(field_words(figure.of, schema)) if isinstance(figure.of, Field) else ""
    if kind == "lifetime" and (span or grain or spec.as_of):
        timed = [each for each in (spec.period, grain) if each]
        if spec.as_of or not all(each.field for each in timed):
            raise Unclear(f"The {name} is a figure for all time, so it has no part for one period.")
    if schema.stands_at_a_date(table, spec.tables):
        if grain and not grain.field:
            raise Unclear(
                "That is kept as a history; ask how things stood at one date, or compare two dates."
            )
        if spec.period and span and not spec.period.field:
            steps.say("It is taken as things stood at the end of the period.")
            return Level(list(spec.filters), spec.as_of or span.end or TOMORROW)
        return level
    if not schema.is_level(figure) and not (spec.as_of and schema.may_be_level(figure)):
        if spec.as_of and not any(map(schema.is_history, spec.tables)):
            raise Unclear(f"{table} keeps no history, so it can't say how things stood at a date.")
        return level
    assert isinstance(figure.of, Field)
    date = schema.read_on(figure.of)
    is_one_day = span is not None and span.length(steps.today) == Shift(0, 1)
    if (grain and grain.unit == "day") or (is_one_day and kind == "distinct"):
        return level
    if kind == "distinct" and (span or grain) and not schema.is_month(date) and not spec.as_of:
        message = f"The {name} are counted afresh for each date, so the dates don't add up."
        raise Unclear(message, figure.of, ("average daily {}", "maximum daily {}"))
    limits = [During((Period(None, spec.as_of),), date)] if spec.as_of else []
    limits += [
        replace(c, field=date) for c in spec.conditions if isinstance(c, During) and c.field in (None, date)
    ]
    each = f" in each {grain.unit}" if grain else ""
    if is_one_day and span:
        # The day's reading may not be in yet, and a balance stays as it last was.
        limits, level.conditions = [During((Period(None, span.end),), date)], list(spec.filters)
    steps.say(f"It is taken on the last date with data{each}, not added up over dates.")
    return replace(level, date=date, periods=list(limits), grain=grain)
