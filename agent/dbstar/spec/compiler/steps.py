"""The plan while it is being written, and the parts of a SELECT that every step shares."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date

from dbstar.answer import Language, PlannedStep
from dbstar.spec.errors import Misfit
from dbstar.spec.naming import Namer
from dbstar.spec.question import Spec, walk
from dbstar.spec.schema import Schema
from dbstar.spec.terms import Entity, Field, Governed, Grain, Item, Label, Share, is_percentage
from dbstar.sql.render import spelt

Column = Field | Grain
Named = tuple[str, str]
"""An expression and its name in the result."""


def indented(sql: str) -> str:
    return "(\n  " + sql.replace("\n", "\n  ") + "\n)"


def columns_of(label: Label, schema: Schema, in_full: bool = False) -> list[Column]:
    """What to show for a label. Things that can share a name are shown with their key."""
    if not isinstance(label, Entity):
        return [label]
    names, key = schema.label(label), schema.key(label)
    if not names and (in_full or not key):
        fields = [f for f in schema.fields(label.table) if schema.column(f).kind != "other"]
        return [Field(field.table, field.column, label.via) for field in fields]
    return [*names] if any(map(schema.is_unique, names)) else list(dict.fromkeys([*names, *key]))


class Steps:
    def __init__(self, spec: Spec, schema: Schema, today: date) -> None:
        self.named = {(node.table, node.column) for node in walk(spec) if isinstance(node, Field)}
        """The columns that the question itself reads."""
        self.schema, self.today = schema, today
        self.namer = Namer(schema)
        self.planned: list[PlannedStep] = []
        self.percentages: list[str] = []
        self.notes: list[str] = []
        self.sayings: list[str] = []
        """What the compiler decided, for the reading."""

    def add(self, description: str, code: str, language: Language = "sql") -> str:
        self.planned.append(PlannedStep(description, code, language))
        return f"step_{len(self.planned)}"

    def say(self, sentence: str) -> None:
        self.sayings += [sentence] if sentence not in self.sayings else []

    def spelt(self, name: str) -> str:
        return spelt(name, self.schema.catalog.dialect)

    def name(self, item: Item) -> str:
        return self.spelt(self.namer.alias(item))

    def columns(self, labels: Iterable[Label]) -> list[Column]:
        return list(dict.fromkeys(column for label in labels for column in columns_of(label, self.schema)))

    def is_percentage(self, item: object) -> bool:
        return is_percentage(item) or (
            isinstance(item, Governed) and self.schema.metrics[item.name].is_percentage
        )

    def select(self, columns: Sequence[Named], distinct: bool = False) -> str:
        named = [(sql, self.spelt(name)) for sql, name in columns]
        items = [
            sql if sql == name or sql.endswith(f".{name}") else f"{sql} AS {name}" for sql, name in named
        ]
        return f"SELECT{' DISTINCT' * distinct}\n  " + ",\n  ".join(items)

    def closing(self, spec: Spec, value: Callable[[Item], str], columns: Sequence[Named]) -> str:
        """Order and limit. `value` gives the expression for a column or a measure."""
        names = {sql: self.spelt(name) for sql, name in reversed(columns)}
        keys = [
            (key, " DESC NULLS LAST" if descending else " NULLS LAST")
            for item, descending in spec.order or self._usual_order(spec)
            for key in self._parts(item)
        ]
        parts = [value(column) for column in self.columns(spec.within)]
        order = {names.get(sql, sql): "" for sql in parts}
        for key, way in keys:
            order.setdefault(names.get(value(key), value(key)), way)
        ties = [*(sql for sql, _ in columns)] if spec.listed else map(value, self.columns(spec.labels))
        for sql in (*ties, *map(value, self.columns(spec.groups if spec.limit else ()))):
            order.setdefault(names.get(sql, sql), "")
        sql = f"\nORDER BY {', '.join(name + way for name, way in order.items())}" if order else ""
        if not spec.limit or not (spec.ties or parts):
            return sql + (f"\nLIMIT {spec.limit}" if spec.limit else "")
        first, way = keys[0]
        # A window can't be ordered by another, and a share ranks as its measure does.
        ranked = value(first.whole if isinstance(first, Share) and not first.part else first)
        over = f"PARTITION BY {', '.join(parts)} " * bool(parts) + f"ORDER BY {ranked}{way}"
        return f"\nQUALIFY RANK() OVER ({over}) {'=' if spec.limit == 1 else '<='} {spec.limit}{sql}"

    def _parts(self, item: Item) -> Sequence[Item]:
        if isinstance(item, Label):
            return self.columns([item])
        return [item]

    def _usual_order(self, spec: Spec) -> list[tuple[Item, bool]]:
        """Periods and numbers run upwards; other groups come largest first."""
        schema, columns = self.schema, self.columns(spec.groups)
        runs = [c for c in columns if isinstance(c, Grain) or schema.is_quantity(c) or schema.is_time(c)]
        if runs or not columns:
            return [(column, False) for column in runs]
        return [(item, True) for item in spec.quantities[:1]]

    def finish(
        self,
        spec: Spec,
        description: str,
        source: str,
        figures: Sequence[Named],
        value: Callable[[Item], str] | None = None,
        where: Iterable[str] = (),
        unnamed: Mapping[Item, str] | None = None,
    ) -> str:
        """A last step, over one that has a column for each item, or for which `unnamed` gives the SQL."""

        def sql_of(item: Item) -> str:
            if isinstance(item, Column) and item not in self.columns(spec.groups):
                raise Misfit("Only what is grouped by can be shown or sorted by.")
            if value and not isinstance(item, Column):
                return value(item)
            return (unnamed or {}).get(item) or f"{source}.{self.name(item)}"

        labels = [(sql_of(column), self.namer.alias(column)) for column in self.columns(spec.labels)]
        tests = [*where, *(f"{sql_of(test.operand)} {test.operator} {test.number:f}" for test in spec.having)]
        if spec.limit:
            # Neither a group with no figure nor the rows that belong to no group can win a place.
            key = spec.order[0][0]
            ranked = [] if isinstance(key, Label) else [key.whole if isinstance(key, Share) else key]
            firsts = [self.columns([group])[0] for group in spec.groups if group not in spec.within]
            tests += [f"{sql_of(item)} IS NOT NULL" for item in (*ranked, *firsts)]
        sql = f"{self.select([*labels, *figures])}\nFROM {source}"
        sql += "\nWHERE " + "\n  AND ".join(dict.fromkeys(tests)) if tests else ""
        return self.add(description, sql + self.closing(spec, sql_of, [*labels, *figures]))
