"""How strongly one name suggests that another was meant."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum

from dbstar_profiling.words import split_name, stem

_MARKERS = {
    **dict.fromkeys(("id", "key", "ref", "pk", "fk"), "id"),
    **dict.fromkeys(("date", "dt", "on", "at", "ts", "timestamp", "datetime"), "date"),
}
_LABELS = {"code", "name", "value", "utc", "usd", "eur", "gbp", "dollars", "is"}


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
    if len(first) == len(second) and all(map(_same_word, first, second)):
        return Evidence.FAIR
    first_stems, second_stems = stems(written), stems(real)
    implied = {word for table in tables for word in stems(table)}
    is_nested = first_stems <= second_stems or second_stems <= first_stems
    if is_nested and first_stems & second_stems and first_stems ^ second_stems <= implied:
        return Evidence.FAIR
    return Evidence.WEAK


def is_restyled(written: str, real: str) -> bool:
    """The same words, but for how a key or a time is marked, or for a label or a currency."""

    def core(name: str) -> list[str]:
        words = [word for word in split_name(name) if word not in _LABELS]
        return sorted({_MARKERS.get(word) or stem(word) for word in words})

    return bool(core(written)) and core(written) == core(real)


def stems(name: str) -> set[str]:
    return set(map(stem, split_name(name)))


def is_slip(written: str, real: str) -> bool:
    """A typing error, as against another name of a family: `address_1` for `address_2`, or `us` for `uk`."""
    written, real = written.lower(), real.lower()
    if written.replace("_", "") == real.replace("_", ""):
        return True
    first, second = split_name(written), split_name(real)
    if [word for word in first if word.isdigit()] != [word for word in second if word.isdigit()]:
        return False
    if len(first) != len(second):
        return (
            min(len(written), len(real)) >= 6
            and _distance(written, real) == 1
            and _splits_a_word(first, second)
        )
    different = [pair for pair in zip(first, second, strict=True) if pair[0] != pair[1]]
    return len(different) == 1 and _is_mistyped(*different[0], has_company=len(first) > 1)


def _splits_a_word(first: list[str], second: list[str]) -> bool:
    return not (set(first) < set(second) or set(second) < set(first))


def _is_mistyped(written: str, real: str, has_company: bool) -> bool:
    distance, shortest = _distance(written, real), min(len(written), len(real))
    if distance == 2:
        # The same start keeps out opposites, such as `unshipped` and `deactivated`.
        return (
            shortest >= 7 and written[:2] == real[:2] and written[-1] == real[-1] and written[-2] == real[-2]
        )
    if distance != 1:
        return False
    if real == "id" and len(written) <= 2:
        return has_company and written not in ("ip", "is", "in", "cd", "ad")
    if sorted(written) == sorted(real) or set(written) == set(real):
        return True
    if len(written) == len(real):
        return shortest >= 5 or (shortest == 4 and written[0] == real[0])
    return shortest >= 3 or (has_company and written[0] == real[0])


def _same_word(first: str, second: str) -> bool:
    short, long = sorted((first, second), key=len)
    if stem(first) == stem(second):
        return True
    if short.isdigit() or len(short) < 2 or short[0] != long[0]:
        return False
    letters = iter(long)
    is_clipped = (
        len(short) >= 3 and len(long) - len(short) >= 3 and long.startswith(short) and len(short) <= 4
    )
    is_contracted = not set(short[1:]) & set("aeiou") and all(letter in letters for letter in short)
    return is_clipped or (is_contracted and len(long) - len(short) >= 2)


def _distance(first: str, second: str) -> int:
    """Insertions, deletions, substitutions and swaps of neighbours."""
    rows = [list(range(len(second) + 1))]
    for i, a in enumerate(first, 1):
        row = [i]
        for j, b in enumerate(second, 1):
            cost = min(rows[-1][j] + 1, row[-1] + 1, rows[-1][j - 1] + (a != b))
            if i > 1 and j > 1 and a == second[j - 2] and first[i - 2] == b:
                cost = min(cost, rows[-2][j - 2] + 1)
            row.append(cost)
        rows.append(row)
    return rows[-1][-1]
