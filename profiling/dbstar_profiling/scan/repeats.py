"""Identifiers that repeat: because rows were loaded again, or because a key doesn't hold."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

from dbstar_profiling.naming import read_name
from dbstar_profiling.profile import ColumnProfile, TableProfile
from dbstar_profiling.row_facts import BrokenKey, Redelivery
from dbstar_profiling.rows import conventions
from dbstar_profiling.scan.source import Source, is_comparable

_MOST = 0.9
_COMPARED_COLUMNS = 50


def note_repeats(source: Source, table: TableProfile, claimed: Sequence[Sequence[str]]) -> None:
    """One query for each key that may repeat, and none for a table whose keys are proved."""
    held = [set(key) for key in table.keys]
    stated = [list(key) for key in dict.fromkeys(map(tuple, claimed)) if key and set(key) not in held]
    for names in [*stated, *(key for key in _likely_keys(table) if key not in stated)]:
        key = [column for column in map(table.column, names) if column and is_comparable(column)]
        if len(key) < len(names) or (table.redelivery and names not in stated):
            continue
        extra, fact = _examine(source, table, key, is_stated=names in stated)
        count = None if source.is_partial else extra
        if isinstance(fact, Redelivery):
            table.redelivery = table.redelivery or replace(fact, extra_rows=count)
        if isinstance(fact, BrokenKey):
            table.broken_keys.append(replace(fact, extra_rows=count))
        elif extra and names in stated:
            table.broken_keys.append(BrokenKey(names, count))


def _likely_keys(table: TableProfile) -> list[list[str]]:
    if table.history:
        # A version is loaded again as any other row is.
        version = [*table.history.key, table.history.valid_from or ""]
        is_open = table.history.key and table.history.valid_from and any(conventions.load_columns(table))
        return [version] if is_open and set(version) not in map(set, table.keys) else []
    payload = _payload(table)
    names = {column.name for column in payload}
    own = [column.name for column in payload if conventions.is_own_id(table, column)]
    is_loaded = any(conventions.load_columns(table))
    # An order's lines are told apart by two or three leading identifiers.
    leading = [c.name for c in takewhile(lambda c: read_name(c.name).marker, payload[:3])]
    paired = [leading] if is_loaded and len(leading) > 1 else []
    # A loader's row number is unique whatever it is given, and so may be the `id` before an `order_id`.
    if own:
        repeated = [[name] for name in own if [name] not in table.keys][:1]
        return repeated + (paired if repeated and own[0] in leading[1:] else [])
    if any(names.issuperset(key) for key in table.keys):
        return []
    loaded = [[part for part in key if part in names] for key in table.keys if len(key) > 1]
    first = [c for c in payload[:1] if read_name(c.name).marker and c.null_count == 0]
    mostly_unique = [[c.name] for c in first if (c.distinct_count or 0) > (table.row_count or 0) / 3]
    return [key for key in (*mostly_unique, *loaded, *paired) if key and (is_loaded or not table.sampled)][:3]


def _payload(table: TableProfile) -> list[ColumnProfile]:
    return [
        c for c in table.columns if is_comparable(c) and not c.error and not conventions.is_bookkeeping(c)
    ]


def _examine(
    source: Source, table: TableProfile, key: list[ColumnProfile], is_stated: bool
) -> tuple[int, Redelivery | BrokenKey | None]:
    """How many rows repeat the key, and whether they are the same rows delivered again."""

    def combinations(others: Iterable[ColumnProfile]) -> str:
        return f"COUNT(DISTINCT HASH({', '.join(dict.fromkeys(map(source.value, (*key, *others))))}))"

    payload = _payload(table)[:_COMPARED_COLUMNS]
    loads = list(conventions.load_columns(table))[:3]
    happened = [column for column in payload if column.name == table.time_column]
    counts = ", ".join(map(combinations, ([], payload, happened, *([load] for load in loads))))
    present = " AND ".join(f"{source.value(column)} IS NOT NULL" for column in key)
    rows, values, contents, times, *deliveries = map(
        int, source.fetch(f"SELECT COUNT(*), {counts} FROM {source.sql} WHERE {present}")[0]
    )
    extra = rows - values
    if not extra:
        return 0, None
    names = [column.name for column in key]
    is_own = is_stated or conventions.is_own_id(table, key[0]) or bool(table.history)
    loaded = next((c for c, n in zip(loads, deliveries, strict=True) if n - values >= extra / 2), None)
    are_alike = rows - contents >= _MOST * extra
    # With little to compare, rows are alike by chance, as in a snapshot; but that repeats most of its keys.
    if loaded and are_alike and (is_own or len(payload) > len(key) + 1 or extra <= values / 2):
        return extra, Redelivery(names, loaded.name, evidence="repeated rows differ only in when they came")
    # Rows of one identifier that happened at different times are its events, and not its copies.
    is_one_event = times - values <= (1 - _MOST) * extra
    if loaded and is_own and is_one_event and deliveries[loads.index(loaded)] - values >= _MOST * extra:
        return extra, Redelivery(names, loaded.name, evidence="the key repeats, each time in a later load")
    # Copies with no load to tell them apart are an accident, which should be seen and not quietly mended.
    is_whole = len(payload) == len(_payload(table)) > len(key)
    if contents == values and is_own and is_whole and not is_stated:
        return extra, BrokenKey(names, evidence="it is named as the identifier, and its rows are copies")
    return extra, None
