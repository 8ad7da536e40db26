"""Which encoding a file's bytes are in."""

from __future__ import annotations

import codecs
import itertools
import re
from pathlib import Path

_CHUNK = 1 << 20
_MOST_WORDS = 2000
_MARKS = {
    codecs.BOM_UTF32_LE: "utf_32",
    codecs.BOM_UTF32_BE: "utf_32",
    codecs.BOM_UTF16_LE: "utf_16",
    codecs.BOM_UTF16_BE: "utf_16",
    codecs.BOM_UTF8: "utf_8_sig",
}
# In order of preference.
LEGACY_NAMES = {
    "cp1252": "Windows-1252",
    "cp1250": "Windows-1250 (Central European)",
    "cp1251": "Windows-1251 (Cyrillic)",
    "cp932": "Shift JIS (Japanese)",
    "gb18030": "GB 18030 (Chinese)",
    "cp950": "Big5 (Chinese)",
    "cp949": "Windows-949 (Korean)",
    "mac_roman": "Mac Roman",
    "cp1253": "Windows-1253 (Greek)",
    "cp1256": "Windows-1256 (Arabic)",
    "koi8_r": "KOI8-R (Cyrillic)",
}
_WORD = re.compile(rb"[@-\xff]+")
# What Western words don't have: a run of accents, or a symbol or accented capital inside.
_GARBLED = re.compile(r"[^\0-\x7f]{4}|[ƒ‡ˆ‰˜]\w|[a-zß-ÿ]{2}[¡-©¯³¸¹¼-¿][a-zß-ÿ]|[a-z][ŠŒŽŸÀ-Þ]|\ufffd")
_HALF_WIDTH = re.compile(r"[\uff61-\uff9f]")
_NO_SUCH_TEXT = re.compile(r"[\x80-\x9f\ue000-\uf8ff]")


def marked_encoding(path: Path) -> str | None:
    """The Unicode encoding that a byte-order mark shows, or UTF-16's zero in every other byte."""
    with path.open("rb") as file:
        start = file.read(400)
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    for encoding, high in (("utf_16_le", start[1::2]), ("utf_16_be", start[::2])):
        if high.count(0) * 2 > len(high):
            text = start.decode(encoding, "ignore")
            if "".join(text.split()).isprintable():
                return encoding
    return None


def foreign_words(path: Path) -> list[bytes]:
    """The words of the first lines that aren't UTF-8; none if the whole file is."""
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK) + file.readline(_CHUNK * 64):
            if not is_utf8(chunk):
                lines = (line for line in chunk.splitlines() if not is_utf8(line))
                words = (word for line in lines for word in _WORD.findall(line) if not word.isascii())
                return list(dict.fromkeys(itertools.islice(words, _MOST_WORDS)))
    return []


def is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def guess_legacy(words: list[bytes]) -> str | None:
    """Windows-1252 unless it garbles them. Offered every code page, the library finds Western text Baltic."""
    western = [word.decode("cp1252", "replace") for word in words]
    garbled = sum(bool(_GARBLED.search(word)) for word in western)
    fits = not any("\ufffd" in word for word in western)
    if fits and garbled * 4 < len(words):
        return "cp1252"
    from charset_normalizer import from_bytes

    order = list(LEGACY_NAMES)
    matches = from_bytes(b" ".join(words), cp_isolation=order[1:], threshold=0.3, preemptive_behaviour=False)
    best = min(
        (match for match in matches if not _NO_SUCH_TEXT.search(str(match))),
        key=lambda match: (
            # Almost any bytes can be read as half-width katakana.
            round(match.chaos + 0.2 * bool(_HALF_WIDTH.search(str(match))), 1),
            -round(match.coherence, 1),
            order.index(match.encoding),
        ),
        default=None,
    )
    return best.encoding if best else "cp1252" if fits else None
