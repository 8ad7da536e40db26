"""What a spec is made of. Everything here is immutable, so that readings can be compared."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from dbstar.core.calendar import Unit
from dbstar.spec.periods import Period

Function = Literal["count", "distinct", "sum", "avg", "median", "min", "max"]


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
    year_starts: int = 1
    """The first month of the year, which places fiscal years and quarters."""
    plural: bool = dataclasses.field(default=False, compare=False)


@dataclass(frozen=True)
class Is:
    field: Field
    values: tuple[object, ...]
    negated: bool = False
    named: bool = False
    """Whether the question named the column, or only the value."""
    leads: bool = dataclasses.field(default=False, compare=False)
    """Whether it was said before its noun, as in `late orders`."""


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
class Formula:
    """Arithmetic on the columns of one row."""

    operator: Literal["+", "-", "*", "/"]
    left: Operand
    right: Operand


Operand = Field | Decimal | Formula


@dataclass(frozen=True)
class Measure:
    function: Function
    of: Field | Entity
    only: tuple[Condition, ...] = ()
    formula: Formula | None = None
    """Measured in place of `of`, which is then one of its columns."""
    implied: bool = field(default=False, compare=False)
    """Whether no word of the question says to count or to add."""


@dataclass(frozen=True)
class Governed:
    """A metric that the project defines."""

    name: str


@dataclass(frozen=True)
class Ratio:
    numerator: Figure
    denominator: Figure
    as_percentage: bool = False


@dataclass(frozen=True)
class Combined:
    operator: Literal["+", "-"]
    left: Figure
    right: Figure


@dataclass(frozen=True)
class Share:
    """The part of a measure that meets the conditions or, with none, that falls in each group."""

    whole: Measure | Governed
    part: tuple[Condition, ...] = ()


Figure = Measure | Governed | Ratio | Combined
Quantity = Figure | Share
Label = Field | Entity | Grain
Item = Label | Quantity


def measures_in(item: object) -> list[Measure | Governed]:
    if isinstance(item, Ratio):
        return measures_in(item.numerator) + measures_in(item.denominator)
    if isinstance(item, Combined):
        return measures_in(item.left) + measures_in(item.right)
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
