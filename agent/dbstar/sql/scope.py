"""What names mean at one place in a query."""

from __future__ import annotations

import string
from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlglot import exp

from dbstar.sql.render import identifier, spelt
from dbstar_profiling.catalog import Column, Table
from dbstar_profiling.engines import ENGINES, Engine

_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


@dataclass(frozen=True)
class Naming:
    """How names compare in the warehouse's dialect."""

    dialect: str
    translating: bool = False

    @property
    def engine(self) -> Engine:
        return ENGINES[self.dialect]

    @property
    def folds(self) -> bool:
        return self.engine.ignores_case or self.translating

    def stored(self, name: exp.Expr) -> str:
        return (
            name.name.upper() if self.engine.upper_cases_names and not name.args.get("quoted") else name.name
        )

    def fold(self, name: str) -> str:
        # DuckDB ignores the case of ASCII letters only.
        return name.translate(_LOWER) if self.folds else name

    def key(self, name: exp.Expr) -> str:
        return self.fold(self.stored(name))

    def show(self, *parts: str) -> str:
        return ".".join(spelt(part, self.dialect) for part in parts)

    def respell(self, name: exp.Expr, stored: str) -> None:
        """A name matched without regard to case must be spelt the way the warehouse has it."""
        if self.translating:
            name.set("this", stored)
            name.set("quoted", identifier(stored, self.dialect).quoted)


@dataclass(eq=False)
class Field:
    """One column of a relation. A computed column without an alias has an empty name."""

    name: str
    excluded: str = ""
    """The table and column, if the settings forbid reading it."""
    relation: Relation | None = None
    either: list[Field] = field(default_factory=list)
    """For a USING column of a full join, the columns that it is the first non-NULL of."""
    origin: Column | Field | Output | None = None
    """Where its values come from."""

    @property
    def is_flat(self) -> bool:
        """Known to have no members, so `name.x` is a mistake."""
        return isinstance(self.origin, Column) and self.origin.kind not in ("json", "other")


@dataclass(eq=False)
class Relation:
    fields: list[Field]
    is_open: bool = False
    """It may have columns that only the engine can name, as after a PIVOT."""
    name: str = ""
    node: exp.Expr | None = None
    table: Table | None = None

    def __post_init__(self) -> None:
        for column in self.fields:
            column.relation = self

    @property
    def excluded(self) -> list[Field]:
        return [column for column in self.fields if column.excluded]


@dataclass(eq=False)
class Output:
    """One column of a SELECT: a projection, or one of the fields that a star stands for."""

    name: str
    projection: exp.Expr
    field: Field | None = None
    replacement: exp.Expr | None = None
    size: int = 1
    """Its number of nodes, once the aliases that it uses are written out."""


@dataclass(eq=False)
class Scope:
    parent: Scope | None
    ctes: dict[str, Relation]
    relations: list[Relation] = field(default_factory=list)
    fields: dict[str, list[Field]] = field(default_factory=dict)
    """By key, what an unqualified name may mean."""
    star: list[Field] = field(default_factory=list)
    aliases: dict[str, Output] = field(default_factory=dict)
    outputs: list[Output] = field(default_factory=list)
    is_open: bool = False
    """Whether `outputs` may be incomplete."""
    words: frozenset[str] = frozenset()
    """Keys that aren't columns: lambda parameters and pseudo-columns."""
    conditions: list[tuple[exp.Expr, Scope]] = field(default_factory=list)
    """Each join's conditions, with what was in scope at that join."""
    using: list[tuple[exp.Join, list[tuple[Field, Field]]]] = field(default_factory=list)

    def chain(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope is not None:
            yield scope
            scope = scope.parent

    def snapshot(self) -> Scope:
        return Scope(
            self.parent, self.ctes, list(self.relations), dict(self.fields), list(self.star), self.aliases
        )
