"""Whether dbt can be run in a scratch database without being able to change anything else.

`doctor` and the commands that build there both ask here, so that they can't disagree.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from dbstar.core.errors import DbstarError
from dbstar.warehouse.snowflake.grants import WriteAccess, write_access
from dbstar.warehouse.snowflake.session import Session
from dbstar.warehouse.snowflake.show import stored_name


class Doubt(NamedTuple):
    """A risk that a person may accept."""

    reason: str
    advice: str


def scratch_database(written: str, in_use: Collection[str]) -> str:
    """Its stored name. `in_use` are the stored names of the project's own databases."""
    scratch = stored_name(written)
    if not re.fullmatch(r"[A-Z_][A-Z0-9_$]*", scratch):
        raise DbstarError("dbt.scratch_database must be a name that needs no quotes.")
    if scratch in in_use:
        raise DbstarError(f"The project uses {scratch} itself; name an empty dbt.scratch_database.")
    return scratch


class Isolation:
    def __init__(self, session: Session, role: str, scratch: str) -> None:
        self._role, self._scratch, self.user = role, scratch, session.user_name
        self._of_role = write_access(session, role)
        # dbt logs in with secondary roles on, and a macro can switch to any role that the user has.
        self._of_user = write_access(session, role, user=self.user)

    @property
    def lacks_scratch(self) -> bool:
        access = self._of_role
        return not access.unread and self._scratch not in access.databases | access.playgrounds

    def doubt(self, in_use: Collection[str]) -> Doubt | None:
        """None if it is proven. Raises if the role itself can write elsewhere."""
        role, scratch = self._role, self._scratch
        if beyond := self._first_beyond(self._of_role, in_use):
            raise DbstarError(
                f"The role {role} can write outside {scratch}, by {beyond}; "
                "revoke that, or make the role that `dbstar doctor` prints."
            )
        if beyond := self._first_beyond(self._of_user, in_use):
            return Doubt(
                f"The user {self.user} can write outside {scratch}, by {beyond}",
                f"use a --target whose user has only {role}",
            )
        if unread := self._of_user.unread:
            return Doubt(
                f"The grants of {role} can't all be read ({unread[0][:200]})",
                f"ask an administrator to grant it to {self.user}",
            )
        return None

    def _first_beyond(self, access: WriteAccess, in_use: Collection[str]) -> str:
        elsewhere = [grants[0] for grants in access.beyond(self._scratch, in_use).values()]
        return next(map(str, [*elsewhere, *access.account]), "")
