"""What a question's verbs name: a date, a table's rows, an amount, or nothing but that rows exist."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dbstar.grammar.chart import ARTICLES, Binding
from dbstar.grammar.meaning import Dated, Part, Verb, item_of
from dbstar.grammar.tokens import Token
from dbstar.spec.errors import Misfit, Unclear
from dbstar.spec.names import is_participle, past_form, verb_stem
from dbstar.spec.schema import Schema
from dbstar.spec.terms import During, Entity, Field, Is, Measure, measures_in
from dbstar_profiling.words import split_name, word_set

# A row that exists has been through these, whichever way round they are said.
_BEGINNINGS = word_set(
    "made generated raised logged created filed submitted issued booked placed recorded opened entered "
    "brought came got took produced went contributed accounted originated"
)
# These say no more than that when someone does them. Said of a row, they may be a state that it has reached.
_DOINGS = word_set(
    "received sold bought purchased earned spent paid charged billed handled processed served saw "
    "collected ran "
    "incurred posted racked pulled did acquired registered reported moved held carried "
    "hauled transported flew performed conducted hosted treated taught consumed clocked worked wrote "
    "gave lent stayed traded transacted achieved managed netted grossed drew accrued amassed "
    "notched chalked tallied totalled totaled turned fielded experienced suffered caused used put "
    "supplied provided yielded fed attracted drove secured garnered captured"
)
# Not every row gets this far, whoever is said to do it.
_OUTCOMES = word_set("sent shipped delivered completed fulfilled dispatched funded disbursed finished won")
_SUBJECTS = word_set("we they you did do does")
_AFTER_VERB = ARTICLES | word_set("most from through")
_PARTICLES = word_set("in up out")


def follows_subject(tokens: Sequence[Token], at: int) -> bool:
    """Whether a bare verb here is one, as in `did we ship`."""
    words = [token.word for token in tokens[:at]]
    return words[-1:] in (["we"], ["they"]) or (
        "did" in words and words[-1] not in ARTICLES | {"did", "of", "by", "each"}
    )


def plain_verbs(tokens: Sequence[Token], at: int) -> Iterator[tuple[str, Binding]]:
    word = tokens[at].word if tokens[at].kind == "word" else ""
    past = past_form(word)
    before = [token.word for token in tokens[:at]]
    after = tokens[at + 1].word if tokens[at + 1 :] else ""
    # Many are nouns too, as in "customer spend", so a bare one needs a subject or an object.
    is_verb = word == past or word.endswith("en") or not _SUBJECTS.isdisjoint(before) or after in _AFTER_VERB
    is_verb = is_verb or (after in _PARTICLES and past in ("brought", "came", "took", "made", "went"))
    if is_verb and (verb := verb_at(tokens, at)):
        for end in (at + 1, *[at + 2] * (after in _PARTICLES)):
            yield "verb", Binding(at, end, verb, 1)


def verb_at(tokens: Sequence[Token], at: int) -> Verb | None:
    """The word here as a verb that may say no more than that rows exist."""
    word, before = tokens[at].word, [token.word for token in tokens[:at]]
    past, after = past_form(word), tokens[at + 1].word if tokens[at + 1 :] else ""
    if past not in _BEGINNINGS | _DOINGS | _OUTCOMES or (word == "open" and not follows_subject(tokens, at)):
        return None
    is_active = not _SUBJECTS.isdisjoint(before[-4:]) or after in ARTICLES | {"most", "more", "any", "at"}
    is_active = is_active or (word != past and not word.endswith("en"))
    may_be_state = past in _OUTCOMES or (past in _DOINGS and not is_active)
    return Verb(
        verb_stem(past), may_be_state, picks_out=past not in _BEGINNINGS and past not in ("held", "did")
    )


def check_verbs(parts: Sequence[Part], schema: Schema) -> None:
    """A verb is passed over only if nothing in the rows asked about could be what it means."""
    items = [item_of(part) for part in parts]
    things = [*(m.of for item in items for m in measures_in(item) if isinstance(m, Measure)), *items]
    tables = {thing.table for thing in things if isinstance(thing, Field | Entity)}
    tables |= {other for table in tables for other in schema.tables if schema.is_line_of(table, other)}
    counts = [
        m
        for item in items
        for m in measures_in(item)
        if isinstance(m, Measure) and not getattr(m.of, "as_rows", False)
    ]
    is_dated = any(isinstance(part, Dated) or (isinstance(part, During) and part.field) for part in parts)
    tested = {part.field.column for part in parts if isinstance(part, Is)}
    for verb in (part for part in parts if isinstance(part, Verb)):
        for table in sorted(tables):
            dates, states = schema.dates(table), list(filter(schema.is_state, schema.fields(table)))
            named = [d for d in dates if schema.verb_of(d) == verb.stem and schema.event_dates(table) != [d]]
            named += [s for s in states if s.column not in tested and verb.stem in _state_stems(s, schema)]
            if named:
                raise Misfit(
                    f"That may mean the {' '.join(split_name(named[0].column))} of {table}; name it."
                )
            units = [f for f in schema.fields(table) if schema.own_words(f) in (["quantity"], ["qty"])]
            if (
                units
                and verb.stem in ("sold", "bought")
                and Measure("count", Entity(table)) in (replace(m, only=()) for m in counts)
            ):
                raise Unclear(
                    "That could count the lines, or add up their quantity.",
                    Entity(table),
                    ("units", "{} rows"),
                )
            is_stock = not is_dated and (not schema.is_dated(table) or schema.lasts(table))
            is_counted = any(m.of == Entity(table) for m in counts) and len(tables) == 1
            if verb.picks_out and is_stock and is_counted and not tested and _is_referred_to(table, schema):
                raise Misfit(
                    f"That may be only some of the {table}; say which rows show it, as in 'with orders'."
                )
            if verb.may_be_state and schema.is_event(table) and (states or dates[1:]):
                raise Misfit(f"Nothing in {table} says whether that has happened.")


def _is_referred_to(table: str, schema: Schema) -> bool:
    return any(link.ref_table == table != link.table for link in schema.links)


def _state_stems(field: Field, schema: Schema) -> set[str]:
    names = [field.column, *(str(value) for value, _ in schema.column(field).common_values)]
    return {verb_stem(word) for name in names for word in split_name(name) if is_participle(word)}
