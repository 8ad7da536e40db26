"""The spec: one question, with nothing left implied."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, Literal, TypeVar

from dbstar.core.calendar import Unit
from dbstar.spec.periods import Bound, Period
from dbstar.spec.terms import (
    Compare,
    Condition,
    During,
    Entity,
    Field,
    Function,
    Governed,
    Grain,
    Item,
    Label,
    Quantity,
    measures_in,
)

Node = TypeVar("Node")


@dataclass(frozen=True)
class Comparison:
    """Each measure beside what it was at another time, with the change and the growth."""

    against: Unit | Period | None = None
    """One unit earlier, or a named period. None is the period before."""
    by: Literal["change", "growth", "decrease"] = "change"
    """What the question asks for first."""
    ranks: bool = False
    """Whether the order goes by that, and not by the measure itself."""


@dataclass(frozen=True)
class Window:
    """Each period's figure with those before it."""

    function: Literal["sum", "avg"] = "sum"
    size: int | None = None
    """How many periods, its own among them. None runs from the start."""


@dataclass(frozen=True)
class Returning:
    """Of those who have any of the rows counted, how many come back."""

    who: Field
    """The column of the rows that says whose each is."""
    times: int = 2
    again: Period | None = None
    """Coming back is having a row in this period, where it isn't having `times` rows."""
    cohorts: Unit | None = None
    """Group people by the period of their first row, and follow each group through later periods."""
    lost: bool = False
    """Count those who don't."""
    first: bool = False
    """Follow only those whose first row ever is in the period, and count their rows from then on."""


@dataclass(frozen=True)
class Spec:
    measures: tuple[Quantity, ...] = ()
    groups: tuple[Label, ...] = ()
    filters: tuple[Condition, ...] = ()
    period: During | None = None
    """One period, and the date that it goes by if that isn't the rows' own."""
    as_of: Bound | None = None
    """How things stood just before this, for histories and balances."""
    comparison: Comparison | None = None
    window: Window | None = None
    returning: Returning | None = None
    having: tuple[Compare, ...] = ()
    """What a group's measures must pass."""
    order: tuple[tuple[Item, bool], ...] = ()
    """Keys, each with whether it descends."""
    limit: int | None = None
    ties: bool = False
    """Whether those level with the last within the limit are kept."""
    within: tuple[Label, ...] = ()
    """The groups in each of which the limit applies, and shares add up to the whole."""
    overall: Function | None = None
    """Combines the figures of the last group, as in the average of monthly totals."""
    listed: str | None = None
    """The table whose rows are listed, where nothing is measured."""
    columns: tuple[Label, ...] | None = None
    """What is shown of each row or group, where that isn't simply the groups."""
    distinct: bool = False
    empty_groups: bool = False
    through: frozenset[str] = frozenset()
    """Tables that settle the way from one table to another."""

    @property
    def labels(self) -> tuple[Label, ...]:
        return self.groups if self.columns is None else self.columns

    @property
    def shown(self) -> tuple[Item, ...]:
        return (*self.labels, *self.measures)

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return (*self.filters, self.period) if self.period else self.filters

    @property
    def span(self) -> Period | None:
        return self.period.periods[0] if self.period else None

    @property
    def grain(self) -> Grain | None:
        return next((group for group in self.groups if isinstance(group, Grain)), None)

    @property
    def quantities(self) -> list[Quantity]:
        """The measures, and those that only order or test the groups."""
        items = [*self.measures, *(key for key, _ in self.order), *(test.operand for test in self.having)]
        return list(dict.fromkeys(item for item in items if isinstance(item, Quantity)))

    @property
    def metrics(self) -> list[str]:
        found = (m.name for each in self.quantities for m in measures_in(each) if isinstance(m, Governed))
        return list(dict.fromkeys(found))

    @property
    def tables(self) -> set[str]:
        named = [node for node in walk(self) if isinstance(node, Field | Entity)]
        found = {node.table for node in named} | {node.via.table for node in named if node.via}
        return found | self.through | ({self.listed} if self.listed else set())

    def during(self, period: Period | None) -> Spec:
        """The same question about another period, by the same date."""
        field = self.period.field if self.period else None
        return replace(self, period=During((period,), field) if period else None)


def walk(node: object) -> Iterator[object]:
    yield node
    if is_dataclass(node):
        node = tuple(getattr(node, field.name) for field in fields(node))
    for child in node if isinstance(node, tuple) else ():
        yield from walk(child)


def transformed(node: Node, change: Callable[[Any], Any]) -> Node:
    """A copy with `change` applied to every term, the innermost first."""
    made: Any = node
    if isinstance(node, tuple):
        made = tuple(transformed(child, change) for child in node)
    elif is_dataclass(node) and not isinstance(node, type):
        made = change(
            replace(node, **{f.name: transformed(getattr(node, f.name), change) for f in fields(node)})
        )
    result: Node = made
    return result
