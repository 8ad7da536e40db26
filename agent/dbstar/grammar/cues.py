"""Phrases that may stand anywhere in a question: those that ask for an analysis, and harmless filler.

They are lifted out, and the plain question that is left goes to the main grammar.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from dbstar.core.calendar import UNITS, Unit
from dbstar.grammar.chart import Grammar
from dbstar.grammar.periods import add_period_rules, part_before
from dbstar.spec.periods import TOMORROW, Period, Shift, moved

Kind = Literal[
    "kept", "filler", "now", "period", "as_of", "closing", "trend", "share",
    "change", "base", "ends", "step", "by", "contest", "window", "size",
    "currency", "back", "adds", "drop", "shift", "unyeared", "function", "per",
]  # fmt: skip


@dataclass(frozen=True)
class Cue:
    kind: Kind
    value: Any = None
    falls: bool = False
    """Whether the words are of going down, so that the most is the lowest."""
    by: Literal["change", "growth", "decrease"] | None = None


@dataclass(frozen=True)
class Unyeared:
    """A month, quarter or half that takes its year from the period beside it."""

    at: int
    months: int


PERCENT = "percent|percentage|%|pct|per_cent|relative"
ABSOLUTE = "absolute|dollar|net|raw|numeric"
VERSUS = (
    "vs|vs_.|v|versus|against|compared_to|compared_with|compared_against|as_compared_to|when_compared_to"
    "|in_comparison_to|in_comparison_with|relative_to"
)
_COMPARE = "compare|compares|comparing|comparison|comparison_of|stack_up|stacks_up"
_ROLLING = "rolling|moving|trailing|running"


@cache
def cue_grammar() -> Grammar:
    return new_cue_grammar()


def new_cue_grammar() -> Grammar:
    """`<cue>` always counts; `<change_cue>` and `<window_cue>` only beside one that asks for those."""
    g = Grammar()
    for add_rules in (add_period_rules, _filler, _dates, _changes, _bases, _windows):
        add_rules(g)
    return g


def _filler(g: Grammar) -> None:
    filler = Cue("filler")
    g.constants("opening", {
        "hi|hey|hello|ok|okay|so|well|quick_question|quick_one|question|just_curious"
        "|out_of_curiosity|please": filler,
        "i|we would_like|want|need|wanted|would_love to_see|to_know|to_get|to_have|to_understand?": filler,
        "i am|was curious|wondering|interested|looking about|in|for|to_know?": filler,
        "can|could|may i|we get|see|have|know": filler,
        "can|could|would|will you": filler,
        "do_you_know|do_we_know|let_me_know|let_me_see|let_'s_see|let_'s_look_at|remind_me|tell_me"
        "|help_me_understand": filler,
    })  # fmt: skip
    g.constants("cue", {
        "please|thanks|thank_you|for_me|for_us|actually|again_please|if_possible|if_you_can|quickly": filler,
        "on_record|on_file|on_the_books|in_the_system|in_our_system|in_our_records|yet": filler,
        "so_far|to_date|all_time|of_all_time|for_all_time|over_all_time|across_all_time"
        "|in_our_history": filler,
        "still|currently|presently|now|right_now|at_the_moment|at_present|as_of_now"
        "|as_of_right_now": Cue("now"),
        "as_of_today|these_days|as_it_stands|as_things_stand|current": Cue("now"),
        "over_time|trend|trends|trending|trended|trend_in|trend_of|trend_for|time_series_of": Cue("trend"),
        f"in|as {PERCENT} terms? <of>!": Cue("by", by="growth"),
    })  # fmt: skip
    g.constants("cue", {f"in {name}": Cue("currency", name) for name in ("dollars", "euros", "pounds")})
    g.constants(
        "cue",
        {"in usd": Cue("currency", "dollars"), "in whole_dollars|dollar_terms": Cue("currency", "dollars")},
    )
    # Things are always shown by their names.
    g.constants("opening", {"just|only? name|names only|is_fine|are_fine|will_do": filler})
    g.constants("opening", {"by name": filler})
    g.constants("of", {"of|change|growth|increase|decrease|difference": True})
    g.constants("named", {"<field>": True, "<table>": True, "<metric>": True, "<value>": True})
    g.constants("named", {"total|average|number|count": True, "<flag>": True, "cumulative|running": True})
    share = f"as|and|with|,_with|along_with its|their? {PERCENT}|share|shares of total|whole <named>!"
    g.constants("cue", {share: Cue("share")})


def _dates(g: Grammar) -> None:
    g.add("cue", "<periods> 's!", lambda _: Cue("kept"))
    g.add("cue", "<span> 's <quarter>!", lambda span: Cue("period", span))
    g.add("attribute", "<span>", lambda span: Cue("period", span))
    g.add("cue", "as_of|as_at|as_on <span>", lambda span: Cue("as_of", span.end))
    at, end = "at|as_of|as_at|by", "end|close|last_day"
    g.add("cue", f"at|as_of|as_at|on? {end} of <span>", lambda span: Cue("as_of", span.end))
    g.add("cue", f"{at}? <unit> end of|in|for? <span>", lambda _, span: Cue("as_of", span.end))
    g.add("cue", f"by {end} of <span>", lambda span: Cue("as_of", span.end))
    g.add("cue", "at start|beginning of <span>", lambda span: Cue("as_of", moved(span.start, Shift(0, 1))))
    g.add("cue", f"{at}|on {end} of each|every <unit>", lambda unit: Cue("closing", unit))
    g.add("cue", f"{at}|for? each|every? <unit> end", lambda unit: Cue("closing", unit))
    g.add("cue", "as_it_stood|as_it_stands? after each|every <unit>", lambda unit: Cue("closing", unit))
    g.add("cue", "when <span> ended|closed|finished", lambda span: Cue("as_of", span.end))
    g.add("cue", "end of <unit>", lambda unit: Cue("closing", unit))
    g.add(
        "cue",
        "close|closed|end|ended|finish|finished out? <span> with|at|on",
        lambda span: Cue("as_of", span.end),
    )
    g.constants("cue", {"as_of_the_latest_date|on_the_latest_date": Cue("as_of", TOMORROW)})


def _changes(g: Grammar) -> None:
    g.constants("kind", {PERCENT: "growth", ABSOLUTE: "change"})
    g.constants("movement", {
        "growth|growth_rate|growth_rates|rate_of_growth|rate_of_change": Cue("change", "noun", by="growth"),
        "change|changes|increase|increases|rise|gain|gains|jump|uplift|difference|delta"
        "|movement": Cue("change", "noun"),
        "increase_or_decrease|growth_or_decline": Cue("change", "noun"),
        "decrease|decline|declines|drop|drops|fall|reduction|dip": Cue("change", "noun", falls=True),
    })  # fmt: skip
    g.constants("moves", {
        "grow|grew|grown|grows|growing|increase|increased|increasing|rise|rose|risen|rising"
        "|gain|gained": False,
        "go_up|went_up|gone_up|going_up|jump|jumped|climb|climbed|expand|expanded": False,
        "fall|fell|fallen|falling|drop|dropped|dropping|decline|declined|declining|decrease|decreased": True,
        "decreasing|shrink|shrank|shrunk|shrinking|go_down|went_down|gone_down|going_down": True,
    })  # fmt: skip
    g.add(
        "moved",
        "<kind>? <movement> in? <kind> terms",
        lambda _, cue, by: Cue("change", "noun", cue.falls, by),
    )
    g.add("moved", "<kind>? <movement>", lambda by, cue: Cue("change", "noun", cue.falls, by or cue.by))
    g.add("moved", "<movement> percent|percentage|%", lambda cue: Cue("change", "noun", cue.falls, "growth"))
    g.add("cue", "<moved> in|of? <span>!", lambda cue: cue)
    g.add("cue", "<moved>")
    g.add(
        "cue",
        "and|with|,_and|,_with|along_with|plus its|their? <step>? <moved>",
        lambda step, cue: Cue("step", step, by=cue.by) if step else Cue("change", by=cue.by),
    )
    g.add("cue", "<moves> or <moves>", lambda *_: Cue("change"))
    # Rows that "fall under" a heading haven't dropped.
    g.constants("lands", {"fall|falls|fell|fallen|falling into|under|within|through": True})
    g.constants("lands", {"fall|falls|fell|fallen|falling on|in|to each|every": True})
    g.constants("lands", {"fall|falls|fell|fallen|falling on|to <value>": True})
    g.add("cue", "<lands>! <moves>", lambda falls: Cue("change", "verb", falls))
    g.constants(
        "cue",
        {
            f"changed|changing|go_up_or_down|gone_up_or_down|move|moved|differ|differed|up_or_down"
            f"|{_COMPARE}": Cue("change")
        },
    )
    g.constants("change_cue", {
        f"by? what {PERCENT} <of>!": Cue("by", by="growth"),
        "how_fast|how_quickly|at_what_rate|percentage_wise|percent_wise"
        "|proportionally": Cue("by", by="growth"),
        f"in|as|by {PERCENT} terms? <of>!": Cue("by", by="growth"),
        f"in|as {ABSOLUTE}|dollars|euros|pounds|money terms|number|numbers|amount"
        f"|value|figure?": Cue("by", by="change"),
        "by_how_much|by_how_many|and_by_how_much|,_and_by_how_much|by_what_amount": Cue("filler"),
        "more|higher|greater|bigger|larger|additional|extra|up|down|more_or_fewer|more_or_less"
        "|higher_or_lower <than>!": Cue("change"),
        "fewer|less|lower|smaller <than>!": Cue("change", by="decrease"),
        "like_for_like|like_-_for_-_like": Cue("filler"),
    })  # fmt: skip
    g.constants("than", {"than <base>! <number>": True})
    g.add("cue", "up|down|ahead|behind on|from|over|of <base>", lambda base: Cue("base", base, by="change"))
    g.constants("change_cue", {"by_how_many|how_many dollars|euros|pounds": Cue("by", by="change")})
    g.constants(
        "cue",
        {
            "added|add|picked_up|gained|gain most": Cue("contest", True),
            "lost|lose|shed most": Cue("contest", True, falls=True),
        },
    )
    g.constants("pace", {"fastest|quickest|most_quickly": (True, "growth"), "slowest": (False, "growth")})
    g.constants("pace", {"strongest|best|steepest|sharpest": (True, None), "weakest|worst": (False, None)})
    g.constants("extent", {"most|biggest|largest|highest|greatest|top": (True, None)})
    g.constants("extent", {"least|smallest|lowest": (False, None)})
    g.add("extent", "<pace>")
    g.add("cue", "<moves> by? <extent>", lambda falls, how: Cue("contest", how[0], falls, how[1]))
    g.add("cue", "<pace> <moves>", lambda how, falls: Cue("contest", how[0], falls, how[1]))
    g.add("change_cue", "<pace>", lambda how: Cue("contest", how[0], by=how[1]))
    g.add("change_cue", "the_most <named>!", lambda: Cue("contest", True))

    g.constants("step", {f"{unit} over|on|to {unit}": unit for unit in UNITS})
    g.constants("step", {f"{unit[0]}o{unit[0]}|{unit[0]}_/_{unit[0]}": unit for unit in UNITS[1:]})
    g.constants("step", {f"from one {unit} to next": unit for unit in UNITS})
    g.add("cue", "on|from? <step> basis?", lambda unit: Cue("step", unit))


def _bases(g: Grammar) -> None:
    """A `<base>` is a unit to go back by, `previous`, a period, or a month or quarter with no year."""
    earlier = "earlier|before|prior|ago|previous|previously|before_that|before_it"
    g.add("base", "previous|prior|preceding <unit> 's?")
    g.add("base", f"one? <unit> {earlier}")
    g.constants(
        "base", {"previous|prior|preceding period|one": "previous", f"period|one {earlier}": "previous"}
    )
    g.constants(
        "same",
        {f"same|corresponding|equivalent {'|'.join(UNITS)}|half|days|months|period|time|point|dates": True},
    )
    g.constants("same", {"this_time|this_point": True})
    g.add("base", "<same> of|in|from? last|previous|prior|preceding <unit>", lambda _, unit: unit)
    g.add("base", "<same> of|in|from? last|previous|prior <fiscal> <unit>", lambda _, __, unit: unit)
    g.add("base", f"<same> of|in|from? one? <unit> {earlier}", lambda _, unit: unit)
    g.add("base", "<same> of|in|from? <year>", lambda _, year: Period.of_year(year))
    g.add("base", "previous|prior! <span> 's?")
    g.add("base", "<unyeared>")
    g.add("unyeared", "<month>", lambda at: Unyeared(at, 1))
    g.add("unyeared", "<quarter>", lambda at: Unyeared(at, 3))
    g.add("unyeared", "<half>", lambda at: Unyeared(at, 6))
    tail = (
        "we_did|they_did|it_was|it_did|we_had|that_of|what_it_was|there_were? in|for|on|during|at"
        "|as_of|at_the_end_of? <base>"
    )
    g.add("cue", f"{VERSUS} {tail}", lambda base: Cue("base", base))
    g.add("cue", f"than {tail}", lambda base: Cue("base", base, by="change"))
    g.add("change_cue", f"over|from|on|to|with {tail}", lambda base: Cue("base", base, by="change"))
    g.add("change_cue", "<ends>", lambda ends: Cue("ends", ends))
    g.add("change_cue", "in|for|during? <span> and|to|with in|for? <span>", lambda *ends: Cue("ends", ends))
    g.add("cue", f"in|for|during? <unyeared> {VERSUS} <span>", _beside)
    g.add("change_cue", "in|for|during? <unyeared> and|with <span>", _beside)


def _beside(first: Unyeared, last: Period) -> Cue | None:
    found = part_before(first.at, first.months, last)
    is_later = (
        found
        and found.start
        and last.start
        and getattr(found.start, "year", 0) < getattr(last.start, "year", 0)
    )
    # "May against April 2025" is of one year, though May comes after.
    return (
        Cue("ends", (last, found.moved(Shift(12))) if found and is_later else (found, last))
        if found
        else None
    )


def _windows(g: Grammar) -> None:
    g.constants("over", {"average|avg|mean|averages": "avg", "total|sum|totals": "sum", "count": "sum"})
    g.add("length", "<count> <unit>", lambda count, unit: (count, unit))

    def window(function: str | None, length: tuple[int, Unit] | None) -> Cue:
        return Cue("window", (function or "sum", length, True))

    g.add(
        "cue",
        f"as|with|using? {_ROLLING} <length> <over> of|for?",
        lambda length, function: window(function, length),
    )
    g.add("cue", "as? rolling|moving <length>", lambda length: window(None, length))
    g.add(
        "cue",
        f"as|with|using? <length> {_ROLLING} <over>? of|for?",
        lambda length, function: window(function, length),
    )
    g.add(
        "cue",
        "as|with|using? rolling|moving|trailing <over> of|for?",
        lambda function: window(function, None),
    )
    g.add(
        "cue",
        "as|with|and? running|cumulative|accumulated <over>? of|for?",
        lambda function: Cue("window", (function or "sum", None, False)),
    )
    g.constants(
        "cue",
        {
            "cumulatively|accumulating|running_tally|running_tally_of|build_up|accumulate": Cue(
                "window", ("sum", None, False)
            )
        },
    )
    g.add(
        "window_cue",
        "over|using|with|on window_of? <length> window|basis?",
        lambda length: Cue("size", length),
    )
    g.add("window_cue", "through|over|across <year>", lambda year: Cue("period", Period.of_year(year)))
    g.constants("window_cue", {"smooth|smoothed|smoothing|smooth_out": Cue("filler")})
    g.constants("window_cue", {"and show|give me|us?": Cue("filler")})
