"""Whether a word says nothing where it stands: `we used` doesn't, and `used cars` does."""

from __future__ import annotations

from itertools import takewhile

from dbstar.grammar.literals import NUMBER_WORDS
from dbstar.grammar.loose import words
from dbstar.grammar.meaning import Verb
from dbstar.grammar.sentence import Sentence
from dbstar.grammar.tokens import Token
from dbstar.grammar.verbs import verb_at
from dbstar.spec.names import is_participle
from dbstar_profiling.words import stem, word_set

_BEFORE_NOUN = words.DETERMINERS | words.PREPOSITIONS | word_set("many total by all each most average")
_BEFORE_COMMAND = words.PAUSES | word_set("i you to and then me 's so now ok")
_ONLY_BEFORE_NOUN = (words.DETERMINERS - {"that", "this"}) | word_set("which whose every per its their many")
_COUNTING = word_set("many number percent percentage % share proportion fraction")
_OF_OCCASIONS = word_set(
    "whole entire quick simple same one single next upcoming weekly monthly quarterly annual"
)


def harmless_places(sentence: Sentence) -> set[int]:
    """The tokens that say nothing, for a reader with pieces of its own."""
    kinds = ("field", "table", "value", "metric")
    bindings = (each for (kind, _), found in sentence.terminals.items() if kind in kinds for each in found)
    around = Surroundings(sentence.tokens, {at for each in bindings for at in range(each.start, each.end)})
    places = (at for at, word in enumerate(around.words) if word != "only")
    return {at for at in places if around.is_harmless(at) or around.verb(at)}


class Surroundings:
    def __init__(self, tokens: list[Token], named: set[int]) -> None:
        """`named` are the places of the words that name something in the data."""
        self._tokens, self._named = tokens, named
        self.words = [token.word for token in tokens]

    def word(self, at: int) -> str:
        """A question starts and ends with a stop."""
        return self.words[at] if 0 <= at < len(self.words) else "."

    def is_harmless(self, at: int) -> bool:
        token, word, before = self._tokens[at], self.words[at], self.word(at - 1)
        if token.kind != "word":
            return word in words.PAUSES
        # A capital in mid-sentence makes a name, which the data may lack.
        is_name = token.text[0].isupper() and before not in words.PAUSES and word != "i"
        if is_name and not (token.text.isupper() and stem(word) in words.NOUNS):
            return False
        if word == "but":
            # "Every region but North" leaves it out.
            return at + 1 + (self.word(at + 1) == "the") not in self._named
        if word in words.LIMITERS and self._is_number(at + 1):
            return False
        if word == "one" and at + 1 in self._named:
            return before in ("any", "least", "each", "every")
        if word in words.MANNERS and (is_participle(before) or before in ("came", "went", "come", "go")):
            return before in ("added", "taken", "put", "combined", "listed", "shown", "counted")
        if word in words.GLUE:
            return word != "through" or before not in ("fall", "falls", "fell", "fallen")
        if word in words.MODALS:
            return before in words.SPEAKERS or self.word(at + 1) in words.SPEAKERS
        if word in words.PARTICLES:
            opens = word == "back" and before in words.PAUSES
            return opens or self.is_phrasal(at) or (word, self.word(at + 1)) == ("out", "of")
        return self._is_idle_adjective(at) or self._is_idle_verb(at) or self._is_idle_noun(at)

    def verb(self, at: int) -> Verb | None:
        return verb_at(self._tokens, at) if self._can_be_verb(at) else None

    def is_phrasal(self, at: int) -> bool:
        return not words.PARTICLES.get(self.words[at], frozenset()).isdisjoint(map(stem, self._clause(at)))

    def is_passive(self, at: int) -> bool:
        return self.word(at - 1) in words.BE and (is_participle(self.words[at]) or self.words[at] == "held")

    def is_degree(self, at: int) -> bool:
        return (
            self.word(at - 1) == "how" and self.words[at] in words.DEGREES and self.word(at + 1) in words.BE
        )

    def _is_number(self, at: int) -> bool:
        word = self.word(at)
        return word in (*NUMBER_WORDS, "once", "twice") or (word.isdecimal() and len(word) < 4)

    def _clause(self, at: int) -> list[str]:
        """The words before this one, back to the last pause."""
        return list(takewhile(lambda word: word not in words.PAUSES, reversed(self.words[:at])))

    def _is_idle_adjective(self, at: int) -> bool:
        word, before = self.words[at], self.word(at - 1)
        if word in _OF_OCCASIONS and stem(self.word(at + 1)) in words.OCCASIONS:
            return True
        if word in ("single", "individual", "own"):
            is_one = before in ("a", "any", "one", "each", "its", "their") or before.endswith("est")
            return is_one or (before, word) == ("many", "individual")
        if word == "like":
            return before in ("would", "been") or stem(before) == "look"
        is_asked_about = before in words.BE and not {"how", "which", "what"}.isdisjoint(self._clause(at))
        return word in words.COURTESIES and not is_asked_about and at + 1 not in self._named

    def _is_idle_verb(self, at: int) -> bool:
        root = stem(self.words[at])
        is_listed = root in words.VERBS or (root in words.COMMANDS and self._is_command(at))
        if root not in words.OF_ROWS and self._is_said_of_counted(at):
            return False
        return is_listed and self._can_be_verb(at) and (root != "last" or self._is_lasting(at))

    def _is_said_of_counted(self, at: int) -> bool:
        """In `how many orders were split` and `how many customers asked`, the verb picks some out."""
        subject = at - 1
        while self.word(subject) in words.BE | {"have", "has", "had", "that", "who", "which"}:
            subject -= 1
        if self.word(subject) in ("we", "they") and "many" in self._clause(at):
            return stem(self.words[at]) not in words.TALLYING
        is_cut = self.word(at + 1) in ("by", "across", "between", "among", "down", "out", "up", "per")
        is_counted = not _COUNTING.isdisjoint(self._clause(at))
        return is_counted and subject in self._named and not (is_cut and stem(self.words[at]) in words.CUTS)

    def _is_lasting(self, at: int) -> bool:
        """`Does a stay last`, and not `customers last ordered`."""
        return at - 1 in self._named and self.word(at + 1) in words.PAUSES | words.PREPOSITIONS

    def _can_be_verb(self, at: int) -> bool:
        """Not in `on hold`, `what slice of`, `are live` or `of group bookings`."""
        word, before = self.words[at], self.word(at - 1)
        is_plain = not word.endswith("ing")
        if before in _ONLY_BEFORE_NOUN or (self.word(at + 1) == "of" and stem(word) != "think"):
            return False
        if is_plain and (
            before in words.PREPOSITIONS - {"to", "as"} or (before in ("is", "are") and word == "live")
        ):
            return False
        describes = is_participle(word) if before in words.PAUSES else before in _BEFORE_NOUN - {"to", "that"}
        return not (describes and at + 1 in self._named)

    def _is_command(self, at: int) -> bool:
        """Whether a verb is addressed to dbstar, or says what the asker is busy with."""
        word = self.words[at]
        before = [
            ".",
            *(each for each in self.words[:at] if each not in ("please", "just", "also", "quickly")),
        ]
        if is_participle(word):
            return before[-1] in words.PAUSES and self.word(at + 1) in ("by", "as")
        return before[-1] in _BEFORE_COMMAND or (word.endswith("ing") and before[-2:] == ["i", "am"])

    def _is_idle_noun(self, at: int) -> bool:
        root, first = stem(self.words[at]), at
        if root in words.HEADS and at + 1 not in self._named:
            is_claim = self.word(at - 1) in words.BE and self._is_said_of_counted(at)
            return not is_claim and self.word(at - 1) not in (
                "has",
                "have",
                "had",
                "which",
                "each",
                "every",
                "per",
            )
        while stem(self.word(first - 1)) in words.NOUNS or self.word(first - 1) in _OF_OCCASIONS:
            first -= 1
        is_introduced = self.word(first - 1) in words.DETERMINERS | words.PAUSES | {"'s"}
        # "In a row" and "on time" are idioms, and "that period" is some particular one.
        article, link = self.word(first - 1), self.word(first - 2)
        is_idiom = article in ("a", "an") and link in ("in", "on", "at") and root not in words.FORMS
        is_pointed = article in ("this", "that", "these", "those") and root in words.STRETCHES
        is_claim = (
            link in words.PREPOSITIONS and self.word(first - 3) in words.BE and root not in words.WHOLES
        )
        if is_idiom or is_pointed or is_claim:
            return False
        is_source = self.word(first - 2) in ("from", "by", "via", "with", "through")
        return (
            root in words.NOUNS
            and is_introduced
            and not is_source
            and self._named.isdisjoint((at - 1, at + 1))
        )
