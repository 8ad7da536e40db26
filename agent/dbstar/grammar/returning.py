"""Questions about who comes back. People put these in any order, so the pieces are read one by one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import cache
from itertools import product
from typing import Any

from dbstar.core.calendar import UNITS
from dbstar.grammar.chart import Grammar, Parser
from dbstar.grammar.conditions import add_condition_rules
from dbstar.grammar.loose.harmless import harmless_places
from dbstar.grammar.periods import add_period_rules, part_of_year
from dbstar.grammar.sentence import Sentence
from dbstar.spec.errors import Misfit, Unclear
from dbstar.spec.naming import thing_words
from dbstar.spec.periods import Period, Shift
from dbstar.spec.question import Returning, Spec
from dbstar.spec.schema import Schema
from dbstar.spec.terms import During, Entity, Field, Grain, Is, Measure
from dbstar_profiling.words import plural

Pieces = dict[str, list[list[Any]]]
"""By kind, in the order spoken, each with all that it could be."""

_IDLE = (
    "what|'s|is|are|was|were|of|who|out|that|which|have|has|had|do|does|did|we|they|them|those|these"
    "|with|us|from|"
    "among|there|and|then|ever|any|in|show|give|me|tell|calculate|how|many|number|meaning|i_._e"
    "|defined_as|"
    "as|been|to|went_on|go_on|all|overall|our|their|it|for|time|times|,|.|?|:|(|)|-|–|—|;|analysis|table|"
    "using|based_on|at_least_one|at_least_once|one_or_more|least_one|least_once|up|ended_up|able"
)
_MOST_TIMES = 20
_ADVERBS = {"daily": "day", "annual": "year", **{f"{unit}ly": unit for unit in UNITS[1:]}}
_KINDS = (
    "times", "once", "repeat", "again", "retention", "cohort", "share", "denial", "later", "group", "ends",
    "span", "unyeared", "first", "filter", "things", "verb", "buying", "idle",
)  # fmt: skip


@cache
def _grammar() -> Grammar:
    g = Grammar()
    add_period_rules(g)
    add_condition_rules(g)
    g.constants("idle", {_IDLE: True})
    g.constants("buying", {"buy|bought|buying|buyers|purchasers|purchase|purchased|purchases": True})
    g.constants("buying", {"everyone|everybody|people|something|anything|active|visit|visited": True})
    g.constants("times", {"more_than_once|at_least_twice|twice_or_more|multiple|second|several": 2})
    g.constants("times", {"more_than_twice": 3})
    g.add("times", "more_than|over <count>", lambda count: count + 1)
    g.add("times", "<count> <table> or_more", lambda count, _: count if count > 1 else None)
    g.add("times", "at_least <count>", lambda count: count if count > 1 else None)
    g.add("times", "<count> times? or_more|+", lambda count: count if count > 1 else None)
    g.constants("buying", {"at_least_one|at_least_once|one_or_more|ever|any": True})
    g.constants("once", {"only|just|exactly once|one": True, "one_time|one_off": True})
    g.constants("once", {"only|just ever? had|made|placed? once|one": True})
    for part, months in (("month", 1), ("quarter", 3), ("half", 6)):
        g.add("unyeared", f"<{part}>", lambda at, months=months: (at, months))
    g.constants("repeat", {"loyal|sticky|repeat|repeating|reorder|re_order|repurchase|returning": True})
    g.constants(
        "again",
        {"again|also|both|too|as_well|another|come_back|came_back|comes_back|back": True},
    )
    g.constants("again", {"return|returned|still": True})
    g.constants("retention", {"retention|retain|retained|keep|kept": True})
    g.constants("cohort", {"by? cohort|cohorts": ""})
    g.constants("cohort", {f"by? {adverb} cohort|cohorts": unit for adverb, unit in _ADVERBS.items()})
    g.constants("cohort", {f"{adverb} retention by cohort": unit for adverb, unit in _ADVERBS.items()})
    g.constants("first", {"whose? very? first ever|time? <unit>!": True, "for_the_first_time": True})
    g.add("cohort", "by cohort <unit>")
    g.add("cohort", "by <unit> cohort|cohorts")
    g.add("cohort", "by <unit> of their? first")
    g.add("cohort", "by first <deed_or_table>? <unit> cohort?", lambda _, unit: unit)
    g.constants("deed_or_table", {"<table>": True, "purchase": True})
    g.constants("share", {"share|percentage|percent|proportion|fraction|%|rate|portion": True})
    g.constants("denial", {"not|never|no|none|nothing|not_once": True})
    g.add("idle", "in|during|within? that|same|that_same <unit>")
    g.constants("idle", {"in|during|within? that|same|that_same period": True, "but": True})
    g.add("later", "next|following <unit>")
    g.add("later", "<unit> after|later")
    for name in ("column", "period"):
        g.add("group", f"by|per|for_each|in_each <{name}>")
    g.add("period", "<unit>", Grain)
    g.add("filter", "<named_value>")
    g.add("filter", "<values>")
    g.rules["things"] = []
    g.add("things", "<table>")
    g.add("things", "<deed>")
    g.add("things", "<event>")
    g.add("things", "<field>")
    return g


def returning_words() -> set[str]:
    return _grammar().words


def returning_specs(sentence: Sentence, schema: Schema, today: date) -> list[tuple[Spec, str]]:
    """Each spec that the question could be, with words for its rows. None if it isn't of this kind."""
    pieces = _pieces(sentence)
    if not pieces or not any(
        pieces[kind]
        for kind in ("times", "once", "repeat", "again", "retention", "cohort", "denial", "first")
    ):
        return []
    is_counted = any(token.word in ("many", "number", "count") for token in sentence.tokens)
    if not (is_counted or any(pieces[kind] for kind in ("share", "repeat", "retention", "cohort"))):
        # "Which customers came back" asks for them, and not for a rate.
        return []
    if sentence.tokens[0].word in ("of", "among") and pieces["things"][1:]:
        # "Among those with an order, ..." says whom the share is of.
        pieces["buying"].append([True])
    period, returning = _shape(pieces, today)
    returning = replace(returning, first=bool(pieces["first"] and period and not returning.cohorts))
    specs = []
    for table, who in _subjects(pieces, schema):
        for choice in product(*pieces["group"], *pieces["filter"]):
            groups = tuple(each for each in choice if not isinstance(each, Is))
            filters = tuple(each for each in choice if isinstance(each, Is))
            fields = [
                each.field if isinstance(each, Is) else each for each in choice if not isinstance(each, Grain)
            ]
            if not all(schema.determines(table, field) for field in fields):
                continue
            link = schema.reference(who)
            if (returning.again or returning.first) and not all(
                link and schema.determines(link.ref_table, field) for field in fields
            ):
                raise Unclear("That could describe the rows of the first period, of the second, or of both.")
            spec = Spec(
                (Measure("count", Entity(table)),), groups, filters, During((period,)) if period else None
            )
            words = [
                plural(thing_words(Entity(name), schema))
                for name in (link.ref_table if link else table, table)
            ]
            specs.append(
                (replace(spec, returning=replace(returning, who=who)), " with ".join(map(" ".join, words)))
            )
    return specs


def _pieces(sentence: Sentence) -> Pieces | None:
    parser, at = Parser(_grammar(), sentence.tokens, sentence.terminals), 0
    found: Pieces = defaultdict(list)
    harmless = harmless_places(sentence)
    while at < len(sentence.tokens):
        matches = [(kind, match) for kind in _KINDS for match in parser.matches(kind, at)]
        if not matches:
            if at not in harmless:
                return None
            at += 1
            continue
        end = max(match.end for _, match in matches)
        longest = [(kind, match) for kind, match in matches if match.end == end]
        is_idle = (longest[-1][0] == "idle" or (end == 1 and at in harmless)) and longest[0][0] in (
            "things",
            "filter",
            "verb",
        )
        kind = "idle" if is_idle else longest[0][0]
        # In "an order of more than 300", the number is an amount.
        opening = [token.word for token in sentence.tokens[max(at - 1, 0) : at + 1]]
        is_amount = kind == "times" and opening[0] in ("of", "for") and opening[-1] in ("more", "over", "at")
        if is_amount or (kind == "times" and longest[0][1].value > _MOST_TIMES):
            return None
        if kind == "denial" and not found["span"]:
            return None
        found[kind].append(list(dict.fromkeys(match.value for each, match in longest if each == kind)))
        at = end
    return found


def _shape(pieces: Pieces, today: date) -> tuple[Period | None, Returning]:
    spans = [*(each for ends in pieces["ends"] for each in ends[0]), *(span[0] for span in pieces["span"])]
    for (part,) in pieces["unyeared"]:
        later = part_of_year(part[0], part[1], spans[0]) if len(spans) == 1 else None
        if not later or later.dates(today)[0] < spans[0].dates(today)[1]:
            raise Unclear("It isn't clear which year that is in.")
        spans.append(later)
    is_denied, unknown = bool(pieces["denial"]), Returning(Field("", ""))
    if (pieces["ends"] and not pieces["retention"]) or (pieces["ends"] and pieces["cohort"]):
        spans = [Period(spans[0].start, spans[1].end), *spans[2:]]
    times = {each[0] for each in pieces["times"]}
    if pieces["cohort"] and len(spans) < 2 and not (times or is_denied or pieces["once"]):
        unit: Any = next((each[0] for each in pieces["cohort"] if each[0]), "month")
        return next(iter(spans), None), replace(unknown, cohorts=unit)
    if len(spans) == 1 and pieces["later"] and spans[0].length(today) == Shift.of(1, pieces["later"][0][0]):
        spans.append(spans[0].moved(Shift.of(1, pieces["later"].pop()[0])))
    if (
        len(spans) == 1
        and pieces["retention"]
        and (length := spans[0].length(today))
        and len(pieces["things"]) < 3
        and pieces["share"]
    ):
        spans.insert(0, spans[0].moved(length.back))
    is_plain = not (pieces["later"] or pieces["cohort"] or pieces["denial"][1:])
    if is_plain and len(spans) == 2 and not (times or pieces["once"]):
        return spans[0], replace(unknown, again=spans[1], lost=is_denied)
    asks_repeats = (
        len(times) == 1
        or pieces["once"]
        or pieces["repeat"]
        or (pieces["again"] and pieces["share"] and (not spans or pieces["first"]))
    )
    if (
        is_plain
        and len(spans) < 2
        and asks_repeats
        and not is_denied
        and not pieces["retention"]
        and len(times) < 2
    ):
        if (
            pieces["share"]
            and not (pieces["repeat"] or pieces["again"])
            and len(pieces["things"] + pieces["buying"] + pieces["verb"]) < 3
        ):
            raise Unclear("That could be a share of all of them, or of those who have any at all.")
        return next(iter(spans), None), replace(
            unknown, times=min(times, default=2), lost=bool(pieces["once"])
        )
    raise Unclear("Say which two periods to follow them between, or ask for the repeat rate or for cohorts.")


def _subjects(pieces: Pieces, schema: Schema) -> Iterator[tuple[str, Field]]:
    """Each table of events and column of people that accounts for every name in the question."""
    found, names_the_rate = False, any(pieces[kind] for kind in ("repeat", "retention", "cohort", "buying"))
    for table in (name for name in schema.tables if not schema.is_history(name) and not schema.lasts(name)):
        for who in _people(table, schema):
            link = schema.reference(who)
            people = {who, *([Entity(link.ref_table)] if link else [])}
            events = {Entity(table), *schema.event_dates(table)}
            is_named = [
                any(not each.isdisjoint(options) for options in pieces["things"]) for each in (people, events)
            ]
            is_likely = is_named[1] or (schema.is_event(table) and not schema.is_backstage(table))
            is_person = link is not None and schema.lasts(link.ref_table) and who.table == table
            is_likely = is_likely and (is_named[0] or (is_person and names_the_rate))
            is_direct = who.table == table or all(is_named)
            if (
                is_likely
                and is_direct
                and all(not (people | events).isdisjoint(options) for options in pieces["things"])
            ):
                found = True
                yield table, who
    if not found:
        raise Misfit("Say who comes back, and for what, as in 'the repeat rate of customers with orders'.")


def _people(table: str, schema: Schema) -> Iterator[Field]:
    for owner in (name for name in schema.tables if schema.determines(table, Entity(name))):
        for field in schema.fields(owner):
            link = schema.reference(field)
            if (
                link and schema.is_event(link.ref_table) and not schema.label(Entity(link.ref_table))
            ) or schema.is_history(owner):
                continue
            is_direct = link and (
                owner == table
                or not any(k.table == table and k.ref_table == link.ref_table for k in schema.links)
            )
            if is_direct or (
                owner == table
                and not link
                and schema.spans_rows(field)
                and not schema.is_quantity(field)
                and not schema.is_time(field)
            ):
                yield field
