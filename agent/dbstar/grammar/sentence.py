"""A question as the main grammar gets it: its tokens, less the cues that were lifted out of them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from dbstar.grammar.chart import ARTICLES, Binding, Grammar, Match, Parser
from dbstar.grammar.cues import Cue, Kind
from dbstar.grammar.fiscal import fiscal_words
from dbstar.grammar.grammar import english
from dbstar.grammar.lexicon import Lexicon, Terminals
from dbstar.grammar.tokens import Token
from dbstar.spec.periods import TOMORROW, Moment, Period
from dbstar_profiling.words import word_set

CHANGES: tuple[Kind, ...] = ("change", "base", "ends", "step", "contest")
_NAMES = ("field", "table", "metric", "value", "flag", "event")
_PAUSES = frozenset(",.;:!?-–—")
_BEFORE_ATTRIBUTE = word_set("of by for")
_BEFORE_NUMBER = word_set(
    "in during on within over under from since before after to and or than between top bottom first "
    "least most "
    "exactly with has have"
)
_PLACEHOLDER = "…"
_YEAR_TO_DATE = Cue("period", Period(Moment("year"), TOMORROW))


@dataclass
class Sentence:
    text: str
    tokens: list[Token]
    terminals: Terminals
    cues: list[Cue] = field(default_factory=list)

    def all(self, *kinds: Kind) -> list[Cue]:
        return [cue for cue in self.cues if cue.kind in kinds]


class Lifter:
    def __init__(self, lexicon: Lexicon, first_month: int | None) -> None:
        self._lexicon, self._first_month = lexicon, first_month

    def plain(self, text: str, tokens: Sequence[Token]) -> Sentence:
        terminals = self._lexicon.terminals(tokens, english().lone_words)
        for kind, binding in fiscal_words(tokens, self._first_month) if self._first_month else ():
            terminals[kind, binding.start].append(binding)
        return Sentence(text, list(tokens), terminals)

    def lifted(self, whole: Sentence, cues: Grammar, symbols: Sequence[str] = ("cue",)) -> Sentence:
        parser = Parser(cues, whole.tokens, whole.terminals)
        found = self._scan(whole, parser, symbols)
        kinds = {match.value.kind for match in found.values()}
        more = ["change_cue"] * (not kinds.isdisjoint(CHANGES)) + ["window_cue"] * ("window" in kinds)
        found = self._scan(whole, parser, [*symbols, *more]) if more else found
        if not found:
            return whole
        found = _with_running_year(found, whole.text)
        tokens, at = [], 0
        while at < len(whole.tokens):
            token, match = whole.tokens[at], found.get(at)
            if match is None or match.value.kind == "ends":
                tokens.append(Token("sign", "", _PLACEHOLDER, token.start, token.end) if match else token)
            at = match.end if match else at + 1
        sentence = self.plain(whole.text, tidied(tokens))
        sentence.cues = [match.value for match in found.values()]
        # Two periods stand as one, so that a date named before them still applies.
        places = [
            at for at, token in enumerate(sentence.tokens) if token.word == _PLACEHOLDER and not token.text
        ]
        for at, cue in zip(places, sentence.all("ends"), strict=True):
            sentence.terminals["periods", at].append(Binding(at, at + 1, cue.value[1:]))
        return sentence

    def _scan(self, whole: Sentence, parser: Parser, symbols: Sequence[str]) -> dict[int, Match]:
        """The longest cue at each place, from the left."""
        names = [
            binding
            for (kind, _), bindings in whole.terminals.items()
            for binding in bindings
            if kind in _NAMES and binding.cost <= 0 and not _is_also_a_function(binding, whole.tokens)
        ]
        found: dict[int, Match] = {}
        at, is_opening = 0, True
        while at < len(whole.tokens):
            matches = [
                match
                for symbol in (*["opening"] * is_opening, *symbols)
                for match in parser.matches(symbol, at)
                if not _is_name(at, match.end, names, whole.tokens)
            ]
            attributes = _attributes(at, whole, parser)
            if whole.tokens[at].word in _BEFORE_ATTRIBUTE and _attributes(at + 1, whole, parser):
                matches = [match for match in matches if match.value.kind != "kept"]
            if (
                at
                and whole.tokens[at - 1].word in ("we", "they")
                and whole.tokens[at].word.startswith("move")
            ):
                # What we move is goods, and not a figure.
                matches = []
            best = max(
                [*attributes, *matches],
                key=lambda m: (m.end, m.value.kind not in ("kept", "currency")),
                default=None,
            )
            if best and best.value.kind == "drop":
                # The words may name several things, of which the earlier question will have had one.
                targets = [m.value.value for m in matches if (m.end, m.value.kind) == (best.end, "drop")]
                found[at] = best._replace(value=Cue("drop", tuple(targets)))
            elif best and best.value.kind != "kept":
                found[at] = best
            is_opening = whole.tokens[at].word in _PAUSES or (is_opening and at in found)
            at = best.end if best else at + 1
        return found


def _with_running_year(found: dict[int, Match], text: str) -> dict[int, Match]:
    """`Year-to-date sales at each month end in 2024` is a running total of that year."""
    kinds, years = {match.value.kind for match in found.values()}, re.findall(r"\b\d{4}\b|last year", text)
    if len(years) != 1 or kinds.isdisjoint(("closing", "window")):
        return found
    running = Cue("window", ("sum", None, False))
    return {at: m._replace(value=running) if m.value == _YEAR_TO_DATE else m for at, m in found.items()}


def _is_also_a_function(name: Binding, tokens: Sequence[Token]) -> bool:
    """In `running total of orders` the words are the cue's, though orders have a total."""
    first, *rest = (token.word for token in tokens[name.start : name.end])
    return first in ("total", "average", "count", "sum") and rest[:1] in ([], ["of"])


def _is_name(start: int, end: int, names: Sequence[Binding], tokens: Sequence[Token]) -> bool:
    """A cue never takes part of a name, nor words that are all one name."""
    start += sum(token.word in ARTICLES for token in tokens[start : start + 1])
    return any(
        name.start < start < name.end
        or name.start < end < name.end
        or (name.start, name.end) == (start, end)
        or (name.start == start and name.end == end - 1 and tokens[end - 1].word in ("in", "of"))
        for name in names
    )


def _attributes(start: int, whole: Sentence, parser: Parser) -> list[Match]:
    """Periods that stand before a noun, as in `our 2024 orders`."""
    words = [token.word for token in whole.tokens]
    if start and words[start - 1] in _BEFORE_NUMBER:
        return []
    matches = (
        m for m in parser.matches("attribute", start) if words[m.end :] and words[m.end] not in ARTICLES
    )
    return [match for match in matches if parser.matches("named", match.end)]


def tidied(tokens: Sequence[Token]) -> list[Token]:
    """Without the punctuation that a lifted phrase leaves behind."""
    kept: list[Token] = []
    for token in tokens:
        last = kept[-1].word if kept and kept[-1].kind == "sign" else ""
        is_pause = token.kind == "sign" and token.word in _PAUSES
        if token.word == ")" and last == "(":
            kept.pop()
        elif token.word == ")" and not any(each.word == "(" for each in kept):
            continue
        elif is_pause and last in _PAUSES:
            kept[-1] = token if last == "," else kept[-1]
        elif kept or not is_pause:
            kept.append(token)
    while kept and kept[-1].kind == "sign" and kept[-1].word in _PAUSES - {"?", "."}:
        kept.pop()
    return kept
