"""A question that asks for different things, answered with the same ones several times."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.asked import Asked
from dbstar.probes.probe import EVIDENCE_ROWS, Context, Probe
from dbstar.probes.reading.aggregates import Aggregate, aggregates, group_by
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label
from dbstar.sql.analysis.expressions import value_columns
from dbstar_profiling.naming import read_name
from dbstar_profiling.naming.tables import table_words
from dbstar_profiling.words import split_name, stem

_DIFFERENT = r"\b(different|distinct|distinctive|unique)\b(?! (from|than|to)\b)"
_COUNTS_DIFFERENT = rf"\b(how many|number of|count of|count the)( the)? {_DIFFERENT}(?P<noun>( \w+){{1,3}})"


def subjects(context: Context) -> Iterator[tuple[Aggregate, exp.Expr] | None]:
    """A count with what it should tell apart, or None for the result's own rows."""
    asked = context.asked
    if not asked or not asked.says(_DIFFERENT):
        return
    if not asked.says(_COUNTS_DIFFERENT):
        yield None
    elif not any(block.find(exp.Distinct, exp.ApproxDistinct) for block in context.blocks):
        for count in aggregates(context.blocks, exp.Count):
            if value := _counted(asked, count):
                yield count, value


def _counted(asked: Asked, count: Aggregate) -> exp.Expr | None:
    found = re.search(_COUNTS_DIFFERENT, asked.text)
    noun = tuple(map(stem, split_name(found["noun"]))) if found else ()
    tables = [source for source in count.block.sources if source.table]
    if value_columns(count.argument):
        return count.argument if not set(noun).isdisjoint(read_name(count.argument.name).words) else None
    if any(set(table_words(source.name)[-1:]) <= set(noun) for source in tables):
        return None
    for source in tables:
        for column in source.table.columns if source.table else []:
            words = read_name(column.name).words
            if words and noun[: len(words)] == words and source.column(column.name) not in count.keys:
                return source.column(column.name)
    return None


def examine(context: Context, subject: tuple[Aggregate, exp.Expr] | None) -> Iterator[Finding]:
    if subject:
        yield from _examine_count(context, *subject)
        return
    rows = context.result.rows
    different = len(set(map(repr, rows)))
    top = context.statement.top
    if different < len(rows) and not (top and top.is_grouped):
        start, advice = "The question asks for different ones, but", "Use DISTINCT."
        yield context.finding(
            "warning",
            top,
            f"{start} {len(rows):,} rows of the result hold only {different:,}. {advice}",
            schema_message=f"{start} rows of the result repeat. {advice}",
            effect=1 - different / len(rows),
        )


def _examine_count(context: Context, count: Aggregate, value: exp.Expr) -> Iterator[Finding]:
    values, keys = count.grouped(Rows(count.block), counted=value)
    each = (
        f"SELECT counted, COUNT(*) AS copies FROM ({values}) AS held "
        f"WHERE counted IS NOT NULL{group_by(*keys, 'counted')}"
    )
    different, rows = context.row(f"SELECT COUNT(*), SUM(copies) FROM ({each}) AS each_value")
    if different and rows > different:
        start = f"The question asks how many different ones there are, but {label(count.call)} counts"
        advice = f"Use COUNT(DISTINCT {label(value)})."
        yield context.finding(
            "warning",
            count.block,
            f"{start} {int(rows):,} rows that hold {different:,}. {advice}",
            schema_message=f"{start} repeats too. {advice}",
            evidence=f"{each} HAVING COUNT(*) > 1 ORDER BY copies DESC LIMIT {EVIDENCE_ROWS}",
            effect=int(rows) / different - 1,
        )


PROBE = Probe("different", "What is asked to be different is given, or counted, once.", subjects, examine)
