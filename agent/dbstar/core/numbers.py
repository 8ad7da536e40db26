"""How a cell is written for a reader."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from dbstar.core.jsonable import dumps

_WIDE = Context(prec=1000, rounding=ROUND_HALF_UP)
_MOST_SHARED_PLACES = 6
# Years and identifiers read wrongly with thousands separators.
_LABEL_COLUMN = re.compile(
    r"(?i:(^|[\W_])(id|key|code|year|yr|zip|no|number|mcc)$)|[a-z](Id|ID|Key|Code|Year)$"
)
_CALENDAR_COLUMN = re.compile(r"quarter|month|week|day|hour", re.IGNORECASE)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def names_rows(column: str) -> bool:
    """Whether a column's numbers are labels, such as years and identifiers, rather than quantities."""
    return bool(_LABEL_COLUMN.search(column) or _CALENDAR_COLUMN.fullmatch(column))


def exact(value: int | float | Decimal) -> Decimal:
    return Decimal(repr(value)) if isinstance(value, float) else Decimal(value)


def rounded(value: Decimal, places: int, separators: bool) -> str:
    """Round half away from zero, as SQL and people do; Python's own formats round half to even."""
    number = value.quantize(Decimal(1).scaleb(-places), context=_WIDE)
    return format(number if number else number.copy_abs(), ",f" if separators else "f")


def format_cell(value: Any, column: str = "", percentage: bool = False) -> str:
    """Two decimal places; below 1, significant digits instead, so that no small figure reads as zero."""
    if not is_number(value):
        return _other(value)
    number = exact(value)
    if not number.is_finite():
        return str(number)
    if percentage:
        return _readable(number.scaleb(2, context=_WIDE), True, digits=3) + "%"
    return _readable(number, not _LABEL_COLUMN.search(column), digits=4)


def format_rows(
    columns: Sequence[str], rows: Sequence[Sequence[Any]], percentages: Sequence[str] = ()
) -> list[list[str]]:
    """Cells for a table, where the numbers of a column share their decimal places so that they line up."""
    formatted = []
    for position, name in enumerate(columns):
        values, is_percentage = [row[position] for row in rows], name in percentages
        texts = [format_cell(value, name, is_percentage) for value in values]
        numbers = [i for i, value in enumerate(values) if is_number(value) and exact(value).is_finite()]
        places = max((len(texts[i].rstrip("%").partition(".")[2]) for i in numbers), default=0)
        for i in numbers if 0 < places <= _MOST_SHARED_PLACES else []:
            number = exact(values[i]).scaleb(2 if is_percentage else 0, context=_WIDE)
            texts[i] = rounded(number, places, not _LABEL_COLUMN.search(name)) + "%" * is_percentage
        formatted.append(texts)
    return [list(row) for row in zip(*formatted, strict=True)]


def _readable(number: Decimal, separators: bool, digits: int) -> str:
    if number == number.to_integral_value():
        return rounded(number, 0, separators)
    places = 2 if abs(number) >= 1 else digits - 1 - number.adjusted()
    text = rounded(number, places, separators)
    return text[: max(len(text.rstrip("0")), text.index(".") + 3)]


def _other(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, dt.datetime):
        at_midnight = value.time() == dt.time() and value.tzinfo is None
        return value.date().isoformat() if at_midnight else value.isoformat(sep=" ")
    if isinstance(value, bool | list | tuple | dict):
        return dumps(value)
    return value.hex() if isinstance(value, bytes) else str(value)


def period_name(start: dt.date, unit: str) -> str:
    day = f"{start.day} {start:%b %Y}"
    return {
        "year": f"{start.year}",
        "quarter": f"Q{(start.month + 2) // 3} {start.year}",
        "month": f"{start:%b %Y}",
        "week": f"the week of {day}",
    }.get(unit, day)
