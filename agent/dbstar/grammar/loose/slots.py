"""The pieces of a question, with ways to look about among them and to use each up."""

from __future__ import annotations

from collections.abc import Iterator

from dbstar.grammar.loose import words
from dbstar.grammar.loose.pieces import Piece
from dbstar.grammar.sentence import Sentence
from dbstar.spec.schema import Schema

NOTHING = Piece("", -1, -1)


class Unread(Exception):
    """The pieces make no plain question, or more than one."""


class Slots:
    def __init__(self, pieces: list[Piece], sentence: Sentence, schema: Schema) -> None:
        self.pieces, self.schema = pieces, schema
        self.words = [token.word for token in sentence.tokens]

    def free(self, *kinds: str) -> list[Piece]:
        return [piece for piece in self.pieces if piece.kind in kinds and not piece.used]

    def take(self, *kinds: str) -> list[Piece]:
        found = self.free(*kinds)
        self.use(*found)
        return found

    def one(self, *kinds: str) -> Piece | None:
        """The piece of these kinds, which may be said twice but not in two ways."""
        found = self.take(*kinds)
        if any(piece.value != found[0].value for piece in found):
            raise Unread
        return found[0] if found else None

    @staticmethod
    def use(*pieces: Piece) -> None:
        for piece in pieces:
            piece.used = piece is not NOTHING

    def before(self, piece: Piece, *past: str) -> Piece:
        """The nearest piece that is neither an article nor of the kinds to look past."""
        return next(self._beyond(self.pieces[: self.pieces.index(piece)][::-1], past), NOTHING)

    def after(self, piece: Piece, *past: str) -> Piece:
        return next(self._beyond(self.pieces[self.pieces.index(piece) + 1 :], past), NOTHING)

    def _beyond(self, pieces: list[Piece], past: tuple[str, ...]) -> Iterator[Piece]:
        for piece in pieces:
            is_article = piece.kind == "idle" and piece.text.lower() in _ARTICLES
            if not is_article and piece.kind not in past:
                yield piece

    def word(self, piece: Piece) -> str:
        return "" if piece is NOTHING else self.words[piece.start]

    def between(self, one: Piece, other: Piece) -> list[str]:
        return self.words[one.end : other.start]

    def has(self, *said: str) -> bool:
        return any(word in said for word in self.words)

    def is_plural(self, piece: Piece) -> bool:
        return bool(getattr(piece.value, "plural", False))

    def has_verb_between(self, one: Piece, other: Piece) -> bool:
        linking = words.PREPOSITIONS | words.DETERMINERS | {"and", "all", "its", "their", "'s"}
        inside = (p for p in self.pieces if one.end <= p.start < other.start)
        return any(
            p.kind in ("deed", "event") or (p.kind == "idle" and self.word(p) not in linking) for p in inside
        )


_ARTICLES = ("the", "a", "an", "our", "my", "individual", "single")
