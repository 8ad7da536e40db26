"""What a row means. Each `evidence` quotes no value and no count, so any reader may be shown it."""

from __future__ import annotations

import datetime as dt
from dataclasses import dataclass, field
from typing import Literal

FigureKind = Literal["balance", "distinct", "lifetime"]


@dataclass
class History:
    """A row is one version of a thing."""

    key: list[str] = field(default_factory=list)
    """Whose versions they are; empty if that isn't known."""
    valid_from: str | None = None
    valid_to: str | None = None
    current_flag: str | None = None
    open_end: dt.date | None = None
    """Besides NULL, a `valid_to` on or after this day means that the version hasn't ended."""
    last_unit: Literal["day", "second"] | None = None
    """Set where `valid_to` is a version's last day or second, and not the start of the next."""
    is_scheduled: bool = False
    """Versions are entered ahead of time, so only today's date tells which is current."""
    past_rows: int | None = None
    evidence: str = ""

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.valid_from, self.valid_to, self.current_flag) if name]


@dataclass
class Deletion:
    """A deleted row is kept, and marked."""

    column: str
    mark: Literal["flag", "time", "operation"] = "flag"
    deleted_rows: int | None = None
    evidence: str = ""


@dataclass
class Redelivery:
    """A row may have been loaded several times."""

    key: list[str]
    loaded_at: str | None = None
    """The greatest value marks the copy to keep. With none, any copy will do."""
    extra_rows: int | None = None
    evidence: str = ""


@dataclass
class BrokenKey:
    """A key that should hold, and repeats."""

    columns: list[str]
    extra_rows: int | None = None
    evidence: str = "it is tested or declared to be unique"


@dataclass
class NonAdditive:
    """A `balance` is a level at one time, a `distinct` count overlaps the next period's, and a `lifetime`
    total belongs to no period."""

    kind: FigureKind
    over: str | None = None
    """The column that says when it was read. A lifetime total has none."""
    evidence: str = ""
    ledger_of: str | None = None
    """Set where each owner's level is read only when it changes, so that no one date has them all."""


@dataclass
class StatedFigure:
    kind: Literal["additive", "balance", "distinct", "lifetime"] | None = None
    over: str | None = None
    unit: Literal["none", "cents", "pence", "thousands", "millions", "billions"] | None = None


@dataclass
class StatedRows:
    """What a table's rows are said to mean. None leaves a matter to the Analyzer."""

    history: bool | None = None
    key: list[str] = field(default_factory=list)
    valid_from: str | None = None
    valid_to: str | None = None
    current_flag: str | None = None
    deleted: str | bool | None = None
    redelivered: bool | None = None
    loaded_at: str | None = None
    columns: dict[str, StatedFigure] = field(default_factory=dict)

    @property
    def named_columns(self) -> list[str]:
        names = [*self.key, self.valid_from, self.valid_to, self.current_flag, self.deleted, self.loaded_at]
        names += [*self.columns, *(figure.over for figure in self.columns.values())]
        return [name for name in names if isinstance(name, str)]
