"""What profiling may spend, as the caller sees it."""

from __future__ import annotations

from typing import Any, Protocol

from dbstar_profiling.catalog import Connection


class TooCostly(Exception):
    """One statement was refused or stopped for its cost. Profiling goes on without it."""

    def __init__(self, reason: str, *, was_stopped: bool = False) -> None:
        super().__init__(reason)
        self.was_stopped = was_stopped
        """It ran until a limit stopped it, so trying it again would cost as much again."""


class Budget(Protocol):
    @property
    def is_rationed(self) -> bool:
        """Whether profiling only serves a question, and so should make do with what it has."""

    def bytes_left(self) -> float: ...

    def cost(self, sql: str) -> int | None:
        """The bytes that a statement would be billed for, without running it; None if that is unknown."""

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        """As `Connection.fetch`, but may raise TooCostly."""


class Unlimited:
    is_rationed = False

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def bytes_left(self) -> float:
        return float("inf")

    def cost(self, sql: str) -> int | None:
        return None

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return self._connection.fetch(sql)
