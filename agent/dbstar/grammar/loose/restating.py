"""The pieces of a question, said again in the grammar's own order."""

from __future__ import annotations

from datetime import date

from dbstar.grammar.loose import when
from dbstar.grammar.loose.figures import Figures
from dbstar.grammar.loose.groups import SHARES, group_words, mark_groups, read_share, take_groups
from dbstar.grammar.loose.names import join_names, name_people, name_prices, set_side_by_side
from dbstar.grammar.loose.pieces import TIMES, Piece
from dbstar.grammar.loose.ranking import Ranking, read_superlative
from dbstar.grammar.loose.rows import Rows, condition
from dbstar.grammar.loose.slots import NOTHING, Slots, require

_LINKS = {"within": "within each", "per": "per"}


def wording(slots: Slots, today: date, is_fiscal: bool) -> str:
    """Raises Unread unless every piece has a place in it."""
    for prepare in (_check_one_question, join_names, name_people, name_prices, set_side_by_side, mark_groups):
        prepare(slots)
    # "Over 10%" is a test, and asks for no share.
    require(not any(slots.before(piece).kind in ("test", "number") for piece in slots.all("percent")))
    when.read_subtraction(slots, today)
    window, change = when.window(slots), when.read_change(slots)
    superlative = read_superlative(slots, change)
    ranking = superlative if isinstance(superlative, Ranking) else None
    function = (superlative if isinstance(superlative, str) else "") or slots.one("function").value or ""
    figures = Figures(slots, function)
    if ranking:
        ranking.name_people(slots, figures)
    groups = take_groups(slots, ranking.ranked if ranking else NOTHING)
    require(not (window and (ranking or change)))

    head, claim, is_shared_out = f"{window} {figures.text}", "", False
    if ranking:
        # "The top 3 by revenue, by region" may rank within each, or break down those that lead overall.
        require(not any(group.mark == "by" and group.start > ranking.ranked.start for group in groups))
        head = ranking.words(slots, figures, change)
    elif change:
        head = change.words(figures.text)
    elif function in ("average", "median"):
        head = _average(slots, figures, groups, function)
    elif not window and (said := slots.take(*SHARES)):
        head, part = f"share of {figures.text}", read_share(slots, said[0], figures.pieces[0], groups)
        link, words = condition(slots, part) if part else ("", "")
        claim, is_shared_out = f"are {'not' * (link == 'excluding')} {words}" * bool(part), not part

    rows = Rows(slots, figures, is_series=any(group.kind in ("unit", "grain") for group in groups))
    phrases = [head, change.pace if change else ""]
    phrases += [
        f"{'in each' if ranking else _LINKS.get(g.mark, 'by')} {group_words(g, rows.date)}" for g in groups
    ]
    phrases += [*rows.mentions, "counting only" * (is_shared_out and bool(rows.conditions)), rows.conditions]
    phrases += [rows.sequel, rows.verb, when.period(slots, today, bool(change), is_fiscal), rows.using, claim]
    phrases += ["ever" * slots.has("ever")]
    phrases += [piece.text for piece in slots.take("now", "trend", "closing", "currency")]
    phrases += [f", {way}" for way in [slots.one("sort").value] if way and not ranking]
    require(all(piece.used or _says_nothing(slots, piece) for piece in slots.pieces))
    return " ".join(" ".join(phrases).split())


def _check_one_question(slots: Slots) -> None:
    """`Revenue in 2024? And for Spain?` asks two things."""
    for piece in slots.all("value", *TIMES):
        first = next(
            each for each in slots.pieces if each.sentence == piece.sentence and each.kind != "pause"
        )
        require(not piece.sentence or slots.word(first) not in ("and", "also", "then"))


def _says_nothing(slots: Slots, piece: Piece) -> bool:
    """A bare `word` is judged once the plan is known. `By how much` asks for nothing more."""
    follower = slots.after(piece)
    is_degree = follower.kind in ("count", "much", "percent", "absolute", "pause", "extreme", "")
    is_degree = piece.value == "by" and (is_degree or slots.word(follower) == "what")
    return is_degree or piece.kind in ("idle", "pause", "word")


def _average(slots: Slots, figures: Figures, groups: list[Piece], function: str) -> str:
    """`Average monthly sales`, and `orders per customer on average`, average the groups' own figures."""
    over = [piece for piece in groups if piece.kind == "grain" and slots.before(piece).kind == "function"]
    over += [piece for piece in slots.free("unit") if slots.words[piece.start - 1] in ("a", "an")]
    if figures.counted:
        over += [piece for piece in groups if piece.mark == "per"]
        over += [
            piece for piece in groups if piece.mark == "each" and piece.kind != "label" and not groups[1:]
        ]
    if not over:
        # "On average, revenue each month" may be one figure, or one for each month.
        is_each = any(piece.kind == "unit" and piece.mark == "each" for piece in groups)
        require(not figures.counted and not (is_each and slots.has("on")))
        return figures.text
    slots.use(over[0])
    groups[:] = [piece for piece in groups if piece is not over[0]]
    each = figures.text.removeprefix(function)
    return f"{function} {'' if figures.counted else 'total'} {each} per {group_words(over[0])}"
