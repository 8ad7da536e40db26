"""What varies in the names of a family's members: a period or a number."""

from __future__ import annotations

import re
from typing import NamedTuple

from dbstar_profiling.months import MONTH_NUMBERS
from dbstar_profiling.words import split_name, word_set

_DATE_DIGITS = re.compile(r"(1[6-9]|2[01])\d\d((0[1-9]|1[0-2])([0-3]\d(\d\d){0,3})?)?")
_TOKEN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+|\d+")
_ORDINAL_ENDINGS = ("st", "nd", "rd", "th", "of")
_COUNTERS = word_set("part shard chunk batch page q h w wk week fy")
# Successive versions hold the same rows, so adding them up would count each several times.
_VERSIONS = word_set("v r ver version rev revision release copy backup bak")
_SEPARATORS = " _-.,()[]"

Period = tuple[int, ...]
"""A year, a year and month, or a whole date."""


class MemberName(NamedTuple):
    stem: str
    """The name without what varies."""
    mark: str
    """What varies, as written."""
    is_dated: bool


def read_member_name(name: str) -> MemberName | None:
    """`orders_2024_q1` gives `orders` and `2024_q1`. None for a name with no period or trailing number."""
    tokens = list(_TOKEN.finditer(name))
    words = [token[0].lower() for token in tokens]
    dated = [at for at, word in enumerate(words) if _DATE_DIGITS.fullmatch(word)]
    dated = dated or [at for at, word in enumerate(words) if word in MONTH_NUMBERS]
    if not dated and not (words and words[-1].isdigit()):
        return None
    first = last = dated[0] if dated else len(words) - 1
    while first and _leads_mark(tokens, first - 1, bool(dated)):
        first -= 1
    while _continues_mark(words[last + 1 : last + 3]):
        last += 1
    # The digits of `pm10` and `address2` are part of a word.
    if (not dated and _is_glued(tokens, first)) or not _VERSIONS.isdisjoint(words[first - 1 : first]):
        return None
    start, end = tokens[first].start(), tokens[last].end()
    before, after = name[:start].rstrip(_SEPARATORS), name[end:].lstrip(_SEPARATORS)
    joint = (name[len(before) : start][:1] or "_") if before and after else ""
    return MemberName(before + joint + after, name[start:end], bool(dated))


def _leads_mark(tokens: list[re.Match[str]], at: int, is_dated: bool) -> bool:
    word = tokens[at][0].lower()
    if word in _COUNTERS or word in MONTH_NUMBERS:
        return True
    is_counted = at > 0 and tokens[at - 1][0].lower() in (*_COUNTERS, *MONTH_NUMBERS)
    is_day_or_month = is_dated and len(word) == 2 and not _is_glued(tokens, at)
    return word.isdigit() and (is_counted or is_day_or_month)


def _continues_mark(following: list[str]) -> bool:
    if not following:
        return False
    leads_number = following[0] in (*_COUNTERS, "to", "t") and following[-1].isdigit()
    return following[0].isdigit() or following[0] in MONTH_NUMBERS or leads_number


def _is_glued(tokens: list[re.Match[str]], at: int) -> bool:
    return at > 0 and tokens[at][0].isdigit() and tokens[at - 1].end() == tokens[at].start()


def natural_order(name: str) -> tuple[list[Period], list[int], str]:
    """By date, then by number, so that `part_2` comes before `part_10`."""
    numbers = [MONTH_NUMBERS.get(word) or int(word) for word in split_name(name) if _counts(word)]
    return periods_in(name), numbers, name


def _counts(word: str) -> bool:
    return word.isdecimal() or word in MONTH_NUMBERS


def periods_in(text: str) -> list[Period]:
    """Dates in a question or a name: `20240105`, `2024-01-05`, `5 January 2024`, `Jan 2024`, `2024`."""
    words = [word for word in split_name(text) if word not in _ORDINAL_ENDINGS]
    periods: list[Period] = []
    for at, word in enumerate(words):
        if not _DATE_DIGITS.fullmatch(word):
            continue
        if len(word) > 4:
            periods.append((int(word[:4]), *(int(word[i : i + 2]) for i in (4, 6) if i < len(word))))
        else:
            before, after = words[max(at - 2, 0) : at], words[at + 1 : at + 3]
            named = any(word in MONTH_NUMBERS for word in before)
            periods.append((int(word), *_month_and_day(before if named else after)))
    return periods


def _month_and_day(words: list[str]) -> Period:
    numbers = [int(word) for word in words if word.isdecimal() and len(word) <= 2]
    months = [MONTH_NUMBERS[word] for word in words if word in MONTH_NUMBERS]
    if months:
        return (months[-1], *numbers[:1])
    starts_with_month = numbers and len(words[0]) == 2 and words[0].isdigit() and 1 <= numbers[0] <= 12
    return tuple(numbers) if starts_with_month else ()
