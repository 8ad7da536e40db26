"""Wording shared by notes. Double quotes mark column names, so that a reader of notes can find them."""

from __future__ import annotations

from collections.abc import Iterable

from dbstar_profiling.catalog import quote

AMBIGUOUS = "Ambiguous:"


def columns_named(names: Iterable[str]) -> str:
    return ", ".join(map(quote, names))


def shorten(text: str, limit: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def shown(value: str, limit: int = 40) -> str:
    return "'" + shorten(value, limit).replace('"', "”") + "'"
