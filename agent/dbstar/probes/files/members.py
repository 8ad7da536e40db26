"""A family is read as if its members were alike and complete. This checks the ones that the query reads."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.files.member_units import mixed_members
from dbstar.probes.files.unread_members import read_in_part, unread_members
from dbstar.probes.probe import EVIDENCE_ROWS, Context, Probe
from dbstar.probes.reading.rows import Rows
from dbstar.sql.analysis.blocks import Block, Source
from dbstar.sql.analysis.expressions import conjuncts
from dbstar.sql.analysis.lineage import Hop, Path, trace
from dbstar_profiling.catalog import Family, Table, quote
from dbstar_profiling.rows.conventions import deletion_of
from dbstar_profiling.words import counted, some


class _Reading(NamedTuple):
    """A block, and the way from it to a family whose rows reach it unmerged."""

    block: Block
    path: Path
    source: Source
    table: Table
    family: Family


_Check = Callable[[Context], Iterator[Finding]]


def _checks(context: Context) -> Iterator[_Check]:
    yield from (partial(_examine, reading=reading) for reading in _readings(context))
    yield from (partial(unread_members, whole=whole) for whole in read_in_part(context))
    if any(table.family and table.stored[0].file for table in context.query.tables):
        yield mixed_members


def _readings(context: Context) -> Iterator[_Reading]:
    def below(block: Block, path: Path) -> Iterator[tuple[Path, Source]]:
        for source in block.sources:
            if not source.only_filters:
                yield path, source
                for branch in source.branches:
                    if branch.keeps_rows and not source.is_lateral:
                        yield from below(branch, (*path, Hop(source, branch)))

    if any(table.family for table in context.query.tables):
        for block in context.blocks:
            for path, source in below(block, ()):
                if source.table and source.table.family:
                    yield _Reading(block, path, source, source.table, source.table.family)


def _examine(context: Context, reading: _Reading) -> Iterator[Finding]:
    yield from _absent_columns(context, reading)
    if not reading.block.keeps_rows or reading.block is context.statement.top:
        yield from _absent_members(context, reading)
        yield from _copies(context, reading)


def _rows_by_member(context: Context, reading: _Reading, rows: Rows) -> dict[str, int]:
    member = rows.carry(reading.path, reading.source.column(reading.family.column))
    read = rows.read({"member": member})
    found = context.fetch(f"SELECT member, COUNT(*) FROM ({read}) AS chosen GROUP BY member")
    return {label: int(count) for label, count in found.rows if label is not None}


def _absent_columns(context: Context, reading: _Reading) -> Iterator[Finding]:
    block, table, members = reading.block, reading.table, reading.family.members
    uneven = {column.name for column in table.columns if not all(m.has(column.name) for m in members)}
    uses: dict[str, list[exp.Column]] = {}
    for node in block.find(exp.Column) if uneven else ():
        origin = trace(block, node)
        if origin.source is reading.source and origin.expression.name in uneven and _counts(node, block):
            uses.setdefault(origin.expression.name, []).append(node)
    for name, nodes in uses.items():
        # A filter on the column drops exactly the rows in question.
        own = [test for test in block.all_conditions if any(n in nodes for n in test.find_all(exp.Column))]
        counts = _rows_by_member(context, reading, Rows(block).without(own))
        lacking = [member.label for member in members if member.label in counts and not member.has(name)]
        if lacking:
            lost, column = sum(counts[label] for label in lacking), f"{table.name}.{name}"
            others = [c for c in sorted(uneven) if all(m.has(c) != m.has(name) for m in members)]
            if own and _marks_deletion(context, table, name, others):
                # A member with no such mark has no deleted rows, so all is well if the filter keeps them.
                kept = _rows_by_member(context, reading, Rows(block))
                if all(kept.get(label) == counts[label] for label in lacking):
                    continue
            advice = f"If it is called {some(list(map(quote, others)))} there, read both with COALESCE."
            advice = advice if others else f"Keep to the members that have it, by {reading.family.column}."
            yield context.finding(
                "warning",
                block,
                f"{column} is missing or empty in {some(lacking)}, so it is NULL in {lost:,} of the "
                f"{counted(sum(counts.values()), 'row')} read. {advice}",
                schema_message=f"{column} is missing or empty in {some(lacking)}. {advice}",
                effect=lost / sum(counts.values()),
            )


def _marks_deletion(context: Context, table: Table, name: str, others: list[str]) -> bool:
    """Whether the column is the mark of a deleted row, and none of `others` is that mark by another name."""
    profile = context.described(table)
    rest = dataclasses.replace(profile, columns=[c for c in profile.columns if c.name in others])
    return profile.deletion is not None and profile.deletion.column == name and not deletion_of(rest)


def _counts(node: exp.Column, block: Block) -> bool:
    """Whether a NULL there would go unseen: it is added up or filtered on, and nothing stands in for it."""
    clause = node.find_ancestor(exp.AggFunc, exp.Where, exp.Join, exp.Ordered, exp.Select)
    if clause is None or isinstance(clause, exp.Select):
        return False
    stand_in = node.find_ancestor(exp.Coalesce)
    tests = [test for where in block.find(exp.Where) for test in conjuncts(where.this)]
    is_tested = any(is_.this == node for test in tests for is_ in test.find_all(exp.Is))
    return not is_tested and not (stand_in and len(set(stand_in.find_all(exp.Column))) > 1)


def _absent_members(context: Context, reading: _Reading) -> Iterator[Finding]:
    """Rows that come from one member are taken to be about that member alone."""
    absent = reading.family.left_out
    if absent and len(_rows_by_member(context, reading, Rows(reading.block))) != 1:
        yield context.finding(
            "warning",
            reading.block,
            f"{reading.table.name} lacks {some(absent)}, which can't be read or has other columns, so its "
            "rows are not counted. Correct it, or name it in families.exclude if it doesn't belong.",
            effect=len(absent) / (len(absent) + len(reading.family.members)),
        )


def _copies(context: Context, reading: _Reading) -> Iterator[Finding]:
    block, source, table = reading.block, reading.source, reading.table
    adding = [call for call in block.find(exp.Sum, exp.Avg, exp.Count) if not call.find(exp.Distinct)]
    adding = [call for call in adding if _may_add_rows_of(call, reading)]
    profile = context.analyzer.table(table.name) if adding else None
    if not profile or not profile.copied_by:
        return
    rows = Rows(block)
    same = [*(rows.carry(reading.path, source.column(name)) for name in profile.copied_by), *block.group_keys]
    keys = {f"part_{place}": value for place, value in enumerate(same)}
    read = rows.read({**keys, "member": rows.carry(reading.path, source.column(reading.family.column))})
    listed = ", ".join(keys)
    grouped = f"SELECT {listed}, COUNT(DISTINCT member) AS members FROM ({read}) AS chosen GROUP BY {listed}"
    counted_rows, things = context.row(
        f"SELECT SUM(members), COUNT(*) FROM ({grouped}) AS same WHERE members > 0"
    )
    if extra := int(counted_rows or 0) - int(things):
        advice = f"Read one member, group by {reading.family.column}, or keep each row once."
        yield context.finding(
            "warning",
            block,
            f"The same rows are in several members of {table.name}: {extra:,} of the {int(counted_rows):,} "
            f"that {context.sql(adding[0])} reads are repeats. {advice}",
            schema_message=f"The same rows are in several members of {table.name}. {advice}",
            evidence=f"{grouped} HAVING COUNT(DISTINCT member) > 1 LIMIT {EVIDENCE_ROWS}",
            effect=extra / int(counted_rows),
        )


def _may_add_rows_of(call: exp.Expr, reading: _Reading) -> bool:
    """Counting the members that a row is in is the point of some questions."""
    origins = [trace(reading.block, column) for column in call.find_all(exp.Column)]
    is_about_members = any(origin.expression.name == reading.family.column for origin in origins)
    return not is_about_members and not isinstance(call.parent, exp.Window)


PROBE = Probe(
    "family_members",
    "The members read have the columns used, in one unit; none is missing, and none repeats another's rows.",
    _checks,
    lambda context, check: check(context),
)
