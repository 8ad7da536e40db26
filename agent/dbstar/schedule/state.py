"""What the scheduler must not forget: which slots have run, how each rule stands, and every alert."""

from __future__ import annotations

import datetime as dt
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from filelock import FileLock, Timeout

from dbstar.core.stores import Database
from dbstar.workspace import Workspace
from dbstar_profiling.cache import digest

_CREATE = (
    """CREATE TABLE slots (
        name TEXT PRIMARY KEY,
        done TEXT,
        claimed TEXT,
        run_id TEXT,
        attempts INTEGER NOT NULL DEFAULT 0
    )""",
    "CREATE TABLE rules (name TEXT, rule TEXT, memory TEXT NOT NULL, PRIMARY KEY (name, rule))",
    """CREATE TABLE alerts (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        name TEXT NOT NULL,
        rule TEXT NOT NULL,
        payload TEXT NOT NULL,
        rounds INTEGER NOT NULL DEFAULT 0,
        retry_at TEXT NOT NULL DEFAULT '',
        error TEXT,
        sent_at TEXT
    )""",
    "CREATE INDEX unsent_alerts ON alerts (position) WHERE sent_at IS NULL",
)
MIGRATIONS = (_CREATE, ("CREATE INDEX alerts_by_name ON alerts (name, position)",))
_BY_NAME = ("slots", "rules", "alerts")


@dataclass
class Slots:
    done: dt.datetime | None = None
    claimed: dt.datetime | None = None
    """A slot that was begun and not finished, by the run `run_id`, after `attempts` tries."""
    run_id: str | None = None
    attempts: int = 0


@dataclass
class Alert:
    id: str
    name: str
    rule: str
    """The rule's key. Its webhook is looked up at each try, so no URL is ever stored."""
    payload: dict[str, Any]
    rounds: int = 0
    retry_at: str = ""
    error: str | None = None
    sent_at: str | None = None


@dataclass
class Outcome:
    """What one run does to its question's rules."""

    memories: Mapping[str, Any] = field(default_factory=dict)
    alerts: Sequence[Alert] = ()


class State:
    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.home / "schedule"
        self._folder.mkdir(mode=0o700, exist_ok=True)
        advice = "move it aside, and each latest slot will run again"
        self._transaction = Database(self._folder / "state.sqlite", MIGRATIONS, advice).transaction

    @contextmanager
    def lock(self, *key: str, wait: float = 0) -> Iterator[bool]:
        """Whether it was got. The system frees it when its holder dies, so there is no lease to wait out."""
        lock = FileLock(self._folder / f"{digest(*key)}.lock")
        try:
            lock.acquire(timeout=wait)
        except Timeout:
            yield False
            return
        try:
            yield True
        finally:
            lock.release()

    def slots(self, name: str | None = None) -> dict[str, Slots]:
        where, arguments = (" WHERE name = ?", [name]) if name else ("", [])
        with self._transaction() as database:
            rows = database.execute(
                f"SELECT name, done, claimed, run_id, attempts FROM slots{where}", arguments
            )
            return {row[0]: Slots(_moment(row[1]), _moment(row[2]), row[3], row[4]) for row in rows}

    def claim(self, name: str, slot: dt.datetime, run_id: str, attempts: int) -> None:
        with self._transaction() as database:
            database.execute(
                "INSERT INTO slots (name, claimed, run_id, attempts) VALUES (?1, ?2, ?3, ?4)"
                " ON CONFLICT (name) DO UPDATE SET claimed = ?2, run_id = ?3, attempts = ?4",
                (name, slot.isoformat(), run_id, attempts),
            )

    def record(self, name: str, outcome: Outcome, done: dt.datetime | None = None) -> None:
        """One transaction, so that a kill can't finish a slot yet lose its alerts, or the reverse."""
        with self._transaction() as database:
            database.executemany(
                "INSERT OR REPLACE INTO rules VALUES (?, ?, ?)",
                [(name, rule, json.dumps(memory)) for rule, memory in outcome.memories.items()],
            )
            database.executemany(
                "INSERT OR IGNORE INTO alerts (id, name, rule, payload) VALUES (?, ?, ?, ?)",
                [(alert.id, name, alert.rule, json.dumps(alert.payload)) for alert in outcome.alerts],
            )
            if done:
                database.execute(
                    "INSERT OR REPLACE INTO slots (name, done) VALUES (?, ?)", (name, done.isoformat())
                )

    def skip_to(self, name: str, moment: dt.datetime) -> None:
        """No slot up to the moment is owed."""
        with self._transaction() as database:
            (done,) = database.execute("SELECT max(done) FROM slots WHERE name = ?", (name,)).fetchone()
            latest = max(moment, _moment(done) or moment).isoformat()
            database.execute("INSERT OR REPLACE INTO slots (name, done) VALUES (?, ?)", (name, latest))

    def forget(self, name: str) -> None:
        with self._transaction() as database:
            for table in _BY_NAME:
                database.execute(f"DELETE FROM {table} WHERE name = ?", (name,))

    def rename(self, name: str, new_name: str) -> None:
        with self._transaction() as database:
            for table in _BY_NAME:
                database.execute(f"DELETE FROM {table} WHERE name = ?", (new_name,))
                database.execute(f"UPDATE {table} SET name = ? WHERE name = ?", (new_name, name))

    def memories(self, name: str) -> dict[str, Any]:
        with self._transaction() as database:
            rows = database.execute("SELECT rule, memory FROM rules WHERE name = ?", (name,))
            return {rule: json.loads(memory) for rule, memory in rows}

    def unsent(self) -> list[Alert]:
        return self._alerts("WHERE sent_at IS NULL ORDER BY position")

    def alerts_of(self, name: str) -> list[Alert]:
        return self._alerts("WHERE name = ? ORDER BY position", name)

    def _alerts(self, clause: str, *arguments: str) -> list[Alert]:
        with self._transaction() as database:
            rows = database.execute(
                f"SELECT id, name, rule, payload, rounds, retry_at, error, sent_at FROM alerts {clause}",
                arguments,
            )
            return [Alert(row[0], row[1], row[2], json.loads(row[3]), *row[4:]) for row in rows]

    def update(self, alert: Alert) -> None:
        with self._transaction() as database:
            database.execute(
                "UPDATE alerts SET rounds = ?, retry_at = ?, error = ?, sent_at = ? WHERE id = ?",
                (alert.rounds, alert.retry_at, alert.error, alert.sent_at, alert.id),
            )

    def forget_alerts(self, before: dt.datetime) -> None:
        """Sent or not: one that no webhook has taken in that long is no longer news."""
        with self._transaction() as database:
            database.execute(
                "DELETE FROM alerts WHERE json_extract(payload, '$.raised_at') < ?", (before.isoformat(),)
            )


def _moment(text: str | None) -> dt.datetime | None:
    return dt.datetime.fromisoformat(text) if text else None
