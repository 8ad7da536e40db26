"""A language model's new text for a file: the whole of it, or only the passages that change."""

from __future__ import annotations

import re

from pydantic import Field

from dbstar.dbt_tools.fix.splice import with_endings_of
from dbstar.llm.replies import Reply


class Unplaced(Exception):
    """An edit doesn't single out one place in the file."""


class Replacement(Reply):
    old: str
    new: str


class Rewrite(Reply):
    edits: list[Replacement] = Field(default_factory=list)
    code: str = ""
    """The whole file. Where there are edits too, it is this that counts."""

    @property
    def is_empty(self) -> bool:
        return not self.code.strip() and not self.edits

    def applied_to(self, original: str) -> str:
        if self.code.strip():
            return with_endings_of(original, self.code)
        text = original.replace("\r\n", "\n")
        for number, edit in enumerate(self.edits, 1):
            old, new = (part.replace("\r\n", "\n") for part in (edit.old, edit.new))
            places = len(re.findall(f"(?={re.escape(old)})", text))
            if places != 1:
                raise Unplaced(
                    f"The old text of edit {number} must be in the file once, and is {places} times."
                )
            text = text.replace(old, new)
        return with_endings_of(original, text)
