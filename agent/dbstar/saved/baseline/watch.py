"""What to measure of each table, read from the query: its dates, measures, filters, groups and joins."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlglot import exp

from dbstar.probes.dates.periods import date_constraints
from dbstar.sql.analysis.blocks import Statement
from dbstar.sql.analysis.constraints import constraints
from dbstar.sql.analysis.expressions import value_columns
from dbstar.sql.analysis.lineage import base_column, base_columns
from dbstar.sql.lineage import columns_used
from dbstar.sql.query import Query
from dbstar_profiling.catalog import quote
from dbstar_profiling.engines import Dialect
from dbstar_profiling.profile import ColumnProfile, TableProfile
from dbstar_profiling.rows.conventions import is_bookkeeping, is_time
from dbstar_profiling.rows.default import as_time

_MOST_VALUES = 60
_FEWEST_ROWS_FOR_A_GRAIN = 100
_NUMBERS = ("integer", "decimal", "float")
_CODES = ("text", "boolean", "integer")


class Link(NamedTuple):
    """Rows refer by `columns` to rows of `table`."""

    columns: tuple[str, ...]
    table: str
    ref_columns: tuple[str, ...]


class Dating(NamedTuple):
    column: str
    sql: str
    via: Link | None = None
    """Where the date is another table's, as an order line takes its order's."""


@dataclass
class Watch:
    reads: list[str] = field(default_factory=list)
    measures: list[str] = field(default_factory=list)
    listed: list[str] = field(default_factory=list)
    """Columns with few enough values for each to be counted."""
    grouped: list[str] = field(default_factory=list)
    """Those of `listed` where every value matters, and not only the `named`."""
    named: list[tuple[str, str]] = field(default_factory=list)
    """Each column and value that a condition names."""
    links: list[Link] = field(default_factory=list)
    key: list[str] = field(default_factory=list)
    identity: list[str] = field(default_factory=list)
    """Where there is no key, the columns in which a row loaded twice is the same."""
    dating: Dating | None = None
    is_lookup: bool = False
    """Only looked up, so how many rows it has is nothing to the answer."""
    rows: int = 0

    def joined(self, other: Watch) -> Watch:
        lists = ("reads", "measures", "listed", "grouped", "named", "links")
        both: dict[str, Any] = {n: [*dict.fromkeys(getattr(self, n) + getattr(other, n))] for n in lists}
        return dataclasses.replace(self, is_lookup=self.is_lookup and other.is_lookup, **both)

    @staticmethod
    def from_json(stored: dict[str, Any]) -> Watch:
        def link(parts: list[Any]) -> Link:
            return Link(tuple(parts[0]), parts[1], tuple(parts[2]))

        watch = Watch(**stored)
        watch.named, watch.links = list(map(tuple, stored["named"])), list(map(link, stored["links"]))
        if dating := stored["dating"]:
            watch.dating = Dating(dating[0], dating[1], dating[2] and link(dating[2]))
        return watch


def reads_of(query: Query) -> dict[str, set[str]]:
    used = columns_used(query)
    return {table.name: {name for owner, name in used if owner == table.name} for table in query.tables}


def watches_of(query: Query, statement: Statement, profiles: Mapping[str, TableProfile]) -> dict[str, Watch]:
    uses, reads = _Uses(statement, profiles), reads_of(query)
    watches = {}
    for name, profile in profiles.items():
        read = [column for column in profile.columns if column.name in reads[name]]
        watches[name] = watch = Watch(
            [c.name for c in read], key=_grain(profile), rows=profile.row_count or 0
        )
        watch.links = uses.links[name]
        watch.measures = [c.name for c in read if uses.is_measure(name, c)]
        watch.named = [(c.name, value) for c in read for value in sorted(uses.named[name, c.name])]
        few = [c.name for c in read if c.kind in _CODES and 0 < (c.distinct_count or 0) <= _MOST_VALUES]
        watch.grouped = [column for column in few if (name, column) in uses.grouped]
        watch.listed = [column for column in few if column in watch.grouped or uses.named[name, column]]
        if not watch.key:
            watch.identity = [column.name for column in profile.columns if not is_bookkeeping(column)]
        asked = [column for column in read if (name, column.name) in uses.dates]
        watch.is_lookup = name in uses.looked_up and not (watch.measures or asked)
        usual = [] if watch.is_lookup else [profile.column(profile.time_column or "")]
        watch.dating = _dating([*asked, *usual], query.dialect)
        if name in uses.looked_up and not asked:
            watch.dating = None
    for watch in watches.values():
        _date_by_parent(watch, watches, uses)
    return watches


def _date_by_parent(watch: Watch, watches: Mapping[str, Watch], uses: _Uses) -> None:
    for link in watch.links:
        parent = watches[link.table].dating
        if not watch.dating and parent and not parent.via and (link.table, parent.column) in uses.dates:
            watch.dating = parent._replace(via=link)


def _dating(candidates: list[ColumnProfile | None], dialect: Dialect) -> Dating | None:
    """A time of editing or loading moves rows from day to day, so it dates no history."""
    column = next((c for c in candidates if c and is_time(c) and not is_bookkeeping(c)), None)
    return Dating(column.name, f"CAST({as_time(column, dialect, quote)} AS DATE)") if column else None


def _grain(profile: TableProfile) -> list[str]:
    """Amounts, moments and the rows of a short table can be unique by chance."""
    key = profile.keys[0] if profile.keys else []
    columns = [column for column in profile.columns if column.name in key]
    is_long = (profile.row_count or 0) >= _FEWEST_ROWS_FOR_A_GRAIN
    is_meant = all(
        c.role == "key" or (is_long and (c.role == "category" or c.kind == "date")) for c in columns
    )
    return key if is_meant else []


class _Uses:
    """How a statement uses its tables' columns, each named by its table and itself."""

    def __init__(self, statement: Statement, profiles: Mapping[str, TableProfile]) -> None:
        self.added: set[tuple[str, str]] = set()
        self.grouped: set[tuple[str, str]] = set()
        self.dates: set[tuple[str, str]] = set()
        self.named: dict[tuple[str, str], set[str]] = defaultdict(set)
        self.links: dict[str, list[Link]] = defaultdict(list)
        for block in statement.blocks:
            for call in block.find(exp.Sum, exp.Avg):
                inputs = value_columns(call.this)
                self.added |= {base.key for node in inputs for base in base_columns(block, node)}
            self.grouped |= {base.key for key in block.group_keys for base in base_columns(block, key)}
            self.dates |= {value.base.key for site, _ in date_constraints(block) for value, _ in site}
            for each in constraints(block.find(exp.EQ, exp.NEQ, exp.In)):
                texts = {o.name for o in each.operands if isinstance(o, exp.Literal)}
                texts |= {str(o.this).lower() for o in each.operands if isinstance(o, exp.Boolean)}
                if (base := base_column(block, each.value)) and base.column.kind in _CODES:
                    self.named[base.key] |= texts
        # A period that is filtered on counts before one that is only grouped by.
        self.dates = self.dates or {
            (table, name)
            for table, name in self.grouped
            if table in profiles and (column := profiles[table].column(name)) and is_time(column)
        }
        for table, link in dict.fromkeys(_links(statement, profiles)):
            self.links[table].append(link)
            if len(link.columns) == 1 and any(owner == link.table for owner, _ in self.grouped - self.dates):
                self.grouped.add((table, link.columns[0]))
        firsts = {b.sources[0].table.name for b in statement.blocks if b.sources and b.sources[0].table}
        self.looked_up = {link.table for links in self.links.values() for link in links} - firsts

    def is_measure(self, table: str, column: ColumnProfile) -> bool:
        return column.kind in _NUMBERS and (column.role == "measure" or (table, column.name) in self.added)


def _links(statement: Statement, profiles: Mapping[str, TableProfile]) -> Iterator[tuple[str, Link]]:
    """Each join between two tables, from the side that refers to the side whose key it names."""
    for block in statement.blocks:
        pairs: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
        for condition in block.all_conditions:
            if isinstance(condition, exp.EQ):
                sides = [base_column(block, side) for side in (condition.left, condition.right)]
                keys = sorted(side.key for side in sides if side and side.table.name in profiles)
                if len(keys) == 2 and keys[0] != keys[1]:
                    pairs[keys[0][0], keys[1][0]].append((keys[0][1], keys[1][1]))
        for tables, columns in pairs.items():
            ends = list(zip(tables, zip(*columns, strict=True), strict=True))
            keyed = [any(set(key) <= set(names) for key in profiles[t].keys) for t, names in ends]
            sizes = [profiles[table].row_count or 0 for table in tables]
            if (keyed[0], -sizes[0]) > (keyed[1], -sizes[1]):
                ends.reverse()
            yield ends[0][0], Link(ends[0][1], *ends[1])
