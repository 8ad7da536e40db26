"""Which of the words that name nothing can be passed over. That depends on where each stands."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import groupby, pairwise

from dbstar.grammar.analyses import cued_kinds
from dbstar.grammar.loose import words
from dbstar.grammar.loose.pieces import NAMES, Piece
from dbstar.grammar.meaning import Verb
from dbstar.grammar.sentence import Sentence
from dbstar.grammar.tokens import Token
from dbstar.grammar.verbs import verb_at
from dbstar.spec.names import is_participle
from dbstar_profiling.words import stem

_LONGEST_ASKER = 5
_PLAIN_ADJECTIVES = ("whole", "entire", "quick", "simple", "same", "one", "single", "next", "upcoming")
_PLAIN_ADJECTIVES += ("weekly", "monthly", "quarterly", "annual")
_OWNERS = ("its", "their", "his", "her")
_BEFORE_NOUN = (
    words.DETERMINERS | words.PREPOSITIONS | {"many", "total", "by", "all", "each", "most", "average"}
)


@dataclass
class Leftovers:
    verbs: list[Verb] = field(default_factory=list)
    """Harmless unless the rows have a state or a date that one could mean."""
    unknown: list[Piece] = field(default_factory=list)
    """Harmless only as part of the name of something that the answer reads."""
    remarks: list[str] = field(default_factory=list)
    """What was passed over though not every word of it is known, so that the reading can own up to it."""


def sift(pieces: list[Piece], sentence: Sentence) -> Leftovers:
    """Marks as `idle` what can be passed over."""
    left, tokens = Leftovers(), sentence.tokens
    named = {at for piece in pieces if piece.kind in NAMES for at in range(piece.start, piece.end)}
    for _, run in groupby(pieces, key=lambda piece: piece.sentence):
        said = list(run)
        if passed := _remark(said, tokens, named) or _asker(said, tokens):
            if not all(
                piece.kind in ("word", "pause") and _is_harmless(tokens, piece.start, named)
                for piece in passed
            ):
                left.remarks.append(
                    sentence.text[tokens[passed[0].start].start : tokens[passed[-1].end - 1].end]
                )
            for piece in passed:
                piece.kind = "pause" if piece.kind == "pause" else "idle"
    for piece, follower in pairwise(pieces):
        # A "quarterly review" asks for no quarters.
        is_occasion = piece.kind == "grain" and piece.end == piece.start + 1 and follower.kind == "word"
        if is_occasion and stem(follower.text) in words.OCCASIONS:
            piece.kind = "idle"
    has_figure = any(piece.kind in ("figure", "count") for piece in pieces)
    for piece in (each for each in pieces if each.kind == "word"):
        around = [token.word for token in tokens[max(piece.start - 1, 0) : piece.end + 1]]
        if has_figure and around[0] == "how" and around[-1] in words.BE and piece.text in words.DEGREES:
            piece.kind = "idle"
            continue
        verb = None if _is_modifier(tokens, piece.start, named) else verb_at(tokens, piece.start)
        if _is_harmless(tokens, piece.start, named) and not (verb and _is_passive(tokens, piece.start)):
            piece.kind = "idle"
        elif verb:
            piece.kind = "idle"
            left.verbs.append(verb)
        else:
            left.unknown.append(piece)
    return left


def harmless_places(sentence: Sentence) -> set[int]:
    """The tokens that say nothing, for a reader with pieces of its own."""
    tokens = sentence.tokens
    kinds = ("field", "table", "value", "metric")
    bindings = (each for (kind, _), found in sentence.terminals.items() if kind in kinds for each in found)
    named = {at for binding in bindings for at in range(binding.start, binding.end)}
    return {at for at in range(len(tokens)) if tokens[at].word != "only" and _is_harmless(tokens, at, named)}


def _is_harmless(tokens: list[Token], at: int, named: set[int]) -> bool:
    token, before = tokens[at], tokens[at - 1].word if at else "."
    if token.word in words.PAUSES:
        return True
    is_capital = token.text[0].isupper() and before not in words.PAUSES and token.word != "i"
    # A capital in mid-sentence makes a name, which the data may lack.
    if token.kind != "word" or (
        is_capital and not (token.text.isupper() and stem(token.word) in words.NOUNS)
    ):
        return False
    if token.word in words.GLUE:
        return token.word not in ("single", "individual") or before not in ("are", "were", "is", "was")
    root = stem(token.word)
    if token.word in _PLAIN_ADJECTIVES and tokens[at + 1 :] and stem(tokens[at + 1].word) in words.OCCASIONS:
        return True
    if root in words.HEADS and at + 1 not in named:
        return True
    after = tokens[at + 1].word if tokens[at + 1 :] else ""
    is_noun = before in words.DETERMINERS - {"that", "this"} or (after == "of" and root != "think")
    is_noun = is_noun or (before in words.PREPOSITIONS - {"to", "as"} and not token.word.endswith("ing"))
    is_verb = root in words.VERBS or (root in words.COMMANDS and _is_command(tokens, at))
    if is_verb and not is_noun and not _is_modifier(tokens, at, named):
        return token.word != "last" or at - 1 in named
    first = at
    while first and (
        stem(tokens[first - 1].word) in words.NOUNS or tokens[first - 1].word in _PLAIN_ADJECTIVES
    ):
        first -= 1
    is_introduced = first == 0 or tokens[first - 1].word in words.DETERMINERS | words.PAUSES | {"on", "'s"}
    return root in words.NOUNS and is_introduced and named.isdisjoint((at - 1, at + 1))


def _is_command(tokens: list[Token], at: int) -> bool:
    """Whether a verb is addressed to dbstar, or says what the asker is busy with."""
    before = [token.word for token in tokens[:at] if token.word not in ("please", "just", "also", "quickly")]
    word, last = tokens[at].word, before[-1] if before else "."
    if is_participle(word):
        return last in words.PAUSES and tokens[at + 1 :] != [] and tokens[at + 1].word in ("by", "as")
    is_asked = last in words.PAUSES | {"you", "to", "and", "then", "me", "'s", "so", "now", "ok"}
    return is_asked or last == "i" or (word.endswith("ing") and before[-2:] == ["i", "am"])


def _is_modifier(tokens: list[Token], at: int, named: set[int]) -> bool:
    """In `used cars` and `of group bookings`, the word says which ones."""
    is_first = at == 0 or tokens[at - 1].word in words.PAUSES
    follows_opening = (
        is_participle(tokens[at].word) if is_first else tokens[at - 1].word in _BEFORE_NOUN - {"to", "that"}
    )
    return at + 1 in named and follows_opening


def _is_passive(tokens: list[Token], at: int) -> bool:
    word = tokens[at].word
    return at > 0 and tokens[at - 1].word in words.BE and (is_participle(word) or word == "held")


def _remark(said: list[Piece], tokens: list[Token], named: set[int]) -> list[Piece]:
    """A whole sentence about the asker, such as `I'm drafting the invitations`."""
    own = tokens[said[0].start : said[-1].end]
    spoken = [token.word for token in own]
    if spoken[0] not in ("i", "we") or any(piece.kind not in ("word", "pause", "idle") for piece in said):
        return []
    if not words.POINTED.isdisjoint(spoken[2:]) or spoken[1:2] and spoken[1] in words.POINTED - {"are"}:
        return []
    strange = [
        piece.start for piece in said if piece.kind == "word" and not _is_harmless(tokens, piece.start, named)
    ]
    # What follows a preposition, or has a capital, may be the part of the business that is meant.
    linked = next(
        (at for at in range(said[0].start, said[-1].end) if tokens[at].word in words.PREPOSITIONS), None
    )
    if any(not tokens[at].text.islower() or (linked is not None and at > linked) for at in strange):
        return []
    is_activity = any(word.endswith("ing") for word in spoken[2:3]) and not cued_kinds(" ".join(spoken))
    return said if strange and is_activity else []


def _asker(said: list[Piece], tokens: list[Token]) -> list[Piece]:
    """`Finance wants` says who is asking. In `Finance wants its costs`, it also says whose."""
    for at, piece in enumerate(said[1 : _LONGEST_ASKER + 1], 1):
        if piece.kind == "word" and tokens[piece.start].word in words.REQUESTS:
            asker = said[:at]
            first, rest = (
                tokens[said[0].start].word,
                {token.word for token in tokens[piece.end : said[-1].end]},
            )
            if first in ("each", "every"):
                # In "each store manager wants", the stores are the groups.
                return [each for each in asker[2:] if each.kind == "word"]
            is_subject = first not in words.GLUE - words.DETERMINERS and tokens[piece.start - 1].word not in (
                "i",
                "we",
            )
            is_subject = is_subject and all(each.kind in ("word", *NAMES) for each in asker)
            is_request = tokens[piece.start].word != "like" or tokens[piece.start - 1].word == "would"
            return said[: at + 1] if is_subject and is_request and rest.isdisjoint(_OWNERS) else []
    return []
