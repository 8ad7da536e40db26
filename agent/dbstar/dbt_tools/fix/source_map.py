"""Carries an edit of compiled SQL back to the Jinja source.

Text outside Jinja's tags, and the strings inside them, reach the compiled SQL unchanged but for spaces.
So an edit belongs to the longest such piece that the compiled SQL repeats around it.
"""

from __future__ import annotations

import bisect
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from dbstar.dbt_tools.fix.splice import Splice, spliced
from dbstar.dbt_tools.scratch.jinja import STRING, TAG

_NOT_SQL = re.compile(r"\b(config|ref|source|var|env_var|run_query|statement)\s*\(")


@dataclass
class _Piece:
    file: str
    start: int
    end: int
    text: str
    """Without its spaces."""
    offsets: list[int]
    is_string: bool


def to_source(compiled: str, edits: Iterable[Splice], sources: Mapping[str, str]) -> dict[str, str] | None:
    """The new text of each file that changes; None if an edit has no one place. The model's file is first."""
    squeezed, offsets = _squeeze(compiled, 0)
    pieces = [piece for file, text in sources.items() for piece in _pieces(file, text)]
    placed: dict[str, set[Splice]] = {}
    for edit in edits:
        found = _place(edit, compiled, squeezed, offsets, pieces)
        if not found and edit.start == edit.end > offsets[-1] and sources:
            file = next(iter(sources))
            found = [(file, Splice(len(sources[file].rstrip()), len(sources[file].rstrip()), edit.text))]
        if not found:
            return None
        for file, moved in found:
            text = moved.text.replace("\n", "\r\n") if "\r\n" in sources[file] else moved.text
            placed.setdefault(file, set()).add(Splice(moved.start, moved.end, text))
    for group in map(sorted, placed.values()):
        # A loop's text can't be changed one way for one turn and another way for the next.
        if any(a.end > b.start or a.start == b.start for a, b in itertools.pairwise(group)):
            return None
    return {file: spliced(sources[file], group) for file, group in placed.items()}


def literal_parts(text: str) -> Iterator[tuple[int, int]]:
    """The spans between Jinja's tags."""
    position = 0
    for tag in TAG.finditer(text):
        yield position, tag.start()
        position = tag.end()
    yield position, len(text)


def _place(
    edit: Splice, compiled: str, squeezed: str, offsets: list[int], pieces: list[_Piece]
) -> list[tuple[str, Splice]]:
    # A name may be put together from pieces, so only the letters that change need to lie in one.
    for attempt in (edit, _narrowed(edit, compiled)):
        first, last = (bisect.bisect_left(offsets, position) for position in (attempt.start, attempt.end))
        is_new_clause = first == last and attempt.text.startswith("\n")
        is_suffix = first == last and not compiled[attempt.start - 1].isspace() and attempt.text[-1:] != "."
        matches = []
        for piece in pieces:
            if piece.is_string and is_new_clause:
                continue
            lowest, highest = last - len(piece.text), first
            if first == last and not is_new_clause:
                lowest, highest = (lowest, first - 1) if is_suffix else (lowest + 1, first)
            position = squeezed.find(piece.text, max(0, lowest), highest + len(piece.text))
            if position >= 0 and piece.text:
                matches.append((piece, first - position, last - position))
        if is_new_clause:
            # The text before it may be inside an `if`, and the clause must not be.
            matches = [match for match in matches if match[1] < len(match[0].text)]
        if matches:
            longest = max(len(match[0].text) for match in matches)
            best = [match for match in matches if len(match[0].text) == longest]
            if len({match[0].file for match in best}) > 1 or (len(best) > 1 and edit.start == edit.end):
                return []
            return [(piece.file, _moved(attempt, piece, a, b, is_suffix)) for piece, a, b in best]
    return []


def _moved(edit: Splice, piece: _Piece, first: int, last: int, is_suffix: bool) -> Splice:
    if first < last:
        return Splice(piece.offsets[first], piece.offsets[last - 1] + 1, edit.text)
    after_previous = piece.offsets[first - 1] + 1 if first else piece.start
    position = after_previous if is_suffix else piece.offsets[first]
    return Splice(position, position, edit.text)


def _narrowed(edit: Splice, compiled: str) -> Splice:
    old, new = compiled[edit.start : edit.end], edit.text
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    return Splice(edit.start + head, edit.end - tail, new[head : len(new) - tail])


def _shared_start(first: str, second: str) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def _pieces(file: str, text: str) -> Iterator[_Piece]:
    for start, end in literal_parts(text):
        yield _Piece(file, start, end, *_squeeze(text[start:end], start), is_string=False)
    for tag in TAG.finditer(text):
        if not tag[0].startswith("{#") and not _NOT_SQL.search(tag[0]):
            for string in STRING.finditer(tag[0]):
                start, end = tag.start() + string.start() + 1, tag.start() + string.end() - 1
                yield _Piece(file, start, end, *_squeeze(text[start:end], start), is_string=True)


def _squeeze(text: str, start: int) -> tuple[str, list[int]]:
    kept = [index for index, letter in enumerate(text) if not letter.isspace() and letter != "\ufeff"]
    return "".join(text[index] for index in kept), [start + index for index in kept]
