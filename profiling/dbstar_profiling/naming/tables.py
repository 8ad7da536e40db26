"""What a table's name says: the layer that it belongs to, and the things that it holds."""

from __future__ import annotations

from dbstar_profiling.words import split_name, stem, stems, word_set

LAYER_WORDS = {
    "utility": word_set("tmp bak backup deprecated scratch sandbox"),
    "staging": word_set("stg staging"),
    "intermediate": word_set("int intermediate silver"),
    "source": word_set("raw src landing bronze"),
    "mart": word_set("mart marts fct fact dim gold"),
}
TABLE_PREFIXES = word_set("dim fct fact stg staging int intermediate raw src base ref rpt mart tbl")
TABLE_SUFFIXES = word_set("data list info table")
_NOISE = stems(" ".join(TABLE_PREFIXES) + " tb lkp lookup lu vw dbo the of")
_ENDINGS = stems(" ".join(TABLE_SUFFIXES) + " master information index catalog directory")


def plain_words(name: str) -> list[str]:
    """A table's name as people say it: `dim_customers` gives `customers`."""
    words = split_name(name) or [name.lower()]
    return words[1:] if len(words) > 1 and words[0] in TABLE_PREFIXES else words


def table_words(name: str) -> tuple[str, ...]:
    """What a table holds, for comparing: `dim_customers` and `stg_shop__customers` both give `custom`."""
    words = [stem(word) for word in split_name(name.split("__")[-1] or name) if not word.isdigit()]
    kept = [word for word in words if word not in _NOISE] or words
    while len(kept) > 1 and kept[-1] in _ENDINGS:
        kept.pop()
    return tuple(kept)
