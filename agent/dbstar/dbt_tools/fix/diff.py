"""Comparing two sets of rows in the warehouse: columns, rows by key, and totals."""

from __future__ import annotations

from dbstar.dbt_tools.fix.result import DataDiff, Total
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.sandbox import Rows
from dbstar_profiling.catalog import Column, quote
from dbstar_profiling.naming import read_names

_NUMBERS = ("integer", "decimal", "float")
_SIDE = quote("dbstar_side")


def unmatched(build: Build, before: Rows, after: Rows, names: list[str]) -> tuple[int, int] | None:
    """How many rows only the first has, and how many only the second; None if they can't be compared."""
    positions = ", ".join(f"c{index}" for index in range(len(names)))
    rows = build.ask(
        "SELECT sum(CASE WHEN n < 0 THEN -n ELSE 0 END), sum(CASE WHEN n > 0 THEN n ELSE 0 END)"
        f" FROM (SELECT sum({_SIDE}) AS n FROM ({_stacked(before, after, names)}) AS stacked"
        f" GROUP BY {positions}) AS balances"
    )
    return (int(rows[0][0] or 0), int(rows[0][1] or 0)) if rows else None


def data_diff(build: Build, key: str, hidden: set[str]) -> DataDiff:
    """`hidden` names the columns of which no total may be shown."""
    diff, table, before = DataDiff(build.name(key)), build.table(key), build.before(key)
    if table is None:
        diff.note = "It isn't built."
        return diff
    after = Rows.of(table)
    old, new = before.by_name if before else {}, after.by_name
    named = read_names([column.name for column in after.columns])
    measures = [
        n for n, c in new.items() if c.kind in _NUMBERS and not named[c.name].marker and n not in hidden
    ]
    diff.rows_after, totals_after = _totals(build, after, measures)
    common = [name for name in new if name in old]
    comparable = [name for name in measures if name in old and old[name].kind in _NUMBERS]
    diff.rows_before, totals_before = _totals(build, before, comparable) if before else (None, {})
    diff.totals = [Total(name, totals_before.get(name), total) for name, total in totals_after.items()]
    if before is None:
        diff.note = "There is no readable earlier build to compare it with."
        return diff
    diff.columns_added = [name for name in new if name not in old]
    diff.columns_removed = [name for name in old if name not in new]
    diff.columns_retyped = [
        f"{n}: {old[n].type} to {new[n].type}" for n in common if old[n].type != new[n].type
    ]
    changes = unmatched(build, before, after, common) if common else None
    reshaped = diff.columns_added or diff.columns_removed or diff.columns_retyped
    diff.identical = False if reshaped else None if changes is None else not any(changes)
    if changes is None:
        diff.note = "Its rows can't be compared with the earlier build's."
        return diff
    diff.rows_removed, diff.rows_added = changes
    keys = [name.lower() for name in build.key_columns(key)]
    by_key = (
        (unmatched(build, before, after, keys) if any(changes) else changes)
        if keys and set(keys) <= set(common)
        else None
    )
    if by_key:
        diff.key, (diff.rows_removed, diff.rows_added) = keys, by_key
        diff.rows_changed = changes[1] - by_key[1]
    return diff


def _totals(build: Build, rows: Rows, names: list[str]) -> tuple[int | None, dict[str, object]]:
    sums = "".join(f", sum({quote(rows.by_name[name].name)})" for name in names)
    found = build.ask(f"SELECT count(*){sums} FROM {rows.sql} AS totalled")
    return (int(found[0][0]), dict(zip(names, found[0][1:], strict=True))) if found else (None, {})


def _stacked(before: Rows, after: Rows, names: list[str]) -> str:
    def side(rows: Rows, other: Rows, sign: int) -> str:
        values = (_value(rows.by_name[name], other.by_name[name]) for name in names)
        listed = ", ".join(f"{value} AS c{index}" for index, value in enumerate(values))
        return f"SELECT {listed}, {sign} AS {_SIDE} FROM {rows.sql} AS side"

    return f"{side(before, after, -1)} UNION ALL {side(after, before, 1)}"


def _value(column: Column, other: Column) -> str:
    kinds = {column.kind, other.kind}
    if "float" in kinds and kinds <= {*_NUMBERS, "other"}:
        # The last digits of a sum of floats depend on the order in which threads finish.
        return f"round(CAST({quote(column.name)} AS DOUBLE), 5)"
    is_alike = len(kinds - {"other"}) <= 1 or kinds <= set(_NUMBERS)
    return quote(column.name) if is_alike else f"CAST({quote(column.name)} AS VARCHAR)"
