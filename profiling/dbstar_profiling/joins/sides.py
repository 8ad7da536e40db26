"""A column as one side of a possible join, and a join that is worth measuring."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from dbstar_profiling.catalog import ForeignKey, Table
from dbstar_profiling.joins.names import ownership
from dbstar_profiling.joins.values import domain
from dbstar_profiling.naming import Name, read_names
from dbstar_profiling.naming.tables import table_words
from dbstar_profiling.profile import ColumnProfile, TableProfile
from dbstar_profiling.scan.roles import is_prose, looks_unique

# With fewer rows than this, any column may be unique by luck.
_MANY_ROWS = 50


@dataclass(eq=False)
class Side:
    table: Table
    profile: TableProfile
    subject: tuple[str, ...]
    """The words of the table's name."""
    whole: str
    """The family that the table is a member of, or else the table."""
    layer: str | None
    column: ColumnProfile
    name: Name
    domain: str
    is_unique: bool
    identity: float
    """From 0 to 1, how surely the column identifies its table's rows, so that others may refer to it."""
    is_primary: bool

    @property
    def count(self) -> int:
        return self.column.distinct_count or 0

    @property
    def position(self) -> int:
        return next(at for at, column in enumerate(self.profile.columns) if column is self.column)


@dataclass(frozen=True)
class Candidate:
    link: ForeignKey
    score: float
    needed_match: float
    """The share of references that must be found. The clearer the name, the more orphans are forgiven."""
    evidence: str
    is_to_primary: bool = True
    needs: Literal["", "unique_key", "repeats"] = ""
    """What else must be measured: that no reference finds two rows; or that, and that references repeat."""


def sides_of(table: Table, profile: TableProfile, layer: str | None, whole: str) -> Iterator[Side]:
    subject = table_words(table.parts[-1])
    names = read_names([column.name for column in profile.columns])
    for position, column in enumerate(profile.columns):
        name, kind = names[column.name], domain(column)
        if kind is None or is_prose(column, name):
            continue
        # An estimate looks unique too easily to go by, except for a column with NULLs, which no proof covers.
        is_unique = [column.name] in profile.keys or (
            looks_unique(column, profile.row_count)
            and ("distinct_count" not in column.estimated or bool(column.null_count))
        )
        identity = _identity(column, name, ownership(name, subject, position == 0), is_unique, profile)
        is_primary = is_unique and identity >= 0.5 and (position == 0 or profile.keys[:1] == [[column.name]])
        yield Side(table, profile, subject, whole, layer, column, name, kind, is_unique, identity, is_primary)


def _identity(
    column: ColumnProfile, name: Name, owned: float, is_unique: bool, profile: TableProfile
) -> float:
    rows = profile.row_count or 0
    if is_unique:
        if name.is_measure and owned < 0.9:
            return 0.0
        if owned < 0.45:
            return 0.3 if name.marker and rows >= _MANY_ROWS else 0.0
        return owned
    # A table's own identifier that repeats, by fault or as history, is still what others join to.
    is_own = owned >= 0.9 and name.marker and (column.distinct_count or 0) >= rows / 4
    return 0.75 * owned if is_own else 0.0
