"""The trials of `doctor --live` for what Snowflake's documentation leaves open, or no emulator can show."""

from __future__ import annotations

import dataclasses
import datetime as dt
import time
from functools import partial
from importlib.metadata import version
from typing import cast

from dbstar.core.errors import LimitExceeded
from dbstar.core.meter import Meter, current_meter, metered
from dbstar.dbt.metric_query import MetricQuery
from dbstar.dbt.semantic import read_semantic_metrics, shared_dimensions
from dbstar.doctor.features import FEATURES, Feature
from dbstar.doctor.trial import Broken, Inapplicable, Trial, expect, small_table
from dbstar.metrics.semantic_sql import semantic_select
from dbstar.sql.render import render
from dbstar.warehouse.snowflake.estimate import explain
from dbstar.warehouse.snowflake.grants import write_access
from dbstar.warehouse.snowflake.session import Session
from dbstar.warehouse.snowflake.show import literal
from dbstar.warehouse.snowflake.warehouse import SnowflakeWarehouse
from dbstar.workspace import Workspace
from dbstar_profiling.catalog import Table, quote

_METRICS_TRIED = 5
_MANY_ROWS = 100_000
_MANY_PARTITIONS_BYTES = 10**9


def _session(workspace: Workspace) -> Session:
    return cast(SnowflakeWarehouse, workspace.warehouse).session


def _largest(workspace: Workspace) -> Table:
    """It is only ever explained, never read."""
    tables = [t for t in workspace.catalog if not t.is_view and (t.bytes or 0) >= _MANY_PARTITIONS_BYTES]
    if not tables:
        raise Inapplicable("No table is large enough to show it.")
    return max(tables, key=lambda table: table.bytes or 0)


def _versions(workspace: Workspace) -> str:
    server = str(_session(workspace).value("SELECT CURRENT_VERSION()")).split()[0]
    return f"Snowflake {server}, connector {version('snowflake-connector-python')}."


def _feature(feature: Feature, workspace: Workspace) -> str:
    value = str(workspace.warehouse.fetch(feature.sql)[0][0])
    expect(value == feature.expected, f"It gave {value}, not {feature.expected}.")
    return f"Used for {feature.needed_for}."


def _session_parameters(workspace: Workspace) -> str:
    session = _session(workspace)
    shown = {record["key"]: str(record["value"]).lower() for record in session.records("SHOW PARAMETERS")}
    ignored = [key for key, value in session.pinned.items() if shown.get(key) != str(value).lower()]
    expect(not ignored, f"These aren't as dbstar set them: {', '.join(ignored)}.")
    expect(not session.secondary_roles(), "Secondary roles are active.", is_needed=False)
    return "The time zone, weeks and quoting are as dbstar set them, and no secondary role shows."


def _offsets(workspace: Workspace) -> str:
    moment = "'2024-01-31 23:30:00 -12:00'::TIMESTAMP_TZ"
    [days] = workspace.warehouse.fetch(f"SELECT {moment}::DATE, {moment}::TIMESTAMP_LTZ::DATE")
    here = dt.datetime(2024, 2, 1, 11, 30, tzinfo=dt.UTC).astimezone(workspace.zone).date()
    expect(days[1] == here, "TIMESTAMP_LTZ isn't cut into days in the session's zone.")
    expect(days[0] == dt.date(2024, 1, 31), "TIMESTAMP_TZ isn't cut in its own zone.", is_needed=False)
    return "TIMESTAMP_TZ is cut into days in its own zone, and TIMESTAMP_LTZ in the session's."


def _batches(workspace: Workspace) -> str:
    rows = workspace.warehouse.fetch(
        "SELECT ROW_NUMBER() OVER (ORDER BY SEQ4()) AS n, MD5(SEQ4()::VARCHAR) AS filler "
        f"FROM TABLE(GENERATOR(ROWCOUNT => {_MANY_ROWS})) ORDER BY n"
    )
    expect([row[0] for row in rows] == list(range(1, _MANY_ROWS + 1)), "Rows were lost or out of order.")
    return f"{_MANY_ROWS:,} generated rows arrive whole and in order."


def _timeout(workspace: Workspace) -> str:
    whole, started = current_meter(), time.monotonic()
    brief = Meter(
        dataclasses.replace(whole.limits, query_seconds=1), cancellation=whole.cancellation, whole=whole
    )
    try:
        with metered(brief):
            _session(workspace).run("SELECT SYSTEM$WAIT(10)", 1, brief.charge())
    except LimitExceeded:
        return f"A wait of 10 s, limited to 1 s, ended after {time.monotonic() - started:.1f} s."
    raise Broken("A statement outlasted its time limit.")


def _plans(workspace: Workspace) -> str:
    table = small_table(workspace)
    column = table.columns[0].name
    scans = explain(_session(workspace), f"SELECT {quote(column)} FROM {table.sql}").scans
    is_named = len(scans) == 1 and [name.strip('"') for name in scans[0].get("expressions", [])] == [column]
    expect(is_named, "Plans don't name the columns read, so whole partitions are counted.", is_needed=False)
    return "A plan names the columns that it reads."


def _sample_plans(workspace: Workspace) -> str:
    table = _largest(workspace)
    sample = explain(_session(workspace), f"SELECT * FROM {table.sql} SAMPLE SYSTEM (1) SEED (1)").bytes
    share = sample / (table.bytes or 1)
    expect(
        share < 0.5, "A plan ignores a sample, so large tables are profiled on recent rows.", is_needed=False
    )
    return f"A 1% sample of blocks is planned at {share:.1%} of its table."


def _stored_ends(workspace: Workspace) -> str:
    table = _largest(workspace)
    name = next((quote(c.name) for c in table.columns if c.kind in ("date", "timestamp")), None)
    if name is None:
        raise Inapplicable("The largest table has no date.")
    size = explain(_session(workspace), f"SELECT MIN({name}), MAX({name}) FROM {table.sql}").bytes
    expect(size < (table.bytes or 0) / 100, "A date's MIN and MAX are planned as a scan.", is_needed=False)
    return "A date's MIN and MAX come from metadata."


def _estimates(workspace: Workspace) -> str:
    table, warehouse = small_table(workspace), workspace.warehouse
    # The clock keeps the result cache from answering.
    sql = f"SELECT COUNT(DISTINCT HASH({quote(table.columns[0].name)}, CURRENT_TIMESTAMP)) FROM {table.sql}"
    estimate, query_id = warehouse.cost(sql), warehouse.query(sql, 1).query_id
    scanned = _session(workspace).value(
        "SELECT bytes_scanned "
        f"FROM TABLE({quote(table.parts[0])}.INFORMATION_SCHEMA.QUERY_HISTORY_BY_SESSION()) "
        f"WHERE query_id = {literal(query_id or '')}"
    )
    if not estimate or not scanned:
        raise Inapplicable("The query history gave no figure to compare.")
    return f"One column of the smallest table scanned {scanned / estimate:.2f} times its estimate."


def _semantic_views(workspace: Workspace) -> str:
    listed = workspace.warehouse.semantic_views()
    if not listed:
        raise Inapplicable("The role sees none.")
    files = [file for file in workspace.semantic_files if file.view]
    expect(len(files) == len(listed), f"Only {len(files)} of {len(listed)} can be read.", is_needed=False)
    metrics = read_semantic_metrics(files, workspace.catalog, [])
    for name, metric in list(metrics.items())[:_METRICS_TRIED]:
        dimensions = list(shared_dimensions(metric.model, metric.homes()))[:1] if metric.homes() else []
        select = semantic_select(MetricQuery([name], dimensions), metrics, "snowflake")
        # Compiled by Snowflake, and not run.
        explain(_session(workspace), render(select, "snowflake"))
    return f"{len(files)} can be read, and Snowflake accepts dbstar's SQL for their metrics."


def _view_definitions(workspace: Workspace) -> str:
    views = [table for table in workspace.catalog if table.is_view and not table.family]
    if not views:
        raise Inapplicable("The role sees no view.")
    hidden = sum(not workspace.warehouse.view_definitions(view.parts[0]).get(view.parts) for view in views)
    otherwise = (
        f"{hidden} of {len(views)} views hide their SQL, so any mark of personal data masks them whole."
    )
    expect(not hidden, otherwise, is_needed=False)
    return "Every view's SQL can be read, to follow marks of personal data."


def _grants(workspace: Workspace) -> str:
    session = _session(workspace)
    unread = write_access(session, user=session.user_name).unread
    expect(not unread, f"Listings of grants that can't be read: {len(unread)}.", is_needed=False)
    return "The grants of every role that the user holds can be read."


TRIALS: dict[str, Trial] = {
    "versions": _versions,
    **{feature.name: partial(_feature, feature) for feature in FEATURES},
    "session": _session_parameters,
    "offsets": _offsets,
    "batches": _batches,
    "timeout": _timeout,
    "columns in plans": _plans,
    "samples in plans": _sample_plans,
    "stored ends": _stored_ends,
    "estimates": _estimates,
    "semantic views": _semantic_views,
    "view definitions": _view_definitions,
    "grants": _grants,
}
