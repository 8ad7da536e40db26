"""A request for figures as one SELECT. Each table is aggregated apart, so that no join multiplies it."""

from __future__ import annotations

from collections.abc import Callable

from dbstar.grammar.meaning import (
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
    Quantity,
    Ratio,
    Request,
    Share,
    is_additive,
    is_percentage,
    subject_of,
)
from dbstar.grammar.periods import bound_sql
from dbstar.grammar.refusal import Misfit, Unclear
from dbstar.grammar.rows import Rows, indented
from dbstar.grammar.schema import Schema
from dbstar.grammar.sql import Column, closing, columns_of, select_list
from dbstar.grammar.wording import Namer, overall_name
from dbstar.sql.render import spelt

Figure = tuple[Measure, tuple[Condition, ...]]
"""A measure, with the further conditions of a share."""


class Totals:
    def __init__(self, request: Request, schema: Schema) -> None:
        self.request, self.schema = request, schema
        self.dialect = schema.catalog.dialect
        self.namer = Namer(schema)
        self.groups = list(dict.fromkeys(c for group in request.groups for c in self._identity(group)))
        self.targets = [group for group in request.groups if not isinstance(group, Grain)]
        self.notes: list[str] = []
        self.figures = list(dict.fromkeys(f for quantity in request.quantities for f in _figures(quantity)))
        self.by_table: dict[str, list[Figure]] = {}
        for figure in self.figures:
            self.by_table.setdefault(figure[0].of.table, []).append(figure)

    @property
    def percentages(self) -> list[str]:
        return [self.namer.alias(item) for item in self.request.shown if is_percentage(item)]

    def sql(self) -> str:
        request, prefix = self.request, ""
        shown = list(dict.fromkeys(column for item in request.shown for column in self._columns(item)))
        names = {item: spelt(self.namer.alias(item), self.dialect) for item in shown}
        if len(self.by_table) == 1 and not self._needs_empty_groups():
            rows = self._rows(next(iter(self.by_table)))
            groups = {column: self._grouped_by(rows, column) for column in self.groups}
            figures = {figure: rows.aggregate(*figure) for figure in self.figures}
            source = rows.source([*self._known(rows), *request.conditions])
        else:
            prefix, source = f"WITH figures AS {indented(self._stacked())}\n", "FROM figures"
            groups = {column: f"figures.{self._name(column)}" for column in self.groups}
            figures = {figure: self._unstacked(figure) for figure in self.figures}

        def value(item: Item) -> str:
            return groups[item] if isinstance(item, Column) else _quantity_sql(item, figures.__getitem__)

        body = select_list([(value(item), self.namer.alias(item)) for item in shown], self.dialect)
        body += f"\n{source}" + (f"\nGROUP BY {', '.join(groups.values())}" if groups else "")
        tests = [f"{value(test.operand)} {test.operator} {test.number:f}" for test in request.tests]
        if request.keeps_ties and not is_additive(request.order[0][0]):
            tests.append(f"{value(request.order[0][0])} IS NOT NULL")
        body += f"\nHAVING {' AND '.join(tests)}" if tests else ""
        if request.overall:
            return prefix + self._overall(body)
        keys = [
            (value(key), names.get(key) or value(key), descending)
            for item, descending in request.order or self._usual_order()
            for key in self._columns(item)
        ]
        tie_breaks = [name for item, name in names.items() if isinstance(item, Column)]
        tie_breaks += [sql for column, sql in groups.items() if column not in names and request.limit]
        return prefix + body + closing(request, keys, tie_breaks)

    def _columns(self, item: Item) -> list[Item]:
        return [*columns_of(item, self.schema)] if isinstance(item, Label) else [item]

    def _identity(self, group: Label) -> list[Column]:
        """Things are grouped by their key, since two may share a name."""
        key = self.schema.key(group) if isinstance(group, Entity) else []
        is_named = group in self.request.shown or any(group == item for item, _ in self.request.order)
        return [*key, *(columns_of(group, self.schema) if is_named or not key else [])]

    def _rows(self, table: str) -> Rows:
        root = self.schema.bridge([self.by_table[table][0][0].of, *self.targets], self.request.mentioned)
        return Rows(self.schema, root, dated=table if self.schema.is_dated(table) else root)

    def _grouped_by(self, rows: Rows, column: Column) -> str:
        return rows.period(column) if isinstance(column, Grain) else rows.merged(column)

    def _name(self, item: Item) -> str:
        return spelt(self.namer.alias(item), self.dialect)

    def _usual_order(self) -> list[tuple[Item, bool]]:
        """Periods and numbers run upwards; other groups come largest first."""
        schema = self.schema
        runs = [g for g in self.groups if isinstance(g, Grain) or schema.is_quantity(g) or schema.is_time(g)]
        if runs or not self.groups:
            return [(group, False) for group in runs]
        return [(item, True) for item in self.request.quantities[:1]]

    def _known(self, rows: Rows) -> list[Condition]:
        """Rows that belong to nothing make a group of their own, but it is no contender in a ranking."""
        request = self.request
        if not (request.limit or request.tests or request.overall or request.keeps_empty_groups):
            return []
        first = [self._identity(group)[0] for group in request.groups]
        fields = [c if isinstance(c, Field) else c.field or rows.time() for c in first]
        nullable = [field for field in fields if self.schema.can_be_null(rows.table, field)]
        for field in nullable:
            note = f"Any rows with no {field.table}.{field.column} belong to no group and are left out."
            self.notes += [note] if note not in self.notes else []
        return [Missing(field, negated=True) for field in nullable]

    def _needs_empty_groups(self) -> bool:
        own = all(isinstance(g, Field) and g.table in self.by_table for g in self.request.groups)
        return self.request.keeps_empty_groups and not (own and not self.request.conditions)

    def _stacked(self) -> str:
        """One aggregate for each table, stacked; unlike a join, this also lines up groups that are NULL."""
        sources = [(self._rows(table), own, self.request.conditions) for table, own in self.by_table.items()]
        sources += [self._every_group()] if self._needs_empty_groups() else []
        branches = []
        for rows, own, conditions in sources:
            for subject in map(subject_of, conditions):
                if subject and not self.schema.determines(rows.table, subject):
                    raise Unclear(f"The condition on {subject.table} applies to only some of the figures.")
            groups = {self.namer.alias(column): self._grouped_by(rows, column) for column in self.groups}
            figures = {
                self.namer.alias(_whole(f)): rows.aggregate(*f) if f in own else "NULL" for f in self.figures
            }
            sql = select_list([(sql, name) for name, sql in (groups | figures).items()], self.dialect)
            sql += "\n" + rows.source([*self._known(rows), *conditions])
            branches.append(sql + (f"\nGROUP BY {', '.join(groups.values())}" if groups else ""))
        return "\nUNION ALL\n".join(branches)

    def _unstacked(self, figure: Figure) -> str:
        measure, sql = figure[0], f"MAX(figures.{self._name(_whole(figure))})"
        is_zero = is_additive(measure) and (measure.function != "sum" or self.request.keeps_empty_groups)
        return f"COALESCE({sql}, 0)" if is_zero else sql

    def _every_group(self) -> tuple[Rows, list[Figure], list[Condition]]:
        """A source for the groups that have no rows to count, under the conditions that are about them."""
        if len(self.targets) < len(self.request.groups):
            raise Unclear("Periods with no rows at all can't be listed without a model.")
        table = self.schema.bridge(self.targets)
        if any(target.via for target in self.targets):
            raise Unclear(
                "Groups with no rows at all can't be listed through that reference without a model."
            )

        def is_about_groups(condition: Condition) -> bool:
            if isinstance(condition, Either):
                return all(map(is_about_groups, condition.options))
            subject = subject_of(condition)
            if subject is None or (table in self.by_table and not isinstance(condition, During)):
                return subject in self.groups
            return table not in self.by_table and self.schema.determines(table, subject)

        return Rows(self.schema, table), [], list(filter(is_about_groups, self.request.conditions))

    def _overall(self, grouped: str) -> str:
        function, quantity = self.request.overall, self.request.quantities[0]
        assert function
        sql = "COUNT(*)" if function == "count" else f"{function.upper()}({self._name(quantity)})"
        grain = self.request.groups[0]
        if isinstance(grain, Grain) and is_additive(quantity) and function != "max":
            if function == "avg" and (periods := self._period_count(grain)):
                sql = f"SUM({self._name(quantity)}) / NULLIF({periods}, 0)"
                self.request.keeps_empty_groups = True
            else:
                self.notes.append(f"Any {grain.unit} with no rows is left out, not counted as 0.")
        name = overall_name(self.request, self.namer)
        return f"{select_list([(sql, name)], self.dialect)}\nFROM {indented(grouped)} AS grouped"

    def _period_count(self, grain: Grain) -> str | None:
        """How many periods the question and the data both cover, with rows or without."""
        rows = self._rows(next(iter(self.by_table)))
        field = grain.field or rows.time()
        limits = [c for c in self.request.conditions if isinstance(c, During)]
        periods = [period for limit in limits for period in limit.periods]
        if len(periods) > 1 or any((limit.field or rows.time()) != field for limit in limits):
            return None
        if self.schema.is_year(field) or self.schema.column(field).sentinels:
            return None
        dated = Rows(self.schema, field.table)
        time = f"CAST({dated.typed(Field(field.table, field.column))} AS DATE)"
        first, last = f"MIN({time})", f"MAX({time})"
        for period in periods:
            first = f"GREATEST({first}, {bound_sql(period.start)})" if period.start else first
            last = f"LEAST({last}, {bound_sql(period.end)} - INTERVAL '1 DAY')" if period.end else last
        # The engines disagree on where a week's boundary lies, so weeks are counted in days.
        unit, per = ("day", " / 7") if grain.unit == "week" else (grain.unit, "")
        ends = ", ".join(f"DATE_TRUNC('{grain.unit}', {end})" for end in (first, last))
        return indented(f"SELECT DATEDIFF('{unit}', {ends}){per} + 1\n{dated.source(())}")


def _whole(figure: Figure) -> Measure:
    measure, conditions = figure
    return Measure(measure.function, measure.of, measure.only + conditions)


def _figures(quantity: Quantity) -> list[Figure]:
    match quantity:
        case Share(whole, part):
            return [(whole, part), (whole, ())]
        case Ratio(Measure() as numerator, Measure() as denominator):
            return [(numerator, ()), (denominator, ())]
        case Measure():
            return [(quantity, ())]
    raise Misfit("A defined metric can't be mixed with other figures without a model.")


def _quantity_sql(item: Item, sql_of: Callable[[Figure], str]) -> str:
    assert isinstance(item, Quantity)
    top, *bottom = map(sql_of, _figures(item))
    if isinstance(item, Share) and not item.part:
        return f"{top} / NULLIF(SUM({top}) OVER (), 0)"
    if isinstance(item, Share) and item.whole.function == "sum":
        top = f"COALESCE({top}, 0)"
    return f"{top} / NULLIF({bottom[0]}, 0)" if bottom else top
