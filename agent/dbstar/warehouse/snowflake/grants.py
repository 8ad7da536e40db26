"""What a role can change, through every role it inherits."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from dbstar.warehouse.snowflake.session import Record, Session
from dbstar.warehouse.snowflake.show import SHOW_LIMIT, dotted, stored_name
from dbstar_profiling.catalog import QueryError, name_parts, quote

# Any privilege that isn't listed counts as a way to write, so that new ones err on the safe side.
_READING = {"SELECT", "USAGE", "REFERENCES", "REFERENCE_USAGE", "MONITOR", "READ", "IMPORTED PRIVILEGES"}
_ACCOUNT_WRITING = ("CREATE ", "MANAGE ", "APPLY ", "ATTACH ")


@dataclass(frozen=True)
class Grant:
    privilege: str
    kind: str
    name: str
    role: str

    def __str__(self) -> str:
        return f"{self.privilege} on {self.kind.lower()} {self.name} (through {self.role})"


@dataclass
class WriteAccess:
    databases: dict[str, list[Grant]] = field(default_factory=lambda: defaultdict(list))
    """By stored database name, the grants that allow a change in it."""
    account: list[Grant] = field(default_factory=list)
    """Privileges to create or manage things outside any database."""
    unread: list[str] = field(default_factory=list)
    """Listings that failed or were cut short. While there are any, no database is proven safe."""


def write_access(session: Session, role: str | None = None, *, user: str | None = None) -> WriteAccess:
    """Inspect `role`, written as in a connection, or else the session's own.

    With `user`, also every role granted to that user: what a login gets when it leaves
    secondary roles on, as dbt's does.
    """
    access = WriteAccess()
    first = quote(stored_name(role) if role else session.role)
    pending = [f"ROLE {first}", 'ROLE "PUBLIC"', *([f"USER {quote(stored_name(user))}"] if user else [])]
    seen = set()
    while pending:
        holder = pending.pop(0)
        if holder in seen:
            continue
        seen.add(holder)
        records = _show(session, f"SHOW GRANTS TO {holder}", access)
        if not holder.startswith("USER "):
            records += _show(session, f"SHOW FUTURE GRANTS TO {holder}", access)
        for record in records:
            grant = _grant(record, ".".join(name_parts(holder[holder.index('"') :])))
            if inherited := _inherited(grant):
                pending.append(inherited)
            else:
                _file(grant, access)
    access.databases = dict(access.databases)
    return access


def _show(session: Session, command: str, access: WriteAccess) -> list[Record]:
    try:
        records = session.records(command)
    except QueryError as error:
        access.unread.append(f"{command} failed: {error}")
        return []
    if len(records) == SHOW_LIMIT:
        access.unread.append(f"{command} stopped at {SHOW_LIMIT:,} rows.")
    return records


def _grant(record: Record, holder: str) -> Grant:
    if record.get("role"):
        # A user's roles are listed in a shape of their own.
        return Grant("USAGE", "ROLE", quote(record["role"].strip('"')), holder)
    kind = record.get("granted_on") or f"FUTURE {record.get('grant_on')}"
    return Grant(record["privilege"], kind.replace("_", " "), record["name"], holder)


def _inherited(grant: Grant) -> str | None:
    if grant.privilege != "USAGE" or grant.kind not in ("ROLE", "DATABASE ROLE"):
        return None
    parts = name_parts(grant.name)
    # The roles of the SNOWFLAKE database open Snowflake's features, not the account's data.
    return None if len(parts) > 1 and parts[0] == "SNOWFLAKE" else f"{grant.kind} {dotted(*parts)}"


def _file(grant: Grant, access: WriteAccess) -> None:
    parts = name_parts(grant.name)
    if grant.kind == "ACCOUNT":
        if grant.privilege.startswith(_ACCOUNT_WRITING):
            access.account.append(grant)
    elif grant.kind in ("ROLE", "USER"):
        if grant.privilege == "OWNERSHIP":
            access.account.append(grant)
    elif grant.kind == "DATABASE" or len(parts) > 1:
        # A procedure runs with its owner's rights.
        calls = grant.kind.endswith("PROCEDURE") and grant.privilege == "USAGE"
        if grant.privilege not in _READING or calls:
            access.databases[parts[0]].append(grant)
