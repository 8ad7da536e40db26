"""The aggregates of a statement, each with the groups that it is computed over."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from dbstar.probes.reading.rows import Rows
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.expressions import unwrap, window_of


@dataclass(frozen=True)
class Aggregate:
    block: Block
    call: exp.AggFunc

    @property
    def argument(self) -> exp.Expr:
        if isinstance(self.call.parent, exp.WithinGroup):
            return unwrap(self.call.parent.expression.expressions[0].this)
        return unwrap(self.call.this) if self.call.this else exp.Star()

    @property
    def keys(self) -> list[exp.Expr]:
        window = window_of(self.call)
        return list(window.args.get("partition_by") or []) if window else self.block.group_keys

    @property
    def filters(self) -> list[exp.Expr]:
        parent = self.call.parent
        return [parent.expression.this] if isinstance(parent, exp.Filter) else []

    @property
    def output_name(self) -> str:
        """The name that the query gives it, if it gives one."""
        alias = self.call.find_ancestor(exp.Alias, exp.Select)
        return alias.alias if isinstance(alias, exp.Alias) else ""

    def grouped(self, rows: Rows, **columns: exp.Expr) -> tuple[str, list[str]]:
        """SQL for these columns of the rows that it takes in, and the names there of its group keys."""
        keys = {f"group_{n}": key for n, key in enumerate([*rows.outer_keys, *self.keys], 1)}
        return rows.read({**keys, **columns}, self.filters), list(keys)


def aggregates(blocks: list[Block], *kinds: type[exp.AggFunc]) -> Iterator[Aggregate]:
    """Each aggregate that takes in every row that its block reads: no DISTINCT, no window over groups."""
    for block in blocks:
        seen: set[exp.Expr] = set()
        for call in block.find(*kinds):
            window = window_of(call)
            whole = window or (call.parent if isinstance(call.parent, exp.Filter | exp.WithinGroup) else call)
            if isinstance(call.this, exp.Distinct) or (window and block.is_grouped) or whole in seen:
                continue
            seen.add(whole)
            yield Aggregate(block, call)


def group_by(*names: str) -> str:
    return f" GROUP BY {', '.join(names)}" if names else ""
