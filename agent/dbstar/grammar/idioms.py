"""Turns of phrase that mean more than their parts, rewritten as the parts that they stand for."""

from __future__ import annotations

from collections.abc import Sequence

from dbstar.grammar.meaning import (
    About,
    By,
    ByValue,
    Dated,
    Part,
    Rank,
    Show,
    Sort,
    Top,
    Verb,
    Worth,
    item_of,
)
from dbstar.grammar.typecheck import checked
from dbstar.grammar.verbs import check_verbs
from dbstar.spec.errors import Unclear
from dbstar.spec.names import is_participle
from dbstar.spec.naming import field_words, thing_words
from dbstar.spec.schema import Schema
from dbstar.spec.terms import (
    During,
    Entity,
    Field,
    Grain,
    Is,
    Measure,
    Ratio,
)


def spelt_out(said: Sequence[Part], schema: Schema) -> list[Part]:
    if "defined" in said:
        # "... That's price times quantity" says what the figure asked for is.
        first = next(part for part in said if isinstance(part, Show | Worth))
        said = [said[-1] if part is first else part for part in said[:-2]]
    parts = [checked(part, schema) if isinstance(part, Worth) else part for part in said]
    parts = [
        _agent(part, parts[at - 1], schema) if isinstance(part, ByValue) else part
        for at, part in enumerate(parts)
    ]
    check_verbs(parts, schema)
    parts = _each_grouping_once([part for part in parts if not isinstance(part, Verb)])
    for rewrite in (_as_count, _with_rates, _with_events, _as_active_things):
        parts = rewrite(parts, schema)
    return parts


def _agent(by: ByValue, before: Part, schema: Schema) -> Is:
    """`Paid by card` and `by Ann Ito` limit the rows. `Losses by bank` asks for each bank's."""
    value = by.value
    follows_verb = before == "verb" or isinstance(before, Verb) or (isinstance(before, About) and before.had)
    follows_verb = follows_verb or (isinstance(before, Is) and is_participle(str(before.values[0]).lower()))
    if follows_verb or schema.is_label(value.field) or schema.stands_for_things(value.field):
        return value
    name = " ".join(field_words(value.field, schema))
    thing = " ".join(thing_words(value.field, schema))
    message = f"'{value.values[0]}' is one {name}, so that could be a filter or a grouping."
    unclear = Unclear(message, value, (f"{thing} for {{}}", name))
    unclear.rewordings.append(("last by", "for"))
    raise unclear


def _each_grouping_once(parts: list[Part]) -> list[Part]:
    """`Monthly sales for each month` has one grouping."""
    firsts = {part.item: part for part in reversed(parts) if isinstance(part, By)}
    return [part for part in parts if not isinstance(part, By) or firsts[part.item] is part]


def _as_count(parts: list[Part], schema: Schema) -> list[Part]:
    """With no word to say `list`, `orders last week` asks how many."""
    is_bare, parts = "bare" in parts, [part for part in parts if part != "bare"]
    match [part.item for part in parts if isinstance(part, Show)]:
        case [Entity(table, plural=True) as things] if is_bare and schema.is_event(table):
            is_listed = any(isinstance(part, Top | Rank | Sort | By) or part == "distinct" for part in parts)
            if any(isinstance(part, During) for part in parts) and not is_listed:
                return [
                    Show(Measure("count", things, implied=True)) if p == Show(things) else p for p in parts
                ]
    return parts


def _with_rates(parts: list[Part], schema: Schema) -> list[Part]:
    """`Revenue per mile` and `revenue per order` are one total over another, and not a figure for each."""
    shown = [part for part in parts if isinstance(part, Show)]
    per = next((part for part in parts if isinstance(part, By) and part.word == "per"), None)
    if len(shown) != 1 or per is None or parts.index(per) != parts.index(shown[0]) + 1:
        return parts
    top, unit = shown[0].item, per.item
    field = top.of if isinstance(top, Measure) and top.function in ("sum", "avg") and not top.only else top
    if not isinstance(field, Field) or not (schema.adds_up(field) or schema.is_money(field)):
        return parts
    if (
        isinstance(unit, Field)
        and schema.adds_up(unit)
        and not unit.plural
        and getattr(top, "function", "") != "avg"
    ):
        bottom = Measure("sum", unit)
    elif isinstance(unit, Entity) and schema.is_line_of(field.table, unit.table):
        bottom = Measure("distinct", Field(field.table, schema.path(field.table, unit)[0].columns[0]))
    else:
        return parts
    return [Show(Ratio(Measure("sum", field), bottom)) if p == shown[0] else p for p in parts if p != per]


def _with_events(parts: list[Part], schema: Schema) -> list[Part]:
    """`Different people ... for surgery` are those with such visits, though no word names the visits."""
    match parts:
        case [Show(Measure("distinct", Entity(table, None))), *rest] if not any(
            isinstance(p, About | Dated) for p in rest
        ):
            events = {
                link.table
                for link in schema.links
                if link.ref_table == table and schema.is_dated(link.table) and not schema.lasts(link.table)
            }
            named = {part.field.table for part in rest if isinstance(part, Is)} & events
            is_timed = any(
                isinstance(t, During | Grain) and not t.field for p in rest for t in (p, item_of(p))
            )
            if len(meant := named or (events if is_timed else ())) == 1:
                return [parts[0], About(Entity(min(meant)), had=True), *rest]
    return parts


def _as_active_things(parts: list[Part], schema: Schema) -> list[Part]:
    """`How many people ordered each month` counts the different people among each month's orders."""
    shown = [part.item for part in parts if isinstance(part, Show)]
    mentions = [part for part in parts if isinstance(part, About)]
    is_timed = any(
        isinstance(part, By) and isinstance(part.item, Grain) and not part.item.field for part in parts
    )
    match shown, mentions:
        case [Measure("count" | "distinct", Entity(things, None), only)], [
            About(Entity(events, None), negated=False)
        ] if is_timed:
            links = [link for link in schema.links if (link.table, link.ref_table) == (events, things)]
            if len(links) == 1 and len(links[0].columns) == 1 and schema.is_event(events):
                count = Show(Measure("distinct", Field(events, links[0].columns[0]), only))
                return [
                    count if isinstance(p, Show) else About(Entity(things)) if p in mentions else p
                    for p in parts
                ]
    return parts
