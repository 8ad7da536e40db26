"""The phrases that only a follow-up has: those that point back, drop something, or move the period."""

from __future__ import annotations

from functools import cache

from dbstar.grammar.chart import Grammar
from dbstar.grammar.cues import Cue, new_cue_grammar

_DROP = "remove|drop|without|lose|clear|forget|ignore|take_off|get_rid_of|no|skip"


@cache
def edit_grammar() -> Grammar:
    g = new_cue_grammar()
    back, adds = Cue("back"), Cue("adds")
    g.constants("opening", {
        "but <value>!": back,
        "and|now|then|next|what_about|how_about|what_if|how_does_that_look|sorry|no|i_meant|i_mean": back,
        "do|show|show_me|give_me? same thing|again|question|numbers|figures|breakdown? but?": back,
        "just|only|make_it|make_that|switch_to|change_it_to|change_that_to|try|use|look_at|focus_on": back,
        "over_at|over_in|i_would_rather_see|i_would_rather_have": back,
        "filter|limit|restrict|narrow it|that|this? down? to|on|for|by": back,
        "it|you|this|that should|must only? count|include|use|be?": back,
        "only|just count|include|use|keep|show|look_at|looking_at": back,
        "add|also|plus|add_in|bring_back|also_show|also_include|include|including": adds,
    })  # fmt: skip
    g.constants("edit", {
        "that|it|this|those|these|them|ones|instead|only|alone|then|again|same|specifically": back,
        "of_that|of_those|of_them|of_these|was_that|is_that|were_those|were_they|does_that|did_that": back,
        "one <unit>!": back,
        "look|look_like <named>! at!": back,
        "too|as_well|also|further|alongside|next_to_it|included": adds,
        "split|break|slice|cut|group|divide|segment it|that|this|them|those? down|out|up|further?"
        " <value>!": adds,
        "broken_down|broken_out": adds,
    })  # fmt: skip
    _periods(g)
    _drops(g)
    g.constants("function", {"average|mean|on_average": "avg", "median": "median", "total|sum": "sum"})
    g.constants("function", {"maximum|max": "max", "minimum|min": "min"})
    g.add(
        "edit",
        "<function> <named>! <unit>! of|per|daily|weekly|monthly!",
        lambda function: Cue("function", function),
    )
    g.add("edit", "average|mean out? per <table>", lambda things: Cue("per", things))
    return g


def _periods(g: Grammar) -> None:
    """These count from the period asked about before, and not from today."""
    at = "in|for|during|of?"
    g.add("edit", f"{at} previous|prior|preceding <unit>", lambda unit: Cue("shift", (-1, unit)))
    g.add(
        "edit",
        f"{at} one? <unit> before|earlier|prior|ago that|it|this?",
        lambda unit: Cue("shift", (-1, unit)),
    )
    g.add(
        "edit",
        f"{at} <count> <unit> before|earlier|prior that|it?",
        lambda count, unit: Cue("shift", (-count, unit)),
    )
    for way, sign in (("back", -1), ("forward|ahead", 1)):
        g.add(
            "edit",
            f"go|step|move|roll|jump|shift? it|that? {way} by? <count>? <unit>",
            lambda count, unit, sign=sign: Cue("shift", (sign * (count or 1), unit)),
        )
    g.add("edit", f"{at} following <unit>", lambda unit: Cue("shift", (1, unit)))
    g.add("edit", f"{at} <unit> after|later that|it?", lambda unit: Cue("shift", (1, unit)))
    g.add(
        "edit",
        f"{at} <same> of|in? last|previous|prior <unit>",
        lambda _, unit: Cue("shift", (-1, unit, "same")),
    )
    g.add(
        "edit",
        f"{at} <same> of|in? one? <unit> earlier|before|ago",
        lambda _, unit: Cue("shift", (-1, unit, "same")),
    )
    g.constants("edit", {f"{at} previous|prior period|one": Cue("shift", (-1, None))})
    g.constants("edit", {f"{at} period|one before that|it?": Cue("shift", (-1, None))})
    g.add("edit", f"{at} <unyeared>", lambda part: Cue("unyeared", part))


def _drops(g: Grammar) -> None:
    for name in ("field", "table", "value", "flag"):
        g.add("target", f"<{name}>")
    g.add("target", "<value> <table>", lambda value, _: value)
    g.add("target", "<table> <field>", lambda _, field: field)
    g.constants("target", {"date|dates|time|period|periods|years|months": "period"})

    def drop(target: object) -> Cue:
        return Cue("drop", target)

    g.add("edit", "for|across|in|over|from|on|with? all|any <target>", drop)
    g.add("edit", "for|across|in|over|from|on|with? all|any of <target>", drop)
    g.add(
        "edit",
        "never_mind|do_not_restrict_it_to|we_do_not_restrict_it_to|do_not_limit_it_to|regardless_of"
        "|irrespective_of|whatever|not_just|not_only in|for|by|from? <target>",
        drop,
    )
    g.constants(
        "replaced",
        {"<periods>": True, "by? <unit>": True, "<metric>": True, "in|for|by|from? <target>": True},
    )
    g.add("edit", "instead_of|rather_than|in_place_of <replaced>", lambda _: Cue("back"))
    g.add("edit", "not_just|not_only <periods>", lambda _: Cue("drop", "period"))
    g.add("edit", f"{_DROP} <target> filter|restriction|condition|limit|split|breakdown|grouping|range", drop)
    g.add("edit", f"{_DROP} filter|restriction|condition|split|breakdown on|for|by <target>", drop)
    g.add("edit", f"{_DROP}|do_not_split_by|do_not_group_by <field> <value>!", drop)
    # Before a value, the word asks for no fall.
    g.add("edit", "drop|dropping <value>", lambda _: Cue("kept"))
    g.constants("edit", {
        "for|over|across|of? all_time|all_history|ever|whole_history|since_the_beginning": drop("period"),
        f"{_DROP} all|any? filter|filters": drop("filters"),
        "for? everything but|except|else!": drop("filters"),
        "for? everyone|everybody|everywhere|whole_company|whole_business"
        "|nationwide but|except|else!": drop("scope"),
        "company|chain|business|group|network|firm|system wide": drop("scope"),
        f"{_DROP} breakdown|split|grouping|groups": drop("groups"),
        "overall|in_total|altogether|all_together|as_one_number|combined <named>!": drop("whole"),
        f"{_DROP} comparison": drop("analysis"),
        "all_of_them|full_list|whole_list": drop("limit"),
    })  # fmt: skip
