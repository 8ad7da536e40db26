"""Takes a baseline: when a question is first saved, and when a person accepts a change."""

from __future__ import annotations

import datetime as dt
import secrets
from collections.abc import Sequence
from contextlib import suppress

from dbstar.core.errors import LimitExceeded
from dbstar.saved.baseline.figures import ROWS, Figures, Readings, Signal, month_of
from dbstar.saved.baseline.invariants import quiet_days
from dbstar.saved.baseline.memory import Memories, Memory
from dbstar.saved.baseline.recent import newest_day, young_edges
from dbstar.saved.baseline.record import Baseline, Health
from dbstar.saved.baseline.settled import learn_values, remember, rewrites
from dbstar.saved.baseline.watch import Dating, Watch, watches_of
from dbstar.sql.analysis.blocks import Statement
from dbstar.sql.query import Query
from dbstar.workspace import Workspace
from dbstar_profiling.catalog import QueryError, Table, quote

_DAYS_KEPT_APART = 400
_FEWEST_RESTATED_DAYS = 5


def watches(workspace: Workspace, query: Query) -> dict[str, Watch]:
    profiles = {table.name: workspace.analyzer.table(table.name) for table in query.tables}
    return watches_of(query, Statement(query), profiles)


def new_memory(watch: Watch, figures: Figures, since: int) -> Memory:
    newest = newest_day(figures, since) or since
    memory = Memory(watch, since, month_of(max(newest - _DAYS_KEPT_APART, 1)))
    if figures.days:
        memory.span = [figures.days[0], figures.days[-1]]
        memory.lag = max(since - newest, 1)
        # Nobody has vouched for a day that had yet to be loaded.
        memory.since -= since not in figures[ROWS]
    learn_values(memory, figures, up_to=since)
    return memory


def take_baseline(
    workspace: Workspace, queries: Sequence[Query], since: dt.date, earlier: Baseline | None = None
) -> Baseline:
    """Of the data as it is. A table that can't be read now is learned by the first run that can."""
    baseline, memories, readings = Baseline(secrets.token_hex(6), since), Memories(workspace), Readings()
    wanted: dict[str, Watch] = {}
    for query in queries:
        with suppress(QueryError, LimitExceeded):
            for name, watch in watches(workspace, query).items():
                wanted[name] = wanted.get(name, watch).joined(watch)
    for name, watch in wanted.items():
        table = workspace.catalog[name]
        with suppress(QueryError, LimitExceeded):
            figures = readings.of(workspace, table, watch, since)
            memory = new_memory(watch, figures, since.toordinal())
            if figures.key_repeats.get(tuple(watch.key), ({},))[0]:
                # The profile of a view may be old.
                watch.key = []
            memory.young = young_edges(memory, figures, since.toordinal())
            if before := earlier and memories.get(earlier.id, table):
                memory.restated = _restated(before, figures)
            remember(memory, figures, since.toordinal(), [])
            memories.put(baseline.id, table, memory)
            baseline.tables[name] = _health(workspace, table, watch, figures, readings)
    return baseline


def _restated(before: Memory, figures: Figures) -> list[Signal]:
    """What has changed a little on many old days, as recoveries do, and will do so again."""
    changes = list(rewrites(before, figures))
    slight = [change.signal for change in changes if not change.is_gross]
    drifting = (signal for signal in dict.fromkeys(slight) if slight.count(signal) >= _FEWEST_RESTATED_DAYS)
    return list(dict.fromkeys([*before.restated, *drifting]))


def _health(workspace: Workspace, table: Table, watch: Watch, figures: Figures, readings: Readings) -> Health:
    if not figures[ROWS]:
        return Health()
    signals = [Signal("null", name) for name in watch.reads]
    health = Health(watch.key, [signal.column for signal in signals if figures.series.get(signal) == {}])
    own = watch.dating.column if watch.dating and not watch.dating.via else None
    column = own or (None if watch.is_lookup else workspace.analyzer.table(table.name).time_column)
    today = workspace.today()
    feed = column and feed_figures(workspace, table, watch, column, readings, today)
    if feed and (allowed := quiet_days(feed, today.toordinal())):
        health.dated_by, health.quiet_days = column or "", allowed
    return health


def feed_figures(
    workspace: Workspace, table: Table, watch: Watch, name: str, readings: Readings, today: dt.date
) -> Figures | None:
    """By the column that tells whether the table is being loaded, which may be its time of loading."""
    if watch.dating and watch.dating.column == name and not watch.dating.via:
        return readings.of(workspace, table, watch, today)
    if not (column := table.column(name)) or column.kind not in ("date", "timestamp"):
        return None
    dating = Dating(column.name, f"CAST({quote(column.name)} AS DATE)")
    return readings.of(workspace, table, Watch(dating=dating, rows=watch.rows), today)
