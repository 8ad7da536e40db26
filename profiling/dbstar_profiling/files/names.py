"""Names for tables and columns, unique whatever their case."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path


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


def file_names(wanted: Sequence[tuple[str, Path]], joint: str) -> list[str]:
    """Unique names for what was found in files. Namesakes in several folders are named after those."""
    folders: dict[str, set[Path]] = defaultdict(set)
    for name, path in wanted:
        folders[name.casefold()].add(path.parent)
    choices = []
    for name, path in wanted:
        rivals = folders[name.casefold()] - {path.parent}
        # Among equals none keeps the bare name, which would pass for the whole.
        if any(len(rival.parts) <= len(path.parent.parts) for rival in rivals):
            parts = path.parent.parts
            depth = next(
                (n for n in range(1, len(parts)) if all(r.parts[-n:] != parts[-n:] for r in rivals)), 1
            )
            name = joint.join([*parts[-depth:], name])
        choices.append([name, f"{name}_{path.suffix[1:]}"])
    return unique_names(choices)


def column_names(headings: Iterable[str]) -> list[str]:
    return unique_names([[" ".join(text.split()) or f"column_{n}"] for n, text in enumerate(headings, 1)])
