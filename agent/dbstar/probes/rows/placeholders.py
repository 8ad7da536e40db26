"""A number that stands for "missing", such as -9999, taken into a total, a mean or an extreme."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.core.numbers import is_number
from dbstar.probes.probe import Context, Probe
from dbstar.probes.reading.aggregates import Aggregate, aggregates
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label
from dbstar.sql.analysis.lineage import BaseColumn, base_column

# A lone 999 may be a true price, and -9 a true refund.
_HIGHEST = -99


def subjects(context: Context) -> Iterator[tuple[Aggregate, BaseColumn, float]]:
    for each in aggregates(context.blocks, exp.Sum, exp.Avg, exp.Min):
        base = base_column(each.block, each.argument)
        column = context.described_column(base) if base else None
        for code in column.sentinels if column else []:
            # A refund mirrors a sale, so it is no larger than the largest.
            if base and column and is_number(code) and code <= _HIGHEST and column.max < -code:
                yield each, base, code


def examine(context: Context, subject: tuple[Aggregate, BaseColumn, float]) -> Iterator[Finding]:
    aggregate, base, code = subject
    values, _ = aggregate.grouped(Rows(aggregate.block), taken=aggregate.argument)
    evidence = (
        f"SELECT COUNT(taken) AS value_count, COUNT(CASE WHEN taken = {code} THEN 1 END) AS placeholders "
        f"FROM ({values}) AS intake"
    )
    count, taken = context.row(evidence)
    if taken:
        name, advice = label(aggregate.call), "If it stands for missing, leave those rows out."
        yield context.finding(
            "warning",
            aggregate.block,
            f"{name} takes in {code:g} from {taken:,} of {count:,} rows, far below the rest. {advice}",
            schema_message=f"{name} takes in a run of nines, far below the other values. {advice}",
            evidence=evidence,
            effect=taken / count,
            quotes=[base],
        )


PROBE = Probe("placeholders", "No number that stands for missing enters a figure.", subjects, examine)
