"""The rows at the head of a ranking, fetched once for all the probes that look at them."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from dbstar.probes.reading.rows import Rows
from dbstar.sql.analysis.ranking import Ranking


def ranked_sql(ranking: Ranking, rows: Rows | None = None, extra: dict[str, exp.Expr] | None = None) -> str:
    """Every row of a ranking: `part_N` and `key_N`, any extra columns, and its `place` in its partition."""
    rows = rows or Rows(ranking.block)
    if ranking.window:
        # A window sees the rows before either of these thins them.
        rows.select.set("qualify", None)
        rows.select.set("distinct", None)
    parts = {f"part_{n}": part for n, part in enumerate([*rows.outer_keys, *ranking.partition], 1)}
    keys = {f"key_{n}": key.expression for n, key in enumerate(ranking.keys, 1)}
    columns = {**parts, **keys, **(extra or {})}
    order = ", ".join(key.sql(name) for name, key in zip(keys, ranking.keys, strict=True))
    place = f"ROW_NUMBER() OVER ({partition_by(list(parts))}ORDER BY {order})"
    return f"SELECT {', '.join(columns)}, {place} AS place FROM ({rows.returned(columns)}) AS ranked"


def part_names(ranking: Ranking) -> list[str]:
    count = len(set(ranking.block.outer_columns)) + len(ranking.partition)
    return [f"part_{n}" for n in range(1, count + 1)]


def partition_by(names: Sequence[str]) -> str:
    return f"PARTITION BY {', '.join(names)} " if names else ""


def head_sql(ranking: Ranking) -> str:
    """The sort keys of the rows that are kept and of the next one, by partition and place."""
    depth, parts = (ranking.cut or 1) + 1, part_names(ranking)
    if parts or ranking.window:
        order = ", ".join([*parts, "place"])
        return f"SELECT * FROM ({ranked_sql(ranking)}) AS places WHERE place <= {depth} ORDER BY {order}"
    # A plain top-N spares the engine a sort of every row.
    keys = {f"key_{n}": key.expression for n, key in enumerate(ranking.keys, 1)}
    order = ", ".join(key.sql(name) for name, key in zip(keys, ranking.keys, strict=True))
    names = ", ".join(keys)
    head = (
        f"SELECT {names} FROM ({Rows(ranking.block).returned(keys)}) AS ranked ORDER BY {order} LIMIT {depth}"
    )
    return (
        f"SELECT {names}, ROW_NUMBER() OVER (ORDER BY {order}) AS place FROM ({head}) AS head ORDER BY place"
    )
