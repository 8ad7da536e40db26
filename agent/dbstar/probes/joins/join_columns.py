"""A join on columns that aren't related, or on only part of a key."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.joins import relations
from dbstar.probes.joins.links import Link, links
from dbstar.probes.probe import EVIDENCE_ROWS, Context, Probe
from dbstar.probes.wording import listed
from dbstar.sql.analysis.lineage import BaseColumn, base_column
from dbstar.sql.analysis.uniqueness import is_key
from dbstar_profiling.catalog import quote
from dbstar_profiling.figures import percent

_CONTAINED = 0.9
_REACHED = 0.1
_DATES = ("date", "timestamp")


def subjects(context: Context) -> Iterator[Link]:
    return (link for block in context.blocks for link in links(block) if link.bases)


def examine(context: Context, link: Link) -> Iterator[Finding]:
    if any(second.key in relations.related_to(context, first) for first, second in link.bases):
        yield from _partial_key(context, link)
        return
    first, second = next((pair for pair in link.bases if relations.sound_related(*pair)), link.bases[0])
    values_sql, (left, right, matched) = _overlap(context, link, first, second)
    if not left or not right:
        return
    known = relations.joins_between(context, first.table, second.table)
    share, contained = matched / min(left, right), (matched / left, matched / right)
    if (matched or first.column.kind in _DATES) and _is_plausible(
        context, link, first, second, contained, bool(known)
    ):
        return
    better = relations.likely_condition(context, first.table, second.table)
    better = None if better in (f"{first} = {second}", f"{second} = {first}") else better
    start = f"The join is on {first} = {second}, which aren't known to be related"
    advice = f"; these tables {'join' if known else 'seem to join'} on {better}." if better else "."
    overlap = f"{matched:,} of the {min(left, right):,} values of the smaller side match ({percent(share)})"
    yield context.finding(
        "error" if known and better and not matched else "warning",
        link.block,
        f"{start}: {overlap}{advice}",
        schema_message=start + advice,
        evidence=(
            f"SELECT * FROM ({values_sql}) AS sides ORDER BY on_left + on_right, 1 LIMIT {EVIDENCE_ROWS}"
        ),
        effect=1 - share or 1,
    )


def _is_plausible(
    context: Context,
    link: Link,
    first: BaseColumn,
    second: BaseColumn,
    contained: tuple[float, float],
    known: bool,
) -> bool:
    names = relations.name_of(first), relations.name_of(second)
    # Rows already grouped by a shared attribute, such as a month or a region, are rightly joined on it.
    joins_rows = all(end.origin.keeps_rows for end in link.pairs[0]) and not link.is_semi
    # Two models of one thing share its key, by name and by value, as `customer_id` in two layers does.
    is_namesake = first.column.name.lower() == second.column.name.lower() and bool(names[0].words)
    if is_namesake and names[0].marker and max(contained) == 1:
        return True
    if known and all(_is_key(context, base) for base in (first, second)):
        return False
    if first.column.kind in _DATES or relations.sound_related(first, second):
        return (
            not known or not joins_rows or first.table is second.table or any(name.marker for name in names)
        )
    if any(name.is_measure for name in names):
        return all(name.is_measure for name in names) and not (known and joins_rows)
    better = relations.likely_condition(context, first.table, second.table)
    for reference, target, (share, reach) in ((first, second, contained), (second, first, contained[::-1])):
        # Any column of small numbers lies within a list of identifiers, but a reference reaches many of them.
        is_wide = reach >= _REACHED or relations.name_of(reference).marker or reference.column.kind == "text"
        if share >= _CONTAINED and is_wide and _may_refer(context, reference, target, better is not None):
            return True
    # Unlike runs of integers, texts don't coincide by chance.
    shares_texts = first.column.kind == "text" and max(contained) >= _CONTAINED
    return not better and (shares_texts or not any(name.is_id for name in names))


def _is_key(context: Context, base: BaseColumn) -> bool:
    return {base.column.name.lower()} in context.keys(base.table)[:1]


def _may_refer(context: Context, reference: BaseColumn, target: BaseColumn, has_rival: bool) -> bool:
    """Whether a column could be a reference named for its role, as `manager_id` or `approved_by` is."""
    if not _is_key(context, target) and not relations.is_own_id(target):
        return False
    if relations.is_own_id(reference):
        # Two tables that share their identifiers, one extending the other.
        return (
            not has_rival
            and reference.table is not target.table
            and not _coincide(context, reference, target)
        )
    name = relations.name_of(reference)
    if name.is_category or len(relations.related_to(context, reference)) > 1:
        return False
    if relations.named_table(context, reference) not in (None, target.table):
        return False
    is_role = name.is_id or name.words[-1:] in (("by",), ("to",))
    return not has_rival or (
        is_role and (relations.is_own_id(target) or len(relations.related_to(context, target)) > 1)
    )


def _coincide(context: Context, first: BaseColumn, second: BaseColumn) -> bool:
    """Whether each table numbers its own rows, so that the shorter run lies within the longer by chance."""
    columns = [column for base in (first, second) if (column := context.described_column(base))]
    if len(columns) < 2 or not all(column.kind == "integer" and column.distinct_count for column in columns):
        return False
    short, long = sorted(columns, key=lambda column: column.distinct_count or 0)
    count = short.distinct_count or 0
    return bool(
        count >= _CONTAINED * (short.max - short.min + 1) and count < _CONTAINED * (long.distinct_count or 0)
    )


def _overlap(context: Context, link: Link, first: BaseColumn, second: BaseColumn) -> tuple[str, list[int]]:
    """The distinct values of each side, and how many are on both."""
    ends = next(pair for pair in link.pairs if (pair[0].origin.base, pair[1].origin.base) == (first, second))
    numbers = ("integer", "decimal", "float")
    alike = first.column.kind == second.column.kind or {first.column.kind, second.column.kind} <= set(numbers)
    sides = []
    for end, base, marks in zip(ends, (first, second), ("1 AS on_left, 0 AS on_right", "0, 1"), strict=True):
        value = quote(base.column.name)
        if end.expression.key != "column" or not alike:
            value = (
                f"CAST({value} AS DATE)"
                if base.column.kind in _DATES
                else f"LOWER(TRIM(CAST({value} AS VARCHAR)))"
            )
        sides.append(f"SELECT {value} AS join_value, {marks} FROM {base.table.sql}")
    values = (
        "SELECT join_value, MAX(on_left) AS on_left, MAX(on_right) AS on_right "
        f"FROM ({' UNION ALL '.join(sides)}) AS both_sides WHERE join_value IS NOT NULL GROUP BY join_value"
    )
    counts = context.row(
        f"SELECT SUM(on_left), SUM(on_right), SUM(on_left * on_right) FROM ({values}) AS sides"
    )
    return values, [int(count or 0) for count in counts]


def _partial_key(context: Context, link: Link) -> Iterator[Finding]:
    first, second = link.bases[0]
    joins = relations.joins_between(context, first.table, second.table)
    used = {frozenset((a.key, b.key)) for a, b in link.bases}
    if link.is_semi or any(used >= set(map(frozenset, relations.column_pairs(join))) for join in joins):
        return
    for side in zip(*link.pairs, strict=True):
        if not side[0].origin.keeps_rows or is_key(
            side[0].source, [e.expression.name for e in side], context.keys
        ):
            return
    # The rest of the key may be fixed by a filter, or through a third table.
    bases = (
        base_column(link.block, column)
        for c in link.block.all_conditions
        for column in c.find_all(exp.Column)
    )
    mentioned = {base.key for base in bases if base}
    for join in joins:
        pairs = relations.column_pairs(join)
        missing = [pair for pair in pairs if pair[1] not in mentioned]
        if missing and any(frozenset(pair) in used for pair in pairs):
            target = first.table if first.table.name == join.ref_table else second.table
            columns = ", ".join(quote(pair[1][1]) for pair in pairs if pair not in missing)
            repeats = (
                f"SELECT {columns}, COUNT(*) AS matches FROM {target.sql} "
                f"GROUP BY {columns} HAVING COUNT(*) > 1"
            )
            if count := context.count(repeats):
                start = (
                    f"The join to {target.name} leaves out "
                    f"{listed(pair[1][1] for pair in missing)}, part of its key"
                )
                advice = f"Join on {relations.condition_of(join)}."
                yield context.finding(
                    "warning",
                    link.block,
                    f"{start}, so {count:,} of the values joined on match several rows. {advice}",
                    schema_message=f"{start}. {advice}",
                    evidence=f"{repeats} ORDER BY matches DESC LIMIT {EVIDENCE_ROWS}",
                )


PROBE = Probe("join_columns", "Tables are joined on columns that are related.", subjects, examine)
