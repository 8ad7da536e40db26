"""What a question says of the fiscal year."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dbstar.grammar.chart import Binding
from dbstar.grammar.tokens import Token
from dbstar_profiling.months import MONTH_NUMBERS, MONTH_PATTERN

_YEAR = r"(?:(?:fiscal|financial)[ -](?:year|calendar)|fy)"
_FIRST = r"(?:(?:the )?(?:1(?:st)?|first)(?: day)?(?: of)? )?"
_LAST = r"(?:(?:the )?(?:(?:2[89]|3[01])(?:st|th)?|last day|end)(?: of)? )?"
_END = rf"{_LAST}(?P<last>{MONTH_PATTERN})\b(?: (?:2[89]|3[01])(?:st|th)?\b)?"
_START = rf"{_FIRST}(?P<first>{MONTH_PATTERN})\b(?: 1(?:st)?\b)?"
_RANGE = rf"{_START}(?:(?:[ -](?:to|through|thru|until)[ -]| ?[-–—] ?){_END})?"
_LEAD = (
    r"(?:\b(?:given|assuming|assume|since|as|with|using|if|note|remember|where|for|on|because|we use"
    r"|we (?:have|run|follow|keep)|we \w+ (?:on|to|by|with|in))(?: that)?,? )?"
)
_OWNER = r"(?:\b(?:our|a|an|the|my)(?: company'?s?)? )?"
# The noun stays where it is also the period asked about, as in "last fiscal year, which starts in May".
_NOUN = (
    rf"(?:(?P<kept>\b(?:this|last|current|previous|prior|next) {_YEAR}(?: to date| so far)?)"
    rf"|{_LEAD}{_OWNER}\b{_YEAR}s?|\b(?:it|ours|(?:our|the) year))"
)
_WHICH = r"[ ,(:]+(?:(?:that|which|it|here|for us|always) )*"
_BEGINS = r"(?:start|begin|began|run|ran|go|kick|open|commenc|roll|reset)\w*(?: off| over)?"
_NO_YEAR = r"(?!,? \d)(?: (?:each|every) year)?"
_STATEMENTS = (
    rf"{_NOUN}{_WHICH}(?:{_BEGINS} |is )?(?:(?:on|in|from|at|every|each) )?{_RANGE}{_NO_YEAR}",
    rf"{_NOUN}{_WHICH}(?:end|clos|finish)\w* (?:(?:on|in|at|every|each) )?{_END}{_NO_YEAR}",
    rf"{_LEAD}(?:our|an?|the) {_RANGE} (?:{_YEAR}(?! end)(?: start)?|fiscal (?:start|calendar))",
    rf"{_LEAD}{_OWNER}(?:{_YEAR}|\byear)[ -]end(?: is| falls|:| of)?(?: on| in)? {_END}{_NO_YEAR}",
    rf"{_LEAD}(?:our|an?) {_END} (?:{_YEAR}|year)[ -]end",
    rf"{_LEAD}{_OWNER}{_YEAR} start(?: date)?(?: is|:| of)(?: on| in)? {_START}{_NO_YEAR}",
    rf"\bwe (?:start|begin|open) {_OWNER}(?:{_YEAR}|year|books) (?:on|in|from|every|each) {_START}{_NO_YEAR}",
    rf"\bwe (?:end|close|finish) {_OWNER}(?:{_YEAR}|year|books) (?:on|in|at|every|each) {_END}{_NO_YEAR}",
    rf"\b{_START} (?:is|as|being|marks) (?:the )?(?:start|beginning|first (?:month|day)) of {_OWNER}{_YEAR}",
    rf"\(\s*(?:(?:which |it )?(?:start|begin|began|run)\w* )?(?:(?:on|in|from) )?{_RANGE}\s*\)",
)
_DATED = (
    rf"{_YEAR}{_WHICH}end\w* (?:in |on )?{_END},? \d{{4}}",
    rf"{_YEAR}{_WHICH}(?:start|begin|began)\w* (?:in |on )?{_START},? \d{{4}}",
)


class Statement(NamedTuple):
    first_month: int
    start: int
    end: int
    """The characters that say so, and nothing else."""


def stated_year(question: str) -> Statement | None:
    if not re.search(r"fiscal|financial|\bfy|\bour year[ -]end", question, re.IGNORECASE):
        return None
    one = _statement(question)
    if not one or one.start == one.end:
        return one
    # "We close our books in March, so the year starts in April" says it twice.
    other = _statement(question[: one.start] + "#" * (one.end - one.start) + question[one.end :])
    if other and other.first_month == one.first_month and other.start != other.end:
        first, second = sorted((one, other), key=lambda each: each.start)
        if re.fullmatch(r"\W*(?:so|and|meaning|which means)?\W*", question[first.end : second.start]):
            return Statement(one.first_month, first.start, second.end)
    return one


def _statement(question: str) -> Statement | None:
    for pattern in (*_STATEMENTS, *_DATED):
        if found := re.search(pattern, question, re.IGNORECASE):
            months = {
                name: MONTH_NUMBERS[month.lower()]
                for name in ("first", "last")
                if (month := found.groupdict().get(name))
            }
            firsts = {month % 12 + 1 if name == "last" else month for name, month in months.items()}
            start = found.end("kept") if found.groupdict().get("kept") else found.start()
            if len(firsts) == 1:
                return Statement(firsts.pop(), *((0, 0) if pattern in _DATED else (start, found.end())))
    return None


def fiscal_words(tokens: Sequence[Token], first_month: int) -> Iterator[tuple[str, Binding]]:
    for at, token in enumerate(tokens):
        word = token.word if token.kind == "word" else ""
        following = tokens[at + 1].word if tokens[at + 1 :] else ""
        if word in ("fiscal", "fy") or (word == "financial" and following in ("year", "years", "quarter")):
            yield "fiscal", Binding(at, at + 1, first_month)
        if word == "fytd":
            yield "fiscal_to_date", Binding(at, at + 1, first_month)
        if numbered := re.fullmatch(r"fy(20)?(\d\d)", word):
            yield "numbered_fiscal_year", Binding(at, at + 1, (first_month, 2000 + int(numbered[2])))
