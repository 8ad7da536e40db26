"""What every method has: typed arguments, the SQL of its aggregate, and an outcome with its checks."""

from __future__ import annotations

import datetime as dt
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from dbstar.answer.method import ChartPoint
from dbstar.core.calendar import DAY, MONTHS, UNITS, floor, following, period_name
from dbstar.core.checklist import Checklist
from dbstar.core.errors import StepError
from dbstar.core.findings import Finding, Severity
from dbstar.present.wording.audit import unsourced_numbers
from dbstar.present.wording.template import literal
from dbstar.spec.periods import Bound, resolved
from dbstar.sql.render import spelt
from dbstar_profiling.catalog import Dialect
from dbstar_profiling.words import split_name

Row = dict[str, Any]
"""A row of a method's aggregate, by lower-case name."""

SIGNIFICANCE = 0.05
NO_VALUE = "(none)"
_DAY_IS_OVER = dt.time(23, 59, 59)


class Unfit(Exception):
    """The data can't bear the method at all. The message holds no value from it."""

    def __init__(self, check: str, message: str) -> None:
        super().__init__(message)
        self.check = check


@dataclass
class Source:
    """The step that a method aggregates. Its rows are never fetched."""

    name: str
    columns: Sequence[str]
    dialect: Dialect

    def column(self, name: str) -> str:
        found = [c for c in self.columns if c == name] or [
            c for c in self.columns if c.lower() == name.lower()
        ]
        if len(found) != 1:
            raise StepError(f"{self.name} has no single column {name}; it has {', '.join(self.columns)}.")
        return f"{self.name}.{spelt(found[0], self.dialect)}"

    def day(self, name: str) -> str:
        return f"CAST({self.column(name)} AS DATE)"

    def number(self, name: str) -> str:
        return f"CAST({self.column(name)} AS DOUBLE)"

    def flag(self, name: str) -> str:
        """Snowflake casts a boolean to a fixed-point number, but not to a float."""
        return f"CAST(CAST({self.column(name)} AS DECIMAL(18, 6)) AS DOUBLE)"

    def label(self, name: str) -> str:
        """Never NULL, so that NULL can stand for all of a column's values in a grouping set."""
        return f"COALESCE(CAST({self.column(name)} AS VARCHAR), '{NO_VALUE}')"


@dataclass
class Outcome(Checklist):
    columns: list[str] = field(default_factory=list)
    rows: list[list[Any]] = field(default_factory=list)
    template: str = ""
    percentages: list[str] = field(default_factory=list)
    basis: str = ""
    """What the method itself checked, in a few words."""
    title: str = ""
    """What its chart shows."""
    is_percentage: bool = False
    claimed: list[str] = field(default_factory=list)
    """The columns on which another derivation must agree, however it names and orders things."""
    points: list[ChartPoint] = field(default_factory=list)

    def note(self, check: str, message: str) -> None:
        self.findings.append(Finding(check, "note", message))

    def assume(
        self, check: str, assumption: str, *faults: str | None, severity: Severity = "warning"
    ) -> None:
        """Record an assumption, which has failed if any fault is given."""
        self.record(check, [Finding(check, severity, fault) for fault in faults if fault], assumption)


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Method(Arguments):
    description: ClassVar[str]
    method: str
    label: str = Field(default="", max_length=120, description="What is measured, in a few words.")
    percent: bool = Field(
        default=False, description="Whether the figure is a fraction, to be shown as a percentage."
    )

    @abstractmethod
    def aggregate(self, source: Source, now: dt.datetime) -> str:
        """One SELECT over `source` that returns all that `compute` needs."""

    @abstractmethod
    def compute(self, rows: list[Row], now: dt.datetime) -> Outcome:
        """May raise Unfit."""

    @abstractmethod
    def plain_figure(self, source: Source, now: dt.datetime) -> str:
        """The figure as a person would write it, for the probes: the aggregate's own arithmetic is vetted."""

    def outcome(self, rows: list[Row], now: dt.datetime) -> Outcome:
        try:
            if any(
                cell != cell or cell in (float("inf"), -float("inf")) for r in rows for cell in r.values()
            ):
                raise Unfit("finite_values", "Some values are NaN or infinite; filter those rows out.")
            outcome = self.compute(rows, now)
        except Unfit as unfit:
            outcome = Outcome(template=literal(str(unfit)))
            outcome.record(
                unfit.check, [Finding(unfit.check, "error", str(unfit), schema_message=str(unfit))]
            )
        return outcome

    def subject(self, column: str | None) -> str:
        """The figure's name, for a template or a title."""
        name = self.label or (words(column) if column else "the number of rows")
        # A number in a sentence must come from a cell.
        return (
            "the figure"
            if unsourced_numbers(name, column or "")
            else name.replace("{", "(").replace("}", ")")
        )


class OverTime(Method):
    """A figure that rows add up to, on their dates."""

    time: str = Field(description="The column of each row's date.")
    value: str | None = Field(default=None, description="The column to total. Left out, rows are counted.")
    per: str | None = Field(
        default=None, description="For a rate, the column whose total divides that of `value`."
    )
    average: bool = Field(default=False, description="Take the mean of `value` over the rows, not its total.")
    count: str | None = Field(
        default=None,
        description=(
            "Where a row stands for several, the column of how many; `value` is "
            "then their total, or with `average` their mean."
        ),
    )

    @model_validator(mode="after")
    def _has_one_figure(self) -> Self:
        if (self.per or self.average) and not self.value:
            raise ValueError("`per` and `average` need a `value`")
        if self.per and self.average:
            raise ValueError("give `per` or `average`, not both")
        return self

    @property
    def is_total(self) -> bool:
        return not (self.per or self.average)

    def sums(self, source: Source) -> tuple[str, str]:
        """The SQL of the amount, and of the volume that it is spread over."""
        if self.average and self.value and self.count:
            weight = f"CASE WHEN {source.column(self.value)} IS NOT NULL THEN {source.column(self.count)} END"
            return f"SUM({source.number(self.value)} * {source.column(self.count)})", f"SUM({weight})"
        rows = f"COUNT({source.column(self.value) if self.value else '*'})"
        divisor = self.per or self.count
        volume = f"SUM({source.column(divisor)})" if divisor else rows
        return f"SUM({source.column(self.value)})" if self.value else volume, volume


class Span(Arguments):
    """From `start` up to but not including `end`."""

    start: Bound
    end: Bound

    def on(self, now: dt.datetime) -> Days:
        days = Days(midnight(self.start, now), midnight(self.end, now))
        if days.count < 1:
            raise StepError("A period must end after it starts; its `end` is the first day not in it.")
        return days


@dataclass(frozen=True)
class Days:
    start: dt.datetime
    end: dt.datetime

    @property
    def count(self) -> int:
        return (self.end - self.start).days

    def __iter__(self) -> Iterator[dt.datetime]:
        return (self.start + number * DAY for number in range(self.count))

    def __contains__(self, moment: dt.datetime) -> bool:
        return self.start <= moment < self.end

    def __str__(self) -> str:
        for unit in UNITS:
            if (floor(self.start, unit), following(self.start, unit)) == (self.start, self.end):
                return period_name(self.start, unit)
        last, unit = self.end - DAY, "month" if self.start.day == self.end.day == 1 else "day"
        if unit == "day" and floor(self.start, "month") == floor(last, "month"):
            return f"{self.start.day}–{period_name(last, unit)}"
        return f"{period_name(self.start, unit)} – {period_name(last, unit)}"

    def test(self, day: str) -> str:
        return f"{day} >= DATE '{self.start.date()}' AND {day} < DATE '{self.end.date()}'"


def midnight(bound: Bound, now: dt.datetime) -> dt.datetime:
    try:
        return dt.datetime.combine(resolved(bound, now.date()), dt.time())
    except (ValueError, OverflowError):
        raise StepError("A period lies outside the calendar.") from None


def first_open_day(now: dt.datetime) -> dt.datetime:
    """The first day that isn't over. A past `as_of` is a day that has ended."""
    return floor(now, "day") + DAY * (now.time() == _DAY_IS_OVER)


def words(column: str) -> str:
    return " ".join(split_name(column.rpartition("__")[2] or column)).lower() or column


def period_reference(row: int, unit: str) -> str:
    """A template's reference to the cell of a period."""
    return (
        f"{{{row}.{unit}|{unit}}}"
        if unit in MONTHS
        else "the week of " * (unit == "week") + f"{{{row}.{unit}}}"
    )


def p_values(outcome: Outcome) -> list[Any]:
    """Each row's, allowing for the number of tests."""
    return [row[outcome.columns.index(_p_column(outcome))] for row in outcome.rows]


def p_reference(outcome: Outcome, row: int) -> str:
    """The end of a template's bracket. A p-value that would read as nought is left to the table."""
    value = p_values(outcome)[row]
    return (
        f"; p = {{{row}.{_p_column(outcome)}|fixed:{3 if value >= 0.01 else 4}}}" if value >= 0.0001 else ""
    )


def _p_column(outcome: Outcome) -> str:
    return "adjusted_p_value" if "adjusted_p_value" in outcome.columns else "p_value"


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def significant(value: float, digits: int = 6) -> float:
    """An estimate has no more digits than this that mean anything."""
    return float(f"{value:.{digits}g}")
