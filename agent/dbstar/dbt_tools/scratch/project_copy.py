"""A private copy of a project, with its hooks and grants switched off, that outlives nothing."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from dbstar.core.errors import DbstarError
from dbstar.dbt.edits import Edit, as_bytes, read_text
from dbstar.dbt.profiles import read_yaml, render
from dbstar.dbt.project import DbtProject

# A project's macros override dbt's own, wherever a hook or a grant was configured.
# Tests that would fail only warn, since a failure would make dbt skip what is downstream and hide its faults.
_MACROS = """
{% macro run_hooks(hooks, inside_transaction=True) %}{% endmacro %}
{% macro apply_grants(relation, grant_config, should_revoke=True) %}{% endmacro %}
{% macro get_test_sql(main_sql, fail_calc, warn_if, error_if, limit) %}
    {% set threshold = warn_if if config.get('severity', 'error') | lower == 'warn' else error_if %}
    {{ adapter.dispatch('get_test_sql', 'dbt')(main_sql, fail_calc, threshold, 'is null and 1 = 0', limit) }}
{% endmacro %}
"""
ITSELF = "__itself"
_MACRO_NAME = re.compile(r"(\{%[-+]?\s*macro\s+)(\w+)")
_NOT_COPIED = {"target", "logs", "node_modules", "__pycache__"}
_DATABASE_FILE = re.compile(r"\.(duckdb|ddb)(\.wal|\.tmp)?$")
# Its input closes when this process dies, even by SIGKILL. The second pass follows dbt's own end.
_SWEEPER = """
import shutil, sys, time
sys.stdin.read()
for pause in (0, 5):
    time.sleep(pause)
    shutil.rmtree(sys.argv[1], ignore_errors=True)
"""


class ProjectCopy:
    def __init__(self, project: DbtProject, home: Path) -> None:
        self.project = project
        self.root = Path(tempfile.mkdtemp(prefix="dbstar-fix-")).resolve()
        self.directory = self.mirror(project.directory)
        self.texts: dict[str, str] = {}
        """The SQL files that a patch may change, as patched so far, by their paths in the project."""
        self._home = home.resolve()
        self.originals: dict[str, str] = {}
        """The same files, as the user has them."""
        self._read: dict[Path, bytes] = {}
        self._overridden: set[str] = set()
        self._diverted: set[str] = set()
        self.runs_start_hooks = False
        self._sweeper = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _SWEEPER, str(self.root)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def close(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)
        with self._sweeper:
            self._sweeper.kill()

    def mirror(self, path: Path) -> Path:
        """The copy keeps whole paths, so that `../shared` means there what it means here."""
        return self.root.joinpath("files", *Path(os.path.abspath(path)).parts[1:])

    def bring(self, path: Path) -> Path:
        copy = self.mirror(path)
        copy.parent.mkdir(parents=True, exist_ok=True)
        try:
            return Path(shutil.copyfile(path, copy))
        except OSError as error:
            raise DbstarError(
                f"{path} can't be copied to {self.root.parent} ({error.strerror}); check it, or set TMPDIR."
            ) from None

    def fill(self, keep_start_hooks: bool = False) -> None:
        source, self.runs_start_hooks = self.project.directory, keep_start_hooks
        parsed = self.project.files()
        for path in {*parsed, *self._other_files()}:
            self.bring(path)
        installed = source / str(self.project.config().get("packages-install-path") or "dbt_packages")
        for path in parsed:
            self._read[path] = self.mirror(path).read_bytes()
            # A patch can't reach a package, or a file through a link or outside the project.
            is_own = path.resolve() == path and source in path.parents and installed not in path.parents
            if path.suffix == ".sql" and is_own:
                self.texts[path.relative_to(source).as_posix()] = read_text(self.mirror(path)) or ""
            elif path.name == "dbt_project.yml":
                self._strip_run_hooks(self.mirror(path), keep_start_hooks)
        self.originals = dict(self.texts)
        self.override("dbstar_fix", _MACROS)

    def override(self, name: str, macros: str) -> None:
        """Add macros, which take the place of the project's own of the same names."""
        self._overridden |= {match[2] for match in _MACRO_NAME.finditer(macros)}
        for path in self._read:
            if path.suffix == ".sql" and b"macro" in self._read[path]:
                self._store(self.mirror(path), read_text(self.mirror(path)) or "")
        self.add("macro-paths", "macros", f"{name}.sql", macros)

    def add(self, setting: str, default: str, name: str, text: str) -> Path:
        """Write a file of our own in the first of the folders that `setting` names."""
        source = self.project.directory
        folder = render(self.project.config().get(setting) or [default], source / "dbt_project.yml")[0]
        path = self.mirror(source / folder / name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def write(self, name: str, text: str) -> None:
        self.texts[name] = text
        if name in self._diverted:
            text = re.sub(
                rf"""(\bref\s*\(\s*['"]{re.escape(Path(name).stem)})(?=['"])""", rf"\1{ITSELF}", text
            )
        self._store(self.directory / name, text)

    def show(self, files: Mapping[Path, bytes | None], keep_start_hooks: bool = False) -> None:
        """Put another version of some of the project's files in the copy; None takes a file away."""
        for path, content in files.items():
            copy = self.mirror(path)
            if content is None:
                copy.unlink(missing_ok=True)
                continue
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
            if path.suffix == ".sql":
                self._store(copy, read_text(copy) or "")
            elif path.name == "dbt_project.yml":
                self._strip_run_hooks(copy, keep_start_hooks)

    def divert_own_ref(self, name: str) -> str:
        """Have dbt see a model's ref to itself as a ref to another name, which is returned."""
        self._diverted.add(name)
        self.write(name, self.texts[name])
        return Path(name).stem + ITSELF

    def changes(self) -> list[Edit]:
        return [
            Edit(name, old, self.texts[name])
            for name, old in self.originals.items()
            if old != self.texts[name]
        ]

    def changed_meanwhile(self) -> list[str]:
        """The user's files that are no longer what was copied."""
        now = {path: path.read_bytes() for path in self.project.files()}
        changed = (path for path in {*now, *self._read} if now.get(path) != self._read.get(path))
        return sorted(os.path.relpath(path, self.project.directory) for path in changed)

    def documents(self) -> dict[str, str]:
        """The text of every YAML and SQL file as it was copied."""
        return {
            Path(os.path.relpath(path, self.project.directory)).as_posix(): content.decode(errors="replace")
            for path, content in self._read.items()
            if path.suffix != ".csv"
        }

    def write_profile(self, changes: dict[str, Any]) -> None:
        """The target's other values stay unrendered, so that secrets from the environment aren't stored."""
        project = self.project
        profiles = read_yaml(project.profiles_dir / "profiles.yml")
        output = profiles[project.profile_name]["outputs"][project.target_name] | changes
        profile = {"target": project.target_name, "outputs": {project.target_name: output}}
        (self.root / "profiles.yml").write_text(yaml.safe_dump({project.profile_name: profile}))

    def _store(self, path: Path, text: str) -> None:
        def set_aside(match: re.Match[str]) -> str:
            return f"{match[1]}dbstar_unused_{match[2]}" if match[2] in self._overridden else match[0]

        path.write_bytes(as_bytes(_MACRO_NAME.sub(set_aside, text)))

    def _other_files(self) -> list[Path]:
        """Models may read data files and Python modules that lie in the project."""
        found = []
        for name, folders, files in os.walk(self.project.directory):
            folder = Path(name)
            folders[:] = [
                inner
                for inner in folders
                if not inner.startswith(".") and inner not in _NOT_COPIED
                if not (folder / inner / "pyvenv.cfg").exists()
                and folder / inner not in (self._home, self.root)
            ]
            wanted = (file for file in files if not file.startswith(".") and not _DATABASE_FILE.search(file))
            found += [
                folder / file for file in wanted if file != "profiles.yml" and (folder / file).is_file()
            ]
        return [path for path in found if os.access(path, os.R_OK)]

    @staticmethod
    def _strip_run_hooks(path: Path, keep_start_hooks: bool) -> None:
        config = read_yaml(path)
        unwanted = {"on-run-end"} if keep_start_hooks else {"on-run-start", "on-run-end"}
        if isinstance(config, dict) and unwanted & config.keys():
            kept = {key: value for key, value in config.items() if key not in unwanted}
            path.write_text(yaml.safe_dump(kept, sort_keys=False))
