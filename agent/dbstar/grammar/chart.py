"""A memoising parser that finds every way in which a grammar covers the whole of a question."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from dbstar.grammar.tokens import Token

ARTICLES = frozenset({"the", "a", "an", "our", "please"})
_MAX_STEPS = 60_000

Action = TypeVar("Action", bound=Callable[..., Any])


class Binding(NamedTuple):
    """Tokens `start` to `end` read as something in the data."""

    start: int
    end: int
    value: Any
    cost: int = 0
    """How far the words are from the thing's own name."""


class Match(NamedTuple):
    end: int
    value: Any
    bindings: tuple[Binding, ...]


class TooManyReadings(Exception):
    pass


class _Symbol(NamedTuple):
    name: str | None
    phrases: Mapping[str | None, list[list[str]]]
    """By first word."""
    suffix: str


class Grammar:
    """Patterns are symbols with spaces between: `<name>`, or wordings as in `over|more_than`.

    A final `?` makes a symbol optional, `*` repeats it, and `!` forbids it at that place. An action gets
    the value of each `<name>` (None if absent, joined if repeated), and returns None to reject the match.
    """

    def __init__(self) -> None:
        self.rules: dict[str, list[tuple[list[_Symbol], Callable[..., Any]]]] = defaultdict(list)
        self._openings: dict[str, list[frozenset[str] | None]] = {}
        self.words = set(ARTICLES)
        self.lone_words = set(ARTICLES)
        """Those that mean something by themselves, and not only in a phrase."""

    def add(self, name: str, pattern: str, action: Callable[..., Any] = lambda value: value) -> None:
        self.rules[name].append(([self._symbol(text) for text in pattern.split()], action))

    def rule(self, name: str, *patterns: str) -> Callable[[Action], Action]:
        def register(action: Action) -> Action:
            for pattern in patterns:
                self.add(name, pattern, action)
            return action

        return register

    def constants(self, name: str, values: Mapping[str, object]) -> None:
        for pattern, value in values.items():
            self.add(name, pattern, lambda *_, value=value: value)

    def openings(self, name: str) -> list[frozenset[str] | None]:
        """For each of a symbol's rules, the words and terminals that can start it; None if anything can."""
        if name not in self._openings:
            self._openings[name] = [self._opening(symbols) for symbols, _ in self.rules.get(name, ())]
        return self._openings[name]

    def _opening(self, symbols: Sequence[_Symbol]) -> frozenset[str] | None:
        found: set[str] = set()
        for symbol in (each for each in symbols if each.suffix != "!"):
            inner = self.openings(symbol.name) if symbol.name else []
            found.update(
                [f"<{symbol.name}>"] if symbol.name else filter(None, symbol.phrases), *filter(None, inner)
            )
            if None in inner:
                return None
            if not symbol.suffix:
                return frozenset(found)
        return None

    def _symbol(self, text: str) -> _Symbol:
        suffix = text[-1] if len(text) > 1 and text[-1] in "?*!" else ""
        text = text.removesuffix(suffix)
        if text[0] == "<" and text[-1] == ">" and text[1:-1].isidentifier():
            return _Symbol(text[1:-1], {}, suffix)
        phrases: dict[str | None, list[list[str]]] = {}
        for words in (phrase.split("_") for phrase in text.split("|")):
            phrases.setdefault(words[0], []).append(words)
            self.words.update(words)
            self.lone_words.update(() if words[1:] else words)
        return _Symbol(None, phrases, suffix)


class Parser:
    def __init__(
        self, grammar: Grammar, tokens: Sequence[Token], terminals: Mapping[tuple[str, int], list[Binding]]
    ) -> None:
        """`terminals` has, by symbol name and position, what the words there can be bound to."""
        self._grammar = grammar
        self._words = [None if token.kind == "quoted" else token.word for token in tokens]
        self._starts = [self._past_articles(position) for position in range(len(tokens) + 1)]
        self._terminals = terminals
        self._memo: dict[tuple[str, int], list[Match]] = {}
        self._steps = 0
        held = [{word or ""} for word in self._words]
        for (name, start), bindings in terminals.items():
            held[start].update([f"<{name}>"] * bool(bindings))
        self._ahead = [set[str]().union(*(held[at] for at in starts)) for starts in self._starts]
        self.furthest = 0
        """The first token that no rule could take."""

    def parse(self, name: str) -> list[Match]:
        return [match for match in self._named(name, 0) if match.end == len(self._words)]

    def matches(self, name: str, position: int) -> list[Match]:
        """Every way in which a symbol covers some of the words from here."""
        return self._named(name, position)

    def _past_articles(self, position: int) -> list[int]:
        """The tokens at which a symbol may start, since an article may be part of a name or mean nothing."""
        end = position
        while end < len(self._words) and self._words[end] in ARTICLES:
            end += 1
        return list(range(position, min(end + 1, len(self._words))))

    def _named(self, name: str, position: int) -> list[Match]:
        if (name, position) not in self._memo:
            found = [
                Match(binding.end, binding.value, (binding,))
                for start in self._starts[position]
                for binding in self._terminals.get((name, start), ())
            ]
            rules = zip(self._grammar.rules.get(name, ()), self._grammar.openings(name), strict=True)
            for (symbols, action), opening in rules:
                if opening is not None and opening.isdisjoint(self._ahead[position]):
                    continue
                for end, values, bindings in self._sequence(symbols, position):
                    if (value := action(*values)) is not None:
                        found.append(Match(end, value, bindings))
            self._memo[name, position] = list(dict.fromkeys(found))
        return self._memo[name, position]

    def _sequence(self, symbols: Sequence[_Symbol], position: int) -> list[Match]:
        partials = [Match(position, (), ())]
        for symbol in symbols:
            is_kept = symbol.name and symbol.suffix != "!"
            partials = [
                Match(step.end, (*values, step.value) if is_kept else values, bindings + step.bindings)
                for end, values, bindings in partials
                for step in self._step(symbol, end)
            ]
            if not partials:
                break
            self._spend(len(partials))
        return partials

    def _step(self, symbol: _Symbol, position: int) -> list[Match]:
        if symbol.name is None:
            found = [
                Match(start + len(phrase), None, ())
                for start in self._starts[position]
                for phrase in symbol.phrases.get(self._words[start], ())
                if self._words[start : start + len(phrase)] == phrase
            ]
            if symbol.suffix == "!":
                return [] if found else [Match(position, None, ())]
        elif symbol.suffix == "!":
            return [] if self._named(symbol.name, position) else [Match(position, None, ())]
        elif symbol.suffix == "*":
            return self._repeated(symbol.name, position)
        else:
            found = self._named(symbol.name, position)
        for match in found:
            self.furthest = max(self.furthest, match.end)
        return [*found, Match(position, None, ())] if symbol.suffix else found

    def _repeated(self, name: str, position: int) -> list[Match]:
        """Runs of a symbol whose values are tuples, joined end to end."""
        key = (name + "*", position)
        if key not in self._memo:
            found = [Match(position, (), ())]
            for first in self._named(name, position):
                self.furthest = max(self.furthest, first.end)
                found += [
                    Match(rest.end, first.value + rest.value, first.bindings + rest.bindings)
                    for rest in self._repeated(name, first.end)
                ]
                self._spend(len(found))
            self._memo[key] = list(dict.fromkeys(found))
        return self._memo[key]

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MAX_STEPS:
            raise TooManyReadings
