"""The sandbox on Snowflake: schemas in a scratch database, under a role that can write nowhere else."""

from __future__ import annotations

import contextlib
import dataclasses
import datetime as dt
import re
import secrets
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from dbstar.core.errors import DbstarError, LimitExceeded
from dbstar.core.findings import Check
from dbstar.core.meter import Meter, metered
from dbstar.core.settings import Access, Settings
from dbstar.dbt.manifest import Node, node_table
from dbstar.dbt.results import DbtRun
from dbstar.dbt_tools.scratch.project_copy import ProjectCopy
from dbstar.dbt_tools.scratch.sandbox import ACCEPT_ADVICE, Rows, Sandbox
from dbstar.warehouse.snowflake import open_snowflake
from dbstar.warehouse.snowflake.isolation import Isolation, scratch_database
from dbstar.warehouse.snowflake.session import Session
from dbstar.warehouse.snowflake.show import dotted, show_all, stored_name
from dbstar_profiling.catalog import Catalog, QueryError

_OUR_SCHEMA = re.compile(r"DBSTAR_FIX_(\d{10})_[0-9A-F]{8}_")
_LATEST_BATCHES = 3
_BATCH_DAYS = {"hour": 1 / 3, "day": 1, "month": 31, "year": 366}
_ABANDONED_SECONDS = 24 * 3600
# The target keeps its own database, since sources that name none are found there.
_RELOCATION = """
{% macro generate_database_name(custom_database_name=none, node=none) %}@database{% endmacro %}
{% macro generate_schema_name(custom_schema_name=none, node=none) -%}
    {%- set place = (node.config.database or '') ~ '_' ~ (custom_schema_name or '') -%}
    @prefix{{ modules.re.sub('[^A-Za-z0-9]+', '_', place).strip('_') | upper or 'MAIN' }}
{%- endmacro %}
"""


class SnowflakeSandbox(Sandbox):
    def __init__(self, settings: Settings, copy: ProjectCopy) -> None:
        super().__init__(settings, copy)
        self._prefix = f"DBSTAR_FIX_{int(time.time())}_{secrets.token_hex(4).upper()}_"
        self._databases: list[str] = []
        self._production: dict[str, Node] = {}
        self._session: Session | None = None
        self._may_write = False
        self._kept = 0

    def open(self) -> None:
        project = self.copy.project
        role, database, target = (
            project.options.scratch_role,
            project.options.scratch_database,
            project.target(),
        )
        if not role or not database:
            raise DbstarError(
                "On Snowflake, a scratch build needs dbt.scratch_role and dbt.scratch_database; "
                "`dbstar doctor` prints the set-up."
            )
        self._in_use = {stored_name(target["database"])} if target.get("database") else set()
        self._scratch = scratch_database(database, self._in_use)
        self._databases.append(self._scratch)
        features = {**self.settings.features}
        features["snowflake"] = {**features.get("snowflake", {}), "role": role}
        # dbt reads whatever the project names, so the catalog must list all of it.
        settings = dataclasses.replace(self.settings, features=features, access=Access())
        warehouse = open_snowflake(settings, target=target, project_databases=self._databases)
        self.warehouse, self._session = warehouse, warehouse.session
        self._grants = Isolation(warehouse.session, role, self._scratch)
        self.isolation = self._check_grants()
        self._may_write = True
        self.copy.fill()
        key = target.get("private_key_path")
        moved = {"private_key_path": str(Path(key).expanduser().absolute())} if key else {}
        self.copy.write_profile({"role": role, **moved})

    def close(self) -> None:
        if self._session is None:
            return
        # A meter of its own, since the run's may be cancelled or used up.
        with metered(Meter()), contextlib.suppress(QueryError, DbstarError, LimitExceeded):
            if self._may_write:
                self._drop_schemas(self._session)
        self._session.close()

    def dbt(self, args: Sequence[str], select: Sequence[str] = (), exclude: Sequence[str] = ()) -> DbtRun:
        state = self.copy.root / "state"
        if not self._production:
            parsed = super().dbt(["parse"])
            if not parsed.succeeded:
                return parsed
            self._adopt(parsed, state)
        # A snapshot can name its own schema, and one rebuilt without its history would be of no use.
        flags = ["--defer", f"--state={state}"]
        if args[0] == "build":
            flags += ["--exclude-resource-type=snapshot", *self._latest_batches()]
        try:
            return super().dbt([*args, *flags], select, exclude)
        finally:
            self.warehouse.release()

    def catalog(self) -> Catalog:
        return self.warehouse.catalog()

    def deferred(self, node: Node) -> Node:
        return self._production.get(node["unique_id"], node)

    def before(self, node: Node) -> Rows | None:
        known = self._production.get(node["unique_id"])
        table = node_table(known, self.catalog()) if known else None
        try:
            if table:
                self.warehouse.fetch(f"SELECT * FROM {table.sql} LIMIT 0")
        except QueryError:
            return None
        return Rows.of(table) if table else None

    def keep(self, relations: Mapping[str, str]) -> dict[str, Rows]:
        assert self._session
        schema, places = f"{self._prefix}_KEPT", {}
        self._session.records(f"CREATE SCHEMA IF NOT EXISTS {dotted(self._scratch, schema)}")
        for key, relation in relations.items():
            self._kept += 1
            places[key] = (self._scratch, schema, f"ROWS_{self._kept}")
            with contextlib.suppress(QueryError):
                self._session.records(
                    f"CREATE TRANSIENT TABLE {dotted(*places[key])} AS SELECT * FROM {relation} AS kept"
                )
        self.warehouse.release()
        catalog = self.catalog()
        return {key: Rows.of(table) for key, parts in places.items() for table in catalog.matching(parts)}

    def _latest_batches(self) -> list[str]:
        """In an empty schema, dbt would build every batch of a microbatch model since its `begin`."""
        sizes = {
            key: _BATCH_DAYS.get(node["config"].get("batch_size"), 1)
            for key, node in self._production.items()
            if node["config"].get("incremental_strategy") == "microbatch"
        }
        self.partial = set(sizes)
        if not sizes:
            return []
        end = dt.datetime.now(dt.UTC).date() + dt.timedelta(days=1)
        start = end - dt.timedelta(days=_LATEST_BATCHES * min(sizes.values()))
        return [f"--event-time-start={start}", f"--event-time-end={end}"]

    def _adopt(self, parsed: DbtRun, state: Path) -> None:
        """Keep where each node really lives, then move the copy's nodes to the scratch database."""
        self._production = parsed.manifest["nodes"] | parsed.manifest["sources"]
        for database in {node["database"] for node in self._production.values() if node.get("relation_name")}:
            self._in_use.add(stored_name(database))
            self._databases.append(database)
        scratch_database(self._scratch, self._in_use)
        self.isolation = self._check_grants()
        nodes = (node for node in parsed.manifest["nodes"].values() if node.get("relation_name"))
        self._real_names = {node["alias"].lower(): node["relation_name"] for node in nodes}
        state.mkdir()
        shutil.copyfile(self.copy.root / "target" / "manifest.json", state / "manifest.json")
        macros = _RELOCATION.replace("@database", self._scratch).replace("@prefix", self._prefix)
        self.copy.override("dbstar_relocation", macros)

    def _check_grants(self) -> Check:
        doubt = self._grants.doubt(self._in_use)
        if doubt is None:
            return Check("isolation", "passed", f"{self._grants.user} can write only to {self._scratch}.")
        if not self.copy.project.options.accept_unproven_isolation:
            raise DbstarError(f"{doubt.reason}; {doubt.advice}, or {ACCEPT_ADVICE}.")
        return Check("isolation", "waived", f"{doubt.reason}.")

    def _drop_schemas(self, session: Session) -> None:
        """This run's, and those that a killed run left behind."""
        for record in show_all(session, f"SHOW SCHEMAS IN DATABASE {dotted(self._scratch)}"):
            ours = _OUR_SCHEMA.match(record["name"])
            if ours and (ours[0] == self._prefix or time.time() - int(ours[1]) > _ABANDONED_SECONDS):
                with contextlib.suppress(QueryError):
                    session.records(f"DROP SCHEMA IF EXISTS {dotted(self._scratch, record['name'])} CASCADE")
