"""Letters and signs that stand in a column of numbers for a figure that is missing or withheld."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from dbstar_profiling.files.cells import cell_kind
from dbstar_profiling.files.shapes import Shape, Survey
from dbstar_profiling.naming import read_name
from dbstar_profiling.words import split_name, word_set

# `T`, for a trace of rain, and `<5` are small figures and not missing ones, so they stay in doubt.
_MARKERS = word_set("m mm x xx * ** *** : nd n.d. n/d nr n/r (d) (x) (s) (na) [x] [c] [u] [z]")


def read_markers(surveys: Mapping[str, Survey]) -> None:
    """Count markers among the missing values of each column, given by name, that is otherwise figures."""
    found = {name: markers for name, survey in surveys.items() if (markers := _markers(name, survey))}
    columns_with = Counter(shape.least for markers in found.values() for shape in markers)
    for name, markers in found.items():
        survey = surveys[name]
        is_few = sum(shape.count for shape in markers) * 2 <= sum(shape.count for shape in survey.shapes)
        # An x may as well be a tick or a slip, unless it is the table's habit.
        is_clear = all(shape.least.lower() != "x" or columns_with[shape.least] > 1 for shape in markers)
        if (is_few and is_clear) or all(columns_with[shape.least] > 2 for shape in markers):
            survey.shapes = [shape for shape in survey.shapes if shape not in markers]
            survey.missing |= {shape.least: shape.count for shape in markers}


def _markers(column: str, survey: Survey) -> list[Shape]:
    markers = [shape for shape in survey.shapes if shape.least.lower() in _MARKERS]
    if not markers or not survey.complete:
        return []
    # Among sizes 8, 10 and 12, or codes, an M is a value.
    name = read_name(column)
    if name.marker or name.is_category or "size" in split_name(column):
        return []
    others = [shape for shape in survey.shapes if shape not in markers]
    numbers = sum(shape.count for shape in others if cell_kind(shape.least) == "number")
    return markers if numbers * 2 > sum(shape.count for shape in others) else []
