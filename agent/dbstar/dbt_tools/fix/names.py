"""How strongly one name suggests that another was meant."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum

from dbstar_profiling.naming.similarity import is_same_word, is_slip
from dbstar_profiling.words import split_name, stems


class Evidence(IntEnum):
    WEAK = 1
    """A guess, which stands only if the data confirms it."""
    FAIR = 2
    """Stands unless the data speaks against it."""
    STRONG = 3
    """A slip of the keyboard, or already confirmed by the data."""


def name_evidence(written: str, real: str, tables: Iterable[str] = ()) -> Evidence:
    """`tables` are names whose words a column's name may gain or lose and still mean the same."""
    if is_slip(written, real):
        return Evidence.STRONG
    first, second = split_name(written), split_name(real)
    if len(first) == len(second) and all(map(is_same_word, first, second)):
        return Evidence.FAIR
    first_stems, second_stems = stems(written), stems(real)
    implied = {word for table in tables for word in stems(table)}
    is_nested = first_stems <= second_stems or second_stems <= first_stems
    if is_nested and first_stems & second_stems and first_stems ^ second_stems <= implied:
        return Evidence.FAIR
    return Evidence.WEAK
