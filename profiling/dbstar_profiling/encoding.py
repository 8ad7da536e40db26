"""The one place that tells which encoding a person's file is in."""

from __future__ import annotations

# One code page for each script. Given Windows-1250 too, chardet takes most Spanish and Nordic tables for it.
_CANDIDATES = (
    "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 "
    "cp1252 cp1251 cp1253 cp1254 cp1255 cp1256 cp932 gb18030 cp949"
).split()
EXAMINED_BYTES = 64 << 20


def encoding_of(content: bytes) -> str:
    import chardet

    found = chardet.detect(content, max_bytes=EXAMINED_BYTES, include_encodings=_CANDIDATES)["encoding"]
    return "utf-8" if found in (None, "ascii") else str(found)


def is_guess(encoding: str) -> bool:
    """Only Unicode proves itself; any bytes can be read in several of the older code pages."""
    return not encoding.lower().startswith("utf")
