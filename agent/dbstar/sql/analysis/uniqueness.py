"""Proofs, from keys and the shape of a query alone, that rows are not repeated."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from sqlglot import exp

from dbstar.sql.analysis.blocks import Block, Source, bare
from dbstar.sql.analysis.expressions import conjuncts, disjuncts, number, own_columns, unwrap
from dbstar.sql.analysis.lineage import definition
from dbstar_profiling.catalog import Table

Keys = Callable[[Table], list[set[str]]]
"""A table's proven keys, as lower-case column names."""


def fixed_sources(
    block: Block, keys: Keys, sources: Iterable[Source], values: Iterable[exp.Expr]
) -> set[Source]:
    """The sources left with at most one row, given these values and a row of each of `sources`."""
    return _Fixed(block, keys, sources, values).sources


def is_key(source: Source, columns: Iterable[str], keys: Keys) -> bool:
    """Whether no two rows of the source agree in these columns."""
    names = set(columns)
    if source.table:
        lowered = {name.lower() for name in names}
        return any(key <= lowered for key in keys(source.table))
    body = bare(source.body) if source.body else None
    if isinstance(body, exp.SetOperation):
        return bool(body.args.get("distinct")) and names >= set(body.named_selects)
    if source.is_lateral and isinstance(source.node, exp.Lateral):
        inner = source.block.statement.block_of(source.node.this)
        return inner is not None and returns_one_row(inner, [], keys)
    if len(source.branches) != 1:
        return False
    values = [definition(source, source.branches[0], name) for name in names]
    return returns_one_row(source.branches[0], [value for value in values if value], keys)


def returns_one_row(block: Block, values: list[exp.Expr], keys: Keys) -> bool:
    """Whether no two output rows of the block agree in these values."""
    if block.limit in (0, 1):
        return True
    fixed = _Fixed(block, keys, (), values)
    if block.select.args.get("distinct") and all(fixed.holds(unwrap(item)) for item in block.select.selects):
        return True
    if any(item.find(exp.Explode) for item in block.select.selects):
        return False
    for condition in block.clause("qualify"):
        if isinstance(condition, exp.EQ) and number(condition.right) == 1:
            fixed.values.add(block.resolve(condition.left))
    for value in fixed.values:
        is_numbering = isinstance(value, exp.Window) and isinstance(value.this, exp.RowNumber)
        if is_numbering and not value.alias and all(map(fixed.holds, value.args.get("partition_by") or [])):
            return True
    if block.is_grouped:
        return not block.has_subtotals and all(map(fixed.holds, block.group_keys))
    return len(fixed.sources) == len(block.sources)


class _Fixed:
    """Everything that follows from some rows and values being fixed."""

    def __init__(
        self, block: Block, keys: Keys, sources: Iterable[Source], values: Iterable[exp.Expr]
    ) -> None:
        self._block = block
        given = set(sources)
        # A row of an unnested list or a lateral subquery belongs to one row of what precedes it.
        for source in [source for source in given if source.is_lateral]:
            given |= set(block.sources[: block.sources.index(source)])
        self.sources = given | {source for source in block.sources if source.only_filters}
        self.values = set(values)
        implications = self._implications(given)
        size = -1
        while size != (size := len(self.sources) + len(self.values)):
            self.values |= {then for known, then in implications if self.holds(known)}
            for source in block.sources:
                if source not in self.sources and self._is_fixed(source, keys):
                    self.sources.add(source)

    def holds(self, value: exp.Expr) -> bool:
        if value in self.values:
            return True
        if value.find(exp.Query, exp.Window, exp.AggFunc, exp.Rand, exp.Explode):
            return False
        return all(
            column in self.values
            or ((source := self._block.statement.source_of(column)) is not None and self._has(source))
            for column in own_columns(value)
        )

    def _has(self, source: Source) -> bool:
        return source in self.sources or source.block is not self._block

    def _is_fixed(self, source: Source, keys: Keys) -> bool:
        earlier = self._block.sources[: self._block.sources.index(source)]
        follows = all(other in self.sources for other in earlier)
        if source.join and source.join.method == "ASOF" and follows:
            return True
        if source.is_lateral and not follows:
            return False
        statement = self._block.statement
        return is_key(source, [v.name for v in self.values if statement.source_of(v) is source], keys)

    def _implications(self, given: set[Source]) -> list[tuple[exp.Expr, exp.Expr]]:
        block = self._block
        found = [pair for condition in block.conditions for pair in _equated(condition)]
        for source in block.sources:
            for known, then in (pair for condition in source.on for pair in _equated(condition)):
                # An outer join's condition binds only where the optional side has a row.
                into_optional = source.side == "LEFT" and (
                    block.sources_in(then) == {source} or source in given
                )
                from_given = bool(read := block.sources_in(known)) and read <= given and source.side == "FULL"
                if into_optional or from_given:
                    found.append((known, then))
        return found


def _equated(condition: exp.Expr) -> list[tuple[exp.Expr, exp.Expr]]:
    if isinstance(condition, exp.Or):
        # What every alternative equates is equated.
        branches = [{pair for part in conjuncts(b) for pair in _equated(part)} for b in disjuncts(condition)]
        return list(set.intersection(*branches))
    if not isinstance(condition, exp.EQ | exp.NullSafeEQ):
        return []
    left, right = unwrap(condition.left), unwrap(condition.right)
    return [(left, right), (right, left)]
