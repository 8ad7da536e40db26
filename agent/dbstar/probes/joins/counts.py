"""Fan-out under a count, where what is wrong depends on which table's rows are meant."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sqlglot import exp

from dbstar.core.findings import Finding, Severity
from dbstar.probes.joins.repeats import Grain, Repeats, all_grains, measure, proven_single
from dbstar.probes.probe import Context
from dbstar.probes.reading.aggregates import Aggregate, aggregates
from dbstar.probes.wording import label
from dbstar.sql.analysis.blocks import Source
from dbstar.sql.analysis.expressions import value_columns
from dbstar_profiling.words import split_name, stem

_COUNTING_WORDS = {"count", "cnt", "total", "n", "num", "number", "of", "col"}


def examine_column_count(context: Context, aggregate: Aggregate, repeats: Repeats) -> Iterator[Finding]:
    named = _named_grains(context, aggregate, all_grains(aggregate.block))
    names_another = bool(named) and repeats.grain not in named
    # With one such row in each group, the count can only be meant to count its matches.
    if repeats.rows == repeats.groups and (names_another or (aggregate.keys and not named)):
        return
    name = label(aggregate.call)
    outcome = f"so {name} counts {repeats.joined_rows:,} where there are {repeats.rows:,}"
    severity: Severity = "note" if names_another else "warning"
    yield repeats.finding(context, severity, outcome, f"so {name} counts them more than once")


def examine_row_count(context: Context, aggregate: Aggregate, grains: Sequence[Grain]) -> Iterator[Finding]:
    """A count of joined rows is sound if it counts the rows of some table, and claims no other."""
    named = _named_grains(context, aggregate, grains)
    candidates = [grain for grain in named or grains if not grain.source.only_filters]
    if any(grain.source.is_lateral for grain in candidates):
        return
    counted = next((grain for grain in candidates if proven_single(context, grain, aggregate.keys)), None)
    unrepeated = (g for g in candidates if not measure(context, aggregate, g).repeated)
    if counted := counted or next(unrepeated, None):
        if not named:
            yield from _counts_latecomer(context, aggregate, counted)
        return
    repeats = measure(context, aggregate, candidates[0])
    if named and repeats.rows == repeats.groups and aggregate.keys:
        return
    counts_pairs = len({grain.source.name for grain in candidates}) < len(candidates)
    meaning = f"is not the number of {repeats.grain.source.name}" if named else "counts combinations of rows"
    plain = f"so {label(aggregate.call)} {meaning}"
    outcome = f"{plain}: {repeats.joined_rows:,} in all"
    yield repeats.finding(context, "note" if counts_pairs else "warning", outcome, plain)


def _counts_latecomer(context: Context, aggregate: Aggregate, counted: Grain) -> Iterator[Finding]:
    """The count is of a table that was joined on, while the query reads as if it counted an earlier one."""
    source = counted.source
    tests = (aggregate.argument, *aggregate.filters)
    tested = {other for test in tests for other in aggregate.block.sources_in(test)}
    for rival in source.block.sources[: source.block.sources.index(source)]:
        if rival.only_filters or rival.is_lateral or not (_is_idle(source) or tested == {rival}):
            continue
        repeats = measure(context, aggregate, Grain(counted.path, rival))
        # Nobody counts a table of which the query picks one row for each group.
        if repeats.repeated and (repeats.rows > repeats.groups or _is_idle(rival)):
            plain = (
                f"so {label(aggregate.call)} counts rows of {source.name}, not of {rival.name} "
                f"(if that is meant, name the count after {source.name} or put it first in FROM)"
            )
            yield repeats.finding(context, "warning", plain, plain)
            return


def only_narrows_count(context: Context, counted: Source, joined: Source) -> bool:
    """Whether a later, unused table repeats no row under a bare count, so that it can only drop some."""
    block = counted.block
    if block.sources.index(joined) < block.sources.index(counted) or not joined.table or not _is_idle(joined):
        return False
    for count in aggregates([block], exp.Count):
        if not value_columns(count.argument) and not _named_grains(context, count, [Grain((), joined)]):
            repeats = measure(context, count, Grain((), counted))
            return not repeats.repeated and repeats.rows > repeats.groups
    return False


def _is_idle(source: Source) -> bool:
    """Whether a source is read only to join it."""
    block = source.block
    joining = {id(c) for test in block.all_conditions if len(block.sources_in(test)) > 1 for c in test.walk()}
    columns = block.select.find_all(exp.Column)
    return all(id(column) in joining for column in columns if block.statement.source_of(column) is source)


def _named_grains(context: Context, aggregate: Aggregate, grains: Sequence[Grain]) -> list[Grain]:
    """The tables that a count says it counts, as `COUNT(*) AS customer_count` does, or that are asked for."""
    said = split_name(aggregate.output_name)
    for word in ("per", "by", "with", "in", "for"):
        said = said[: said.index(word)] if word in said else said
    nouns = [stem(word) for word in said if word not in _COUNTING_WORDS and not word.isdigit()]
    asked = list(context.asked.counted()) if context.asked else []
    if not nouns and len(asked) == 1 and len(aggregate.block.find(exp.Count)) == 1:
        nouns = list(map(stem, asked[0]))
    tables = [(grain, split_name(grain.source.table.parts[-1])) for grain in grains if grain.source.table]
    return [grain for grain, words in tables if nouns and words and nouns[-1] == stem(words[-1])]
