"""What the trials of `doctor --live` share. Their messages hold no name or value from the account."""

from __future__ import annotations

from collections.abc import Callable

from dbstar.workspace import Workspace
from dbstar_profiling.catalog import Table

Trial = Callable[[Workspace], str]

_SMALL_BYTES = 100 * 10**6
_SMALL_ROWS = 1_000_000


class Broken(Exception):
    """The engine doesn't do as dbstar assumes."""

    def __init__(self, message: str, *, is_needed: bool = True) -> None:
        super().__init__(message)
        self.is_needed = is_needed
        """False where dbstar only costs more, or knows less, without it."""


class Inapplicable(Exception):
    """The account has nothing to try it on."""


def expect(holds: bool, otherwise: str, *, is_needed: bool = True) -> None:
    if not holds:
        raise Broken(otherwise, is_needed=is_needed)


def small_table(workspace: Workspace) -> Table:
    tables = [
        table
        for table in workspace.catalog
        if table.columns and not table.is_view and 0 < (table.row_count or 0) <= _SMALL_ROWS
        if (table.bytes or 0) <= _SMALL_BYTES
    ]
    if not tables:
        raise Inapplicable("No table is small enough to read.")
    return min(tables, key=lambda table: (table.bytes or 0, table.row_count or 0))
