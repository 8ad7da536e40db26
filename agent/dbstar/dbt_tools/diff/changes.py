"""Which nodes a set of changed files touches, and what of the change no build can show."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dbstar.dbt.manifest import selector_for
from dbstar.dbt_tools.compare.versions import Versions, signature
from dbstar.dbt_tools.scratch.build import Build

_DEFINES_MACRO = re.compile(rb"\{%[-+]?\s*(macro|test|materialization)\b")
_INCREMENTAL_BRANCH = re.compile(rb"\{%[-+]?\s*(?:el)?if\b[^%]*is_incremental.*?\{%[-+]?\s*endif", re.DOTALL)
_HOOK = re.compile(rb"^.*(?:on-run-start|on-run-end).*(?:\n[ -].*)*", re.MULTILINE)
_PACKAGE_FILES = ("packages.yml", "dependencies.yml")
_EVERYTHING = ["fqn:*"]
_MOST_SELECTORS = 200


@dataclass
class Change:
    directory: Path
    base: dict[Path, bytes | None]
    head: dict[Path, bytes | None] = field(init=False)
    packages: list[Path] = field(init=False)

    def __post_init__(self) -> None:
        # Only one version of the packages is installed.
        self.packages = [path for path in self.base if path.name in _PACKAGE_FILES]
        self.base = {p: old for p, old in self.base.items() if p not in self.packages}
        self.head = {path: path.read_bytes() if path.exists() else None for path in self.base}

    @property
    def files(self) -> list[str]:
        return sorted(self.name(path) for path in (*self.base, *self.packages))

    @property
    def code(self) -> list[Path]:
        return [path for path in self.base if path.suffix != ".md"]

    def name(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.directory)).as_posix()

    def is_one_node(self, path: Path) -> bool:
        """Whether the file is a model, seed, snapshot or test of the project itself, and nothing more."""
        texts = b"".join(side[path] or b"" for side in (self.base, self.head))
        is_own = self.directory in path.parents and path.resolve() == path
        return is_own and path.suffix in (".sql", ".py", ".csv") and not _DEFINES_MACRO.search(texts)

    def incremental_branches(self) -> list[Path]:
        """The files in which what only later runs of an incremental model do has changed."""
        return [path for path in self.base if self._differ_in(path, _INCREMENTAL_BRANCH)]

    def unshown(self, versions: Versions) -> Iterator[str]:
        """Why equal rows wouldn't prove that nothing changes."""
        build, base = versions.build, versions.base
        for path in self.packages:
            yield f"{path.name} has changed, and both versions were built with the packages now installed."
        for path in self.incremental_branches():
            yield f"The incremental branch of {self.name(path)} has changed, which only new rows would show."
        if any(path.name == "dbt_project.yml" and self._differ_in(path, _HOOK) for path in self.base):
            yield "The project's hooks have changed, and hooks aren't run."
        for key in base.nodes.keys() & build.nodes.keys():
            old, new = (side[key].get("config", {}) for side in (base.nodes, build.nodes))
            name = build.name(key)
            if any(old.get(hook) != new.get(hook) for hook in ("pre-hook", "post-hook")):
                yield f"The hooks of {name} have changed, and hooks aren't run."
            if build.kind(key) == "snapshot" and signature(base.nodes[key], None) != signature(
                build.nodes[key], None
            ):
                yield f"The snapshot {name} has changed, and snapshots aren't rebuilt."
            later = ("unique_key", "incremental_strategy", "incremental_predicates", "lookback")
            if new.get("materialized") == "incremental" and any(old.get(n) != new.get(n) for n in later):
                yield f"How {name} is updated has changed, which only new rows would show."
            if key in build.results and (key in build.sandbox.partial or _keeps_batches(new)):
                yield f"Only the latest batches of {name} were built."

    def _differ_in(self, path: Path, part: re.Pattern[bytes]) -> bool:
        old, new = self.base[path], self.head[path]
        if old is None or new is None:
            return False
        first, second = (b"".join(b"".join(part.findall(text)).lower().split()) for text in (old, new))
        return first != second


def _keeps_batches(config: dict[str, object]) -> bool:
    return config.get("incremental_strategy") == "microbatch" and config.get("full_refresh") is False


def changed_nodes(versions: Versions, change: Change) -> list[str]:
    """As dbt selectors. Leaves the base in the copy."""
    if all(map(change.is_one_node, change.code)):
        versions.show(change.base)
        return [selector_for("path", change.name(path)) for path in change.code]
    # What a macro, a variable or YAML changes shows only in the compiled SQL and the resolved settings.
    build = versions.build
    head = _compiled(build)
    incremental = build.users_of(map(change.name, change.incremental_branches()))
    selectors = {key: build.selector(key) for key in build.nodes}
    versions.show(change.base)
    base = _compiled(build)
    if head is None or base is None:
        return _EVERYTHING
    versions.base.nodes, versions.base.semantic_manifest = dict(build.nodes), versions.semantic_manifest()
    selectors |= {key: build.selector(key) for key in build.nodes}
    keys = {key for key in head.keys() | base.keys() if head.get(key) != base.get(key)} | set(incremental)
    return sorted(selectors[key] for key in keys) if len(keys) <= _MOST_SELECTORS else _EVERYTHING


def _compiled(build: Build) -> dict[str, object] | None:
    flags = ["--full-refresh", "--no-populate-cache"]
    run = build.run(["compile", *flags], exclude=["resource_type:test", "resource_type:unit_test"])
    if not run.succeeded:
        return None
    return {
        key: signature(node, build.compiled.get(key))
        if build.kind(key) != "unit_test"
        else [node.get("given"), node.get("expect"), node.get("overrides")]
        for key, node in build.nodes.items()
        if build.kind(key) not in ("source", "operation", "analysis")
    }
