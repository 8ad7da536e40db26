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
    max_values: int = 100
    """A column with at most this many values has them all listed."""
    view_hours: float = 24
    """How long a view's profile is reused, since nothing tells when its rows change."""
    threads: int = 4
