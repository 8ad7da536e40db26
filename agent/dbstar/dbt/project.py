"""A user's dbt project: its target, its manifest, and dbt commands that leave its folder untouched."""

from __future__ import annotations

import contextlib
import json
import re
import shutil
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dbstar.core.errors import DbstarError
from dbstar.core.settings import Settings
from dbstar.dbt.cache import read_cached, write_cached
from dbstar.dbt.profiles import (
    NoProfile,
    Target,
    environment_of,
    find_profiles_dir,
    hide,
    read_target,
    read_yaml,
    render,
    secrets_in,
)
from dbstar.dbt.versions import metrics_not_parsed, too_old
from dbstar_profiling.cache import digest, file_stamp
from dbstar_profiling.metadata import SkippedMetric

if TYPE_CHECKING:
    from dbstar.dbt.results import DbtRun

_FOLDER_SETTINGS = {
    "model-paths": "models",
    "macro-paths": "macros",
    "seed-paths": "seeds",
    "test-paths": "tests",
    "snapshot-paths": "snapshots",
    "analysis-paths": "analyses",
    "function-paths": "functions",
    "docs-paths": [],
    "packages-install-path": "dbt_packages",
}
_ROOT_FILES = (
    "dbt_project.yml",
    "packages.yml",
    "dependencies.yml",
    "selectors.yml",
    "vars.yml",
    ".dbtignore",
)
_TEMPLATE_SUFFIXES = (".sql", ".yml", ".yaml", ".md", ".py", ".jinja", ".j2")
_VARIABLE_USE = re.compile(rb"""env_var\s*\(\s*\\?['"]+(\w+)""")
_PARSE_STATE = "partial_parse.msgpack"
_WITHOUT_ARTIFACTS = ("debug", "deps")


@dataclass(frozen=True)
class DbtOptions:
    """The `[dbt]` section of dbstar.toml."""

    executable: str | None = None
    """The project's own dbt, by name or by a path from the project. By default, the one beside dbstar."""
    timeout_seconds: float = 1800
    scratch_role: str | None = None
    scratch_database: str | None = None
    accept_unproven_isolation: bool = False
    """Lets `dbt fix` build where it can't prove that the project's macros have nothing else to write to."""


class DbtProject:
    def __init__(self, settings: Settings) -> None:
        self.directory = (settings.project_dir or Path()).resolve()
        self.options = settings.section("dbt", DbtOptions)
        self._settings = settings
        self._lock = threading.RLock()
        self._parsed: tuple[str, dict[str, Any]] = ("", {})
        if not (self.directory / "dbt_project.yml").is_file():
            raise DbstarError(
                f"{self.directory} has no dbt_project.yml; point --project-dir at a dbt project."
            )
        self.cache_dir = settings.home.absolute() / "cache" / "dbt" / digest(self.directory, settings.target)

    def config(self) -> dict[str, Any]:
        """dbt_project.yml as written, with its Jinja unevaluated."""
        config = read_yaml(self.directory / "dbt_project.yml")
        return config if isinstance(config, dict) else {}

    def name(self) -> str:
        return str(self.config().get("name", ""))

    def has_profile(self) -> bool:
        try:
            return bool(self.profiles_dir)
        except NoProfile:
            return False

    def manifest_in_place_of_parsing(self) -> Path | None:
        """The manifest that the project's own dbt left, where dbt Core has no profile or other projects."""
        path = self.directory / "target" / "manifest.json"
        return path if path.is_file() and (self._needs_other_projects() or not self.has_profile()) else None

    def _needs_other_projects(self) -> bool:
        path = self.directory / "dependencies.yml"
        listed = read_yaml(path) if path.is_file() and not self.options.executable else None
        return isinstance(listed, dict) and bool(listed.get("projects"))

    @property
    def profile_name(self) -> str:
        path = self.directory / "dbt_project.yml"
        environment = environment_of(self.directory)
        name = environment.get("DBT_ENGINE_PROFILE") or environment.get("DBT_PROFILE")
        name = name or render(self.config().get("profile"), path)
        if not name:
            raise NoProfile(f"{path} names no profile; add a `profile:` line.")
        return str(name)

    @property
    def profiles_dir(self) -> Path:
        return find_profiles_dir(self.directory, self.profile_name, self._settings.profiles_dir)

    @property
    def target_name(self) -> str:
        return self._target().name

    def target(self) -> dict[str, Any]:
        """The rendered target. It holds credentials, so never show or store it."""
        return self._target().values

    def files(self) -> list[Path]:
        """Every file that dbt reads in parsing the project, installed packages included."""
        config = self.config()
        found = [self.directory / name for name in _ROOT_FILES]
        for setting, default in _FOLDER_SETTINGS.items():
            folders = render(config.get(setting) or default, self.directory / "dbt_project.yml")
            for folder in folders if isinstance(folders, list) else [folders]:
                found.extend(_walk(self.directory / str(folder), set()))
        return sorted({path for path in found if path.is_file()})

    def fingerprint(self) -> str:
        """Changes with anything that can change the manifest: files, target, variables or dbt itself."""
        files, target = self.files(), self._target()
        stamps = digest([(str(path), file_stamp(path)) for path in files])
        names = read_cached(self.cache_dir / "variables.json", stamps)
        if names is None:
            texts = (path.read_bytes() for path in files if path.suffix in _TEMPLATE_SUFFIXES)
            names = sorted({name.decode() for text in texts for name in _VARIABLE_USE.findall(text)})
            write_cached(self.cache_dir / "variables.json", stamps, names)
        # Secrets are left out: they don't shape the manifest, and a rotated token shouldn't cost a parse.
        environment = environment_of(self.directory)
        setup = repr((target.name, target.values, [environment.get(name) for name in names]))
        return digest(stamps, hide(setup, secrets_in(target.values, environment)), self.options.executable)

    def manifest(self) -> dict[str, Any]:
        manifest: dict[str, Any] = self._artifacts()["manifest"]
        return manifest

    def semantic_manifest(self) -> dict[str, Any]:
        manifest: dict[str, Any] = self._artifacts()["semantic_manifest"]
        return manifest

    def metrics_not_parsed(self) -> list[SkippedMetric]:
        return list(metrics_not_parsed(self.files(), self.manifest()))

    def select(self, select: Sequence[str] = (), exclude: Sequence[str] = ()) -> list[str]:
        """The unique ids of the nodes that dbt's selectors match."""
        arguments = ["ls", "--output", "json", "--output-keys", "unique_id"]
        run = self.run(arguments, select=select, exclude=exclude)
        if not run.succeeded:
            raise DbstarError(f"dbt can't list the selected nodes: {run.error}")
        return run.listed

    def run(
        self,
        args: Sequence[str],
        *,
        select: Sequence[str] = (),
        exclude: Sequence[str] = (),
        variables: Mapping[str, Any] | None = None,
        project_dir: Path | None = None,
        profiles_dir: Path | None = None,
        target: str | None = None,
        target_path: Path | None = None,
        environment: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> DbtRun:
        """Run a dbt command, such as `["build"]`, on this project or on a copy of it in `project_dir`.

        Artifacts go to `target_path` where they are wanted afterwards (for `--state`, or to parse a copy
        only once), and otherwise to a temporary folder. A failure of dbt is returned, not raised.
        Release any DuckDB file first, since dbt needs its lock.
        """
        from dbstar.dbt.results import read_run
        from dbstar.dbt.runner import dbt_command, run_process

        directory = (project_dir or self.directory).absolute()
        with contextlib.ExitStack() as cleanup:
            folder = target_path or cleanup.enter_context(tempfile.TemporaryDirectory(prefix="dbstar-dbt-"))
            artifacts = Path(folder).absolute()
            self._prepare_artifacts(artifacts)
            flags = {
                "project-dir": directory,
                "profiles-dir": (profiles_dir or self.profiles_dir).absolute(),
                # Another profiles.yml has its own default target.
                "target": target or (None if profiles_dir else self.target_name),
                "target-path": None if args[0] in _WITHOUT_ARTIFACTS else artifacts,
                "log-path": artifacts,
                # The one quiet level that both dbt 1 ("none") and dbt 2 ("off") have.
                "log-level-file": "error",
                "log-format": "text",
                "vars": variables and json.dumps(variables),
            }
            command = [
                *dbt_command(self.options.executable, self.directory),
                *args,
                *(f"--{name}={value}" for name, value in flags.items() if value),
                *_selector_flags("--select", select),
                *_selector_flags("--exclude", exclude),
            ]
            inherited = {
                name: value
                for name, value in environment_of(self.directory).items()
                if not re.fullmatch(r"DBT_(ENGINE_)?(TARGET|WRITE_JSON|QUIET)", name)
            }
            status, output = run_process(
                command,
                directory,
                {"DO_NOT_TRACK": "1", **inherited, "PYTHONUTF8": "1", **(environment or {})},
                self.options.timeout_seconds if timeout is None else timeout,
                f"dbt {args[0]}",
            )
            run = read_run(status, output, artifacts, secrets_in(self.target(), inherited))
        if args[0] != "parse" and (reason := too_old(run.manifest or self._parsed[1].get("manifest", {}))):
            raise DbstarError(reason)
        return run

    def adopt_artifacts(self, target_path: Path, fingerprint: str) -> None:
        """Keep what a command wrote as the parse of the project at `fingerprint`, to save parsing again."""
        from dbstar.dbt.results import read_artifact

        artifacts = {
            name: read_artifact(target_path / f"{name}.json") for name in ("manifest", "semantic_manifest")
        }
        if not artifacts["manifest"]:
            raise DbstarError(f"dbt wrote no manifest.json for {self.directory}; check dbt.executable.")
        write_cached(self.cache_dir / "artifacts.json", fingerprint, artifacts)
        self._parsed = (fingerprint, artifacts)
        with contextlib.suppress(OSError):
            # dbt checks this file itself, and parses afresh if it is torn or outdated.
            shutil.copyfile(target_path / _PARSE_STATE, self.cache_dir / _PARSE_STATE)

    def _target(self) -> Target:
        return read_target(self.profiles_dir, self.profile_name, self._settings.target, self.directory)

    def _prepare_artifacts(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        # A command that stops early must not be credited with an earlier one's results.
        for name in ("run_results.json", "manifest.json", "semantic_manifest.json"):
            (folder / name).unlink(missing_ok=True)
        if not (folder / _PARSE_STATE).exists():
            with contextlib.suppress(OSError):
                shutil.copyfile(self.cache_dir / _PARSE_STATE, folder / _PARSE_STATE)

    def _artifacts(self) -> dict[str, Any]:
        with self._lock:
            fingerprint = self.fingerprint()
            if self._parsed[0] != fingerprint:
                if stored := read_cached(self.cache_dir / "artifacts.json", fingerprint):
                    self._parsed = (fingerprint, stored)
                else:
                    self._parse(fingerprint)
            return self._parsed[1]

    def _parse(self, fingerprint: str) -> None:
        with tempfile.TemporaryDirectory(prefix="dbstar-dbt-") as folder:
            run = self.run(["parse"], target_path=Path(folder))
            if not run.succeeded:
                advice = "get `dbt parse` to pass"
                if self._needs_other_projects():
                    advice = "it refers to other projects, so pass its manifest.json as --manifest"
                raise DbstarError(
                    f"The dbt project in {self.directory} doesn't parse; {advice}. dbt says: {run.error}"
                )
            self.adopt_artifacts(Path(folder), fingerprint)


def _selector_flags(flag: str, selectors: Sequence[str]) -> list[str]:
    for selector in selectors:
        if selector.startswith("-"):
            raise DbstarError(f"{selector!r} is not a dbt selector; give a name such as orders or tag:daily.")
    return [flag, *selectors] if selectors else []


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Follows links, as local packages are installed as links, but enters no folder twice."""
    if not folder.is_dir() or folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    is_project = (folder / "dbt_project.yml").exists()
    for path in folder.iterdir():
        if path.name.startswith(".") or (is_project and path.name in ("target", "logs", "dbt_packages")):
            continue
        if path.is_dir():
            yield from _walk(path, seen)
        elif path.suffix in (*_TEMPLATE_SUFFIXES, ".csv"):
            yield path
