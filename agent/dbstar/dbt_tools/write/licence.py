"""Whether the numbers that a change moves are those that the request asked to move."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from dbstar.dbt_tools.compare.comparison import Comparison
from dbstar.dbt_tools.scratch.lineage import origins
from dbstar.dbt_tools.write.draft import Move
from dbstar_profiling.naming.tables import plain_words
from dbstar_profiling.words import stem, stems

_ABOUT_ROWS = stems(
    "only exclude include filter remove drop keep leave omit ignore skip without restrict limit deduplicate "
    "dedupe duplicate row grain union append"
)


def is_mentioned(move: Move, request: str) -> bool:
    """A plan can't license itself: the request must have the words for what it moves."""
    said, model = stems(request), set(map(stem, plain_words(move.model)))
    if not move.column:
        return bool(said & model) and bool(said & _ABOUT_ROWS)
    words = stems(move.column) - model or stems(move.column)
    return 2 * len(words & said) >= len(words)


def disturbances(
    comparison: Comparison, edited: Collection[str], allowed: Collection[Move]
) -> Iterator[tuple[str, str]]:
    """Each model and what moves in it that neither was asked for nor follows from what was."""
    build = comparison.build
    moved: dict[str, set[str]] = {}
    for key in comparison.keys:
        diff = comparison.diff(key)
        if diff.rows_before is None:
            continue
        retyped = [entry.partition(":")[0] for entry in diff.columns_retyped]
        columns = [*(change.column for change in diff.columns_changed), *diff.columns_removed, *retyped]
        has_other_rows = diff.has_other_rows or diff.rows_added is None
        upstream = [other for other in build.ancestors(key) if other in moved]
        if columns or has_other_rows:
            moved[key] = {*columns, *[""] * has_other_rows}
        if any("" in moved[other] for other in upstream) or (upstream and key not in edited):
            continue
        if has_other_rows:
            yield from [] if Move(diff.model) in allowed else [(diff.model, "its rows")]
            continue
        for column in dict.fromkeys(columns):
            follows = any(
                name in moved.get(node, ()) for node, name in origins(build, key, column) if node != key
            )
            if not follows and Move(diff.model, column) not in allowed:
                yield diff.model, column
