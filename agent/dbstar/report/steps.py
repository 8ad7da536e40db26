"""SQL steps that go on top of a compiled spec's, so that every change and share is a cell."""

from __future__ import annotations

import datetime as dt
from dataclasses import dataclass

from sqlglot import exp

from dbstar.answer import Plan, PlannedStep
from dbstar.core.calendar import period_name
from dbstar.report.periods import Comparison
from dbstar.sql.guard import parse_select
from dbstar_profiling.catalog import Dialect


def result_columns(plan: Plan, dialect: Dialect) -> list[str]:
    """As a later step must spell them."""
    selects = parse_select(plan.steps[-1].code, dialect, verbatim=True).selects
    return [(s.args["alias"] if isinstance(s, exp.Alias) else s.this).sql(dialect) for s in selects]


@dataclass
class Base:
    """A plan whose result has a period, then any other labels, then the figures."""

    plan: Plan
    labels: list[str]
    figures: list[str]
    """The measure, then a rate's numerator and denominator."""

    @property
    def is_percentage(self) -> bool:
        return self.figures[0].strip('"').lower() in (name.lower() for name in self.plan.percentages)

    def extended(self, percentages: list[str], *steps: tuple[str, list[str], str]) -> Plan:
        """Each step is a description, a select list, and the clauses after FROM the step before it."""
        planned = list(self.plan.steps)
        for description, columns, rest in steps:
            sql = "SELECT\n  " + ",\n  ".join(columns) + f"\nFROM step_{len(planned)}\n{rest}"
            planned.append(PlannedStep(description, sql.strip()))
        reading = " ".join([self.plan.reading, *(description for description, _, _ in steps)])
        return Plan(reading, planned, percentages, self.plan.notes)

    def at(self, unit: str, start: dt.datetime, column: str) -> str:
        """The compiler labels a year by its number, and any other period by its first day."""
        label = start.year if unit == "year" else f"DATE '{start.date()}'"
        return f"MAX(CASE WHEN {self.labels[0]} = {label} THEN {column} END)"

    @property
    def levels(self) -> list[str]:
        return ["previous", "latest", "year_earlier"] * self.is_percentage

    @property
    def change(self) -> str:
        return "100 * (latest - previous) AS change_in_points" if self.is_percentage else _CHANGE


_CHANGE = "latest - previous AS change"


def _ratio(top: str, bottom: str) -> str:
    return f"CAST({top} AS DOUBLE) / NULLIF({bottom}, 0)"


def _growth(since: str) -> str:
    """Growth from nothing, or from a loss, has no meaningful percentage."""
    return f"CASE WHEN {since} > 0 THEN {_ratio(f'latest - {since}', since)} END"


def _side_by_side(comparison: Comparison) -> str:
    latest, previous = (period_name(s, comparison.unit) for s in (comparison.latest, comparison.previous))
    return f"Set {latest} beside {previous}."


def coverage_plan(base: Base, today: dt.date) -> Plan:
    day = base.labels[0]
    columns = [f"MIN({day}) AS first_day", f"MAX({day}) AS last_day", f"COUNT({day}) AS days_with_data"]
    known = " OR ".join(f"{figure} IS NOT NULL" for figure in base.figures)
    rest = f"WHERE ({known}) AND {day} <= DATE '{today}'"
    return base.extended([], ("Find the first and last day with data.", columns, rest))


def change_plan(base: Base, comparison: Comparison) -> Plan:
    starts = {"previous": comparison.previous, "latest": comparison.latest}
    starts |= {"year_earlier": comparison.year_earlier} if comparison.year_earlier else {}
    pivoted = []
    for name, start in starts.items():
        pivoted += [f"{base.at(comparison.unit, start, base.labels[0])} AS {name}_{comparison.unit}"] * (
            name != "year_earlier"
        )
        pivoted.append(f"{base.at(comparison.unit, start, base.figures[0])} AS {name}")
    shown = [f"previous_{comparison.unit}", "previous", f"latest_{comparison.unit}", "latest", base.change]
    shown.append(f"{_growth('previous')} AS relative_change")
    if comparison.year_earlier:
        shown += ["year_earlier", f"{_growth('year_earlier')} AS change_on_year"]
    return base.extended(
        [*base.levels, "relative_change", "change_on_year"],
        (_side_by_side(comparison), pivoted, ""),
        ("Work out the change.", shown, ""),
    )


def _pivot(base: Base, comparison: Comparison, columns: dict[str, str]) -> tuple[str, list[str], str]:
    """`columns` gives each figure a suffix. A segment with no rows in a period adds nothing to it."""
    segments = base.labels[1:]
    figures = [
        f"COALESCE({base.at(comparison.unit, start, column)}, 0) AS {name}{suffix}"
        for suffix, column in columns.items()
        for name, start in (("previous", comparison.previous), ("latest", comparison.latest))
    ]
    return _side_by_side(comparison), [*segments, *figures], f"GROUP BY {', '.join(segments)}"


def _largest_first(base: Base, expression: str) -> str:
    return f"ORDER BY ABS({expression}) DESC NULLS LAST, {', '.join(base.labels[1:])}"


def contribution_plan(base: Base, comparison: Comparison) -> Plan:
    """For a measure that adds up, so that the segments' changes add up to the whole change."""
    share = _ratio("latest - previous", "SUM(latest - previous) OVER ()")
    columns = [*base.labels[1:], "previous", "latest", _CHANGE, f"{share} AS share_of_change"]
    return base.extended(
        ["share_of_change"],
        _pivot(base, comparison, {"": base.figures[0]}),
        ("Work out each segment's part of the change.", columns, _largest_first(base, "latest - previous")),
    )


def own_change_plan(base: Base, comparison: Comparison) -> Plan:
    """For a measure that doesn't add up: each segment's own change, with no claim about the whole."""
    description, _, grouping = _pivot(base, comparison, {})
    segments, measure = base.labels[1:], base.figures[0]
    pivoted = [
        f"{base.at(comparison.unit, comparison.previous, measure)} AS previous",
        f"{base.at(comparison.unit, comparison.latest, measure)} AS latest",
    ]
    return base.extended(
        base.levels,
        (description, [*segments, *pivoted], grouping),
        (
            "Work out each segment's own change.",
            [*segments, "previous", "latest", base.change],
            _largest_first(base, "latest - previous"),
        ),
    )
