"""SQL for an administrator to read and run. dbstar itself never runs it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dbstar.sql.render import spelt
from dbstar.warehouse.snowflake.show import stored_name
from dbstar_profiling.catalog import Catalog, Table

READER = "DBSTAR_READER"
_READABLE = (
    "TABLES", "VIEWS", "MATERIALIZED VIEWS", "DYNAMIC TABLES", "EXTERNAL TABLES", "ICEBERG TABLES",
    "SEMANTIC VIEWS",
)  # fmt: skip
_MOST_SINGLE_GRANTS = 200


@dataclass
class Reading:
    """What the role is to read."""

    databases: Sequence[str]
    shares: Sequence[str]
    narrowed: Catalog | None
    """The catalog, where the settings permit only some of the databases' tables."""
    future_kinds: Mapping[tuple[str, str], set[str] | None]
    """The kinds of object on which each schema has future grants of its own; None if that can't be listed."""


def reader_sql(reading: Reading, warehouse: str | None, user: str) -> str:
    """`user` is a name as stored."""
    lines = [
        "-- A role that can only read. Run as SECURITYADMIN, then set [snowflake] role to it.",
        f"CREATE ROLE IF NOT EXISTS {READER};",
        _grant(f"USAGE ON WAREHOUSE {_written(warehouse) if warehouse else '<warehouse>'}"),
    ]
    if reading.shares:
        lines.append("-- A shared database takes this one grant, from its owner, and no narrower one.")
        lines += [_grant(f"IMPORTED PRIVILEGES ON DATABASE {_stored(name)}") for name in reading.shares]
    lines += [_grant(f"USAGE ON DATABASE {_stored(name)}") for name in reading.databases]
    if reading.narrowed:
        lines += _some_tables([t for t in reading.narrowed if t.parts[0] in reading.databases], reading)
    else:
        for database in map(_stored, reading.databases):
            lines += [_grant(f"USAGE ON {when} SCHEMAS IN DATABASE {database}") for when in ("ALL", "FUTURE")]
            lines += _select("ALL", _READABLE, f"DATABASE {database}")
            lines += _select("FUTURE", _READABLE, f"DATABASE {database}")
        lines += _in_schemas_with_their_own(reading)
    return "\n".join([*lines, f"GRANT ROLE {READER} TO USER {_stored(user)};"])


def _some_tables(tables: Sequence[Table], reading: Reading) -> list[str]:
    schemas = sorted({_stored(*table.parts[:2]) for table in tables})
    lines = [_grant(f"USAGE ON SCHEMA {schema}") for schema in schemas]
    if len(tables) <= _MOST_SINGLE_GRANTS:
        lines.append(
            "-- dbt drops these grants when it rebuilds a model, unless it is in the model's `grants`."
        )
        kinds = {False: "TABLE", True: "VIEW"}
        return lines + [_grant(f"SELECT ON {kinds[t.is_view]} {_stored(*t.parts)}") for t in tables]
    lines.append("-- These cover whole schemas, so revoke SELECT on what the settings exclude in them.")
    lines += [line for schema in schemas for line in _select("ALL", _READABLE, f"SCHEMA {schema}")]
    lines.append("-- A schema's first future grant would switch off its database's, for every role. So none")
    lines.append(
        "-- is added where there is none, and rebuilt models there need this role in their `grants`."
    )
    return lines + _in_schemas_with_their_own(reading)


def _in_schemas_with_their_own(reading: Reading) -> list[str]:
    lines = []
    for schema, kinds in reading.future_kinds.items():
        overridden = [kind for kind in _READABLE if kind in (kinds or ())]
        lines += _select("FUTURE", overridden, f"SCHEMA {_stored(*schema)}")
    if lines:
        lines.insert(0, "-- These schemas have future grants of their own, which override their database's.")
    if None in reading.future_kinds.values():
        lines.append("-- Not every schema's future grants could be listed. One that has any overrides its")
        lines.append("-- database's, and needs GRANT SELECT ON FUTURE ... IN SCHEMA as well.")
    return lines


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
            "-- dbt can switch to any role of its user, so name one with no other role that writes.",
            f"GRANT ROLE {role} TO USER {_stored(user)};",
        ]
    )


def _select(when: str, kinds: Sequence[str], scope: str) -> list[str]:
    return [_grant(f"SELECT ON {when} {kind} IN {scope}") for kind in kinds]


def _grant(privilege: str) -> str:
    return f"GRANT {privilege} TO ROLE {READER};"


def _stored(*parts: str) -> str:
    return ".".join(spelt(part, "snowflake") for part in parts)


def _written(name: str) -> str:
    """A name as a connection gives it, where case matters only inside quotes."""
    return _stored(stored_name(name))
