"""A summary of every value in a column of text, small enough to judge in Python.

A value's shape is its text with every digit made 9. A column of numbers or dates has few shapes however
long it is, and the least and greatest value of each shape show what matters, leading zeros included.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from duckdb import DuckDBPyConnection

from dbstar_profiling.files.cells import cell_kind, is_missing, tidy_sql
from dbstar_profiling.files.engine import literal

DATABASE_NULLS = ("NULL", "\\N")
_SAMPLE_ROWS = 2000
_MOST_SHAPES = 20_000


@dataclass(frozen=True)
class Shape:
    least: str
    greatest: str
    count: int


@dataclass
class Survey:
    shapes: list[Shape] = field(default_factory=list)
    missing: dict[str, int] = field(default_factory=dict)
    """Counts of texts such as `n/a`."""
    nulls: dict[str, int] = field(default_factory=dict)
    """Counts of the texts that the settings call NULL."""
    untidy: bool = False
    complete: bool = True
    """False where the column is plainly text, so that not all of its shapes were gathered."""

    @property
    def texts(self) -> list[str]:
        return list(dict.fromkeys(text for shape in self.shapes for text in (shape.greatest, shape.least)))


def survey_columns(
    connection: DuckDBPyConnection, rows: str, height: int, cells: Sequence[str], nulls: Sequence[str]
) -> dict[str, Survey]:
    surveys = {cell: Survey() for cell in cells}
    if not cells:
        return surveys
    names, listed = ", ".join(map(literal, cells)), ", ".join(cells)
    first = f"(FROM {rows} LIMIT {_SAMPLE_ROWS})"
    sample = f"SELECT unnest([{names}]) AS name, unnest([{listed}]) AS raw, 1 AS n FROM {first}"
    _gather(connection, sample, nulls, surveys)
    if height <= _SAMPLE_ROWS:
        return surveys
    for cell, seen in surveys.items():
        surveys[cell] = survey = Survey()
        source = f"SELECT {literal(cell)} AS name, {cell} AS raw, count(*) AS n FROM {rows}"
        if _is_plainly_text(seen):
            listed = ", ".join(map(literal, [*nulls, *DATABASE_NULLS]))
            tidy = tidy_sql(cell)
            survey.untidy, found = connection.execute(
                f"SELECT bool_or({cell} IS DISTINCT FROM tidy), "
                f"histogram(CASE WHEN tidy IN ({listed}) THEN tidy END) "
                f"FROM (SELECT {cell}, {tidy} AS tidy FROM {rows})"
            ).fetchall()[0]
            survey.shapes, survey.nulls, survey.complete = seen.shapes, found or {}, False
        else:
            _gather(connection, f"{source} GROUP BY {cell}", nulls, surveys, f"LIMIT {_MOST_SHAPES}")
            if len(survey.shapes) + len(survey.missing) + len(survey.nulls) >= _MOST_SHAPES - 1:
                survey.complete, survey.untidy = False, True
    return surveys


def _is_plainly_text(survey: Survey) -> bool:
    words = [shape for shape in survey.shapes if shape.least.lower() not in ("true", "false")]
    count = sum(shape.count for shape in words if cell_kind(shape.least) == "text")
    return count * 2 > _SAMPLE_ROWS or (len(words) > 20 and count * 2 > sum(shape.count for shape in words))


def _gather(
    connection: DuckDBPyConnection,
    source: str,
    nulls: Sequence[str],
    surveys: dict[str, Survey],
    limit: str = "",
) -> None:
    # These have digits, and must not hide among real values of the same shape.
    apart = ", ".join(map(literal, [*nulls, "0000-00-00", "0000-00-00 00:00:00"]))
    shape = f"CASE WHEN tidy IN ({apart}) THEN ' ' || tidy ELSE translate(tidy, '012345678', '999999999') END"
    found = connection.execute(
        f"SELECT name, min(tidy), max(tidy), sum(n), bool_or(raw IS DISTINCT FROM tidy) "
        f"FROM (SELECT *, {tidy_sql('raw')} AS tidy FROM ({source})) "
        f"GROUP BY name, {shape} ORDER BY 4 DESC, 2 {limit}"
    )
    for name, least, greatest, count, untidy in found.fetchall():
        survey = surveys[name]
        survey.untidy |= untidy
        if least in nulls:
            survey.nulls[least] = count
        elif least and is_missing(least):
            survey.missing[least] = count
        elif least:
            survey.shapes.append(Shape(least, greatest, count))
