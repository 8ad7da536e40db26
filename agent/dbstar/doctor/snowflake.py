"""The checks that apply to Snowflake alone."""

from __future__ import annotations

import contextlib
import datetime as dt
from collections.abc import Callable
from functools import partial
from typing import cast

from dbstar.core.background import in_parallel
from dbstar.core.errors import DbstarError, LimitExceeded
from dbstar.core.meter import current_meter
from dbstar.dbt.project import DbtOptions
from dbstar.doctor import snowflake_live
from dbstar.doctor.features import FEATURES
from dbstar.doctor.report import Report, some
from dbstar.doctor.setup_sql import Reading, reader_sql, scratch_sql
from dbstar.warehouse.snowflake.estimate import explain
from dbstar.warehouse.snowflake.grants import WriteAccess, write_access
from dbstar.warehouse.snowflake.isolation import Isolation, scratch_database
from dbstar.warehouse.snowflake.listing import Listing
from dbstar.warehouse.snowflake.session import Session
from dbstar.warehouse.snowflake.show import dotted, stored_name
from dbstar.warehouse.snowflake.warehouse import SnowflakeWarehouse
from dbstar.workspace import Workspace
from dbstar_profiling.catalog import QueryError, Table

Trial = Callable[[Workspace], str]


class _Missing(Exception):
    """A feature ran, but not as dbstar needs it to."""


def _warehouse(workspace: Workspace) -> SnowflakeWarehouse:
    return cast(SnowflakeWarehouse, workspace.warehouse)


def check_login(workspace: Workspace, report: Report) -> None:
    session = _warehouse(workspace).session
    version = session.value("SELECT CURRENT_VERSION()")
    report.add(
        "connection",
        "passed",
        f"Snowflake {version}, account {session.account}, user {session.user}, role {session.role}, "
        f"warehouse {session.warehouse or '(none)'}.",
    )


def check_role(workspace: Workspace, report: Report) -> None:
    session = _warehouse(workspace).session
    access = write_access(session)
    access.databases = access.beyond(None, _databases_in_use(workspace))
    advice = "The guard lets only SELECT through, but a role that can't write is safer; see the grants below."
    if access.databases or access.account:
        report.add("role", "warning", f"{session.role} can write: {_describe(access)}. {advice}")
    if access.unread:
        report.add("role", "not_run", f"Where {session.role} can write isn't fully known. {access.unread[0]}")
    elif not access.databases and not access.account:
        report.add("role", "passed", f"{session.role} and the roles it inherits can only read.")
    active = session.secondary_roles()
    if active is None:
        report.add(
            "secondary roles", "not_run", "They were turned off at login, but that can't be confirmed."
        )
    elif active:
        report.add(
            "secondary roles", "warning", f"{active} are active, and add their privileges to the role's."
        )
    else:
        report.add("secondary roles", "passed", "Off.")


def check_scratch_role(workspace: Workspace, report: Report) -> None:
    options = workspace.settings.section("dbt", DbtOptions)
    role, scratch = options.scratch_role, options.scratch_database
    if not role or not scratch:
        if workspace.project or role or scratch:
            advice = "`dbt fix` needs both dbt.scratch_role and dbt.scratch_database; see the set-up below."
            report.add("scratch role", "not_run", advice)
        return
    session, in_use = _warehouse(workspace).session, _databases_in_use(workspace)
    try:
        isolation = Isolation(session, role, scratch_database(scratch, in_use))
        doubt = isolation.doubt(in_use)
    except DbstarError as refusal:
        report.add("scratch role", "warning", f"`dbt fix` will refuse to run. {refusal}")
        return
    if isolation.lacks_scratch:
        report.add("scratch role", "warning", f"{role} can't write to {scratch}; see the set-up below.")
    elif doubt and options.accept_unproven_isolation:
        report.add("scratch role", "warning", f"{doubt.reason}; dbt.accept_unproven_isolation accepts that.")
    elif doubt:
        report.add(
            "scratch role", "warning", f"`dbt fix` will refuse to run. {doubt.reason}; {doubt.advice}."
        )
    else:
        report.add("scratch role", "passed", f"{isolation.user} can write to {scratch} and nowhere else.")


def _databases_in_use(workspace: Workspace) -> set[str]:
    names = [_warehouse(workspace).session.database, *workspace.settings.access.databases]
    # A project that doesn't parse is reported by its own check.
    with contextlib.suppress(DbstarError):
        if workspace.artifacts:
            manifest = workspace.artifacts.manifest()
            nodes = (*manifest["sources"].values(), *manifest["nodes"].values())
            names += [node.get("database") for node in nodes if node.get("relation_name")]
    return {stored_name(name) for name in names if name}


def _describe(access: WriteAccess) -> str:
    places = [f"in {name}, by {some(list(map(str, grants)), 1)}" for name, grants in access.databases.items()]
    if access.account:
        places.append(f"in the account, by {some(list(map(str, access.account)), 1)}")
    return some(places, 8, "; ")


def suggest_grants(workspace: Workspace, report: Report) -> None:
    warehouse = _warehouse(workspace)
    session, settings = warehouse.session, workspace.settings
    listing = Listing(session, settings.access)
    try:
        databases, catalog = warehouse.databases(), warehouse.catalog()
        listing.databases(databases)
    except DbstarError:
        # The failure is already reported, and missing grants are its likeliest cause.
        databases, catalog = [stored_name(session.database or "<database>")], None
    narrowed = catalog if settings.access.include or settings.access.exclude else None
    options = settings.section("dbt", DbtOptions)
    own = [name for name in databases if name not in listing.shared]
    schemas = sorted({table.parts[:2] for table in catalog or () if table.parts[0] in own})
    futures = dict(
        zip(schemas, in_parallel([partial(_future_kinds, session, s) for s in schemas]), strict=True)
    )
    reading = Reading(own, [name for name in databases if name not in own], narrowed, futures)
    report.grants = (
        reader_sql(reading, session.warehouse, session.user_name)
        + "\n\n"
        + scratch_sql(options.scratch_role, options.scratch_database, session.user_name)
    )


def _future_kinds(session: Session, schema: tuple[str, str]) -> set[str] | None:
    try:
        records = session.records(f"SHOW FUTURE GRANTS IN SCHEMA {dotted(*schema)}")
    except QueryError:
        return None
    return {record["grant_on"].replace("_", " ") + "S" for record in records}


def check_features(workspace: Workspace, report: Report) -> None:
    for name, (trial, consequence) in _TRIALS.items():
        try:
            report.add(name, "passed", trial(workspace))
        except (QueryError, LimitExceeded, _Missing) as error:
            report.add(name, "warning", f"{consequence} ({error})")
    for feature in FEATURES:
        try:
            value = str(workspace.warehouse.fetch(feature.sql)[0][0])
            fault = None if value == feature.expected else f"It gave {value}, not {feature.expected}."
        except QueryError as error:
            fault = str(error)
        if fault:
            report.add(feature.name, "failed", f"Needed for {feature.needed_for}. {fault}")
        else:
            report.add(feature.name, "passed", f"Used for {feature.needed_for}.")


def _smallest_table(workspace: Workspace) -> Table:
    try:
        tables = [table for table in workspace.catalog if not table.is_view]
    except DbstarError:
        tables = []
    if not tables:
        raise _Missing("There is no base table to try it on.")
    return min(tables, key=lambda table: (not table.row_count, table.bytes or 0))


def _try_explain(workspace: Workspace) -> str:
    table = _smallest_table(workspace)
    size = explain(_warehouse(workspace).session, f"SELECT * FROM {table.sql}").bytes
    return f"Reading {table.name} is estimated at {size:,} bytes."


def _try_versions(workspace: Workspace) -> str:
    table = _smallest_table(workspace)
    if workspace.warehouse.versions([table])[table.name] is None:
        raise _Missing(f"{table.name} has no usable LAST_ALTERED.")
    return "INFORMATION_SCHEMA gives each table's LAST_ALTERED, rows and bytes."


def _try_keys(workspace: Workspace) -> str:
    warehouse, table = workspace.warehouse, _smallest_table(workspace)
    known = warehouse.problems()
    warehouse.declared_keys([table])
    if new := [problem for problem in warehouse.problems() if problem not in known]:
        raise _Missing(new[0])
    return "SHOW lists primary, unique and foreign keys."


def _try_sample(workspace: Workspace) -> str:
    workspace.warehouse.fetch(
        f"SELECT 1 FROM {_smallest_table(workspace).sql} SAMPLE SYSTEM (1) SEED (1) LIMIT 0"
    )
    return "Used to profile large tables."


def _try_time_zone(workspace: Workspace) -> str:
    shown = _warehouse(workspace).session.records("SHOW PARAMETERS LIKE 'TIMEZONE'")
    zone, wanted = shown[0]["value"] if shown else "unknown", workspace.settings.timezone
    if zone.removeprefix("Etc/") != wanted.removeprefix("Etc/"):
        raise _Missing(f"The session's is {zone}, not {wanted}.")
    return f"{wanted}."


def _try_week_start(workspace: Workspace) -> str:
    wanted = _warehouse(workspace).session.pinned["WEEK_START"] or 1
    [(day,)] = workspace.warehouse.fetch("SELECT DATE_TRUNC('week', '2024-01-10'::DATE)")
    if cast(dt.date, day).isoweekday() != wanted:
        raise _Missing(f"A week began on {day:%A}.")
    return f"Weeks start on {day:%A}."


def _try_query_ids(workspace: Workspace) -> str:
    query_id = workspace.warehouse.query("SELECT 1", 1).query_id
    if not query_id:
        raise _Missing("The reply had none.")
    return f"The last was {query_id}."


def _try_timeout(workspace: Workspace) -> str:
    shown = _warehouse(workspace).session.records("SHOW PARAMETERS LIKE 'STATEMENT_TIMEOUT_IN_SECONDS'")
    seconds = int(shown[0]["value"]) if shown else 0
    if not 0 < seconds <= current_meter().limits.query_seconds + 1:
        raise _Missing("The session doesn't show the timeout that dbstar set.")
    return f"Snowflake stops a statement after {seconds} seconds."


# Each with what happens without it.
_TRIALS: dict[str, tuple[Trial, str]] = {
    "EXPLAIN": (_try_explain, "Costs are estimated from whole tables' sizes, and views count as nothing."),
    "table versions": (_try_versions, "Cached profiles prove nothing, so checks run more queries."),
    "declared keys": (_try_keys, "Keys and joins are found from the data alone."),
    "SAMPLE": (_try_sample, "Very large tables can't be profiled."),
    "time zone": (_try_time_zone, "Days may be cut at other hours than the settings say."),
    "week start": (_try_week_start, "Weeks may start on another day than the settings say."),
    "statement timeout": (_try_timeout, "Only dbstar's own timer stops a long query."),
    "query ids": (_try_query_ids, "Steps can't be traced in Snowflake's query history."),
}


CHECKS = {
    "role": check_role,
    "features": check_features,
    "grants": suggest_grants,
    "scratch role": check_scratch_role,
}


CONTRACT = snowflake_live.TRIALS
