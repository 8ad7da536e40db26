"""The versions of a saved file. A migration leaves the faults of a malformed one to the reader."""

from __future__ import annotations

from typing import Any

from dbstar.core.stores import Document, Format
from dbstar.core.yaml_file import without_empty


def _mapping(value: Any) -> Document:
    return value if isinstance(value, dict) else {}


def _gather_the_baseline(document: Document) -> None:
    """`health` leaves `verified`, which saving again rewrites, for a key that only accepting does."""
    report = _mapping(document.get("report"))
    sections = report.get("sections") if isinstance(report.get("sections"), list) else []
    recipes = [document, *(_mapping(_mapping(section).get("recipe")) for section in sections or [])]
    verifications = [_mapping(recipe.get("verified")) for recipe in recipes]
    tables: Document = {}
    for holder in (report, *verifications):
        tables = _mapping(holder.pop("health", None)) | tables
    first = next(filter(None, verifications), {})
    if baseline := without_empty(id=first.get("run"), since=first.get("as_of"), tables=tables):
        document["baseline"] = baseline


FORMAT = Format((_gather_the_baseline,))
