"""JSON files that hold what is slow to work out, each good for one key."""

from __future__ import annotations

import contextlib
import hashlib
import json
from pathlib import Path
from typing import Any

from dbstar_profiling.atomic import write_atomically

# Raise it whenever the same project would give different metadata or SQL.
FORMAT_VERSION = 7


def read_cached(path: Path, key: str) -> Any:
    """What was stored under `key`; None if the file is missing, damaged or for something else."""
    try:
        header, _, body = path.read_bytes().partition(b"\n")
        return json.loads(body) if header == _header(key, body) else None
    except (OSError, ValueError):
        return None


def write_cached(path: Path, key: str, value: Any) -> None:
    body = json.dumps(value).encode()
    # A cache that can't be written only costs time.
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, _header(key, body) + b"\n" + body, private=True)


def _header(key: str, body: bytes) -> bytes:
    return json.dumps(
        {"format": FORMAT_VERSION, "key": key, "sha256": hashlib.sha256(body).hexdigest()}
    ).encode()
