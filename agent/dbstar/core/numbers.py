"""How a cell is written for a reader."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from dbstar.core.calendar import as_moment, floor, period_name
from dbstar.core.jsonable import dumps
from dbstar_profiling.figures import exact, readable, rounded
from dbstar_profiling.naming import names_rows
from dbstar_profiling.words import split_name

_MOST_SHARED_PLACES = 6
# A p-value may have hundreds of leading noughts.
_TINY = Decimal("1e-12")


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def period_unit(value: Any, column: str) -> str | None:
    """Month or quarter, where a column is named for one and the date is its first day."""
    words = split_name(column) if isinstance(value, dt.date) else []
    if not words or words[-1] not in ("month", "quarter") or (moment := as_moment(value)) is None:
        return None
    # A fiscal quarter is known by its first month, since its number isn't the calendar's.
    unit = "month" if "fiscal" in words else words[-1]
    return unit if floor(moment, unit) == moment else None


def format_cell(value: Any, column: str = "", percentage: bool = False) -> str:
    if unit := period_unit(value, column):
        return period_name(value, unit)
    if not is_number(value):
        return _other(value)
    number = exact(value)
    if not number.is_finite():
        return str(number)
    if percentage:
        return readable(exact(value, 2), digits=3) + "%"
    if 0 < abs(number) < _TINY:
        return f"{number:.1e}"
    return readable(number, not names_rows(column))


def format_rows(
    columns: Sequence[str], rows: Sequence[Sequence[Any]], percentages: Sequence[str] = ()
) -> list[list[str]]:
    """Cells for a table, where the numbers of a column share their decimal places so that they line up."""
    formatted = []
    for position, name in enumerate(columns):
        values, is_percentage = [row[position] for row in rows], name in percentages
        texts = [format_cell(value, name, is_percentage) for value in values]
        numbers = [i for i, value in enumerate(values) if is_number(value) and exact(value).is_finite()]
        numbers = [i for i in numbers if "e" not in texts[i]]
        places = max((len(texts[i].rstrip("%").partition(".")[2]) for i in numbers), default=0)
        for i in numbers if 0 < places <= _MOST_SHARED_PLACES else []:
            number = exact(values[i], 2 if is_percentage else 0)
            texts[i] = rounded(number, places, not names_rows(name)) + "%" * is_percentage
        formatted.append(texts)
    return [list(row) for row in zip(*formatted, strict=True)]


def _other(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, dt.datetime):
        at_midnight = value.time() == dt.time() and value.tzinfo is None
        return value.date().isoformat() if at_midnight else value.isoformat(sep=" ")
    if isinstance(value, bool | list | tuple | dict):
        return dumps(value)
    return value.hex() if isinstance(value, bytes) else str(value)
