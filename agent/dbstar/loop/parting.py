"""Where two queries for one question part: in their rows, joins, grain, denominator, measure or cut."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from sqlglot import exp

from dbstar.probes.wording import label, listed
from dbstar.sql.analysis.blocks import Block, Statement
from dbstar.sql.analysis.expressions import unwrap
from dbstar.sql.analysis.lineage import trace
from dbstar.sql.query import Query

_ASPECTS = ("population", "join", "grain", "denominator", "measure", "cut")
_MOST_SHOWN = 3


@dataclass
class Parting:
    aspect: str
    only_first: list[str]
    only_second: list[str]

    def __str__(self) -> str:
        sides = (("first", self.only_first), ("second", self.only_second))
        said = (f"only the {side} {listed(traits[:_MOST_SHOWN])}" for side, traits in sides if traits)
        return f"{self.aspect}: {'; '.join(said)}"


def partings(first: Query, second: Query) -> list[Parting]:
    """The earliest cause first. It compares what is written, so some of these may change nothing."""
    ours, theirs = _traits(first), _traits(second)
    return [
        Parting(aspect, sorted(ours[aspect] - theirs[aspect]), sorted(theirs[aspect] - ours[aspect]))
        for aspect in _ASPECTS
        if ours[aspect] != theirs[aspect]
    ]


def _traits(query: Query) -> dict[str, set[str]]:
    traits: dict[str, set[str]] = defaultdict(set)
    traits["population"] = {f"reads {table.name}" for table in query.tables}
    for block in Statement(query).blocks:
        for condition in (*block.all_conditions, *block.clause("having"), *block.clause("qualify")):
            if len(sources := block.sources_in(condition)) > 1:
                outer = " as an outer join" * any(source.side for source in sources)
                traits["join"].add(f"joins on {_link(block, condition)}{outer}")
            else:
                traits["population"].add(f"keeps rows where {_written(block, condition)}")
        keys = block.select.selects if block.is_plain_distinct else block.group_keys
        if keys:
            traits["grain"].add(f"has a row for each {', '.join(sorted(_written(block, k) for k in keys))}")
        for division in block.find(exp.Div):
            traits["denominator"].add(f"divides by {_written(block, _unguarded(division.right))}")
        for call in block.find(exp.AggFunc):
            aspect = "grain" if isinstance(call, exp.Count) else "measure"
            whole = call.parent if isinstance(call.parent, exp.Filter) else call
            traits[aspect].add(f"takes {_written(block, whole)}")
        if block.limit is not None:
            order = block.select.args.get("order")
            key = order.expressions[0] if order else None
            end = "any" if key is None else "the highest" if key.args.get("desc") else "the lowest"
            by = f" by {_written(block, block.resolve(key.this))}" if key else ""
            traits["cut"].add(f"keeps {end} {block.limit}{by}")
    return traits


def _unguarded(node: exp.Expr) -> exp.Expr:
    node = unwrap(node)
    return _unguarded(node.this) if isinstance(node, exp.Nullif | exp.Cast) else node


def _written(block: Block, node: exp.Expr) -> str:
    """With what each alias stands for, since two authors name one thing differently."""

    def spell_out(part: exp.Expr) -> exp.Expr:
        return trace(block, part).expression.copy() if isinstance(part, exp.Column) else part

    return label(unwrap(node).transform(spell_out))


def _link(block: Block, condition: exp.Expr) -> str:
    if not isinstance(condition, exp.EQ):
        return _written(block, condition)
    sides = (condition.left, condition.right)
    return " = ".join(sorted(str(trace(block, side).base or _written(block, side)) for side in sides))
