"""Dates as people write them, turned into formats for DuckDB's strptime."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence

from dbstar_profiling.files.engine import literal
from dbstar_profiling.months import MONTH_NAMES, MONTH_PATTERN

ORDER_NAMES = {"mdy": "month first", "dmy": "day first", "ymd": "year first"}

_DAY = r"\d\d?(?:st|nd|rd|th)?"
_YEAR = r"(?:\d{4}|\d\d)"
_GAP = r"(?:[-/.]|[.,]? (?:of )?)"
_DATE = re.compile(
    r"(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)(?:[a-z]{0,3}day)?,? )?"
    rf"(?:(?P<ymd>\d{{4}}(?P<gap>[-/.])(?:\d\d?|{MONTH_PATTERN})(?P=gap)\d\d?)"
    rf"|(?P<dmy>{_DAY}{_GAP}?{MONTH_PATTERN}{_GAP}?{_YEAR})"
    rf"|(?P<mdy>{MONTH_PATTERN}{_GAP}{_DAY}{_GAP}{_YEAR})"
    # With points and a short year, only the padded form: 1.2.10 is a version.
    rf"|(?P<open>\d\d?(?P<mark>[-/])\d\d?(?P=mark){_YEAR}|\d\d?\.\d\d?\.\d{{4}}|\d\d\.\d\d\.\d\d))"
    r"(?:(?P<joint>T|,? | at )\d\d?:\d\d(?P<seconds>:\d\d(?P<fraction>\.\d{1,9})?)?"
    r"(?P<half> ?[ap]m)?(?P<zone> ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))?)?",
    re.IGNORECASE | re.ASCII,
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?(?:Z|[-+]\d\d(?::?\d\d)?)?)?)?")


@functools.lru_cache(maxsize=4096)
def match_date(text: str) -> re.Match[str] | None:
    return _DATE.fullmatch(text)


def is_iso(text: str) -> bool:
    return bool(_ISO.fullmatch(text))


def date_type(dates: Sequence[re.Match[str]]) -> str:
    if any(date["zone"] for date in dates):
        return "TIMESTAMPTZ"
    return "TIMESTAMP" if any(date["joint"] for date in dates) else "DATE"


def date_sql(cell: str, dates: Sequence[re.Match[str]], order: str) -> str:
    """SQL that reads cells written like `dates`, giving NULL for a day that doesn't exist."""
    if all(is_iso(date.string) for date in dates):
        return f"TRY_CAST({cell} AS {date_type(dates)})"
    zoned = date_type(dates) == "TIMESTAMPTZ"
    if zoned:
        # strptime carries one row's offset over to a row that has none, so each is given one.
        cell = (
            rf"CASE WHEN regexp_matches({cell}, '(?i):[\d.]+( ?[ap]m)? ?[-+][\d:]+$') "
            rf"THEN regexp_replace({cell}, ' ?([-+][\d:]+)$', ' \1') "
            f"ELSE regexp_replace({cell}, '(?i) ?(Z|UTC|GMT)$', '') || ' +00' END"
        )
    # %Y would take 24 for the year 24, so short years are tried first.
    formats = sorted({_format(date, order) + " %z" * zoned for date in dates}, key=lambda f: ("%Y" in f, f))
    return f"CAST(try_strptime({cell}, [{', '.join(map(literal, formats))}]) AS {date_type(dates)})"


def _format(date: re.Match[str], open_order: str) -> str:
    written = next(name for name in ("ymd", "dmy", "mdy", "open") if date[name])
    fields = iter(open_order if written == "open" else written)

    def directive(part: re.Match[str]) -> str:
        field, text = next(fields), part[0]
        if not text.isdigit():
            return "%B" if text.title() in MONTH_NAMES else "%b" + text[3:]
        return "%Y" if field == "y" and len(text) == 4 else f"%{field}"

    result = re.sub(rf"\d+|{MONTH_PATTERN}", directive, date[written], flags=re.IGNORECASE)
    if weekday := date["weekday"]:
        result = re.sub("[A-Za-z]+", "%A" if "day" in weekday.lower() else "%a", weekday) + result
    if date["joint"]:
        result += date["joint"] + ("%I:%M" if date["half"] else "%H:%M") + (":%S" if date["seconds"] else "")
        if fraction := date["fraction"]:
            result += ".%f" if len(fraction) <= 7 else ".%n"
        result += re.sub(r"\S+", "%p", date["half"] or "")
    return result
