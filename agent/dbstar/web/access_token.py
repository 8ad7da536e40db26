"""The token that opens the server. It outlives a restart, so that links and open pages go on working."""

from __future__ import annotations

import contextlib
import json
import os
import re
import secrets
from pathlib import Path

from dbstar.core.errors import DbstarError
from dbstar.core.stores import Format
from dbstar_profiling.atomic import write_atomically

FORMAT = Format()
VARIABLE = "DBSTAR_SERVE_TOKEN"
_WELL_FORMED = re.compile(r"[A-Za-z0-9._~-]{20,200}")


def load_token(home: Path, renew: bool = False) -> str:
    if given := os.environ.get(VARIABLE):
        if renew:
            raise DbstarError(f"--new-token can't replace the token in {VARIABLE}; change or unset that.")
        if not _WELL_FORMED.fullmatch(given):
            raise DbstarError(f"{VARIABLE} must be 20 to 200 letters, digits or any of . _ ~ -")
        return given
    path = home / "serve.json"
    return (None if renew else _stored(path)) or _store(path, secrets.token_urlsafe(32))


def _stored(path: Path) -> str | None:
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        stored = FORMAT.read(json.loads(path.read_bytes()), path)
        if _WELL_FORMED.fullmatch(stored["token"]):
            return str(stored["token"])
    return None


def _store(path: Path, token: str) -> str:
    try:
        write_atomically(path, json.dumps(FORMAT.stamped({"token": token})).encode(), private=True)
    except OSError as error:
        raise DbstarError(f"{path} can't be written ({error.strerror}); set {VARIABLE} instead.") from None
    return token
