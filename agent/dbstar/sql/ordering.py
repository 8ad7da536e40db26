"""What a result is sorted on."""

from __future__ import annotations

from sqlglot import exp


def sorted_column(tree: exp.Query) -> tuple[int, bool] | None:
    """The position of the result column that rows are sorted on first, and whether it descends."""
    order = tree.args.get("order")
    if not order or any(projection.is_star for projection in tree.selects):
        return None
    first = order.expressions[0]
    by_alias = isinstance(first.this, exp.Column) and not first.this.table
    for position, projection in enumerate(tree.selects):
        named = by_alias and first.this.name.lower() == projection.alias_or_name.lower()
        if named or first.this == projection.unalias():
            return position, bool(first.args.get("desc"))
    return None
