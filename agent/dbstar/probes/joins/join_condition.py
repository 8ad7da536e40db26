"""A join with no condition, which pairs every row of one side with every row of the other."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding, Severity
from dbstar.probes.joins.links import connected
from dbstar.probes.joins.relations import joins_between, likely_condition
from dbstar.probes.joins.repeats import all_grains
from dbstar.probes.probe import Context, Probe
from dbstar.probes.reading.rows import rows_of
from dbstar.probes.wording import listed
from dbstar.sql.analysis.blocks import Block, Source
from dbstar.sql.analysis.uniqueness import is_key
from dbstar_profiling.catalog import Table
from dbstar_profiling.words import counted

_LIST_ROWS = 200
"""Tables this small are lists of options, which are often combined on purpose."""


def subjects(context: Context) -> Iterator[Block]:
    return (block for block in context.blocks if len(block.sources) > 1 or _is_exists(block))


def _is_exists(block: Block) -> bool:
    return isinstance(block.select.parent, exp.Exists) and block.parent is not None


def examine(context: Context, block: Block) -> Iterator[Finding]:
    if block.parent and _is_exists(block) and not block.outer_columns:
        yield from _uncorrelated(context, block, block.parent)
    groups = [
        group
        for group in connected(block, block.all_conditions)
        if not all(source.only_filters or is_key(source, [], context.keys) for source in group)
    ]
    # In a correlated subquery, tables may each be tied to the outer row and not to each other.
    if all(_is_tied_outside(block, group) for group in groups):
        return
    for n, second in enumerate(groups[1:], 1):
        advised = [(first, _advice(context, first, second)) for first in groups[:n]]
        first, advice = next((pair for pair in advised if pair[1]), advised[0])
        yield from _examine_pair(context, block, first, second, advice)


def _reads_table(source: Source) -> bool:
    inner = (
        block
        for query in (source.body or source.node).find_all(exp.Select)
        if (block := source.block.statement.block_of(query))
    )
    return bool(source.table) or any(_reads_table(other) for block in inner for other in block.sources)


def _examine_pair(
    context: Context, block: Block, first: list[Source], second: list[Source], advice: str | None
) -> Iterator[Finding]:
    # Rows that the query makes up, as a date spine does, are there to be combined.
    if not any(_reads_table(source) for source in (*first, *second)):
        return
    counts = (
        f"SELECT (SELECT COUNT(*) FROM ({_rows_sql(context, block, first)}) AS a) AS left_rows, "
        f"(SELECT COUNT(*) FROM ({_rows_sql(context, block, second)}) AS b) AS right_rows"
    )
    left, right = map(int, context.row(counts))
    is_stated = second[0].join is not None and second[0].join.kind == "CROSS"
    are_tables = all(source.table for source in (*first, *second))
    output = {source for item in block.select.selects for source in block.sources_in(item)}
    is_idle = bool(output) and (output.isdisjoint(first) or output.isdisjoint(second))
    if min(left, right) <= 1 and not (are_tables and (advice or is_idle)):
        return
    severity: Severity = "warning"
    is_suspect = advice or (are_tables and (is_idle or max(left, right) > _LIST_ROWS))
    if is_stated and (not is_suspect or _is_scaffold(context, block)):
        severity = "note"
    elif advice and not is_stated and min(left, right) > 1:
        severity = "error"
    start = (
        f"No condition joins {_names(first)} to {_names(second)}, "
        "so each row is paired with all of the other's"
    )
    end = f". Join on {advice}." if advice else "."
    yield context.finding(
        severity,
        block,
        f"{start}: {counted(left, 'row')} by {right:,}{end}",
        schema_message=start + end,
        evidence=counts,
    )


def _uncorrelated(context: Context, block: Block, outer: Block) -> Iterator[Finding]:
    if advice := _advice(context, outer.sources, block.sources):
        yield context.finding(
            "warning",
            block,
            f"The EXISTS subquery reads nothing of {_names(outer.sources)}, so it keeps every row or none. "
            f"Tie it with {advice}.",
            evidence=f"SELECT COUNT(*) AS row_count FROM ({context.sql(block.select)}) AS tested",
        )


def _is_tied_outside(block: Block, group: list[Source]) -> bool:
    outer = set(block.outer_columns)
    return any(
        not block.sources_in(condition).isdisjoint(group)
        and not outer.isdisjoint(condition.find_all(exp.Column))
        for condition in block.all_conditions
    )


def _is_scaffold(context: Context, block: Block) -> bool:
    """Whether the pairs are made so that a later outer join can find those that have no rows."""
    readers = [other for other in context.blocks if any(block in source.branches for source in other.sources)]
    return any(source.side for reader in readers for source in reader.sources)


def _tables(source: Source) -> list[Table]:
    inner = [grain.source for branch in source.branches if branch.keeps_rows for grain in all_grains(branch)]
    return [other.table for other in (source, *inner) if other.table]


def _advice(context: Context, first: list[Source], second: list[Source]) -> str | None:
    tables = [[table for source in group for table in _tables(source)] for group in (first, second)]
    pairs = sorted(itertools.product(*tables), key=lambda pair: not joins_between(context, *pair))
    return next(filter(None, (likely_condition(context, *pair) for pair in pairs)), None)


def _rows_sql(context: Context, block: Block, group: list[Source]) -> str:
    inner = [source for source in group if not source.side and not source.only_filters] or group[:1]
    return context.sql(rows_of(inner, block.filters_on(*inner)))


def _names(group: list[Source]) -> str:
    return listed(dict.fromkeys(source.name for source in group))


PROBE = Probe("join_condition", "Every join has a condition, or a side of one row.", subjects, examine)
