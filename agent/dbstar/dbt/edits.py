"""Changes to a project's files: as a patch for `git apply`, and written only if nothing has moved."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from dbstar.core.errors import DbstarError
from dbstar_profiling.atomic import replacing

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(frozen=True)
class Edit:
    path: str
    """From the project's folder, with forward slashes."""
    before: str | None
    """As `read_text` gives it; None for a new file."""
    after: str


def read_text(path: Path) -> str | None:
    """A file exactly as stored, line endings and stray bytes included; None if it doesn't exist."""
    return path.read_bytes().decode(errors="surrogateescape") if path.is_file() else None


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def patch_of(edits: Iterable[Edit]) -> str:
    """It has no `diff --git` lines, with which git would skip a project below the repository's top."""
    lines = (
        line
        for edit in edits
        for line in difflib.unified_diff(
            _LINE.findall(edit.before or ""),
            _LINE.findall(edit.after),
            "/dev/null" if edit.before is None else _header("a", edit.path),
            _header("b", edit.path),
        )
    )
    return "".join(
        line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines
    )


def write_edits(directory: Path, edits: Sequence[Edit]) -> None:
    """Every file is staged before any is replaced, so a refusal or a full disk changes nothing."""
    try:
        with ExitStack() as staged:
            for edit in edits:
                if read_text(directory / edit.path) != edit.before:
                    raise DbstarError(
                        f"{edit.path} has changed meanwhile, so nothing was written; run this again."
                    )
                staged.enter_context(replacing(directory / edit.path)).write_bytes(as_bytes(edit.after))
    except OSError as error:
        raise DbstarError(
            f"The files in {directory} can't be written ({error.strerror}); check their permissions."
        ) from None


def _header(side: str, path: str) -> str:
    # The tab tells where a name with spaces ends.
    return f"{side}/{path}\t" if " " in path else f"{side}/{path}"
