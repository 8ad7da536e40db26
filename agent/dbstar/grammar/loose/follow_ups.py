"""A loosely put follow-up, cut down to the words that change something."""

from __future__ import annotations

import re
from itertools import pairwise

from dbstar.grammar.loose.leftovers import sift
from dbstar.grammar.loose.pieces import NAMES, TIMES, Piece, cut
from dbstar.grammar.loose.reader import Restated
from dbstar.grammar.loose.slots import Slots
from dbstar.grammar.loose.subject import SPLITS, join_names
from dbstar.grammar.doubts import amount_words
from dbstar.grammar.money import amounts_of
from dbstar.grammar.sentence import Sentence
from dbstar.spec import Entity, Measure, Schema, Spec
from dbstar.spec.terms import subject_of

# These say that something is to change, or to stay, and the rest of the follow-up says what.
_STEERING = re.compile(
    r"\b(?:(?:keep(?:ing)?|leav(?:e|ing)|with) )?(?:the |exactly the )?same"
    r"(?: (?:period|time ?frame|dates|filters?|thing|again|question|view|cut|breakdown|figures?|numbers?|measure))?"
    r"(?! (?:day|week|month|quarter|year|time|point|(?:of |in )?(?:last|a year)))(?<!same(?= period (?:last|a |of |in ))) ?(?:as before)?\b"
    r"|\b(?:keep(?:ing)? |leav(?:e|ing) )?everything else(?: (?:the same|as is|unchanged))?\b"
    r"|\b(?:this time|for now|now|next|instead|again|then|rather(?! than)|on second thoughts?|scratch that|no wait|wait|hmm+|oh|ah"
    r"|oops|meant|prefer|got it|perfect|interesting|cool|alright|redo|re-?run|repeat|swap|replace|as the (?:measure|metric|figure)|switch|flip|jump|shift|zoom|drill"
    r"|narrow|restrict|limit|widen|broaden|expand|open|(?:roll|move|wind|step|take|bring|go|change)(?= (?:it|that|this|back|on|forward|to)\b)"
    r"|forward|version|equivalent)\b(?! (?:year|quarter|month|week|types?)\b)",
    re.IGNORECASE,
)
_ADDS = ("too", "also", "add", "alongside", "include", "including", "plus", "further")
_DROPS = (
    "drop",
    "remove",
    "lose",
    "forget",
    "clear",
    "ignore",
    "lift",
    "scrap",
    "ditch",
    "rid",
    "without",
    "no",
)
_SETTINGS = ("filter", "restriction", "condition", "limit", "split", "breakdown", "grouping")


def trimmed(sentence: Sentence, earlier: Spec, schema: Schema) -> Restated | None:
    pieces = cut(sentence, schema)
    steering = [found.span() for found in _STEERING.finditer(sentence.text)]
    for piece in pieces:
        first, last = sentence.tokens[piece.start], sentence.tokens[piece.end - 1]
        if piece.kind not in NAMES and any(
            start <= first.start and last.end <= end for start, end in steering
        ):
            piece.kind = "idle"
    slots = Slots(pieces, sentence, schema)
    signals = [
        piece
        for piece in pieces
        if piece.kind not in NAMES and slots.word(piece) in (*_ADDS, *_DROPS, *_SETTINGS)
    ]
    is_dropped = any(slots.word(piece) in _DROPS for piece in signals) and not slots.free("value")
    is_dropped = is_dropped or (slots.has(*_DROPS, "off", "out") and slots.has(*_SETTINGS[:3]))
    for piece in signals:
        if is_dropped or slots.word(piece) not in _DROPS:
            piece.kind = "idle"
    left = sift(pieces, sentence)
    join_names(slots)
    left.unknown = [piece for piece in left.unknown if piece in pieces]
    if slots.has("swap", "replace", "switch", "change", "from"):
        _drop_replaced(slots)
    said = [_said(slots, piece, earlier, is_dropped) for piece in pieces]
    if not any(said) or left.remarks or any(verb.may_be_state for verb in left.verbs):
        return None
    adds = slots.has(*_ADDS) or (slots.has(*SPLITS) and not slots.has("instead", "rather"))
    return Restated(" ".join(filter(None, [*said, "too" * adds])), left)


def _drop_replaced(slots: Slots) -> None:
    """In `swap region for channel`, only the second is news."""
    for old, new in pairwise(slots.free(*NAMES)):
        if old.kind == new.kind or {old.kind, new.kind} == {"things", "label"}:
            is_swap = slots.between(old, new)[:1] in (["for"], ["with"], ["to"], ["out"])
            old.kind = "idle" if is_swap else old.kind


def _said(slots: Slots, piece: Piece, earlier: Spec, is_dropped: bool) -> str:
    lead, follower = slots.before(piece), slots.after(piece, "idle")
    if piece.kind in ("idle", "pause", "word", "particle", "whatever"):
        return "which" * (slots.word(piece) == "which")
    if piece.kind in ("label", "things", "value"):
        is_opened = (
            lead.kind == "whatever" or slots.word(lead) in ("all", "any") or _opens(slots, piece, earlier)
        )
        if is_dropped:
            return f"drop the {piece.text} filter"
        if is_opened and piece.kind != "value":
            return f"for all {piece.text}"
        if piece.kind == "things" and lead.kind == "value":
            return ""
    if piece.kind == "each":
        return (
            ""
            if follower.kind not in ("label", "things", "unit", "figure", "count")
            or _opens(slots, follower, earlier)
            or slots.word(slots.after(piece)) == "all"
            else "by"
        )
    if piece.kind in ("much", "sum") and not slots.free("figure"):
        return _worth(slots, piece, earlier)
    if piece.kind in ("much", "function"):
        return piece.value if piece.kind == "function" else ""
    if piece.kind == "except" and follower.kind not in ("value", "things"):
        return "instead of" if slots.word(piece) == "not" else piece.text
    return piece.text


def _opens(slots: Slots, piece: Piece, earlier: Spec) -> bool:
    """`Include every region` lifts a filter on regions, where `for every region` would group by them."""
    filtered = [subject_of(condition) for condition in earlier.filters]
    is_filtered = any(
        each in piece.options or (piece.kind == "things" and each and each.table in piece.tables)
        for each in filtered
    )
    return (
        is_filtered
        and slots.before(piece).value == "every"
        and slots.has("include", "including", "across", "back", "open", "widen")
    )


def _worth(slots: Slots, piece: Piece, earlier: Spec) -> str:
    """`What were they worth?` asks for the one amount of the rows that were counted."""
    is_money = any(each.kind == "much" for each in slots.pieces) and not slots.free(
        "more", "higher", "moves", "change", *TIMES
    )
    match earlier.measures:
        case [Measure("count", Entity(table))] if (
            is_money and len(amounts := amounts_of(table, slots.schema)) == 1
        ):
            is_first = piece is slots.free("much")[0]
            return (
                f"{'' if slots.free('function') else 'total'} {amount_words(amounts[0], slots.schema)}"
                * is_first
            )
    return "" if piece.kind == "much" else "in total" if earlier.groups else piece.text
