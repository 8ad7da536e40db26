"""Names for tables and columns, unique whatever their case."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence


def unique_names(choices: Sequence[Sequence[str]]) -> list[str]:
    """Give each item its first free choice, else a numbered one. No fallback takes another's first choice."""
    reserved = {names[0].casefold() for names in choices}
    taken: set[str] = set()
    result = []
    for first, *others in choices:
        name = first
        if first.casefold() in taken:
            fallbacks = itertools.chain(others, (f"{first}_{number}" for number in itertools.count(2)))
            name = next(n for n in fallbacks if n.casefold() not in taken and n.casefold() not in reserved)
        taken.add(name.casefold())
        result.append(name)
    return result


def column_names(headings: Iterable[str]) -> list[str]:
    return unique_names([[" ".join(text.split()) or f"column_{n}"] for n, text in enumerate(headings, 1)])
