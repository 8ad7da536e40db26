"""The Snowflake adapter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from dbstar.core.errors import DbstarError
from dbstar.core.settings import Settings
from dbstar.warehouse.snowflake.credentials import from_connection_name, from_dbt_target
from dbstar.warehouse.snowflake.options import read_options
from dbstar.warehouse.snowflake.session import Session
from dbstar.warehouse.snowflake.warehouse import SnowflakeWarehouse
from dbstar_profiling.families import FamilyOptions


def open_snowflake(
    settings: Settings,
    *,
    target: Mapping[str, Any] | None = None,
    connection: object | None = None,
    project_databases: Sequence[str] = (),
) -> SnowflakeWarehouse:
    """Use a caller's session or connection, else a rendered dbt target, else `settings.connection`.

    `project_databases`, where a dbt project's sources and models live, are read beside the
    connection's own database unless `access.databases` says otherwise.
    """
    options, families = read_options(settings), settings.section("families", FamilyOptions)
    if connection is not None:
        session = Session.borrow(connection, settings, options)
    elif target is not None:
        session = Session.log_in(from_dbt_target(target), settings, options)
    elif settings.connection:
        session = Session.log_in(from_connection_name(settings.connection), settings, options)
    else:
        raise DbstarError("No Snowflake connection is named; pass --connection NAME or --project-dir DIR.")
    return SnowflakeWarehouse(session, settings.access, options, project_databases, families)
