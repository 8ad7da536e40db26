"""The `[files]` settings. Whatever is left unset is worked out from each file."""

from __future__ import annotations

import dataclasses
import fnmatch
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class ReadOptions:
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal_mark: Literal[".", ","] | None = None
    encoding: str | None = None
    delimiter: str | None = None
    skip_rows: int | None = None
    header_rows: int | None = None
    split_tables: bool | None = None
    keep_totals: bool | None = None
    text_columns: list[str] | None = None
    null_values: list[str] | None = None


@dataclass(frozen=True)
class FileOptions(ReadOptions):
    exclude: list[str] = field(default_factory=list)
    overrides: dict[str, ReadOptions] = field(default_factory=dict)
    """By glob on the end of a file's path. A later match wins."""

    def for_file(self, path: Path) -> ReadOptions:
        layers = [self, *(layer for glob, layer in self.overrides.items() if path_matches(path, glob))]
        names = [option.name for option in dataclasses.fields(ReadOptions)]
        return ReadOptions(
            **{n: value for layer in layers for n in names if (value := getattr(layer, n)) is not None}
        )


def path_matches(path: Path, glob: str) -> bool:
    text, glob = path.as_posix().lower(), glob.lower().removeprefix("./").strip("/")
    return text.endswith(f"/{glob}") or fnmatch.fnmatchcase(text, f"*/{glob}")
