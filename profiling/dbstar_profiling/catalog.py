"""What a warehouse holds, and the small protocol through which the library reaches it."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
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
