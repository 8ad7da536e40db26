"""Dates that a spreadsheet saved as its own count of days, such as 45672."""

from __future__ import annotations

from collections.abc import Sequence

from dbstar_profiling.files.numbers import Number
from dbstar_profiling.naming import read_name
from dbstar_profiling.words import split_name, word_set

_DATE_WORDS = word_set("date datetime timestamp dob birthday birthdate datum fecha")
# `sales_to_date` and `visits_by_date` are figures.
_LINKS = word_set("to per by")
_YEAR_1927, _YEAR_2064 = 10_000, 60_000


def names_date(column: str) -> bool:
    words = split_name(column)
    if not words or read_name(column).marker or not _LINKS.isdisjoint(words[1:-1]):
        return False
    is_event = len(words) > 1 and words[-1] in ("at", "on") and words[-2].endswith("ed")
    leads = words[0] in _DATE_WORDS and not read_name(column).is_measure
    return words[-1] in _DATE_WORDS or words == ["day"] or is_event or leads


def are_day_numbers(numbers: Sequence[Number]) -> bool:
    return all(
        not number.unit and not number.scale and _YEAR_1927 < number.value < _YEAR_2064 for number in numbers
    )


def day_number_sql(cell: str, numbers: Sequence[Number]) -> str:
    """A fraction is the time of day."""
    if not any(number.value % 1 for number in numbers):
        return f"DATE '1899-12-30' + CAST(CAST({cell} AS DOUBLE) AS INTEGER)"
    return f"TIMESTAMP '1899-12-30' + to_seconds(round(CAST({cell} AS DOUBLE) * 86400))"
