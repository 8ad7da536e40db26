"""When a loosely put question is about, what it sets that against, and what it runs or rolls over."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import date

from dbstar.grammar.loose.pieces import TIMES, Piece
from dbstar.grammar.loose.slots import NOTHING, Slots, require
from dbstar.grammar.loose.words import PASSING
from dbstar.spec.periods import TOMORROW, Moment, Period, Shift
from dbstar_profiling.words import word_set

_LEADS_TO = word_set("come comes came turn turning")
_MOVING = word_set("go goes went gone going is are was were be been we much far it that they")


@dataclass
class Change:
    moves: list[Piece]
    """The words for going up or down."""
    terms: str
    step: str | None
    is_lower: bool

    @property
    def _noun(self) -> str:
        is_growth = any(piece.kind == "growth" for piece in self.moves)
        return "growth" * (is_growth or bool(self.step and not (self.moves or self.terms)))

    @property
    def movement(self) -> str:
        """What things are ranked by."""
        return (
            f"{self.terms} {self._noun or ('decrease' if any(p.value for p in self.moves) else 'increase')}"
        )

    @property
    def pace(self) -> str:
        return f"{self.step} over {self.step}" if self.step else ""

    def words(self, figure: str) -> str:
        return f"{self.terms} {self._noun or 'change'} in {figure} {'lower' * self.is_lower}"


def read_subtraction(slots: Slots, today: date) -> None:
    """`2024 minus 2023` is the change from the one to the other. The other way round, its sign isn't."""
    for piece in slots.free("word"):
        later, earlier = slots.before(piece), slots.after(piece)
        if slots.word(piece) == "minus" and later.kind == earlier.kind == "span":
            require(later.value.dates(today) > earlier.value.dates(today))
            piece.kind, piece.value = "change", "versus"


def read_change(slots: Slots) -> Change | None:
    times, step = slots.free(*TIMES), slots.one("step")
    has_two = len({piece.value for piece in times}) > 1 or step is not NOTHING
    has_two = has_two or any(
        p.kind == "base" or p.text.lower().startswith(("from", "between")) for p in times
    )
    particles = [piece for piece in slots.take("particle") if _is_movement(slots, piece, has_two)]
    moves = [*slots.take("moves", "growth", *["gains"] * has_two), *particles]
    degrees, said = slots.take("more", "higher") if has_two else [], slots.take("change")
    if not (moves or degrees or said or step.value or (has_two and slots.has("happened", "happen"))):
        return None
    # "Bigger orders" are some of them, and "what percentage of them fell" asks for a share.
    require(not any(piece.kind == "higher" and slots.after(piece).kind == "things" for piece in degrees))
    require(not any(slots.word_after(piece) == "of" for piece in slots.free("percent")))
    links = [piece for piece in said if piece.value == "versus" and slots.word(piece) != "compare"]
    require(all(times and slots.after(piece, "idle").kind not in ("value", "figure") for piece in links))
    slots.take("sequential")
    is_relative, is_absolute = slots.take("percent") or slots.all("pace"), slots.take("absolute", "currency")
    terms = "percentage" if is_relative else "absolute" if is_absolute else ""
    return Change(moves, terms, step.value, any(piece.value for piece in degrees))


def _is_movement(slots: Slots, particle: Piece, has_two: bool) -> bool:
    """`Was it up` asks for a change; `over 2024` doesn't."""
    lead = slots.before(particle)
    if slots.word(particle) == "over":
        # "Orders over 2000" may be those above that amount.
        require(
            has_two or lead.kind not in ("things", "figure") or not slots.after(particle).text.isdecimal()
        )
        require(slots.after(particle, "idle").kind in (*TIMES, "length"))
        return False
    # In "did we turn down", the particle belongs to a verb that isn't known to be harmless.
    require(lead.kind not in ("word", "idle") or slots.word(lead) in _MOVING)
    return True


def period(slots: Slots, today: date, is_compared: bool, is_fiscal: bool) -> str:
    """The period in the asker's own words, and then the one that it is set against."""
    _drop_fiscal_name(slots)
    for piece in slots.free("this_one") if is_fiscal else ():
        piece.kind, piece.text = "range", f"in {piece.value} fiscal year"
    times, dated = list({piece.value: piece for piece in slots.take(*TIMES)}.values()), slots.take("as_of")
    slots.use(*(each for each in map(slots.before, times) if each.value in ("across", "between")))
    require(len(times) + len(dated) <= 1 + is_compared)
    for piece in times:
        lead = slots.words[piece.start - 1] if piece.start else ""
        if slots.word(piece) == "through":
            _read_through(slots, piece, lead, today)
        # "Sales to May" end then.
        is_bound = lead in ("to", "into") and slots.words[piece.start - 2] not in _LEADS_TO
        is_bound = is_bound or lead in ("ending", "ended") or slots.words[: piece.start][-2:] == ["far", "as"]
        # "Going back to 1 May, how many were there?" is about that day.
        is_day = piece.kind == "span" and piece.value.length(today) == Shift(0, 1)
        is_recalled = is_day and slots.words[1 : piece.start] == ["back", "to"]
        require(is_compared or is_recalled or not is_bound)
    if dated:
        return " vs ".join(piece.text for piece in (*dated, *times))
    if len(times) < 2:
        return "".join(
            f"vs {p.text}" if is_compared and _is_base(slots, p) else _during(p, today) for p in times
        )
    first, second = times
    link = "than" if slots.word_before(second, "idle") == "than" else "vs"
    is_pair = first.kind == second.kind == "span" and link == "vs"
    if first.kind == "base" != second.kind or (
        is_pair and first.value.dates(today) < second.value.dates(today)
    ):
        first, second = second, first
    require(second.kind != "range")
    return f"{_during(first, today)} {link} {second.text}"


def _read_through(slots: Slots, piece: Piece, lead: str, today: date) -> None:
    """`Walk me through 2024` stays within it. Of a series, the word may mean that or `up to its end`."""
    is_series = any(each.mark and each.kind in ("unit", "grain") for each in slots.pieces)
    is_daily = any(each.mark and each.value == "day" for each in slots.pieces)
    is_one_day = slots.words[piece.end - 1] in ("today", "yesterday") or piece.value.dates(today)[1].day != 1
    if lead in PASSING or (is_daily and slots.all("window") and not is_one_day):
        piece.text = "in" + piece.text[len("through") :]
    else:
        require(not is_series)


def _drop_fiscal_name(slots: Slots) -> None:
    """In `fiscal 2025 (April 2024 to March 2025)`, the months say it all, however years are named."""
    if any(re.fullmatch(r"\D+\d{4}\D+\d{4}", piece.text) for piece in slots.free("range")):
        for piece in slots.free("word", "span"):
            if re.match(r"fy(?![a-z])|fiscal|financial", piece.text, re.IGNORECASE):
                year = slots.after(piece)
                piece.kind = "idle"
                year.kind = "idle" if re.fullmatch(r"(year )?\d{4}|year", year.text) else year.kind


def _is_base(slots: Slots, piece: Piece) -> bool:
    """With nothing else to go back from, `the previous month` is the period itself."""
    is_series = any(each.mark and each.kind in ("unit", "grain") for each in slots.pieces)
    is_relative = piece.kind == "base" and (is_series or slots.word(piece) not in ("previous", "prior"))
    return is_relative or slots.before(piece, "idle").value == "versus"


def _during(piece: Piece, today: date) -> str:
    if piece.kind == "range":
        return piece.text
    is_day = piece.kind == "span" and piece.value.length(today) == Shift(0, 1)
    return f"{'on' if is_day else 'in'} {piece.text}"


def window(slots: Slots) -> str:
    """Words for a running or rolling figure, if one is asked for."""
    spans = slots.free("span")
    if len(spans) == 2 and (slots.free("closing") or any(p.mark for p in slots.free("unit", "grain"))):
        # "Year-to-date sales for each month of 2024" run through that year.
        running = [piece for piece in spans if piece.value == Period(Moment("year"), TOMORROW)]
        if (
            running
            and any(re.fullmatch(r"\d{4}|last year", piece.text) for piece in spans)
            and not slots.all("change")
        ):
            running[0].kind, running[0].value = "window", ("sum", None, False)
    cues = [piece.value for piece in slots.take("window")]
    if not (cues or (slots.free("length") and slots.free("function", "sum") and slots.has("each", "every"))):
        return ""
    lengths = {length for _, length, _ in cues if length} | {piece.value for piece in slots.take("length")}
    functions = {piece.value for piece in slots.take("function")} | {function for function, _, _ in cues}
    require(len(lengths) < 2 and "median" not in functions)
    size = "".join(f"{count} {unit} rolling" for count, unit in lengths)
    kind = size or ("rolling" if any(rolls for _, _, rolls in cues) else "running")
    return f"{kind} {'average' if functions & {'average', 'avg'} else 'total'} of"
