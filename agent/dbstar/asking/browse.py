"""The data as the page browses it. A listing scans nothing, and a table only itself and its neighbours."""

from __future__ import annotations

import dataclasses
import datetime as dt
from dataclasses import dataclass, field
from typing import Any

from dbstar.asking.profile_report import profile_report
from dbstar.workspace import Workspace
from dbstar_profiling import describe
from dbstar_profiling.catalog import Table
from dbstar_profiling.find.links import find_links
from dbstar_profiling.metadata import TableMetadata
from dbstar_profiling.page.diagram import lay_out
from dbstar_profiling.profile import ColumnProfile, Profile, TableProfile

MOST_NEIGHBOURS = 8
_LISTED_VALUES = 5
# The tables that are meant to be queried come first.
_LAYERS = ("mart", None, "intermediate", "staging", "source", "utility")


@dataclass
class TableEntry:
    name: str
    row_count: int | None
    """From metadata, so possibly an estimate."""
    column_count: int
    is_view: bool
    layer: str | None
    description: str


@dataclass
class TableList:
    tables: list[TableEntry]
    total: int
    problems: list[str]


@dataclass
class ColumnView:
    name: str
    type: str
    role: str
    description: str
    nulls: str
    distinct: str
    remarks: list[str]
    is_personal: bool
    is_estimated: bool
    """Whether the histogram or the values' counts come from a sample."""
    range: str = ""
    histogram: list[int] = field(default_factory=list)
    common_values: list[tuple[str, int]] = field(default_factory=list)


@dataclass
class TableView:
    name: str
    description: str
    facts: list[str]
    notes: list[str]
    columns: list[ColumnView]


@dataclass
class JoinView:
    table: str
    columns: list[str]
    ref_table: str
    ref_columns: list[str]
    source: str
    cardinality: str
    orphans: str


@dataclass
class Joins:
    joins: list[JoinView]
    diagram: dict[str, Any]
    compared: list[str]
    """The tables among which joins were looked for."""
    problems: list[str]


def list_tables(workspace: Workspace, search: str, offset: int, limit: int) -> TableList:
    """Tables with every word of `search` in their name, description or columns; name matches first."""
    words, written = search.casefold().split(), workspace.metadata.tables
    found = []
    for table in workspace.catalog:
        about = written.get(table.name) or TableMetadata()
        description = about.description or table.comment
        missing = [word for word in words if word not in table.name.casefold()]
        if missing:
            text = " ".join([description, *(column.name for column in table.columns)]).casefold()
            if not all(word in text for word in missing):
                continue
        entry = TableEntry(
            table.name, table.row_count, len(table.columns), table.is_view, about.layer, description
        )
        found.append((len(missing), _LAYERS.index(about.layer), entry))
    found.sort(key=lambda match: match[:2])
    entries = [entry for *_, entry in found[offset : offset + limit]]
    return TableList(entries, len(found), list(workspace.warehouse.problems()))


def view_table(workspace: Workspace, table: Table) -> TableView:
    report = profile_report(workspace, tables=[table.name])
    (profile,) = report.tables
    now = dt.datetime.now(workspace.zone)
    facts = [describe.size(profile), describe.grain(profile), describe.time_span(profile, now)]
    facts += ["sampled; ~ marks an estimate"] * profile.sampled
    notes = [
        *describe.table_remarks(profile),
        profile.error or "",
        "" if report.complete else report.problems[-1],
    ]
    columns = [
        _view_column(profile, column, (profile.name, column.name) in report.personal)
        for column in profile.columns
    ]
    return TableView(
        profile.name, profile.description, list(filter(None, facts)), list(filter(None, notes)), columns
    )


def _view_column(table: TableProfile, column: ColumnProfile, is_personal: bool) -> ColumnView:
    view = ColumnView(
        column.name,
        column.type,
        column.role,
        column.description,
        describe.nulls(table, column),
        describe.count(column.distinct_count, "distinct_count" in column.estimated),
        describe.remarks(column, with_values=not is_personal),
        is_personal,
        not {"histogram", "common_values"}.isdisjoint(column.estimated),
    )
    if is_personal:
        return view
    common = [(describe.show(value), rows) for value, rows in column.common_values[:_LISTED_VALUES]]
    return dataclasses.replace(
        view, range=describe.value_range(column), histogram=column.histogram, common_values=common
    )


def view_joins(workspace: Workspace, table: Table) -> Joins:
    compared = _neighbours(workspace, table)
    report = profile_report(workspace, tables=[table.name, *compared])
    joins = [join for join in report.joins if table.name in (join.table, join.ref_table)]
    views = [
        JoinView(j.table, j.columns, j.ref_table, j.ref_columns, j.source, j.cardinality, describe.orphans(j))
        for j in joins
    ]
    layout = lay_out(Profile(report.tables, joins))
    diagram = {
        "width": layout.width,
        "height": layout.height,
        "boxes": [vars(box) | {"height": box.height, "labels": box.labels} for box in layout.boxes],
        "lines": [{"path": path, "source": join.source} for join, path in layout.lines],
    }
    return Joins(views, diagram, compared, [] if report.complete else report.problems[-1:])


def _neighbours(workspace: Workspace, table: Table) -> list[str]:
    """The likeliest tables to join to, judged by declarations and names alone."""
    tables = workspace.catalog.tables
    if len(tables) <= MOST_NEIGHBOURS + 1:
        return [other.name for other in tables if other.name != table.name]
    declared = [key for key, _ in workspace.metadata.relationships]
    declared += workspace.warehouse.declared_keys([table]).foreign
    links, _ = find_links([[other] for other in tables], declared)
    near = links[[other.name for other in tables].index(table.name)]
    return [tables[number].name for number in list(near)[:MOST_NEIGHBOURS]]
