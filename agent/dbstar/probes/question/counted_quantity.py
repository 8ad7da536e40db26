"""A quantity that the question asks for in total, answered by counting the rows that hold it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.asked import Asked
from dbstar.probes.joins.relations import name_of
from dbstar.probes.probe import Context, Probe
from dbstar.probes.reading.aggregates import Aggregate, aggregates
from dbstar.probes.wording import label
from dbstar.sql.analysis.lineage import BaseColumn, base_column

_IN_TOTAL = r"\b(?:how many|how much|(?:total )?number of|sum of|total|most|fewest)(?: the)? (\w+(?: \w+)?)"


def subjects(context: Context) -> Iterator[tuple[Aggregate, BaseColumn, str]]:
    if not context.asked or context.query.tree.find(exp.Sum, exp.Avg):
        return
    for count in aggregates(context.blocks, exp.Count):
        is_plain = isinstance(count.call.this, exp.Column)
        base = base_column(count.block, count.argument) if is_plain else None
        for phrase in re.finditer(_IN_TOTAL, context.asked.text) if base else ():
            if base and Asked(phrase[1]).mentions(" ".join(name_of(base).words)):
                yield count, base, phrase[0]
                break


def examine(context: Context, subject: tuple[Aggregate, BaseColumn, str]) -> Iterator[Finding]:
    count, base, phrase = subject
    column = context.described_column(base)
    # With NULLs in it, the count says how many rows have the quantity, which may be what was asked.
    if column and column.role == "measure" and column.null_count == 0 and column.max != 1:
        message = (
            f'The question says "{phrase}", but {label(count.call)} counts rows, whatever {base} holds. '
            "Use SUM."
        )
        yield context.finding("warning", count.block, message)


PROBE = Probe("counted_quantity", "A quantity is added up, rather than counted.", subjects, examine)
