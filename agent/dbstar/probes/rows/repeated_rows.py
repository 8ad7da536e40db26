"""Rows that were loaded more than once, or whose tested key repeats, each read as a row of its own."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.probe import Context, Probe
from dbstar.probes.uses import (
    Reading,
    counts_rows_per_key,
    is_in,
    is_meant,
    is_used,
    readings,
    uses,
    without_the_rest,
)
from dbstar.sql.analysis.blocks import Source
from dbstar_profiling.row_facts import Redelivery
from dbstar_profiling.rows.conventions import load_columns
from dbstar_profiling.rows.default import default_rows

_ON_PURPOSE = (
    r"\b(incl\w*|with|many|of)( \w+)? (duplicat|cop(y|ies)\b|repeats|redeliver)|^(duplicate|copies|loads)"
    r"|\b(raw|all|total|many|of|loaded) rows\b|\brows? (count|loaded)\b"
)


def redelivered(context: Context) -> Iterator[Reading]:
    return readings(context, lambda table: table.redelivery)


def examine_redelivered(context: Context, reading: Reading) -> Iterator[Finding]:
    if copies := reading.profile.redelivery:
        start = f"{reading.profile.name} holds some rows more than once, and the query reads every copy"
        yield from _examine(context, reading, copies, start, "Keep one of each with {}.")
        yield from _keeps_stale_copies(context, reading, copies)


def _keeps_stale_copies(context: Context, reading: Reading, copies: Redelivery) -> Iterator[Finding]:
    """Numbering from the earliest load, or after a filter, keeps a copy that a later one replaced."""
    rows = default_rows(reading.profile, context.query.dialect, all_versions=True, keep_deleted=True)
    if not rows or not copies.loaded_at or is_meant(context, r"\b(first|original\w*|earliest|initial\w*)\b"):
        return
    for source in reading.sources:
        stamps = uses(context, source, [copies.loaded_at])
        order = stamps[0].parent if len(stamps) == 1 else None
        window = stamps[0].find_ancestor(exp.Window) if isinstance(order, exp.Ordered) else None
        if not order or not window or (order.args.get("desc") and not source.block.conditions):
            continue
        parts = {part.name.lower() for part in window.args.get("partition_by") or []}
        if parts != {name.lower() for name in copies.key} or not _keeps_the_first(context, window):
            continue
        if change := without_the_rest(context, [source], rows):
            start = f"The query keeps copies of {reading.profile.name}'s rows that a later load replaced"
            advice = f"Choose the latest before any filter, with {rows.clause}."
            yield change.warning(context, source.block, start, advice)


def _keeps_the_first(context: Context, window: exp.Window) -> bool:
    name = window.parent.alias if isinstance(window.parent, exp.Alias) else None
    return any(
        test.expression == exp.Literal.number(1) and (test.this is window or test.this.name == name)
        for block in context.blocks
        for test in block.find(exp.EQ)
    )


def with_broken_keys(context: Context) -> Iterator[Reading]:
    return readings(context, lambda table: table.broken_keys)


def examine_broken_keys(context: Context, reading: Reading) -> Iterator[Finding]:
    table = reading.profile
    explained = [set(fact.key) for fact in (table.history, table.redelivery) if fact]
    for key in [key for key in table.broken_keys if set(key.columns) not in explained][:1]:
        start = f"{' + '.join(key.columns)} is meant to be unique in {table.name}, but it repeats"
        advice = "Mend the table or, if its rows are copies, keep one of each with {}."
        yield from _examine(context, reading, Redelivery(key.columns), start, advice)


def _examine(
    context: Context, reading: Reading, copies: Redelivery, start: str, advice: str
) -> Iterator[Finding]:
    table = dataclasses.replace(reading.profile, redelivery=copies)
    rows = default_rows(table, context.query.dialect, all_versions=True, keep_deleted=True)
    loads = [column.name for column in load_columns(table)] + ([copies.loaded_at] if copies.loaded_at else [])
    ignoring = [source for source in reading.sources if not _is_aware(context, source, copies.key, loads)]
    if not rows or not ignoring or is_meant(context, _ON_PURPOSE):
        return
    if change := without_the_rest(context, ignoring, rows):
        advice = advice.format(rows.clause)
        yield change.warning(context, ignoring[0].block, start, advice)


def _is_aware(context: Context, source: Source, key: list[str], loads: list[str]) -> bool:
    """Whether the query reports on the copies, or chooses among them in a way of its own."""
    stamps = uses(context, source, loads)
    windows = (node.find_ancestor(exp.Window) for node in (*uses(context, source, key), *stamps))
    if any(window and _picks_a_copy(context, window, stamps) for window in windows):
        return True
    is_reported = any(_reports_loads(node, key) for node in stamps if not is_in(node, exp.Window))
    return is_reported or counts_rows_per_key(context, source, key)


def _picks_a_copy(context: Context, window: exp.Window, stamps: list[exp.Column]) -> bool:
    """Numbering does nothing if each load is numbered apart, or if the number is never tested."""
    if any(part in stamps for part in window.args.get("partition_by") or []):
        return False
    return not isinstance(window.this, exp.Sum | exp.Avg) and is_used(context, window)


def _reports_loads(node: exp.Column, key: list[str]) -> bool:
    """Neither a range of loads nor the time of the last one, beside a total, does."""
    if is_in(node, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between):
        return _compares_copies(node)
    select = node.find_ancestor(exp.Select)
    if select and is_in(node, exp.Max, exp.Min):
        group = select.args.get("group")
        grouped = {part.name.lower() for part in group.expressions} if group else set()
        return not select.find(exp.Sum, exp.Avg) or grouped >= {name.lower() for name in key}
    return True


def _compares_copies(node: exp.Column) -> bool:
    test = node.find_ancestor(exp.Predicate)
    return test is not None and sum(column.name == node.name for column in test.find_all(exp.Column)) > 1


REDELIVERED = Probe(
    "redelivered_rows", "No row that was loaded again is counted again.", redelivered, examine_redelivered
)
BROKEN_KEY = Probe(
    "broken_key",
    "No repeat of a tested or declared key reaches the result.",
    with_broken_keys,
    examine_broken_keys,
)
