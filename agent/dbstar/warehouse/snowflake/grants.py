"""What a role can change, through every role it inherits."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cache

from dbstar.warehouse.snowflake.session import Record, Session
from dbstar.warehouse.snowflake.show import SHOW_LIMIT, dotted, stored_name
from dbstar_profiling.catalog import QueryError, name_parts, quote

# Any privilege that isn't listed counts as a way to write, so that new ones err on the safe side.
_READING = {"SELECT", "USAGE", "REFERENCES", "REFERENCE_USAGE", "MONITOR", "READ", "IMPORTED PRIVILEGES"}
_ACCOUNT_WRITING = ("CREATE ", "MANAGE ", "APPLY ", "ATTACH ")
# Every account's PUBLIC role starts with these, and none of them reaches a table.
_STOCK_PRIVILEGES = re.compile(r"MANAGE ARTIFACT PUBLICATION|MANAGE ACCESS ON \w+ ARTIFACTS")
_STOCK_DATABASE_ROLES = {
    "ALERT_VIEWER", "COPILOT_USER", "CORE_VIEWER", "CORTEX_USER", "ML_USER", "MONITORING_VIEWER",
}  # fmt: skip
# Snowflake's playground, in which PUBLIC may create schemas, and each user's own.
_PLAYGROUND = re.compile(r"SNOWFLAKE_LEARNING_DB|USER\$.+")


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
    playgrounds: dict[str, list[Grant]] = field(default_factory=lambda: defaultdict(list))
    """As `databases`, for those that Snowflake opens to everyone. They matter only if they hold the data."""

    def beyond(self, scratch: str | None, in_use: Collection[str]) -> dict[str, list[Grant]]:
        """The databases other than `scratch` in which a change could do harm."""
        used = {name: grants for name, grants in self.playgrounds.items() if name in in_use}
        return {name: grants for name, grants in (self.databases | used).items() if name != scratch}


def write_access(session: Session, role: str | None = None, *, user: str | None = None) -> WriteAccess:
    """Inspect `role`, written as in a connection, or else the session's own.

    With `user`, a name as stored, also every role granted to that user: what a login gets when it leaves
    secondary roles on, as dbt's does.
    """
    access = WriteAccess()
    first = quote(stored_name(role) if role else session.role)
    pending = [f"ROLE {first}", 'ROLE "PUBLIC"', *([f"USER {quote(user)}"] if user else [])]
    seen = set()

    @cache
    def snowflakes_roles() -> set[str]:
        try:
            return {record["name"] for record in session.records("SHOW DATABASE ROLES IN DATABASE SNOWFLAKE")}
        except QueryError:
            return set()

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
            if grant.privilege == "USAGE" and grant.kind in ("ROLE", "DATABASE ROLE"):
                pending += _inherited(grant, holder, snowflakes_roles)
            else:
                _file(grant, access)
    access.databases, access.playgrounds = dict(access.databases), dict(access.playgrounds)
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


def _inherited(grant: Grant, holder: str, snowflakes_roles: Callable[[], set[str]]) -> list[str]:
    parts = list(name_parts(grant.name))
    if grant.kind == "DATABASE ROLE" and len(parts) == 1:
        # Its database may be left out: that of a database role that holds it, or else SNOWFLAKE.
        if holder.startswith("DATABASE ROLE"):
            parts.insert(0, name_parts(holder[holder.index('"') :])[0])
        elif parts[0] in _STOCK_DATABASE_ROLES or parts[0] in snowflakes_roles():
            parts.insert(0, "SNOWFLAKE")
    # The roles of the SNOWFLAKE database open Snowflake's features, not the account's data.
    return [] if len(parts) > 1 and parts[0] == "SNOWFLAKE" else [f"{grant.kind} {dotted(*parts)}"]


def _file(grant: Grant, access: WriteAccess) -> None:
    parts = name_parts(grant.name)
    if grant.kind == "ACCOUNT":
        if grant.privilege.startswith(_ACCOUNT_WRITING) and not _STOCK_PRIVILEGES.fullmatch(grant.privilege):
            access.account.append(grant)
    elif grant.kind in ("ROLE", "USER"):
        if grant.privilege == "OWNERSHIP":
            access.account.append(grant)
    elif grant.kind == "DATABASE" or len(parts) > 1:
        # A procedure runs with its owner's rights.
        calls = grant.kind.endswith("PROCEDURE") and grant.privilege == "USAGE"
        # Nothing in the SNOWFLAKE database is the account's data.
        if (grant.privilege not in _READING or calls) and parts[0] != "SNOWFLAKE":
            places = access.playgrounds if _PLAYGROUND.fullmatch(parts[0]) else access.databases
            places[parts[0]].append(grant)
