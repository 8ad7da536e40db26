"""A loosely put follow-up, cut down to the words that change something."""

from __future__ import annotations

import re
from itertools import pairwise

from dbstar.grammar.doubts import amount_words
from dbstar.grammar.loose.groups import SHARES, SPLITS
from dbstar.grammar.loose.leftovers import sift
from dbstar.grammar.loose.names import join_names
from dbstar.grammar.loose.pieces import MOVEMENTS, NAMES, TIMES, Piece, cut
from dbstar.grammar.loose.reader import Restated
from dbstar.grammar.loose.slots import Slots
from dbstar.grammar.money import amounts_of
from dbstar.grammar.sentence import Sentence
from dbstar.spec import Entity, Is, Measure, Schema, Spec
from dbstar.spec.terms import subject_of
from dbstar_profiling.words import word_set

# These say that something is to stay, or to change, and the rest of the follow-up says what.
_KEPT = (
    r"(?:(?:keep(?:ing)?|leav(?:e|ing)|with) )?(?:everything else(?: the same| as is| unchanged)?"
    r"|(?:exactly )?(?:the )?same(?: period| time ?frame| dates| filters?| thing| question| view| cut"
    r"| breakdown| figures?| numbers?| measure)?(?: as before)?)"
)
_CHANGED = (
    r"what if|this time|for now|now|next|instead|again|rather|on second thoughts?|scratch that|no wait|wait"
    r"|hmm+|oh|ah|oops|prefer|got it|interesting|alright|redo|re-?run|repeat|swap|replace|switch|flip|jump"
    r"|shift|zoom|drill|narrow|restrict|limit|filter|widen|broaden|expand|open|forward|version|equivalent|use"
    r"|as the (?:measure|metric|figure)|(?:roll|move|step|change)(?= (?:it|that|this|back|on|forward|to)\b)"
)
_STEERING = re.compile(rf"\b(?:{_KEPT}|{_CHANGED})\b(?! (?:day|week|month|quarter|year)\b)", re.IGNORECASE)
_REPLACED = re.compile(r"\b(?:rather than|instead of|in place of|as opposed to) [^,.?;]*", re.IGNORECASE)
_ADDS = word_set("too also add alongside include including plus further")
_LIFTS = word_set("forget lift scrap ditch clear")
_DROPS = _LIFTS | word_set("drop remove lose ignore rid without no")
_LIMITS = word_set("filter restriction condition")
_SETTINGS = _LIMITS | word_set("limit split breakdown grouping")
_WIDENS = word_set("include including across back open widen")


def trimmed(sentence: Sentence, earlier: Spec, schema: Schema) -> Restated | None:
    return _FollowUp(sentence, earlier, schema).restated()


class _FollowUp:
    def __init__(self, sentence: Sentence, earlier: Spec, schema: Schema) -> None:
        self._sentence, self._earlier = sentence, earlier
        self._slots = Slots(cut(sentence, schema), sentence, schema)
        self._pass_over_steering()
        self._is_dropped = self._drops_a_filter()

    def restated(self) -> Restated | None:
        slots = self._slots
        self._read_signals()
        left = sift(slots.pieces, self._sentence)
        join_names(slots)
        for piece in slots.free("label", "things"):
            # "State by state" names one grouping.
            link = slots.after(piece)
            if link.value == "by" and slots.after(link).value == piece.value:
                piece.kind = "idle"
        if slots.has("swap", "replace", "switch", "change", "from"):
            self._pass_over_replaced()
        said = list(filter(None, map(self._said, slots.pieces)))
        # "Cut Spain" doesn't keep it, and "going back to 2023" doesn't stop there.
        is_parted = (
            slots.has(*SPLITS, "cut", "slice", "hold") and slots.all("value") and not slots.all("each")
        )
        if not said or left.remarks or is_parted or (slots.has("going") and slots.has("back")):
            return None
        adds = slots.has(*_ADDS) or (slots.has("back") and slots.has("bring", "put"))
        is_brought_in = slots.has("put", "bring", "throw") and slots.has("in") and bool(slots.all("value"))
        is_joined = is_brought_in or slots.has(*SPLITS, "well", "together", "both")
        adds = adds or (is_joined and not slots.has("instead", "rather"))
        return Restated(" ".join(said + ["too"] * adds), [piece.text for piece in slots.all("word")], left)

    def _pass_over_steering(self) -> None:
        tokens, text = self._sentence.tokens, self._sentence.text
        steering, replaced = ([m.span() for m in each.finditer(text)] for each in (_STEERING, _REPLACED))
        for piece in self._slots.pieces:
            spans = replaced + steering * (piece.kind not in NAMES)
            if any(
                start <= tokens[piece.start].start and tokens[piece.end - 1].end <= end
                for start, end in spans
            ):
                piece.kind = "idle"

    def _drops_a_filter(self) -> bool:
        """`Ignore Spain` may add one, so a value is dropped only by words that can mean nothing else."""
        slots, values = self._slots, self._slots.free("value")
        if slots.has(*_DROPS, "off", "out") and slots.has(*_LIMITS):
            return True
        held = {each.field for each in self._earlier.filters if isinstance(each, Is) and not each.negated}
        is_held = all(any(each.field in held for each in piece.options) for piece in values)
        return is_held and slots.has(*(_LIFTS if values else _DROPS - {"no"}))

    def _read_signals(self) -> None:
        slots = self._slots
        for piece in (each for each in slots.pieces if each.kind not in (*NAMES, "idle")):
            word, lead = slots.word(piece), slots.before(piece, "things")
            if word == "out" and lead.kind == "value" and slots.word_before(lead) in ("take", "leave"):
                piece.kind, slots.before(lead).kind, lead.text = "idle", "idle", f"excluding {lead.text}"
            elif word in ("collapse", "combine", "merge"):
                piece.kind, piece.text = "said", "in total"
            elif (
                word in _ADDS | _SETTINGS
                or (self._is_dropped and word in (*_DROPS, "out", "off"))
                or (word == "back" and slots.has(*_ADDS, "bring", "put"))
                or (word == "count" and slots.word(lead) in ("only", "just"))
            ):
                piece.kind = "idle"

    def _pass_over_replaced(self) -> None:
        """In `swap region for channel`, only the second is news."""
        slots = self._slots
        for old, new in pairwise(slots.free(*NAMES)):
            is_alike = old.kind == new.kind or {old.kind, new.kind} == {"things", "label"}
            if is_alike and slots.word_after(old) in ("for", "with", "to", "out"):
                old.kind = "idle"

    def _said(self, piece: Piece) -> str:
        slots = self._slots
        follower = slots.after(piece, "idle")
        match piece.kind:
            case "idle" | "pause" | "word" | "whatever":
                return "which" * (slots.word(piece) == "which")
            case "label" | "things" | "value":
                return self._name(piece)
            case "share" | "percent" if follower.kind == "sum":
                return "as a share of"
            case "each" if follower.kind in ("label", "things", "unit", "figure", "count"):
                return "" if self._is_opened(follower) else "by"
            case "sum" if slots.free("figure") or slots.before(piece, "idle").kind in SHARES:
                return "total"
            case "much" | "sum":
                return "" if slots.free("figure") else self._worth(piece)
            case "function":
                return str(piece.value)
            case "except" if slots.word(piece) == "not" and follower.kind in ("label", "unit", "each"):
                return "instead of"
        # "For each" at the end only says that the groups stay.
        is_last = follower.kind in ("", "pause", "value", *TIMES, *SHARES)
        return "" if piece.kind == "each" and is_last else piece.text

    def _name(self, piece: Piece) -> str:
        if self._is_dropped:
            return f"drop the {piece.text} filter"
        if piece.kind != "value" and self._is_opened(piece):
            return f"for all {piece.text}"
        return "" if piece.kind == "things" and self._slots.before(piece).kind == "value" else piece.text

    def _is_opened(self, piece: Piece) -> bool:
        """`Include every region` lifts a filter on regions, where `for every region` would group by them."""
        slots, lead = self._slots, self._slots.before(piece)
        if lead.kind == "whatever" or slots.word(lead) in ("all", "any"):
            return True
        filtered = [subject for each in self._earlier.filters if (subject := subject_of(each))]
        is_filtered = any(
            f in piece.options or (piece.kind == "things" and f.table in piece.tables) for f in filtered
        )
        return is_filtered and lead.value == "every" and slots.has(*_WIDENS)

    def _worth(self, piece: Piece) -> str:
        """`What were they worth?` asks for the one amount of the rows that were counted."""
        slots, money = self._slots, self._slots.all("much")
        match self._earlier.measures:
            case [Measure("count", Entity(table))] if money and not slots.all(*MOVEMENTS, *TIMES):
                if len(amounts := amounts_of(table, slots.schema)) == 1:
                    function = "" if slots.free("function") else "total "
                    return (function + amount_words(amounts[0], slots.schema)) * (piece is money[0])
        if piece.kind == "much":
            return "" if slots.word(piece) == "how" else piece.text
        return "in total" if self._earlier.groups else piece.text
