"""Bytes to text."""

from __future__ import annotations

import gzip
import shutil
import zlib
from pathlib import Path

from dbstar_profiling.files.discover import is_gzip
from dbstar_profiling.files.encodings import (
    LEGACY_NAMES,
    foreign_words,
    guess_legacy,
    is_utf8,
    marked_encoding,
)
from dbstar_profiling.files.engine import UnreadableFile
from dbstar_profiling.files.notes import shown

CHUNK = 1 << 20
_NOT_TEXT = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b\x08\x00", b"\x1f\x8b\x08\x08")


def uncompressed(path: Path, scratch: Path) -> Path:
    if not is_gzip(path):
        return path
    target = scratch / "uncompressed"
    try:
        with gzip.open(path) as packed, target.open("wb") as plain:
            shutil.copyfileobj(packed, plain, CHUNK)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UnreadableFile(f"it is not a whole gzip file ({error}); fetch or compress it again") from error
    return target


def as_utf8(path: Path, encoding: str | None, scratch: Path) -> tuple[Path, list[str]]:
    """The file itself if it is plain UTF-8, else such a copy; and a note if the encoding was a guess."""
    path = uncompressed(path, scratch)
    with path.open("rb") as file:
        if file.read(4) in _NOT_TEXT:
            raise UnreadableFile("it is a workbook or an archive, not text; give its name the proper ending")
    target = scratch / "decoded"
    if chosen := encoding or marked_encoding(path):
        _recode(path, chosen, target)
        return target, []
    words = foreign_words(path)
    if not words:
        return path, []
    chosen = guess_legacy(words)
    if not chosen:
        raise UnreadableFile("its encoding can't be told; set files.encoding")
    name = LEGACY_NAMES[chosen]
    if chosen == "cp1252" and _recode_mixture(path, target):
        name = f"a mixture of UTF-8 and {name}"
    else:
        _recode(path, chosen, target)
    # Letters rather than words, which could be personal.
    letters = dict.fromkeys(c for c in b" ".join(words).decode(chosen, "ignore") if not c.isascii())
    sample = shown("".join(letters), 16) if "".join(letters).strip() else "no-break spaces"
    return target, [f"Read as {name}, a guess that gives {sample}; if that looks wrong, set files.encoding."]


def _recode(path: Path, encoding: str, target: Path) -> None:
    try:
        with (
            path.open(encoding=encoding, newline="") as source,
            target.open("w", encoding="utf-8", newline="") as copy,
        ):
            copy.write(source.read(1).removeprefix("\ufeff"))
            shutil.copyfileobj(source, copy, CHUNK)
    except LookupError as error:
        raise UnreadableFile(f"{encoding!r} is not an encoding; correct files.encoding") from error
    except UnicodeError as error:
        raise UnreadableFile(f"it is not {encoding} text; set files.encoding") from error


def _recode_mixture(path: Path, target: Path) -> bool:
    """Recode line by line if some lines are UTF-8, as when two programs have added to one file."""
    with path.open("rb") as source:
        if not any(not line.isascii() and is_utf8(line) for line in source):
            return False
        source.seek(0)
        with target.open("wb") as copy:
            copy.writelines(line if is_utf8(line) else line.decode("cp1252").encode() for line in source)
    return True
