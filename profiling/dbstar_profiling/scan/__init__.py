"""Profiles one table, in a handful of queries however many columns it has."""

from __future__ import annotations

from collections.abc import Sequence

from dbstar_profiling.catalog import Dialect, QueryError, Table
from dbstar_profiling.naming import read_names
from dbstar_profiling.options import ProfileOptions
from dbstar_profiling.parallel import Fetch, reason
from dbstar_profiling.profile import ColumnProfile, TableProfile
from dbstar_profiling.scan.keys import find_keys
from dbstar_profiling.scan.patterns import note_patterns
from dbstar_profiling.scan.roles import choose_time_column, role_of
from dbstar_profiling.scan.rows import note_rows
from dbstar_profiling.scan.source import Source
from dbstar_profiling.scan.statistics import measure_totals, measure_values
from dbstar_profiling.scan.timespan import measure_time_span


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
) -> TableProfile:
    """`claimed_keys` are declared or tested ones; they are kept only if the rows bear them out."""
    source = Source(table, dialect, options, fetch)
    columns = [ColumnProfile(column.name, column.type) for column in table.columns]
    try:
        rows = measure_totals(source, columns)
    except QueryError as error:
        failed = outline_table(table)
        failed.error = reason(error)
        return failed
    examples = measure_values(source, columns, rows)
    names = read_names([column.name for column in columns])
    for position, column in enumerate(columns):
        try:
            note_patterns(column, names[column.name], examples.get(column.name, []))
            column.role = role_of(column, names[column.name], rows, position)
        except (ArithmeticError, ValueError, TypeError) as error:
            # A warehouse holds values that Python can't compute with. They cost only their own column.
            column.error = f"its values couldn't be examined ({type(error).__name__})"
    profile = TableProfile(table.name, rows, columns, is_view=table.is_view)
    profile.sampled = source.is_partial or rows > options.exact_rows
    find_keys(source, profile, names, claimed_keys)
    stated = profile.column(time_column) if time_column else None
    profile.time_column = stated.name if stated else choose_time_column(columns)
    measure_time_span(source, profile)
    note_rows(source, profile, claimed_keys)
    return profile
