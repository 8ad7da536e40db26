"""The parts that the grammar gives, and the draft of a spec that is made of them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from dbstar.spec.question import Spec
from dbstar.spec.terms import (
    Compare,
    Condition,
    During,
    Entity,
    Field,
    Function,
    Is,
    Item,
    Label,
    Quantity,
)

# The grammar sees no schema, so it writes these for a table's key, its date, and the date a row began.
KEY = "<key>"
TIME = "<time>"
START = "<start>"


@dataclass(frozen=True)
class Show:
    item: Item


@dataclass(frozen=True)
class About:
    """A mention of things that are not themselves asked for."""

    entity: Entity
    owns: bool = False
    """Whether it follows `of`, and so says whose the columns before it are."""
    negated: bool = False
    had: bool = False
    """Whether it follows `with` or `has`, and so picks out the things before it."""


@dataclass(frozen=True)
class By:
    item: Item
    word: Literal["by", "per", "each", "within", "on", "across"] = "by"


@dataclass(frozen=True)
class Rank:
    key: Item
    descending: bool


@dataclass(frozen=True)
class Sort:
    key: Item | None
    descending: bool | None


@dataclass(frozen=True)
class Top:
    count: int | None
    descending: bool | None = None


@dataclass(frozen=True)
class Overall:
    """A function of a quantity's values over the groups, such as the average of the monthly totals."""

    function: Function


@dataclass(frozen=True)
class Dated:
    """The date that the question's periods go by."""

    field: Field


@dataclass(frozen=True)
class Verb:
    """A verb that is taken to say only that rows exist."""

    stem: str
    may_be_state: bool = False
    picks_out: bool = False
    """Whether, said of lasting things, it is true of only some: the products that we sold."""


@dataclass(frozen=True)
class Worth:
    """What some things come to in money, as in `how much did we spend on ...`."""

    entity: Entity
    only: tuple[Condition, ...] = ()
    function: Function = "sum"


@dataclass(frozen=True)
class ByValue:
    """`By` before a value, which may limit the rows or ask for groups of such things."""

    value: Is


Marker = Literal[
    "distinct", "verb", "and", "also", "list", "instead", "count", "defined", "figure", "one", "bare", "whole"
]
Part = Show | About | By | Rank | Sort | Top | Overall | Dated | Verb | Worth | ByValue | Condition | Marker
"""The grammar gives a question as a sequence of these, in the order spoken."""


@dataclass
class Draft:
    """A spec while it is being put together."""

    shown: list[Item]
    root: str | None = None
    """The table whose rows are listed; None where quantities are computed."""
    groups: list[Label] = field(default_factory=list)
    conditions: list[Condition] = field(default_factory=list)
    tests: list[Compare] = field(default_factory=list)
    """What a group's quantities must pass."""
    order: list[tuple[Item, bool]] = field(default_factory=list)
    """Keys, each with whether it descends."""
    limit: int | None = None
    within: list[Label] = field(default_factory=list)
    keeps_ties: bool = False
    keeps_empty_groups: bool = False
    distinct: bool = False
    overall: Function | None = None
    mentioned: set[str] = field(default_factory=set)
    """The tables that the question names, which settle the way from one table to another."""

    def spec(self) -> Spec:
        labels = tuple(item for item in self.shown if isinstance(item, Label))
        period = next((c for c in self.conditions if isinstance(c, During) and not c.periods[1:]), None)
        return Spec(
            measures=tuple(item for item in self.shown if isinstance(item, Quantity)),
            groups=tuple(self.groups),
            filters=tuple(condition for condition in self.conditions if condition is not period),
            period=period,
            having=tuple(self.tests),
            order=tuple(self.order),
            limit=self.limit,
            ties=self.keeps_ties,
            within=tuple(self.within),
            overall=self.overall,
            listed=self.root,
            columns=None if labels == tuple(self.groups) else labels,
            distinct=self.distinct,
            empty_groups=self.keeps_empty_groups,
            through=frozenset(self.mentioned),
        )

    @property
    def quantities(self) -> list[Quantity]:
        items = [*self.shown, *(key for key, _ in self.order), *(test.operand for test in self.tests)]
        return list(dict.fromkeys(item for item in items if isinstance(item, Quantity)))


def item_of(part: Part) -> Item | None:
    if isinstance(part, Show | By):
        return part.item
    if isinstance(part, Rank | Sort):
        return part.key
    if isinstance(part, About):
        return part.entity
    return part.operand if isinstance(part, Compare) else None
