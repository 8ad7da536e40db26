"""The months as people write them, in English whatever the locale."""

from __future__ import annotations

MONTH_NAMES = tuple(
    "January February March April May June July August September October November December".split()
)
MONTH_NUMBERS = {
    **{spelling.lower(): at for at, name in enumerate(MONTH_NAMES, 1) for spelling in (name, name[:3])},
    "sept": 9,
}
# Longest first, so that a match takes the whole name.
MONTH_PATTERN = f"(?:{'|'.join(sorted(MONTH_NUMBERS, key=len, reverse=True))})"
