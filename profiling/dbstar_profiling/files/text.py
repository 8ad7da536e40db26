"""Bytes to text."""

from __future__ import annotations

import gzip
import shutil
import zlib
from pathlib import Path

from dbstar_profiling.files.discover import is_gzip
from dbstar_profiling.files.engine import UnreadableFile

CHUNK = 1 << 20
# In order of preference. Offered every code page, the library takes short Western files for Baltic ones.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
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
    chosen, has_mark = (encoding, True) if encoding else _detect(path)
    if chosen == "utf_8" and not has_mark:
        return path, []
    target = scratch / "decoded"
    try:
        with (
            path.open(encoding=chosen, newline="") as source,
            target.open("w", encoding="utf-8", newline="") as copy,
        ):
            copy.write(source.read(1).removeprefix("\ufeff"))
            shutil.copyfileobj(source, copy, CHUNK)
    except LookupError as error:
        raise UnreadableFile(f"{chosen!r} is not an encoding; correct files.encoding") from error
    except UnicodeError as error:
        raise UnreadableFile(f"it is not {chosen} text; set files.encoding") from error
    guessed = chosen == "cp1252" and not encoding
    return target, ["Read as Windows-1252; if letters look wrong, set files.encoding."] if guessed else []


def _detect(path: Path) -> tuple[str, bool]:
    sample = _first_bytes_beyond_ascii(path)
    if not sample:
        return "utf_8", False
    from charset_normalizer import from_bytes

    # No threshold: text that is odd, such as a column of symbols, is text all the same.
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False)
    if not matches:
        raise UnreadableFile("it is not Unicode or Windows-1252 text; set files.encoding")
    best = min(matches, key=lambda match: _ENCODINGS.index(match.encoding))
    return best.encoding, best.bom


def _first_bytes_beyond_ascii(path: Path) -> bytes:
    with path.open("rb") as file:
        while chunk := file.read(CHUNK) + file.readline(CHUNK * 64):
            if not chunk.isascii():
                # In UTF-16 and UTF-32, zero bytes complete the line end.
                while len(chunk) % 4 and file.peek(1)[:1] == b"\0":
                    chunk += file.read(1)
                return chunk
    return b""
