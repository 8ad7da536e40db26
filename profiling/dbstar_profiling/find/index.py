"""The search index: one SQLite file, of which a question reads only the entries for its own words."""

from __future__ import annotations

import json
import sqlite3
from array import array
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from dbstar_profiling.find.storage import replacing

FORMAT = 1


class Family(NamedTuple):
    members: list[str]
    schema: str
    layer: str
    centrality: float
    """From 0 to 1, by how many tables refer to this one."""
    name_terms: list[str]
    links: list[tuple[int, float]]


class Postings(NamedTuple):
    """The families that hold a term in one field, in ascending order, and how much it counts in each."""

    families: array[int]
    weights: array[float]

    def to_bytes(self) -> bytes:
        return self.families.tobytes() + self.weights.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Postings:
        half = len(data) // 2
        return cls(array("I", data[:half]), array("f", data[half:]))


class Index:
    """Not thread-safe. A damaged file raises sqlite3.DatabaseError or ValueError when it is read."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.header: dict[str, Any] = json.loads(self._read("header") or "{}")

    @classmethod
    def open(cls, path: Path, version: str) -> Index | None:
        """The saved index, if there is one and it is of this version."""
        with suppress(sqlite3.DatabaseError, ValueError):
            # The file is only ever replaced whole, so it needs no locks.
            uri = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
            index = cls(sqlite3.connect(uri, uri=True, check_same_thread=False))
            if (index.header.get("format"), index.header.get("version")) == (FORMAT, version):
                return index
            index.close()
        return None

    @classmethod
    def create(cls, path: Path, entries: Iterable[tuple[str, bytes]]) -> Index:
        """Build in memory and save a copy, so that a cache that can't be written only costs time."""
        database = sqlite3.connect(":memory:", check_same_thread=False)
        with database:
            database.execute("CREATE TABLE entries (key TEXT PRIMARY KEY, value BLOB)")
            database.executemany("INSERT INTO entries VALUES (?, ?)", entries)
        with (
            suppress(OSError, sqlite3.DatabaseError),
            replacing(path) as draft,
            closing(sqlite3.connect(draft)) as copy,
        ):
            database.backup(copy)
        return cls(database)

    def _read(self, key: str) -> bytes | None:
        row = self._database.execute("SELECT value FROM entries WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def vocabulary(self) -> str:
        return (self._read("vocabulary") or b"").decode()

    def postings(self, field: str, term: str) -> Postings | None:
        data = self._read(f"{field}:{term}")
        return Postings.from_bytes(data) if data else None

    def family(self, number: int) -> Family:
        return Family(*json.loads(self._read(f"family:{number}") or ""))

    def family_number(self, table: str) -> int | None:
        data = self._read(f"table:{table}")
        return int(data) if data else None

    def close(self) -> None:
        self._database.close()
