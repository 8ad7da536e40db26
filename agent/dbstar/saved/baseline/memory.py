"""The figures that a baseline has seen. They come from the data, so they stay in the private state folder."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from dbstar.core.stores import Database
from dbstar.saved.baseline.figures import UNDATED, Series, Signal
from dbstar.saved.baseline.watch import Watch
from dbstar.workspace import Workspace
from dbstar_profiling.catalog import Table

_CREATE = (
    """CREATE TABLE memories (
        baseline TEXT NOT NULL,
        relation TEXT NOT NULL,
        name TEXT NOT NULL,
        watch TEXT NOT NULL,
        memory TEXT NOT NULL,
        PRIMARY KEY (baseline, relation)
    )""",
)
MIGRATIONS = (_CREATE,)


@dataclass
class Memory:
    """Of one table. Days are ordinals."""

    watch: Watch
    since: int
    """The last day that a person vouched for."""
    fold: int
    """Before this day, `series` is by month."""
    series: dict[Signal, Series] = field(default_factory=dict)
    """As last seen without a fault. A settled day's figures never change."""
    settled: int = UNDATED
    """Up to this day, rows have stopped arriving."""
    judged: int = UNDATED
    """Up to this day, every day has passed for good, other than the `odd`."""
    odd: list[int] = field(default_factory=list)
    values: dict[str, dict[str, float]] = field(default_factory=dict)
    """Each column's values, with their rows."""
    young: dict[Signal, tuple[int, float]] = field(default_factory=dict)
    """What is always amiss in the newest days, as a date of shipping is NULL: for how many, and how far."""
    lag: int = 1
    """The days by which the newest row is usually behind."""
    span: list[int] = field(default_factory=list)
    """The first and last days that had rows when the baseline was taken."""
    restated: list[Signal] = field(default_factory=list)
    """What a person has accepted as being revised a little all the time."""

    def to_json(self) -> str:
        stored = {name: value for name, value in vars(self).items() if name != "watch"}
        stored["series"] = [(signal, [*series], [*series.values()]) for signal, series in self.series.items()]
        return json.dumps(stored | {"young": list(self.young.items())})

    @staticmethod
    def from_json(watch: Watch, stored: dict[str, Any]) -> Memory:
        series = {Signal(*s): dict(zip(days, figures, strict=True)) for s, days, figures in stored["series"]}
        young = {Signal(*signal): tuple(edge) for signal, edge in stored["young"]}
        restated = [Signal(*signal) for signal in stored["restated"]]
        return Memory(watch, **stored | {"series": series, "young": young, "restated": restated})


class Memories:
    """By baseline and by the table's whole name, so that each target of a dbt project has its own."""

    def __init__(self, workspace: Workspace) -> None:
        advice = "move it aside, and each saved question will learn its baseline again"
        self._store = Database(workspace.home / "baselines.sqlite", MIGRATIONS, advice)

    def get(self, baseline: str, table: Table) -> Memory | None:
        with self._store.connect() as database:
            row = database.execute(
                "SELECT watch, memory FROM memories WHERE baseline = ? AND relation = ?",
                (baseline, json.dumps(table.parts)),
            ).fetchone()
        return row and Memory.from_json(Watch.from_json(json.loads(row[0])), json.loads(row[1]))

    def put(self, baseline: str, table: Table, memory: Memory) -> None:
        row = (
            baseline,
            json.dumps(table.parts),
            table.name,
            json.dumps(vars(memory.watch)),
            memory.to_json(),
        )
        with self._store.connect() as database:
            database.execute("INSERT OR REPLACE INTO memories VALUES (?, ?, ?, ?, ?)", row)

    def watches(self, baselines: Iterable[str]) -> Iterator[tuple[str, Watch]]:
        with self._store.connect() as database:
            for baseline in baselines:
                rows = database.execute("SELECT name, watch FROM memories WHERE baseline = ?", (baseline,))
                yield from ((name, Watch.from_json(json.loads(watch))) for name, watch in rows.fetchall())

    def keep_only(self, baselines: Iterable[str]) -> None:
        with self._store.connect() as database:
            database.execute(
                "DELETE FROM memories WHERE baseline NOT IN (SELECT value FROM json_each(?))",
                (json.dumps(list(baselines)),),
            )
