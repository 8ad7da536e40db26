"""The pieces of a question, with ways to look about among them and to use each up."""

from __future__ import annotations

from collections.abc import Iterable

from dbstar.grammar.loose import words
from dbstar.grammar.loose.pieces import Piece
from dbstar.grammar.sentence import Sentence
from dbstar.spec.schema import Schema
from dbstar.spec.terms import Entity
from dbstar_profiling.words import word_set

NOTHING = Piece("", 0, 0)
_ARTICLES = word_set("the a an our my individual single")
_LINKS = words.PREPOSITIONS | words.DETERMINERS | word_set("and all its their 's")


class Unread(Exception):
    """The pieces make no plain question, or more than one."""


def require(holds: object) -> None:
    if not holds:
        raise Unread


class Slots:
    def __init__(self, pieces: list[Piece], sentence: Sentence, schema: Schema) -> None:
        self.pieces, self.schema = pieces, schema
        self.words = [token.word for token in sentence.tokens]

    def all(self, *kinds: str) -> list[Piece]:
        return [piece for piece in self.pieces if piece.kind in kinds]

    def free(self, *kinds: str) -> list[Piece]:
        return [piece for piece in self.all(*kinds) if not piece.used]

    def take(self, *kinds: str) -> list[Piece]:
        found = self.free(*kinds)
        self.use(*found)
        return found

    def one(self, *kinds: str) -> Piece:
        """The piece of these kinds, which may be said twice but not in two ways."""
        found = self.take(*kinds)
        require(all(piece.value == found[0].value for piece in found))
        return found[0] if found else NOTHING

    @staticmethod
    def use(*pieces: Piece) -> None:
        for piece in pieces:
            piece.used = piece is not NOTHING

    def before(self, piece: Piece, *past: str) -> Piece:
        """The nearest piece that is neither an article nor of the kinds to look past."""
        return _first((each for each in reversed(self.pieces) if each.start < piece.start), past)

    def after(self, piece: Piece, *past: str) -> Piece:
        later = (each for each in self.pieces if each.start > piece.start and piece is not NOTHING)
        return _first(later, past)

    def word(self, piece: Piece) -> str:
        return "".join(self.words[piece.start : piece.end][:1])

    def word_before(self, piece: Piece, *past: str) -> str:
        return self.word(self.before(piece, *past))

    def word_after(self, piece: Piece, *past: str) -> str:
        return self.word(self.after(piece, *past))

    def between(self, one: Piece, other: Piece) -> list[Piece]:
        return [piece for piece in self.pieces if one.end <= piece.start < other.start]

    def has(self, *said: str) -> bool:
        return any(word in said for word in self.words)

    def has_verb_between(self, one: Piece, other: Piece) -> bool:
        return any(
            piece.kind in ("deed", "event") or (piece.kind == "idle" and self.word(piece) not in _LINKS)
            for piece in self.between(one, other)
        )

    def reaches(self, tables: Iterable[str], targets: Iterable[str]) -> bool:
        """Whether a row of one of the tables has just one of some target."""
        return any(self.schema.determines(table, Entity(each)) for each in targets for table in tables)


def _first(pieces: Iterable[Piece], past: tuple[str, ...]) -> Piece:
    for piece in pieces:
        if piece.kind not in past and not (piece.kind == "idle" and piece.text.lower() in _ARTICLES):
            return piece
    return NOTHING
