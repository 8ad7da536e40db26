"""A question that asks for different things, answered with the same ones several times."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.probe import EVIDENCE_ROWS, Context, Probe
from dbstar.probes.reading.aggregates import Aggregate, aggregates, group_by
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label
from dbstar.sql.analysis.expressions import value_columns
from dbstar_profiling.naming import read_name
from dbstar_profiling.naming.tables import table_words
from dbstar_profiling.words import stem

_DIFFERENT = r"\b(different|distinct|distinctive|unique)\b(?! (from|than|to)\b)"
_COUNTS_DIFFERENT = rf"\b(how many|number of|count of|count the)( the)? {_DIFFERENT}"


def subjects(context: Context) -> Iterator[tuple[Aggregate, exp.Expr] | None]:
    """A count with what it should tell apart, or None for the result's own rows."""
    asked = context.asked
    if not asked:
        return
    if asked.says(_DIFFERENT) and not asked.says(_COUNTS_DIFFERENT):
        yield None
    nouns, counts = list(asked.counted()), list(aggregates(context.blocks, exp.Count))
    is_careful = any(block.find(exp.Distinct, exp.ApproxDistinct) for block in context.blocks)
    if len(nouns) == len(counts) == 1 and not is_careful:
        noun = tuple(map(stem, nouns[0]))
        if value := _counted(noun, counts[0], is_explicit=bool(asked.says(_COUNTS_DIFFERENT))):
            yield counts[0], value


def _counted(noun: tuple[str, ...], count: Aggregate, is_explicit: bool) -> exp.Expr | None:
    """The column that holds the things asked about, where a row is something else."""
    tables = [source for source in count.block.sources if source.table]
    names_rows = any(word in "".join(table_words(source.name)[-1:]) for source in tables for word in noun)
    if is_explicit and value_columns(count.argument):
        return None if set(noun).isdisjoint(read_name(count.argument.name).words) else count.argument
    # With a join or an inner step, what is counted is for the probe of fan-out to say.
    if names_rows or len(tables) < len(count.block.sources) or count.filters or count.call.find(exp.If):
        return None
    for source in tables:
        for column in source.table.columns if source.table else []:
            name, value = read_name(column.name), source.column(column.name)
            is_thing = is_explicit or name.is_id or column.kind == "text"
            if is_thing and name.words and noun[: len(name.words)] == name.words and value not in count.keys:
                return value if is_explicit or len(noun) == len(name.words) or name.is_id else None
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
        start = f"The question asks for a number of {label(value)}, but {label(count.call)} counts"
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
