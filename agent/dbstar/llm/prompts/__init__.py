"""Prompt files, and the fence around text that can't be trusted."""

from __future__ import annotations

import functools
import re
from importlib import resources


@functools.cache
def instructions(*names: str) -> str:
    """A role's system message. It is the same for every run, so that providers can cache it."""
    folder = resources.files(__name__)
    return "\n".join((folder / f"{name}.md").read_text(encoding="utf-8") for name in names)


def untrusted(source: str, text: str) -> str:
    """Fence off text, which can't close the fence itself. Empty text gives no section."""
    fenced = re.sub(r"<(?=\s*/?\s*untrusted)", "&lt;", text.strip(), flags=re.IGNORECASE)
    return f'<untrusted source="{source}">\n{fenced}\n</untrusted>' if fenced else ""


def sections(*parts: str | None) -> str:
    return "\n\n".join(part for part in parts if part)
