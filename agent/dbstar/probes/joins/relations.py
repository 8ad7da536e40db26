"""Which columns are known to refer to which, and which only sound as if they do."""

from __future__ import annotations

from functools import lru_cache

from dbstar.core.errors import LimitExceeded
from dbstar.probes.probe import Context
from dbstar.sql.analysis.lineage import BaseColumn
from dbstar_profiling.catalog import Table
from dbstar_profiling.naming import Name, read_names
from dbstar_profiling.naming.tables import table_words
from dbstar_profiling.profile import Join

ColumnKey = tuple[str, str]


def known_joins(context: Context) -> list[Join]:
    """Declared, tested and inferred joins among the query's tables. They guide, and prove nothing."""

    def find() -> list[Join]:
        names = [table.name for table in context.query.tables]
        try:
            return context.analyzer.profile(names).joins
        except LimitExceeded:
            return context.analyzer.so_far(names).joins

    return context.once("joins", find)


def joins_between(context: Context, first: Table, second: Table) -> list[Join]:
    return [
        join for join in known_joins(context) if {join.table, join.ref_table} == {first.name, second.name}
    ]


def column_pairs(join: Join) -> list[tuple[ColumnKey, ColumnKey]]:
    names = zip(join.columns, join.ref_columns, strict=True)
    return [((join.table, own), (join.ref_table, other)) for own, other in names]


def condition_of(join: Join) -> str:
    return " AND ".join(f"{'.'.join(own)} = {'.'.join(other)}" for own, other in column_pairs(join))


def related_to(context: Context, column: BaseColumn) -> set[ColumnKey]:
    """The columns that hold the same identifiers, by any chain of known joins."""
    pairs = [pair for join in known_joins(context) for pair in column_pairs(join)]
    reached, size = {column.key}, 0
    while size != (size := len(reached)):
        reached |= {key for pair in pairs if not reached.isdisjoint(pair) for key in pair}
    return reached


def name_of(base: BaseColumn) -> Name:
    return _names(tuple(column.name for column in base.table.columns))[base.column.name]


@lru_cache(maxsize=256)
def _names(columns: tuple[str, ...]) -> dict[str, Name]:
    return read_names(columns)


def _holds(table: Table) -> tuple[str, ...]:
    return table_words(table.parts[-1]) or (table.parts[-1],)


def entity(base: BaseColumn) -> tuple[str, ...]:
    """What a column names: `customer` for both `orders.customer_id` and `customers.id`."""
    name = name_of(base)
    return name.words if name.words and name.words != ("name",) else _holds(base.table)


def is_own_id(base: BaseColumn) -> bool:
    """Whether a column is named as its own table's identifier."""
    return bool(name_of(base).marker) and _alike(entity(base), _holds(base.table), whole=True)


def sound_related(first: BaseColumn, second: BaseColumn) -> bool:
    if is_own_id(first) and is_own_id(second) and entity(first) != entity(second):
        return False
    if name_of(first).words and first.column.name.lower() == second.column.name.lower():
        return entity(first) == entity(second) or name_of(first).words != ("name",)
    return _alike(entity(first), entity(second)) or _names_table(first, second) or _names_table(second, first)


def _names_table(reference: BaseColumn, target: BaseColumn) -> bool:
    return is_own_id(target) and not is_own_id(reference) and _alike(entity(reference), _holds(target.table))


def _alike(first: tuple[str, ...], second: tuple[str, ...], whole: bool = False) -> bool:
    """Whether one name ends in the other, as `eye_colour` does in `colour`, or abbreviates it."""
    short, long = sorted(("".join(first), "".join(second)), key=len)
    if short == long:
        return True
    if whole:
        return len(first) == len(second) == 1 and long.startswith(short)
    if len(short) >= 3 and (
        long.endswith(short) or (len(first) == len(second) == 1 and long.startswith(short))
    ):
        return True
    return min(len(first[-1]), len(second[-1])) >= 3 and (
        first[-1] == second[-1] or first[-1].startswith(second[-1]) or second[-1].startswith(first[-1])
    )


def likely_condition(context: Context, first: Table, second: Table) -> str | None:
    """How two tables are known to join or, failing that, how their identifiers' names suggest they do."""
    if joins := joins_between(context, first, second):
        return condition_of(joins[0])
    if first is second:
        return None
    pairs = [
        (a, b)
        for a in context.readable(first)
        for b in context.readable(second)
        if (name_of(a).is_id or name_of(b).is_id) and a.column.kind == b.column.kind and sound_related(a, b)
        if not name_of(a).is_measure and not name_of(b).is_measure
    ]
    pairs.sort(
        key=lambda pair: (not any(map(is_own_id, pair)), not all(name_of(base).is_id for base in pair))
    )
    return f"{pairs[0][0]} = {pairs[0][1]}" if pairs else None


def named_table(context: Context, base: BaseColumn) -> Table | None:
    """The table of the catalog that a column is named after, or whose identifier has its name."""

    def index() -> dict[str, Table]:
        tables = [table for table in context.warehouse.catalog() if table.columns]
        by_id = {"".join(entity(own)): t for t in tables if is_own_id(own := BaseColumn(t, t.columns[0]))}
        return by_id | {"".join(_holds(table)): table for table in tables}

    words = entity(base)
    tables = context.once("tables by name", index)
    return next((tables[key] for n in range(len(words)) if (key := "".join(words[n:])) in tables), None)
