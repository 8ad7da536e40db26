"""A profile, or the plan for one, in the terminal."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich import box, filesize
from rich.console import Console
from rich.table import Table

from dbstar.cli.output import out, plain
from dbstar_profiling import describe
from dbstar_profiling.words import counted

if TYPE_CHECKING:
    from dbstar.agent.results import ColumnProfile, PlannedScan, ProfileReport, TableProfile

# With more tables than this, each gets one line.
_MOST_IN_DETAIL = 12
_RIGHT_ALIGNED = {"rows", "columns", "size", "nulls", "distinct", "orphans"}


def show_profile(report: ProfileReport, now: dt.datetime) -> None:
    if report.scan_plan is not None:
        _show_plan(report.scan_plan, len(report.tables))
    else:
        if len(report.tables) <= _MOST_IN_DETAIL:
            for table in report.tables:
                _show_table(table, report, now)
        else:
            _show_overview(report, now)
        _show_joins(report)
        _show_totals(report)
    for problem in report.problems:
        _line(problem, "yellow")


def _show_plan(plan: Sequence[PlannedScan], tables: int) -> None:
    if not plan:
        _line(f"Nothing would be scanned, of {counted(tables, 'table')}.")
        return
    _grid(
        ["table", "rows", "columns", "size"],
        (
            [
                scan.name + " (view)" * scan.is_view,
                describe.count(scan.row_count) or "unknown",
                str(scan.column_count),
                "unknown" if scan.bytes is None else filesize.decimal(scan.bytes),
            ]
            for scan in plan
        ),
    )
    sizes = [scan.bytes for scan in plan if scan.bytes is not None]
    totals = ["about " + counted(sum(scan.row_count or 0 for scan in plan), "row")]
    totals += [filesize.decimal(sum(sizes))] if sizes else []
    unsized = sum(scan.row_count is None for scan in plan)
    rest = f", besides {unsized} of unknown size" if unsized else ""
    share = f"{len(plan):,} of {counted(tables, 'table')}"
    _line(f"\nA profile would scan {share}: {', '.join(totals)}{rest}.")
    _line("Each is read two to five times, in part or whole. Nothing was scanned.", "dim")


def _show_table(table: TableProfile, report: ProfileReport, now: dt.datetime) -> None:
    facts = filter(None, ["view" * table.is_view, describe.size(table), describe.grain(table)])
    out.print(plain(table.name, "bold") + plain("  " + "; ".join(facts), "not bold"), soft_wrap=True)
    for line in filter(None, [table.description, _time_span(table, report, now)]):
        _line(line, "dim")
    headings = ["column", "type", "role", "nulls", "distinct", "values"][: 6 if table.scanned else 3]
    _grid(
        headings,
        (
            [
                column.name,
                describe.show(column.type, 24),
                column.role,
                describe.nulls(table, column),
                describe.count(column.distinct_count, "distinct_count" in column.estimated),
                "(personal)" if (table.name, column.name) in report.personal else _values(column),
            ][: len(headings)]
            for column in table.columns
        ),
    )
    _show_remarks(table, report)
    out.print()


def _values(column: ColumnProfile) -> str:
    if column.kind != "text" or column.role == "time" or not column.common_values:
        return describe.value_range(column)
    values = [describe.show(value, 24) for value, _ in column.common_values]
    return describe.show(", ".join(values) + ", …" * (not column.has_all_values), 44)


def _time_span(table: TableProfile, report: ProfileReport, now: dt.datetime) -> str:
    return "" if (table.name, table.time_column) in report.personal else describe.time_span(table, now)


def _show_remarks(table: TableProfile, report: ProfileReport) -> None:
    for note in [f"not profiled: {table.error}"] * bool(table.error) + describe.table_remarks(table):
        _line(f"{table.name}: {note}", "yellow")
    for column in table.columns:
        for remark in describe.remarks(column, (table.name, column.name) not in report.personal):
            _line(f"{table.name}.{column.name}: {remark}", "yellow")


def _show_overview(report: ProfileReport, now: dt.datetime) -> None:
    _grid(
        ["table", "rows", "columns", "grain", "time span"],
        (
            [
                table.name,
                describe.count(table.row_count, "row_count" in table.estimated),
                str(len(table.columns)),
                describe.grain(table).removeprefix("one row per ") if table.scanned else "not scanned",
                _time_span(table, report, now),
            ]
            for table in report.tables
        ),
    )
    for table in report.tables:
        _show_remarks(table, report)
    _line("--table NAME shows a table's columns, and --html FILE shows them all.\n", "dim")


def _show_joins(report: ProfileReport) -> None:
    if not report.joins:
        return
    _line("Joins", "bold")
    _grid(
        ["from", "to", "cardinality", "orphans", "source"],
        (
            [
                describe.join_side(join.table, join.columns),
                describe.join_side(join.ref_table, join.ref_columns),
                join.cardinality,
                describe.orphans(join),
                join.source,
            ]
            for join in report.joins
        ),
    )
    out.print()


def _show_totals(report: ProfileReport) -> None:
    counts = f"{counted(len(report.tables), 'table')}, {counted(len(report.joins), 'join')}"
    queries = report.usage.warehouse_queries
    cost = f"{queries:,} {'query' if queries == 1 else 'queries'} in {report.usage.seconds:.1f} s"
    has_estimates = any(table.estimated or table.sampled for table in report.tables)
    _line(f"{counts}; {cost}." + " A figure marked ~ is an estimate." * has_estimates, "dim")


def _line(text: str, style: str = "") -> None:
    out.print(plain(text, style), soft_wrap=True)


def _grid(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        grid.add_column(heading, justify="right" if heading in _RIGHT_ALIGNED else "left", overflow="fold")
    for row in rows:
        grid.add_row(*map(plain, row))
    # Into a pipe, a name folded over two lines could not be searched for.
    (out if out.is_terminal else Console(width=10_000)).print(grid)
