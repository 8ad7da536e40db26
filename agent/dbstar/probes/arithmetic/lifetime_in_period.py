"""A lifetime figure given for a period, by filtering or grouping on one of its owner's dates."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.arithmetic.quantities import quantity
from dbstar.probes.probe import Context, Probe
from dbstar.probes.reading.aggregates import Aggregate, aggregates
from dbstar.sql.analysis.lineage import BaseColumn, base_columns
from dbstar_profiling.naming import CALENDAR_WORDS, TIME_WORDS
from dbstar_profiling.words import stems, word_forms

Subject = tuple[Aggregate, BaseColumn, BaseColumn]

_LIFETIME = stems("lifetime ltv clv cltv cohort ever")
# These pick the people by a date, and so ask for the lifetime figure of a cohort.
_COHORT = stems("who whose acquired joined signed signup registered new first created")
_PERIODIC = CALENDAR_WORDS | {"daily", "weekly", "monthly", "quarterly", "yearly", "annual"}


def subjects(context: Context) -> Iterator[Subject]:
    for aggregate in aggregates(context.blocks, exp.Sum, exp.Avg):
        origin = quantity(aggregate.block, aggregate.argument)
        column = context.described_column(origin.base) if origin.base else None
        if origin.base and column and column.non_additive and column.non_additive.kind == "lifetime":
            blocks = [aggregate.block, *(hop.block for hop in origin.path)]
            parts = [(block, part) for block in blocks for part in (*block.conditions, *block.group_keys)]
            bases = (base for block, part in parts for base in base_columns(block, part))
            dates = [base for base in bases if base.column.kind in ("date", "timestamp")]
            yield from ((aggregate, origin.base, date) for date in dates[:1])


def examine(context: Context, subject: Subject) -> Iterator[Finding]:
    aggregate, figure, date = subject
    name = aggregate.output_name
    if context.question:
        event = stems(date.column.name) - TIME_WORDS - stems("last latest order")
        is_misread = stems(context.question).isdisjoint(_LIFETIME | _COHORT | event)
    else:
        is_misread = stems(name).isdisjoint(_LIFETIME) and not word_forms(name).isdisjoint(_PERIODIC)
    if is_misread:
        yield context.finding(
            "warning",
            aggregate.block,
            f"{figure} covers all time, so choosing rows by {date.column.name} gives those rows' lifetime "
            "figure, and not the period's. A figure for a period needs a table of dated events.",
        )


PROBE = Probe("lifetime_in_period", "No lifetime figure is given as a period's.", subjects, examine)
