"""With no model, makes a whole question of a follow-up such as "what about last year?"."""

from __future__ import annotations

import re

from dbstar.answer import Answer, Plan
from dbstar.grammar import plan_question
from dbstar.workspace.run import Run
from dbstar_profiling.months import MONTH_PATTERN

_OPENING = re.compile(
    r"^(?:(?:and|now|but|only|just|same|what about|how about|(?:break|split) (?:it|that)(?: down)?)\W+)+",
    re.I,
)
_PERIOD = re.compile(
    r"\b(?:(?:(?:in|for|during|over) )?(?:the )?(?:(?:this|last|previous|past|current) (?:\d+ )?"
    r"(?:day|week|month|quarter|year)s?|today|yesterday)"
    rf"|(?:(?:in|for|during) )?(?:(?:q[1-4]|{MONTH_PATTERN}) )?(?:19|20)\d\d)\b",
    re.IGNORECASE,
)
# In "orders over 2000" or "customer 2001", a bare number is no year.
_BARE_YEAR = re.compile(r"\d{4}")
_QUALIFIER = re.compile(
    r"(by|per|for|in|from|with|without|where|since|before|after|between|excluding)\b", re.I
)


def whole_question(follow_up: str, earlier: Answer, run: Run) -> str:
    """The result becomes the run's question, so the reader sees exactly what was answered."""
    if follow_up.isdecimal() and 1 <= int(follow_up) <= len(earlier.choices):
        return earlier.choices[int(follow_up) - 1]
    fragment = _OPENING.sub("", follow_up).rstrip(" ?.!").removesuffix(" instead")
    base = earlier.question.rstrip(" ?.!")
    if _PERIOD.fullmatch(fragment):
        period = (
            fragment
            if not re.match(rf"\d|q\d|{MONTH_PATTERN}", fragment, re.IGNORECASE)
            else f"in {fragment}"
        )
        old = [found for found in _PERIOD.finditer(base) if not _BARE_YEAR.fullmatch(found[0])]
        if len(old) == 1:
            return f"{base[: old[0].start()]}{period}{base[old[0].end() :]}?"
        return f"{base} {period}?"
    if _QUALIFIER.match(fragment):
        if follow_up.rstrip(" ?.!").endswith(" instead") and fragment.lower().startswith("by "):
            base = re.sub(rf"\bby .+?(?= {_PERIOD.pattern}|$)", "", base, count=1, flags=re.IGNORECASE)
        return f"{' '.join(base.split())} {fragment}?"
    # A bare value, as in "what about France?", would be answered as a question of its own, and wrongly.
    stands_alone = fragment == follow_up.rstrip(" ?.!") or len(fragment.split()) > 3
    if stands_alone and isinstance(plan_question(fragment, run.workspace, run.today), Plan):
        return fragment
    return f"{base} for {fragment}?"
