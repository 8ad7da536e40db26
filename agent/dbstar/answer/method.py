"""What a method step adds to an answer, beside its table."""

from __future__ import annotations

import datetime as dt
from dataclasses import dataclass, field


@dataclass
class ChartPoint:
    """A period or a label, with what was measured there, what was estimated, or both."""

    place: dt.date | str
    actual: float | None
    estimate: float | None = None
    lower: float | None = None
    upper: float | None = None
    is_flagged: bool = False
    series: str = ""


@dataclass
class MethodResult:
    name: str
    basis: str
    """What the method itself checked, in a few words."""
    title: str = ""
    """What its chart shows."""
    is_percentage: bool = False
    points: list[ChartPoint] = field(default_factory=list)
    """A chart needs more than the table has, such as a forecast's history."""
