"""The part of `--guidelines` that code can apply by itself."""

from __future__ import annotations

import re
from dataclasses import dataclass

_SMALL_NUMBERS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_PLACES = re.compile(rf"\b(\d\d?|{'|'.join(_SMALL_NUMBERS)})[ -]*(?:decimals?|d\.?p\b|places|digits after)")
_WHOLE = re.compile(
    r"\b(nearest whole|whole (number|dollar|euro|pound|unit|percent|figure)|integer|(no|without) decimals?)"
)
_BARE = re.compile(
    r"\b(just|only) (an?|the) (\w+ )?(number|integer|value|name|answer|figure|list|code|id|word|date|percent)"
    r"|\b(number|value|name|answer) (only|alone)"
    r"|must be (an?|the)\b|comma[ -]separated"
)


@dataclass(frozen=True)
class Style:
    places: int | None = None
    bare: bool = False
    """The value alone, with no sentence around it."""
    separators: bool = True
    percentages: bool = True
    """Whether fractions are shown as percentages."""


def read_guidelines(guidelines: str | None) -> Style:
    text = (guidelines or "").lower()
    places = 0 if _WHOLE.search(text) else None
    if match := _PLACES.search(text):
        places = int(match[1]) if match[1].isdigit() else _SMALL_NUMBERS.index(match[1])
    bare = bool(_BARE.search(text))
    separators = not bare and not re.search(r"\b(no|without) (thousands? )?(separators?|commas?)", text)
    wants_percentage = re.search(r"percent|%", text) and not re.search(r"(not|no) (as )?(an? )?percent", text)
    wants_fraction = bare or re.search(r"\bfraction|as a (decimal|ratio)", text)
    return Style(places, bare, separators, bool(wants_percentage or not wants_fraction))
