"""A source file as plain UTF-8, which is all that DuckDB reads."""

from __future__ import annotations

import gzip
import re
import shutil
import zlib
from pathlib import Path

from dbstar_profiling.encoding import EXAMINED_BYTES, encoding_of, is_guess
from dbstar_profiling.files.discover import is_gzip
from dbstar_profiling.files.engine import SizeLimit, UnreadableFile
from dbstar_profiling.files.grid import LONGEST_ROW
from dbstar_profiling.files.notes import shown

CHUNK = 1 << 20
_LARGEST_EXPANSION = SizeLimit(20_000, "a gzip file, once expanded,", "unpack it yourself, or use Parquet")
_LONGEST_LINE = SizeLimit(
    LONGEST_ROW // 10**6, "a line", "check that the file is a table with a row on each line"
)
_NOT_TEXT = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b\x08\x00", b"\x1f\x8b\x08\x08")


def uncompressed(path: Path, scratch: Path, limit: SizeLimit | None) -> Path:
    """Stops at the limit, since a small archive can expand to fill a disk."""
    if is_gzip(path):
        target = scratch / "uncompressed"
        try:
            with gzip.open(path) as packed, target.open("wb") as plain:
                while chunk := packed.read(CHUNK):
                    plain.write(chunk)
                    (limit or _LARGEST_EXPANSION).check(plain.tell())
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise UnreadableFile(
                f"it is not a whole gzip file ({error}); fetch or compress it again"
            ) from error
        return target
    if limit:
        limit.check(path.stat().st_size)
    return path


def refuse_long_lines(path: Path) -> None:
    """Reads in pieces, since a parser would take the whole line into memory before refusing it."""
    length = 0
    with path.open("rb") as file:
        while chunk := file.read(CHUNK):
            last_end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
            length = length + len(chunk) if last_end < 0 else len(chunk) - last_end
            _LONGEST_LINE.check(length)


def as_utf8(path: Path, encoding: str | None, scratch: Path) -> tuple[Path, list[str]]:
    """The file itself if it is plain UTF-8, else such a copy; and a note if the encoding was a guess."""
    with path.open("rb") as file:
        # One more, so that a character cut in two at the end isn't held against the file.
        start = file.read(EXAMINED_BYTES + 1)
    if start.startswith(_NOT_TEXT):
        raise UnreadableFile("it is a workbook or an archive, not text; give its name the proper ending")
    chosen = encoding or encoding_of(start)
    if chosen == "utf-8" and not encoding:
        return path, []
    target = scratch / "decoded"
    _recode(path, chosen, target)
    if encoding or not is_guess(chosen):
        return target, []
    # Letters rather than words, which could be personal.
    letters = "".join(dict.fromkeys(re.findall(r"[^\0-\x7f]", start.decode(chosen, "ignore"))))
    sample = shown(letters, 16) if letters.strip() else "no-break spaces"
    return target, [
        f"Read as {chosen}, a guess that gives {sample}; if that looks wrong, set files.encoding."
    ]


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
