"""The queries that compare two sets of rows. Only counts and a few samples leave the warehouse."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from dbstar.dbt_tools.compare.result import ColumnChange, Sample
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.sandbox import Rows
from dbstar_profiling.catalog import Column, quote

NUMBERS = ("integer", "decimal", "float")
_SAMPLES = 3
_MOST_UNKEYED_COLUMNS = 40


class Pair:
    """Columns are named in lower case."""

    def __init__(self, build: Build, before: Rows, after: Rows) -> None:
        self._build, self.before, self.after = build, before, after
        self._old, self._new = before.by_name, after.by_name

    def unmatched(self, names: Sequence[str]) -> tuple[int, int] | None:
        """How many rows only the first has, and how many only the second; None if that can't be told."""
        rows = self._build.ask(
            "SELECT sum(CASE WHEN n < 0 THEN -n ELSE 0 END), sum(CASE WHEN n > 0 THEN n ELSE 0 END)"
            f" FROM ({self._balances(names)}) AS balances"
        )
        return (int(rows[0][0] or 0), int(rows[0][1] or 0)) if rows else None

    def is_key(self, names: Sequence[str], rows: Rows) -> bool:
        listed = ", ".join(quote(rows.by_name[name].name) for name in names)
        repeats = f"SELECT 1 FROM {rows.sql} AS keyed GROUP BY {listed} HAVING count(*) > 1 LIMIT 1"
        return self._build.ask(repeats) == []

    def changed(self, key: Sequence[str], names: Sequence[str]) -> tuple[int, list[ColumnChange]] | None:
        """Of the rows that the key matches: how many differ, and how many in each column."""
        if not names:
            return 0, []
        tests = [self._differs(name, name) for name in names]
        counts = ", ".join(_count(test) for test in (" OR ".join(tests), *tests))
        if not (found := self._build.ask(f"SELECT count(*), {counts} {self._joined(key)}")):
            return None
        matched, differing, *each = map(int, found[0])
        return differing, [ColumnChange(n, c, c / matched) for n, c in zip(names, each, strict=True) if c]

    def changed_values(self, names: Sequence[str], rows: int) -> list[ColumnChange]:
        """With no key: the columns that hold other values, and how many of those are new."""
        sums = [
            self._build.ask(
                f"SELECT {', '.join(f'sum(hash({self._value(name, side)}) % 1000000007)' for name in names)} "
                f"FROM {side.sql} AS hashed"
            )
            for side in (self.before, self.after)
        ]
        if sums[0] and sums[1]:
            names = [name for name, a, b in zip(names, sums[0][0], sums[1][0], strict=True) if a != b]
        counts = ((name, self.unmatched([name])) for name in names[:_MOST_UNKEYED_COLUMNS])
        return [ColumnChange(name, found[1], found[1] / rows) for name, found in counts if found and found[1]]

    def holds_same(self, key: Sequence[str], old: str, new: str) -> bool:
        """Whether a column of the first has the values of one of the second, and has any at all."""
        if key and old not in key:
            filled = f"count(was.{quote(self._old[old].name)})"
            found = self._build.ask(f"SELECT {filled}, {_count(self._differs(old, new))} {self._joined(key)}")
            return bool(found and found[0][0] and not found[0][1])
        common = [name for name in self._old if name in self._new]
        has_values = self._build.count(
            f"SELECT 1 FROM {self.before.sql} AS r WHERE {quote(self._old[old].name)} IS NOT NULL LIMIT 1"
        )
        return bool(has_values) and self.renamed({old: new}).unmatched([*common, old]) == (0, 0)

    def renamed(self, names: Mapping[str, str]) -> Pair:
        """With some columns of the second under the names that the first has for them."""
        if not names:
            return self
        back = {new: self._old[old].name for old, new in names.items()}
        columns = [Column(back.get(name, column.name), column.type) for name, column in self._new.items()]
        items = (
            f"{quote(a.name)} AS {quote(b.name)}" for a, b in zip(self._new.values(), columns, strict=True)
        )
        after = Rows(f"(SELECT {', '.join(items)} FROM {self.after.sql} AS renamed)", columns)
        return Pair(self._build, self.before, after)

    def changed_samples(self, key: Sequence[str], names: Sequence[str]) -> list[Sample]:
        keys = [f"is_now.{quote(self._new[name].name)}" for name in key]
        tests = [self._differs(name, name) for name in names]
        cells = [
            f"was.{quote(self._old[name].name)} AS b{n}, is_now.{quote(self._new[name].name)} AS a{n}, "
            f"CASE WHEN {test} THEN 1 ELSE 0 END AS d{n}"
            for n, (name, test) in enumerate(zip(names, tests, strict=True))
        ]
        rows = self._build.ask(
            f"SELECT {', '.join([*keys, *cells])} {self._joined(key)} WHERE {' OR '.join(tests)} "
            f"ORDER BY {', '.join(keys)} LIMIT {_SAMPLES}"
        )
        samples = []
        for row in rows or []:
            rest = row[len(key) :]
            differing = {name: rest[3 * n : 3 * n + 2] for n, name in enumerate(names) if rest[3 * n + 2]}
            before, after = ({name: both[side] for name, both in differing.items()} for side in (0, 1))
            samples.append(Sample("changed", dict(zip(key, row, strict=False)), before, after))
        return samples

    def unmatched_samples(self, key: Sequence[str], names: Sequence[str]) -> list[Sample]:
        """Keys, or with no key whole rows, of which one side has more."""
        samples, shown = [], key or names
        for sign in "<>":
            sql = f"SELECT * FROM ({self._balances(shown)}) AS balances WHERE n {sign} 0 ORDER BY 1"
            for row in self._build.ask(f"{sql} LIMIT {_SAMPLES}") or []:
                values: dict[str, Any] = dict(zip(shown, row, strict=False))
                own, rest = (values, {}) if key else ({}, values)
                samples.append(
                    Sample("removed", own, rest, {}) if sign == "<" else Sample("added", own, {}, rest)
                )
        return samples

    def _balances(self, names: Sequence[str]) -> str:
        def side(rows: Rows, sign: int) -> str:
            listed = ", ".join(f"{self._value(name, rows)} AS c{n}" for n, name in enumerate(names))
            return f"SELECT {listed}, {sign} AS dbstar_side FROM {rows.sql} AS side"

        positions = ", ".join(f"c{n}" for n in range(len(names)))
        stacked = f"{side(self.before, -1)} UNION ALL {side(self.after, 1)}"
        return f"SELECT {positions}, sum(dbstar_side) AS n FROM ({stacked}) AS stacked GROUP BY {positions}"

    def _value(self, name: str, rows: Rows) -> str:
        old, new = self._old[name], self._new[name]
        value = _comparable(quote((old if rows is self.before else new).name), old, new)
        if not _are_floats(old, new):
            return value
        # To about ten digits, since the last ones depend on the order in which threads finish.
        steps = "".join(
            f" WHEN abs({value}) < 1e{size} THEN round({value}, {10 - size})" for size in (0, 3, 6)
        )
        return f"CASE{steps} ELSE round({value}, 2) END"

    def _differs(self, old_name: str, new_name: str) -> str:
        old, new = self._old[old_name], self._new[new_name]
        first = _comparable(f"was.{quote(old.name)}", old, new)
        second = _comparable(f"is_now.{quote(new.name)}", old, new)
        differs = f"{first} IS DISTINCT FROM {second}"
        if _are_floats(old, new):
            is_near = f"abs({first} - {second}) <= 1e-11 * greatest(least(abs({first}), abs({second})), 0.1)"
            differs += f" AND NOT coalesce({is_near}, FALSE)"
        return f"({differs})"

    def _joined(self, key: Sequence[str]) -> str:
        equal = " AND ".join(
            f"{_comparable(f'was.{quote(old.name)}', old, new)} IS NOT DISTINCT FROM "
            f"{_comparable(f'is_now.{quote(new.name)}', old, new)}"
            for old, new in ((self._old[name], self._new[name]) for name in key)
        )
        return f"FROM {self.before.sql} AS was JOIN {self.after.sql} AS is_now ON {equal}"


def _count(test: str) -> str:
    return f"count(CASE WHEN {test} THEN 1 END)"


def _are_floats(old: Column, new: Column) -> bool:
    kinds = {old.kind, new.kind}
    return "float" in kinds and kinds <= {*NUMBERS, "other"}


def _comparable(value: str, old: Column, new: Column) -> str:
    kinds = {old.kind, new.kind}
    if _are_floats(old, new):
        return f"CAST({value} AS DOUBLE)"
    is_alike = len(kinds - {"other"}) <= 1 or kinds <= set(NUMBERS) or kinds == {"date", "timestamp"}
    return value if is_alike else f"CAST({value} AS VARCHAR)"
