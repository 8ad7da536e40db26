"""Profiles one table, in a handful of queries however many columns it has."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from dbstar_profiling.budget import TooCostly
from dbstar_profiling.catalog import Dialect, QueryError, Table
from dbstar_profiling.naming import read_names
from dbstar_profiling.options import ProfileOptions
from dbstar_profiling.parallel import Fetch, reason
from dbstar_profiling.profile import ColumnProfile, TableProfile
from dbstar_profiling.scan.keys import find_keys
from dbstar_profiling.scan.members import note_members
from dbstar_profiling.scan.patterns import note_patterns
from dbstar_profiling.scan.roles import choose_time_column, role_of
from dbstar_profiling.scan.rows import note_rows
from dbstar_profiling.scan.shortcuts import list_few_values
from dbstar_profiling.scan.source import Source
from dbstar_profiling.scan.statistics import measure_totals, measure_values
from dbstar_profiling.scan.timespan import measure_time_span, read_stored_ends
from dbstar_profiling.scan_plan import Part, block_sample, is_large


def outline_table(table: Table) -> TableProfile:
    """What the catalog alone tells."""
    names = read_names([column.name for column in table.columns])
    columns = [ColumnProfile(column.name, column.type) for column in table.columns]
    for column in columns:
        column.role = role_of(column, names[column.name], None)
    profile = TableProfile(table.name, table.row_count, columns, is_view=table.is_view, scanned=False)
    profile.time_column = choose_time_column(columns)
    profile.estimated = [] if table.row_count is None else ["row_count"]
    return profile


def scan_table(
    table: Table,
    fetch: Fetch,
    dialect: Dialect,
    options: ProfileOptions,
    claimed_keys: Sequence[Sequence[str]] = (),
    time_column: str | None = None,
    part: Part | None = None,
    cost: Callable[[str], int | None] = lambda _: None,
    on_cut_short: Callable[[TooCostly], None] = lambda _: None,
) -> TableProfile:
    """`claimed_keys` are declared or tested ones; they are kept only if the rows bear them out.

    Raises TooCostly only if nothing could be learned. A `part` without rows gives an outline.
    """
    source = Source(table, dialect, options, fetch, part)
    if part is None and is_large(table, table.bytes, source.engine, options):
        source.part = block_sample(table, source.engine, options)
    columns = [ColumnProfile(column.name, column.type) for column in table.columns]
    read = [column for column in columns if not part or column.name not in part.skipped]
    try:
        known = list_few_values(source, read)
        rows = measure_totals(source, read, known)
    except QueryError as error:
        failed = outline_table(table)
        failed.error = reason(error)
        return failed
    if source.part and not source.rows_read:
        return outline_table(table)
    profile = TableProfile(table.name, rows, columns, is_view=table.is_view, partial=source.is_partial)
    profile.sampled = source.is_partial or source.is_long

    @contextmanager
    def if_affordable() -> Iterator[None]:
        try:
            yield
        except TooCostly as error:
            profile.partial = True
            on_cut_short(error)

    examples = {}
    with if_affordable():
        examples = measure_values(source, read, rows, known)
    was_cut_short = profile.partial and not source.part
    names = read_names([column.name for column in columns])
    for position, column in enumerate(columns):
        try:
            note_patterns(column, names[column.name], examples.get(column.name, []))
            column.role = role_of(column, names[column.name], rows, position)
        except (ArithmeticError, ValueError, TypeError) as error:
            # A warehouse holds values that Python can't compute with. They cost only their own column.
            column.error = f"its values couldn't be examined ({type(error).__name__})"
    stated = profile.column(time_column) if time_column else None
    profile.time_column = stated.name if stated else choose_time_column(columns)
    with if_affordable():
        if source.part:
            read_stored_ends(source, read, cost)
        if not was_cut_short:
            find_keys(source, profile, names, claimed_keys)
            measure_time_span(source, profile)
            note_rows(source, profile, claimed_keys)
            note_members(source, profile)
    if source.part:
        profile.notes.append(f"It is large, so only {source.part.words} was read.")
        profile.row_count = table.row_count
    return profile
