"""What a loosely put question groups by, and what its shares are of."""

from __future__ import annotations

from dbstar.grammar.loose.pieces import BEFORE_NOUN, TIMES, Piece
from dbstar.grammar.loose.slots import Slots, require
from dbstar_profiling.words import word_set

SPLITS = word_set("split splits break breaks broken breakdown spread distributed divided divide")
SHARES = ("share", "percent")
_OWN = (["in", "its"], ["in", "their"])
_HAVING = word_set("in have has had with from at on")


def mark_groups(slots: Slots) -> None:
    """Gives each thing that is grouped by its `mark`, and uses up the words that made it so."""
    for piece in slots.free("label", "things", "unit"):
        lead, follower = slots.before(piece, *BEFORE_NOUN), slots.after(piece)
        if slots.word(lead) == "all" and slots.before(lead).value == "across":
            slots.use(slots.before(lead))
        if piece.used or piece.mark:
            continue
        if piece.kind == "label" and (lead.kind == "whatever" or slots.word(lead) in ("all", "any")):
            slots.use(piece, lead)
        elif follower.value == "by" and slots.after(follower).value == piece.value:
            piece.mark = "each"
            slots.use(follower, slots.after(follower))
        elif slots.words[max(piece.start - 2, 0) : piece.start] in _OWN and slots.all("extreme"):
            piece.mark = "within"
        elif lead.kind == "each" and not lead.used:
            piece.mark = _mark(slots, lead, piece)
            slots.use(lead)
        elif slots.word(lead) in ("and", ",") and follower.kind != "each":
            is_listed = slots.word(lead) == "and" or slots.word(follower) in ("and", ",")
            piece.mark = slots.before(lead, "pause").mark * is_listed
        if not piece.mark and (follower.value == "mix" or _is_split(slots, piece, follower)):
            piece.mark = "by"
    for piece in slots.free("grain"):
        piece.mark = "by"


def _is_split(slots: Slots, piece: Piece, follower: Piece) -> bool:
    return piece.kind == "label" and slots.word(follower) in ("split", "breakdown", "percentages", "shares")


def _mark(slots: Slots, lead: Piece, piece: Piece) -> str:
    if lead.value in ("across", "between", "among"):
        is_cut = slots.has(*SPLITS) or (lead.value == "across" and piece.kind != "things")
        require(is_cut or lead.value != "between")
        # "The average across our regions" may be one figure.
        is_whole = slots.all("function") or slots.words[lead.end] in ("our", "my")
        is_whole = is_whole or (piece.kind == "label" and slots.schema.stands_for_things(piece.value))
        require(not (is_cut and is_whole) or slots.has(*SPLITS))
        return "by" * is_cut
    if lead.value == "by" and piece.kind == "things" and piece.is_plural:
        # "By customers in Spain" says whose, and "by customer in Spain" asks for each.
        kinds = slots.before(piece).kind, slots.after(piece, "idle").kind
        return "" if "value" in kinds or kinds[1] == "event" else "by"
    if lead.value == "every":
        # "Orders in every year" may say that there are some in all of them.
        is_counted = any(count.start < lead.start for count in slots.free("count"))
        require(not (is_counted and slots.word_before(lead) in _HAVING))
        return "each"
    return str(lead.value)


def take_groups(slots: Slots, ranked: Piece) -> list[Piece]:
    """Each group once, however often it is named."""
    groups: dict[object, Piece] = {}
    for piece in slots.free("label", "things", "unit", "grain"):
        # "Of the region's revenue" says what a share is of.
        is_owner = slots.word_after(piece) == "'s" or slots.after(piece).kind == "sum"
        if is_owner and slots.before(piece, "idle", "each").kind in SHARES:
            piece.mark = "within"
        if piece.mark:
            first = groups.setdefault(piece.value, piece)
            if piece.mark != "by" and first.mark != "within":
                first.mark = piece.mark
    slots.use(
        *(p for p in slots.free("label", "things", "unit", "grain") if p.value in (*groups, ranked.value))
    )
    return list(groups.values())


def group_words(piece: Piece, date: str = "") -> str:
    return piece.value + f" of {date}" * bool(date) if piece.kind in ("unit", "grain") else piece.text


def read_share(slots: Slots, said: Piece, figure: Piece, groups: list[Piece]) -> Piece | None:
    """The condition that picks out the part. With none, the groups are the parts, and are marked so."""
    values = slots.free("value", "test")
    claims = [each for each in values if slots.has_verb_between(figure, each)]
    claims = claims or [each for each in values if each.clause == said.clause and each.start < said.start]
    if not claims and not groups:
        # In "what share of Brazil's revenue came in May", all that follows "of" is the whole.
        later = [
            each for each in slots.pieces if each.start > figure.start and each.kind in (*TIMES, "as_of")
        ]
        require(not any(slots.has_verb_between(figure, each) for each in later))
        claims = values
    parts = [each for each in groups if slots.has_verb_between(figure, each)]
    wholes = [each for each in groups if each.mark == "within"]
    if claims:
        require(not claims[1:] and all(each.start > claims[0].start for each in parts))
        wholes = []
    else:
        # "The share of late orders by region" may be the late ones' share in each.
        is_described = any(said.start < each.start < figure.start for each in values)
        require(groups and (parts or groups[1:] or not is_described))
        if groups[1:] and not wholes:
            wholes = _wholes(groups, parts, said)
        require(len(wholes) < len(groups))
    for group in groups:
        group.mark = "within" if group in wholes else "by"
    return claims[0] if claims else None


def _wholes(groups: list[Piece], parts: list[Piece], said: Piece) -> list[Piece]:
    fronted = [each for each in groups if each.clause < said.clause]
    early = [each for each in groups if each not in parts]
    stressed = [each for each in groups if each.mark in ("each", "per")]
    found = [each for each in (fronted, early, stressed) if 0 < len(each) < len(groups)]
    require(found)
    return found[0]
