"""A question cut into names, periods and the phrases that ask for an operation. The longest wins."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from dbstar.core.calendar import UNITS
from dbstar.grammar.chart import ARTICLES, Grammar, Parser
from dbstar.grammar.conditions import EXCEPT
from dbstar.grammar.cues import ABSOLUTE, PERCENT, VERSUS, Cue, new_cue_grammar
from dbstar.grammar.grammar import english
from dbstar.grammar.loose.words import GLUE, PAUSES, STOPS
from dbstar.grammar.sentence import Sentence
from dbstar.grammar.tokens import Token
from dbstar.spec.question import walk
from dbstar.spec.schema import Schema
from dbstar.spec.terms import Entity, Field, Governed, Is

NAMES = ("figure", "things", "label", "value")
TIMES = ("span", "range", "unyeared", "base")
MOVEMENTS = ("moves", "growth", "change", "more", "higher")
BEFORE_NOUN = ("value", "distinct", "span", "new")
_CUES = ("as_of", "closing", "now", "trend", "currency", "step", "window", "filler")
_BOUND = ("metric", "value", "flag", "table", "field", "event", "deed", "amount_verb", "happenings")

Phrases = Callable[[str, Mapping[str, object]], None]


@dataclass(eq=False)
class Piece:
    kind: str
    start: int
    end: int
    value: Any = None
    text: str = ""
    options: list[Any] = field(default_factory=list)
    """For a name, all that it could be."""
    clause: int = 0
    sentence: int = 0
    mark: str = ""
    """For a group, the word that makes it one."""
    used: bool = False

    @property
    def is_plural(self) -> bool:
        return bool(getattr(self.value, "plural", False))

    @property
    def tables(self) -> set[str]:
        named = (
            each.field if isinstance(each, Is) else getattr(each, "field", each) for each in self.options
        )
        return {each.table for each in named if isinstance(each, Field | Entity)}


@cache
def _grammar() -> Grammar:
    g = new_cue_grammar()

    def phrases(kind: str, values: Mapping[str, object]) -> None:
        g.constants("piece", {pattern: (kind, value) for pattern, value in values.items()})

    def rule(kind: str, *patterns: str) -> None:
        for pattern in patterns:
            g.add("piece", pattern, lambda *values: (kind, values[0]))

    rule("base", "<relative_base>")
    g.add("relative_base", "<base>", lambda base: base if isinstance(base, str) else None)
    g.add("piece", "<same> of|in|from? <year>", lambda *_: ("base", "year"))
    rule("span", "<span>")
    rule("range", "<open_period>")
    rule("unyeared", "<unyeared>")
    rule("length", "<length>")
    rule("unit", "<unit>")
    g.add("piece", "<fiscal> <unit>", lambda _, unit: ("unit", f"fiscal {unit}"))
    g.add("piece", "<span> to|through|thru|-|– <span>", lambda first, last: ("stretch", (first, last)))
    rule("number", "<count>")
    phrases("grain", {f"{unit}ly": unit for unit in UNITS[1:]} | {"daily": "day", "annual|annually": "year"})
    g.add("piece", "each of <counted_span>", lambda found: ("each_of", found))
    g.add("counted_span", "last|past|previous <count> full|complete|completed? <unit>", lambda _, unit: unit)
    phrases("grain", {f"{unit} by|after {unit}": unit for unit in UNITS})
    own = "that|this|each|current|same <unit> itself? and|plus"
    for pattern in (
        "<count> <unit>? before|prior|preceding it|that?",
        "previous|prior|preceding <count> <unit>?",
    ):
        g.add("piece", f"{own} {pattern}", lambda unit, count, _: ("length", (count + 1, unit)))
    phrases("this_one", {"current|this one": "this", "last|previous|prior full|complete? one": "last"})
    _operations(phrases)
    _changes(phrases)
    g.add("piece", "<lands>! <moves>", lambda falls: ("moves", falls))
    g.add("piece", "<movement>", lambda cue: ("growth" if cue.by else "moves", cue.falls))
    g.add("piece", "<moves> or <moves>", lambda *_: ("change", True))
    return g


def _operations(phrases: Phrases) -> None:
    phrases("count", {"how_many|number_of|count_of|#_of|no_._of|tally_of|volume_of|headcount_of": True})
    phrases(
        "count",
        {"count|counts|volume": True},
    )
    phrases("much", {"how_much|worth|value|size|money|amount|cost|costs": True})
    phrases("much", {"add_up_to|added_up_to|adds_up_to": True})
    phrases("much", {"come_to|came_to|comes_to <named>!": True})
    phrases("apart", {"side_by_side|separately|respectively|individually": True})
    phrases("people", {"people|individuals|folks|persons": True})
    phrases("new", {"new|newly|brand_new": True})
    phrases("now", {"latest|most_recent <unit>!": True})
    phrases("sum", {"total|totals|sum|grand_total|aggregate|all_told|add_up|added_up|summed": True})
    phrases("function", {"average|averages|averaged|avg|mean_of|the_mean": "average", "median": "median"})
    phrases("function", {"simple|plain|straight|arithmetic|unweighted average|mean": "average"})
    phrases("each", {"against|beside|next_to each|every": "each"})
    phrases("bound", {"at_least|at_most": True})
    phrases("distinct", {"different|distinct|unique|separate": True})
    phrases("extreme", {
        "highest|largest|biggest|greatest|longest|heaviest|maximum|max|peak": (True, "size"),
        "lowest|smallest|shortest|lightest|minimum|min": (False, "size"),
        "most|top|leading|leads|led|lead|topped|tops|number_one|#_1|on_top|leader|leaders"
        "|winner": (True, "rank"),
        "came|come|comes|ranked|ranks|rank|finished|placed|was|is in? first": (True, "rank"),
        "came|come|comes|ranked|ranks|finished|placed in? last <unit>!": (False, "rank"),
        "fewest|least|bottom": (False, "rank"),
        "best|busiest|strongest|most_popular|most_active|most_valuable|top_performing|best_performing"
        "|best_selling|top_selling"
        "|highest_earning|top_earning|highest_grossing|top_grossing": (True, "merit"),
        "worst|worst_performing|worst_selling|quietest|weakest|least_popular|least_active": (False, "merit"),
    })  # fmt: skip
    more, less = "highest|largest|most|biggest|high", "lowest|smallest|least|fewest|low"
    phrases("sort", {
        f"sorted|ordered|ranked? from? {more} to {less}": "highest first",
        f"sorted|ordered|ranked? from? {less} to {more}": "lowest first",
        f"sorted|ordered|ranked? {more} first|at_the_top": "highest first",
        f"sorted|ordered|ranked? {less} first|at_the_top": "lowest first",
        "sorted|ordered|ranked? in? descending order?": "highest first",
        "rank|ranked|ranking|league_table|leaderboard": "highest first",
    })  # fmt: skip
    phrases("each", {word: word for word in ("by", "per", "each", "every", "across", "between", "among")})
    phrases("each", {"each|every one? of": "each", "within|inside each|every|its|their own?": "within"})
    phrases("each", {"one line|row|figure|number|total|value per|for_each": "by"})
    phrases("share", {"share|shares|proportion|fraction|portion|contribution|how_much_of": "share"})
    phrases("share", {"slice|part|piece|chunk|cut of": "share"})
    phrases("share", {"mix|percentage_split|percentage_breakdown|%_split|composition": "mix"})
    phrases("percent", {f"{PERCENT}|percentages wise?": True, "proportionally|proportionately": True})
    phrases("except", {f"{EXCEPT}|not|non|without|besides|bar|aside_from|setting_aside|leave_aside": True})
    phrases("except", {"strip_out|stripping_out": True})
    phrases("never", {"never|no|not_a_single|zero|yet_to": True})
    phrases("whatever", {"whatever|regardless_of|irrespective_of|no_matter|of_any|in_any": True})
    phrases("idle", {
        "will_do|would_do|is_plenty|a_lot|as_well|at_all|of_course|by_the_way|for_what_it_'s_worth": True,
        "as|in|just? one|single number|figure|total|sum": True,
        "tied_up|up_to_date|top_line|bottom_line|at_a_glance|i_am_after|we_are_after": True,
        "no_need_for|i_do_not_need|do_not_need|no|without|not numbers|figures|amounts|totals|values": True,
        "nothing_else|nothing_more|if_you_would|if_you_could|if_you_can|when_you_can|i_._e": True,
        "if_so|if_any|is_down_to|was_down_to|are_down_to|were_down_to|up_for|one_last_thing|last_thing": True,
        "one_more_thing|no_rush|when_you_get_a_chance|when_you_have_a_minute|if_you_do_not_mind": True,
        "any_chance|any_idea|good_morning|good_afternoon|no_less|from_the_start|since_day_one": True,
        "since_we_started|since_we_began|since_we_opened|since_the_beginning|since_records_began": True,
        "for|of? two|both|three|them together|combined": True,
        "starting|counting|beginning from|at zero|scratch|0 in_january?": True,
        "too|very|so|pretty|quite|a_bit|rather? noisy|spiky|lumpy|volatile|bumpy|jumpy|erratic|choppy": True,
        "hard_to_read|all_over_the_place|bounces_around|jumps_around|to_be_clear|to_be_precise": True,
        "for accounting|reporting|tax|budgeting purposes": True,
        "since_launch|since_inception|all_years|every_year_combined|not_sure|than_anyone"
        "|than_any_other": True,
    })  # fmt: skip


def _changes(phrases: Phrases) -> None:
    money = f"{ABSOLUTE}|money|cash|dollars|euros|pounds|currency"
    phrases("change", {
        "changed|changing|move|moved|moves|differ|differed|shift|shifted|swing|swung|gap|variance": True,
        "go|went|gone|going? up_or_down": True,
        "ahead_or_behind|higher_or_lower|more_or_less|more_or_fewer|better_or_worse": True,
        f"{VERSUS}|compare|compares|comparing|comparison|compared|stack_up|stacks_up|than|next_to": "versus",
    })  # fmt: skip
    phrases("moves", {"improve|improved|improvement": False, "slip|slipped|dipped|slid": True})
    phrases("gains", {"added|picked_up|put_on": False, "lost|lose|shed": True})
    phrases("more", {"more|extra|additional": False, "fewer|less": True})
    phrases(
        "higher",
        {"higher|bigger|greater|larger|busier|stronger|better|ahead|above|beat|exceed|exceeded": False},
    )
    phrases("higher", {"lower|smaller|quieter|weaker|behind|below|short": True})
    phrases("particle", {"up": False, "down": True, "over": False})
    phrases(
        "pace", {"fastest|quickest|most_quickly|most_rapidly": (True, "rank"), "slowest": (False, "rank")}
    )
    phrases("sequential", {"sequential|sequentially": True})
    phrases("absolute", {"how_many dollars|euros|pounds": True, "dollar": True})
    phrases("percent", {"how_fast|how_quickly|at_what_rate": True})
    phrases(
        "absolute", {f"in|as|by {money} terms|number|numbers|amount|value|figure?": True, "absolute": True}
    )
    instead = "rather_than|instead_of|not|as_opposed_to in|as|by?"
    phrases("absolute", {f"{instead} {PERCENT}|percentages terms|change|growth?": True})
    phrases("percent", {f"{instead} {money} terms|number|numbers|amount|value|figure|change?": True})


def cut(sentence: Sentence, schema: Schema) -> list[Piece]:
    """Every token is in one piece. A word that is part of no other is a piece of the kind `word`."""
    tokens = sentence.tokens
    own, main = (Parser(grammar, tokens, sentence.terminals) for grammar in (_grammar(), english()))
    pieces: list[Piece] = []
    at = clause = number = 0
    while at < len(tokens):
        word = tokens[at].word
        names = list(_names(sentence, at, schema))
        phrases = [] if word in ARTICLES and word != "the" else list(_phrases(own, main, tokens, at, schema))
        phrases = [each for each in phrases if word != "the" or each.kind == "function"]
        is_plain = word in _OPERATORS and not (
            names and names[0].kind == "value" and at and tokens[at].text.istitle()
        )
        found = [*phrases, *names] if is_plain else [*names, *phrases]
        piece = max(found, key=lambda each: each.end, default=Piece("word", at, at + 1))
        if piece.kind == "word" and word in PAUSES:
            piece.kind, clause, number = "pause", clause + 1, number + (word in STOPS)
        piece.text = sentence.text[tokens[at].start : tokens[piece.end - 1].end]
        if piece.kind == "stretch":
            piece.kind, piece.text = "range", f"from {piece.text}"
        if piece.kind == "each_of":
            # "Each of the last three months" is a grouping and then a period.
            piece.kind, piece.end = "grain", at + 2
        if piece.kind == "now":
            piece.text = "right now"
        piece.clause, piece.sentence = clause, number
        pieces.append(piece)
        at = piece.end
    return pieces


# A column may go by one of these, though alone they seldom mean it.
_OPERATORS = {"total", "count", "average", "number", "share", "percent", "change", "top", "rank", "daily"}
_OPERATORS |= {*UNITS, *(f"{unit}s" for unit in UNITS[1:]), "weekly", "monthly", "quarterly", "annual"}


def _phrases(own: Parser, main: Parser, tokens: list[Token], at: int, schema: Schema) -> Iterator[Piece]:
    for symbol, kind in (("comparison", "test"), ("formula", "formula"), ("combined", "formula")):
        for match in main.matches(symbol, at):
            # In "revenue 2024" and "top 3 revenue", the number tests nothing.
            is_numeric = all(schema.is_number(node) for node in walk(match.value) if isinstance(node, Field))
            # With nothing named before it, "number of loans over 500" is what is asked for.
            is_count = kind == "test" and any(
                getattr(test.operand, "function", "") == "count" for test in match.value
            )
            is_money = any(token.text.startswith("$") for token in tokens[at : match.end])
            if is_count and (is_money or not any(main.matches("table", each) for each in range(at))):
                continue
            if is_numeric and (kind == "formula" or all(test.operator != "=" for test in match.value)):
                yield Piece(kind, at, match.end, match.value)
    for match in main.matches("test", at):
        if tokens[match.end - 1].text.startswith("$"):
            yield Piece("price", at, match.end)
    for match in own.matches("cue", at):
        cue: Cue = match.value
        if cue.kind in _CUES:
            yield Piece("idle" if cue.kind == "filler" else cue.kind, at, match.end, cue.value)
    for match in own.matches("piece", at):
        yield Piece(match.value[0], at, match.end, match.value[1])


def _names(sentence: Sentence, at: int, schema: Schema) -> Iterator[Piece]:
    """The likeliest kind of thing that the longest name here could be."""
    word = sentence.tokens[at].word
    found = [(kind, each) for kind in _BOUND for each in sentence.terminals.get((kind, at), ())]
    found = [
        (kind, each) for kind, each in found if each.end > at + 1 or word not in GLUE | {"name", "names"}
    ]
    if not found:
        return
    end = max(each.end for _, each in found)
    found = [(kind, each) for kind, each in found if each.end == end]
    found = [pair for pair in found if pair[0] != "amount_verb"] or found
    kinds = [(_kind(kind, each.value, schema), each) for kind, each in found]
    kind, best = min(kinds, key=lambda pair: pair[1].cost)
    options = [each.value for other, each in sorted(kinds, key=lambda pair: pair[1].cost) if other == kind]
    yield Piece(kind, at, end, best.value, options=options)


def _kind(terminal: str, value: object, schema: Schema) -> str:
    if isinstance(value, Governed) or terminal == "amount_verb":
        return "figure" if terminal == "metric" else "deed"
    if terminal == "field":
        assert isinstance(value, Field)
        is_figure = schema.is_quantity(value) and not schema.is_year(value)
        return "date" if schema.is_time(value) else "figure" if is_figure else "label"
    return {"table": "things", "flag": "value", "happenings": "arrivals"}.get(terminal, terminal)
