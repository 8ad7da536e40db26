"""One source with everything built on it: catalog, metadata, Analyzer, guard, models and run log."""

from __future__ import annotations

import dataclasses
import datetime as dt
import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from dbstar.core.errors import DbstarError
from dbstar.core.meter import Meter, is_metered, metered
from dbstar.core.settings import Access, Settings, time_zone
from dbstar.warehouse.allowance import Allowance
from dbstar.warehouse.base import Warehouse
from dbstar.warehouse.visible import VisibleWarehouse
from dbstar.workspace.home import private_folder
from dbstar_profiling.catalog import Catalog, Connection
from dbstar_profiling.families import FamilyOptions
from dbstar_profiling.families.inherited import with_inherited
from dbstar_profiling.metadata import Document, Metadata

if TYPE_CHECKING:
    from dbstar.dbt.artifacts import Artifacts
    from dbstar.dbt.project import DbtProject
    from dbstar.dbt.semantic_files import SemanticFile
    from dbstar.llm.client import ModelClient
    from dbstar.sql.guard import Guard
    from dbstar.workspace.marks import Marks
    from dbstar.workspace.runlog import RunLog
    from dbstar_profiling.analyzer import Analyzer
    from dbstar_profiling.find import Finder

Part = TypeVar("Part")


class Workspace:
    """Each part is built on first use, and again when what it was built from has changed."""

    def __init__(self, settings: Settings, connection: object | None = None) -> None:
        """`connection` is a caller's own Snowpark session or Snowflake connection."""
        self.settings = settings
        self._given_connection = connection
        self._lock = threading.RLock()
        self._parts: dict[str, tuple[object, Any]] = {}
        self._users = 0
        self._spell = 0
        self.zone = time_zone(settings.timezone)

    def _part(self, name: str, build: Callable[[], Part], version: object = None) -> Part:
        with self._lock:
            if name not in self._parts or self._parts[name][0] != version:
                self._parts[name] = (version, build())
            return cast(Part, self._parts[name][1])

    @contextmanager
    def active(self, meter: Meter | None = None) -> Iterator[Meter]:
        """Charge the block's queries to `meter`. The last user out lets go of the database's lock."""
        meter = meter or Meter(self.settings.limits)
        with self._lock:
            # Runs may overlap without end, and a new one must not answer from what an old one read.
            if self._users and not is_metered() and "warehouse" in self._parts:
                self._spell += 1
                self.warehouse.refresh()
            self._users += 1
        try:
            with metered(meter):
                yield meter
        except KeyboardInterrupt:
            meter.cancellation.cancel()
            raise
        finally:
            with self._lock:
                self._users -= 1
                if self._users == 0:
                    self._spell += 1
                    if "warehouse" in self._parts:
                        self.warehouse.release()

    def close(self) -> None:
        with self._lock:
            for name in ("warehouse", "llm", "critic_llm"):
                if (part := self._parts.get(name, (None, None))[1]) is not None:
                    part.close()
            self._parts.clear()

    def today(self) -> dt.date:
        return dt.datetime.now(self.zone).date()

    @property
    def home(self) -> Path:
        return self._part("home", lambda: private_folder(self.settings.home))

    @property
    def cache_dir(self) -> Path:
        folder = self.home / "cache"
        folder.mkdir(exist_ok=True)
        return folder

    @property
    def log(self) -> RunLog:
        from dbstar.workspace.runlog import RunLog

        return self._part("log", lambda: RunLog(self.home / "runs.sqlite"))

    @property
    def project(self) -> DbtProject | None:
        if self.settings.project_dir is None:
            return None
        from dbstar.dbt.project import DbtProject

        return self._part("project", lambda: DbtProject(dataclasses.replace(self.settings, home=self.home)))

    @property
    def artifacts(self) -> Artifacts | None:
        """dbt's metadata. Reading it needs no `project`, which only running dbt does."""
        path, project = self.settings.manifest, self.project
        if path is None and (project is None or (path := project.manifest_in_place_of_parsing()) is None):
            return project
        from dbstar.dbt.artifacts import ManifestFile

        return self._part("manifest", lambda: ManifestFile(path), path)

    @property
    def warehouse(self) -> Warehouse:
        return self._part("warehouse", self._open_warehouse)

    @property
    def catalog(self) -> Catalog:
        return self._visible.catalog()

    @property
    def _visible(self) -> Connection:
        if not (stated := self.settings.access.exclude_columns):
            return self.warehouse
        return self._part(
            "visible", lambda: VisibleWarehouse(self.warehouse, lambda: self.access.exclude_columns, stated)
        )

    @property
    def marks(self) -> Marks:
        from dbstar.workspace.marks import read_marks

        return self._part("marks", lambda: read_marks(self), (self._spell, self.warehouse.catalog()))

    @property
    def access(self) -> Access:
        """The settings' rules, with the columns that views and dbt models make from excluded ones."""
        if not self.settings.access.exclude_columns:
            return self.settings.access
        from dbstar.workspace.marks import inherited_access

        return self._part("access", lambda: inherited_access(self), (self._spell, self.warehouse.catalog()))

    @property
    def metadata(self) -> Metadata:
        return self._part("metadata", self._read_metadata, self._spell)

    @property
    def semantic_files(self) -> list[SemanticFile]:
        """Semantic models: the views that the warehouse stores, and YAML files."""

        def find() -> list[SemanticFile]:
            settings = self.settings
            has_yaml = (
                settings.project_dir or settings.semantic_models or any(map(_holds_yaml, settings.data))
            )
            if not has_yaml and not self.warehouse.semantic_views():
                return []
            from dbstar.dbt.semantic_files import find_semantic_files, stored_semantic_files

            stored = stored_semantic_files(self.warehouse, self.cache_dir)
            return [*(find_semantic_files(settings) if has_yaml else []), *stored]

        return self._part("semantic_files", find, self._spell)

    @property
    def analyzer(self) -> Analyzer:
        from dbstar_profiling.analyzer import Analyzer, ProfileOptions

        def build() -> Analyzer:
            options = self.settings.section("profile", ProfileOptions)
            budget = Allowance(self.warehouse, options)
            analyzer = Analyzer(self._visible, self.cache_dir, self.metadata, options, budget)
            self.warehouse.known_profile = analyzer.cached
            return analyzer

        return self._part("analyzer", build, self.metadata.version)

    @property
    def finder(self) -> Finder:
        from dbstar_profiling.find import Finder

        def build() -> Finder:
            return Finder(self._visible, self.analyzer, self.cache_dir, self.metadata)

        return self._part("finder", build, self.metadata.version)

    @property
    def guard(self) -> Guard:
        from dbstar.sql.guard import Guard

        catalog, access = self.warehouse.catalog(), self.access
        files = self.semantic_files if self.warehouse.semantic_views() else []

        def build() -> Guard:
            if not files:
                return Guard(catalog, access)
            from dbstar.dbt.semantic_views import StoredViews

            return Guard(catalog, access, StoredViews(files, catalog, access))

        return self._part("guard", build, (catalog, access, files))

    @property
    def llm(self) -> ModelClient | None:
        return self._part("llm", lambda: self._model_client(self.settings.model))

    @property
    def critic_llm(self) -> ModelClient | None:
        name = self.settings.critic_model
        return self._part("critic_llm", lambda: self._model_client(name)) if name else self.llm

    def _model_client(self, name: str | None) -> ModelClient | None:
        if not name:
            return None
        from dbstar.llm.client import ModelClient

        return ModelClient(name, self.settings.base_url, self.settings.limits.model_seconds)

    def _open_warehouse(self) -> Warehouse:
        if self._given_connection is not None or self.settings.connection is not None:
            return self._open_snowflake(None)
        if self.project is None or (self.settings.data and not self.project.has_profile()):
            return self._open_duckdb(None)
        target = self.project.target()
        adapters = {"duckdb": self._open_duckdb, "snowflake": self._open_snowflake}
        if target["type"] not in adapters:
            raise DbstarError(
                f"The dbt target is of type {target['type']}; choose a Snowflake or DuckDB --target."
            )
        return adapters[target["type"]](target)

    def _open_snowflake(self, target: dict[str, Any] | None) -> Warehouse:
        from dbstar.warehouse.snowflake import open_snowflake

        databases = _project_databases(self.artifacts.manifest()) if self.artifacts else []
        return open_snowflake(
            self.settings, target=target, connection=self._given_connection, project_databases=databases
        )

    def _open_duckdb(self, target: dict[str, Any] | None) -> Warehouse:
        settings, project = self.settings, self.project
        paths = [path for path in settings.data if path.suffix.lower() not in (".yml", ".yaml")]
        if project and target:
            paths.insert(0, _built_database(target, project.directory))
        if not paths:
            raise DbstarError(
                "No data source is set; pass --data, --project-dir or --connection, or run `dbstar init`."
            )
        from dbstar.warehouse.duckdb import DuckDBWarehouse
        from dbstar_profiling.files import FileOptions

        return DuckDBWarehouse(
            paths,
            self.cache_dir,
            access=settings.access,
            limits=settings.limits,
            file_options=settings.section("files", FileOptions),
            family_options=settings.section("families", FamilyOptions),
            timezone=settings.timezone,
            base_dir=project.directory if project else None,
        )

    def _read_metadata(self) -> Metadata:
        settings, metadata = self.settings, Metadata()
        if self.artifacts or self.semantic_files:
            from dbstar.dbt.metadata import read_metadata

            in_force = dataclasses.replace(settings, access=self.access)
            metadata = read_metadata(
                self.artifacts, self.catalog, in_force, self.cache_dir, self.semantic_files
            )
        if self.artifacts:
            from dbstar.dbt.fanned_out import recall

            recall(metadata, self.cache_dir, self.artifacts.manifest, self.catalog)
        if "rows" in settings.features:
            from dbstar.workspace.stated_rows import add_stated_rows

            add_stated_rows(metadata, settings, self.warehouse.catalog())
        if metadata.tables:
            metadata = with_inherited(metadata, self.catalog)
        documents = [*metadata.documents, *self._documents()]
        digest = hashlib.sha256(repr(documents).encode(errors="replace")).hexdigest()[:16]
        return dataclasses.replace(metadata, documents=documents, version=f"{metadata.version}:{digest}")

    def _documents(self) -> list[Document]:
        if self.warehouse.engine.is_local or not self.settings.data:
            return self.warehouse.documents()
        from dbstar_profiling.files import load_files

        paths = [path for path in self.settings.data if path.suffix.lower() not in (".yml", ".yaml")]
        files = load_files(paths, self.cache_dir / "files")
        if files.tables or files.databases:
            raise DbstarError(
                "Data files can't be joined to Snowflake; beside it, --data takes documents only."
            )
        return files.documents


def _project_databases(manifest: dict[str, Any]) -> list[str]:
    nodes = (*manifest["sources"].values(), *manifest["nodes"].values())
    return sorted({node["database"] for node in nodes if node.get("database") and node.get("relation_name")})


def _holds_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yml", ".yaml") or (path.is_dir() and any(path.glob("*.y*ml")))


def _built_database(target: dict[str, Any], project_dir: Path) -> Path:
    path = Path(target.get("path") or ":memory:")
    if not path.is_file():
        raise DbstarError(
            f"The dbt target's database, {path}, doesn't exist; run `dbt build` in {project_dir}."
        )
    return path
