"""A query that passes the guard and still fails in the warehouse."""

from __future__ import annotations

from collections.abc import Iterator

from dbstar.core.findings import Finding
from dbstar.probes.probe import Context, Probe
from dbstar.sql.query import Query
from dbstar_profiling.catalog import QueryError


def subjects(context: Context) -> list[Query]:
    return [] if context.given_result else [context.query]


def examine(context: Context, query: Query) -> Iterator[Finding]:
    try:
        _ = context.result
    except QueryError as error:
        yield context.finding("error", None, f"The query fails: {error}", schema_message="The query fails.")


PROBE = Probe("runs", "The query runs.", subjects, examine)
