"""A departure from the baseline, before it is weighed against any answer."""

from __future__ import annotations

from dataclasses import dataclass, field

from dbstar.saved.baseline.figures import Signal


@dataclass
class Change:
    """On one day, or in one month of old history, or in the whole of a table that has no dates."""

    signal: Signal
    day: int
    observed: float
    expected: float
    """Counts for `rows`, amounts for `sum` (of a new day, its mean) and `scale`, else shares of the rows."""
    rows: float
    """How many rows are missing, extra or wrong."""
    is_rewrite: bool = False
    """Whether the day was seen before and has changed, rather than being unlike the days before it."""
    is_gross: bool = True
    """Whether it is a fault however little of an answer it touches."""
    newcomers: list[str] = field(default_factory=list)
    """Values that were never seen before, and may have taken this one's place."""
