"""Writing all or nothing: a kill or a full disk leaves the old file, and no reader sees half of one."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path, *, keep_mode: bool = True) -> Iterator[Path]:
    """Gives a draft, to make as a file or a folder, which takes the place of `path` if nothing is raised."""
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        yield draft
        if keep_mode and path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            draft.unlink()


def write_atomically(path: Path, content: bytes, *, private: bool = False) -> None:
    """A `private` file is readable by its owner alone."""
    with replacing(path, keep_mode=not private) as draft:
        draft.touch(mode=0o600 if private else 0o666)
        draft.write_bytes(content)
