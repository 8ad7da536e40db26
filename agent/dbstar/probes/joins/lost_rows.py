"""An inner join that silently drops the rows that find no match."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding, Severity
from dbstar.probes.joins.counts import only_narrows_count
from dbstar.probes.joins.links import Link, connected, known_join, links
from dbstar.probes.joins.relations import is_own_id
from dbstar.probes.probe import EVIDENCE_ROWS, Context, Probe
from dbstar.probes.reading.aggregates import aggregates
from dbstar.probes.reading.rows import rows_of
from dbstar.probes.wording import label
from dbstar.sql.analysis.blocks import Block, Source
from dbstar.sql.analysis.expressions import core, value_columns
from dbstar.sql.analysis.ranking import sort_keys
from dbstar.sql.analysis.terms import terms
from dbstar.sql.analysis.uniqueness import is_key
from dbstar_profiling.figures import percent

_SLIGHT = 0.001
"""A loss below this share is a note."""


def subjects(context: Context) -> Iterator[Link]:
    """Inner joins, each turned so that the rows that may be lost are those of its first source."""
    for block in context.blocks:
        for link in links(block):
            if link.is_semi or any(source.side or source.is_lateral for source in link.sources):
                continue
            if any(source.side in ("RIGHT", "FULL") for source in block.sources) or block.outer_columns:
                continue
            lookups = [way for way in (link, link.reversed()) if _looks_up(context, way)]
            lookups.sort(key=lambda way: known_join(context, way) is None)
            # One-to-one, either side can lose rows; the second matters only if it is added up.
            summed = [way for way in lookups[1:] if _total_over(block, way.sources[0])]
            back = [way.reversed() for way in lookups[:1] if not summed]
            summed += [way for way in back if only_narrows_count(context, *way.sources)]
            yield from (way for way in (*lookups[:1], *summed) if not _is_filter(context, way))
            if len(lookups) == 1 and _seeks_fewest(lookups[0].reversed()):
                yield lookups[0].reversed()


def _looks_up(context: Context, link: Link) -> bool:
    targets = [end for _, end in link.pairs]
    if known_join(context, link) or is_key(
        targets[0].source, [end.expression.name for end in targets], context.keys
    ):
        return True
    return all(end.source.table and end.origin.base and is_own_id(end.origin.base) for end in targets)


def _sides(link: Link) -> tuple[list[Source], list[Source]]:
    """The sources on each side of the join."""
    first, second = link.sources
    others = [c for c in link.block.all_conditions if not {first, second} <= link.block.sources_in(c)]
    groups = connected(link.block, others)
    return next(g for g in groups if first in g), next(g for g in groups if second in g)


def _is_filter(context: Context, link: Link) -> bool:
    """Whether the join is there to select rows, so that those without a match aren't wanted."""
    near, far = _sides(link)
    block = link.block
    # Whatever is equated beyond the key selects rows.
    for fewer in itertools.combinations(link.pairs, len(link.pairs) - 1):
        if fewer and _looks_up(context, Link(block, list(fewer), False)):
            return True
    between = [c for c in block.conditions if set(link.sources) <= block.sources_in(c)]
    return (
        near == far or len(between) > len(link.pairs) or any(block.filters_on(s) or _selects(s) for s in far)
    )


def _selects(source: Source) -> bool:
    return any(
        any(branch.select.args.get(key) for key in ("where", "having", "qualify", "limit"))
        or any(map(_selects, branch.sources))
        for branch in source.branches
    )


def _seeks_fewest(link: Link) -> bool:
    """Whether the block counts each row's matches and looks for the low counts, which leaves out zero."""
    block = link.block
    low = [key.expression for key in sort_keys(block)[:1] if not key.descending and block.limit]
    low += [test.left for test in block.clause("having") if isinstance(test, exp.LT | exp.LTE)]
    by_first = bool(block.group_keys) and all(
        block.sources_in(key) == {link.sources[0]} for key in block.group_keys
    )
    by_row = is_own_id(link.bases[0][0]) if link.bases else False
    return by_first and by_row and any(isinstance(core(value), exp.Count) for value in low)


def examine(context: Context, link: Link) -> Iterator[Finding]:
    if _is_proven_whole(context, link):
        return
    block, (source, target) = link.block, link.sources
    near = [
        other
        for other in _sides(link)[0]
        if not other.side and not other.only_filters and other is not target
    ]
    near = (
        near
        if len(connected(block, block.filters_on(*near))) <= len(block.sources) - len(near) + 1
        else [source]
    )
    total = _total_over(block, source)
    keys = [f"key_{n}" for n in range(1, len(link.pairs) + 1)]
    own, other = (
        [end.expression.as_(key) for end, key in zip(side, keys, strict=True)]
        for side in zip(*link.pairs, strict=True)
    )
    amount = (total.this if total else exp.Literal.number(1)).as_("amount")
    joined = (
        f"FROM ({context.sql(rows_of(near, block.filters_on(*near), *own, amount))}) AS own "
        f"LEFT JOIN ({context.sql(rows_of([target], [], *other).distinct())}) AS other "
        f"ON {' AND '.join(f'own.{key} = other.{key}' for key in keys)}"
    )
    rows, matched, keyed, whole, lost_amount = context.row(
        "SELECT COUNT(*), COUNT(other.key_1), COUNT(own.key_1), SUM(CAST(amount AS DOUBLE)), "
        f"SUM(CASE WHEN other.key_1 IS NULL THEN CAST(amount AS DOUBLE) END) {joined}"
    )
    if not (lost := rows - matched):
        return
    share, is_lookup = lost / rows, _looks_up(context, link)
    why = f"{rows - keyed:,} with a NULL {link.pairs[0][0]}, {keyed - matched:,} with no match"
    lack = "no match" if rows == keyed else f"a NULL {link.pairs[0][0]}"
    effect = f" ({why})" if rows > keyed > matched else f", which have {lack}"
    if total and whole and lost_amount:
        effect += f", and with them {percent(lost_amount / whole)} of {label(total)}"
        share = max(share, abs(lost_amount / whole))
    # A summary has rows only where there was something to sum, and an optional reference is often NULL.
    is_broken = link.pairs[0][1].origin.keeps_rows and (keyed > matched or total is not None)
    # A share of all the rows is wrong without those whose reference is NULL.
    is_broken = is_broken or (link.pairs[0][1].origin.keeps_rows and _divides_by_all_rows(block))
    is_broken = is_broken and (
        known_join(context, link) is not None or not known_join(context, link.reversed())
    )
    narrows_count = not known_join(context, link) and only_narrows_count(context, source, target)
    is_added_up = block.is_grouped or block is not context.statement.top
    severity: Severity = "warning" if is_broken and is_added_up and share >= _SLIGHT else "note"
    advice = "Use a LEFT JOIN if they should count."
    if narrows_count:
        severity = "warning" if share >= _SLIGHT else "note"
        advice = "The join does nothing else: remove it, or say with EXISTS that only matches count."
    elif not is_lookup:
        severity, advice = "warning", "Their count of 0 is the lowest: use a LEFT JOIN."
    own_keys = ", ".join(f"own.{key}" for key in keys)
    yield context.finding(
        severity,
        block,
        f"The inner join to {target.name} drops {lost:,} of {rows:,} rows of {source.name}{effect}. {advice}",
        schema_message=(
            f"The inner join to {target.name} drops rows of {source.name} that have no match. {advice}"
        ),
        evidence=f"SELECT {own_keys}, COUNT(*) AS lost_rows {joined} WHERE other.key_1 IS NULL "
        f"GROUP BY {own_keys} ORDER BY lost_rows DESC LIMIT {EVIDENCE_ROWS}",
        effect=share,
    )


def _divides_by_all_rows(block: Block) -> bool:
    divisors = [core(division.right) for division in block.find(exp.Div)]
    counts = [divisor for divisor in divisors if isinstance(divisor, exp.Count)]
    return not block.group_keys and any(not count.find(exp.If) for count in counts)


def _is_proven_whole(context: Context, link: Link) -> bool:
    join = known_join(context, link)
    if not join or join.orphan_rate != 0 or join.estimated or not link.sources[1].table:
        return False
    is_plain = all(isinstance(end.expression, exp.Column) for pair in link.pairs for end in pair)
    is_plain = is_plain and not any(s.side for hop in link.pairs[0][0].origin.path for s in hop.block.sources)
    return is_plain and all(
        context.never_null(own) and context.proven(other.table) for own, other in link.bases
    )


def _total_over(block: Block, source: Source) -> exp.Expr | None:
    for total in aggregates([block], exp.Sum):
        parts = [term.origin.expression for term in terms(block, total.argument) if not term.is_conditional]
        for value in (total.argument, *parts):
            if value_columns(value) and block.sources_in(value) == {source}:
                return exp.Sum(this=value.copy())
    return None


PROBE = Probe("lost_rows", "No inner join drops rows for want of a match.", subjects, examine)
