"""When a loosely put question is about, and what it sets that against."""

from __future__ import annotations

import re
from datetime import date

from dbstar.grammar.loose.pieces import TIMES, Piece
from dbstar.grammar.loose.slots import Slots, Unread
from dbstar.grammar.loose.subject import SPLITS
from dbstar.spec.periods import Shift

_PHRASAL = (
    *SPLITS,
    "add",
    "sum",
    "tot",
    "total",
    "roll",
    "pull",
    "look",
    "write",
    "narrow",
    "drill",
    "slice",
    "cut",
)
_MOVING = (
    "go",
    "goes",
    "went",
    "gone",
    "going",
    "is",
    "are",
    "was",
    "were",
    "be",
    "been",
    "we",
    "much",
    "far",
)


class Change:
    """Whether two times are compared, and in what terms."""

    def __init__(self, slots: Slots) -> None:
        times = slots.free(*TIMES)
        has_two = len({piece.value for piece in times}) > 1 or bool(slots.free("step"))
        has_two = has_two or any(
            piece.kind == "base" or piece.text.lower().startswith(("from", "between")) for piece in times
        )
        particles = [piece for piece in slots.take("particle") if _is_movement(slots, piece, has_two)]
        self.moves = [*slots.take("moves", "growth"), *(slots.take("gains") if has_two else []), *particles]
        degrees = slots.take("more", "higher") if has_two else []
        if any(piece.kind == "higher" and slots.after(piece).kind == "things" for piece in degrees):
            raise Unread
        said = slots.take("change")
        self.step = slots.one("step")
        # "From 2023 to 2024, in percent" can only be a change.
        is_rate = has_two and any(slots.word(slots.after(each)) != "of" for each in slots.free("percent"))
        said += [times[0]] if is_rate and slots.has("happened", "happen") else []
        self.is_asked = bool(self.moves or degrees or said or self.step)
        if not self.is_asked:
            return
        if not has_two and any(piece.value == "versus" for piece in said) and not times:
            raise Unread
        if any(
            piece.value == "versus" and slots.after(piece, "idle").kind in ("value", "figure")
            for piece in said
            if piece.start and slots.word(piece) != "compare"
        ):
            raise Unread
        # "What percentage of them fell ..." asks for a share of the rows, and not for a change.
        if any(slots.word(slots.after(piece)) == "of" for piece in slots.free("percent")):
            raise Unread
        percent, absolute = slots.take("percent"), slots.take("absolute", "currency")
        self.terms = "percentage" if percent else "absolute" if absolute else ""
        self.is_growth = any(piece.kind == "growth" for piece in self.moves)
        self.falls = any(piece.value for piece in self.moves)
        self.is_lower = any(piece.value for piece in degrees)

    @property
    def opening(self) -> str:
        step = f"{self.step.value} over {self.step.value}" if self.step else ""
        is_bare_step = self.step and not (self.moves or self.terms)
        return f"{step} {self.terms} {'growth' if self.is_growth or is_bare_step else 'change'} in"


def _is_movement(slots: Slots, particle: Piece, has_two: bool) -> bool:
    """`Was it up` asks for a change; `add it up` and `over 2024` don't."""
    word, lead = slots.word(particle), slots.before(particle)
    if word == "over":
        # "Orders over 2000" may be those above that amount.
        if lead.kind in ("things", "figure") and slots.after(particle).text.isdecimal() and not has_two:
            raise Unread
        if slots.after(particle, "idle").kind not in (*TIMES, "length"):
            raise Unread
        return False
    if any(each in _PHRASAL for each in slots.words[: particle.start]) and not has_two:
        return False
    return (
        lead.kind not in ("idle", "count", "sum", "window")
        or slots.word(lead) == "how"
        or slots.word(lead) in _MOVING
    )


def period(slots: Slots, today: date, is_compared: bool, is_fiscal: bool) -> str:
    """The period in the asker's own words, and then the one that it is set against."""
    _drop_fiscal_name(slots)
    for piece in slots.free("this_one") if is_fiscal else ():
        piece.kind, piece.text, piece.value = "range", f"in {piece.value} fiscal year", None
    times = list({piece.value or piece.text: piece for piece in slots.take(*TIMES)}.values())
    for piece in times:
        lead = slots.before(piece)
        if lead.kind == "each" and lead.value in ("across", "between"):
            slots.use(lead)
    dated = [piece.text for piece in slots.take("as_of")]
    if len(times) + len(dated) > 1 + is_compared:
        raise Unread
    if dated:
        return " vs ".join([*dated, *(piece.text for piece in times)])
    if len(times) < 2:
        is_base = times and is_compared and _is_base(slots, times[0])
        return " ".join(f"vs {piece.text}" if is_base else _during(piece, today) for piece in times)
    first, second = times
    is_pair = first.kind == second.kind == "span" and slots.word(slots.before(second, "idle")) != "than"
    if (first.kind == "base" != second.kind) or (
        is_pair and first.value.dates(today) < second.value.dates(today)
    ):
        first, second = second, first
    if second.kind == "range":
        raise Unread
    link = "than" if slots.word(slots.before(second, "idle")) == "than" else "vs"
    return f"{_during(first, today)} {link} {second.text}"


def _drop_fiscal_name(slots: Slots) -> None:
    """In `fiscal 2025 (April 2024 to March 2025)`, the months say it all, however years are named."""
    if not any(re.fullmatch(r"\D+\d{4}\D+\d{4}", piece.text) for piece in slots.free("range")):
        return
    for piece in slots.free("word", "span"):
        if re.match(r"fy\d*$|fy ?\d|fiscal|financial", piece.text, re.IGNORECASE):
            unit = slots.after(piece)
            for each in (
                piece,
                *[unit] * (piece.kind == "word" and bool(re.fullmatch(r"(year )?\d{4}|year", unit.text))),
            ):
                each.kind = "idle"


def _is_base(slots: Slots, piece: Piece) -> bool:
    is_against = slots.before(piece, "idle").value == "versus"
    return is_against or (
        piece.kind == "base"
        and (slots.word(piece) not in ("previous", "prior") or any(each.mark for each in slots.pieces))
    )


def _during(piece: Piece, today: date) -> str:
    if piece.kind == "range":
        return piece.text
    is_day = piece.kind == "span" and piece.value.length(today) == Shift(0, 1)
    return f"{'on' if is_day else 'in'} {piece.text}"


def window(slots: Slots) -> str:
    """Words for a running or rolling figure, if one is asked for."""
    found = slots.take("window")
    if not found and not (
        slots.free("length") and slots.free("function", "sum") and slots.has("each", "every")
    ):
        return ""
    lengths = {piece.value[1] for piece in found if piece.value[1]} | {
        piece.value for piece in slots.take("length")
    }
    functions = {piece.value for piece in slots.take("function")}
    is_average = "average" in functions or any(piece.value[0] == "avg" for piece in found)
    if len(lengths) > 1 or "median" in functions:
        raise Unread
    size = "".join(f"{count} {unit} rolling" for count, unit in lengths)
    rolls = any(piece.value[2] for piece in found)
    return f"{size or ('rolling' if rolls else 'running')} {'average' if is_average else 'total'} of"
