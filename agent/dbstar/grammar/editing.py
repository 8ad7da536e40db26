"""One reading of a follow-up, applied to a spec. Whatever can't be applied is refused, never passed over."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dbstar.grammar.analysis import with_group
from dbstar.grammar.edit_scope import ScopeEdit
from dbstar.grammar.interpret import interpret
from dbstar.grammar.meaning import (
    About,
    By,
    ByValue,
    Dated,
    Overall,
    Part,
    Rank,
    Show,
    Sort,
    Top,
    Verb,
    Worth,
)
from dbstar.grammar.sentence import CHANGES
from dbstar.grammar.typecheck import checked, implied_total
from dbstar.grammar.verbs import check_verbs
from dbstar.spec.errors import Misfit, Unclear
from dbstar.spec.question import Spec, transformed
from dbstar.spec.terms import (
    Condition,
    During,
    Entity,
    Field,
    Grain,
    Is,
    Item,
    Label,
    Measure,
    Quantity,
    Related,
    Share,
    subject_of,
)


class Edit(ScopeEdit):
    def applied(self, parts: Sequence[Part]) -> Spec:
        if not parts and all(cue.kind in ("back", "adds", "filler") for cue in self._sentence.cues):
            raise Misfit("Say what to change: a period, a filter, a grouping or the figure.")
        if any(
            isinstance(part, Overall | Dated | Worth | ByValue) or (isinstance(part, About) and part.negated)
            for part in parts
        ):
            raise Misfit("That is more than a change to the last question; ask it whole.")
        check_verbs([*map(Show, self._spec.quantities), *parts], self._schema)
        if "count" in parts:
            parts = [Show(Measure("count", Entity(self._facts()[0]))), *parts]
        parts = [checked(part, self._schema) for part in parts if not isinstance(part, Verb | str)]
        conditions = [part for part in parts if isinstance(part, Condition)]
        self._drop()
        groups = [part.item for part in parts if isinstance(part, By) and isinstance(part.item, Label)]
        if groups and self._sentence.all("function"):
            raise Unclear("That could be of the rows in each group, or of the groups' totals; ask it whole.")
        is_ranked = any(isinstance(part, Top | Rank) for part in parts)
        measures = []
        for item in (part.item for part in parts if isinstance(part, Show)):
            if isinstance(item, Label) and (is_ranked or self._is_group(item, conditions)):
                groups.insert(0, item)
            elif measure := self._as_measure(item, conditions):
                conditions += getattr(measure, "only", ())
                measures.append(replace(measure, only=()) if isinstance(measure, Measure) else measure)
        if any(isinstance(part, By) and isinstance(part.item, Quantity) for part in parts) or is_ranked:
            keys = [self._rank_key(part) for part in parts if isinstance(part, By | Rank)]
            measures = measures or [key for key in keys if key]
            groups = [g for g in groups if not (isinstance(g, Field) and self._schema.is_flow(g))]
        is_dated = any(isinstance(c, During) for c in conditions) or self._sentence.all("shift", "unyeared")
        if self._adds and is_dated and self._spec.period and not (measures or groups):
            raise Unclear("That could be one figure for both periods, or one for each; ask it whole.")
        self._measure(measures)
        self._group(list(dict.fromkeys(groups)), is_ranked)
        self._rank(parts)
        for condition in conditions:
            self._limit(condition)
        for mention in (part.entity for part in parts if isinstance(part, About)):
            if not all(self._schema.determines(table, mention) for table in self._facts()):
                raise Misfit(f"The figure isn't about {mention.table}; ask that as a whole question.")
        self._move_period()
        self._clear_for_cues()
        self._check_dates()
        return self._spec

    def _is_group(self, label: Label, conditions: Sequence[Condition]) -> bool:
        """`What about countries?` after a breakdown asks for another."""
        if isinstance(label, Grain):
            if not label.plural:
                raise Misfit(f"Say which {label.unit} is meant, or 'by {label.unit}'.")
            return True
        if conditions or (isinstance(label, Field) and self._schema.is_quantity(label)):
            return False
        is_event = isinstance(label, Entity) and self._schema.is_event(label.table)
        return bool(self._spec.groups) and not is_event

    def _as_measure(self, item: Item, conditions: Sequence[Condition]) -> Quantity | None:
        """None where the things are named only to be described, as in `only customers in Spain`."""
        schema, old = self._schema, next(iter(self._spec.quantities), None)
        if isinstance(item, Entity):
            is_reached = all(schema.determines(table, item) for table in self._facts())
            if is_reached and conditions and not all(isinstance(c, During) for c in conditions):
                return None
            item = checked(Measure("count", item, implied=True), schema)
        if isinstance(item, Field):
            if isinstance(old, Measure) and old.function in ("avg", "median", "min", "max"):
                return checked(Measure(old.function, item), schema)
            return implied_total(item, schema)
        if isinstance(item, Grain):
            raise Misfit("Say what to count or total for each period.")
        if isinstance(item, Measure) and isinstance(item.of, Entity) and schema.lasts(item.of.table):
            # "And how many customers was that?" counts those behind the rows.
            facts = [
                table
                for table in self._facts()
                if table != item.of.table and schema.determines(table, item.of)
            ]
            if (
                facts
                and schema.is_dated(facts[0])
                and len((link := schema.path(facts[0], item.of)[-1]).columns) == 1
            ):
                return Measure("distinct", Field(link.table, link.columns[0]), item.only)
        return item

    def _rank_key(self, part: By | Rank) -> Quantity | None:
        key = part.item if isinstance(part, By) else part.key
        if isinstance(key, Field) and (isinstance(part, Rank) or self._schema.is_flow(key)):
            return implied_total(key, self._schema)
        return key if isinstance(key, Quantity) else None

    def _measure(self, measures: list[Quantity]) -> None:
        spec = self._spec
        for cue in self._sentence.all("per"):
            measures = [self._average_of_row(cue.value, measures)]
        for cue in self._sentence.all("function"):
            if not measures and all(
                isinstance(m, Measure) and isinstance(m.of, Field) and m.function != "distinct"
                for m in spec.measures
            ):
                measures = [
                    checked(replace(m, function=cue.value), self._schema)
                    for m in spec.measures
                    if isinstance(m, Measure)
                ]
            if not measures:
                raise Unclear("Say what to take it of, as in 'the average amount'.")
        if not measures:
            return
        if spec.listed or (spec.returning and measures != list(spec.measures)):
            self._set(
                listed=None, columns=None, order=(), limit=None, ties=False, distinct=False, returning=None
            )
            if spec.limit or spec.returning:
                raise Misfit("That is more than a change to the last question; ask it whole.")
        if self._adds:
            self._set(measures=tuple(dict.fromkeys([*spec.measures, *measures])))
        else:
            if isinstance(old := next(iter(spec.measures), None), Share) and isinstance(measures[0], Measure):
                if measures[0] == old.whole:
                    self._set(filters=(*spec.filters, *old.part), within=())
                else:
                    measures = [replace(old, whole=measures[0])]
            order = tuple(
                (measures[0] if isinstance(key, Quantity) else key, way) for key, way in self._spec.order
            )
            self._set(measures=tuple(measures), order=order)
        self._carry_filters()

    def _average_of_row(self, things: Entity, named: list[Quantity]) -> Quantity:
        """`What does that average per loan?`, where the total was of one amount for each loan."""
        match self._spec.measures:
            case [Measure("sum", Field(table)) as total] if table == things.table and not named:
                if not self._schema.repeated_identity(things) and not self._schema.is_level(total):
                    return checked(replace(total, function="avg"), self._schema)
        raise Unclear("That could be of the rows in each group, or of the groups' totals; ask it whole.")

    def _carry_filters(self) -> None:
        """The new figure keeps the old filters, even one on the lines of what is now counted."""
        spec, schema, fact = self._spec, self._schema, self._facts()[0]
        if spec.metrics:
            return
        filters = []
        for condition in spec.filters:
            subject = subject_of(condition)
            if subject and not schema.determines(fact, subject):
                line = next((t for t in self._facts(self._earlier) if schema.is_line_of(t, fact)), None)
                if line is None:
                    raise Misfit(
                        f"The filter on {subject.table} doesn't apply to that figure; ask it as a "
                        f"whole question."
                    )
                condition = Related(Entity(fact), Entity(line), (condition,), table=line)
            filters.append(condition)

        def own_date(node: Any) -> Any:
            """A date that was only the old figure's own gives way to the new figure's."""
            is_old = isinstance(node, During | Grain) and node.field and node.field.table != fact
            return replace(node, field=None) if is_old and not schema.determines(fact, node.field) else node

        timed = transformed((spec.period, spec.groups, spec.columns, spec.within), own_date)
        self._set(filters=tuple(filters), period=timed[0], groups=timed[1], columns=timed[2], within=timed[3])

    def _group(self, groups: list[Label], is_ranked: bool) -> None:
        spec = self._spec
        if not groups:
            return
        if spec.listed:
            raise Misfit("Say what to count or total for each group.")
        groups = [
            Entity(g.table, g.via)
            if isinstance(g, Field) and self._schema.is_label(g) and g.table not in self._facts()
            else g
            for g in groups
        ]
        groups = [
            replace(g, field=spec.period.field) if isinstance(g, Grain) and not g.field and spec.period else g
            for g in groups
        ]
        # Asking for each channel lifts a filter that kept just one.
        lifted = [c for c in spec.filters if isinstance(c, Is) and c.field in groups and not c.negated]
        self._set(filters=tuple(c for c in spec.filters if c not in lifted or getattr(c, "values", ())[1:]))
        is_timed = any(isinstance(group, Grain) for group in groups)
        if is_ranked or not (self._adds or spec.overall or (spec.window and not is_timed)):
            self._regroup(tuple(groups))
            if is_ranked:
                self._set(within=tuple(groups[1:]))
            return
        if is_timed and spec.grain and not spec.overall:
            self._regroup(tuple(group for group in spec.groups if group != spec.grain))
        for group in groups:
            self._spec = self._spec if group in self._spec.groups else with_group(self._spec, group)

    def _rank(self, parts: Sequence[Part]) -> None:
        spec = self._spec
        top = next((part for part in parts if isinstance(part, Top) and part != Top(None)), None)
        rank = next((part for part in parts if isinstance(part, Rank)), None)
        sort = next((part for part in parts if isinstance(part, Sort)), None)
        if not (top or rank or sort):
            return
        if not (spec.groups or spec.listed) or not (spec.order or spec.quantities):
            raise Misfit("Say what to rank, as in 'the top 5 products'.")
        key, descending = spec.order[0] if spec.order else (spec.quantities[0], True)
        said = [part.descending for part in (rank, top, sort) if part and part.descending is not None]
        if sort and sort.key:
            key = self._rank_key(By(sort.key)) or sort.key
        self._set(order=((key, said[0] if said else descending and not sort),))
        if top or rank:
            count = top.count if top and top.count else None
            self._set(
                limit=count or (spec.limit if top and not rank else None) or 1,
                ties=count is None and (spec.ties or not spec.limit or bool(rank)),
            )

    def _clear_for_cues(self) -> None:
        """A new analysis or date takes the place of the old."""
        sentence = self._sentence
        if sentence.all(*CHANGES, "window"):
            old = self._spec.comparison
            keeps_base = old and not sentence.all("base", "step", "ends", "window")
            self._set(comparison=old if keeps_base else None, window=None)
        if sentence.all("as_of"):
            self._set(period=None)
        if sentence.all("now") and (self._spec.as_of or self._spec.period):
            self._set(
                as_of=None,
                period=None
                if self._spec.as_of is None and any(map(self._schema.is_history, self._spec.tables))
                else self._spec.period,
            )
        if sentence.all("contest") and not self._spec.limit and self._spec.groups:
            self._set(order=((self._spec.quantities[0], True),), limit=1, ties=True)

    def _check_dates(self) -> None:
        """A period that is new to this figure meets the doubts that it would in a whole question."""
        spec, earlier = self._spec, self._earlier
        timed: list[Part] = [*filter(None, [spec.period]), *(By(grain) for grain in [spec.grain] if grain)]
        was_timed = (
            (earlier.period or earlier.grain)
            and earlier.measures == spec.measures
            and earlier.filters == spec.filters
        )
        if timed and not was_timed and not spec.returning and not spec.as_of:
            states = [c for c in spec.filters if isinstance(c, Is) and c.field.table in self._facts()]
            for measure in (m for m in spec.measures if isinstance(m, Measure)):
                interpret(
                    [
                        Show(replace(measure, implied=False)),
                        *(replace(c, named=True, leads=True) for c in states),
                        *timed,
                    ],
                    self._schema,
                )
