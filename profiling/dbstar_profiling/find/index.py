"""The search index: one SQLite file, of which a question reads only the entries for its own words."""

from __future__ import annotations

import json
import sqlite3
from array import array
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from dbstar_profiling.atomic import replacing
from dbstar_profiling.find.families import named_members

FORMAT = 4


class Family(NamedTuple):
    members: list[str]
    schema: str
    layer: str
    centrality: float
    """From 0 to 1, by how many tables refer to this one."""
    name_terms: list[str]
    links: list[tuple[int, float]]
    wholes: dict[str, str]
    """For each member that is also read as part of one table, that table."""

    def offered(self, question: str) -> list[str]:
        """The tables to read for a question."""
        named = named_members(self.members, question)
        return list(dict.fromkeys(self.wholes.get(member, member) for member in named))


def posting(family: int, weight: float) -> int:
    """A family and how much a term counts in it, from 0.01 to 2.55, in one number that sorts by family."""
    return family << 8 | max(1, round(weight * 100))


class Postings:
    """The families that hold a term in one field."""

    def __init__(self, data: bytes) -> None:
        self._packed = array("I", data)

    def __len__(self) -> int:
        return len(self._packed)

    def __iter__(self) -> Iterator[tuple[int, float]]:
        return ((packed >> 8, (packed & 255) / 100) for packed in self._packed)

    def among(self, families: Collection[int]) -> list[tuple[int, float]]:
        """Takes time by the smaller of the two, so that a term in every table stays cheap."""
        if len(self) < 4 * len(families):
            found = [packed for packed in self._packed if packed >> 8 in families]
        else:
            nearest = ((n, bisect_left(self._packed, n << 8, hi=len(self) - 1)) for n in families)
            found = [self._packed[at] for number, at in nearest if self._packed[at] >> 8 == number]
        return [(packed >> 8, (packed & 255) / 100) for packed in found]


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
    def create(cls, path: Path, version: str, entries: Callable[[], Iterable[tuple[str, bytes]]]) -> Index:
        """Where the cache can't be written, the index is kept in memory."""
        with suppress(OSError, sqlite3.DatabaseError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft, closing(sqlite3.connect(draft)) as database:
                _fill(database, entries())
        if saved := cls.open(path, version):
            return saved
        database = sqlite3.connect(":memory:", check_same_thread=False)
        _fill(database, entries())
        return cls(database)

    def _read(self, key: str) -> bytes | None:
        row = self._database.execute("SELECT value FROM entries WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def vocabulary(self) -> str:
        return (self._read("vocabulary") or b"").decode()

    def postings(self, field: str, term: str) -> Postings | None:
        data = self._read(f"{field}:{term}")
        return Postings(data) if data else None

    def family(self, number: int) -> Family:
        return Family(*json.loads(self._read(f"family:{number}") or ""))

    def family_number(self, table: str) -> int | None:
        data = self._read(f"table:{table}")
        return int(data) if data else None

    def close(self) -> None:
        self._database.close()


def _fill(database: sqlite3.Connection, entries: Iterable[tuple[str, bytes]]) -> None:
    database.execute("PRAGMA journal_mode = OFF")
    with database:
        database.execute("CREATE TABLE entries (key TEXT PRIMARY KEY, value BLOB)")
        database.executemany("INSERT INTO entries VALUES (?, ?)", entries)
