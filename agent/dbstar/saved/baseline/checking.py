"""The probes that hold a run's tables against a baseline."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dbstar.core.findings import Finding
from dbstar.probes.dates.periods import Period, periods
from dbstar.probes.probe import Context, Probe
from dbstar.saved.baseline import invariants
from dbstar.saved.baseline.change import Change
from dbstar.saved.baseline.figures import ROWS, Readings
from dbstar.saved.baseline.findings import Reach, weigh
from dbstar.saved.baseline.learning import feed_figures, new_memory, watches
from dbstar.saved.baseline.memory import Memories, Memory
from dbstar.saved.baseline.recent import SETTLING_DAYS, Recent, newest_day
from dbstar.saved.baseline.record import Baseline, Health
from dbstar.saved.baseline.settled import remember, rewrites
from dbstar.saved.baseline.watch import Dating, Watch, reads_of
from dbstar.saved.drift import DATA_DRIFT, STALE_SOURCE, find_table
from dbstar.workspace.run import Run
from dbstar_profiling.catalog import Table

# A report's sections run side by side, on one memory.
_MEMORY_LOCK = threading.RLock()


@dataclass
class Watchman:
    """For one run. `remembers` is off for a trial, which must leave no trace."""

    run: Run
    baseline: Baseline
    readings: Readings
    remembers: bool = True

    def probes(self) -> list[Probe[Any]]:
        return [
            Probe(
                DATA_DRIFT,
                "Rows, measures, values, NULLs and joins are as the tables' own past leads one to expect.",
                lambda context: context.query.tables,
                self._drift,
            ),
            Probe(
                STALE_SOURCE,
                "Tables that were being loaded still are.",
                lambda context: [table for table in context.query.tables if self._health(table).dated_by],
                self._silences,
            ),
        ]

    def _health(self, table: Table) -> Health:
        catalog, known = self.run.workspace.catalog, self.baseline.tables.items()
        found = ((find_table(name, catalog), health) for name, health in known)
        return next((health for other, health in found if other and other.name == table.name), Health())

    def _watch(self, context: Context, table: Table) -> tuple[Watch, Memory | None]:
        """The query is read again only if it needs more than the memory has, as after an edit."""

        def recall() -> tuple[Watch, Memory | None]:
            workspace, health = self.run.workspace, self._health(table)
            memory = Memories(workspace).get(self.baseline.id, table)
            visible = {
                name for name in self._reads(context, table) if workspace.catalog[table.name].column(name)
            }
            if memory and visible <= set(memory.watch.reads) and self._can_date(table, memory.watch.dating):
                return memory.watch, memory
            watch = context.once("watches", lambda: watches(workspace, context.query))[table.name]
            if health.key:
                watch.key, watch.identity = health.key, []
            if not memory or not self._can_date(table, memory.watch.dating):
                return watch, None
            memory.watch = memory.watch.joined(watch)
            return memory.watch, memory

        return context.once(("watch", table.name), recall)

    def _can_date(self, table: Table, dating: Dating | None) -> bool:
        if dating and dating.via:
            parent = find_table(dating.via.table, self.run.workspace.catalog)
            return bool(parent and parent.column(dating.column)) and all(
                map(table.column, dating.via.columns)
            )
        return not dating or bool(table.column(dating.column))

    def _reads(self, context: Context, table: Table) -> set[str]:
        return context.once("reads", lambda: reads_of(context.query))[table.name]

    def _drift(self, context: Context, table: Table) -> Iterator[Finding]:
        with _MEMORY_LOCK:
            return iter(self._departures(context, self.run.workspace.catalog[table.name]))

    def _departures(self, context: Context, table: Table) -> list[Finding]:
        run, health, reads = self.run, self._health(table), self._reads(context, table)
        workspace, today = run.workspace, run.today.toordinal()
        watch, known = self._watch(context, table)
        figures = self.readings.of(workspace, table, watch, run.today)
        since = self.baseline.since.toordinal() if self.baseline.since else today - SETTLING_DAYS
        memory = known or new_memory(watch, figures, since)
        if not known and not self.baseline.since:
            memory.lag = max(today - (newest_day(figures, today) or today), 1)
        is_over = run.today < workspace.today() and bool(run.request.as_of)
        recent = Recent(memory, figures, today, is_over, is_fed=is_over or bool(health.quiet_days))
        changes = [*rewrites(memory, figures), *recent.changes()]

        reach = Reach(table.name, figures, _periods(context, table, watch.dating), memory.fold)
        broken = [*invariants.repeated_keys(watch.key, reach)]
        if not known:
            broken += invariants.doubled_throughout(reach)
        is_doubled = bool(broken)
        filled = [column.name for name in health.filled if (column := table.column(name))]
        blanks = {name: [*invariants.blanks(name, reach, today)] for name in filled if name in reads}
        findings = broken + [finding for found in blanks.values() for finding in found]

        def is_news(change: Change) -> bool:
            signal = change.signal
            if signal == ROWS:
                return not (watch.is_lookup or (is_doubled and change.observed > change.expected))
            is_read = (
                not signal.column or reads.issuperset(signal.column.split(" and ")) or signal.column in reads
            )
            is_told = signal.kind == "null" and signal.column in blanks
            return is_read and not is_told and not (is_doubled and signal.kind == "repeated")

        findings += weigh([*filter(is_news, changes)], reach)
        if self.remembers and not broken and (known or not any(f.blocks for f in findings)):
            outgrown = [memory.young.pop(signal) for signal in recent.outgrown()]
            if remember(memory, figures, today, changes) or outgrown or not known:
                Memories(workspace).put(self.baseline.id, table, memory)
        return findings

    def _silences(self, context: Context, table: Table) -> Iterator[Finding]:
        run, health = self.run, self._health(table)
        watch, _ = self._watch(context, table)
        today = run.workspace.today()
        if figures := feed_figures(run.workspace, table, watch, health.dated_by, self.readings, today):
            asked = [period for period in periods(context) if period.base.table.name == table.name]
            reach = Reach(table.name, figures, asked, 0)
            days = (run.today.toordinal(), today.toordinal())
            yield from invariants.silences(health.dated_by, health.quiet_days, reach, *days)


def _periods(context: Context, table: Table, dating: Dating | None) -> list[Period]:
    """None where any part of the query reads the table whole."""
    if not dating:
        return []
    owner = dating.via.table if dating.via else table.name
    asked = [period for period in periods(context) if period.base.key == (owner, dating.column)]
    sources = [s for block in context.blocks for s in block.sources if s.table and s.table.name == owner]
    return asked if len({id(period.block) for period in asked if period.is_filter}) >= len(sources) else []
