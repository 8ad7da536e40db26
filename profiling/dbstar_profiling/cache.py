"""Profiles on disk: one SQLite file for each view of a warehouse, shared safely between processes."""

from __future__ import annotations

import dataclasses
import datetime as dt
import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

from dbstar_profiling.profile import ColumnProfile, Join, TableProfile
from dbstar_profiling.row_facts import BrokenKey, History, Redelivery

FORMAT_VERSION = 5

_RECORDS = {
    shape.__name__: shape for shape in (ColumnProfile, TableProfile, Join, History, Redelivery, BrokenKey)
}
_SCALARS: dict[str, Callable[[str], Any]] = {
    "Decimal": Decimal,
    "date": dt.date.fromisoformat,
    "datetime": dt.datetime.fromisoformat,
    "time": dt.time.fromisoformat,
}


class Cache:
    """A store of values by text key. Whatever can't be read is a miss, and a corrupt file starts afresh."""

    def __init__(self, folder: Path, cache_key: str) -> None:
        self._path = folder / f"profiles-v{FORMAT_VERSION}-{digest(cache_key)}.sqlite"

    def get(self, key: str) -> Any:
        return self.get_many([key]).get(key)

    def get_many(self, keys: Iterable[str]) -> dict[str, Any]:
        found = {}
        if self._path.exists():
            with self._recovering(), closing(sqlite3.connect(self._path, timeout=10)) as database:
                database.execute("BEGIN")
                for key in keys:
                    for (text,) in database.execute("SELECT value FROM entries WHERE key = ?", [key]):
                        with suppress(ValueError, TypeError, KeyError, ArithmeticError):
                            found[key] = json.loads(text, object_hook=_decode)
        return found

    def put(self, entries: Mapping[str, Any]) -> None:
        rows = [(key, json.dumps(value, default=_encode)) for key, value in entries.items()]
        with self._recovering():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=10)) as database, database:
                # A power cut may then corrupt the file, which costs only a rescan.
                database.execute("PRAGMA synchronous = OFF")
                database.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value TEXT)")
                database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)

    @contextmanager
    def _recovering(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError):
            pass  # Busy, read-only or full: the work goes on without the cache.
        except sqlite3.DatabaseError:
            with suppress(OSError):
                self._path.unlink()


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


def file_stamp(path: Path) -> list[int]:
    """The change time catches a rewrite that restores the size and the modification time."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _encode(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {"$": type(value).__name__, **vars(value)}
    for scalar in (dt.datetime, dt.date, dt.time, Decimal):
        if isinstance(value, scalar):
            return {"$": scalar.__name__, "text": str(value)}
    return str(value)


def _decode(fields: dict[str, Any]) -> Any:
    tag = fields.pop("$", None)
    if tag is None:
        return fields
    if tag in _SCALARS:
        return _SCALARS[tag](fields["text"])
    if "common_values" in fields:
        fields["common_values"] = list(map(tuple, fields["common_values"]))
    return _RECORDS[tag](**fields)
