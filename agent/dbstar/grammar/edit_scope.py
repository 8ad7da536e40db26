"""Edits to which rows a spec is about: its filters and its period."""

from __future__ import annotations

from dataclasses import replace
from datetime import date
from typing import Any

from dbstar.grammar.periods import part_of_year
from dbstar.grammar.sentence import Sentence
from dbstar.spec.errors import Misfit, Unclear
from dbstar.spec.periods import Period, Shift, distance, moved, resolved
from dbstar.spec.question import Spec, transformed, walk
from dbstar.spec.schema import Schema
from dbstar.spec.terms import (
    Compare,
    Condition,
    During,
    Entity,
    Field,
    Grain,
    Is,
    Label,
    Measure,
    Quantity,
    Related,
    Share,
    measures_in,
    subject_of,
)


class ScopeEdit:
    def __init__(self, earlier: Spec, sentence: Sentence, schema: Schema, today: date) -> None:
        self._earlier = self._spec = earlier
        self._sentence, self._schema, self._today = sentence, schema, today
        self._adds = bool(sentence.all("adds"))

    def _set(self, **changes: Any) -> None:
        self._spec = replace(self._spec, **changes)

    def _facts(self, spec: Spec | None = None) -> list[str]:
        spec = spec or self._spec
        parts = [part for quantity in spec.quantities for part in measures_in(quantity)]
        tables = [
            [p.of.table] if isinstance(p, Measure) else self._schema.metrics[p.name].tables[:1] for p in parts
        ]
        return [table for each in tables for table in each] or [spec.listed or ""]

    def _regroup(self, groups: tuple[Label, ...]) -> None:
        """A ranking carries over to other things, but not to periods or to no groups at all."""
        spec = self._spec
        is_ranked = bool(groups) and not any(isinstance(group, Grain) for group in groups)
        order = tuple(key for key in spec.order if is_ranked and isinstance(key[0], Quantity))
        self._set(
            groups=groups, columns=None, measures=spec.measures or tuple(spec.quantities[:1]), order=order
        )
        self._set(
            limit=spec.limit if order else None,
            ties=spec.ties and bool(order),
            having=spec.having if groups else (),
        )
        self._set(within=tuple(group for group in spec.within if group in groups and groups[1:]))
        self._set(empty_groups=spec.empty_groups and bool(order))

    def _drop(self) -> None:
        drops = [cue.value for cue in self._sentence.all("drop")]
        # In "all orders, not just the late ones", the second part says which filter is meant.
        exact = [targets for targets in drops if any(isinstance(target, Is) for target in targets)]
        for targets in drops:
            if not (exact and all(isinstance(each, Entity) or each == "scope" for each in targets)):
                for target in targets:
                    self._drop_one(target)
        if drops and self._spec == self._earlier:
            raise Misfit("The last question had no such filter, period or grouping to drop.")

    def _drop_one(self, target: object) -> None:
        spec = self._spec
        if target == "period":
            self._set(
                period=None, as_of=None, filters=tuple(c for c in spec.filters if not isinstance(c, During))
            )
        elif target == "groups" or (target == "whole" and spec.groups):
            self._regroup(())
        elif target == "scope" and spec.filters[1:]:
            raise Unclear("The last question had several filters; say which to drop, or 'no filters'.")
        elif target in ("filters", "whole", "scope"):
            self._set(filters=())
        elif target == "analysis":
            self._set(comparison=None, window=None)
        elif target == "limit":
            self._set(limit=None, ties=False)
        elif isinstance(target, Is | Field | Entity):
            aim = target.field if isinstance(target, Is) else target

            def is_about(node: object) -> bool:
                fields = (each for each in walk(node) if isinstance(each, Field | Entity))
                return any(
                    f.table == aim.table and getattr(aim, "column", None) in (None, getattr(f, "column", ""))
                    for f in fields
                )

            if any(map(is_about, spec.filters)):
                self._set(filters=tuple(c for c in spec.filters if not is_about(c)))
            elif not isinstance(target, Is) and target in spec.groups:
                self._regroup(tuple(group for group in spec.groups if group != target))

    def _limit(self, condition: Condition) -> None:
        spec = self._spec
        if isinstance(condition, During):
            self._period(condition)
        elif isinstance(condition, Compare) and isinstance(condition.operand, Quantity):
            self._set(
                having=(*(test for test in spec.having if test.operand != condition.operand), condition)
            )
        elif (
            isinstance(condition, Compare)
            and isinstance(condition.operand, Field)
            and spec.groups
            and Measure("sum", condition.operand) in spec.quantities
        ):
            raise Unclear(
                f"'{condition.operand.column}' could be that of one row, or their total.",
                condition.operand,
                ("a sum of {}",),
            )
        else:
            subject = subject_of(condition)
            same = [
                c
                for c in self._earlier.filters
                if c in spec.filters and subject_of(c) == subject and not isinstance(c, Related)
            ]
            if any(
                isinstance(node, Field) and node == subject
                for c in spec.filters
                if isinstance(c, Related)
                for node in walk(c)
            ):
                self._set(
                    filters=transformed(
                        spec.filters,
                        lambda node: condition if isinstance(node, Is) and node.field == subject else node,
                    )
                )
                return
            parts = [m for m in spec.measures if isinstance(m, Share) and subject in map(subject_of, m.part)]
            if parts:
                self._set(
                    measures=tuple(
                        replace(m, part=(condition,)) if isinstance(m, Share) and m in parts else m
                        for m in spec.measures
                    )
                )
                return
            merged = self._merged(same[0], condition) if same else condition
            self._set(filters=(*(c for c in spec.filters if c not in same), *filter(None, [merged])))

    def _merged(self, old: Condition, new: Condition) -> Condition | None:
        if not (isinstance(old, Is) and isinstance(new, Is)):
            return new
        if old.negated == new.negated:
            return (
                replace(old, values=tuple(dict.fromkeys(old.values + new.values)))
                if self._adds or new.negated
                else new
            )
        rest = tuple(value for value in old.values if value not in new.values)
        if old.negated:
            return (replace(old, values=rest) if rest else None) if self._adds else new
        return replace(old, values=rest) if rest else new

    def _period(self, during: During) -> None:
        spec = self._spec
        filters = tuple(
            c for c in spec.filters if not isinstance(c, During) or during.field not in (None, c.field)
        )
        old = spec.period or next(
            (c for c in spec.filters if isinstance(c, During) and c not in filters), None
        )
        during = replace(
            during, field=during.field or (old.field if old else spec.grain.field if spec.grain else None)
        )
        if during.periods[1:]:
            self._set(period=None, filters=(*filters, during))
            return
        span = during.periods[0]
        if (
            span.start is None
            and spec.span
            and spec.span.start
            and "before" not in self._sentence.text.lower()
        ):
            raise Unclear("That could keep the last period's start or drop it; name both ends.")
        if spec.as_of and not spec.period and not spec.grain:
            self._set(as_of=span.end)
            return
        if spec.returning and spec.returning.again:
            raise Unclear("That could be the first period or the later one; ask it as a whole question.")
        base = spec.comparison and spec.comparison.against
        if spec.comparison and isinstance(base, Period) and base.start and spec.span and spec.span.start:
            # The two periods stay as far apart as they were.
            gap = distance(base.start, spec.span.start, self._today)
            against = None if gap == spec.span.length(self._today) else span.moved(gap.back)
            self._set(comparison=replace(spec.comparison, against=against))
        self._set(period=during, filters=filters)

    def _move_period(self) -> None:
        for cue in self._sentence.all("shift", "unyeared"):
            spec, today = self._spec, self._today
            span = spec.span or (spec.as_of and Period(moved(spec.as_of, Shift(0, -1)), spec.as_of))
            if not span or not span.start:
                raise Unclear("The last question had no period to count from; name one.")
            if cue.kind == "unyeared":
                fixed = Period(resolved(span.start, today), None)
                new = part_of_year(cue.value.at, cue.value.months, span) or part_of_year(
                    cue.value.at, cue.value.months, fixed
                )
            else:
                count, unit, *same = cue.value
                length = span.length(today)
                shift = Shift.of(count, unit) if unit else length and length.back
                if not shift or (
                    spec.span
                    and not same
                    and unit != "year"
                    and length != Shift.of(1, unit or "day")
                    and unit
                ):
                    raise Unclear("That isn't a period of the same length as the last; name it.")
                new = span.moved(shift)
            if new:
                self._period(During((new,)))
