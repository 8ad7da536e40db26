"""The sandbox on DuckDB: a copy of the database file, which can reach no file outside the copy."""

from __future__ import annotations

import contextlib
import glob
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import duckdb

from dbstar.core.errors import DbstarError
from dbstar.core.findings import Check
from dbstar.core.settings import Settings
from dbstar.dbt.manifest import Node, meta_of
from dbstar.dbt.results import DbtRun
from dbstar.dbt_tools.scratch.project_copy import ProjectCopy
from dbstar.dbt_tools.scratch.sandbox import ACCEPT_ADVICE, Rows, Sandbox
from dbstar.warehouse.duckdb import DuckDBWarehouse
from dbstar_profiling.catalog import Catalog, Column, quote, text_literal

_BEFORE = "dbstar_before"
_FILES = "dbstar_files"
_NOT_A_FILE = re.compile(r":memory:|[a-z][a-z0-9]+:|.*=")
_FILE_READ = re.compile(
    r"""(?:\bread_\w+\(\s*\[?\s*|\bfrom\s+|external_location['"]?\s*:[\s>|-]*)['"]*([^'"\s()]+\.(?:[ct]sv|parquet|\w*json\w*|gz))""",
    re.IGNORECASE,
)
# A profile can't give these settings in the order that DuckDB needs, but a plugin can.
_PLUGIN = """\
from dbt.adapters.duckdb.plugins import BasePlugin


class Plugin(BasePlugin):
    def configure_connection(self, connection):
        if connection.execute("SELECT current_setting('enable_external_access')").fetchone()[0]:
            connection.execute({settings!r})
"""


class DuckDBSandbox(Sandbox):
    def __init__(self, settings: Settings, copy: ProjectCopy) -> None:
        super().__init__(settings, copy)
        self._originals: dict[str, Path] = {}
        self._snapshots: dict[str, Rows | None] = {}
        self._snapshot_file = copy.root / f"{_BEFORE}.duckdb"
        self._kept = 0
        self._confining = ""
        self._is_open = False

    def open(self) -> None:
        copy, target = self.copy, self.copy.project.target()
        path, attached = str(target["path"]), list(target.get("attach") or [])
        if path == ":memory:":
            # What one dbt command builds must still be there for the next.
            path = str(copy.root / "in_memory.duckdb")
        if _NOT_A_FILE.match(path) and not Path(path).is_absolute():
            raise DbstarError(
                "dbstar builds in a copy of a DuckDB file; choose a --target with a file's path."
            )
        remote = [entry for entry in attached if _NOT_A_FILE.match(str(entry["path"]))]
        is_confined = not copy.project.options.accept_unproven_isolation
        if is_confined and (remote or target.get("plugins") or target.get("remote")):
            raise DbstarError(
                "The dbt target has plugins or remote databases, which a build of the copy could write to; "
                f"choose another --target, or {ACCEPT_ADVICE}."
            )
        # Where nothing is built yet, it may be a hook that loads the sources.
        copy.fill(keep_start_hooks=is_confined and not Path(path).exists())
        self._database = self._copy_database(Path(path))
        changes: dict[str, Any] = {"path": str(self._database)}
        for entry in attached:
            if entry in remote:
                entry["read_only"] = True
            else:
                local = copy.project.directory / Path(entry["path"]).expanduser()
                entry["path"] = str(self._copy_database(local, entry.get("alias"), entry.get("type")))
        changes |= {"attach": attached} if attached else {}
        changes |= {"external_root": str(copy.root / "external")} if target.get("external_root") else {}
        (copy.root / "external").mkdir()
        readable = self._data_files()
        if is_confined:
            changes |= self._confinement(readable)
            self.isolation = Check("isolation", "passed", "Built in a confined copy of the DuckDB file.")
        else:
            self.isolation = Check("isolation", "waived", "Built in a copy that could reach other files.")
        copy.write_profile(changes)
        duckdb.connect(self._snapshot_file).close()
        # The warehouse names each database after its file, and dbt after its alias.
        links = {copy.root / "attached" / f"{name}.duckdb": file for name, file in self._originals.items()}
        (copy.root / "attached").mkdir()
        for link, file in links.items():
            link.symlink_to(copy.mirror(file))
        self.warehouse = DuckDBWarehouse(
            [*links, self._snapshot_file],
            copy.root / "cache",
            timezone=self.settings.timezone,
            base_dir=copy.directory,
        )
        self._is_open = True

    def close(self) -> None:
        if self._is_open:
            self.warehouse.close()

    def dbt(self, args: Sequence[str], select: Sequence[str] = (), exclude: Sequence[str] = ()) -> DbtRun:
        self.warehouse.close()
        run = super().dbt(args, select, exclude)
        for result in run.failures:
            is_model = result.node.get("resource_type") != "operation"
            if is_model and (denied := re.search(r".*disabled by configuration", result.message)):
                name = result.node.get("name")
                raise DbstarError(f"{name} reaches outside the copy ({denied[0].strip()}); {ACCEPT_ADVICE}.")
        self._name_file_sources(run)
        return run

    def _name_file_sources(self, run: DbtRun) -> None:
        """dbt reads such a source straight from its file. As a table, it has columns and a lineage."""
        for source in run.manifest.get("sources", {}).values():
            location = source.get("relation_name")
            name = re.sub(r"\W", "_", f"{source['source_name']}__{source['name']}").lower()
            if "external_location" not in meta_of(source) or not self._is_loaded(name, location):
                continue
            table = f"{quote(self._database.stem)}.{quote(_FILES)}.{quote(name)}"
            source.update(database=self._database.stem, schema=_FILES, identifier=name, relation_name=table)
            for node in run.manifest["nodes"].values():
                if node.get("compiled_code"):
                    node["compiled_code"] = node["compiled_code"].replace(location, table)
            for result in run.results:
                result.compiled_code = result.compiled_code and result.compiled_code.replace(location, table)

    def _is_loaded(self, name: str, location: str) -> bool:
        def absolute(text: re.Match[str]) -> str:
            is_path = text[1] and glob.glob(text[1], root_dir=self.copy.directory, recursive=True)
            return _text(self.copy.directory / text[1]) if is_path else text[0]

        if name not in self._real_names:
            rows = re.sub(r"'([^']*)'", absolute, location)
            with contextlib.suppress(duckdb.Error), _connect(self._database) as connection:
                connection.execute(f"CREATE SCHEMA IF NOT EXISTS {_FILES}; {self._confining}")
                connection.execute(f"CREATE TABLE {_FILES}.{quote(name)} AS SELECT * FROM {rows}")
                self._real_names[name] = location
        return name in self._real_names

    def catalog(self) -> Catalog:
        whole = self.warehouse.catalog()
        tables = [table for table in whole if table.parts[0] != _BEFORE]
        return Catalog(tables, "duckdb", whole.default_database, whole.default_schema)

    def before(self, node: Node) -> Rows | None:
        self.read_before([node])
        return self._snapshots[node["unique_id"]]

    def read_before(self, nodes: Sequence[Node]) -> None:
        unread = {node["unique_id"]: node for node in nodes if node["unique_id"] not in self._snapshots}
        relations = {key: _relation(node) for key, node in unread.items() if node.get("relation_name")}
        found = self._snapshot(relations, self._originals, self.copy.project.directory) if relations else {}
        self._snapshots |= {key: found.get(key) for key in unread}

    def keep(self, relations: Mapping[str, str]) -> dict[str, Rows]:
        copies = {name: self.copy.mirror(file) for name, file in self._originals.items()}
        return self._snapshot(relations, copies, self.copy.directory)

    def _snapshot(
        self, relations: Mapping[str, str], files: Mapping[str, Path], folder: Path
    ) -> dict[str, Rows]:
        """Views name their own database, so they are read where that name means the right file."""
        found = {}
        self.warehouse.close()
        with contextlib.suppress(duckdb.Error), _connect() as connection:
            for database, file in files.items():
                if file.exists():
                    _attach(connection, file, database)
            connection.execute(f"ATTACH {_text(self._snapshot_file)} AS {_BEFORE}")
            connection.execute(f"SET file_search_path = {_text(folder)}")
            connection.execute(f"SET temp_directory = {_text(self.copy.root / 'spill')}")
            listed = connection.execute("SELECT database_name, schema_name, view_name FROM duckdb_views()")
            views = {".".join(map(quote, parts)) for parts in listed.fetchall()}
            for key, relation in relations.items():
                self._kept += 1
                name = f"{_BEFORE}.main.rows_{self._kept}"
                with contextlib.suppress(duckdb.Error):
                    connection.execute(f"CREATE TABLE {name} AS SELECT * FROM {relation}")
                    columns = [Column(*row[:2]) for row in connection.execute(f"DESCRIBE {name}").fetchall()]
                    found[key] = Rows(name, columns, relation in views)
        return found

    def _copy_database(self, file: Path, alias: str | None = None, kind: str | None = None) -> Path:
        copy = self.copy.mirror(file)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if kind and kind.lower() != "duckdb":
            return self.copy.bring(file)
        self._originals[alias or file.stem] = file
        if not file.exists():
            duckdb.connect(copy).close()
            return copy
        with _connect() as connection:
            try:
                # Holding the read lock keeps a writer from tearing the copy.
                _attach(connection, file, "original")
            except duckdb.Error as error:
                raise DbstarError(
                    f"{file} can't be copied; close any program that is writing to it. {error}".split("\n")[0]
                ) from None
            for part in (file.with_name(f"{file.name}.wal"), file):
                if part.exists():
                    self.copy.bring(part)
        return copy

    def _data_files(self) -> list[str]:
        """Copy the data files that the project reads by a relative path, and list the others."""
        absolute = []
        for text in self.copy.documents().values():
            for written in _FILE_READ.findall(text):
                pattern = re.sub(r"\{\w+\}", "*", written)
                found = glob.glob(pattern, root_dir=self.copy.project.directory, recursive=True)
                if Path(pattern).is_absolute():
                    absolute += [pattern, *found]
                for name in found if pattern.startswith("..") else []:
                    self.copy.bring(self.copy.project.directory / name)
        return absolute

    def _confinement(self, readable: list[str]) -> dict[str, Any]:
        folder = self.copy.root / "plugins"
        folder.mkdir()
        self._confining = (
            f"SET allowed_directories = [{_text(self.copy.root)}];"
            f"SET allowed_paths = [{', '.join(map(_text, readable))}];"
            "SET enable_external_access = false"
        )
        (folder / "dbstar_confinement.py").write_text(
            _PLUGIN.format(settings=self._confining), encoding="utf-8"
        )
        own = self.copy.project.target().get("module_paths") or []
        return {"module_paths": [*own, str(folder)], "plugins": [{"module": "dbstar_confinement"}]}


def _relation(node: Node) -> str:
    return ".".join(map(quote, (node["database"], node["schema"], node.get("identifier") or node["alias"])))


def _connect(file: Path | str = ":memory:") -> duckdb.DuckDBPyConnection:
    return duckdb.connect(
        file, config={"autoinstall_known_extensions": False, "python_enable_replacements": False}
    )


def _attach(connection: duckdb.DuckDBPyConnection, file: Path, name: str) -> None:
    connection.execute(f"ATTACH {_text(file)} AS {quote(name)} (TYPE duckdb, READ_ONLY)")


def _text(value: object) -> str:
    return text_literal(str(value), "duckdb")
