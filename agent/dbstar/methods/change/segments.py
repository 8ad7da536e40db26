"""Every segment's sums in both periods, from one pass over the rows."""

from __future__ import annotations

import datetime as dt
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from dbstar.methods.base import Days, Row
from dbstar.methods.series import moment

Side = Literal["earlier", "before", "after"]
Key = frozenset[tuple[int, str]]
"""The values that define a segment, each with its dimension's position. Empty for the whole."""

# A segment smaller than this can't account for a change worth asking about, so it stays in the warehouse.
_SMALLEST_SHARE = 0.001


@dataclass
class Sums:
    """Over a side's days. The products measure how a segment varies from day to day."""

    amount: Any = 0
    volume: Any = 0
    days: int = 0
    amount_squared: float = 0.0
    volume_squared: float = 0.0
    amount_by_volume: float = 0.0
    amount_by_all: float = 0.0
    volume_by_all: float = 0.0

    def __add__(self, other: Sums) -> Sums:
        return Sums(
            *(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def __sub__(self, other: Sums) -> Sums:
        """Only the amount and volume of a difference are known."""
        return Sums(self.amount - other.amount, self.volume - other.volume)

    @property
    def rate(self) -> float | None:
        return float(self.amount) / float(self.volume) if self.volume else None


@dataclass
class Segment:
    key: Key = frozenset()
    earlier: Sums = field(default_factory=Sums)
    before: Sums = field(default_factory=Sums)
    after: Sums = field(default_factory=Sums)

    def __sub__(self, other: Segment) -> Segment:
        return Segment(self.key, Sums(), self.before - other.before, self.after - other.after)


@dataclass
class Cube:
    whole: Segment
    segments: dict[Key, Segment]
    days: dict[dt.datetime, Sums]


def cube_sql(
    source: str,
    day: str,
    sums: tuple[str, str],
    dimensions: Sequence[str],
    paired: int,
    sides: dict[Side, Days],
) -> str:
    """The first `paired` dimensions are also searched two at a time."""
    names = [f"dimension_{number}" for number in range(1, len(dimensions) + 1)]
    sets = [(), *((name,) for name in names), *itertools.combinations(names[:paired], 2)]
    grouping_sets = ", ".join(f"({', '.join(['on_day', *each])})" for each in sets)
    labelled = "".join(f"{sql} AS {name}, " for sql, name in zip(dimensions, names, strict=True))
    listed = "".join(f"{name}, " for name in names)
    is_whole = " AND ".join(f"{name} IS NULL" for name in names) or "TRUE"
    side = " ".join(f"WHEN {days.test('on_day')} THEN '{name}'" for name, days in sides.items())
    segment = f"PARTITION BY {', '.join(names)}" if names else ""
    is_large = " OR ".join(
        f"SUM(ABS(SUM({size}))) OVER ({segment}) >= {_SMALLEST_SHARE} * "
        f"SUM(CASE WHEN {is_whole} THEN ABS(SUM({size})) END) OVER ()"
        for size in ("a", "v")
    )
    return f"""
        WITH cells AS (
          SELECT {day} AS on_day, {labelled}{sums[0]} AS cell_amount, {sums[1]} AS cell_volume
          FROM {source}
          WHERE {" OR ".join(f"({days.test(day)})" for days in sides.values())}
          GROUP BY {", ".join([day, *dimensions])}
        ), segment_days AS (
          SELECT on_day, {listed}COALESCE(SUM(cell_amount), 0) AS day_amount,
            COALESCE(SUM(cell_volume), 0) AS day_volume
          FROM cells
          GROUP BY GROUPING SETS ({grouping_sets})
        ), beside_all AS (
          SELECT CASE {side} END AS side, CASE WHEN {is_whole} THEN on_day END AS whole_day, {listed}
            day_amount, day_volume, CAST(day_amount AS DOUBLE) AS a, CAST(day_volume AS DOUBLE) AS v,
            MAX(CASE WHEN {is_whole} THEN day_amount END) OVER (PARTITION BY on_day) AS all_amount,
            MAX(CASE WHEN {is_whole} THEN day_volume END) OVER (PARTITION BY on_day) AS all_volume
          FROM segment_days
        )
        SELECT side, whole_day, {listed}SUM(day_amount) AS amount, SUM(day_volume) AS volume,
          COUNT(*) AS days, SUM(a * a) AS amount_squared, SUM(v * v) AS volume_squared,
          SUM(a * v) AS amount_by_volume,
          SUM(a * all_amount) AS amount_by_all, SUM(v * all_volume) AS volume_by_all
        FROM beside_all
        GROUP BY side, {listed}whole_day
        QUALIFY {is_large}"""


def read_cube(rows: list[Row], dimensions: int) -> Cube:
    cube = Cube(Segment(), {}, {})
    for row in rows:
        sums = Sums(*(row[each.name] for each in fields(Sums)))
        values = ((at, row[f"dimension_{at + 1}"]) for at in range(dimensions))
        key = frozenset((at, value) for at, value in values if value is not None)
        segment = cube.segments.setdefault(key, Segment(key)) if key else cube.whole
        setattr(segment, row["side"], getattr(segment, row["side"]) + sums)
        if not key:
            cube.days[moment(row["whole_day"])] = sums
    return cube
