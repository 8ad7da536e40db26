"""Whether an answer gives a stated value: tolerant of format and rounding, not of sign or extra items."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any

from dbstar.answer import Answer
from dbstar.core.numbers import format_cell, is_number
from dbstar_profiling.figures import exact

_NUMBER = re.compile(r"([-−+]?)[$€£]?([-−]?)(\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d*\.?\d+(?:[eE][-+]?\d+)?) ?%?")
_SAME_WORDS = {"yes": "true", "no": "false"}


def gives_stated(answer: Answer, stated: Any) -> bool:
    if _words(stated) == "not applicable":
        return answer.status == "unanswerable" or _words(answer.text) == "not applicable"
    if not answer.sql:
        return False
    # Only the leading row counts, or a long table would be right by containing the answer somewhere.
    leading = [part for cited in answer.citations if cited.row == 0 for part in (cited.value, cited.text)]
    if not isinstance(stated, list) and any(_same(value, stated) for value in (answer.text, *leading)):
        return True
    items = stated if isinstance(stated, list) else str(stated).split(",")
    if len(items) < 2 and not isinstance(stated, list):
        return False
    columns = [] if answer.truncated else list(zip(*answer.rows, strict=True))
    listed = [answer.text.split(","), *columns, *(cell for cell in leading if isinstance(cell, list))]
    return any(_same_items(list(values), items) for values in listed)


def _same_items(values: list[Any], items: list[Any]) -> bool:
    def order(value: Any) -> tuple[Decimal, str]:
        number = _number(value)
        return (Decimal(0), _words(value)) if number is None else (number, "")

    pairs = zip(sorted(values, key=order), sorted(items, key=order), strict=False)
    return len(values) == len(items) and all(_same(value, item) for value, item in pairs)


def _same(value: Any, stated: Any) -> bool:
    number, wanted = _number(value), _number(stated)
    if number is None or wanted is None:
        return _words(value) == _words(stated)
    places = max(0, -int(wanted.as_tuple().exponent))
    # Right to the stated figure's last digit; a figure stated to 14 places carries its author's float noise.
    within = max(Decimal(5).scaleb(-places - 1), abs(wanted) * Decimal("1e-9"))
    if not places:
        within = min(within, abs(wanted) / 1000)
    return abs(number - wanted) <= within and number * wanted >= 0


def _number(value: Any) -> Decimal | None:
    if is_number(value):
        return exact(value) if exact(value).is_finite() else None
    match = _NUMBER.fullmatch(str(value).strip().rstrip("."))
    if not match:
        return None
    return Decimal(match[3].replace(",", "")) * (-1 if (match[1] + match[2]).strip("+") else 1)


def _words(value: Any) -> str:
    words = " ".join(re.findall(r"(?<!\w)-?\d+(?:\.\d+)?|[^\W_]+", format_cell(value, "id").casefold()))
    return _SAME_WORDS.get(words, words)
