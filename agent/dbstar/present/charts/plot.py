"""What a chart shows, apart from how it is drawn."""

from __future__ import annotations

import datetime as dt
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

from dbstar.core.numbers import is_number
from dbstar_profiling.figures import exact, rounded

MOST_SERIES = 8
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


@dataclass
class Point:
    x: dt.datetime | float | str
    y: float | None
    text: str
    """`y` in words, for the end of a bar."""
    series: str = ""
    is_unfinished: bool = False
    estimate: float | None = None
    bounds: tuple[float | None, float | None] = (None, None)
    is_flagged: bool = False


@dataclass
class Plot:
    kind: Literal["line", "bars", "scatter", "range", "intervals"]
    points: list[Point]
    x_title: str
    y_title: str
    is_percentage: bool
    note: str = ""
    prefix: str = ""
    """A currency's sign, for the axis."""


def printable(text: str) -> str:
    """XML can't hold control characters, even escaped."""
    return _UNPRINTABLE.sub(" ", text)


def figure(cell: Any) -> float | None:
    return float(cell) if is_number(cell) and math.isfinite(cell) else None


def short_texts(cells: Sequence[Any], is_percentage: bool) -> list[str]:
    """Three digits of the largest figure, and as many places for the others; never a false zero."""
    numbers = [
        None if figure(cell) is None else exact(cell) * (100 if is_percentage else 1) for cell in cells
    ]
    known = [number for number in numbers if number]
    is_whole = all(number == int(number) for number in known)
    places = 0 if is_whole else max(0, 2 - max(map(abs, known)).adjusted())

    def text(number: Decimal) -> str:
        shown = rounded(number, max(places, -number.adjusted() if number else 0), separators=True)
        return shown + "%" * is_percentage

    return ["" if number is None else text(number) for number in numbers]
