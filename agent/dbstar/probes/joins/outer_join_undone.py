"""A later condition that discards the unmatched rows which an outer join was written to keep."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.joins.links import known_join, links
from dbstar.probes.joins.relations import is_own_id
from dbstar.probes.probe import Context, Probe
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label, listed
from dbstar.sql.analysis.blocks import Block, Source
from dbstar.sql.analysis.expressions import conjuncts, disjuncts, is_negated, unwrap
from dbstar.sql.analysis.lineage import Path, trace

_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Like, exp.ILike, exp.Between, exp.In)
_ABSORBS_NULL = (
    exp.Coalesce,
    exp.Case,
    exp.If,
    exp.Nvl2,
    exp.DecodeCase,
    exp.Concat,
    exp.Greatest,
    exp.Least,
    exp.Is,
    exp.Query,
    exp.Anonymous,
)


@dataclass(frozen=True)
class OuterJoin:
    block: Block
    joined: Source
    optional: list[Source]


def subjects(context: Context) -> Iterator[OuterJoin]:
    for block in context.blocks:
        for n, source in enumerate(block.sources):
            if source.side in ("LEFT", "FULL") and not source.only_filters:
                yield OuterJoin(block, source, [source])
            if source.side in ("RIGHT", "FULL"):
                yield OuterJoin(block, source, block.sources[:n])


def examine(context: Context, join: OuterJoin) -> Iterator[Finding]:
    block = join.block
    yield from _examine_readers(context, join)
    later = block.sources[block.sources.index(join.joined) + 1 :]
    inner_joins = [c for source in later if not source.side and not source.only_filters for c in source.on]
    culprits = [c for c in (*block.clause("where"), *inner_joins) if _rejects_null(block, c, join.optional)]
    if not culprits or any(_asks_for_match(block, c, join.optional) for c in block.clause("where")):
        return
    if _is_lookup(context, join):
        yield from _examine_unmatched(context, join, block, (), culprits)
        return
    kept = Rows(block).read({"one": exp.Literal.number(1)})
    mended = Rows(block)
    filters = [c for c in culprits if c not in inner_joins]
    mended.without(filters)
    for source, clause in zip(block.sources[1:], mended.joins, strict=True):
        if source is join.joined:
            movable = [c.copy() for c in filters if block.sources_in(c).isdisjoint(later)]
            clause.on(*movable, copy=False)
        elif source in later and any(c in culprits for c in source.on):
            clause.set("side", "LEFT")
            clause.set("kind", None)
    counts = (
        f"SELECT (SELECT COUNT(*) FROM ({kept}) AS a) AS rows_as_written, "
        f"(SELECT COUNT(*) FROM ({mended.read({'one': exp.Literal.number(1)})}) AS b) AS rows_if_kept"
    )
    written, whole = map(int, context.row(counts))
    if whole > written:
        start = (
            f"{listed(map(label, culprits))} turns the {join.joined.side} "
            f"JOIN to {join.joined.name} into an inner join"
        )
        advice = "Move it into the join's ON" if filters else "Make the later join a LEFT JOIN too"
        advice += ", or write an inner join if that is meant."
        yield context.finding(
            "warning",
            block,
            f"The condition {start}, dropping {whole - written:,} of {whole:,} rows. {advice}",
            schema_message=f"The condition {start}. {advice}",
            evidence=counts,
            effect=1 - written / whole,
        )


def _examine_readers(context: Context, join: OuterJoin) -> Iterator[Finding]:
    """The same condition in a later step, or outside the subquery that holds the join."""
    for block in context.blocks:
        tests = block.clause("where") if block is not join.block else []
        culprits = [test for test in tests if _rejects_null(block, test, join.optional)]
        if culprits and not any(_asks_for_match(block, test, join.optional) for test in tests):
            columns = [c for c in culprits[0].find_all(exp.Column) if _comes_from(block, c, join.optional)]
            hops = trace(block, columns[0]).path
            path = tuple(itertools.takewhile(lambda hop: hop.source not in join.optional, hops))
            if path and path[-1].block is join.block and all(hop.block.keeps_rows for hop in path):
                yield from _examine_unmatched(context, join, block, path, culprits)


def _is_lookup(context: Context, join: OuterJoin) -> bool:
    """Whether the join only fetches the attributes of a row that the other side refers to."""
    for link in links(join.block):
        if [link.sources[1]] == join.optional and link.bases and link.pairs[0][1].origin.keeps_rows:
            own, target = link.bases[0]
            if not is_own_id(own) and (is_own_id(target) or known_join(context, link)):
                return True
    return False


def _examine_unmatched(
    context: Context, join: OuterJoin, block: Block, path: Path, culprits: list[exp.Expr]
) -> Iterator[Finding]:
    """Filtering on a looked-up attribute is meant to drop rows, so only those with no match are in doubt."""
    rows, optional = Rows(block).without(culprits), join.optional[-1]
    joined = rows.read({"matched": rows.row_id(path, optional)})
    evidence = (
        f"SELECT COUNT(*) - COUNT(matched) AS unmatched_rows, COUNT(*) AS all_rows FROM ({joined}) AS joined"
    )
    unmatched, total = map(int, context.row(evidence))
    if unmatched:
        start = f"The condition {listed(map(label, culprits))} also drops"
        end = f"rows with no match in {optional.name}, which the {join.joined.side} JOIN kept."
        excludes = any(isinstance(test, exp.NEQ | exp.Not) or test.args.get("negate") for test in culprits)
        yield context.finding(
            "note" if _is_lookup(context, join) and not excludes else "warning",
            block,
            f"{start} {unmatched:,} of {total:,} {end}",
            schema_message=f"{start} the {end}",
            evidence=evidence,
            effect=unmatched / total,
        )


def _rejects_null(block: Block, condition: exp.Expr, optional: list[Source]) -> bool:
    """Whether the condition is never true where the optional side has no row."""
    if len(parts := disjuncts(condition)) > 1:
        return all(_rejects_null(block, part, optional) for part in parts)
    if len(parts := conjuncts(condition)) > 1:
        return any(_rejects_null(block, part, optional) for part in parts)
    while isinstance(condition, exp.Not | exp.Paren | exp.Escape):
        condition = condition.this
    if not isinstance(condition, (*_COMPARISONS, exp.Column)):
        return False
    tested = condition.this if isinstance(condition, exp.In) else condition
    nodes = tested.walk(prune=lambda node: isinstance(node, _ABSORBS_NULL))
    return any(_comes_from(block, node, optional) for node in nodes)


def _asks_for_match(block: Block, condition: exp.Expr, optional: list[Source]) -> bool:
    """`IS NOT NULL` on the optional side says that unmatched rows aren't wanted."""
    test = unwrap(condition.this) if isinstance(condition, exp.Not) else condition
    is_test = isinstance(test, exp.Is) and isinstance(test.expression, exp.Null) and is_negated(test)
    return is_test and _comes_from(block, unwrap(test.this), optional)


def _comes_from(block: Block, node: exp.Expr, optional: list[Source]) -> bool:
    if not isinstance(node, exp.Column):
        return False
    origin = trace(block, node)
    return any(source in optional for source in (*(hop.source for hop in origin.path), origin.source))


PROBE = Probe(
    "outer_join_undone", "No later condition turns an outer join into an inner one.", subjects, examine
)
