"""Finds what a model wrote that was true only on the day: dates in its code, and results in its prose."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Iterable, Sequence

from dbstar.answer import PlannedStep
from dbstar.present.wording.audit import unsourced_numbers
from dbstar_profiling.months import MONTH_NAMES, MONTH_NUMBERS

_UNIT = r"(?:hour|day|night|week|weekend|fortnight|month|quarter|half|year|season|fy|\w+day)s?"
_MONTHS = "|".join(MONTH_NAMES)
_RELATIVE = re.compile(
    r"\b(?:today|yesterday|tomorrow|tonight|so far|ago|to[ -]date|[ymqw]td|ttm|ltm|recent(?:ly)?|right now"
    r"|(?:this|last|next|past|previous|prior|current|latest|trailing|coming)"
    rf"(?: [\w-]+){{0,2}}? (?:{_UNIT}|{_MONTHS}|q[1-4])\b(?! (?:of|in) (?:\w+ )?\d{{4}}))\b",
    re.IGNORECASE,
)
_CLOCK = re.compile(r"current_(?:date|timestamp)|\b(?:now|today|getdate|sysdate)\s*\(|localtimestamp", re.I)
_COMMENT_OR_STRING = re.compile(r"""('(?:[^']|'')*'|"[^"]*")|--[^\n]*|/\*.*?\*/""", re.DOTALL)
_YEAR = re.compile(r"(?<![\d.])((?:19|20)\d\d)(?:[-/]?(?:0[1-9]|1[0-2])(?:[-/]?[0-3]\d)?)?(?!\d|\.\d)")
_PERIOD_NAME = re.compile(rf"(?<![a-z])(?:{_MONTHS}|q[1-4])(?![a-z\d])", re.IGNORECASE)
_PERIOD_NUMBER = re.compile(
    r"(?:\b(?:month|quarter|week)\s*\([^()]*\)|\(\s*'?(?:month|quarter|week)\b[^()]*\)"
    r"|\b(?:\w+_)?(?:month|quarter|week))\s*(?:=|in\s*\(|between)\s*[1-9]\d?\b",
    re.IGNORECASE,
)
_DATE_WORD = re.compile(
    rf"\b(?:{'|'.join(map(str.title, MONTH_NUMBERS))}|[QH][1-4]"
    r"|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|(?:first|second|third|fourth) quarter)\b"
)
_OUTCOME = re.compile(
    r"\b(?:rose|fell|grew|dropped|declined|increased|decreased|leads|currently|unfinished|incomplete|partial"
    r"|there (?:are|is|were) no|turn(?:s|ed) out)\b",
    re.IGNORECASE,
)
_YEARS_BACK = 10


def frozen_dates(
    question: str, steps: Sequence[PlannedStep], today: dt.date, glossary: str = ""
) -> list[str]:
    """What the code writes out where it should have read the clock."""
    code = "\n".join(_COMMENT_OR_STRING.sub(lambda match: match[1] or "", step.code) for step in steps)
    given = f"{question} {glossary}".lower()
    if not _RELATIVE.search(question):
        # An age or an "overdue" needs today without naming it.
        return [str(today)] if str(today) in code and str(today.year) not in given else []
    years = [m for m in _YEAR.finditer(code) if today.year - _YEARS_BACK <= int(m[1]) <= today.year + 1]
    names = _PERIOD_NAME.findall(code)
    frozen = [match[0] for match in years if match[1] not in given]
    frozen += [name for name in names if name.lower() not in given]
    if not _CLOCK.search(code):
        frozen += [match[0] for match in years if match[0] != match[1]] + _PERIOD_NUMBER.findall(code)
    return list(dict.fromkeys(frozen))


def timeless(prose: str, source: str, labels: Iterable[str]) -> str:
    """The sentences of `prose` that name no date, figure or label beyond those in `source`."""
    lowered = source.lower()
    foreign = [label for label in labels if label.lower() not in lowered and label.lower() in prose.lower()]

    def is_dated(text: str) -> bool:
        words = (*_DATE_WORD.findall(text), *_OUTCOME.findall(text))
        return (
            bool(unsourced_numbers(text, source))
            or any(not _holds(source, word) for word in words)
            or any(_holds(text, label) for label in foreign)
        )

    prose = re.sub(r"\s*\([^()]*\)", lambda aside: "" if is_dated(aside[0]) else aside[0], prose)
    kept = " ".join(part for part in re.split(r"(?<=[.;!?])\s+", prose.strip()) if not is_dated(part))
    return kept[:1].upper() + re.sub(r";$", ".", kept[1:])


def _holds(text: str, phrase: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", text, re.IGNORECASE))
