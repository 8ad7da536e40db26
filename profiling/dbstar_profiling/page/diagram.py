"""Lays out the join diagram: referring tables on the left, and what they refer to further right."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from dbstar_profiling.describe import show
from dbstar_profiling.profile import Join, Profile

_MAX_TABLES = 80
_ROW = 20
_GAP_ACROSS, _GAP_DOWN = 70, 26
_CHARACTER = 7.3
_LABEL = 30


@dataclass
class Box:
    table: str
    columns: list[str]
    x: float = 0
    y: float = 0
    width: float = 0

    @property
    def height(self) -> float:
        return _ROW * (len(self.columns) + 1) + 8

    @property
    def labels(self) -> list[tuple[str, float]]:
        """The table's name and then its columns', each with its baseline."""
        return [(show(self.table, _LABEL), self.y + 16)] + [
            (show(column, _LABEL), self.level(column) + 4) for column in self.columns
        ]

    def level(self, column: str) -> float:
        return self.y + _ROW * (self.columns.index(column) + 1.5) + 5


@dataclass
class Diagram:
    boxes: list[Box] = field(default_factory=list)
    lines: list[tuple[Join, str]] = field(default_factory=list)
    """Each join with its SVG path."""
    width: float = 0
    height: float = 0
    left_out: int = 0


def lay_out(profile: Profile) -> Diagram:
    degrees = Counter(name for join in profile.joins for name in (join.table, join.ref_table))
    shown = {name for name, _ in degrees.most_common(_MAX_TABLES)}
    joins = [join for join in profile.joins if {join.table, join.ref_table} <= shown]
    boxes: dict[str, Box] = {}
    for join in joins:
        for table, columns in ((join.table, join.columns), (join.ref_table, join.ref_columns)):
            box = boxes.setdefault(table, Box(table, []))
            box.columns = list(dict.fromkeys([*box.columns, " + ".join(columns)]))
    if not boxes:
        return Diagram()
    layers = _layers(joins, boxes)
    x = 2.0
    for layer in layers:
        width = max(len(label) for box in layer for label, _ in box.labels) * _CHARACTER + 22
        for box in layer:
            box.x, box.width = x, width
        x += width + _GAP_ACROSS
    height = max(sum(box.height + _GAP_DOWN for box in layer) for layer in layers)
    _untangle(layers, joins, boxes, height)
    lines = [(join, _path(join, boxes[join.table], boxes[join.ref_table])) for join in joins]
    return Diagram(list(boxes.values()), lines, x - _GAP_ACROSS / 2, height, len(degrees) - len(boxes))


def _layers(joins: Sequence[Join], boxes: dict[str, Box]) -> list[list[Box]]:
    referrers = defaultdict(list)
    for join in joins:
        referrers[join.ref_table].append(join.table)
    depths: dict[str, int] = {}

    def depth(table: str) -> int:
        if table not in depths:
            depths[table] = -1  # A cycle that comes back here adds nothing.
            depths[table] = 1 + max(map(depth, referrers[table]), default=-1)
        return depths[table]

    deepest = max(map(depth, sorted(boxes)))
    return [[boxes[name] for name in sorted(boxes) if depths[name] == level] for level in range(deepest + 1)]


def _untangle(layers: list[list[Box]], joins: Sequence[Join], boxes: dict[str, Box], height: float) -> None:
    """Order each layer by the mean height of its boxes' neighbours, a few times over, to lessen crossings."""
    neighbours = defaultdict(list)
    for join in joins:
        neighbours[join.table].append(boxes[join.ref_table])
        neighbours[join.ref_table].append(boxes[join.table])
    for layer in layers * 4:
        layer.sort(key=lambda box: fmean(other.y for other in neighbours[box.table]))
        gap = (height - sum(box.height for box in layer)) / len(layer)
        y = gap / 2
        for box in layer:
            box.y = round(y)
            y += box.height + gap


def _path(join: Join, source: Box, target: Box) -> str:
    start_x, start_y = source.x + source.width, source.level(" + ".join(join.columns))
    is_forward = target.x > source.x
    end_x, end_y = target.x + (0 if is_forward else target.width), target.level(" + ".join(join.ref_columns))
    bend = _GAP_ACROSS * 0.55
    approach = end_x - bend if is_forward else end_x + bend
    points = (start_x, start_y, start_x + bend, start_y, approach, end_y, end_x, end_y)
    numbers = [f"{number:.0f}" for number in points]
    return f"M{' '.join(numbers[:2])} C{' '.join(numbers[2:])}"
