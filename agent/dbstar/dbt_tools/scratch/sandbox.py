"""Where the copy is built, and what the user's own tables hold for comparison."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from dbstar.core.findings import Check
from dbstar.core.meter import Meter, current_meter, metered
from dbstar.core.settings import Settings
from dbstar.dbt.manifest import Node
from dbstar.dbt.results import DbtRun
from dbstar.dbt_tools.scratch.project_copy import ProjectCopy
from dbstar.warehouse.base import Warehouse
from dbstar_profiling.catalog import Catalog, Column, Table

ACCEPT_ADVICE = "set dbt.accept_unproven_isolation = true to accept the risk"
_OUR_TABLE = re.compile(r'(?:"?\w+"?\.)?"?dbstar_(?:fix_\d\w+|files)"?\."?(\w+)"?', re.IGNORECASE)


@dataclass
class Rows:
    """Something to select from."""

    sql: str
    columns: list[Column]
    is_view: bool = False

    @classmethod
    def of(cls, table: Table) -> Rows:
        return cls(table.sql, table.columns, table.is_view)

    @property
    def by_name(self) -> dict[str, Column]:
        return {column.name.lower(): column for column in self.columns}


class Sandbox(ABC):
    warehouse: Warehouse
    """Reads what was built in the sandbox, and the sources."""
    isolation: Check

    def __init__(self, settings: Settings, copy: ProjectCopy) -> None:
        self.settings = settings
        self.copy = copy
        self.runs = 0
        self.meters: list[Meter] = []
        self.partial: set[str] = set()
        """The microbatch models of which only the latest batches are built."""
        self._real_names: dict[str, str] = {}
        """By the lower-case name of a table in one of our schemas, what the user would read instead."""

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Safe to call even if `open` failed."""

    @abstractmethod
    def catalog(self) -> Catalog: ...

    @abstractmethod
    def before(self, node: Node) -> Rows | None:
        """The node as the user last built it; None if it isn't there or can't be read."""

    def read_before(self, nodes: Sequence[Node]) -> None:  # noqa: B027
        """Get ready for `before`, where that is quicker for many nodes at once."""

    @abstractmethod
    def keep(self, relations: Mapping[str, str]) -> dict[str, Rows]:
        """Copy rows to where the next build can't change them. Those that can't be read are left out."""

    @contextmanager
    def own_limits(self) -> Iterator[None]:
        """The limits are made for one question, so each model gets them to itself."""
        outer = current_meter()
        self.meters.append(Meter(outer.limits, outer.run_id, outer.cancellation))
        with metered(self.meters[-1]):
            yield

    def taken(self, node: Node) -> str | None:
        """The user's table or view that building a new node would replace, if there is one."""
        return str(node["relation_name"]) if self.before(node) else None

    def deferred(self, node: Node) -> Node:
        """The node with the place that dbt reads it from when it isn't built here."""
        return node

    def for_user(self, sql: str) -> str:
        """SQL that can be run once the sandbox is gone."""
        return _OUR_TABLE.sub(lambda match: self._real_names.get(match[1].lower(), match[0]), sql)

    def dbt(self, args: Sequence[str], select: Sequence[str] = (), exclude: Sequence[str] = ()) -> DbtRun:
        self.runs += 1
        copy = self.copy
        # These could send the build elsewhere, or make it check less than it seems to.
        unset = ("DEFER", "FAVOR_STATE", "EMPTY", "FAIL_FAST", "WARN_ERROR", "FULL_REFRESH")
        return copy.project.run(
            args,
            select=select,
            exclude=exclude,
            project_dir=copy.directory,
            profiles_dir=copy.root,
            target_path=copy.root / "target",
            environment={f"{prefix}_{name}": "false" for name in unset for prefix in ("DBT", "DBT_ENGINE")},
        )
