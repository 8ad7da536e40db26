"""What a single cell looks like, and the tidying that every cell gets."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from typing import Literal

from dbstar_profiling.files.dates import match_date
from dbstar_profiling.files.numbers import parse_number

CellKind = Literal["blank", "missing", "number", "date", "text"]

# These mean "no value" only among numbers, dates or booleans. In text, NA may be Namibia.
_MISSING = {
    *("na", "n/a", "n.a.", "n.a", "nan", "nat", "null", "none", "nil", "\\n", "<na>", "(blank)", "missing"),
    *("-", "--", "–", "—", ".", "..", "...", "…", "?", "$-", "$ -", "0000-00-00", "0000-00-00 00:00:00"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"),
}
# Full-width, Arabic and Persian digits and signs, which are translated in cells that hold nothing else.
_OTHER_FIGURES = "０１２３４５６７８９，．－＋％／：￥＄٠١٢٣٤٥٦٧٨٩٫٬۰۱۲۳۴۵۶۷۸۹"
_FIGURES = "0123456789,.-+%/:¥$0123456789.,0123456789"
_YEAR = re.compile(r"(?:19|20)\d\d")


def tidy_sql(cell: str) -> str:
    """Without outer spaces, with ordinary spaces and composed accents; NULL if nothing is left."""
    spaced = rf"regexp_replace(nfc_normalize({cell}), '[\x{{a0}}\x{{202f}}\x{{2009}}]', ' ', 'g')"
    trimmed = rf"regexp_replace({spaced}, '^[\s\x00\x{{feff}}]+|[\s\x00]+$', '', 'g')"
    # Exports write ="00123" so that Excel keeps the zeros.
    trimmed = rf"""regexp_replace({trimmed}, '^="([^"]*)"$', '\1')"""
    figures = f"regexp_full_match({cell}, '[{_OTHER_FIGURES}0-9,./: \u3000+-]+')"
    trimmed = f"""CASE WHEN {figures} THEN trim(translate({cell}, '{_OTHER_FIGURES}\u3000', '{_FIGURES} '))
        ELSE {trimmed} END"""
    # Most cells need nothing, and this test is far cheaper than the cure.
    clean = f"{cell} >= '!' AND strlen({cell}) = length({cell}) AND {cell}[-1] >= '#'"
    return f"CASE WHEN {clean} THEN {cell} ELSE nullif({trimmed}, '') END"


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING


def is_year(text: str) -> bool:
    return bool(_YEAR.fullmatch(text))


def cell_kind(text: str) -> CellKind:
    if not text:
        return "blank"
    if is_missing(text):
        return "missing"
    if parse_number(text, ".") or parse_number(text, ","):
        return "number"
    return "date" if match_date(text) else "text"


@dataclass
class Row:
    number: int
    """From 1, as a spreadsheet would show it."""
    cells: list[str]

    @functools.cached_property
    def filled(self) -> list[int]:
        return [index for index, cell in enumerate(self.cells) if cell]

    @functools.cached_property
    def kinds(self) -> list[CellKind]:
        return [cell_kind(cell) for cell in self.cells]

    @property
    def values(self) -> list[int]:
        """Where it holds numbers or dates."""
        return [index for index in self.filled if self.kinds[index] in ("number", "date")]

    @property
    def first(self) -> str:
        return self.cells[self.filled[0]]

    @property
    def text(self) -> str:
        return " | ".join(self.cells[index] for index in self.filled)
