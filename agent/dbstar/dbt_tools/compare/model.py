"""One model's data diff: columns, rows by key, each column's share of changes, totals and samples."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from dbstar.dbt_tools.compare.result import DataDiff, Total
from dbstar.dbt_tools.compare.rows import NUMBERS, Pair
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.lineage import excluded_columns
from dbstar.dbt_tools.scratch.sandbox import Rows
from dbstar.dbt_tools.scratch.workspace import ScratchWorkspace, private_columns
from dbstar.workspace.privacy import MASK, Privacy
from dbstar_profiling.catalog import quote
from dbstar_profiling.naming import names_identifier, read_name
from dbstar_profiling.naming.similarity import resemblance

_MOST_KEYS_TRIED = 8
_MOST_RENAMES_TRIED = 30


def data_diff(
    build: Build, key: str, before: Rows | None, after: Rows | None, ignored: Collection[str] = ()
) -> DataDiff:
    """The values of the `ignored` columns aren't compared."""
    diff = DataDiff(build.name(key))
    if after is None:
        diff.note = "It isn't built."
        return diff
    old, new = before.by_name if before else {}, after.by_name
    hidden = excluded_columns(build, key)
    measures = [name for name in new if _is_measure(after, name) and name not in hidden]
    diff.rows_after, totals_after = _totals(build, after, measures)
    comparable = [name for name in measures if name in old and old[name].kind in NUMBERS]
    diff.rows_before, totals_before = _totals(build, before, comparable) if before else (None, {})
    diff.totals = [Total(name, totals_before.get(name), total) for name, total in totals_after.items()]
    if before is None:
        diff.note = "There is no readable earlier build to compare it with."
        return diff
    diff.columns_added = [name for name in new if name not in old]
    diff.columns_removed = [name for name in old if name not in new]
    common = [name for name in new if name in old]
    diff.columns_retyped = [
        f"{n}: {old[n].type} to {new[n].type}" for n in common if old[n].type != new[n].type
    ]
    pair, declared = Pair(build, before, after), [name.lower() for name in build.key_columns(key)]
    if diff.columns_added and diff.columns_removed:
        diff.columns_renamed = _renames(pair, diff, row_key(pair, declared, common))
        pair = pair.renamed(diff.columns_renamed)
    compared = [name for name in pair.after.by_name if name in old and name not in ignored]
    is_compared = _compare_rows(diff, pair, declared, compared)
    is_reshaped = bool(diff.columns_added or diff.columns_removed or diff.columns_retyped)
    diff.identical = False if is_reshaped else not diff.has_moved if is_compared else None
    if not is_compared:
        diff.note = "Its rows can't be compared with the earlier build's."
    elif diff.has_moved:
        _take_samples(diff, pair, compared, build, key)
    return diff


def _compare_rows(diff: DataDiff, pair: Pair, declared: list[str], names: list[str]) -> bool:
    changes = pair.unmatched(names) if names else None
    if changes is None:
        return False
    diff.rows_removed, diff.rows_added = changes
    if not any(changes):
        diff.key, diff.rows_changed = (
            (declared, 0) if declared and set(declared) <= set(names) else ([], None)
        )
        return True
    key = row_key(pair, declared, names)
    by_key = pair.unmatched(key) if key else None
    changed = pair.changed(key, [name for name in names if name not in key]) if by_key else None
    if by_key and changed:
        diff.key, (diff.rows_removed, diff.rows_added) = key, by_key
        diff.rows_changed, diff.columns_changed = changed
    if diff.rows_added and diff.rows_before == diff.rows_after:
        # The key's own values may be what has changed.
        known = {change.column for change in diff.columns_changed}
        others = [name for name in names if name not in known]
        diff.columns_changed += pair.changed_values(others, diff.rows_after or 1) if others else []
    return True


def row_key(pair: Pair, declared: list[str], names: list[str]) -> list[str]:
    """The project's own key or, where it has none, leading columns that identified a row before."""
    is_usable = declared and set(declared) <= set(names)
    if is_usable and any(pair.is_key(declared, side) for side in (pair.before, pair.after)):
        return declared
    for tried, candidate in enumerate(_likely_keys(pair.before, names)):
        if tried < _MOST_KEYS_TRIED and pair.is_key(candidate, pair.before):
            return candidate
    # A change may be what ends the repeats of a key.
    is_named = bool(names) and names_identifier(names[0])
    return names[:1] if is_named and pair.is_key(names[:1], pair.after) else []


def _likely_keys(rows: Rows, names: list[str]) -> Iterator[list[str]]:
    labels = [name for name in names if not _is_measure(rows, name)]
    if labels[:1] and labels[0] == names[0]:
        yield labels[:1]
    yield from [[name] for name in labels if name != names[0] and names_identifier(name)][:3]
    yield from (labels[:size] for size in range(2, min(len(labels), 5) + 1))


def _is_measure(rows: Rows, name: str) -> bool:
    column = rows.by_name[name]
    return column.kind in NUMBERS and not read_name(column.name).marker


def _renames(pair: Pair, diff: DataDiff, key: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    pairs = [(old, new) for old in diff.columns_removed for new in diff.columns_added]
    for old, new in sorted(pairs, key=lambda names: -resemblance(*names))[:_MOST_RENAMES_TRIED]:
        if old not in found and new not in found.values() and pair.holds_same(key, old, new):
            found[old] = new
    return found


def _totals(build: Build, rows: Rows, names: list[str]) -> tuple[int | None, dict[str, object]]:
    sums = "".join(f", sum({quote(rows.by_name[name].name)})" for name in names)
    found = build.ask(f"SELECT count(*){sums} FROM {rows.sql} AS totalled")
    return (int(found[0][0]), dict(zip(names, found[0][1:], strict=True))) if found else (None, {})


def _take_samples(diff: DataDiff, pair: Pair, names: list[str], build: Build, key: str) -> None:
    """A diff is made to be posted, so personal values are masked for every reader."""
    privacy, private = Privacy(ScratchWorkspace(build)), private_columns(build, key)
    private |= {old for old, new in diff.columns_renamed.items() if new in private}
    diff.private = private
    changed = [change.column for change in diff.columns_changed if change.column not in diff.key]
    if diff.rows_changed:
        diff.samples += pair.changed_samples(diff.key, changed)
    if diff.rows_added or diff.rows_removed:
        diff.samples += pair.unmatched_samples(diff.key, names)

    def shown(name: str, value: Any) -> Any:
        if name in private and value is not None:
            return MASK
        return privacy.cell(value) if isinstance(value, str | list | dict) else value

    for sample in diff.samples:
        for cells in (sample.key, sample.before, sample.after):
            cells.update({name: shown(name, value) for name, value in cells.items()})
