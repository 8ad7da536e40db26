"""The equalities by which a query joins its sources."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sqlglot import exp

from dbstar.probes.joins.relations import column_pairs, known_joins
from dbstar.probes.probe import Context
from dbstar.probes.wording import label
from dbstar.sql.analysis.blocks import Block, Source
from dbstar.sql.analysis.expressions import conjuncts, disjuncts, unwrap
from dbstar.sql.analysis.lineage import BaseColumn, Origin, trace
from dbstar_profiling.profile import Join


@dataclass(frozen=True)
class End:
    source: Source
    expression: exp.Expr
    origin: Origin

    def __str__(self) -> str:
        return str(self.origin.base or label(self.expression))


@dataclass
class Link:
    """Everything that a block equates between two sources."""

    block: Block
    pairs: list[tuple[End, End]]
    is_semi: bool
    """Whether it comes from a subquery, and so neither adds nor drops rows by itself."""

    @property
    def sources(self) -> tuple[Source, Source]:
        return self.pairs[0][0].source, self.pairs[0][1].source

    @property
    def bases(self) -> list[tuple[BaseColumn, BaseColumn]]:
        return [(a.origin.base, b.origin.base) for a, b in self.pairs if a.origin.base and b.origin.base]

    def reversed(self) -> Link:
        return Link(self.block, [(b, a) for a, b in self.pairs], self.is_semi)


def links(block: Block) -> Iterator[Link]:
    found: dict[tuple[int, int], list[tuple[End, End]]] = {}
    for condition in block.all_conditions:
        if isinstance(condition, exp.EQ | exp.NullSafeEQ):
            ends = [end for side in (condition.left, condition.right) if (end := _end(block, side))]
            if len(ends) == 2 and ends[0].source is not ends[1].source:
                first, second = sorted(ends, key=lambda end: end.source.number)
                found.setdefault((first.source.number, second.source.number), []).append((first, second))
    for pairs in found.values():
        yield Link(
            block, pairs, any(end.source.block is not block or end.source.only_filters for end in pairs[0])
        )
    for test in block.find(exp.In, exp.EQ):
        query = test.args.get("query") or test.args.get("expression")
        inner = block.statement.block_of(query) if query else None
        if inner and isinstance(test, exp.EQ) and inner.is_grouped and not inner.group_keys:
            continue
        if inner and len(inner.select.selects) == 1:
            outer_end, inner_end = _end(block, test.this), _end(inner, inner.select.selects[0])
            if outer_end and inner_end:
                yield Link(block, [(outer_end, inner_end)], True)


def known_join(context: Context, link: Link) -> Join | None:
    """The join by which the link's first source is known to refer to its second."""
    used = {(a.key, b.key) for a, b in link.bases}
    return next((join for join in known_joins(context) if set(column_pairs(join)) == used), None)


def _end(block: Block, side: exp.Expr) -> End | None:
    column = side = unwrap(side)
    while isinstance(column, exp.Cast | exp.Lower | exp.Upper | exp.Trim | exp.Paren):
        column = column.this
    sources = {block.statement.source_of(column) for column in side.find_all(exp.Column)}
    source = sources.pop() if len(sources) == 1 and not side.find(exp.Query) else None
    return End(source, side, trace(source.block, column)) if source else None


def connected(
    block: Block, conditions: Iterable[exp.Expr], apart: Source | None = None
) -> list[list[Source]]:
    """The block's sources in the groups that these conditions tie together, leaving one source `apart`."""
    groups = [[source] for source in block.sources if source is not apart]
    # `a.x = 1 OR b.y = 2` reads both sides and still joins nothing.
    tests = [
        test for condition in conditions for branch in disjuncts(condition) for test in conjuncts(branch)
    ]
    ties = [block.sources_in(test) for test in tests]
    for source in block.sources:
        earlier = block.sources[: block.sources.index(source)]
        if source.is_lateral or (source.join and (source.join.method or source.join.args.get("using"))):
            ties.append({source, *earlier})
    for tie in ties:
        touched = [group for group in groups if not tie.isdisjoint(group)]
        if len(touched) > 1:
            merged = [source for source in block.sources if any(source in group for group in touched)]
            groups = [group for group in groups if group not in touched] + [merged]
    return sorted(groups, key=lambda group: group[0].number)
