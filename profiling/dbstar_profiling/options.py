"""What a profile may cost."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class ProfileOptions:
    exact_rows: int = 200_000
    """Up to this many rows, every figure of a table is exact."""
    sample_rows: int = 50_000
    """About how many rows give the distributions of a larger table."""
    full_scan_rows: int = 200_000_000
    """On Snowflake, a base table with more rows is read only through a sample of its blocks."""
    full_scan_bytes: int = 2 * 10**9
    """So is one with more bytes, and a view that reads more is profiled on its recent rows."""
    sample_bytes: int = 250 * 10**6
    """About how much of such a table is read."""
    budget_share: float = 0.1
    """The part of `limits.bytes` that profiling may use on the way to an answer."""
    query_seconds: float = 60
    """How long one of its queries may then take."""
    max_values: int = 100
    """A column with at most this many values has them all listed."""
    view_hours: float = 24
    """How long the profile of a view or of a sample is reused, whatever has become of the rows."""
    threads: int = 4
