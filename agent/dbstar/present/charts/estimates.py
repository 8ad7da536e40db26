"""A method's chart: a series with its range, or estimates with their intervals."""

from __future__ import annotations

import datetime as dt
import itertools

from dbstar.answer.method import ChartPoint, MethodResult
from dbstar.present.charts.plot import MOST_SERIES, Plot, Point, printable, short_texts

_MOST_INTERVALS = 15
_NOTES = {
    "forecast": "The dashed line is an estimate, and the band is its 80% range.",
    "unusual": "The band is what trend and season predict; a ring marks an unusual period.",
}


def method_plot(method: MethodResult) -> Plot | None:
    points, title = method.points, printable(method.title[:1].upper() + method.title[1:])
    if not points:
        return None
    if isinstance(points[0].place, dt.date):
        # Those with something to show come first.
        names = list(dict.fromkeys(p.series for p in sorted(points, key=lambda p: not p.is_flagged)))
        shown = names[: MOST_SERIES // 2]
        note = _NOTES.get(method.name, "") + f" {len(shown)} of {len(names)} series are drawn." * (
            shown != names
        )
        drawn = [_point(point, "") for point in _joined(points) if point.series in shown]
        return Plot("range", drawn, "", title, method.is_percentage, note)
    if points[0].estimate is None and len(points) < 2:
        return None
    points = points[:_MOST_INTERVALS]
    texts = short_texts(
        [p.actual if p.estimate is None else p.estimate for p in points], method.is_percentage
    )
    drawn = [_point(point, text) for point, text in zip(points, texts, strict=True)]
    if points[0].estimate is None:
        return Plot("bars", drawn, "", title, method.is_percentage)
    return Plot("intervals", drawn, "", title, method.is_percentage, "A grey one could be chance.")


def _joined(points: list[ChartPoint]) -> list[ChartPoint]:
    """A forecast's line and band set out from the last figure that is known."""
    joined = list(points)
    for at, (point, following) in enumerate(itertools.pairwise(points)):
        if point.estimate is None and following.estimate is not None and point.series == following.series:
            known = point.actual
            joined[at] = ChartPoint(point.place, known, known, known, known, series=point.series)
    return joined


def _point(point: ChartPoint, text: str) -> Point:
    place = point.place
    x = dt.datetime.combine(place, dt.time(), dt.UTC) if isinstance(place, dt.date) else printable(place)
    return Point(
        x,
        point.actual,
        text,
        printable(point.series),
        estimate=point.estimate,
        bounds=(point.lower, point.upper),
        is_flagged=point.is_flagged,
    )
