"""A table whose newest row is too old for the question."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator

from dbstar.core.calendar import DAY, following
from dbstar.core.findings import Finding
from dbstar.probes.dates.periods import Period, is_unusual_silence, periods, span_of, span_sql, today_of
from dbstar.probes.probe import Context, Probe
from dbstar.sql.analysis.lineage import BaseColumn
from dbstar_profiling.catalog import Table
from dbstar_profiling.words import counted

Promise = tuple[BaseColumn, float, Table]
"""A column with a declared freshness in hours, and the table of the query that is built from it."""


def subjects(context: Context) -> Iterator[Promise | Period]:
    promises = [promise for table in context.query.tables for promise in _promises(context, table)]
    yield from promises
    promised = [table for _, _, table in promises]
    today = today_of(context)
    for period in periods(context):
        reaches_now = period.end >= today if period.end else period.start is not None
        if reaches_now and period.start and period.start <= today and period.base.table not in promised:
            yield period


def _promises(context: Context, table: Table) -> Iterator[Promise]:
    catalog, names = context.warehouse.catalog(), [table.name]
    for name in names:
        if written := context.metadata.tables.get(name):
            names += [parent for parent in written.parents if parent not in names]
            if written.stale_after_hours and name in catalog:
                cached = context.analyzer.cached(name)
                time_column = written.time_column or (cached.time_column if cached else None) or ""
                for base in context.readable(catalog[name]):
                    if base.column.name.lower() == time_column.lower() and base.column.kind in (
                        "date",
                        "timestamp",
                        "text",
                    ):
                        yield base, written.stale_after_hours, table


def examine(context: Context, subject: Promise | Period) -> Iterator[Finding]:
    base = subject.base if isinstance(subject, Period) else subject[0]
    if not (span := span_of(context, base)):
        return
    today = today_of(context)
    age = today - (following(span.last, "day") if base.column.kind == "date" else span.last)
    newest = (
        f"The newest {base} is {span.last.date()}, "
        f"{counted((today.date() - span.last.date()).days, 'day')} ago"
    )
    if isinstance(subject, Period):
        if subject.start and subject.start <= span.last and is_unusual_silence(context, base, age):
            share = age / (today - subject.start)
            end = f"so the period {subject} may be missing its latest rows."
            yield context.finding(
                "warning" if share >= 0.5 and today - subject.start <= 100 * DAY else "note",
                subject.block,
                f"{newest}, {end}",
                schema_message=f"{base} stops well before today, {end}",
                evidence=span_sql(base),
                effect=share,
                quotes=[base],
            )
        return
    _, hours, table = subject
    own = [period for period in periods(context) if period.base.table is table]
    open_ended = [period for period in own if not period.end or period.end > span.last + DAY]
    if age > dt.timedelta(hours=hours) and (open_ended or not own):
        end = f"it should be at most {hours:g} hours old" + (
            f", and {table.name} is built from it." if table is not base.table else "."
        )
        yield context.finding(
            "warning" if open_ended else "note",
            None,
            f"{newest}; {end}",
            schema_message=f"{base.table.name} is stale; {end}",
            evidence=span_sql(base),
            effect=age / max(today - span.first, DAY),
            quotes=[base],
        )


PROBE = Probe("stale_source", "The tables are fresh enough for the period asked for.", subjects, examine)
