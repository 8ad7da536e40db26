"""Reads the catalog in bulk from each database's INFORMATION_SCHEMA, narrowing when Snowflake says to."""

from __future__ import annotations

import fnmatch
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from functools import partial

from dbstar.core.background import in_background
from dbstar.core.errors import DbstarError
from dbstar.core.settings import Access
from dbstar.warehouse.snowflake.session import Record, Session
from dbstar.warehouse.snowflake.show import dotted, is_too_much, literal, show_all, stored_name
from dbstar_profiling.catalog import Column, QueryError, Table, quote

_FIELDS = {
    "TABLES": "table_type, row_count, bytes, created, last_altered, is_hybrid, comment",
    "COLUMNS": "column_name, ordinal_position, data_type, numeric_precision, numeric_scale, comment",
}
_SEMANTIC_VIEWS = "SHOW SEMANTIC VIEWS IN DATABASE {}"
_NAMES_PER_QUERY = 1000
# Snowflake's own databases and those of its apps are read only when named.
_SYSTEM_DATABASES = ("SNOWFLAKE", "SNOWFLAKE_SAMPLE_DATA", "SNOWFLAKE_LEARNING_DB")
_SYSTEM_KINDS = ("APPLICATION", "APPLICATION PACKAGE", "PERSONAL DATABASE")


class Listing:
    """One reading of the metadata. What can't be read is named in `problems`, and the rest is kept."""

    def __init__(self, session: Session, access: Access) -> None:
        self._session = session
        self._access = access
        self.problems: list[str] = []
        self.listed_versions: dict[tuple[str, str, str], str | None] = {}
        """The version of each table as `read` found it."""
        self.semantic_views: dict[tuple[str, str, str], str] = {}
        self.shared: set[str] = set()
        """The databases that come from another account's share."""
        self._answered: list[str] = []
        self._optional: dict[str, list[Record]] = {}
        self._refused: set[str] = set()
        self._ahead: dict[str, Future[list[Record]]] = {}

    def read(self, project_databases: Sequence[str], earlier: Listing | None) -> list[Table]:
        """Each statement depends on the one before, but can nearly always be foreseen. Those that the
        `earlier` reading sent, or that the settings suggest, go out at once, and so take one round trip."""
        self._refused = earlier._refused if earlier else set()
        for sql in dict.fromkeys(earlier._answered if earlier else self._foreseen(project_databases)):
            self._ahead[sql] = in_background(partial(self._session.records, sql))
        try:
            databases = self.databases(project_databases)
            for database in databases:
                for view in self.optional(_SEMANTIC_VIEWS.format(quote(database))):
                    if self._access.permits(parts := (database, view["schema_name"], view["name"])):
                        self.semantic_views[parts] = repr(view)
            return [table for name in databases for table in self.tables(name)]
        finally:
            wait(self._ahead.values())

    def optional(self, sql: str) -> list[Record]:
        """A listing that one can do without: empty if it is refused, and then not asked for again."""
        if sql not in self._optional and sql not in self._refused:
            try:
                self._optional[sql] = self._records(sql)
            except QueryError:
                self._refused.add(sql)
        return self._optional.get(sql, [])

    def _wanted(self, project_databases: Sequence[str]) -> list[str]:
        access, own = self._access, self._session.database
        included = [pattern.split(".")[0] for pattern in access.include if pattern.count(".") == 2]
        return access.databases or [*filter(None, [own]), *project_databases, *included]

    def _foreseen(self, project_databases: Sequence[str]) -> list[str]:
        # Patterns may rule out schemas, whose columns aren't asked for until the tables have shown which.
        views = ["TABLES"] if self._access.include or self._access.exclude else list(_FIELDS)
        names = {stored_name(name) for name in self._wanted(project_databases) if not set(name) & set("*?[")}
        names = {name for name in names if may_hold(self._access, name)}
        listings = [_statement(view, name, _outside([])) for name in sorted(names) for view in views]
        return listings + [_SEMANTIC_VIEWS.format(quote(name)) for name in sorted(names)]

    def _records(self, sql: str) -> list[Record]:
        records = self._ahead[sql].result() if sql in self._ahead else self._session.records(sql)
        self._answered.append(sql)
        return records

    def databases(self, project_databases: Sequence[str] = ()) -> list[str]:
        """Those in `access.databases`, else those that the connection, the project and `access.include`
        name, else all of the account's own that the role can see."""
        try:
            listed = show_all(self._session, "SHOW DATABASES")
        except QueryError as error:
            raise DbstarError(f"Snowflake's databases can't be listed: {error}") from None
        names = [record["name"] for record in listed]
        self.shared = {r["name"] for r in listed if r.get("kind") == "IMPORTED DATABASE" or r.get("origin")}
        ordinary = [
            record["name"]
            for record in listed
            if record["name"] not in _SYSTEM_DATABASES and record.get("kind") not in _SYSTEM_KINDS
        ]
        wanted = self._wanted(project_databases)
        chosen = set() if wanted else set(ordinary)
        for name in dict.fromkeys(wanted):
            found = _spellings(name, names) or _matching(name, ordinary)
            chosen.update(found)
            if not found:
                self.problems.append(f"The database {name} doesn't exist, or the role can't use it.")
        if not chosen:
            raise DbstarError(
                f"The role {self._session.role} can see no database"
                + (f" named {' or '.join(dict.fromkeys(wanted))}" if wanted else "")
                + "; check the connection's database, access.databases and the role's grants."
            )
        return sorted(name for name in chosen if may_hold(self._access, name))

    def tables(self, database: str) -> list[Table]:
        try:
            objects = self._read_database("TABLES", database, [], lambda: self._schemas(database), None)
            names: dict[str, list[str]] = defaultdict(list)
            for record in objects:
                names[record["table_schema"]].append(record["table_name"])
            unwanted = [schema for schema in names if not may_hold(self._access, database, schema)]
            fields = self._read_database("COLUMNS", database, unwanted, lambda: names, names)
        except QueryError as error:
            self.problems.append(f"The database {database} can't be listed: {error}")
            return []
        self.listed_versions |= _versions(database, objects)
        facts = {_parts(database, record): record for record in objects}
        columns: dict[tuple[str, str, str], dict[str, Column]] = defaultdict(dict)
        for record in sorted(fields, key=lambda record: record["ordinal_position"]):
            name = record["column_name"]
            columns[_parts(database, record)][name] = Column(name, _type(record), record["comment"] or "")
        for parts in facts.keys() - columns.keys():
            if self._access.permits(parts):
                self.problems.append(f"Snowflake lists no columns for {'.'.join(parts)}, so it is left out.")
        return [
            _table(parts, list(found.values()), facts.get(parts, {}))
            for parts, found in columns.items()
            if self._access.permits(parts)
        ]

    def versions(self, tables: Sequence[Table]) -> dict[str, str | None]:
        """A token for each table whose metadata moves whenever its rows do."""
        groups: dict[tuple[str, str], list[str]] = defaultdict(list)
        for table in tables:
            if not table.is_view:
                groups[table.parts[:2]].append(table.parts[2])
        tokens: dict[tuple[str, str, str], str | None] = {}
        for (database, schema), names in groups.items():
            try:
                tokens |= _versions(database, self._read_names("TABLES", database, schema, names))
            except QueryError:
                continue
        return {table.name: tokens.get(table.parts) for table in tables}

    def _read_database(
        self,
        view: str,
        database: str,
        unwanted: Sequence[str],
        schemas: Callable[[], Iterable[str]],
        names: dict[str, list[str]] | None,
    ) -> list[Record]:
        try:
            return self._select(view, database, _outside(unwanted))
        except QueryError as error:
            if not is_too_much(error):
                raise
        records = []
        for schema in schemas():
            if schema != "INFORMATION_SCHEMA" and may_hold(self._access, database, schema):
                try:
                    records += self._read_schema(view, database, schema, names[schema] if names else None)
                except QueryError as error:
                    self.problems.append(f"The schema {database}.{schema} can't be listed: {error}")
        return records

    def _read_schema(self, view: str, database: str, schema: str, names: list[str] | None) -> list[Record]:
        try:
            return self._select(view, database, f"table_schema = {literal(schema)}")
        except QueryError as error:
            if not is_too_much(error):
                raise
        if names is None:
            listed = show_all(self._session, f"SHOW OBJECTS IN SCHEMA {dotted(database, schema)}")
            names = [record["name"] for record in listed]
        permitted = [name for name in names if self._access.permits((database, schema, name))]
        return self._read_names(view, database, schema, permitted)

    def _read_names(
        self, view: str, database: str, schema: str, names: Sequence[str], size: int = _NAMES_PER_QUERY
    ) -> list[Record]:
        records = []
        for start in range(0, len(names), size):
            batch = names[start : start + size]
            try:
                where = f"table_schema = {literal(schema)} AND table_name IN {_list(batch)}"
                records += self._select(view, database, where)
            except QueryError as error:
                if not is_too_much(error) or len(batch) == 1:
                    raise
                rest = names[start:]
                return records + self._read_names(view, database, schema, rest, (len(batch) + 1) // 2)
        return records

    def _select(self, view: str, database: str, where: str) -> list[Record]:
        return self._records(_statement(view, database, where))

    def _schemas(self, database: str) -> list[str]:
        listed = show_all(self._session, f"SHOW SCHEMAS IN DATABASE {quote(database)}")
        return [record["name"] for record in listed]


def may_hold(access: Access, database: str, schema: str | None = None) -> bool:
    """False only where the patterns rule out every table of the database or schema."""

    def pieces(pattern: str) -> list[str]:
        return ["*", "*", *pattern.split(".")][-3:]

    def reaches(pattern: str) -> bool:
        in_database, in_schema, _ = pieces(pattern)
        return bool(_matching(in_database, [database]) and (not schema or _matching(in_schema, [schema])))

    def covers(pattern: str) -> bool:
        _, in_schema, in_table = pieces(pattern)
        return reaches(pattern) and in_table == "*" and bool(schema or in_schema == "*")

    include, exclude = access.include, access.exclude
    return (not include or any(map(reaches, include))) and not any(map(covers, exclude))


def _statement(view: str, database: str, where: str) -> str:
    return (
        f"SELECT table_schema, table_name, {_FIELDS[view]} "
        f"FROM {quote(database)}.INFORMATION_SCHEMA.{view} WHERE {where}"
    )


def _outside(schemas: Sequence[str]) -> str:
    return f"table_schema NOT IN {_list(['INFORMATION_SCHEMA', *sorted(schemas)])}"


def _spellings(name: str, names: Sequence[str]) -> list[str]:
    """Resolve a name as Snowflake would, then as written."""
    return [found for found in (stored_name(name), name) if found in names][:1]


def _matching(pattern: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if fnmatch.fnmatchcase(name.lower(), pattern.lower())]


def _list(names: Iterable[str]) -> str:
    return f"({', '.join(map(literal, names))})"


def _parts(database: str, record: Record) -> tuple[str, str, str]:
    return database, record["table_schema"], record["table_name"]


def _type(record: Record) -> str:
    if record["data_type"] == "NUMBER" and record["numeric_precision"] is not None:
        return f"NUMBER({int(record['numeric_precision'])},{int(record['numeric_scale'] or 0)})"
    return str(record["data_type"])


def _table(parts: tuple[str, str, str], columns: list[Column], facts: Record) -> Table:
    # An object that TABLES doesn't describe counts as a view, the kind of which least is assumed.
    is_view = "VIEW" in (facts.get("table_type") or "VIEW")
    rows, size = (None if facts.get(key) is None else int(facts[key]) for key in ("row_count", "bytes"))
    return Table(parts, columns, is_view, rows, size, facts.get("comment") or "")


def _versions(database: str, records: Iterable[Record]) -> dict[tuple[str, str, str], str | None]:
    tokens: dict[tuple[str, str, str], str | None] = {}
    for record in records:
        parts = _parts(database, record)
        # Two entries mean that a temporary table hides a permanent one.
        tokens[parts] = None if parts in tokens else _version(record)
    return tokens


def _version(record: Record) -> str | None:
    # The rows of external, event and hybrid tables change while their metadata stands still.
    if record["table_type"] != "BASE TABLE" or record["is_hybrid"] == "YES" or not record["last_altered"]:
        return None
    return "/".join(str(record[key]) for key in ("created", "last_altered", "row_count", "bytes"))
