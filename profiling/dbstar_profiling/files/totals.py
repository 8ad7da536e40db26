"""Rows that sum other rows. A label only makes a row a suspect; the arithmetic decides."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from duckdb import DuckDBPyConnection

from dbstar_profiling.files.cells import Row, is_year
from dbstar_profiling.files.columns import Column
from dbstar_profiling.files.numbers import Number, parse_number
from dbstar_profiling.naming import read_names

_WORD = (
    r"(?:(?:grand|sub|overall)[ -]?)?totals?|sum|summe|gesamt|insgesamt|totaal|totale|razem|celkem"
    r"|итого|всего|合計|合计|总计|합계"
)
_AVERAGE = "average|mean|avg"
_STATISTIC = r"count|median|min(?:imum)?|max(?:imum)?|std\.? ?dev"
# Also run by DuckDB.
SUSPECT = rf"(?i)^\W*(?:{_WORD}|{_AVERAGE}|all|overall)(?:$|[ :(*])|[ -]totals?\W*$|^(?:{_STATISTIC})\W*$"
_BARE = re.compile(rf"\W*(?:{_WORD})\W*", re.IGNORECASE)
_CERTAIN = re.compile(r"\W*(?:grand|sub)[ -]?totals?\W*", re.IGNORECASE)
LABEL_COLUMNS = 4


@dataclass
class _Sums:
    counts: list[int]
    sums: list[float]

    def __add__(self, other: _Sums) -> _Sums:
        return _Sums(
            [a + b for a, b in zip(self.counts, other.counts, strict=True)],
            [a + b for a, b in zip(self.sums, other.sums, strict=True)],
        )


def towers(row: Row, body: Sequence[Row]) -> bool:
    """Whether a row with one label is, in some column, as large as the other rows in view together."""
    if row.kinds.count("text") != 1:
        return False
    for index in row.values:
        own = _size(row.cells[index])
        others = [_size(other.cells[index]) for other in body if other is not row]
        if own > max(others) and own >= sum(others) * 0.99:
            return True
    return False


def dates_statistic(above: Row, row: Row) -> bool:
    """Whether a row only gives the years in which the `Max` or `Min` above it was reached."""
    if not (above.filled and row.filled and _is_statistic(above.first)):
        return False
    return above.filled[0] < row.filled[0] and all(is_year(row.cells[index]) for index in row.filled)


def is_closing_label(cell: str) -> bool:
    return bool(_BARE.fullmatch(cell) or re.fullmatch(f"(?i){_AVERAGE}", cell)) or _is_statistic(cell)


def _is_statistic(label: str) -> bool:
    return bool(re.fullmatch(rf"(?i)(?:{_STATISTIC})\W*", label))


def _figure(cell: str, mark: str) -> Number | None:
    """A closing row may say when its figure was reached: `9.15 2019`."""
    return parse_number(cell, mark) or parse_number(cell.partition(" ")[0], mark)


def _size(text: str) -> float:
    number = parse_number(text, ".") or parse_number(text, ",")
    return float(number.value) if number else 0.0


def judge_totals(
    connection: DuckDBPyConnection,
    others: str,
    suspects: Sequence[Row],
    columns: dict[int, Column],
    keep: bool | None,
) -> tuple[list[Row], list[Row]]:
    """The suspects that are totals, and those that may be. `others` is the table without any of them."""
    measures = {index: column for index, column in columns.items() if column.mark}
    stretches, largest, smallest = _sum_stretches(connection, others, suspects, list(measures.values()))
    nothing = _Sums([0] * len(measures), [0.0] * len(measures))
    everything = sum(stretches.values(), nothing)
    totals: list[Row] = []
    doubts: list[Row] = []
    # The rows since each of the last few totals, for totals of subtotals.
    spans = [nothing]
    for position, row in enumerate(suspects):
        spans = [span + stretches.get(position, nothing) for span in spans]
        if totals and totals[-1].number == row.number - 1 and dates_statistic(totals[-1], row):
            totals.append(row)
            continue
        numbers = [_figure(row.cells[index], column.mark or ".") for index, column in measures.items()]
        labels = [i for i in columns if i in row.filled and row.kinds[i] == "text"]
        label = next((i for i in labels if re.search(SUSPECT, row.cells[i])), None)
        if label is not None:
            # Words among the figures, such as a marker or a year, are no second label.
            labels = [index for index in labels if index == label or index not in measures]
        text = "" if label is None else row.cells[label]
        bare = bool(_BARE.fullmatch(text))
        scopes = [*spans, everything, *([stretches.get(position + 1, nothing)] if bare else [])]
        is_last = all(place <= position for place in stretches)
        is_alone = len(labels) == 1 or (is_last and is_closing_label(text))
        misplaced = label is not None and columns[label].is_typed and is_alone
        filled = sum(bool(number and number.value) for number in numbers)
        average = bool(re.match(_AVERAGE, text, re.IGNORECASE))
        fits = max(_matches(numbers, scope, 2 if text else 3, average) for scope in scopes)
        if _is_statistic(text):
            # Max may be a person, unless he comes under the table's total or repeats its extremes.
            ends = {"max": largest, "min": smallest}.get(text[:3].lower(), [])
            repeated = sum(float(n.value) == end for n, end in zip(numbers, ends, strict=False) if n)
            is_paired = any(_is_statistic(other.first) for other in suspects if other is not row)
            is_extreme = repeated == filled > 0 and (filled > 1 or is_paired)
            proven = is_last and (bool(totals) or is_extreme) and len(labels) == 1
        elif labels and not text:
            # With no telling label, adding up may be chance.
            proven, fits = False, _matches(numbers, everything, 4)
            fits *= fits * 2 > filled
        elif bare or text.lower().endswith("total"):
            # The total of a group of one row proves little, unless there are other such rows.
            alike = bool(totals) or (len(labels) == 1 and len(suspects) > 1)
            proven = fits > 0 or (alike and _matches(numbers, spans[-1], least_rows=1) == filled > 0)
        else:
            proven = len(labels) <= 1 and (fits * 2 > filled if text else fits == filled > 0)
        if (
            proven
            or ((filled or row.values) and (misplaced or _CERTAIN.fullmatch(text)))
            or (bare and keep is False)
        ):
            totals.append(row)
            spans = [*spans[-20:], nothing]
            continue
        own = _Sums([int(bool(n)) for n in numbers], [float(n.value) if n else 0.0 for n in numbers])
        spans, everything = [span + own for span in spans], everything + own
        tops = any(n and top is not None and n.value > top for n, top in zip(numbers, largest, strict=True))
        sparse = len(labels) == 1 and any(not row.cells[index] for index in columns)
        closes = is_last and tops and len(labels) == 1 and _names_a_sum(text, measures.values())
        if measures and ((bare and (tops or sparse)) or closes or (fits and len(labels) <= 1)):
            (totals if keep is False else doubts).append(row)
    return totals, doubts


def _names_a_sum(label: str, measures: Iterable[Column]) -> bool:
    """`Total revenue`, as against `Total Wine`."""
    start = _BARE.match(label)
    rest = label[start.end() :].casefold() if start else ""
    return bool(rest) and (
        read_names([rest])[rest].is_measure or any(rest == c.name.casefold() for c in measures)
    )


def _sum_stretches(
    connection: DuckDBPyConnection, others: str, suspects: Sequence[Row], measures: Sequence[Column]
) -> tuple[dict[int, _Sums], list[float | None], list[float | None]]:
    """Sums of the rows before each suspect and after the last; each column's greatest and least value."""
    if not measures:
        return {}, [], []
    values = ", ".join(f"CAST({column.sql} AS DOUBLE) AS v{n}" for n, column in enumerate(measures))
    lists = ", ".join(
        "[" + ", ".join(f"{function}(v{n})" for n in range(len(measures))) + "]"
        for function in ("count", "fsum", "max", "min")
    )
    starts = f"[0, {', '.join(str(row.number) for row in suspects)}]"
    found = connection.execute(
        f"SELECT stretch, {lists} FROM (SELECT rowid + 1 AS number, {values} FROM {others}) ASOF JOIN "
        f"(SELECT unnest({starts}) AS start, unnest(range({len(suspects) + 1})) AS stretch) "
        "ON number > start GROUP BY stretch"
    ).fetchall()
    stretches = {at: _Sums(counts, [value or 0.0 for value in sums]) for at, counts, sums, *_ in found}
    ends = [
        [row[at][n] for row in found for at in (3, 4) if row[at][n] is not None] for n in range(len(measures))
    ]
    return stretches, [max(own, default=None) for own in ends], [min(own, default=None) for own in ends]


def _matches(numbers: Sequence[Number | None], scope: _Sums, least_rows: int, average: bool = False) -> int:
    """In how many columns the row equals the sum, give or take the rounding of what was summed."""
    matches = 0
    for number, count, total in zip(numbers, scope.counts, scope.sums, strict=True):
        if number and number.value and number.value.is_finite() and count >= least_rows:
            step = float(Decimal(1).scaleb(int(number.value.as_tuple().exponent)))
            if average:
                total, slack = total / count, step / 2
            else:
                slack = min(step * count / 2, abs(total) / 500)
            matches += abs(float(number.value) - total) <= slack + abs(total) * 1e-12
    return matches
