"""Measures of tables as one SELECT. Each table is aggregated apart, so that no join multiplies it."""

from __future__ import annotations

from collections.abc import Callable

from dbstar.spec.compiler.levels import Level, level_of
from dbstar.spec.compiler.rows import Rows
from dbstar.spec.compiler.steps import Column, Steps, columns_of, indented
from dbstar.spec.errors import Misfit, Unclear
from dbstar.spec.naming import field_words
from dbstar.spec.question import Spec
from dbstar.spec.terms import (
    Combined,
    Condition,
    During,
    Either,
    Entity,
    Field,
    Grain,
    Item,
    Label,
    Measure,
    Missing,
    Ratio,
    Share,
    is_additive,
    measures_in,
    subject_of,
)

Source = tuple[Rows, list[Measure], list[Condition], list[str]]
"""Rows, what is measured of them, and the conditions and tests that they must meet."""


class Totals:
    def __init__(self, spec: Spec, steps: Steps) -> None:
        self.spec, self.steps, self.schema = spec, steps, steps.schema
        self.groups = list(dict.fromkeys(c for group in spec.groups for c in self._identity(group)))
        self.targets = [group for group in spec.groups if not isinstance(group, Grain)]
        self.figures = list(dict.fromkeys(f for quantity in spec.quantities for f in _figures(quantity)))
        self.parts: dict[tuple[str, bool], list[Measure]] = {}
        """Figures that come from the same rows."""
        for figure in self.figures:
            self.parts.setdefault((figure.of.table, self._is_read_at_a_date(figure)), []).append(figure)
        for quantity in spec.quantities:
            kinds = {self._is_read_at_a_date(figure) for figure in _figures(quantity)}
            if len(kinds) > 1 and not (spec.grain and spec.grain.unit == "day"):
                raise Unclear(
                    "One part of that is added up over dates and the other read on one; ask by day."
                )
        self.tables = {table for table, _ in self.parts}

    def _is_read_at_a_date(self, figure: Measure) -> bool:
        return self.schema.is_level(figure) or bool(self.spec.as_of and self.schema.may_be_level(figure))

    def time(self) -> Field:
        return self._rows(self.figures[0], Level()).time()

    def sql(self, is_last: bool = True) -> str:
        spec, steps, prefix = self.spec, self.steps, ""
        labels = steps.columns(spec.labels)
        names = [(item, steps.namer.alias(item)) for item in dict.fromkeys([*labels, *spec.measures])]
        if len(self.parts) == 1 and not self._needs_empty_groups():
            rows, _, conditions, tests = self._source(self.figures)
            groups = {column: self._grouped_by(rows, column) for column in self.groups}
            figures = {figure: rows.aggregate(figure) for figure in self.figures}
            source = rows.source([*self._known(rows), *conditions], tests)
        else:
            prefix, source = f"WITH figures AS {indented(self._stacked())}\n", "FROM figures"
            groups = {column: f"figures.{steps.name(column)}" for column in self.groups}
            figures = {figure: self._unstacked(figure) for figure in self.figures}

        def value(item: Item) -> str:
            if isinstance(item, Column) and item not in groups:
                raise Misfit("Only what is grouped by can be shown or sorted by.")
            if isinstance(item, Share) and not item.part:
                self._check_parts_add_up(item)
                return share_sql(value(item.whole), list(map(value, steps.columns(spec.within))))
            return groups[item] if isinstance(item, Column) else quantity_sql(item, figures.__getitem__)

        columns = [(value(item), name) for item, name in names]
        sql = f"{prefix}{steps.select(columns)}\n{source}"
        sql += f"\nGROUP BY {', '.join(groups.values())}" if groups else ""
        tests = [f"{value(test.operand)} {test.operator} {test.number:f}" for test in spec.having]
        if spec.limit and (spec.ties or spec.within) and not is_additive(key := spec.order[0][0]):
            tests += [] if isinstance(key, Label) else [f"{value(key)} IS NOT NULL"]
        sql += f"\nHAVING {' AND '.join(tests)}" if tests else ""
        return sql + steps.closing(spec, value, columns) if is_last else sql

    def _check_parts_add_up(self, share: Share) -> None:
        whole = share.whole
        assert isinstance(whole, Measure)
        if not self.spec.groups:
            raise Misfit("A share needs a condition, or groups to share it among.")
        if whole.function == "distinct" or self._rows(whole, Level()).table != whole.of.table:
            raise Unclear(
                "One of those can be in several groups, so their shares wouldn't add up to the whole."
            )

    def _identity(self, group: Label) -> list[Column]:
        """Things are grouped by their key, since two may share a name."""
        key = self.schema.key(group) if isinstance(group, Entity) else []
        is_named = group in (*self.spec.labels, *self.spec.within, *(item for item, _ in self.spec.order))
        return [*key, *(columns_of(group, self.schema) if is_named or self.spec.limit or not key else [])]

    def _rows(self, figure: Measure, level: Level) -> Rows:
        table, root = figure.of.table, self.schema.bridge([figure.of, *self.targets], self.spec.through)
        return Rows(self.steps, root, dated=table if self.schema.is_dated(table) else root, as_of=level.as_of)

    def _source(self, figures: list[Measure]) -> Source:
        level = level_of(self.spec, figures[0], self.steps)
        rows = self._rows(figures[0], level)
        return rows, figures, level.conditions, level.tests(rows)

    def _grouped_by(self, rows: Rows, column: Column) -> str:
        return rows.period(column) if isinstance(column, Grain) else rows.merged(column)

    def _known(self, rows: Rows) -> list[Condition]:
        """Rows that belong to nothing make a group of their own, but it is no contender in a ranking."""
        spec = self.spec
        if not (spec.limit or spec.having or spec.overall or spec.empty_groups):
            return []
        groups = spec.groups[-1:] if spec.overall else [g for g in spec.groups if g not in spec.within]
        first = [self._identity(group)[0] for group in groups]
        fields = [c if isinstance(c, Field) else c.field or rows.time() for c in first]
        nullable = [field for field in fields if self.schema.can_be_null(rows.table, field)]
        for words in (" ".join(field_words(field, self.schema)) for field in nullable):
            self.steps.notes.append(f"Any rows with no {words} belong to no group and are left out.")
        return [Missing(field, negated=True) for field in nullable]

    def _needs_empty_groups(self) -> bool:
        own = all(isinstance(group, Field) and group.table in self.tables for group in self.spec.groups)
        return self.spec.empty_groups and not (own and not self.spec.conditions)

    def _stacked(self) -> str:
        """One aggregate for each table, stacked; unlike a join, this also lines up groups that are NULL."""
        sources = list(map(self._source, self.parts.values()))
        sources += [self._every_group()] if self._needs_empty_groups() else []
        branches, alias = [], self.steps.namer.alias
        for rows, own, conditions, tests in sources:
            for subject in map(subject_of, conditions):
                if subject and not self.schema.determines(rows.table, subject):
                    raise Unclear(f"The condition on {subject.table} applies to only some of the figures.")
            groups = [(self._grouped_by(rows, column), alias(column)) for column in self.groups]
            figures = [(rows.aggregate(f) if f in own else "NULL", alias(f)) for f in self.figures]
            sql = (
                self.steps.select([*groups, *figures])
                + "\n"
                + rows.source([*self._known(rows), *conditions], tests)
            )
            branches.append(sql + (f"\nGROUP BY {', '.join(group for group, _ in groups)}" if groups else ""))
        return "\nUNION ALL\n".join(branches)

    def _unstacked(self, figure: Measure) -> str:
        sql = f"MAX(figures.{self.steps.name(figure)})"
        is_zero = is_additive(figure) and (figure.function != "sum" or self.spec.empty_groups)
        return f"COALESCE({sql}, 0)" if is_zero else sql

    def _every_group(self) -> Source:
        """A source for the groups that have no rows to count, under the conditions that are about them."""
        if len(self.targets) < len(self.spec.groups) or not self.targets:
            raise Unclear("Periods with no rows at all can't be listed.")
        table = self.schema.bridge(self.targets)
        if any(target.via for target in self.targets):
            raise Unclear("Groups with no rows at all can't be listed through that reference.")

        def is_about_groups(condition: Condition) -> bool:
            if isinstance(condition, Either):
                return all(map(is_about_groups, condition.options))
            subject = subject_of(condition)
            if subject is None or (table in self.tables and not isinstance(condition, During)):
                return subject in self.groups
            return table not in self.tables and self.schema.determines(table, subject)

        rows = Rows(self.steps, table, as_of=self.spec.as_of)
        return rows, [], list(filter(is_about_groups, self.spec.conditions)), []


def _figures(item: Item) -> list[Measure]:
    if isinstance(item, Share) and item.part and isinstance(whole := item.whole, Measure):
        return [Measure(whole.function, whole.of, whole.only + item.part, whole.formula), whole]
    return [measure for measure in measures_in(item) if isinstance(measure, Measure)]


def share_sql(figure: str, within: list[str]) -> str:
    over = f"PARTITION BY {', '.join(within)}" if within else ""
    return f"{figure} / NULLIF(SUM({figure}) OVER ({over}), 0)"


def quantity_sql(item: Item, sql_of: Callable[..., str]) -> str:
    """`sql_of` gives the expression for a measure or a metric."""
    match item:
        case Share(whole):
            top, bottom = map(sql_of, _figures(item))
            is_sum = isinstance(whole, Measure) and whole.function == "sum"
            return f"{f'COALESCE({top}, 0)' if is_sum else top} / NULLIF({bottom}, 0)"
        case Ratio(numerator, denominator):
            return f"{quantity_sql(numerator, sql_of)} / NULLIF({quantity_sql(denominator, sql_of)}, 0)"
        case Combined(operator, left, right):
            # A total of no rows is NULL, which would make the whole figure so.
            sides = ((side, quantity_sql(side, sql_of)) for side in (left, right))
            return (
                "("
                + f" {operator} ".join(
                    f"COALESCE({sql}, 0)" if is_additive(side) else sql for side, sql in sides
                )
                + ")"
            )
    return sql_of(item)
