"""A sum or an average of identifiers, which only label rows."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.probe import Context, Probe
from dbstar.probes.reading.aggregates import Aggregate, aggregates
from dbstar.probes.wording import label
from dbstar.sql.analysis.lineage import BaseColumn, trace
from dbstar_profiling.naming import ID_MARKERS, names_identifier, read_name
from dbstar_profiling.words import split_name


def subjects(context: Context) -> Iterator[tuple[Aggregate, BaseColumn]]:
    for aggregate in aggregates(context.blocks, exp.Sum, exp.Avg, exp.Median):
        base = trace(aggregate.block, aggregate.argument, quantity=True).base
        if base and names_identifier(base.column.name) and read_name(base.column.name).is_id:
            yield aggregate, base


def examine(context: Context, subject: tuple[Aggregate, BaseColumn]) -> Iterator[Finding]:
    aggregate, base = subject
    words, column = split_name(base.column.name), context.described_column(base)
    is_flag = words[0] in ("is", "has") or (column is not None and (column.min, column.max) == (0, 1))
    # `orderid` is taken for an identifier only if it behaves as one, since `overbid` ends the same way.
    is_certain = words[-1] in ID_MARKERS or [base.column.name] in context.described(base.table).keys
    if is_certain and not is_flag and not (column and column.role == "measure"):
        message = f"{label(aggregate.call)} does arithmetic on {base}, an identifier. To count, use COUNT."
        yield context.finding("warning", aggregate.block, message)


PROBE = Probe("sum_of_identifiers", "No identifiers are added or averaged.", subjects, examine)
