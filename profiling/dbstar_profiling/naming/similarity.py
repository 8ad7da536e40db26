"""How alike two names are: for hints, for slips of the keyboard and for renames."""

from __future__ import annotations

from collections.abc import Iterable

from dbstar_profiling.naming import ID_MARKERS
from dbstar_profiling.naming.quantities import CURRENCIES
from dbstar_profiling.words import split_name, stem, word_set

_MARKERS = {
    **dict.fromkeys((*ID_MARKERS, "ref"), "id"),
    **dict.fromkeys(("date", "dt", "on", "at", "ts", "timestamp", "datetime"), "date"),
}
_LABELS = CURRENCIES | word_set("code name value utc is")


def resemblance(first: str, second: str) -> float:
    """From 1, for texts that differ only in case, to 0."""
    from rapidfuzz.distance import Indel

    return Indel.normalized_similarity(first.lower(), second.lower())


def edit_distance(first: str, second: str) -> int:
    """Insertions, deletions, substitutions and swaps of neighbours."""
    from rapidfuzz.distance import OSA

    return OSA.distance(first, second)


def closest(word: str, names: Iterable[str], most: int = 1, least: float = 0.6) -> list[str]:
    """The names that `word` may have been meant for, best first."""
    scores = {name: resemblance(word, name) for name in names}
    return sorted((name for name in scores if scores[name] >= least), key=lambda name: -scores[name])[:most]


def are_numbered_apart(first: str, second: str) -> bool:
    """Whether the names are two members of a family, such as `address_1` and `address_2`."""
    numbers = [[word for word in split_name(name) if word.isdigit()] for name in (first, second)]
    return all(numbers) and numbers[0] != numbers[1]


def is_slip(written: str, real: str) -> bool:
    """A typing error, as against another name of a family: `address_1` for `address_2`, or `us` for `uk`."""
    written, real = written.lower(), real.lower()
    if written.replace("_", "") == real.replace("_", ""):
        return True
    first, second = split_name(written), split_name(real)
    if [word for word in first if word.isdigit()] != [word for word in second if word.isdigit()]:
        return False
    if len(first) != len(second):
        splits_a_word = not (set(first) < set(second) or set(second) < set(first))
        return min(len(written), len(real)) >= 6 and edit_distance(written, real) == 1 and splits_a_word
    different = [pair for pair in zip(first, second, strict=True) if pair[0] != pair[1]]
    return len(different) == 1 and _is_mistyped(*different[0], has_company=len(first) > 1)


def _is_mistyped(written: str, real: str, has_company: bool) -> bool:
    distance, shortest = edit_distance(written, real), min(len(written), len(real))
    if distance == 2:
        # The same start keeps out opposites, such as `unshipped` and `deactivated`.
        return shortest >= 7 and written[:2] == real[:2] and written[-2:] == real[-2:]
    if distance != 1:
        return False
    if real == "id" and len(written) <= 2:
        return has_company and written not in ("ip", "is", "in", "cd", "ad")
    if set(written) == set(real):
        return True
    if len(written) == len(real):
        return shortest >= 5 or (shortest == 4 and written[0] == real[0])
    return shortest >= 3 or (has_company and written[0] == real[0])


def is_restyled(written: str, real: str) -> bool:
    """The same words, but for how a key or a time is marked, or for a label or a currency."""

    def core(name: str) -> set[str]:
        return {_MARKERS.get(word) or stem(word) for word in split_name(name) if word not in _LABELS}

    return bool(core(written)) and core(written) == core(real)


def is_same_word(first: str, second: str) -> bool:
    """An inflection or an abbreviation: `orders` for `order`, `cust` for `customer`, `qty` for `quantity`."""
    short, long = sorted((first, second), key=len)
    if stem(first) == stem(second):
        return True
    if short.isdigit() or len(short) < 2 or short[0] != long[0]:
        return False
    letters = iter(long)
    is_clipped = 3 <= len(short) <= 4 and len(long) - len(short) >= 3 and long.startswith(short)
    is_contracted = not set(short[1:]) & set("aeiou") and all(letter in letters for letter in short)
    return is_clipped or (is_contracted and len(long) - len(short) >= 2)
