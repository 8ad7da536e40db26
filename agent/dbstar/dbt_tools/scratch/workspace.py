"""The sandbox as a workspace, for the probes and the privacy rules."""

from __future__ import annotations

import dataclasses

from dbstar.core.settings import name_matches
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.lineage import excluded_columns, made_from
from dbstar.warehouse.base import Warehouse
from dbstar.workspace import Workspace
from dbstar.workspace.privacy import Privacy
from dbstar_profiling.metadata import Metadata


class ScratchWorkspace(Workspace):
    """The user's own can't be read while the project is broken or unbuilt."""

    def __init__(self, build: Build) -> None:
        super().__init__(dataclasses.replace(build.sandbox.settings, home=build.copy.root / "home"))
        self._build = build

    @property
    def artifacts(self) -> None:
        """The build follows the lineage itself, and the project may not parse."""
        return None

    def _open_warehouse(self) -> Warehouse:
        return self._build.warehouse

    def _read_metadata(self) -> Metadata:
        return self._build.metadata


def private_columns(build: Build, key: str) -> set[str]:
    """In lower case. A personal column stays so under whatever names the models give it."""
    table, reading, access = build.table(key), build.reading(key), build.sandbox.settings.access
    privacy = Privacy(ScratchWorkspace(build))

    def is_personal(node: str, name: str) -> bool:
        stored, place = build.table(node), build.sandbox.deferred(build.nodes[node])
        parts = (place["database"], place["schema"], place.get("identifier") or place["alias"], name)
        return name_matches(parts, access.personal) or bool(stored and privacy.is_personal(stored.name, name))

    names = [column.name.lower() for column in table.columns] if table else reading.names if reading else []

    def traced() -> set[str]:
        return made_from(build, key, names, is_personal) | excluded_columns(build, key)

    # Below a model whose SQL isn't known, one personal column makes all of them so.
    private = traced()
    is_in_doubt = any(not is_personal(key, name) for name in private)
    return traced() if is_in_doubt and build.compile_upstream(key) else private
