"""Reads the glossary file, and edits it in place."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from dbstar.core.stores import Format
from dbstar.core.yaml_file import Fields, Malformed, dump, parse, read_text, write_text
from dbstar.glossary.entries import Correction, Glossary, Term
from dbstar.workspace import Workspace

FORMAT = Format()


def load_glossary(workspace: Workspace) -> Glossary:
    path = workspace.settings.glossary
    try:
        return _read(read_text(path)) if path.exists() else Glossary()
    except Malformed as error:
        raise Malformed(f"The glossary {path} can't be used: {error}; correct the file.") from None


@lru_cache(maxsize=4)
def _read(text: str) -> Glossary:
    document = FORMAT.read(Fields(parse(text), "").values, "The glossary")
    fields = Fields(document, "", ("terms", "corrections"))
    terms = fields.mapping("terms")
    corrections = [
        Correction(c.text("correction", required=True), c.text("question"), c.text("steps"))
        for c in fields.mappings("corrections", ("question", "correction", "run", "steps", "added"))
    ]
    return Glossary(
        [Term(name, terms.text(name, required=True).strip()) for name in terms.values], corrections
    )


def edit_glossary(workspace: Workspace, change: Callable[[dict[str, Any]], None]) -> None:
    from filelock import FileLock

    path = workspace.settings.glossary
    with FileLock(workspace.home / "glossary.lock"):
        load_glossary(workspace)
        text = read_text(path) if path.exists() else ""
        stored = parse(text)
        document = FORMAT.stamped(FORMAT.read(stored or {}, path))
        change(document)
        comments = "" if stored or not text.strip() else text.rstrip() + "\n"
        write_text(path, dump(document, text) if stored else comments + dump(document))
