"""What a question can mean. Everything here is immutable, so that readings can be compared."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Literal

from dbstar.core.calendar import Unit

Function = Literal["count", "distinct", "sum", "avg", "median", "min", "max"]

# The grammar sees no schema, so it writes these for a table's key, its date, and the date a row began.
KEY = "<key>"
TIME = "<time>"
START = "<start>"


@dataclass(frozen=True)
class Link:
    """Each row of `table` refers to at most one row of `ref_table`."""

    table: str
    columns: tuple[str, ...]
    ref_table: str
    ref_columns: tuple[str, ...]


@dataclass(frozen=True)
class Entity:
    """The things that a table has a row for."""

    table: str
    via: Link | None = None
    """The reference by which the question named them."""
    plural: bool = field(default=False, compare=False)
    as_rows: bool = field(default=False, compare=False)
    """Whether the question said `rows` or `records`."""
    as_state: bool = field(default=False, compare=False)
    """Whether it is a bare singular after `on` or `in`, as in `on loan`."""


@dataclass(frozen=True)
class Field:
    table: str
    column: str
    via: Link | None = None
    plural: bool = field(default=False, compare=False)
    qualified: bool = field(default=False, compare=False)
    """Whether the question named the table too."""
    described: bool = field(default=False, compare=False)
    """Whether a verb or an adjective named it, which says something of its own table's things only."""
    hinted: bool = field(default=False, compare=False)
    """Whether only the start of its name was said, which makes it a rival but never the answer."""


@dataclass(frozen=True)
class Grain:
    unit: Unit
    field: Field | None = None
    plural: bool = dataclasses.field(default=False, compare=False)


@dataclass(frozen=True)
class Moment:
    """The start of the current `anchor`, moved by `offset` of `unit`."""

    anchor: Unit
    offset: int = 0
    unit: Unit = "day"


@dataclass(frozen=True)
class Period:
    """From `start`, up to but not including `end`."""

    start: date | Moment | None
    end: date | Moment | None
    words: str


@dataclass(frozen=True)
class Is:
    field: Field
    values: tuple[object, ...]
    negated: bool = False
    named: bool = False
    """Whether the question named the column, or only the value."""


@dataclass(frozen=True)
class Compare:
    operand: Field | Quantity
    operator: str
    number: Decimal | None
    """None stands for the column's average."""


@dataclass(frozen=True)
class Like:
    field: Field
    place: Literal["contains", "starts with", "ends with"]
    text: str
    negated: bool = False


@dataclass(frozen=True)
class Missing:
    field: Field
    negated: bool = False
    or_nil: bool = False
    """Whether the words were `no X`, which a zero or a code such as `None` may also mean."""


@dataclass(frozen=True)
class During:
    periods: tuple[Period, ...]
    field: Field | None = None


@dataclass(frozen=True)
class Either:
    options: tuple[Condition, ...]


@dataclass(frozen=True)
class Related:
    """The `owner` has rows of `entity` that meet the conditions, and together pass the tests."""

    owner: Entity
    entity: Entity
    conditions: tuple[Condition, ...] = ()
    negated: bool = False
    tests: tuple[Compare, ...] = ()
    table: str = ""
    """The table whose rows relate the two: the entity's, the owner's, or one that links them."""


Condition = Is | Compare | Like | Missing | During | Either | Related


@dataclass(frozen=True)
class Measure:
    function: Function
    of: Field | Entity
    only: tuple[Condition, ...] = ()
    implied: bool = field(default=False, compare=False)
    """Whether no word of the question says to count or to add."""


@dataclass(frozen=True)
class Governed:
    """A metric that the project defines."""

    name: str


@dataclass(frozen=True)
class Ratio:
    numerator: Measure | Governed
    denominator: Measure | Governed
    as_percentage: bool = False


@dataclass(frozen=True)
class Share:
    """The part of a measure that meets the conditions or, with none, that falls in each group."""

    whole: Measure
    part: tuple[Condition, ...] = ()


Quantity = Measure | Governed | Ratio | Share
Label = Field | Entity | Grain
Item = Label | Quantity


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
    word: Literal["by", "per", "each"] = "by"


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


Marker = Literal["distinct", "verb", "and", "also", "list", "instead"]
Part = Show | About | By | Rank | Sort | Top | Overall | Dated | Condition | Marker
"""The grammar gives a question as a sequence of these, in the order spoken."""


@dataclass
class Request:
    """One reading of a question, with nothing left implied."""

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
    ranked: bool = False
    keeps_ties: bool = False
    keeps_empty_groups: bool = False
    distinct: bool = False
    overall: Function | None = None
    mentioned: set[str] = field(default_factory=set)
    """The tables that the question names, which settle the way from one table to another."""

    @property
    def is_governed(self) -> bool:
        return any(isinstance(m, Governed) for quantity in self.quantities for m in measures_in(quantity))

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


def measures_in(item: object) -> list[Measure | Governed]:
    if isinstance(item, Ratio):
        return [item.numerator, item.denominator]
    if isinstance(item, Share):
        return [item.whole]
    return [item] if isinstance(item, Measure | Governed) else []


def is_additive(item: object) -> bool:
    """Whether the figure for no rows at all is zero."""
    return isinstance(item, Measure) and item.function in ("count", "distinct", "sum")


def is_percentage(item: object) -> bool:
    return isinstance(item, Share) or (isinstance(item, Ratio) and item.as_percentage)


def subject_of(condition: Condition) -> Field | Entity | None:
    """What a condition is about; None for a period with no column yet, or a test of a quantity."""
    if isinstance(condition, Either):
        return subject_of(condition.options[0])
    if isinstance(condition, Related):
        return condition.owner
    if isinstance(condition, Compare):
        return condition.operand if isinstance(condition.operand, Field) else None
    return condition.field


def passes_at_zero(test: Compare) -> bool:
    """Whether a group with no rows at all would pass a test of its count or total."""
    number = test.number or 0
    return {"=": number == 0, "<>": number != 0, "<": number > 0, "<=": number >= 0, ">": number < 0}.get(
        test.operator, number <= 0
    )
