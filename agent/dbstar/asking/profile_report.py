"""`Agent.profile`: the Analyzer's profile, with what it cost and what it could not read."""

from __future__ import annotations

import dataclasses
import datetime as dt
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dbstar.answer import Usage
from dbstar.core.errors import DbstarError, LimitExceeded
from dbstar.core.jsonable import to_jsonable
from dbstar.core.meter import current_meter
from dbstar.core.settings import Limits, name_matches
from dbstar_profiling.catalog import Catalog
from dbstar_profiling.naming.similarity import closest
from dbstar_profiling.profile import Join, Profile, TableProfile

if TYPE_CHECKING:
    from dbstar.workspace import Workspace

_QUERIES_PER_TABLE = 10


@dataclass
class PlannedScan:
    name: str
    row_count: int | None
    bytes: int | None
    column_count: int
    is_view: bool


@dataclass
class ProfileReport:
    tables: list[TableProfile]
    joins: list[Join]
    usage: Usage
    problems: list[str]
    """Files or listings that could not be read, and the limit that stopped the work, if one did."""
    complete: bool = True
    """False if a limit stopped the work. Tables that it didn't reach have `scanned` false."""
    scan_plan: list[PlannedScan] | None = None
    """In a dry run, what a real one would scan."""
    personal: set[tuple[str, str]] = field(default_factory=set, repr=False, metadata={"private": True})

    def table(self, name: str) -> TableProfile | None:
        return Profile(self.tables, self.joins).table(name)

    def to_dict(self) -> dict[str, Any]:
        return dict(to_jsonable(self))

    def to_html(self, now: dt.datetime | None = None) -> str:
        """One self-contained page, with no value of a personal column in it."""
        from dbstar_profiling.page import render_page

        return render_page(
            Profile(self.tables, self.joins),
            now or dt.datetime.now(dt.UTC),
            self.problems,
            lambda table, column: (table, column) in self.personal,
        )


def profile_report(
    workspace: Workspace,
    *,
    tables: Iterable[str] | None = None,
    refresh: bool = False,
    metadata_only: bool = False,
    dry_run: bool = False,
    progress: Callable[[str], None] | None = None,
) -> ProfileReport:
    """`tables` are names or glob patterns. Call it inside `workspace.active`."""
    analyzer, meter = workspace.analyzer, current_meter()
    names = _table_names(workspace.catalog, [tables] if isinstance(tables, str) else list(tables or []))
    if workspace.warehouse.engine.is_local and meter.limits.queries == Limits().queries:
        # The default is sized for one question on a billed warehouse, not for a whole local database.
        allowed = meter.limits.queries + _QUERIES_PER_TABLE * len(names)
        meter.limits = dataclasses.replace(meter.limits, queries=allowed)
    stopped = []
    try:
        profile = analyzer.profile(
            names, refresh=refresh, metadata_only=metadata_only or dry_run, progress=progress
        )
        stopped += [f"The profile is incomplete for {table}" for table in profile.unfinished]
    except LimitExceeded as limit:
        profile = analyzer.so_far(names)
        scanned = sum(table.scanned for table in profile.tables)
        stopped.append(
            f"The profile is incomplete: {scanned} of {len(names)} tables are scanned, and joins may be "
            f"missing. {limit} What is done is kept: run it again{' without --refresh' * refresh} to go on, "
            "or raise the limit."
        )
    plan = None
    if dry_run:
        plan = [
            PlannedScan(table.name, table.row_count, table.bytes, len(table.columns), table.is_view)
            for table in ([] if metadata_only else analyzer.scan_plan(names, refresh))
        ]
    return ProfileReport(
        profile.tables,
        profile.joins,
        Usage().with_meter(meter),
        [*workspace.warehouse.problems(), *stopped],
        complete=not stopped,
        scan_plan=plan,
        personal=_personal_columns(workspace, profile),
    )


def _table_names(catalog: Catalog, wanted: list[str]) -> list[str]:
    names = [] if wanted else [table.name for table in catalog]
    for pattern in wanted:
        exact = catalog.get(pattern)
        found = [exact] if exact else [table for table in catalog if name_matches(table.parts, [pattern])]
        if not found:
            near = closest(pattern, (table.name for table in catalog))
            advice = f"did you mean {near[0]}?" if near else "--metadata-only lists them all."
            raise DbstarError(f"There is no table {pattern}; {advice}")
        names += [table.name for table in found]
    return list(dict.fromkeys(names))


def _personal_columns(workspace: Workspace, profile: Profile) -> set[tuple[str, str]]:
    looks = {(t.name, column.name) for t in profile.tables for column in t.columns if column.looks_personal}
    may_be_marked = workspace.settings.access.personal or workspace.metadata.tables
    if not may_be_marked and not any(table.is_view for table in profile.tables):
        return looks
    from dbstar.workspace.privacy import Privacy

    is_personal = Privacy(workspace).is_personal
    shown = (
        (table.name, column.name) for table in profile.tables if table.scanned for column in table.columns
    )
    return looks | {column for column in shown if is_personal(*column)}
