"""A timestamp bounded by a date, which keeps only the first instant of that day."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.calendar import DAY, floor
from dbstar.core.findings import Finding
from dbstar.probes.dates.periods import date_constraints, moment_of
from dbstar.probes.probe import Context, Probe
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.constraints import Constraint
from dbstar.sql.analysis.expressions import is_constant
from dbstar.sql.analysis.lineage import base_column
from dbstar_profiling.words import counted

Subject = tuple[Block, Constraint]


def subjects(context: Context) -> Iterator[Subject]:
    for block in context.blocks:
        for site, _ in date_constraints(block):
            for value, constraint in site:
                if value.unit is None and constraint.operator in ("<=", "in"):
                    yield block, constraint
        for condition in block.conditions:
            # An ASOF join's inequality picks the nearest row, and bounds nothing.
            is_asof = (join := condition.find_ancestor(exp.Join)) is not None and join.method == "ASOF"
            if not is_asof and (stored := _bounded_by_column(block, condition)):
                yield block, stored


def _bounded_by_column(block: Block, condition: exp.Expr) -> Constraint | None:
    """A timestamp that may not pass a stored date, such as a campaign's last day."""
    if isinstance(condition, exp.Between):
        value, bound = condition.this, condition.args["high"]
    elif isinstance(condition, exp.LTE | exp.GTE):
        value, bound = condition.left, condition.right
        value, bound = (bound, value) if isinstance(condition, exp.GTE) else (value, bound)
    else:
        return None
    kinds = [base.column.kind if (base := base_column(block, side)) else None for side in (value, bound)]
    return Constraint(value, "<=", [bound], condition) if kinds == ["timestamp", "date"] else None


def examine(context: Context, subject: Subject) -> Iterator[Finding]:
    block, constraint = subject
    for operand in constraint.operands:
        value = constraint.value
        same_day: exp.Expr
        if is_constant(operand):
            day = moment_of(context, operand)
            if not day or day != floor(day, "day") or day.year > 9000:
                continue
            end, same_day = str(day.date()), value < exp.Literal.string((day + DAY).date().isoformat())
        else:
            end, same_day = label(operand), exp.cast(value, "date").eq(operand)
        missed = exp.and_(value > operand, same_day)
        marks = {
            "is_missed": exp.case().when(missed, "1"),
            "is_kept": exp.case().when(constraint.condition, "1"),
        }
        rows = (
            Rows(block).without([constraint.condition]).read(marks, [exp.or_(constraint.condition, missed)])
        )
        evidence = (
            f"SELECT COUNT(is_missed) AS missed_rows, COUNT(is_kept) AS kept_rows FROM ({rows}) AS candidates"
        )
        lost, kept = map(int, context.row(evidence))
        if lost:
            start = (
                f"{label(value)} has a time of day, "
                f"so {label(constraint.condition)} stops at the start of {end}"
            )
            advice = f"Compare CAST({label(value)} AS DATE), or end before the next day with <."
            yield context.finding(
                "warning",
                block,
                f"{start} and misses {counted(lost, 'row')} later that day, "
                f"beside the {kept:,} it keeps. {advice}",
                schema_message=f"{start} and misses the rest of that day. {advice}",
                evidence=evidence,
                effect=lost / (lost + kept),
            )


PROBE = Probe("last_day", "No date cuts off the rest of a timestamp's day.", subjects, examine)
