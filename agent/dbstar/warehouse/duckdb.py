"""DuckDB over database files and data files, all read-only."""

from __future__ import annotations

import glob
import hashlib
import itertools
import re
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb

from dbstar.core.background import in_background
from dbstar.core.errors import DbstarError, LimitExceeded
from dbstar.core.meter import current_meter
from dbstar.core.settings import Access, Limits
from dbstar.warehouse.base import Result, Warehouse
from dbstar.warehouse.duckdb_memory import MemoryWatch, over_limit, refuse_huge_values
from dbstar.warehouse.families import permitted, written_out
from dbstar.warehouse.size import rows_within
from dbstar_profiling.catalog import (
    Catalog,
    Column,
    DeclaredKeys,
    ForeignKey,
    QueryError,
    Table,
    quote,
    text_literal,
)
from dbstar_profiling.families import FamilyOptions, union_sql, versions_of
from dbstar_profiling.files import FileOptions, LoadedFiles, load_files
from dbstar_profiling.metadata import Document

_FILES_DATABASE = "memory"
_OWN_OBJECTS = "NOT internal AND database_name NOT IN ('system', 'temp')"
# The first argument of a reader function, or a quoted path in place of a table.
_FILES_IN_VIEW = re.compile(
    r"""(?:\bread_\w+|\bparquet_scan)\((?:(?:main\.)?list_value\(|ARRAY\[|\[)?((?:'(?:[^']|'')+'(?:, )?)+)"""
    r"""|\b(?:FROM|JOIN) ("[^"]+\.\w+"|'[^']+\.\w+')""",
    re.IGNORECASE,
)


@dataclass
class _Sources:
    files: LoadedFiles
    databases: dict[str, Path]
    database_versions: dict[str, str]
    version: str
    stamps: dict[Path, object]


class DuckDBWarehouse(Warehouse):
    def __init__(
        self,
        paths: Sequence[str | Path],
        cache_dir: Path,
        *,
        access: Access | None = None,
        limits: Limits | None = None,
        file_options: FileOptions | None = None,
        family_options: FamilyOptions | None = None,
        timezone: str = "UTC",
        base_dir: Path | None = None,
    ) -> None:
        """`base_dir` is where the relative file paths inside a database's views start from."""
        self.dialect = "duckdb"
        self._paths = [Path(path).absolute() for path in paths]
        self._cache_dir = Path(cache_dir)
        self._access = access or Access()
        self._limits = limits or Limits()
        self._file_options = file_options
        self._family_options = family_options
        self._timezone = timezone
        self._base_dir = base_dir or Path.cwd()
        self.cache_key = "duckdb:" + _digest(*sorted(map(str, self._paths)), timezone)
        self._lock = threading.Condition()
        self._open_cursors = 0
        self._holds_locks = False
        self._known_sources: _Sources | None = None
        self._connection: duckdb.DuckDBPyConnection | None = None
        self._connected_version: str | None = None
        self._catalog: tuple[str, Catalog] | None = None
        self._unreadable: dict[str, str] = {}
        self._has_family_views = False
        for path in self._paths:
            if not path.exists():
                raise DbstarError(f"There is no file or folder at {path}; check the path.")

    def query(self, sql: str, max_rows: int) -> Result:
        meter = current_meter()
        seconds = meter.charge()
        with self._cursor() as cursor:
            sql = self._with_families(sql, cursor)
            # DuckDB doesn't always notice Ctrl-C, so the query runs aside while this thread watches it.
            running = in_background(lambda: _run(cursor, sql, max_rows, self._limits))
            deadline, memory = time.monotonic() + seconds, MemoryWatch(self._limits)
            try:
                while wait([running], timeout=0.05).not_done:
                    meter.cancellation.check()
                    memory.check()
                    if time.monotonic() > deadline:
                        raise LimitExceeded(
                            f"The query was stopped after {seconds:.3g} seconds (limits.query_seconds)."
                        )
            finally:
                while not running.done():
                    cursor.interrupt()
                    wait([running], timeout=0.05)
        return running.result()

    def _with_families(self, sql: str, cursor: duckdb.DuckDBPyConnection) -> str:
        """Families of files are views, like their members. A read-only database can't be given any."""
        with self._lock:
            if self._catalog is None or not self._catalog[1].families:
                return sql
            # While a cursor is open, the connection stays that of the sources as they were.
            is_current = self._connected_version == self._sources().version
            catalog = self.catalog() if is_current else self._catalog[1]
            for table in [] if self._has_family_views else catalog.families:
                if table.stored[0].file:
                    rows = union_sql(table, lambda member: ".".join(map(quote, member.parts)))
                    cursor.execute(f"CREATE VIEW {'.'.join(map(quote, table.parts))} AS {rows}")
            self._has_family_views = True
        return written_out(sql, catalog)

    def catalog(self) -> Catalog:
        with self._lock:
            sources = self._sources()
            if self._catalog is None or self._catalog[0] != sources.version:
                unread = [Table((_FILES_DATABASE, "main", f.title), [], file=f) for f in sources.files.unread]
                tables = permitted(self._read_tables(), "duckdb", self._access, self._family_options, unread)
                self._catalog = (sources.version, Catalog(tables, "duckdb", self._default_database(), "main"))
            return self._catalog[1]

    def catalog_version(self) -> str:
        return self._sources().version

    def declared_keys(self, tables: Sequence[Table]) -> DeclaredKeys:
        keys = DeclaredKeys()
        if not self._sources().databases:
            return keys
        wanted, catalog = {table.parts: table for table in tables}, self.catalog()
        with self._cursor() as cursor:
            constraints = cursor.execute(
                "SELECT database_name, schema_name, table_name, constraint_column_names, referenced_table,"
                " referenced_column_names FROM duckdb_constraints()"
                " WHERE constraint_type IN ('PRIMARY KEY', 'UNIQUE', 'FOREIGN KEY')"
                " ORDER BY constraint_type, table_name, constraint_index"
            ).fetchall()
        for database, schema, name, columns, referenced, referenced_columns in constraints:
            if (table := wanted.get((database, schema, name))) is None:
                continue
            if referenced is None:
                keys.unique.setdefault(table.name, []).append(tuple(columns))
                continue
            for parent in catalog.matching((database, schema, referenced)):
                keys.foreign.append(
                    ForeignKey(table.name, tuple(columns), parent.name, tuple(referenced_columns))
                )
        return keys

    def versions(self, tables: Sequence[Table]) -> dict[str, str | None]:
        return versions_of(tables, self._stored_versions)

    def _stored_versions(self, tables: Sequence[Table]) -> dict[str, str | None]:
        sources = self._sources()
        of_file = {table.name: table.version for table in sources.files.tables}
        return {
            table.name: None
            if table.is_view
            else sources.database_versions.get(table.parts[0]) or of_file.get(table.parts[2])
            for table in tables
        }

    def versions_now(self, tables: Sequence[Table]) -> dict[str, str | None]:
        # Only Parquet is read in place: an open database is locked, and other files are read from copies.
        if any(_stamp(path) != stamp for path, stamp in self._sources().stamps.items()):
            self.refresh()
        return self.versions(tables)

    def view_definitions(self, database: str) -> dict[tuple[str, str, str], str]:
        if database == _FILES_DATABASE:
            return {}
        with self._cursor() as cursor:
            listed = cursor.execute(
                "SELECT database_name, schema_name, view_name, sql FROM duckdb_views()"
                f" WHERE {_OWN_OBJECTS} AND lower(database_name) = lower(?)",
                [database],
            ).fetchall()
        return {(row[0], row[1], row[2]): row[3] for row in listed}

    def documents(self) -> list[Document]:
        return self._sources().files.documents

    def problems(self) -> list[str]:
        return [*self._sources().files.problems, *self._unreadable.values()]

    def refresh(self) -> None:
        with self._lock:
            self._known_sources = None

    def release(self) -> None:
        with self._lock:
            if self._holds_locks:
                self._disconnect()
            self._known_sources = None

    def close(self) -> None:
        with self._lock:
            self._disconnect()
            self._known_sources = None

    def _disconnect(self) -> None:
        # After Ctrl-C, other threads may still be leaving their queries.
        self._lock.wait_for(lambda: self._open_cursors == 0)
        if self._connection is not None:
            self._connection.close()
            self._connection = None
        self._holds_locks = self._has_family_views = False

    def _sources(self) -> _Sources:
        with self._lock:
            if self._known_sources is None:
                files = load_files(self._paths, self._cache_dir / "files", self._file_options)
                databases = _name_databases(files.databases)
                versions = {name: _database_version(path) for name, path in databases.items()}
                tokens = [f"{table.name}={table.version}" for table in files.tables]
                rules = repr((self._access, self._family_options, files.unread))
                version = _digest(*tokens, repr(versions), rules)
                stamps = {t.parquet: _stamp(t.parquet) for t in files.tables if t.parquet == t.source}
                self._known_sources = _Sources(files, databases, versions, version, stamps)
            return self._known_sources

    def _default_database(self) -> str:
        return next(iter(self._sources().databases), _FILES_DATABASE)

    @contextmanager
    def _cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with self._lock:
            # Waiting lets go of the lock, so the sources are read again afterwards.
            self._lock.wait_for(
                lambda: not self._open_cursors or self._connected_version == self._sources().version
            )
            sources = self._sources()
            if self._connection is None or self._connected_version != sources.version:
                self._disconnect()
                self._connection, self._connected_version = self._connect(sources), sources.version
                self._holds_locks = bool(sources.databases)
            cursor = self._connection.cursor()
            cursor.execute(f"USE {quote(self._default_database())}.main")
            self._open_cursors += 1
        try:
            with cursor:
                yield cursor
        finally:
            with self._lock:
                self._open_cursors -= 1
                self._lock.notify_all()

    def _connect(self, sources: _Sources) -> duckdb.DuckDBPyConnection:
        connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "allow_community_extensions": False,
                "python_enable_replacements": False,
                "temp_directory": str(self._cache_dir / "spill"),
                "memory_limit": f"{self._limits.memory}B",
                "max_temp_directory_size": f"{self._limits.spill}B",
            }
        )
        try:
            for name, path in sources.databases.items():
                _attach(connection, name, path)
            self._unreadable = {}
            for table in sources.files.tables:
                try:
                    connection.execute(f"CREATE VIEW {quote(table.name)} AS SELECT * FROM {table.scan}")
                except duckdb.Error as error:
                    self._unreadable[table.name] = f"{table.source}: {str(error).splitlines()[0]}"
            readable = [str(table.parquet) for table in sources.files.tables]
            readable += [glob.escape(path) for path in readable] + self._files_behind_views(connection)
            connection.execute(f"SET GLOBAL TimeZone = {_text(self._timezone)}")
            connection.execute(f"SET GLOBAL file_search_path = {_text(str(self._base_dir))}")
            connection.execute(f"SET allowed_paths = [{', '.join(map(_text, sorted(set(readable))))}]")
            connection.execute("SET enable_external_access = false; SET lock_configuration = true")
        except BaseException:
            connection.close()
            raise
        return connection

    def _files_behind_views(self, connection: duckdb.DuckDBPyConnection) -> list[str]:
        """Local files that a database's own views read, which would otherwise be locked out."""
        views = (
            f"SELECT sql FROM duckdb_views() WHERE {_OWN_OBJECTS} AND database_name <> '{_FILES_DATABASE}'"
        )
        paths = []
        for (definition,) in connection.execute(views).fetchall():
            for arguments, bare in _FILES_IN_VIEW.findall(definition):
                quoted = re.findall(r"'((?:[^']|'')+)'", arguments) or [bare[1:-1]]
                for pattern in (path.replace("''", "'") for path in quoted if "://" not in path):
                    absolute = str(self._base_dir / pattern)
                    paths += [pattern, absolute, *glob.glob(absolute, recursive=True)]
        return paths

    def _read_tables(self) -> list[Table]:
        columns: dict[tuple[str, str, str], list[Column]] = defaultdict(list)
        with self._cursor() as cursor:
            files = {table.name: table for table in self._sources().files.tables}
            # Columns come in their order already, and a sort would hold them all in memory at once.
            cursor.execute(
                "SELECT database_name, schema_name, table_name, column_name, data_type, coalesce(comment, '')"
                f" FROM duckdb_columns() WHERE {_OWN_OBJECTS} AND column_name IS NOT NULL"
            )
            while batch := cursor.fetchmany(2048):
                for row in batch:
                    columns[row[:3]].append(Column(row[3], sys.intern(row[4]), row[5]))
            listed = cursor.execute(
                "SELECT database_name, schema_name, table_name, false, estimated_size, comment"
                f" FROM duckdb_tables() WHERE {_OWN_OBJECTS} UNION ALL"
                " SELECT database_name, schema_name, view_name, true, NULL, comment"
                f" FROM duckdb_views() WHERE {_OWN_OBJECTS}"
            ).fetchall()
            tables = []
            for *names, is_view, row_count, comment in listed:
                parts = (names[0], names[1], names[2])
                table = Table(parts, columns[parts], is_view, row_count, comment=comment or "")
                if parts[0] == _FILES_DATABASE:
                    file = files[parts[2]]
                    table.is_view, table.notes, table.bytes = False, file.notes, file.parquet.stat().st_size
                    table.file = file.origin
                    # Parquet's footer holds the count, so this scans nothing.
                    count = f"SELECT count(*) FROM {'.'.join(map(quote, parts))}"
                    table.row_count = cursor.execute(count).fetchall()[0][0]
                tables.append(table)
        return tables


def _run(cursor: duckdb.DuckDBPyConnection, sql: str, max_rows: int, limits: Limits) -> Result:
    try:
        refuse_huge_values(cursor, sql, limits)
        cursor.execute(sql)
        columns = [column[0] for column in cursor.description]
        if max_rows == sys.maxsize:
            rows = cursor.fetchall()
        else:
            fetched = itertools.islice(iter(cursor.fetchone, None), max_rows + 1)
            rows = rows_within(fetched, limits.most_result_bytes)
    except duckdb.OutOfMemoryException as error:
        raise over_limit(limits, error) from None
    except duckdb.Error as error:
        raise QueryError(str(error).split("\n\nLINE ")[0].strip()) from None
    except (OverflowError, ValueError) as error:
        raise QueryError(f"A value in the result has no Python form; cast it to text ({error}).") from None
    return Result(columns, rows[:max_rows], truncated=len(rows) > max_rows)


def _attach(connection: duckdb.DuckDBPyConnection, name: str, path: Path) -> None:
    try:
        connection.execute(f"ATTACH {_text(str(path))} AS {quote(name)} (TYPE duckdb, READ_ONLY)")
    except duckdb.Error as error:
        if "lock" in str(error).lower().replace("block", ""):
            raise DbstarError(
                f"{path} is locked by another program that has it open for writing; close that and try again."
            ) from None
        raise DbstarError(
            f"{path} can't be opened as a DuckDB database: {str(error).splitlines()[0]}"
        ) from None


def _name_databases(paths: Sequence[Path]) -> dict[str, Path]:
    """Name each database as DuckDB does when it opens the file, since its views may use that name."""
    named: dict[str, Path] = {}
    for path in paths:
        name = path.name.lstrip(".").split(".")[0]
        while name.lower() in {_FILES_DATABASE, "main", "temp", "system", *map(str.lower, named)}:
            name += "_db"
        named[name] = path
    return named


def _stamp(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _database_version(path: Path) -> str:
    stats = [file.stat() for file in (path, path.with_name(path.name + ".wal")) if file.exists()]
    return _digest(*(f"{stat.st_ino}:{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}" for stat in stats))


def _digest(*texts: str) -> str:
    return hashlib.sha256("\n".join(texts).encode(errors="replace")).hexdigest()[:20]


def _text(value: str) -> str:
    return text_literal(value, "duckdb")
