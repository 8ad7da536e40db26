"""A column of dates, years or months, grouped into periods and tested against them."""

from __future__ import annotations

from datetime import date

from dbstar.core.calendar import UNITS
from dbstar.spec.errors import Unclear
from dbstar.spec.periods import (
    Bound,
    Moment,
    Period,
    Shift,
    bound_sql,
    moved,
    shifted_sql,
    start_sql,
    starts_unit,
)
from dbstar.spec.schema import Schema
from dbstar.spec.terms import Field, Grain


def year_label(sql: str, grain: Grain) -> str:
    """A fiscal year is named for the calendar year in which it ends."""
    return f"YEAR({shifted_sql(sql, Shift((13 - grain.year_starts) % 12))})"


def starts_period(start: Bound, grain: Grain) -> bool:
    if grain.unit == "week":
        return start.weekday() == 0 if isinstance(start, date) else start.anchor == "week"
    return grain.unit == "day" or starts_unit(moved(start, Shift(1 - grain.year_starts)), grain.unit)


class Time:
    def __init__(self, field: Field, sql: str, schema: Schema, start: str | None = None) -> None:
        """For a column of years, `start` is the first day of the row's period, if other columns give one."""
        self._field, self._sql = field, sql
        self._is_year = schema.is_year(field)
        self._day = start or (f"CAST(CAST({sql} AS VARCHAR) || '-01-01' AS DATE)" if self._is_year else sql)
        self._finest = schema.finest_unit(field)

    def _too_coarse(self) -> Unclear:
        field = self._field
        return Unclear(
            f"{field.table}.{field.column} goes by the {self._finest}, which is too coarse for that."
        )

    def start_of(self, grain: Grain) -> str:
        is_off = self._finest != "day" and not starts_unit(
            Moment("year", 0, 0, grain.year_starts), self._finest
        )
        if UNITS.index(grain.unit) < UNITS.index(self._finest) or is_off:
            raise self._too_coarse()
        return f"CAST({start_sql(self._day, grain.unit, grain.year_starts)} AS DATE)"

    def label(self, grain: Grain) -> str:
        start = self.start_of(grain)
        if grain.unit != "year":
            return start
        return self._sql if self._is_year and grain.year_starts == 1 else year_label(self._day, grain)

    def within(self, period: Period) -> str:
        bounds = [(operator, at) for operator, at in ((">=", period.start), ("<", period.end)) if at]
        if self._is_year and all(starts_unit(at, "year") for _, at in bounds):
            if isinstance(period.start, date) and period.end == period.start.replace(period.start.year + 1):
                return f"{self._sql} = {period.start.year}"
            years = ((op, at.year if isinstance(at, date) else f"YEAR({bound_sql(at)})") for op, at in bounds)
            return " AND ".join(f"{self._sql} {operator} {year}" for operator, year in years)
        # A period up to today takes in the month that today is in.
        exact = [at for op, at in bounds if op == ">=" or self._is_year or isinstance(at, date)]
        if self._finest != "day" and not all(starts_unit(at, self._finest) for at in exact):
            raise self._too_coarse()
        return " AND ".join(f"{self._day} {operator} {bound_sql(at)}" for operator, at in bounds)
