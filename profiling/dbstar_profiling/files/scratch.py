"""Folders for a conversion's half-made files. What a killed process left goes at the next conversion."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock


@contextlib.contextmanager
def scratch_folder(cache_dir: Path) -> Iterator[Path]:
    cache_dir.mkdir(parents=True, exist_ok=True)
    # The system frees a dead process's lock, so a lock that can be taken marks a folder that nobody uses.
    for left in cache_dir.glob(".scratch-*/"):
        with contextlib.suppress(OSError), FileLock(f"{left}.lock", timeout=0):
            _remove(left)
    folder = cache_dir / f".scratch-{os.urandom(8).hex()}"
    with FileLock(f"{folder}.lock"):
        try:
            folder.mkdir()
            yield folder
        finally:
            _remove(folder)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with contextlib.suppress(OSError):
        os.unlink(f"{folder}.lock")
