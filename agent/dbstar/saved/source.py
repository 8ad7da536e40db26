"""Which source a saved question belongs to, in terms that hold on a colleague's checkout too."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from dbstar.core.errors import DbstarError

if TYPE_CHECKING:
    from dbstar.workspace import Workspace

_NOT_DATA = (".md", ".markdown", ".rst", ".yml", ".yaml")


@dataclass
class Source:
    dbt_project: str = ""
    """Its name, so that every target of the project is the same source."""
    snowflake: str = ""
    """The account and the default database."""
    data: list[str] = field(default_factory=list)
    """Relative to the folder that holds `questions/`, where they lie inside it."""

    def __str__(self) -> str:
        if self.dbt_project:
            return f"the dbt project {self.dbt_project}"
        return f"Snowflake {self.snowflake}" if self.snowflake else ", ".join(self.data)


def source_of(workspace: Workspace) -> Source:
    if project := workspace.project or workspace.artifacts:
        return Source(dbt_project=project.name())
    root = _root(workspace)
    if not workspace.settings.connection and (paths := _data_paths(workspace)):
        return Source(data=[(p.relative_to(root) if p.is_relative_to(root) else p).as_posix() for p in paths])
    warehouse = workspace.warehouse
    if warehouse.engine.is_local:
        raise DbstarError("The source holds only documents; pass --data, --project-dir or --connection.")
    account = warehouse.cache_key.split("|")[1]
    return Source(snowflake="/".join(filter(None, (account.lower(), workspace.catalog.default_database))))


def belongs(source: Source, workspace: Workspace) -> bool:
    """A file that names no source belongs to any."""
    if source == Source():
        return True
    if not source.data:
        return source == source_of(workspace)
    given = _data_paths(workspace)
    project = workspace.project
    if project and project.has_profile() and (database := project.target().get("path")):
        given.append(Path(database).resolve())
    saved = [(_root(workspace) / path).resolve() for path in source.data]
    covered = [path for path in saved if any(path.is_relative_to(other) for other in given)]
    # A file that has gone is drift, unless it has only moved; one that is still there but not given is not.
    gone = [path for path in saved if path not in covered and not os.path.exists(path)]
    has_moved = {path.name for path in gone} & {path.name for path in given}
    return len(covered) + len(gone) == len(saved) and bool(covered or has_moved)


def _root(workspace: Workspace) -> Path:
    return workspace.settings.questions_dir.parent.resolve()


def _data_paths(workspace: Workspace) -> list[Path]:
    return [path.resolve() for path in workspace.settings.data if path.suffix.lower() not in _NOT_DATA]
