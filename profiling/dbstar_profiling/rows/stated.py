"""What people say that a table's rows mean, which overrules what was found."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping

from dbstar_profiling.profile import ColumnProfile, TableProfile
from dbstar_profiling.row_facts import History, Redelivery, StatedFigure, StatedRows
from dbstar_profiling.rows import conventions
from dbstar_profiling.rows.figures import non_additive, note_figures, reading_time


def settle_rows(table: TableProfile, statements: Mapping[str, StatedRows]) -> None:
    """Complete a profile's facts with those that cost no query: by names, descriptions and statements."""
    table.history = table.history or _history_by_names(table)
    table.deletion = conventions.deletion_of(table)
    for who, stated in statements.items():
        evidence = f"{who} says so"
        if missing := [name for name in stated.named_columns if not table.column(name)]:
            table.notes.append(f"No column {missing[0]} can be read, though {who} names it.")
        table.history = _history(table, stated, evidence)
        table.redelivery = _redelivery(table, stated, evidence)
        _overrule_deletion(table, stated, evidence)
    _drop_unreadable(table)
    note_figures(table)
    for who, stated in statements.items():
        for name, figure in stated.columns.items():
            if column := table.column(name):
                _overrule_figure(table, column, figure, f"{who} says so")


def _history_by_names(table: TableProfile) -> History | None:
    named = conventions.version_columns(table)
    is_flagged = named is not None and not table.scanned and named.valid_to and named.current_flag
    if named and (is_flagged or conventions.is_tool_history(named)):
        # With no rows read, an open end could be either NULL or a far date.
        return dataclasses.replace(named, open_end=conventions.FAR_FUTURE, evidence="by its columns' names")
    return None


def _history(table: TableProfile, stated: StatedRows, evidence: str) -> History | None:
    start, end, flag = _spelt(table, [stated.valid_from, stated.valid_to, stated.current_flag])
    given = {name for name in (start, end, flag) if name}
    if stated.history is False or not (stated.history or given):
        return None if stated.history is False else table.history
    found = table.history
    if found is None or not given.issubset(found.columns):
        named = History([], start, end, flag) if given else conventions.version_columns(table)
        found = dataclasses.replace(named, open_end=conventions.FAR_FUTURE) if named else None
    if found is None or not (found.valid_to or found.current_flag):
        table.notes.append("It is said to hold history, but no valid_to or current_flag column is named.")
        return None
    key = [name for name in _spelt(table, stated.key) if name]
    return dataclasses.replace(found, key=key or found.key, evidence=evidence)


def _redelivery(table: TableProfile, stated: StatedRows, evidence: str) -> Redelivery | None:
    found = table.redelivery
    if stated.redelivered is False or not (stated.redelivered or stated.loaded_at):
        return None if stated.redelivered is False else found
    key = [name for name in _spelt(table, stated.key) if name]
    if key and table.history and table.history.valid_from:
        key.append(table.history.valid_from)
    own = [column.name for column in table.columns if conventions.is_own_id(table, column)]
    if not (key := key or (found.key if found else own[:1])):
        table.notes.append("Its rows are said to be delivered more than once, but no key is named.")
        return None
    loads = [*_spelt(table, [stated.loaded_at, found.loaded_at if found else None])]
    loads += [column.name for column in conventions.load_columns(table)]
    extra = found.extra_rows if found and found.key == key else None
    return Redelivery(key, next(filter(None, loads), None), extra, evidence)


def _overrule_deletion(table: TableProfile, stated: StatedRows, evidence: str) -> None:
    column = table.column(stated.deleted) if isinstance(stated.deleted, str) else None
    if stated.deleted is False:
        table.deletion = None
    elif column and not (table.deletion and table.deletion.column == column.name):
        table.deletion = conventions.marked_by(column)
    if stated.deleted and table.deletion:
        table.deletion.evidence = evidence


def _overrule_figure(table: TableProfile, column: ColumnProfile, figure: StatedFigure, evidence: str) -> None:
    if figure.unit:
        column.unit = None if figure.unit == "none" else figure.unit
    if figure.kind == "additive":
        column.non_additive = None
    elif figure.kind:
        clock = _spelt(table, [figure.over])[0] or reading_time(table, figure.kind != "lifetime")
        column.non_additive = non_additive(figure.kind, clock, evidence)


def _spelt(table: TableProfile, names: Iterable[str | None]) -> list[str | None]:
    return [column.name if name and (column := table.column(name)) else None for name in names]


def _drop_unreadable(table: TableProfile) -> None:
    """A cached fact may rest on a column that has since been withdrawn."""
    if table.history and not all(_spelt(table, [*table.history.key, *table.history.columns])):
        table.history = None
    if (copies := table.redelivery) and not all(_spelt(table, filter(None, [*copies.key, copies.loaded_at]))):
        table.redelivery = None
    table.broken_keys = [key for key in table.broken_keys if all(_spelt(table, key.columns))]
