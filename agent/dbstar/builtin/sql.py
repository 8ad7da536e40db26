"""A request as one SELECT. Each table's figures are aggregated apart, so none is multiplied by a join."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dbstar.builtin.meaning import (
    Condition,
    During,
    Either,
    Entity,
    Field,
    Grain,
    Item,
    Label,
    Measure,
    Quantity,
    Ratio,
    Request,
    Share,
    is_additive,
    subject_of,
)
from dbstar.builtin.refusal import Misfit, Unclear
from dbstar.builtin.rows import Rows, identifier, indented
from dbstar.builtin.schema import Schema
from dbstar.builtin.wording import Namer, overall_name
from dbstar_profiling.catalog import Dialect

Column = Field | Grain
Figure = tuple[Measure, tuple[Condition, ...]]
"""A measure, with the further conditions of a share."""


@dataclass
class Statement:
    sql: str
    percentages: list[str]
    notes: list[str]


def write_sql(request: Request, schema: Schema) -> Statement:
    if request.root:
        return Statement(_list_sql(request, request.root, schema), [], [])
    return _Totals(request, schema).statement()


def columns_of(label: Label, schema: Schema, in_full: bool = False) -> list[Column]:
    """What to show for a label. Things that can share a name are shown with their key."""
    if not isinstance(label, Entity):
        return [label]
    names, key = schema.label(label), schema.key(label)
    if not names and (in_full or not key):
        fields = [f for f in schema.fields(label.table) if schema.column(f).kind != "other"]
        return [Field(field.table, field.column, label.via) for field in fields]
    return [*names] if any(map(schema.is_unique, names)) else list(dict.fromkeys([*names, *key]))


def closing(request: Request, keys: Sequence[tuple[str, str, bool]], tie_breaks: Sequence[str]) -> str:
    """QUALIFY, ORDER BY and LIMIT. `keys` are an expression, its name in ORDER BY, and whether it descends."""
    ways = [" DESC NULLS LAST" if descending else " NULLS LAST" for _, _, descending in keys]
    names = [name for _, name, _ in keys]
    order = [name + way for name, way in zip(names, ways, strict=True)]
    order += [name for name in dict.fromkeys(tie_breaks) if name not in names]
    sql = f"\nQUALIFY RANK() OVER (ORDER BY {keys[0][0]}{ways[0]}) = 1" if request.keeps_ties else ""
    sql += f"\nORDER BY {', '.join(order)}" if order else ""
    return sql + (f"\nLIMIT {request.limit}" if request.limit and not request.keeps_ties else "")


def select_list(columns: Sequence[tuple[str, str]], dialect: Dialect, distinct: bool = False) -> str:
    named = [(sql, identifier(name, dialect)) for sql, name in columns]
    items = [sql if sql == name or sql.endswith(f".{name}") else f"{sql} AS {name}" for sql, name in named]
    return f"SELECT{' DISTINCT' * distinct}\n  " + ",\n  ".join(items)


def _list_sql(request: Request, root: str, schema: Schema) -> str:
    rows, namer, dialect = Rows(schema, root), Namer(schema), schema.catalog.dialect
    labels = [item for item in request.shown if isinstance(item, Label)]
    in_full = len(labels) == 1
    fields = [c for label in labels for c in columns_of(label, schema, in_full) if isinstance(c, Field)]
    shown = {field: rows.merged(field) if request.distinct else rows.stored(field) for field in fields}
    keys = []
    for key, descending in request.order:
        for field in columns_of(key, schema) if isinstance(key, Label) else ():
            assert isinstance(field, Field)
            sql = rows.typed(field)
            if field in shown:
                shown[field] = sql if sql != rows.stored(field) else shown[field]
            keys.append((sql, identifier(namer.alias(field), dialect) if field in shown else sql, descending))
    columns = [(sql, namer.alias(field)) for field, sql in shown.items()]
    tie_breaks = [identifier(name, dialect) for _, name in columns]
    source = rows.source(request.conditions, [f"{keys[0][0]} IS NOT NULL"] if request.keeps_ties else [])
    return f"{select_list(columns, dialect, request.distinct)}\n{source}{closing(request, keys, tie_breaks)}"


class _Totals:
    def __init__(self, request: Request, schema: Schema) -> None:
        self.request, self.schema = request, schema
        self.dialect = schema.catalog.dialect
        self.namer = Namer(schema)
        self.groups = list(dict.fromkeys(c for group in request.groups for c in self._identity(group)))
        self.targets = [group for group in request.groups if not isinstance(group, Grain)]
        self.notes: list[str] = []
        self.by_table: dict[str, list[Figure]] = {}
        for figure in dict.fromkeys(f for quantity in request.quantities for f in _figures(quantity)):
            self.by_table.setdefault(figure[0].of.table, []).append(figure)

    def _identity(self, group: Label) -> list[Column]:
        key = self.schema.key(group) if isinstance(group, Entity) else []
        return [*key, *(columns_of(group, self.schema) if group in self.request.shown or not key else [])]

    def _rows(self, table: str) -> Rows:
        target = self.by_table[table][0][0].of
        root = self.schema.bridge([target, *self.targets], self.request.mentioned)
        return Rows(self.schema, root, dated=table if self.schema.is_dated(table) else root)

    def _grouped_by(self, rows: Rows, column: Column) -> str:
        if isinstance(column, Grain):
            return rows.period(column)
        return rows.merged(column)

    def statement(self) -> Statement:
        request, prefix = self.request, ""
        if len(self.by_table) == 1 and not self._needs_empty_groups():
            rows = self._rows(next(iter(self.by_table)))
            groups = {column: self._grouped_by(rows, column) for column in self.groups}
            figures = {f: rows.aggregate(*f) for figures in self.by_table.values() for f in figures}
            source = rows.source(request.conditions, self._known(rows))
        else:
            prefix, source = f"WITH figures AS {indented(self._figures_by_table())}\n", "FROM figures"
            groups = {column: f"figures.{self._name(column)}" for column in self.groups}
            figures = {}
            for figure in (f for each in self.by_table.values() for f in each):
                sql = f"MAX(figures.{self._name(figure)})"
                is_zero = figure[0].function != "sum" or request.keeps_empty_groups
                figures[figure] = f"COALESCE({sql}, 0)" if is_additive(figure[0]) and is_zero else sql

        def value(item: Item) -> str:
            return groups[item] if isinstance(item, Column) else _quantity_sql(item, figures.__getitem__)

        shown = self._shown()
        body = f"{select_list([(value(item), self.namer.alias(item)) for item in shown], self.dialect)}\n{source}"
        body += f"\nGROUP BY {', '.join(groups.values())}" if groups else ""
        tests = [f"{value(test.operand)} {test.operator} {test.number:f}" for test in request.tests]
        if request.keeps_ties:
            key = request.order[0][0]
            tests += (
                []
                if isinstance(key, Measure) and key.function in ("count", "distinct")
                else [f"{value(key)} IS NOT NULL"]
            )
        body += f"\nHAVING {' AND '.join(tests)}" if tests else ""
        if request.overall:
            return Statement(prefix + self._overall(body), [], self.notes)
        order = request.order or self._usual_order()
        keys = [
            (value(key), self._name(key) if key in shown else value(key), descending)
            for item, descending in order
            for key in (columns_of(item, self.schema) if isinstance(item, Label) else [item])
        ]
        labels = [self._name(item) for item in shown if isinstance(item, Column)]
        hidden = [sql for column, sql in groups.items() if column not in shown and request.limit]
        shares = [self.namer.alias(item) for item in shown if isinstance(item, Share)]
        return Statement(prefix + body + closing(request, keys, [*labels, *hidden]), shares, self.notes)

    def _name(self, item: Item | Figure) -> str:
        if isinstance(item, tuple):
            item = Measure(item[0].function, item[0].of, item[0].only + item[1])
        return identifier(self.namer.alias(item), self.dialect)

    def _shown(self) -> list[Column | Quantity]:
        shown = [
            column
            for item in self.request.shown
            for column in (columns_of(item, self.schema) if isinstance(item, Label) else [item])
        ]
        return list(dict.fromkeys(shown))

    def _usual_order(self) -> list[tuple[Item, bool]]:
        """Periods and numbers run upwards; other groups come largest first."""
        runs = [
            g
            for g in self.groups
            if isinstance(g, Grain) or self.schema.is_quantity(g) or self.schema.is_time(g)
        ]
        if runs or not self.groups:
            return [(group, False) for group in runs]
        return [(item, True) for item in self.request.shown if isinstance(item, Quantity)][:1]

    def _known(self, rows: Rows) -> list[str]:
        """Rows that belong to nothing make a group of their own, but it is no contender in a ranking."""
        request = self.request
        if not (request.limit or request.tests or request.overall or request.keeps_empty_groups):
            return []
        first = [self._identity(group)[0] for group in request.groups]
        columns = [c if isinstance(c, Field) else c.field for c in first]
        nullable = [column for column in columns if column and self._can_be_null(rows.table, column)]
        notes = [
            f"Rows with no {column.table}.{column.column} belong to no group and are left out."
            for column in nullable
        ]
        self.notes = list(dict.fromkeys([*self.notes, *notes]))
        return [f"{rows.stored(column)} IS NOT NULL" for column in nullable]

    def _can_be_null(self, table: str, field: Field) -> bool:
        references = [Field(link.table, link.columns[0]) for link in self.schema.path(table, field)]
        return any(self.schema.column(column).null_count != 0 for column in (field, *references))

    def _needs_empty_groups(self) -> bool:
        own = all(isinstance(g, Field) and g.table in self.by_table for g in self.request.groups)
        return self.request.keeps_empty_groups and not (own and not self.request.conditions)

    def _figures_by_table(self) -> str:
        """One aggregate for each table, stacked; unlike a join, this also lines up groups that are NULL."""
        everything = [figure for figures in self.by_table.values() for figure in figures]
        branches = []
        sources = [(self._rows(table), own, self.request.conditions) for table, own in self.by_table.items()]
        if self._needs_empty_groups():
            sources.append(self._every_group())
        for rows, own, conditions in sources:
            for subject in filter(None, map(subject_of, conditions)):
                if not self.schema.determines(rows.table, subject):
                    raise Unclear(f"The condition on {subject.table} applies to only some of the figures.")
            groups = [(self._grouped_by(rows, column), self.namer.alias(column)) for column in self.groups]
            figures = [
                (
                    rows.aggregate(*f) if f in own else "NULL",
                    self.namer.alias(Measure(f[0].function, f[0].of, f[0].only + f[1])),
                )
                for f in everything
            ]
            sql = f"{select_list([*groups, *figures], self.dialect)}\n{rows.source(conditions, self._known(rows))}"
            branches.append(sql + (f"\nGROUP BY {', '.join(sql for sql, _ in groups)}" if groups else ""))
        return "\nUNION ALL\n".join(branches)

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
        name = overall_name(self.request, self.namer)
        return f"{select_list([(sql, name)], self.dialect)}\nFROM {indented(grouped)} AS grouped"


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
