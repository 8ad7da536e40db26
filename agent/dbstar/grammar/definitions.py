"""A figure that the question defines for itself, as in `margin (revenue minus cost) by month`."""

from __future__ import annotations

import re
from collections.abc import Sequence

from dbstar.grammar.sentence import Sentence, tidied
from dbstar.grammar.tokens import Token, tokenize
from dbstar.grammar.unknown import unbound_runs

_BODY = r"(?P<body>[^,.;()?]+? (?:times|multiplied by|minus|less|plus|divided by|[x×*/]) [^,.;()?]+)"
_MEANS = r"(?:meaning|i\.e\.,?|that is,?|that['’]s|which is|defined as|calculated as|measured as)"
_PATTERNS = (
    rf"\((?:{_MEANS} )?{_BODY}\)",
    rf"[,.?;] (?:{_MEANS}|use|using) {_BODY}(?:,|(?=[.?]|$))",
    rf"(?:^|[,.?;] )(?:where |with |by )?(?P<name>\w+(?: \w+){{0,2}}?) (?:is|means|being|=|i mean"
    rf"|{_MEANS}|is {_MEANS}) {_BODY}",
)


def with_definition(sentence: Sentence) -> list[Token] | None:
    """The tokens with the definition in place of what it defines. None if that is unclear."""
    tokens = sentence.tokens
    for pattern in _PATTERNS:
        for found in re.finditer(pattern, sentence.text, re.IGNORECASE):
            body = [token for token in tokens if found.start("body") <= token.start < found.end("body")]
            rest = [token for token in tokens if not found.start() <= token.start < found.end()]
            if name := _name(found, rest, sentence):
                at = rest.index(name[0])
                return tidied([*rest[:at], *body, *rest[at + len(name) :]])
    return None


def _name(found: re.Match[str], rest: list[Token], sentence: Sentence) -> Sequence[Token]:
    if said := found.groupdict().get("name"):
        words = [token.word for token in tokenize(said)]
        runs = (rest[at : at + len(words)] for at in range(len(rest)))
        return next((run for run in runs if [token.word for token in run] == words), ())
    unknown = [run for run in unbound_runs(sentence) if all(t in rest and t.kind == "word" for t in run)]
    figures = [
        sentence.tokens[binding.start : binding.end]
        for (kind, _), bindings in sentence.terminals.items()
        for binding in bindings
        if kind in ("field", "metric")
    ]
    # It defines the words just before it or, in a sentence of its own, the only ones that aren't known.
    last = next((token for token in reversed(rest) if token.end <= found.start()), None)
    beside = [run for run in (*unknown, *figures) if run[-1] == last and found[0][0] in "(,"]
    is_sentence = found[0][0] != "(" and len(unknown) == 1
    return unknown[0] if is_sentence else max(beside, key=len, default=[])
