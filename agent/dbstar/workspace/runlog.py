"""The SQLite log of every run: question, events, prompts, replies and answer."""

from __future__ import annotations

import dataclasses
import datetime as dt
import json
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from dbstar.answer import Answer, Citation, Step, Usage
from dbstar.answer.method import ChartPoint, MethodResult
from dbstar.core.errors import DbstarError
from dbstar.core.events import Event
from dbstar.core.findings import Check, Finding
from dbstar.core.jsonable import encodable, to_jsonable
from dbstar.core.stores import Database

_CREATE = (
    """CREATE TABLE runs (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        run_id TEXT NOT NULL UNIQUE,
        started_at TEXT NOT NULL,
        question TEXT NOT NULL,
        status TEXT NOT NULL,
        answered_by TEXT,
        saved_name TEXT,
        basis TEXT NOT NULL DEFAULT '',
        text TEXT NOT NULL DEFAULT '',
        answer TEXT
    )""",
    "CREATE INDEX runs_by_saved_name ON runs (saved_name, position)",
    """CREATE TABLE events (
        run_id TEXT NOT NULL REFERENCES runs (run_id) ON DELETE CASCADE,
        kind TEXT NOT NULL,
        message TEXT NOT NULL,
        step INTEGER,
        data TEXT NOT NULL
    )""",
    "CREATE INDEX events_by_run ON events (run_id)",
)
_CONVERSATIONS = (
    "ALTER TABLE runs ADD COLUMN follows TEXT",
    "ALTER TABLE runs ADD COLUMN asked TEXT",
    "UPDATE runs SET follows = json_extract(answer, '$.follows')"
    " WHERE json_valid(answer) AND json_extract(answer, '$.follows') IS NOT NULL",
    "CREATE INDEX runs_by_follows ON runs (follows, position) WHERE follows IS NOT NULL",
)
MIGRATIONS = (_CREATE, _CONVERSATIONS)
_LONGEST_THREAD = 50
# Cell types that JSON lacks are stored as {"$": [tag, text]}, so that they come back as they were.
_CELL_TYPES: dict[str, tuple[type, Any]] = {
    "decimal": (Decimal, Decimal),
    "timestamp": (dt.datetime, dt.datetime.fromisoformat),
    "date": (dt.date, dt.date.fromisoformat),
    "time": (dt.time, dt.time.fromisoformat),
    "bytes": (bytes, bytes.fromhex),
}


@dataclass
class RunSummary:
    run_id: str
    started_at: str
    question: str
    status: str
    """An answer's status, or else `unfinished`, `cancelled` or `failed`."""
    answered_by: str | None
    saved_name: str | None
    basis: str
    text: str


@dataclass
class Turn(RunSummary):
    asked: dict[str, Any]
    """The arguments of `ask`, or with a `topic` of `report`, that would make this run again."""


@dataclass
class RunFilter:
    saved_names: Sequence[str] = ()
    is_question: Callable[[str], bool] | None = None
    search: str = ""
    """Each word must be in the question, the answer's text, its status or its saved name."""
    since: dt.datetime | None = None
    before: dt.datetime | None = None

    def clauses(self) -> Iterator[tuple[str, Sequence[str]]]:
        if self.saved_names:
            yield f"saved_name IN ({', '.join('?' * len(self.saved_names))})", self.saved_names
        if self.is_question:
            yield "is_question(question)", ()
        if words := encodable(self.search).casefold().split():
            yield "has_words(?, question, text, status, saved_name)", [" ".join(words)]
        for test, moment in (("started_at >= ?", self.since), ("started_at < ?", self.before)):
            if moment:
                yield test, [moment.astimezone(dt.UTC).isoformat(timespec="seconds")]


def _has_words(words: str, *texts: str | None) -> bool:
    whole = " ".join(filter(None, texts)).casefold()
    return all(word in whole for word in words.split())


_SUMMARY_FIELDS = ", ".join(field.name for field in dataclasses.fields(RunSummary))
_SUMMARY = f"SELECT {_SUMMARY_FIELDS} FROM runs"
_TURN = f"SELECT {_SUMMARY_FIELDS}, asked, follows FROM runs"


class RunLog:
    """Each write is its own transaction, so a kill loses nothing that came before it."""

    def __init__(self, path: Path) -> None:
        self._store = Database(path, MIGRATIONS, "move the run log aside, or set DBSTAR_HOME")

    def start(
        self,
        run_id: str,
        question: str,
        saved_name: str | None = None,
        asked: Mapping[str, Any] | None = None,
    ) -> None:
        follows, arguments = (asked.get("follow"), json.dumps(to_jsonable(asked))) if asked else (None, None)
        now = dt.datetime.now(dt.UTC).isoformat(timespec="seconds")
        with self._store.connect() as database:
            database.execute(
                "INSERT INTO runs (run_id, started_at, question, status, saved_name, follows, asked)"
                " VALUES (?, ?, ?, 'unfinished', ?, ?, ?)",
                (run_id, now, encodable(question), saved_name, follows, arguments),
            )

    def record(self, run_id: str, events: list[Event]) -> None:
        rows = [
            (run_id, e.kind, encodable(e.message), e.step, json.dumps(to_jsonable(e.data))) for e in events
        ]
        with self._store.transaction() as database:
            database.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", rows)

    def finish(self, answer: Answer) -> None:
        values = (answer.status, answer.answered_by, answer.saved_name, answer.basis, encodable(answer.text))
        with self._store.connect() as database:
            database.execute(
                "UPDATE runs SET status = ?, answered_by = ?, saved_name = ?, basis = ?, text = ?,"
                " question = ?, answer = ? WHERE run_id = ?",
                (*values, encodable(answer.question), json.dumps(encode(answer)), answer.run_id),
            )

    def abandon(self, run_id: str, status: str, reason: str) -> None:
        with self._store.connect() as database:
            database.execute(
                "UPDATE runs SET status = ?, text = ? WHERE run_id = ?", (status, encodable(reason), run_id)
            )

    def history(self, limit: int = 20, only: RunFilter | None = None, offset: int = 0) -> list[RunSummary]:
        """The newest first."""
        only = only or RunFilter()
        clauses = list(only.clauses())
        where = f" WHERE {' AND '.join(test for test, _ in clauses)}" if clauses else ""
        arguments = [encodable(value) for _, values in clauses for value in values]
        with self._store.connect() as database:
            database.create_function("is_question", 1, only.is_question)
            database.create_function("has_words", 5, _has_words)
            rows = database.execute(
                f"{_SUMMARY}{where} ORDER BY position DESC LIMIT ? OFFSET ?",
                [*arguments, min(limit, sys.maxsize), offset],
            )
            return [RunSummary(*row) for row in rows]

    def saved_questions(self, other_than: Collection[str]) -> dict[str, str]:
        """The last question that was run under each saved name. It hops through the index, name by name."""
        with self._store.connect() as database:
            rows = database.execute(
                "WITH RECURSIVE names(name) AS (SELECT min(saved_name) FROM runs UNION ALL"
                " SELECT (SELECT min(saved_name) FROM runs WHERE saved_name > name) FROM names"
                " WHERE name IS NOT NULL) SELECT name,"
                " (SELECT question FROM runs WHERE saved_name = name ORDER BY position DESC LIMIT 1)"
                " FROM names WHERE name NOT IN (SELECT value FROM json_each(?)) AND name IS NOT NULL",
                (json.dumps(list(other_than)),),
            )
            return dict(rows.fetchall())

    def rename_saved(self, name: str, new_name: str) -> None:
        with self._store.connect() as database:
            database.execute(
                "UPDATE runs SET saved_name = ?2, answer = json_set(answer, '$.saved_name', ?2)"
                " WHERE saved_name = ?1 AND json_valid(answer)",
                (name, new_name),
            )
            database.execute("UPDATE runs SET saved_name = ?2 WHERE saved_name = ?1", (name, new_name))

    def summary(self, run_id: str) -> RunSummary:
        """Find a run by its id, the start of its id, or the word `last`."""
        with self._store.connect() as database:
            rows = database.execute(
                f"{_SUMMARY} WHERE run_id >= ?1 AND run_id < ?1 || '~' LIMIT 2", (encodable(run_id) or "~",)
            )
            found = self.history(1) if run_id == "last" else [RunSummary(*row) for row in rows]
        if len(found) != 1:
            problem = "Several runs have an id that starts with" if found else "There is no run"
            raise DbstarError(f"{problem} {run_id!r}; `dbstar history` lists the runs.")
        return found[0]

    def conversation(self, run_id: str) -> list[Turn]:
        """The runs that led to this one, itself, and the newest line of those that went on from it."""
        with self._store.connect() as database:

            def one(test: str, value: str | None) -> list[Any]:
                newest = f"{_TURN} WHERE {test} = ? ORDER BY position DESC LIMIT 1"
                return database.execute(newest, (value,)).fetchall()

            rows = one("run_id", self.summary(run_id).run_id)
            while len(rows) < _LONGEST_THREAD and (earlier := one("run_id", rows[0][-1])):
                rows[:0] = earlier
            while len(rows) < 2 * _LONGEST_THREAD and (later := one("follows", rows[-1][0])):
                rows += later
        turns = []
        for *fields, asked, follows in rows:
            run = RunSummary(*fields)
            given = json.loads(asked) if asked else {"question": run.question, "follow": follows}
            turns.append(Turn(**vars(run), asked=given))
        return turns

    def answer(self, run_id: str) -> Answer:
        run = self.summary(run_id)
        with self._store.connect() as database:
            (stored,) = database.execute("SELECT answer FROM runs WHERE run_id = ?", (run.run_id,)).fetchone()
        if stored is None:
            raise DbstarError(f"Run {run.run_id} has no answer, as it is {run.status}. {run.text}".strip())
        return decode_answer(json.loads(stored, object_hook=decode_cell))

    def events(self, run_id: str) -> list[Event]:
        run_id = self.summary(run_id).run_id
        with self._store.connect() as database:
            rows = database.execute(
                "SELECT kind, message, step, data FROM events WHERE run_id = ? ORDER BY rowid", (run_id,)
            )
            return [Event(kind, message, step, json.loads(data)) for kind, message, step, data in rows]

    def prune(self, older_than_days: float) -> int:
        """Delete old runs, but never a saved question's latest answer or a run that may be going on."""
        cutoff, yesterday = (
            (dt.datetime.now(dt.UTC) - dt.timedelta(days=days)).isoformat(timespec="seconds")
            for days in (min(older_than_days, 100_000), 1)
        )
        with self._store.connect() as database:
            deleted = database.execute(
                "DELETE FROM runs WHERE started_at <= ? AND (status <> 'unfinished' OR started_at <= ?)"
                " AND position NOT IN (SELECT max(position) FROM runs"
                " WHERE saved_name IS NOT NULL AND answer IS NOT NULL GROUP BY saved_name)",
                (cutoff, yesterday),
            ).rowcount
            # Deleted rows stay readable in the file until it is rewritten.
            database.execute("VACUUM")
        return deleted


def encode(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: encode(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, list | tuple):
        return [encode(item) for item in value]
    if isinstance(value, dict):
        return {"$": ["map", [[str(key), encode(item)] for key, item in value.items()]]}
    for tag, (kind, _) in _CELL_TYPES.items():
        if isinstance(value, kind):
            return {"$": [tag, str(value) if tag == "decimal" else to_jsonable(value)]}
    return value if isinstance(value, float) else to_jsonable(value)


def decode_cell(stored: dict[str, Any]) -> Any:
    if "$" not in stored:
        return stored
    tag, content = stored["$"]
    return dict(content) if tag == "map" else _CELL_TYPES[tag][1](content)


def decode_answer(stored: dict[str, Any]) -> Answer:
    for name, shape in {"steps": Step, "citations": Citation, "checks": Check, "findings": Finding}.items():
        stored[name] = [shape(**item) for item in stored[name]]
    for finding in stored["findings"]:
        finding.quotes = [tuple(source) for source in finding.quotes]
    if method := stored.get("method"):
        stored["method"] = MethodResult(**method | {"points": [ChartPoint(**p) for p in method["points"]]})
    return Answer(**stored | {"usage": Usage(**stored["usage"])})
