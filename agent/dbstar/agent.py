"""The Python API. The command line, the web page and the MCP server are thin over it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from dbstar.settings import load_settings
from dbstar.workspace import Workspace

PathLike = str | Path


class Agent:
    def __init__(self, data=None, *, connection=None, **flags) -> None:
        named = connection if isinstance(connection, str) else None
        self._workspace = Workspace(
            load_settings(data=data, connection=named, **flags), None if named else connection
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workspace.close()
