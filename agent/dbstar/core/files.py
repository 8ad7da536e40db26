"""Writing a file that a person named: checked before the work starts, and never left half written."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from dbstar.core.errors import DbstarError


def check_path(path: Path, suffixes: Sequence[str]) -> None:
    if path.suffix.lower() not in suffixes:
        endings = f"{', '.join(suffixes[:-1])} or {suffixes[-1]}"
        raise DbstarError(f"{path} has no known format; end its name in {endings}.")
    if not path.parent.is_dir():
        raise DbstarError(f"The folder {path.parent} doesn't exist; create it, or choose another.")


def write_file(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        raise DbstarError(
            f"{path} can't be written ({error.strerror or error}); choose another path."
        ) from None
    finally:
        partial.unlink(missing_ok=True)
