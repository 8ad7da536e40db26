"""Small changes to a text."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Splice:
    start: int
    end: int
    text: str


def spliced(text: str, splices: Iterable[Splice]) -> str:
    for splice in sorted(set(splices), reverse=True):
        text = text[: splice.start] + splice.text + text[splice.end :]
    return text


def followed_by(first: Iterable[Splice], second: Iterable[Splice]) -> list[Splice]:
    """Both as changes to the original, where `second` changes the text that `first` gave."""
    merged = sorted(set(first))
    for later in sorted(set(second), reverse=True):
        shift = 0
        for index, earlier in enumerate([*merged, None]):
            if earlier is None or later.start < earlier.start + shift:
                merged.insert(index, Splice(later.start - shift, later.end - shift, later.text))
                break
            start = earlier.start + shift
            if later.end <= start + len(earlier.text):
                inner = Splice(later.start - start, later.end - start, later.text)
                merged[index] = Splice(earlier.start, earlier.end, spliced(earlier.text, [inner]))
                break
            shift += len(earlier.text) - (earlier.end - earlier.start)
    return merged


def with_endings_of(original: str, text: str) -> str:
    """A retyped file, with the original's own bytes for each line whose text is the same."""
    mark = "\ufeff" * original.startswith("\ufeff")
    body = original.removeprefix(mark).rstrip()
    ending = "\r\n" if "\r\n" in original else "\n"
    old, new = (
        re.findall(r"[^\n]*\n", body + ending),
        re.split(r"\r?\n", text.removeprefix("\ufeff").rstrip()),
    )
    lines = [line + ending for line in new]
    matcher = difflib.SequenceMatcher(None, [line.rstrip() for line in old], [line.rstrip() for line in new])
    for first, second, size in matcher.get_matching_blocks():
        lines[second : second + size] = old[first : first + size]
    return mark + "".join(lines).rstrip() + original[len(mark + body) :]
