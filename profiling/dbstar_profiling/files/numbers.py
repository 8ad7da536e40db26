"""Numbers as people write them. Python judges sample values; the SQL made here converts every row."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from dbstar_profiling.files.engine import literal

_CURRENCY = (
    r"(?:US|AU|CA|NZ|HK|MX|[ACRS])?\$|[€£¥₹₩₽₺₪₫฿₦₱]|zł|Kč|kr"
    r"|USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|INR|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|SGD|HKD"
)
UNITS = r"kg|mg|lbs?|oz|km|cm|mm|ft|ml|kWh|MWh|ms|°[CF]|pcs|days?|hrs?|hours?|min"
_SCALES = {
    "k": 3,
    "thousand": 3,
    "m": 6,
    "mn": 6,
    "million": 6,
    "b": 9,
    "bn": 9,
    "billion": 9,
    "t": 12,
    "trillion": 12,
}
_NUMBER = re.compile(
    rf"(?P<before>[-−–+( ]*(?:(?P<currency>{_CURRENCY})[-−–+( ]*)?)"
    r"(?P<digits>[.,]?\d(?:[\d.,'’ ]*\d)?)(?P<exponent>[eE][-+]?\d{1,3})?"
    rf"(?P<after> ?(?P<scale>(?i:{'|'.join(_SCALES)}))?\)? ?(?P<unit>%|{_CURRENCY}|{UNITS})?\)?-?)",
    re.ASCII,
)
_GROUPED = r"\d*|[1-9]\d{0,2}([%s'’ ])\d{3}(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3}"
_WHOLE_PART = {".": re.compile(_GROUPED % ","), ",": re.compile(_GROUPED % ".")}
_PLAIN = re.compile(r"-?\d*\.?\d+(?:[eE][-+]?\d+)?", re.ASCII)
_INFINITY = re.compile(r"[-+]?inf(?:inity)?", re.IGNORECASE)
_DOUBLE_DIGITS = 17


@dataclass(frozen=True)
class Number:
    text: str
    value: Decimal
    unit: str = ""
    scale: str = ""
    """A suffix such as `M`."""
    floating: bool = False
    code_like: bool = False

    @property
    def plain(self) -> bool:
        return bool(_PLAIN.fullmatch(self.text)) and Decimal(self.text) == self.value

    @property
    def places(self) -> int:
        exponent = self.value.as_tuple().exponent
        return max(0, -exponent) if isinstance(exponent, int) else 0


@functools.lru_cache(maxsize=4096)
def parse_number(text: str, mark: str) -> Number | None:
    """Read `text` with `mark` as the decimal mark."""
    if _INFINITY.fullmatch(text):
        return Number(text, Decimal(text), floating=True)
    match = _NUMBER.fullmatch(text) if len(text) < 100 else None
    if not match:
        return None
    whole, _, fraction = match["digits"].partition(mark)
    if not _WHOLE_PART[mark].fullmatch(whole) or (fraction and not fraction.isdigit()):
        return None
    around = match["before"] + match["after"]
    signs = re.findall(r"[-−–+(]", around)
    scale, exponent = match["scale"] or "", match["exponent"] or ""
    if len(signs) > 1 or around.count("(") != around.count(")"):
        return None
    if (match["currency"] and match["unit"]) or (scale and exponent):
        return None
    power = exponent or f"e{_SCALES.get(scale.lower(), 0)}"
    sign = "-" if signs and signs != ["+"] else ""
    value = Decimal(f"{sign}{re.sub(r'[^0-9]', '', whole) or 0}.{fraction}{power}")
    unit = match["currency"] or match["unit"] or ""
    padded = len(whole) > 1 and whole[0] == "0"
    telephone = signs == ["+"] and len(whole) > 7 and "," not in whole
    # 12E3 is more often a part number than twelve thousand.
    code_like = not unit and (padded or (not fraction and (telephone or exponent[1:].isdigit())))
    return Number(text, value, unit, scale, bool(exponent), code_like)


def are_quantities(numbers: Sequence[Number]) -> bool:
    """False for codes that only look like numbers: 00123, seat 12B, a 20-digit account."""
    if any(number.code_like for number in numbers) or all(number.value.is_infinite() for number in numbers):
        return False
    if all(number.text.isdigit() for number in numbers):
        return all(number.value < 2**63 for number in numbers)
    lettered = [number for number in numbers if len(number.scale) == 1 and not number.unit]
    letters = {number.scale for number in lettered}
    if letters and not any(number.unit for number in numbers):
        convincing = "K" in letters or "k" in letters or any("." in number.text for number in lettered)
        return convincing and letters <= set("kKMB")
    return True


def number_type(numbers: Sequence[Number]) -> str:
    if any(number.floating for number in numbers):
        return "DOUBLE"
    places = max(number.places for number in numbers)
    whole = max(max(number.value.adjusted() + 1, 1) for number in numbers)
    if not places and all(abs(number.value) < 2**63 for number in numbers):
        return "BIGINT"
    fits_double = all(len(number.value.as_tuple().digits) <= _DOUBLE_DIGITS for number in numbers)
    if whole + places > 38 or (places > 8 and fits_double):
        return "DOUBLE"
    # DuckDB keeps a product of narrow decimals narrow, so those are used only where it has room.
    return f"DECIMAL({18 if places <= 2 and whole <= 7 else 38}, {places})"


def number_text_sql(cell: str, mark: str, scaled: bool) -> str:
    """SQL that rewrites any text that `parse_number` accepts as a plain number."""
    digits = rf"regexp_extract({cell}, '[.,]?\d(.*\d)?')"
    digits = f"replace(regexp_replace({digits}, '[^-0-9eE{mark}]', '', 'g'), ',', '.')"
    sign = rf"CASE WHEN regexp_matches({cell}, '^\D*[-−–(]|-$') THEN '-' ELSE '' END"
    if not scaled:
        return f"{sign} || {digits}"
    suffix = rf"\d ?((?i:{'|'.join(_SCALES)}))\)? ?(?:%|{_CURRENCY}|{UNITS})?\)?-?$"
    powers = " ".join(f"WHEN '{name}' THEN 'e{power}'" for name, power in _SCALES.items())
    return (
        f"{sign} || {digits} || CASE lower(regexp_extract({cell}, {literal(suffix)}, 1)) {powers} ELSE '' END"
    )
