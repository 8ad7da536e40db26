"""Numbers, years, days, dates and quotations, as a question writes them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from dbstar.grammar.chart import Binding
from dbstar.grammar.tokens import Token

_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve"
NUMBER_WORDS = {word: at for at, word in enumerate(_COUNTING.split())} | {"fifteen": 15, "twenty": 20}
_MULTIPLES = {"k": 10**3, "thousand": 10**3, "million": 10**6, "billion": 10**9}


def literals(tokens: Sequence[Token], start: int) -> Iterator[tuple[str, Binding]]:
    token, end = tokens[start], start + 1
    if token.kind in ("quoted", "date"):
        yield token.kind, Binding(start, end, token.text)
        return
    if ordinal := re.fullmatch(r"([0-9]{1,2})(st|nd|rd|th)", token.word):
        yield "day", Binding(start, end, int(ordinal[1]))
    if thousands := re.fullmatch(r"([0-9]+)k", token.word):
        yield "number", Binding(start, end, Decimal(thousands[1]) * 1000)
    if token.kind != "number" and token.word not in NUMBER_WORDS:
        return
    number = Decimal(NUMBER_WORDS.get(token.word, re.sub("[$,]", "", token.word)))
    multiple = _MULTIPLES.get(tokens[end].word) if end < len(tokens) else None
    if multiple:
        yield "number", Binding(start, end + 1, number * multiple)
        return
    yield "number", Binding(start, end, number)
    if token.word.isalnum() and 0 < number < 10**9:
        yield "count", Binding(start, end, int(number))
        if number <= 31:
            yield "day", Binding(start, end, int(number))
        elif 1000 <= number < 2200:
            yield "year", Binding(start, end, int(number))
