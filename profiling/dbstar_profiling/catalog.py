"""What a warehouse holds, and the small protocol through which the library reaches it."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from dbstar_profiling.engines import ENGINES
from dbstar_profiling.engines import Dialect as Dialect

Kind = Literal["integer", "decimal", "float", "boolean", "date", "timestamp", "time", "text", "json", "other"]

_KINDS: tuple[tuple[Kind, re.Pattern[str]], ...] = (
    ("other", re.compile(r".*\]$|(STRUCT|MAP|UNION|VECTOR|INTERVAL)\b")),
    ("integer", re.compile(r"U?(TINY|SMALL|BIG|HUGE|BYTE)?INT(EGER)?$|(NUMBER|DECIMAL)\(\d+, ?0\)$|NUMBER$")),
    ("decimal", re.compile(r"NUMBER|DECIMAL|NUMERIC")),
    ("float", re.compile(r"FLOAT|DOUBLE|REAL")),
    ("boolean", re.compile(r"BOOL")),
    ("timestamp", re.compile(r"TIMESTAMP|DATETIME")),
    ("date", re.compile(r"DATE$")),
    ("time", re.compile(r"TIME")),
    ("text", re.compile(r"VARCHAR|TEXT|STRING|CHAR|ENUM|UUID")),
    ("json", re.compile(r"JSON|VARIANT|OBJECT|ARRAY")),
)


def kind_of(type_name: str) -> Kind:
    """Group an engine's type name by what can be computed on it."""
    upper = type_name.upper()
    return next((kind for kind, pattern in _KINDS if pattern.match(upper)), "other")


def quote(name: str) -> str:
    """Quote an identifier, keeping its case; the same in both dialects."""
    return '"' + name.replace('"', '""') + '"'


def name_parts(dotted: str) -> list[str]:
    """The parts of a dotted name, without their quotes."""
    parts = re.findall(r'"((?:[^"]|"")*)"|([^."]+)', dotted)
    return [quoted.replace('""', '"') or plain for quoted, plain in parts]


def text_literal(value: str, dialect: Dialect) -> str:
    """Write text as a SQL string. Snowflake also treats the backslash as an escape."""
    if ENGINES[dialect].backslash_escapes:
        value = value.replace("\\", "\\\\")
    return "'" + value.replace("'", "''") + "'"


class Column(NamedTuple):
    name: str
    type: str
    comment: str = ""

    @property
    def kind(self) -> Kind:
        return kind_of(self.type)


@dataclass
class Doubt:
    """A second way to read a file. With neither `rows` nor `values`, only the columns in doubt are known."""

    note: str
    columns: list[str] = field(default_factory=list)
    """Empty if it bears on every query, as a row too many does on a count."""
    rows: dict[str, str] = field(default_factory=dict)
    """The rows that may not be data: a SQL condition for each, with the row's label."""
    values: dict[str, str] = field(default_factory=dict)
    """By column, SQL for what it would hold instead."""
    spoils: Literal["", "order", "filters"] = ""
    """What the columns can't be trusted for, whichever rows are read."""


@dataclass
class SourceFile:
    path: Path
    title: str
    """The table's name before namesakes in other folders are told apart."""
    empty_columns: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)


@dataclass(eq=False)
class Member:
    table: Table
    label: str
    """What the family's `column` holds in this member's rows."""
    columns: dict[str, Column] = field(default_factory=dict)
    """By the family's name for each column, the member's own."""
    constants: dict[str, str] = field(default_factory=dict)
    """SQL for the columns that come from the member's name."""

    def has(self, column: str) -> bool:
        return column in self.columns or column in self.constants


@dataclass(eq=False)
class Family:
    members: list[Member]
    """Oldest first."""
    column: str
    """The added column that names each row's member."""
    left_out: list[str] = field(default_factory=list)
    """Named like members, but unreadable or of another shape."""

    @cached_property
    def by_table(self) -> dict[str, Member]:
        return {member.table.name: member for member in self.members}

    @property
    def summary(self) -> str:
        """Quotes no value but the members' names."""
        first, last = self.members[0], self.members[-1]
        kind = "files" if first.table.file else "tables"
        span = f"{first.label} {'and' if len(self.members) == 2 else 'to'} {last.label}"
        return f"{len(self.members):,} {kind} read as one, {span}; {quote(self.column)} names each row's own."


@dataclass(eq=False)
class Table:
    parts: tuple[str, str, str]
    """Database, schema and table, spelt exactly as stored."""
    columns: list[Column]
    is_view: bool = False
    row_count: int | None = None
    """From metadata, so possibly an estimate."""
    bytes: int | None = None
    comment: str = ""
    notes: list[str] = field(default_factory=list)
    """What was set aside or converted when the table was read from a file."""
    name: str = ""
    """Dotted, and as qualified as needed to be unique. Set by the catalog; the key everywhere else."""
    reference: tuple[str, ...] = ()
    """The fewest trailing parts by which the engine itself finds the table. Set by the catalog."""

    file: SourceFile | None = field(default=None, repr=False)
    family: Family | None = field(default=None, repr=False)
    """Set if no such table is stored, and reading it reads these members."""

    @property
    def stored(self) -> list[Table]:
        """The tables that hold its rows."""
        return [member.table for member in self.family.members] if self.family else [self]

    @property
    def sql(self) -> str:
        return ".".join(map(quote, self.reference or self.parts))

    def column(self, name: str) -> Column | None:
        """Find a column by its exact name, or else by the one name that differs only in case."""
        alike = [column for column in self.columns if column.name.lower() == name.lower()]
        exact = [column for column in alike if column.name == name]
        return exact[0] if exact else alike[0] if len(alike) == 1 else None


@dataclass(frozen=True)
class ForeignKey:
    table: str
    columns: tuple[str, ...]
    ref_table: str
    ref_columns: tuple[str, ...]


@dataclass
class DeclaredKeys:
    """Constraints as declared, by `Table.name`. Snowflake doesn't enforce them, so they prove nothing."""

    unique: dict[str, list[tuple[str, ...]]] = field(default_factory=dict)
    foreign: list[ForeignKey] = field(default_factory=list)


class Catalog:
    """The permitted tables, found by any trailing part of their names."""

    def __init__(
        self,
        tables: Iterable[Table],
        dialect: Dialect,
        default_database: str | None = None,
        default_schema: str | None = None,
    ) -> None:
        self.dialect = dialect
        self.default_database = default_database
        self.default_schema = default_schema
        self.tables = sorted(tables, key=lambda table: table.parts)
        self._by_last_part: dict[str, list[Table]] = defaultdict(list)
        suffixes = Counter(table.parts[-size:] for table in self.tables for size in (1, 2, 3))
        for table in self.tables:
            self._by_last_part[table.parts[-1].lower()].append(table)
            size = next((size for size in (1, 2) if suffixes[table.parts[-size:]] == 1), 3)
            table.name = ".".join(quote(part) if "." in part else part for part in table.parts[-size:])
            table.reference = self._reference(table)
        self._by_name = {table.name: table for table in self.tables}
        self.families = [table for table in self.tables if table.family]
        self._family_of = {part.name: table for table in self.families for part in table.stored}

    def _reference(self, table: Table) -> tuple[str, ...]:
        # A Snowflake worksheet has its own current schema, so pasted SQL must name everything.
        if not ENGINES[self.dialect].is_local or table.parts[0] != self.default_database:
            return table.parts
        if table.parts[1] == self.default_schema:
            return table.parts[2:]
        # DuckDB can't tell a schema from a database of the same name.
        return table.parts if table.parts[1].lower() == table.parts[0].lower() else table.parts[1:]

    def __iter__(self) -> Iterator[Table]:
        return iter(self.tables)

    def __len__(self) -> int:
        return len(self.tables)

    def __getitem__(self, name: str) -> Table:
        return self._by_name[name]

    def __contains__(self, name: object) -> bool:
        return name in self._by_name

    def family_of(self, name: str) -> Table | None:
        """The table that reads this one together with its fellow members."""
        return self._family_of.get(name)

    def column_paths(self, table: Table, column: str) -> Iterator[tuple[str, ...]]:
        """Every full name under which a column's values can be read, since a rule on one must bind all."""
        yield (*table.parts, column)
        for member in table.family.members if table.family else ():
            if column in member.columns:
                yield (*member.table.parts, member.columns[column].name)
        if (whole := self.family_of(table.name)) and whole.family:
            member = whole.family.by_table[table.name]
            yield from ((*whole.parts, name) for name, own in member.columns.items() if own.name == column)

    def matching(self, parts: Sequence[str]) -> list[Table]:
        """Tables whose names end in `parts`, whatever the case; exact spellings alone where there are any."""
        wanted = tuple(parts)
        alike = [
            table
            for table in self._by_last_part.get(wanted[-1].lower(), [])
            if [part.lower() for part in table.parts[-len(wanted) :]] == [part.lower() for part in wanted]
        ]
        return [table for table in alike if table.parts[-len(wanted) :] == wanted] or alike

    def get(self, name: str) -> Table | None:
        """Find a table by a loosely written dotted name, as people and models give them."""
        if name in self._by_name:
            return self._by_name[name]
        found = self.matching([part.strip('"') for part in name.split(".")])
        return found[0] if len(found) == 1 else None


class QueryError(Exception):
    """The engine rejected or failed one statement. Any other exception from a connection ends the work."""


class Connection(Protocol):
    """Safe to call from several threads. Workers must run in a copy of the caller's `contextvars`
    context, since that is how a query is charged to, and cancelled with, the run that asked for it."""

    @property
    def dialect(self) -> Dialect: ...

    @property
    def cache_key(self) -> str:
        """Names whose view of which data this is: account, user and role, or the local paths."""

    def catalog(self) -> Catalog: ...

    def catalog_version(self) -> str | None:
        """A cheap token that changes whenever the catalog may have; None if only reading it can tell."""

    def declared_keys(self, tables: Sequence[Table]) -> DeclaredKeys: ...

    def versions(self, tables: Sequence[Table]) -> dict[str, str | None]:
        """By table name, a current token that changes with the rows, without a scan. None for a view."""

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        """Run SQL that the library built itself."""
