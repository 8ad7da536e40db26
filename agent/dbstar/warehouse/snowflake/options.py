"""The `[snowflake]` section of the settings."""

from __future__ import annotations

import zoneinfo
from dataclasses import dataclass

from dbstar.core.errors import DbstarError
from dbstar.core.settings import Settings


@dataclass(frozen=True)
class SnowflakeOptions:
    role: str | None = None
    """Replaces the connection's role, so that dbstar can read through a dbt target that writes."""
    warehouse: str | None = None
    query_tag: str = "dbstar"
    week_start: int = 0
    """Snowflake's WEEK_START. 0 starts weeks on Monday and numbers Sunday 0, as DuckDB does."""
    concurrent_queries: int | None = None
    """Unset, 8: what a warehouse runs at once by default. Over plain HTTP it is 1, since only an
    emulator is reached that way, and those mix up the results of one session's statements."""
    require_estimate: bool = False
    """Refuse a query whose size neither EXPLAIN nor the catalog can tell."""
    estimate_by_column: bool = True
    """Off, a query is charged its whole partitions: an upper bound, but often many times what it reads."""


def read_options(settings: Settings) -> SnowflakeOptions:
    options = settings.section("snowflake", SnowflakeOptions)
    if options.week_start > 7:
        raise DbstarError("The setting snowflake.week_start must be from 0 to 7 (7 is Sunday).")
    if options.concurrent_queries == 0:
        raise DbstarError("The setting snowflake.concurrent_queries must be 1 or more.")
    if len(options.query_tag) > 1000:
        raise DbstarError("The setting snowflake.query_tag must be at most 1,000 characters.")
    try:
        zoneinfo.ZoneInfo(settings.timezone)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise DbstarError(
            f"The setting timezone must name a zone such as UTC or Europe/London, not {settings.timezone!r}."
        ) from None
    return options
