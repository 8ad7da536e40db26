"""Finds Snowflake semantic-model YAML: what the settings name, and what lies in the project or the data."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dbstar.core.background import in_parallel
from dbstar.core.errors import DbstarError
from dbstar.core.settings import Settings
from dbstar.dbt.cache import read_cached, write_cached
from dbstar.warehouse.base import Warehouse
from dbstar_profiling.cache import digest

_KEPT_SECONDS = 900
_SUFFIXES = (".yml", ".yaml")
_GENERATED_FOLDERS = ("target", "logs", "dbt_packages", "node_modules")
_BASE_TABLE = re.compile(rb"""(^|[{,])[ \t-]*["']?base_table["']?\s*:""", re.MULTILINE)


class SemanticFile(NamedTuple):
    path: Path
    content: bytes
    is_named: bool
    """The user named this very file, so it has to be usable."""
    view: tuple[str, str, str] | None = None
    """The semantic view in Snowflake that this is the definition of."""


def stored_semantic_files(warehouse: Warehouse, cache_dir: Path) -> list[SemanticFile]:
    """A view can be altered without its listing changing, so a definition is kept only for some minutes."""

    def read(view: tuple[str, str, str], token: str) -> SemanticFile | None:
        path = cache_dir / "dbt" / f"semantic-view-{digest(warehouse.cache_key, view)}.json"
        read_at, text = read_cached(path, token) or (0, None)
        if not 0 <= time.time() - read_at < _KEPT_SECONDS and (text := warehouse.semantic_yaml(view)):
            write_cached(path, token, (time.time(), text))
        return SemanticFile(Path(view[-1]), text.encode(), False, view) if text else None

    views = sorted(warehouse.semantic_views().items())
    return [file for file in in_parallel([partial(read, *view) for view in views]) if file]


def find_semantic_files(settings: Settings) -> list[SemanticFile]:
    found: dict[Path, SemanticFile] = {}
    named_data = [path for path in settings.data if path.suffix.lower() in _SUFFIXES]
    for path in [*settings.semantic_models, *named_data]:
        if not path.is_dir():
            try:
                found[path.resolve()] = SemanticFile(path, path.read_bytes(), True)
            except OSError as error:
                raise DbstarError(
                    f"The semantic model {path} can't be read ({error.strerror}); check the path."
                ) from None
    for folder in filter(None, [*settings.semantic_models, *settings.data, settings.project_dir]):
        for path in _yaml_files(folder):
            with contextlib.suppress(OSError):
                if b"base_table" in (content := path.read_bytes()) and _BASE_TABLE.search(content):
                    found.setdefault(path.resolve(), SemanticFile(path, content, False))
    return list(found.values())


def _yaml_files(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        if "pyvenv.cfg" in names:
            folders.clear()
            continue
        folders[:] = sorted(
            name for name in folders if not name.startswith(".") and name not in _GENERATED_FOLDERS
        )
        yield from (Path(folder, name) for name in sorted(names) if name.lower().endswith(_SUFFIXES))
