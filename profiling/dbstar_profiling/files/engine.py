"""The private DuckDB connection that converts files, and quoting for its SQL."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from dbstar_profiling.catalog import text_literal

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_MEMORY_LIMIT = "700MB"


class UnreadableFile(Exception):
    """Its message completes the sentence "FILE can't be read: ..."."""


@dataclass(frozen=True)
class SizeLimit:
    megabytes: int
    subject: str
    advice: str

    def check(self, size: int) -> None:
        if size > self.megabytes * 10**6:
            raise UnreadableFile(f"{self.subject} may have {self.megabytes:,} MB at most; {self.advice}")


def connect(spill: Path) -> DuckDBPyConnection:
    import duckdb

    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "memory_limit": _MEMORY_LIMIT,
            "temp_directory": str(spill),
            # Each thread needs buffers of its own, within the limit.
            "threads": min(4, os.cpu_count() or 1),
        }
    )
    connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    return connection


def literal(text: str) -> str:
    return text_literal(text, "duckdb")


def path_literal(path: Path) -> str:
    """For DuckDB's readers, which take every path as a glob."""
    return literal(re.sub(r"[*?\[]", r"[\g<0>]", str(path)))


def parquet_scan(path: Path) -> str:
    return f"read_parquet({path_literal(path)}, hive_partitioning = false)"
