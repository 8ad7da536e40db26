"""Writing a file that a person named: checked before the work starts, and never left half written."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from dbstar.core.errors import DbstarError
from dbstar_profiling.atomic import write_atomically


def check_path(path: Path, suffixes: Sequence[str]) -> None:
    if path.suffix.lower() not in suffixes:
        endings = f"{', '.join(suffixes[:-1])} or {suffixes[-1]}"
        raise DbstarError(f"{path} has no known format; end its name in {endings}.")
    if not path.parent.is_dir():
        raise DbstarError(f"The folder {path.parent} doesn't exist; create it, or choose another.")


def write_file(path: Path, content: bytes) -> None:
    try:
        write_atomically(path, content)
    except OSError as error:
        raise DbstarError(
            f"{path} can't be written ({error.strerror or error}); choose another path."
        ) from None
