"""Holds DuckDB to `limits.memory`, where its own limit doesn't: that leaves out the values of expressions."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator

import duckdb

from dbstar.core.errors import LimitExceeded
from dbstar.core.settings import Limits

# Each of these builds one value of any size, and can't be interrupted while it does.
_BUILDS_A_VALUE = re.compile(
    r"\b(range|generate_series|repeat|[lr]pad|(list|array)_resize|bitstring)\"?\s*\(", re.IGNORECASE
)
# DuckDB was measured to hold three copies of such a value.
_COPIES = 3
_ELEMENT_BYTES = 8
# Room for the rows being fetched, and for what other threads take meanwhile.
_SLACK_BYTES = 256 * 10**6


def over_limit(limits: Limits, error: duckdb.Error | None = None) -> LimitExceeded:
    if "max_temp_directory_size" in str(error):
        need = f"{limits.spill:,} bytes of disk (limits.spill) beside its memory (limits.memory)"
    else:
        need = f"{limits.memory:,} bytes of memory (limits.memory)"
    return LimitExceeded(
        f"The query needs more than {need}. Aggregate or filter earlier, or raise the limit."
    )


def refuse_huge_values(cursor: duckdb.DuckDBPyConnection, sql: str, limits: Limits) -> None:
    """Sizes that depend on a column can't be known beforehand, and are left to `MemoryWatch`."""
    for size in _size_expressions(sql) if _BUILDS_A_VALUE.search(sql) else ():
        with contextlib.suppress(duckdb.Error):
            if (cursor.execute(f"SELECT {size}").fetchall()[0][0] or 0) * _COPIES > limits.memory:
                raise over_limit(limits)


def _size_expressions(sql: str) -> Iterator[str]:
    """SQL for the bytes of each value that is built, the innermost first."""
    import sqlglot
    from sqlglot import exp

    try:
        calls = list(sqlglot.parse_one(sql, read="duckdb").find_all(exp.Func))
    except (sqlglot.errors.SqlglotError, RecursionError):
        return
    for call in reversed(calls):
        # In FROM, a range is streamed.
        named = None if isinstance(call.parent, exp.Table) else _BUILDS_A_VALUE.match(call.sql("duckdb"))
        parts = [f"({part.sql('duckdb')})" for part in call.iter_expressions()] if named else []
        if named and named[1].lower() in ("range", "generate_series") and parts:
            start, stop, step = [*([] if len(parts) > 1 else ["0"]), *parts, "1"][:3]
            yield f"({stop}::DOUBLE - {start}) / {step} * {_ELEMENT_BYTES}"
            yield f"(epoch({stop}) - epoch({start})) / epoch({step}) * {_ELEMENT_BYTES}"
        elif named and len(parts) > 1:
            yield f"{parts[1]}::DOUBLE * {_ELEMENT_BYTES if named[2] else 1}"
            if named[1].lower() == "repeat":
                yield f"{parts[1]}::DOUBLE * len({parts[0]})"


class MemoryWatch:
    """Notices the process growing while a query runs. Quick queries never start it."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._before: int | None = None

    def check(self) -> None:
        import psutil

        held = psutil.Process().memory_info().rss
        self._before = self._before or held
        if held - self._before > self._limits.memory + _SLACK_BYTES:
            raise over_limit(self._limits)
