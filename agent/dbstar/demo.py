"""Puts the example project in a folder and builds it."""

from __future__ import annotations

import datetime as dt
import hashlib
import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dbstar.core.errors import DbstarError
from dbstar.core.stores import Format
from dbstar.dbt.project import DbtProject
from dbstar_profiling.atomic import write_atomically

QUESTION = "Which institutions have the highest fraud loss rate relative to transaction volume this quarter?"
FOLLOW_UPS = (
    "What is the fraud loss rate by quarter?",
    "Fraud losses by channel last year",
    "What is the recovery rate by fraud type?",
    "Top 3 institutions by transaction volume last month",
    "How many fraud cases are open?",
    "Why did fraud losses rise in the last 180 days?",
    "Forecast fraud losses for the next 6 months",
)
DATABASE = "fraud_supervision.duckdb"

_MARKER = ".dbstar-demo.json"
_FORMAT = Format()
_PROJECT_PARTS = ("dbt_project.yml", "evaluation", "macros", "models", "tests")
_TARGET = "duckdb"
_EXTRA_FILES = {
    "profiles.yml": f"""\
fraud_supervision:
  target: {_TARGET}
  outputs:
    {_TARGET}:
      type: duckdb
      path: {DATABASE}
      threads: 2
""",
    "dbstar.toml": 'version = 1\nproject_dir = "."\nprofiles_dir = "."\n',
    ".gitignore": "*.duckdb\n*.duckdb.wal\n.user.yml\nlogs/\ntarget/\n",
}


def example_directory() -> Path:
    """Inside the package when installed from a wheel, and at the top of the repository otherwise."""
    package = Path(__file__).resolve().parent
    return (
        package / "dbt_project" if (package / "dbt_project").is_dir() else package.parents[1] / "dbt_project"
    )


def demo_flags(directory: Path) -> dict[str, Any]:
    """Named in full, so that the user's own dbt variables can't point the demo at a real warehouse."""
    return {"project_dir": directory, "profiles_dir": directory, "target": _TARGET}


def copy_example(directory: Path) -> list[str]:
    """Write the project's files. Returns those left as they are because someone has edited them."""
    source = example_directory()
    paths = [path for part in _PROJECT_PARTS for path in [source / part, *(source / part).rglob("*")]]
    files = {path.relative_to(source).as_posix(): path.read_bytes() for path in paths if path.is_file()}
    files |= {name: text.encode() for name, text in _EXTRA_FILES.items()}
    try:
        written = _written_before(directory)
        directory.mkdir(parents=True, exist_ok=True)
        if not written:
            # First, so that an interrupted copy is still known as the demo's.
            _mark(directory, files)
        kept = []
        for name in sorted({*files, *written}):
            path = directory / name
            current = path.read_bytes() if path.exists() else None
            if current == files.get(name):
                continue
            if current is not None and _digest(current) != written.get(name):
                kept.append(name)
            elif name in files:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(files[name])
            else:
                path.unlink()
        _mark(directory, files)
    except OSError as error:
        raise DbstarError(
            f"The demo can't be written to {directory} ({error.strerror}); name another folder."
        ) from None
    return kept


def build_example(
    project: DbtProject,
    as_of: dt.date,
    transactions: int | None = None,
    progress: Callable[[str], None] | None = None,
) -> None:
    """Generate the sources afresh, then build and test every model."""
    if project.target().get("path") != str(project.directory / DATABASE):
        raise DbstarError(
            f"{project.profiles_dir / 'profiles.yml'} no longer points at the demo's own database; "
            "delete that file or name another folder."
        )
    variables = {"as_of": as_of.isoformat(), "regenerate": True}
    variables |= {"transactions": transactions} if transactions else {}
    fingerprint = project.fingerprint()
    with tempfile.TemporaryDirectory(prefix="dbstar-demo-") as folder:
        run = project.run(["build"], variables=variables, target_path=Path(folder))
        if not run.succeeded:
            advice = (
                "close the program that has it open"
                if "lock" in run.error.lower().split()
                else "try an empty folder"
            )
            raise DbstarError(
                f"dbt couldn't build the example in {project.directory}; {advice}. dbt says: {run.error}"
            )
        # The variables shape only the rows, so this manifest is the project's.
        project.adopt_artifacts(Path(folder), fingerprint)
    if progress:
        kinds = [result.node.get("resource_type") for result in run.results]
        progress(f"dbt built {kinds.count('model')} models, and all {kinds.count('test')} tests passed.")


def _written_before(directory: Path) -> dict[str, str]:
    """The digest of each file that an earlier demo wrote there."""
    if not directory.exists() or (directory.is_dir() and not any(directory.iterdir())):
        return {}
    try:
        files = _FORMAT.read(json.loads((directory / _MARKER).read_bytes()), directory / _MARKER)["files"]
        inside = directory.resolve()
        return {name: value for name, value in files.items() if inside in (inside / name).resolve().parents}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        pass
    raise DbstarError(f"{directory} holds something other than the demo; name a new or empty folder.")


def _mark(directory: Path, files: dict[str, bytes]) -> None:
    marker = _FORMAT.stamped({"files": {name: _digest(content) for name, content in files.items()}})
    write_atomically(directory / _MARKER, json.dumps(marker, indent=2).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
