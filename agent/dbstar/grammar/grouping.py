"""A draft for figures: what they are grouped by, and which conditions limit rows, groups or a share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from dbstar.grammar.frame import Frame
from dbstar.grammar.meaning import About, By, Draft, Overall, Part, item_of
from dbstar.grammar.scopes import refuse_contradictions
from dbstar.spec.errors import Misfit, Unclear
from dbstar.spec.question import walk
from dbstar.spec.schema import Schema
from dbstar.spec.terms import (
    Compare,
    Condition,
    During,
    Entity,
    Field,
    Governed,
    Grain,
    Is,
    Label,
    Measure,
    Quantity,
    Related,
    Share,
    is_additive,
    measures_in,
    passes_at_zero,
    subject_of,
)
from dbstar_profiling.words import split_name


def grouped_draft(frame: Frame) -> Draft:
    labels = [item for item in frame.shown if isinstance(item, Label)]
    quantities = [item for item in frame.shown if isinstance(item, Quantity)]
    keys = [
        key
        for key in (frame.rank and frame.rank.key, *(s.key for s in frame.sorts))
        if isinstance(key, Quantity)
    ]
    facts = {m.of.table for q in (*quantities, *keys) for m in measures_in(q) if isinstance(m, Measure)}
    groups = _groups(frame, labels, quantities, facts)
    named = {label.table for label in labels if isinstance(label, Field) and frame.identifies(label)}
    unnamed = [g for g in frame.groups if g in groups and not (isinstance(g, Entity) and g.table in named)]
    shown = dict.fromkeys([*frame.within, *unnamed, *labels])
    draft = Draft([*shown, *quantities], groups=[*frame.within, *groups], within=frame.within)
    draft.overall = next((part.function for part in frame.parts if isinstance(part, Overall)), None)
    _add_tests(draft, frame)
    measures = list(dict.fromkeys(m for item in (*draft.quantities, *keys) for m in measures_in(item)))
    own = [measure for measure in measures if isinstance(measure, Measure)]
    if own and len(own) < len(measures):
        raise Misfit("A defined metric can't be mixed with other figures.")
    if draft.overall and (keys or not draft.groups or len(draft.quantities) != 1):
        raise Misfit("An average of totals can't also be ranked.")
    if draft.overall:
        # The group that it goes over is said first, and comes last in a spec.
        draft.groups.append(draft.groups.pop(0))
    else:
        _average_by_date(draft, frame)
    if any(isinstance(item, Share) for item in quantities) and not frame.rank:
        draft.within = _wholes(frame)
    if frame.rank and (not draft.groups or not isinstance(frame.rank.key, Quantity)):
        raise Misfit("Ranking one kind of thing to measure another is two questions; ask one at a time.")
    if not own:
        draft.conditions = _metric_conditions(draft, frame, measures)
        return draft
    for group in draft.groups:
        if isinstance(group, Entity) and all(frame.schema.determines(group.table, m.of) for m in own):
            raise Misfit(f"Each row of {group.table} has only one such value.")
    _add_conditions(draft, frame, own)
    draft.keeps_empty_groups = _needs_empty_groups(draft, frame)
    return draft


def _wholes(frame: Frame) -> list[Label]:
    """The groups within each of which shares add up: the regions in `by product in each region`."""
    said = [
        (at, part)
        for at, part in enumerate(frame.parts)
        if isinstance(part, By) and part.item in frame.groups
    ]
    verb = max((at for at, part in enumerate(frame.parts) if part == "verb"), default=-1)
    for wholes in (
        [by.item for _, by in said if by.word == "within"],
        [by.item for at, by in said if by.word == "each" and at < verb],
        [by.item for _, by in said if by.word == "each" or isinstance(by.item, Grain)],
    ):
        if 0 < len(wholes) < len(said):
            return [group for group in frame.groups if group in wholes]
    return []


def _average_by_date(draft: Draft, frame: Frame) -> None:
    """Where each date has several rows of a level, its average or peak may be that of the dates' totals."""
    schema = frame.schema
    match draft.quantities:
        case [Measure("avg" | "min" | "max" | "median" as function, Field() as field) as measure] if (
            schema.level_kind(field) in ("balance", "distinct")
        ):
            date = schema.read_on(field)
            key = next((key for key in schema.tables[field.table].keys if date.column in key), None)
            fixed = [*draft.groups, *(p.field for p in frame.parts if isinstance(p, Is) and not p.values[1:])]
            named = {f.column for f in fixed if isinstance(f, Field)}
            named |= {
                c
                for k in schema.links
                if k.table == field.table and Entity(k.ref_table) in fixed
                for c in k.columns
            }
            if (key and {*key} <= {date.column, *named}) or any(
                isinstance(p, About) and p.entity.as_rows for p in frame.parts
            ):
                return
            if schema.level_kind(field) == "balance" or frame.rank:
                message = (
                    f"Each date has several rows, so that could be of single rows or of each date's "
                    f"total {field.column}."
                )
                raise Unclear(
                    message, field, ("daily {}", f"{{}} of {' '.join(schema.table_words(field.table))} rows")
                )
            draft.shown[draft.shown.index(measure)] = replace(measure, function="sum")
            draft.groups.append(Grain(schema.finest_unit(date)))
            draft.overall = function


def _groups(frame: Frame, labels: list[Label], quantities: list[Quantity], facts: set[str]) -> list[Label]:
    groups = list(frame.groups)
    if quantities and labels and not groups and not frame.rank:
        has_extreme = any(isinstance(q, Measure) and q.function in ("min", "max") for q in quantities)
        if has_extreme or isinstance(frame.shown[-1], Label):
            raise Misfit("Say 'by' or 'for each' before what to group by.")
    owner = frame.ranked if frame.rank else frame.subject
    fields = [label for label in labels if isinstance(label, Field)]
    frame.check_ownership(fields, owner)
    if owner and labels and not frame.groups and (owner.table not in facts or owner in labels):
        if not all(
            frame.schema.determines(owner.table, label) for label in labels if not isinstance(label, Grain)
        ):
            raise Misfit(f"The columns asked for aren't those of {owner.table}.")
        if (
            owner in labels
            or any(map(frame.identifies, fields))
            or (frame.rank and (frame.limit or not owner.plural))
        ):
            groups.append(owner)
        elif frame.names_its_columns:
            raise Unclear(
                f"That could be a figure for each row of {owner.table}, or for each {fields[0].column}."
            )
    for label in labels:
        is_fixed = label in groups or (isinstance(label, Field) and frame.fixes(groups, label))
        if not is_fixed and frame.groups:
            raise Misfit("Say 'by' or 'for each' before everything to group by.")
    for field in [item for item in (*groups, *fields) if isinstance(item, Field)]:
        # Things that share a name stay apart.
        if frame.schema.is_label(field) and field.table not in facts and facts:
            groups.append(Entity(field.table, field.via))
    if quantities and all(isinstance(q, Measure) and q.function == "avg" for q in quantities):
        # Each thing has one amount, so "the average amount per thing" is a plain average.
        groups = [group for group in groups if not (isinstance(group, Entity) and {group.table} == facts)]
    return list(dict.fromkeys([*groups, *labels]))


def _add_tests(draft: Draft, frame: Frame) -> None:
    """A test of a figure is a test of the groups, unless it follows the mention of some other things."""
    for test in frame.tests:
        owner, measure = frame.entity_before(frame.parts.index(test)), measures_in(test.operand)[0]
        is_own = owner is None or (isinstance(measure, Measure) and owner.table == measure.of.table)
        if draft.groups and (is_own or owner in draft.groups):
            draft.tests.append(test)
        elif not isinstance(test.operand, Measure):
            raise Misfit("That comparison needs groups to compare.")
    match draft.shown:
        case [Measure("distinct", Field() as field)] if frame.tests and not frame.subject:
            draft.shown, draft.groups = [field], [field]
            draft.tests, draft.overall = frame.tests, "count"
    if draft.tests and not frame.names_its_columns and not draft.overall:
        draft.shown = list(dict.fromkeys([*draft.shown, *(test.operand for test in draft.tests)]))


def _add_conditions(draft: Draft, frame: Frame, measures: list[Measure]) -> None:
    schema, first = frame.schema, measures[0]
    parts = [part for part in frame.parts if part not in draft.tests]
    targets = [group for group in draft.groups if not isinstance(group, Grain)]
    table = schema.bridge([first.of, *targets], frame.mentioned)
    subject = first.of if isinstance(first.of, Entity) else Entity(first.of.table)
    owners = [part.entity for part in parts if isinstance(part, About) and part.owns]
    if isinstance(first.of, Field) and owners and not schema.determines(table, owners[0]):
        raise Misfit(f"{owners[0].table} has no column called {first.of.column}.")
    _check_mentions(parts, first.of.table, schema)
    named = [*targets, *(measure.of for measure in measures)]
    for measure in measures:
        own = frame.conditions(measure.only, measure.of.table, Entity(measure.of.table, plural=True), ())
        if any(isinstance(condition, Related) for condition in own):
            raise Misfit(f"That condition isn't one on the rows of {measure.of.table}.")
    share = next((item for item in draft.shown if isinstance(item, Share)), None)
    if share and isinstance(share.whole, Measure):
        parts, claim = _split_share(parts, share, bool(draft.groups))
        if claim and (len(draft.quantities) > 1 or frame.rank or draft.tests):
            raise Misfit("The share of some rows can't be mixed with other figures; ask for it alone.")
        part = tuple(frame.conditions(claim, table, subject, named))
        if claim:
            draft.within = []
        elif len(frame.groups) > 1 and not draft.within:
            message = "With two groupings, a share could be of the whole or within either."
            raise Unclear(message, "and", ("within each",))
        is_dated = any(isinstance(node, During) for c in part if isinstance(c, Related) for node in walk(c))
        if (
            is_dated
            and schema.is_event(subject.table)
            and not any(isinstance(each, During) for each in parts)
        ):
            raise Unclear(f"The period could be that of the {subject.table}, or of what happened to them.")
        if claim and not part:
            raise Misfit("That holds for every row, so it has no share to work out.")
        draft.shown[draft.shown.index(share)] = Share(replace(share.whole, only=()), part)
    draft.conditions = frame.conditions(parts, table, subject, named)
    _check_grain(draft, frame, measures)
    _check_shared_groups(draft, {measure.of.table for measure in measures}, schema)
    _check_dates(draft, {measure.of.table for measure in measures}, table, schema)


def _check_grain(draft: Draft, frame: Frame, measures: list[Measure]) -> None:
    """Where one thing has several rows, a figure of the rows is not one of the things."""
    schema = frame.schema
    limits = [*draft.groups, *(subject_of(c) or c for c in draft.conditions)]
    is_timed = any(
        isinstance(limit, Grain | During) or (isinstance(limit, Field) and schema.is_year(limit))
        for limit in limits
    )
    for measure in measures:
        if not isinstance(field := measure.of, Field) or measure.function == "distinct":
            continue
        is_total, is_of_things = measure.function == "sum", field.qualified or field.table in frame.mentioned
        if is_total and schema.is_yearly_reading(field) and not is_timed:
            raise Unclear(f"{field.table} has {field.column} for each year; say which year, or 'by year'.")
        is_related = any(isinstance(c, Related) and not c.negated for c in draft.conditions)
        if (
            is_total
            and is_related
            and split_name(field.column)[-1] == "price"
            and not schema.is_event(field.table)
        ):
            raise Unclear(f"{field.column} could count once for each row of {field.table}, or for each use.")
        identity = schema.repeated_identity(Entity(field.table))
        if identity and is_of_things and not is_total and schema.is_flow(field):
            raise Unclear(f"One {identity.column} has several rows, so that could be of rows or of totals.")


def _check_shared_groups(draft: Draft, facts: set[str], schema: Schema) -> None:
    """`Buyers and sellers by city` doesn't put the sellers under their buyers' cities."""
    for group in draft.groups:
        if isinstance(group, Field) and not group.qualified and group.table in facts:
            for table in sorted(facts - {group.table}):
                if any(schema.own_words(field) == schema.own_words(group) for field in schema.fields(table)):
                    raise Unclear(
                        f"{group.table} and {table} each have a {group.column}; ask for one at a time."
                    )


def _check_mentions(parts: list[Part], fact: str, schema: Schema) -> None:
    """`The total for people with late rows` could add up all their rows, or only the late ones."""
    owners: list[Entity] = []
    for part in parts:
        if isinstance(part, About) and part.had and part.entity.table == fact and owners:
            raise Unclear(
                f"That could cover all {fact} of those {owners[-1].table}, or only the ones described."
            )
        if isinstance(item := item_of(part), Entity) and item.table != fact and schema.determines(fact, item):
            owners.append(item)


def _check_dates(draft: Draft, facts: set[str], root: str, schema: Schema) -> None:
    related = [condition for condition in draft.conditions if isinstance(condition, Related)]
    by_period = any(isinstance(group, Grain) and not group.field for group in draft.groups)
    if related and (len(facts) > 1 or (by_period and not all(each.negated for each in related))):
        raise Unclear(f"It isn't clear how {related[0].entity.table} bears on the figures asked for.")
    if by_period or any(isinstance(c, During) and not c.field for c in draft.conditions):
        tables = facts | {root} if schema.is_dated(root) else facts
        for one in sorted(tables):
            for other in sorted(filter(schema.is_dated, tables - {one})):
                if schema.determines(one, Entity(other)) and schema.time_of(one) != schema.time_of(other):
                    raise Unclear(f"The period could go by the dates of {one} or of {other}.")


def _needs_empty_groups(draft: Draft, frame: Frame) -> bool:
    """Whether a group with no rows belongs in the answer, as it does in `the fewest`."""

    def is_count(item: object) -> bool:
        return isinstance(item, Measure) and item.function in ("count", "distinct")

    if draft.tests:
        return all(passes_at_zero(test) and is_additive(test.operand) for test in draft.tests)
    if draft.overall:
        return is_count(draft.quantities[0]) and isinstance(draft.groups[0], Entity)
    by_period = any(isinstance(group, Grain) for group in draft.groups)
    return frame.rank is not None and not frame.rank.descending and is_count(frame.rank.key) and not by_period


def _metric_conditions(draft: Draft, frame: Frame, measures: Sequence[object]) -> list[Condition]:
    parts, schema = frame.parts, frame.schema
    described = {part.field.table for part in parts if isinstance(part, Is)}
    described |= {
        table for m in measures if isinstance(m, Governed) for table in schema.metrics[m.name].tables
    }
    described |= {group.table for group in draft.groups if not isinstance(group, Grain)}
    for part in parts:
        if isinstance(part, About) and (part.negated or part.entity.table not in described):
            raise Unclear(f"A defined metric can't be limited by {part.entity.table}.")
    conditions = [part for part in parts if isinstance(part, Condition) and part not in draft.tests]
    if any(isinstance(item, Share) for item in draft.shown) and not draft.groups:
        raise Unclear("Ask for a metric's share by group, as in 'by region'.")
    refuse_contradictions(conditions)
    return conditions


def _split_share(parts: list[Part], share: Share, is_grouped: bool) -> tuple[list[Part], list[Part]]:
    """The conditions that make the whole, and those that make the part: `share of WHOLE that are PART`."""
    spoken: list[Part] = [part for part in parts if isinstance(part, Condition | About) or part == "verb"]
    while spoken[-1:] == ["verb"]:
        spoken.pop()
    spoken = [*getattr(share.whole, "only", ()), *spoken]
    if "whole" in parts and is_grouped and "verb" not in spoken:
        return spoken, []
    verb = max((at for at, part in enumerate(spoken) if part == "verb"), default=None)
    whole, claim = ([], spoken) if verb is None else (spoken[:verb], spoken[verb + 1 :])
    periods = [part for part in claim if isinstance(part, During) and part.field is None]
    if (len(periods) < len(claim) or verb is None) and not any(isinstance(part, About) for part in claim):
        whole, claim = [*whole, *periods], [part for part in claim if part not in periods]
    subjects = {part.operand if isinstance(part, Compare) else part for part in claim}
    is_one_claim = len(subjects) == 1 or (bool(claim) and isinstance(claim[0], About) and verb is not None)
    if (is_grouped and not claim) or (is_one_claim and (verb is not None or not is_grouped)):
        return whole, claim
    raise Unclear("It isn't clear what the share is of; ask 'what share of ... are ...'.")
