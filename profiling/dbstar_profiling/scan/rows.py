"""The facts about rows that only a query can show. A table with no sign of them costs none."""

from __future__ import annotations

from collections.abc import Sequence

from dbstar_profiling.catalog import QueryError
from dbstar_profiling.parallel import reason
from dbstar_profiling.profile import TableProfile
from dbstar_profiling.scan.history import find_history
from dbstar_profiling.scan.repeats import note_repeats
from dbstar_profiling.scan.source import Source


def note_rows(source: Source, table: TableProfile, claimed_keys: Sequence[Sequence[str]]) -> None:
    if not table.row_count:
        return
    try:
        table.history = find_history(source, table)
        note_repeats(source, table, claimed_keys)
    except QueryError as error:
        table.notes.append(f"It couldn't be examined for history and repeated rows: {reason(error)}")
