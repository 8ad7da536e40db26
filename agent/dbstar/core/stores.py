"""Stored formats. Each is its list of migrations, in order: an older file migrates, and a newer is refused.

A released migration is never edited. To change a format, append one.
"""

from __future__ import annotations

import copy
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dbstar.core.errors import DbstarError

Document = dict[str, Any]


def _known(found: Any, oldest: int, newest: int, name: object) -> int:
    if not isinstance(found, int | float) or found % 1 or found < oldest:
        raise DbstarError(
            f"{name} must have a whole number, without quotes, as its version, not {found!r:.30}."
        )
    if found > newest:
        raise DbstarError(f"{name} has format version {found}, which needs a newer dbstar; upgrade dbstar.")
    return int(found)


@dataclass(frozen=True)
class Format:
    """Of a JSON, YAML or TOML document. Reading migrates a copy; the file changes when it is next written."""

    migrations: Sequence[Callable[[Document], None]] = ()
    """The first changes a version 1 document, in place, into version 2."""
    key: str = "version"

    def stamped(self, document: Mapping[str, Any]) -> Document:
        return {self.key: len(self.migrations) + 1, **document}

    def read(self, stored: Mapping[str, Any], name: object) -> Document:
        """Today's form of `stored`, without its version, which is 1 if unstated. Errors call it `name`."""
        document = dict(stored)
        found = document.pop(self.key, None)
        version = _known(1 if found is None else found, 1, len(self.migrations) + 1, name)
        for migrate in self.migrations[version - 1 :]:
            document = copy.deepcopy(document)
            migrate(document)
        return document


class Database:
    """A private SQLite file. Its first migration creates it. Those due succeed together or not at all."""

    def __init__(self, path: Path, migrations: Sequence[Sequence[str]], advice: str) -> None:
        self._path, self._advice = path, advice
        # A failure is reported, with advice, on connecting.
        with suppress(OSError):
            path.touch(mode=0o600)
        with self.connect() as database:
            if self._version(database, len(migrations)) == len(migrations):
                return
        with self.transaction() as database:
            # Read again under the lock, since another process may have migrated it meanwhile.
            for migration in migrations[self._version(database, len(migrations)) :]:
                for statement in migration:
                    database.execute(statement)
            database.execute(f"PRAGMA user_version = {len(migrations)}")

    def _version(self, database: sqlite3.Connection, newest: int) -> int:
        return _known(database.execute("PRAGMA user_version").fetchone()[0], 0, newest, self._path)

    @contextmanager
    def connect(self) -> Iterator[sqlite3.Connection]:
        """Each statement commits by itself."""
        try:
            with closing(sqlite3.connect(self._path, timeout=60, isolation_level=None)) as database:
                database.execute("PRAGMA foreign_keys = ON")
                yield database
        except sqlite3.DatabaseError as error:
            is_full = getattr(error, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_WRITE")
            advice = "free some space on its disk" if is_full else self._advice
            raise DbstarError(f"{self._path} can't be used ({error}); {advice}.") from None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self.connect() as database:
            database.execute("BEGIN IMMEDIATE")
            yield database
            database.execute("COMMIT")
