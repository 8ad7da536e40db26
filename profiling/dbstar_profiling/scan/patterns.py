"""What a column's type hides, noticed in its commonest values: dates, numbers, sentinels, JSON, people."""

from __future__ import annotations

import datetime as dt
import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from dbstar_profiling.naming import TIME_WORDS, Name
from dbstar_profiling.profile import ColumnProfile
from dbstar_profiling.scan.roles import is_prose
from dbstar_profiling.scan.source import NUMBERS, TIMES, is_nested

_MOST = 0.9
_MAX_PATHS = 100
_MISSING_TEXT = frozenset(
    {"", "-", "--", "?", "n/a", "n.a.", "#n/a", "null", "(null)", "\\n", "nan"}
    | {"undefined", "(blank)", "0000-00-00", "0000-00-00 00:00:00", "9999-12-31", "-999"}
)
# Among names and codes these may be true values, but not among numbers or dates.
_MISSING_WORDS = frozenset({"none", "nil", "unknown", "missing", "na", "tbd"})
_NINES = re.compile(r"-9+|9{3,}|-?2147483647|-2147483648")
_PLACEHOLDER_DAYS = {dt.date(1753, 1, 1), dt.date(1899, 12, 30), dt.date(1899, 12, 31), dt.date(1900, 1, 1)}
_NUMBER = re.compile(r"[-+]?[$€£]?(0|[1-9]\d{0,2}(,\d{3})+|[1-9]\d{0,14})?(\.\d+)?(?<=\d)%?")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")
_DATE_FORMATS = [
    day + time
    for day in (
        *(f"%m{mark}%d{mark}%Y" for mark in "/-"),
        *(f"%d{mark}%m{mark}%Y" for mark in "/-."),
        *("%Y/%m/%d", "%Y-%m-%d", "%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
        *("%m/%d/%y", "%d/%m/%y", "%Y%m%d"),
    )
    for time in ("", " %H:%M:%S", " %H:%M")
]
# From 1990 to 2100. Earlier moments look too much like ordinary amounts.
_EPOCH_SECONDS = (631_152_000, 4_102_444_800)
_EMAIL = re.compile(r"[\w.+'-]{1,64}@[\w-]+(\.[\w-]+)*\.[^\W\d]{2,}")
_PHONE = re.compile(r"(\+\d{8,15}|\+?(\(\d{1,4}\) ?|\d{1,4}[ .-]){1,5}\d{2,8})( ?(x|ext\.?) ?\d+)?")
_IBAN = re.compile(r"[A-Z]{2}\d\d( ?[A-Z0-9]{4}){2,7}( ?[A-Z0-9]{1,4})?")


def note_patterns(column: ColumnProfile, name: Name, examples: Sequence[Any]) -> None:
    if not examples:
        return
    if is_nested(column):
        _note_json(column, examples)
    elif column.kind == "text":
        _note_text(column, name, [value for value in examples if isinstance(value, str)])
    elif column.kind in NUMBERS:
        _note_numbers(column, name, examples)
    elif column.kind in TIMES:
        ends = dict.fromkeys([column.min, column.max])
        column.sentinels = [end for end in ends if _is_placeholder_time(end, examples)]


def _note_text(column: ColumnProfile, name: Name, examples: Sequence[str]) -> None:
    column.sentinels = [value for value in examples if value.strip().lower() in _MISSING_TEXT]
    spellings = defaultdict(list)
    for value in examples:
        if value.strip() and len(value) <= 80 and not is_prose(column, name):
            spellings[re.sub(r"(?<=\w)[\s_-]+(?=[^\W\d])", " ", value.strip().casefold())].append(value)
    column.variants = [group for group in spellings.values() if len(group) > 1]
    words = [value for value in examples if value.strip().lower() in _MISSING_WORDS]
    values = [value.strip() for value in examples if value not in column.sentinels + words]
    if _mostly(values, lambda value: value[0] in "{["):
        _note_json(column, values)
    elif _mostly(values, lambda value: parse_iso(value) is not None):
        column.stored_as = "date_text"
    elif formats := _date_formats(values, name):
        column.stored_as = "date_text"
        column.date_format = formats[0] if len(formats) == 1 else None
    elif _mostly(values, _looks_personal, share=0.5):
        column.looks_personal = True
    elif _mostly(values, _NUMBER.fullmatch) and not any(re.fullmatch(r"0\d+", value) for value in values):
        column.stored_as = "number_text"
    if column.stored_as:
        column.sentinels += words


def parse_iso(text: str) -> dt.date | None:
    if not _ISO_DATE.fullmatch(text):
        return None
    try:
        return dt.date.fromisoformat(text) if len(text) == 10 else dt.datetime.fromisoformat(text)
    except ValueError:
        return None


def _date_formats(values: Sequence[str], name: Name) -> list[str]:
    """The formats that read the most values; two where day and month can't be told apart."""
    if not _mostly(values, lambda value: 6 <= len(value) <= 30 and sum(map(str.isdigit, value)) >= 3):
        return []
    if values[0].isdigit() and not (len(values[0]) == 8 and TIME_WORDS.intersection(name.words)):
        return []
    likely = [form for form in _DATE_FORMATS if any(_parses(value, form) for value in values[:2])]
    read = {form: sum(_parses(value, form) for value in values) for form in likely}
    best = [form for form, count in read.items() if count == max(read.values()) >= _MOST * len(values)]
    # "May" is both the short and the long name of its month.
    return best[:1] if all("%m" not in form for form in best) else best


def _parses(value: str, form: str) -> bool:
    try:
        return dt.datetime.strptime(value, form).year > 1000
    except ValueError:
        return False


def _note_numbers(column: ColumnProfile, name: Name, examples: Sequence[Any]) -> None:
    seen = {
        value for value in [*examples, column.min, column.max] if isinstance(value, int | float | Decimal)
    }
    numbers = sorted(value for value in seen if math.isfinite(value))
    column.sentinels = [math.nan] * any(math.isnan(value) for value in seen)
    while len(numbers) > 2 and _stands_apart(numbers[0], numbers[1], numbers[-2], column):
        column.sentinels.append(numbers.pop(0))
    while len(numbers) > 2 and _stands_apart(numbers[-1], numbers[-2], numbers[0], column):
        column.sentinels.append(numbers.pop())
    moments = [number for number in numbers if number > 0]
    if moments and TIME_WORDS.intersection(name.words) and not name.marker:
        for unit, factor in (("epoch_seconds", 1), ("epoch_milliseconds", 1000)):
            if _EPOCH_SECONDS[0] * factor <= moments[0] and moments[-1] <= _EPOCH_SECONDS[1] * factor:
                column.stored_as = unit
                column.sentinels += [number for number in numbers if number <= 0]
    if column.kind == "integer" and not column.stored_as and len(examples) >= 3:
        column.looks_personal = _mostly([str(value) for value in examples], _is_card_number)


def _stands_apart(value: Any, neighbour: Any, far_end: Any, column: ColumnProfile) -> bool:
    """Whether an end of the range is a conventional placeholder and unlike the other values."""
    if value != int(value) or not (value == -1 or _NINES.fullmatch(str(int(value)))):
        return False
    if value < 0 <= neighbour:
        return value != -1 or (far_end > 1 and (column.distinct_count or 0) > 3)
    return bool(abs(value - neighbour) > 3 * abs(neighbour - far_end) and abs(value) > 3 * abs(neighbour))


def _is_placeholder_time(value: Any, examples: Sequence[Any]) -> bool:
    if not isinstance(value, dt.date):
        return False
    day = dt.date(value.year, value.month, value.day)
    if day in _PLACEHOLDER_DAYS or day == dt.date(1970, 1, 1):
        others = [other for other in examples if isinstance(other, dt.date) and other != value]
        return all(other.year > day.year + 10 for other in others)
    return day.year <= 1 or day.year >= 2999


def _note_json(column: ColumnProfile, texts: Sequence[Any]) -> None:
    leaves = defaultdict(list)
    for text in texts:
        try:
            found = list(_leaves(json.loads(text), "$"))
        except (ValueError, TypeError, RecursionError):
            continue
        for path, leaf in found:
            leaves[path].append(str(leaf))
    # An object may be keyed by people, and then its paths are data.
    named = [path for path in leaves if path not in ("$", "$[*]") and not _EMAIL.search(path)]
    column.json_paths = sorted(sorted(named, key=lambda path: (-len(leaves[path]), path))[:_MAX_PATHS])
    column.looks_personal = any(_mostly(values, _looks_personal, share=0.5) for values in leaves.values())


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key if key.isidentifier() else json.dumps(key)}")
    elif isinstance(value, list) and value:
        for item in value:
            yield from _leaves(item, f"{path}[*]")
    else:
        yield path, value


def _looks_personal(value: str) -> bool:
    if len(value) > 300:
        return False
    if _EMAIL.search(value) or _IBAN.fullmatch(value) or _is_card_number(value):
        return True
    is_other_number = _NUMBER.fullmatch(value.lstrip("-")) and not value.startswith("+")
    digits = sum(map(str.isdigit, value))
    return bool(_PHONE.fullmatch(value)) and 9 <= digits <= 20 and not is_other_number


def _is_card_number(value: str) -> bool:
    digits = re.sub(r"[ -]", "", value)
    if not re.fullmatch(r"[2-6][0-9]{12,18}", digits):
        return False
    doubled = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(number // 10 + number % 10 for number in doubled) % 10 == 0


def _mostly(values: Sequence[str], holds: Callable[[str], object], share: float = _MOST) -> bool:
    return bool(values) and sum(bool(holds(value)) for value in values) >= share * len(values)
