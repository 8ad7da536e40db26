"""A table's grain: the columns that could identify a row, proved on every row."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence

from dbstar_profiling.budget import TooCostly
from dbstar_profiling.catalog import QueryError
from dbstar_profiling.naming import Name
from dbstar_profiling.parallel import in_batches
from dbstar_profiling.profile import ColumnProfile, TableProfile
from dbstar_profiling.scan.roles import is_prose, looks_unique
from dbstar_profiling.scan.source import Source, is_comparable

Key = tuple[ColumnProfile, ...]

_MAX_PARTS = 4
_MAX_COLUMNS = 10
_MAX_COMPOSITES = 40
# Proving a key of a large table takes a hash table as long as the table, so few are tried, one at a time.
_MAX_LARGE_PROOFS = 3


def find_keys(
    source: Source, profile: TableProfile, names: Mapping[str, Name], claimed: Sequence[Sequence[str]]
) -> None:
    rows = profile.row_count
    if not rows:
        return
    if source.is_partial:
        profile.keys = _key_of_large_table(source, profile, claimed)
        return
    complete = [c for c in profile.columns if c.null_count == 0 and is_comparable(c) and not c.error]
    by_name = {column.name: column for column in complete}
    stated = [tuple(by_name[part] for part in key) for key in claimed if key and set(key) <= set(by_name)]
    singles = [
        (column,)
        for column in complete
        if looks_unique(column, rows)
        and column.role != "measure"
        and not is_prose(column, names[column.name])
    ]
    singles.sort(key=lambda key: _unlikeliness(key[0], names, profile))
    if profile.sampled:
        singles = singles[:_MAX_LARGE_PROOFS]
        singles = [key for key in singles if key[0].role == "key"] or singles
    keys = _proved(source, profile, _without_repeats([*stated, *singles]))
    if not any(key in stated or _identifies(key[0], names, profile) for key in keys):
        composite = _find_composite(source, profile, _composites(complete, keys, names, rows))
        # Two references make a better grain than a timestamp that happens never to repeat.
        is_link = all(column.role == "key" for key in composite for column in key)
        keys = composite + keys if is_link else keys + composite
    profile.keys = [[column.name for column in key] for key in keys]
    for key in map(list, dict.fromkeys(map(tuple, claimed))):
        is_readable = all((column := profile.column(part)) and not column.error for part in key)
        if is_readable and set(key) not in map(set, profile.keys):
            profile.notes.append(f"The declared key ({', '.join(key)}) has repeated values or NULLs.")


def _key_of_large_table(
    source: Source, profile: TableProfile, claimed: Sequence[Sequence[str]]
) -> list[list[str]]:
    """A part can only suggest a key. It is proved on every row where its own columns cost little."""
    table = source.table
    suggested = [[c.name] for c in profile.columns if c.role == "key" and looks_unique(c, profile.row_count)]
    names = next(iter([*claimed, *suggested]), [])
    key = [column for column in map(profile.column, names) if column and column.null_count == 0]
    if not key or len(key) < len(names) or not table.bytes:
        return []
    if table.bytes * len(key) / len(table.columns) > source.options.full_scan_bytes:
        return []
    # Snowflake's count leaves out a row with a NULL, so that one comparison proves both.
    distinct = source.engine.count_combinations.format(", ".join(map(source.value, key)))
    try:
        rows, different = source.fetch(f"SELECT COUNT(*), {distinct} FROM {table.sql}")[0]
    except (QueryError, TooCostly):
        return []
    return [[column.name for column in key]] if rows == different else []


def _identifies(column: ColumnProfile, names: Mapping[str, Name], profile: TableProfile) -> bool:
    return column.role == "key" or column is profile.columns[0]


def _unlikeliness(
    column: ColumnProfile, names: Mapping[str, Name], profile: TableProfile
) -> tuple[bool, ...]:
    name = names[column.name]
    is_bare_id = name.is_id and not name.words
    return not is_bare_id, not _identifies(column, names, profile), column.role == "time"


def _without_repeats(keys: Sequence[Key]) -> list[Key]:
    first: dict[frozenset[str], Key] = {}
    for key in keys:
        first.setdefault(frozenset(column.name for column in key), key)
    return list(first.values())


def _composites(
    complete: Sequence[ColumnProfile], keys: Sequence[Key], names: Mapping[str, Name], rows: int
) -> list[Key]:
    """Column sets with enough combinations to be unique, likeliest first."""

    def oddness(column: ColumnProfile) -> int:
        if column.role == "key" or names[column.name].marker:
            return 0
        return {"time": 1, "category": 1}.get(column.role, 3)

    def combinations(key: Key) -> float:
        return math.prod(
            (c.distinct_count or 0) * (1.3 if "distinct_count" in c.estimated else 1) for c in key
        )

    usable = [
        column
        for column in complete
        if (column.distinct_count or 0) > 1
        and (column,) not in keys
        and not is_prose(column, names[column.name])
        and (column.role != "measure" or _may_be_ordinal(column, names[column.name]))
    ]
    chosen = {column.name for column in sorted(usable, key=oddness)[:_MAX_COLUMNS]}
    usable = [column for column in usable if column.name in chosen]
    candidates = [
        key
        for size in range(2, _MAX_PARTS + 1)
        for key in itertools.combinations(usable, size)
        if combinations(key) >= rows
    ]
    # The fewer combinations there are to spare, the less likely that uniqueness is luck.
    candidates.sort(key=lambda key: (len(key) + sum(map(oddness, key)), combinations(key)))
    return candidates[:_MAX_COMPOSITES]


def _may_be_ordinal(column: ColumnProfile, name: Name) -> bool:
    """Such as a line, lap or step, which counts up within its parent."""
    return column.kind == "integer" and not name.is_measure and column.min in (0, 1)


def _find_composite(source: Source, profile: TableProfile, candidates: Sequence[Key]) -> list[Key]:
    if not profile.sampled:
        proved = _proved(source, profile, candidates)
        minimal = (key for key in proved if not any(_names(other) < _names(key) for other in proved))
        return list(itertools.islice(minimal, 1))
    for attempt in range(_MAX_LARGE_PROOFS):
        if proved := _proved(source, profile, candidates[:1]):
            return proved
        candidates = candidates[1:] if attempt else _plausible(source, profile, candidates[1:])
    return []


def _plausible(source: Source, profile: TableProfile, candidates: Sequence[Key]) -> list[Key]:
    """Drop the candidates that repeat within a slice by hash, where equal rows always meet."""
    one_in = max((profile.row_count or 0) // max(source.options.sample_rows, 1), 1)
    kept: list[Key] = []

    def run(batch: Sequence[Key]) -> None:
        hashes = [f"HASH({', '.join(map(source.value, key))})" for key in batch]
        slices = [f"CASE WHEN MOD({hashed}, {one_in}) = 0 THEN {hashed} END" for hashed in hashes]
        repeats = ", ".join(f"COUNT({part}) - COUNT(DISTINCT {part})" for part in slices)
        counts = source.fetch(f"SELECT {repeats} FROM {source.sql}")[0]
        kept.extend(key for key, count in zip(batch, counts, strict=True) if not count)

    in_batches(run, candidates, _MAX_COMPOSITES)
    return kept


def _proved(source: Source, profile: TableProfile, keys: Sequence[Key]) -> list[Key]:
    counts = {
        _names(key): key[0].distinct_count
        for key in keys
        if len(key) == 1 and "distinct_count" not in key[0].estimated
    }

    def run(batch: Sequence[Key]) -> None:
        listed = ", ".join(source.count_distinct(key) for key in batch)
        for key, count in zip(batch, source.fetch(f"SELECT {listed} FROM {source.sql}")[0], strict=True):
            counts[_names(key)] = int(count)
            if len(key) == 1:
                key[0].distinct_count = int(count)
                key[0].estimated.remove("distinct_count")

    for key, message in in_batches(run, [key for key in keys if _names(key) not in counts], _MAX_COMPOSITES):
        profile.notes.append(
            f"({', '.join(column.name for column in key)}) could not be tried as a key: {message}"
        )
    return [key for key in keys if counts.get(_names(key)) == profile.row_count]


def _names(key: Key) -> frozenset[str]:
    return frozenset(column.name for column in key)
