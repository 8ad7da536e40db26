"""The state folder."""

from __future__ import annotations

from pathlib import Path

from dbstar.core.errors import DbstarError


def private_folder(path: Path) -> Path:
    """It holds clients' rows, so only its owner may read it and git must not see it."""
    try:
        is_new = not path.exists() or not any(path.iterdir())
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A folder that holds other things is not ours to close off or hide.
        if is_new or {entry.name for entry in path.iterdir()} <= {"cache"}:
            path.chmod(0o700)
            (path / ".gitignore").write_text("*\n")
        (path / "cache").mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise DbstarError(
            f"The state folder {path} can't be used ({error.strerror}); set DBSTAR_HOME."
        ) from None
    return path
