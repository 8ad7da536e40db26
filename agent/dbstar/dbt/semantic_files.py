"""Finds Snowflake semantic-model YAML: what the settings name, and what lies in the project or the data."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dbstar.core.errors import DbstarError
from dbstar.core.settings import Settings

_SUFFIXES = (".yml", ".yaml")
_GENERATED_FOLDERS = ("target", "logs", "dbt_packages", "node_modules")
_BASE_TABLE = re.compile(rb"""(^|[{,])[ \t-]*["']?base_table["']?\s*:""", re.MULTILINE)


class SemanticFile(NamedTuple):
    path: Path
    content: bytes
    is_named: bool
    """The user named this very file, so it has to be usable."""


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
