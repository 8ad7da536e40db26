"""SQL for an administrator to read and run. dbstar itself never runs it."""

from __future__ import annotations

from collections.abc import Sequence

from dbstar.sql.render import spelt
from dbstar.warehouse.snowflake.show import stored_name
from dbstar_profiling.catalog import Catalog

READER = "DBSTAR_READER"
_READABLE = ("TABLES", "VIEWS", "MATERIALIZED VIEWS", "DYNAMIC TABLES", "EXTERNAL TABLES", "ICEBERG TABLES")
_MOST_SINGLE_GRANTS = 200


def reader_sql(databases: Sequence[str], narrowed: Catalog | None, warehouse: str | None, user: str) -> str:
    """`narrowed` is the catalog where the settings permit only some of the databases' tables."""
    lines = [
        "-- A role that can only read. Run as SECURITYADMIN, then set [snowflake] role to it.",
        f"CREATE ROLE IF NOT EXISTS {READER};",
        f"GRANT USAGE ON WAREHOUSE {_written(warehouse) if warehouse else '<warehouse>'} TO ROLE {READER};",
    ]
    grants = [f"USAGE ON DATABASE {_stored(database)}" for database in databases]
    if narrowed:
        schemas = sorted({_stored(*table.parts[:2]) for table in narrowed})
        grants += [f"USAGE ON SCHEMA {schema}" for schema in schemas]
        if len(narrowed) <= _MOST_SINGLE_GRANTS:
            lines.append(
                "-- dbt drops these grants when it rebuilds a model, unless it is in the model's `grants`."
            )
            grants += [
                f"SELECT ON {'VIEW' if table.is_view else 'TABLE'} {_stored(*table.parts)}"
                for table in narrowed
            ]
        else:
            lines.append(
                "-- These cover whole schemas, so revoke SELECT on what the settings exclude in them."
            )
            grants += [grant for schema in schemas for grant in _everything_in(f"SCHEMA {schema}")]
    else:
        for database in map(_stored, databases):
            grants += [f"USAGE ON {when} SCHEMAS IN DATABASE {database}" for when in ("ALL", "FUTURE")]
            grants += _everything_in(f"DATABASE {database}")
    lines += [f"GRANT {grant} TO ROLE {READER};" for grant in grants]
    return "\n".join([*lines, f"GRANT ROLE {READER} TO USER {_written(user)};"])


def scratch_sql(role: str | None, database: str | None, user: str) -> str:
    role, database = _written(role or "DBSTAR_SCRATCH"), _written(database or "DBSTAR_SCRATCH")
    return "\n".join(
        [
            "-- Only for `dbstar dbt fix`: a role that reads the same and writes to one empty database.",
            "-- Create the database as SYSADMIN, then set [dbt] scratch_role and scratch_database.",
            f"CREATE TRANSIENT DATABASE IF NOT EXISTS {database};",
            f"CREATE ROLE IF NOT EXISTS {role};",
            f"GRANT ROLE {READER} TO ROLE {role};",
            f"GRANT USAGE, CREATE SCHEMA ON DATABASE {database} TO ROLE {role};",
            f"GRANT ROLE {role} TO USER {_written(user)};",
        ]
    )


def _everything_in(scope: str) -> list[str]:
    return [f"SELECT ON {when} {kind} IN {scope}" for kind in _READABLE for when in ("ALL", "FUTURE")]


def _stored(*parts: str) -> str:
    return ".".join(spelt(part, "snowflake") for part in parts)


def _written(name: str) -> str:
    """A name as a connection gives it, where case matters only inside quotes."""
    return _stored(stored_name(name))
