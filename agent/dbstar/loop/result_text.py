"""Rows and code as a model reads them: whole where they are small, and otherwise cut between lines."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from dbstar.core.jsonable import dumps

WHOLE_ROWS = 60
_WHOLE_CHARACTERS = 3200
_SAMPLE_CHARACTERS = 1200


def result_lines(rows: Sequence[Sequence[Any]], rows_of_many: int, *, is_numbered: bool = True) -> list[str]:
    """A small result is shown whole, since the row that decides may be any of them."""
    lines = [f"{number}: " * is_numbered + dumps(row) for number, row in enumerate(rows)]
    if len(lines) <= WHOLE_ROWS and sum(map(len, lines)) <= _WHOLE_CHARACTERS:
        return lines
    sizes = itertools.accumulate(map(len, lines[:rows_of_many]))
    return lines[: max(1, sum(size <= _SAMPLE_CHARACTERS for size in sizes))]


def shortened(text: str, characters: int) -> str:
    if len(text) <= characters:
        return text
    head = text[:characters]
    whole = head.rpartition("\n")[0] or head.rpartition(" ")[0] or head
    return f"{whole}\n[the rest is left out here]"


def unindented(sql: str) -> str:
    """Indentation would only cost tokens."""
    return "\n".join(line.strip() for line in sql.splitlines())
