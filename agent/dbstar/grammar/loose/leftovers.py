"""Which of the words that name nothing can be passed over, one by one or as a remark."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import groupby, pairwise

from dbstar.grammar.loose import words
from dbstar.grammar.loose.harmless import Surroundings
from dbstar.grammar.loose.pieces import NAMES, Piece
from dbstar.grammar.meaning import Verb
from dbstar.grammar.sentence import Sentence
from dbstar_profiling.words import stem

_LONGEST_ASKER = 5
_OWNERS = ("its", "their", "his", "her")


@dataclass
class Leftovers:
    verbs: list[Verb] = field(default_factory=list)
    """Harmless unless the rows have a state or a date that one could mean."""
    remarks: list[str] = field(default_factory=list)
    """What was passed over though not every word of it is known, so that the reading can own up to it."""


def sift(pieces: list[Piece], sentence: Sentence) -> Leftovers:
    """Makes `idle` what can be passed over. Any other `word` stays one."""
    left, tokens = Leftovers(), sentence.tokens
    around = Surroundings(tokens, {at for p in pieces if p.kind in NAMES for at in range(p.start, p.end)})
    for _, run in groupby(pieces, key=lambda piece: piece.sentence):
        said = [piece for piece in run if piece.kind != "pause"]
        passed = said and (_remark(said, around) or _asker(said, around))
        if any(piece.kind in NAMES or not around.is_harmless(piece.start) for piece in passed):
            left.remarks.append(sentence.text[tokens[passed[0].start].start : tokens[passed[-1].end - 1].end])
        for piece in passed:
            piece.kind = "idle"
    for piece, follower in pairwise(pieces):
        # A "quarterly review" asks for no quarters.
        if piece.kind == "grain" and follower.kind == "word" and stem(follower.text) in words.OCCASIONS:
            piece.kind = "idle"
    has_figure = any(piece.kind in ("figure", "count") for piece in pieces)
    for piece in pieces:
        at = piece.start
        if piece.kind == "word":
            is_harmless = around.is_harmless(at) or (has_figure and around.is_degree(at))
            is_of_rows = around.is_passive(at) or around.word(at - 1) in ("we", "they")
            verb = around.verb(at) if is_of_rows or not is_harmless else None
            left.verbs += [verb] if verb else []
            piece.kind = "idle" if is_harmless or verb else "word"
        elif piece.kind == "particle" and around.is_phrasal(at):
            piece.kind = "idle"
    return left


def _remark(said: list[Piece], around: Surroundings) -> list[Piece]:
    """A whole sentence about what the asker is busy with, such as `I'm drafting the invitations`."""
    start, spoken = said[0].start, around.words[said[0].start : said[-1].end]
    is_activity = spoken[:2] in (["i", "am"], ["we", "are"]) and "".join(spoken[2:3]).endswith("ing")
    if not is_activity or any(piece.kind not in ("word", "idle") for piece in said):
        return []
    if not words.POINTED.isdisjoint(spoken[2:]):
        return []
    # What follows a preposition, or has a capital, may be the part of the business that is meant.
    strange = [piece for piece in said if piece.kind == "word" and not around.is_harmless(piece.start)]
    is_free = all(
        p.text.islower() and words.PREPOSITIONS.isdisjoint(spoken[: p.start - start]) for p in strange
    )
    return said if is_free else []


def _asker(said: list[Piece], around: Surroundings) -> list[Piece]:
    """`Finance wants` says who is asking. In `Finance wants its costs`, it also says whose."""
    for count, verb in enumerate(said[1 : _LONGEST_ASKER + 1], 1):
        if verb.kind != "word" or around.word(verb.start) not in words.REQUESTS:
            continue
        asker, first, last = said[:count], around.word(said[0].start), around.word(verb.start - 1)
        if first in ("each", "every"):
            # In "each store manager wants", the stores are the groups.
            return [piece for piece in asker[2:] if piece.kind == "word"]
        if asker[-1].kind == "value" and not asker[1:]:
            # The data has such a department, so its own figures may be meant.
            verb.kind = "request"
        is_subject = first not in words.GLUE - words.DETERMINERS and last not in words.SPEAKERS
        is_subject = is_subject and all(piece.kind in ("word", "things", "label") for piece in asker)
        is_request = around.word(verb.start) != "like" or last == "would"
        is_owner = any(word in _OWNERS for word in around.words[verb.end : said[-1].end])
        return [*asker, verb] if is_subject and is_request and not is_owner else []
    return []
