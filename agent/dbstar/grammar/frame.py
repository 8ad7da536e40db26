"""A question's parts sorted by role: what is shown, what it is grouped by, and what it is ranked by."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from dbstar.grammar.idioms import spelt_out
from dbstar.grammar.meaning import About, By, Part, Rank, Show, Sort, Top, item_of
from dbstar.grammar.scopes import Scopes, row_or_total
from dbstar.grammar.timing import check_states, with_dates, without_standing_period
from dbstar.grammar.typecheck import checked, implied_total
from dbstar.spec.errors import Misfit, Unclear
from dbstar.spec.schema import Schema
from dbstar.spec.terms import (
    Compare,
    Condition,
    During,
    Either,
    Entity,
    Field,
    Item,
    Label,
    Measure,
    Quantity,
    measures_in,
)
from dbstar_profiling.naming import KEY_WORDS
from dbstar_profiling.words import split_name

_GENERIC_NAMES = KEY_WORDS | {"name", "title", "description"}


class Frame:
    def __init__(self, parts: Sequence[Part], schema: Schema) -> None:
        self.schema = schema
        is_topped = any(isinstance(part, Top) and part != Top(None) for part in parts)
        if not is_topped and any(isinstance(part, By) and part.word == "on" for part in parts):
            raise Misfit("Say 'by' before what to group or rank by.")
        parts, self.standing = without_standing_period(spelt_out(parts, schema), schema)
        parts = with_dates(parts, schema)
        self.parts = _with_lifted_conditions(_with_later_columns([checked(part, schema) for part in parts]))
        _check_conjunctions(self.parts)
        _check_averages(self.parts)
        self.shown: list[Item] = [part.item for part in self.parts if isinstance(part, Show)]
        self.names_its_columns = all(isinstance(item, Field) for item in self.shown) and any(
            isinstance(part, About) and part.owns for part in self.parts
        )
        self._mention_named_things()
        self.groups: list[Label] = []
        self.within: list[Label] = []
        self.rank: Rank | None = None
        self.limit: int | None = None
        self.subject = next(iter(self._entities(len(self.parts))), None)
        """The first things named, unless they are only counted or grouped by."""
        self.ranked = self.subject
        self.mentioned = {item.table for item in map(item_of, self.parts) if isinstance(item, Entity)}
        self._read_groups_and_rank()
        self._total_bare_amounts()
        self._total_tested_amounts()
        check_states([*map(Show, self.shown), *self.parts], schema)

    @property
    def sorts(self) -> list[Sort]:
        return [part for part in self.parts if isinstance(part, Sort)]

    @property
    def tests(self) -> list[Compare]:
        return [p for p in self.parts if isinstance(p, Compare) and isinstance(p.operand, Quantity)]

    def _entities(self, end: int) -> list[Entity]:
        items = [item_of(part) for part in self.parts[:end] if isinstance(part, Show | About)]
        return [item for item in items if isinstance(item, Entity)]

    def entity_before(self, position: int) -> Entity | None:
        return next(reversed(self._entities(position)), None)

    def identifies(self, field: Field) -> bool:
        return self.schema.is_label(field) or [field] == self.schema.key(Entity(field.table, field.via))

    def fixes(self, labels: Sequence[object], field: Field) -> bool:
        """Whether the labels leave the field only one value."""
        return field in labels or any(
            self.schema.determines(label.table, field)
            for label in labels
            if isinstance(label, Entity) or (isinstance(label, Field) and self.identifies(label))
        )

    def conditions(
        self, parts: Sequence[Part], table: str, subject: Entity, named: Sequence[object]
    ) -> list[Condition]:
        scopes = Scopes(self.schema, table, subject, [e for e in (subject, *named) if isinstance(e, Entity)])
        for part in parts:
            scopes.take(part)
        return scopes.conditions()

    def check_ownership(self, columns: Sequence[object], owner: Entity | None) -> None:
        """`The names of these things` is never the names of some other things."""
        for column in columns:
            if (
                not owner
                or not isinstance(column, Field)
                or column.qualified
                or column.table in self.mentioned
            ):
                continue
            is_generic = _GENERIC_NAMES.issuperset(self.schema.own_words(column))
            if is_generic or not self.schema.determines(owner.table, column):
                raise Misfit(f"{owner.table} has no column called {column.column}.")

    def _mention_named_things(self) -> None:
        """`Thing names with ...` and `the name of each thing with ...` are about things."""
        first = self.shown[0]
        if self.names_its_columns or not isinstance(first, Field):
            return
        if not all(isinstance(item, Field) for item in self.shown):
            return
        after = self.parts.index(Show(self.shown[-1])) + 1
        following = self.parts[after] if after < len(self.parts) else None
        if isinstance(following, By) and isinstance(following.item, Entity):
            if all(isinstance(field, Field) and self.fixes([following.item], field) for field in self.shown):
                self.parts.insert(after, About(following.item, owns=True))
        elif self.identifies(first):
            self.names_its_columns = first.qualified
            self.parts.insert(after, About(Entity(first.table, first.via, first.plural), owns=True))

    def _read_groups_and_rank(self) -> None:
        tops = [part for part in self.parts if isinstance(part, Top) and part != Top(None)]
        ranks = [(at, part) for at, part in enumerate(self.parts) if isinstance(part, Rank)]
        for at, part in enumerate(self.parts):
            if not isinstance(part, By):
                continue
            key: Item | None = part.item if isinstance(part.item, Quantity) else None
            if part.word == "across" and isinstance(part.item, Field):
                self._check_across(part.item)
            if key is None and part.word == "by" and not ranks:
                key = self._as_rank_key(part.item, bool(tops))
            if key is None:
                assert isinstance(part.item, Label)
                self._check_per(part)
                self.groups.append(part.item)
            elif tops and tops[0].descending is None:
                raise Misfit("Say 'top' or 'bottom' before the number.")
            else:
                ranks.append((at, Rank(key, not tops or bool(tops[0].descending))))
        if len(tops) > 1 or len(ranks) > 1:
            raise Misfit("The question ranks by more than one thing.")
        if tops and not ranks:
            raise Misfit("Say what to rank by, as in 'top 5 ... by ...'.")
        if ranks:
            at, self.rank = ranks[0]
            self.ranked, self.limit = self.entity_before(at), tops[0].count if tops else None
            if tops and tops[0].descending is False and self.rank.descending:
                raise Misfit("The question ranks both ways at once.")
            self._read_within()

    def _read_within(self) -> None:
        """A ranking is within whatever else the question groups by."""
        self.within = [group for group in self.groups if group not in self.shown]
        self.groups = [group for group in self.groups if group in self.shown]
        if any(
            isinstance(p, By) and p.item in self.within and p.word in ("by", "across") for p in self.parts
        ):
            unclear = Unclear("That could rank within each, or break down those that lead overall.")
            unclear.rewordings.append(("last by", "in each"))
            raise unclear
        self.parts = [part for part in self.parts if not (isinstance(part, By) and part.item in self.within)]

    def _as_rank_key(self, item: Item, has_top: bool) -> Item | None:
        """`By` names what to rank by after `top`, or where things are listed by an amount."""
        schema = self.schema
        if any(isinstance(shown, Field) and schema.is_flow(shown) for shown in self.shown):
            return None
        if isinstance(item, Entity) and has_top and item.plural:
            return checked(Measure("count", item, implied=True), schema)
        if not isinstance(item, Field):
            return None
        lists_things = all(isinstance(shown, Entity) for shown in self.shown)
        has_order = schema.is_quantity(item) or schema.is_time(item)
        return item if (has_top and has_order) or (lists_things and schema.is_flow(item)) else None

    def _check_across(self, field: Field) -> None:
        """`The average across our customers` is one figure, though they are known only by a column."""
        schema = self.schema
        is_things = schema.stands_for_things(field) or schema.reference(field) or self.identifies(field)
        if is_things or any(getattr(item, "function", "") in ("avg", "median") for item in self.shown):
            raise Unclear("That could be one figure for them all, or one for each.", "across", ("by",))

    def _check_per(self, by: By) -> None:
        """`The average amount per person` is either one figure or one for each person."""
        schema = self.schema
        if by.word != "per":
            return
        if isinstance(by.item, Field):
            if schema.is_quantity(by.item) and schema.column(by.item).role == "measure":
                message = f"That could be a rate, or a group for each {by.item.column}."
                raise Unclear(message, "per", ("divided by total",))
            if not schema.stands_for_things(by.item):
                return
        for item in self.shown:
            field = item.of if isinstance(item, Measure) and item.function == "avg" else None
            if isinstance(field, Field) and schema.adds_up(field) and by.item != Entity(field.table):
                message = "That could be an average for each one, or one average of their totals."
                unclear = Unclear(message, "per", ("for each",))
                unclear.rewordings.append((field, "sum of {}"))
                raise unclear

    def _total_bare_amounts(self) -> None:
        """An amount that has several values for a row of the answer stands for their total."""
        schema = self.schema
        amounts = [item for item in self.shown if isinstance(item, Field) and schema.is_quantity(item)]
        if self.groups:
            loose = [field for field in amounts if not self.fixes(self.groups, field)]
        else:
            asks_for_rows = self.rank or self.sorts or "list" in self.parts or "distinct" in self.parts
            is_for_period = any(isinstance(p, During) for p in self.parts) and not self.names_its_columns
            is_mass = all(
                (schema.is_flow(f) or schema.is_money(f) or (is_for_period and schema.counts_events(f)))
                and (not f.plural or f.column.lower()[-1] == "s" or is_for_period)
                for f in amounts
            )
            loose = (
                amounts
                if is_mass
                and all(i in amounts or isinstance(i, Quantity) for i in self.shown)
                and not asks_for_rows
                else []
            )
        labels = [self.ranked] if self.ranked else self.shown
        if self.rank and isinstance(self.rank.key, Field) and not self.fixes(labels, self.rank.key):
            loose.append(self.rank.key)
        totals: dict[Item | None, Item] = {field: implied_total(field, schema) for field in loose}
        self.shown = [totals.get(item, item) for item in self.shown]
        self.parts = [
            replace(p, key=totals.get(p.key, p.key)) if isinstance(p, Sort) else p for p in self.parts
        ]
        if self.rank:
            self.rank = replace(self.rank, key=totals.get(self.rank.key, self.rank.key))

    def _total_tested_amounts(self) -> None:
        measures = [m for item in self.shown for m in measures_in(item) if isinstance(m, Measure)]
        measured = [Entity(m.of.table) for m in measures]
        counted = [m.of for m in measures if m.function == "distinct" and isinstance(m.of, Field)]
        for at, part in enumerate(self.parts):
            if not isinstance(part, Compare) or not isinstance(field := part.operand, Field):
                continue
            owners = [self.entity_before(at)] if self.subject else self.shown
            if not self.schema.is_flow(field) or self.fixes([*owners, *self.groups], field):
                continue
            is_summed_by_group = bool(self.groups) and Measure("sum", field) in self.shown
            if any(map(self.schema.spans_rows, counted)):
                raise Unclear(f"'{field.column}' could be that of one row of {field.table}, or their total.")
            if self.fixes(measured, field) and (self.entity_before(at) or not is_summed_by_group):
                continue
            if split_name(field.column)[0] != "total" or is_summed_by_group:
                raise row_or_total(field, self.schema)
            self.parts[at] = replace(part, operand=Measure("sum", field))


def _with_later_columns(parts: list[Part]) -> list[Part]:
    """`Which thing ...? Give its name.` asks for the name of the thing."""
    if "instead" not in parts:
        return parts
    at = parts.index("instead")
    first, later = [part for part in parts[:at] if isinstance(part, Show)], parts[at + 1 :]
    lists_columns = all(isinstance(item_of(part), Field) for part in later)
    if len(first) != 1 or not isinstance(first[0].item, Entity) or not lists_columns:
        raise Misfit("A second sentence can only list columns of the things that the first asks for.")
    owner = About(first[0].item, owns=True)
    return [*later, *(owner if part == first[0] else part for part in parts[:at])]


def _with_lifted_conditions(parts: list[Part]) -> list[Part]:
    """`The number of open things` becomes a count with a condition on the whole question."""
    measures = {
        at: item_of(part) for at, part in enumerate(parts) if isinstance(part, Show | By | Rank | Sort)
    }
    own = {measure.only for measure in measures.values() if isinstance(measure, Measure)}
    if len(own) > 1:
        raise Unclear("It isn't clear whether the condition applies to every figure or only to one.")
    lifted: list[Part] = []
    conditions = next(iter(own), ())
    for at, part in enumerate(parts):
        measure = measures.get(at)
        if isinstance(measure, Measure) and isinstance(part, Show | By):
            part = replace(part, item=replace(measure, only=()))
        elif isinstance(measure, Measure) and isinstance(part, Rank | Sort):
            part = replace(part, key=replace(measure, only=()))
        lifted.append(part)
        if isinstance(measure, Measure):
            lifted, conditions = [*lifted, *conditions], ()
    return lifted


def _check_averages(parts: list[Part]) -> None:
    """`Above average` among some rows, or in groups, could mean their own average."""
    limits = [part for part in parts if isinstance(part, Condition | By)]
    if len(limits) > 1 and any(isinstance(part, Compare) and part.number is None for part in limits):
        raise Unclear("That could be the average of all rows, or of only the ones described.")


def _check_conjunctions(parts: list[Part]) -> None:
    if "and" in parts and any(isinstance(part, Either) for part in parts):
        raise Unclear("With both 'and' and 'or', it isn't clear which conditions go together.")
    shown = [(at, part.item) for at, part in enumerate(parts) if isinstance(part, Show)]
    figures = [at for at, item in shown if isinstance(item, Quantity)]
    between = parts[figures[0] : figures[-1]] if "also" in parts and figures else []
    if len({item for _, item in shown}) < len(shown) or any(isinstance(p, Condition | By) for p in between):
        raise Misfit("That is two questions; ask one at a time.")
