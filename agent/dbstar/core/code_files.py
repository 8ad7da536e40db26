"""Reading a person's SQL or Snowpark file."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from dbstar.core.errors import DbstarError
from dbstar_profiling.encoding import encoding_of, is_guess

_LARGEST_MEGABYTES = 50


def names_file(text: str) -> bool:
    """Whether an argument is meant as a path, so that a mistyped one isn't reported as bad SQL."""
    if "\n" in text or "\x00" in text:
        return False
    looks_like_path = text.lower().endswith((".sql", ".py")) and " " not in text
    return looks_like_path or os.path.exists(text)


def read_code(path: Path) -> str:
    try:
        if path.stat().st_size > _LARGEST_MEGABYTES * 10**6:
            raise DbstarError(
                f"{path} is over {_LARGEST_MEGABYTES} MB, the most that is read; check the path."
            )
        return decode_code(path.read_bytes(), str(path))
    except OSError as error:
        raise DbstarError(f"{path} can't be read ({error.strerror}); check the path.") from None


def decode_code(content: bytes, name: str) -> str:
    """Only Unicode is read, since a guessed encoding could change a string in a filter."""
    encoding = encoding_of(content)
    if not is_guess(encoding):
        with contextlib.suppress(UnicodeDecodeError):
            return content.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
    raise DbstarError(f"{name} isn't UTF-8 or UTF-16 text; save it as UTF-8.")
